/* Sheets of text. No bug here is a memory error inside the library, and none is left if FIXED is defined. */
#include <stddef.h>

typedef struct vellum_sheet vellum_sheet;
typedef struct vellum_reader vellum_reader;

vellum_sheet *vellum_parse(const char *text);
void vellum_free(vellum_sheet *sheet);
/* Prints the words in lower case with one space between them, for vellum_parse. */
char *vellum_print(const vellum_sheet *sheet);

char *vellum_title(const unsigned char *data, size_t size);
unsigned char *vellum_margin(const unsigned char *data, size_t size, size_t *length);
const char *vellum_scribe(const unsigned char *data, size_t size);
void vellum_each_line(const unsigned char *data, size_t size, void (*on_line)(const char *line, size_t length));

int vellum_is_faded(const unsigned char *data, size_t size);
int vellum_stamp(const unsigned char *data, size_t size, unsigned char *out, size_t room);
int vellum_fold(const unsigned char *data, size_t size);
int vellum_bind(const unsigned char *data, size_t size);

/* vellum_decompress undoes it. It needs as much room as vellum_compress_bound says. */
int vellum_compress(const unsigned char *data, size_t size, unsigned char *out, size_t room);
int vellum_decompress(const unsigned char *data, size_t size, unsigned char *out, size_t room);
size_t vellum_compress_bound(size_t size);

/* Keeps seven bits of each byte, for vellum_ink_decode. */
int vellum_ink_encode(const unsigned char *data, size_t size, unsigned char *out, size_t room);
int vellum_ink_decode(const unsigned char *data, size_t size, unsigned char *out, size_t room);

vellum_reader *vellum_reader_new(void);
/* Returns -1 on error. */
int vellum_reader_feed(vellum_reader *reader, const unsigned char *data, size_t size, int is_final);
void vellum_reader_free(vellum_reader *reader);

/* Returns -1 if there is no memory for so many. */
int vellum_number_pages(size_t count);
