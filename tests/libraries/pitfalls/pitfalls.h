/* Bugs, and preconditions that look like bugs, for the tests of triage. */
#ifndef PITFALLS_H
#define PITFALLS_H
#include <stddef.h>
#include <stdio.h>

typedef struct box box;
typedef size_t (*reader)(void *user, void *buffer, size_t size);
enum mode { MODE_PLAIN, MODE_WIDE };
struct job { const unsigned char *next; unsigned size; int *total; };
struct queue { int items[2]; size_t room; };
#define COUNT_NULL_TERMINATED 2
struct pair { int first, second; };

box *box_new(void);
int box_open(box **opened);
void box_free(box *box);
void box_reset(box *box);
int box_peek(box *box);
void box_refer(box *box, struct box *other);
int box_follow(box *box);
void box_keep(box *box, const char *name);
size_t box_name_length(box *box);
void box_start(box *box);
void box_set_level(box *box, int level);
void box_grow(box *box);
const char *version(void);

int parse(const unsigned char *data, size_t size, enum mode mode, const char *label);
int parse_checked(const unsigned char *data, size_t size);
int parse_stream(FILE *stream);
int parse_descriptor(int descriptor);
int parse_path(const char *path);
int parse_callback(reader read, void *user);
int run_job(struct job *job);
struct pair swap(struct pair pair, double scale, const char *text);
size_t measure(const char *text);
void decode_frame(short *samples);
void fill_frames(short *samples, int frames);
/* `data` may be NULL, to flush. */
int tape_feed(const unsigned char *data, size_t size);
int tape_load(box *box, const unsigned char *data, size_t size);
void copy_text(char *out, const char *text);
int color(int index);
int shade(int index);
int scale(const unsigned char *data, size_t size);
void reserve(size_t size);
void spin(unsigned long rounds);
int nest(const char *text);
void quit(const char *text);
void forget(const char *text);
int second_time(void);
struct queue *queue_new(void);
int queue_top(struct queue *queue);
int queue_peek(struct queue *queue);
void queue_group_open(struct queue *queue);
void queue_group_close(struct queue *queue);
struct log { int *count; };
void log_init(struct log *log);
void log_add(struct log *log);
void log_finish(struct log *log);
int load(reader read);
void queue_init(struct queue *queue);

struct radio *radio_new(void);
int radio_init(struct radio *radio, const char *tuning);
int radio_play(struct radio *radio);

size_t count(const char *data, size_t size, int flags);

typedef struct walk walk;
walk *walk_new(box *box, size_t steps);
void walk_init(walk *walk, size_t steps);
void walk_on_visit(walk *walk, void (*visit)(int));
void walk_set_log(walk *walk, FILE *log);
void walk_set_user(walk *walk, void *user);
int walk_last(walk *walk);
void walk_back(walk *walk, int count);
int walk_text(walk *walk, const char *text);
size_t count_pairs(const char **pairs);
/* `row` must hold at least 320 bytes. */
int put_row(const unsigned char *row);
box *box_new_default(void);
int default_is_started(void);
/* For internal use only. */
int parse_step(walk *walk);
int sum_record(const unsigned char *record, size_t size);
int pair_owner(const struct pair *pair);
int walk_query(walk *walk, const char *query);
int sum_table(const char *table);
/** \warning Each of `codes` must be below 4. */
int spell(const unsigned char *codes, size_t size);
#define WALK_OK 0
#define WALK_ENOMEM 48
/* Returns WALK_OK on success, or WALK_ENOMEM. */
int walk_feed(walk *walk, const char *data, size_t size);

typedef struct label label;
/** @param text What it says. May be NULL. */
label *label_new(const char *text);
size_t label_length(const label *label);
char *label_copy(const label *label);
int spin_on(const char *text);

typedef struct cell cell;
cell *cell_new_number(long number);
cell *cell_new_text(const char *text);
size_t cell_text_length(const cell *cell);
size_t cell_weigh(const cell *cell);

struct clock { int (*round)(int); };
int clock_hour(const struct clock *clock, long seconds);
struct ledger { struct pair *rows; };
void ledger_mark(struct ledger *ledger);
int check_key(const char *key);
int walk_error(const walk *walk);
int pairs_last(const struct pair *pairs, size_t count);
int steps_to(int offset);

typedef struct tape tape;
enum tape_result { TAPE_OK, TAPE_UNBALANCED };
tape *tape_new(size_t capacity);
int tape_take(const tape *tape, size_t count);
void tape_loop_open(tape *tape);
enum tape_result tape_loop_close(tape *tape);
int tape_loop_count(const tape *tape);
void tape_lend(tape *tape, unsigned char *room, size_t size);
void tape_spill(tape *tape);
void tape_start(tape *tape);
int tape_find(tape *tape, const char *text);

typedef struct note note;
note *note_new(const unsigned char *data, size_t size);
int note_kind(const note *note);
int note_is_rest(const note *note);

int planes_between(int least, int most);
struct plane { int width, step; };
int planes_columns(const struct plane *planes, size_t count);
int pitfalls_init(void);
int scratch_byte(const char *text);
void quit_at_once(const char *text);
int has_magic(const unsigned char *data, size_t size);
const char *word_before(const char *text, long offset);

typedef struct shelf shelf;
shelf *shelfDBnew(void);
void shelfDBrelease(shelf *shelf);
int shelfDBinitial(shelf *shelf);
void shelf_copy(shelf *to, const shelf *from);
void shelf_free(shelf *shelf);

void shuffle(const int *order, size_t count, int turns);
size_t rope_length(const char *rope);
int words_color(const char **words, const size_t *lengths);

typedef struct disc disc;
disc *disc_new(void);
int disc_open(disc *disc, const char *name);
int disc_tracks(const disc *disc);
int disc_push(disc *disc);
/* Returns -1 if the disc is empty. */
int disc_pop(disc *disc);

typedef struct parcel parcel;
parcel *parcel_new(const unsigned char *data, size_t size);
int parcel_weight(const parcel *parcel);
int parcel_height(const parcel *parcel);
int parcel_note(const parcel *parcel);
void parcel_uninit(parcel *parcel);
void parcel_destroy(parcel *parcel);

typedef struct { float x, y; } spot;
spot *spot_new(void);
void spot_free(spot *spot);
void spot_corners(const spot *middle, spot corners[4]);

size_t count_labels(const unsigned char *name);
void put_short(unsigned char *to, unsigned n);
int first_choice(char *const *choices, size_t count);
void atlas_load(void);
void atlas_drop(void);
int atlas_peek(void);
int hear_name(int link);

enum knob { KNOB_LEVEL, KNOB_RATE };
int knob_set_u8(enum knob knob, unsigned char value), knob_set_u32(enum knob knob, unsigned value);

typedef struct token token;
token *token_new(void), *token_new_coloured(void);
/* The callback owns each word. */
void lend_words(void (*on_word)(char *word));
int count_in_arena(void *(*arena_alloc)(size_t size));
typedef struct { char **items; size_t used; } tags;
void tags_init(tags *tags), tags_parse(tags *tags, const char *text), tags_clear(tags *tags), tags_free(tags *tags);
typedef struct badge badge;
badge *badge_new(void);
int badge_set_name(token *token, badge *badge, const char *name), badge_width(token *token, const badge *badge);
int token_red(const token *token), token_green(const token *token), token_blue(const token *token), token_alpha(const token *token);

#endif
