/* Three leaks and a recursion without a limit. */
#include <stddef.h>

typedef struct outline outline;
typedef struct marker marker;

int outline_depth(const char *text);
int outline_check(const char *text);

outline *outline_new(void);
void outline_reserve(outline *outline);
void outline_free(outline *outline);

/* There is no way to free one. */
marker *marker_new(void);
int marker_level(const marker *marker);
