#include "pitfalls.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

struct box {
    int *cell;
    box *other;
    const char *name;
    int is_started;
};

/* Keeps the compiler from removing what has no other effect. */
static void *volatile sink;

box *box_new(void) {
    box *made = calloc(1, sizeof *made);
    made->cell = calloc(1, sizeof(int));
    return made;
}

int box_open(box **opened) {
    *opened = box_new();
    return 0;
}

void box_free(box *box) {
    free(box->cell);
    free(box);
}

/* Bug: leaves the cell dangling. */
void box_reset(box *box) { free(box->cell); }
int box_peek(box *box) { return *box->cell; }
void box_refer(box *box, struct box *other) { box->other = other; }
int box_follow(box *box) { return box->other->is_started; }
void box_keep(box *box, const char *name) { box->name = name; }
size_t box_name_length(box *box) { return strlen(box->name); }

void box_start(box *box) {
    assert(!box->is_started);
    box->is_started = 1;
}

void box_set_level(box *box, int level) {
    assert(box != NULL);
    assert(level >= -2 && level <= 22);
    *box->cell = level;
}

/* Bug: the allocation may fail. */
void box_grow(box *box) {
    box->cell = realloc(box->cell, 2 * sizeof(int));
    box->cell[1] = 0;
}

const char *version(void) { return "1.0"; }

/* Bug: reads past the stated size. The label may be null. */
int parse(const unsigned char *data, size_t size, enum mode mode, const char *label) {
    int sum = label ? label[0] : 0;
    for (size_t at = 0; at < size; at++)
        if (mode == MODE_WIDE && data[at] == '\\')
            sum += data[at + 1];
    return sum;
}

/* Bug: the data decides an assertion. */
int parse_checked(const unsigned char *data, size_t size) {
    assert(size == 0 || data[0] != '!');
    return 0;
}

/* Bug, in each of the next four: the first byte says how much to read. */
int parse_stream(FILE *stream) {
    char name[8];
    int length = fgetc(stream);
    return length > 0 && fread(name, 1, length, stream);
}

int parse_descriptor(int descriptor) {
    unsigned char length, name[8];
    return read(descriptor, &length, 1) == 1 && read(descriptor, name, length) > 0;
}

int parse_path(const char *path) {
    FILE *stream = fopen(path, "rb");
    char name[8];
    int length = fgetc(stream);
    int found = length > 0 && fread(name, 1, length, stream);
    fclose(stream);
    return found;
}

int parse_callback(reader read, void *user) {
    unsigned char length, name[8];
    return read(user, &length, 1) == 1 && read(user, name, length) > 0;
}

/* Bug: reads past what is left. */
int run_job(struct job *job) {
    *job->total = 0;
    if (job->size && job->next[job->size - 1] == '+')
        *job->total += job->next[job->size];
    return 0;
}

/* Bug: reads before an empty string. */
struct pair swap(struct pair pair, double scale, const char *text) {
    struct pair swapped = {pair.second, pair.first};
    if (scale == 0.25)
        swapped.first += text[(long)strlen(text) - 1];
    return swapped;
}

size_t measure(const char *text) { return strlen(text); }

void decode_frame(short *samples) {
    for (int at = 0; at < 160; at++)
        samples[at] = (short)at;
}

void fill_frames(short *samples, int frames) {
    for (int at = 0; at < 4096 * frames; at++)
        samples[at] = (short)at;
}

static int first_byte(const unsigned char *data, size_t size) {
    assert(data != NULL);
    return size ? data[0] : 0;
}

int tape_feed(const unsigned char *data, size_t size) { return first_byte(data, size); }

int tape_load(box *box, const unsigned char *data, size_t size) {
    assert(size != 0);
    return box ? 0 : data[size - 1];
}

void copy_text(char *out, const char *text) { strcpy(out, text); }

int colors[5] = {1, 2, 3, 4, 5};

int color(int index) { return colors[index]; }

/* Bug: the check is off by one. */
int shade(int index) { return index < 0 || index > 5 ? 0 : colors[index]; }

/* Bug, of undefined behaviour only. */
int scale(const unsigned char *data, size_t size) { return size ? data[0] * 0x1000000 : 0; }

void reserve(size_t size) {
    if (!(sink = malloc(size)))
        abort();
    free(sink);
}

void spin(unsigned long rounds) {
    while (rounds--)
        sink = NULL;
}

/* Bug: no limit on the depth. */
int nest(const char *text) {
    sink = &text;
    return *text == '(' ? nest(text) + nest(text + 1) : 0;
}

void quit(const char *text) {
    if (*text == 'q')
        exit(2);
}

/* Bug: a leak. */
void forget(const char *text) {
    sink = strdup(text);
    sink = NULL;
}

int second_time(void) {
    static int times;
    assert(++times < 2);
    return times;
}

void queue_init(struct queue *queue) { queue->room = 2; }

size_t count(const char *data, size_t size, int flags) {
    return flags & COUNT_NULL_TERMINATED ? strlen(data) : size;
}

struct queue *queue_new(void) { return malloc(sizeof(struct queue)); }
int queue_top(struct queue *queue) { return queue->items[queue->room % 8]; }
int queue_peek(struct queue *queue) { return queue->items[queue->room]; }
void queue_group_open(struct queue *queue) { queue->room--; }
void queue_group_close(struct queue *queue) { queue->room += 2; }

struct radio { int *station; };
struct radio *radio_new(void) { return calloc(1, sizeof(struct radio)); }
int radio_init(struct radio *radio, const char *tuning) {
    static int station;
    if (strcmp(tuning, "98.6 MHz"))
        return -1;
    radio->station = &station;
    return 0;
}
int radio_play(struct radio *radio) { return ++*radio->station; }

void log_init(struct log *log) { log->count = calloc(1, sizeof(int)); }
void log_add(struct log *log) { ++*log->count; }
void log_finish(struct log *log) { free(log->count); }

static FILE *volatile no_stream;

int load(reader read) {
    char byte;
    if (read)
        return (int)read(NULL, &byte, 1);
    return fgetc(no_stream);
}

struct walk {
    box *box;
    void *user;
    void (*visit)(int);
    int *steps;
    FILE *log;
};

walk *walk_new(box *box, size_t steps) {
    walk *made = calloc(1, sizeof *made);
    made->box = box;
    made->steps = calloc(steps + (box && box->is_started), sizeof(int));
    return made->user = made;
}

void walk_init(walk *walk, size_t steps) { memset(walk->steps, 0, steps * sizeof(int)); }
void walk_on_visit(walk *walk, void (*visit)(int)) { walk->visit = visit; }
void walk_set_log(walk *walk, FILE *log) { walk->log = log; }
void walk_set_user(walk *walk, void *user) { walk->user = user ? user : walk; }
/* Bug: it needs no data at all. */
int walk_last(walk *walk) { return walk ? walk->steps[-1] : 0; }
void walk_back(walk *walk, int count) { walk->steps[0] = walk->steps[-1] + count; }

int walk_text(walk *walk, const char *text) {
    if (*text == 'e')
        walk->user = NULL;
    if (*text == 'v')
        walk->visit(1);
    if (*text == 'l')
        fwrite("ab", 1, 2, walk->log);
    if (*text == 'b')
        return walk->box->is_started;
    if (*text == 'u')
        return ((struct walk *)walk->user)->steps[0] = 1;
    /* Bug: ordinary data is enough. */
    return *text == '<' ? walk->steps[2] : 0;
}

size_t count_pairs(const char **pairs) {
    size_t count = 0;
    while (pairs[2 * count])
        count++;
    return count;
}

int put_row(const unsigned char *row) {
    int sum = 0;
    for (size_t i = 0; i < 320; i++)
        sum += row[i];
    return sum;
}

int sum_table(const char *table) {
    int sum = 0;
    for (int i = 0; i < 200; i++)
        sum += table[i];
    return sum;
}

int spell(const unsigned char *codes, size_t size) {
    static const char letters[4] = "acg";
    return size && *codes < 16 ? letters[*codes] : 0;
}

int walk_feed(walk *walk, const char *data, size_t size) {
    if (!walk->user)
        return walk->steps[3];
    if (size && *data == '!')
        walk->user = NULL;
    return walk->user ? 0 : WALK_ENOMEM;
}

static box *default_box;

/* Bug: the pointer outlives its box. */
box *box_new_default(void) { return default_box = box_new(); }
int default_is_started(void) { return default_box->is_started; }

int parse_step(walk *walk) { return walk->user ? 0 : walk->steps[4]; }

int sum_record(const unsigned char *record, size_t size) {
    int sum = 0;
    for (int i = 0; size && *record == 'R' && i < 4 * *record; i++)
        sum += record[i];
    return sum;
}

int pair_owner(const struct pair *pair) {
    return ((const int *)pair)[-4];
}

int walk_query(walk *walk, const char *query) {
    if (query && *query == '?')
        return 1;
    return walk->user ? 0 : *(const volatile char *)query;
}

struct label {
    const char *text;
};

label *label_new(const char *text) {
    label *made = malloc(sizeof *made);
    made->text = text;
    return made;
}

/* Bug: the header allows a label with no text. */
size_t label_length(const label *label) { return strlen(label->text); }
char *label_copy(const label *label) { return label->text ? strdup(label->text) : NULL; }

/* Bug: it never gets past a space. */
int spin_on(const char *text) {
    for (sink = NULL; *text; sink = (void *)text)
        text += *text != ' ';
    return 0;
}

struct cell {
    int type;
    union { long number; const char *text; };
};

static cell *cell_new(int type) {
    cell *made = calloc(1, sizeof *made);
    made->type = type;
    return made;
}

cell *cell_new_number(long number) {
    cell *made = cell_new(1);
    made->number = number;
    return made;
}

cell *cell_new_text(const char *text) {
    cell *made = cell_new(2);
    made->text = text;
    return made;
}

size_t cell_text_length(const cell *cell) { return strlen(cell->text); }

/* It reads either member, and no test of the tag gives it away. */
size_t cell_weigh(const cell *cell) {
    const char *text;
    memcpy(&text, (const char *)cell + sizeof(long), sizeof text);
    return text ? strlen(text) : 0;
}

/* Bug: a time beyond the calendar has no hour. The callback is optional, and has no part in it. */
int clock_hour(const struct clock *clock, long seconds) {
    seconds += clock->round ? clock->round(0) : 0;
    return gmtime(&seconds)->tm_hour;
}

/* It needs more rows than anything says, and lands far beyond a short array. */
void ledger_mark(struct ledger *ledger) { ledger->rows[1 << 16].first = 1; }

static char *copy_plain(const char *text) { return strdup(text); }

static char *copy_key(const char *key) {
    if (*key == '"')
        return strdup(key + 1);
    return copy_plain(key);
}

/* Bug: both kinds of copy are lost in one place. */
int check_key(const char *key) {
    sink = copy_key(key);
    if (!strchr(key, '!'))
        free(sink);
    sink = NULL;
    return 0;
}

int walk_error(const walk *walk) { return walk->user ? 0 : WALK_ENOMEM; }

/* Bug: the terminator may be the only element. */
int pairs_last(const struct pair *pairs, size_t count) {
    if (!count)
        return 0;
    count -= pairs[count - 1].first == 0;
    return pairs[count - 1].second;
}

int steps_to(int offset) { return offset < 0 ? 0 : 100 / offset; }

struct tape {
    int *cells, *head;
    size_t capacity, used;
    int depth;
    unsigned char *room;
};

tape *tape_new(size_t capacity) {
    tape *made = calloc(1, sizeof *made);
    made->cells = calloc(capacity, sizeof(int));
    made->capacity = capacity;
    return made;
}

/* Bug: the check is off by one. */
int tape_take(const tape *tape, size_t count) {
    return count && count <= tape->capacity + 1 ? tape->cells[count - 1] : -1;
}

void tape_loop_open(tape *tape) { tape->depth++; }
/* Bug: it refuses only after the damage is done. */
enum tape_result tape_loop_close(tape *tape) { return --tape->depth < 0 ? TAPE_UNBALANCED : TAPE_OK; }
int tape_loop_count(const tape *tape) { return tape->cells[tape->depth]; }

void tape_lend(tape *tape, unsigned char *room, size_t size) { tape->room = memset(room, 0, size); }
void tape_spill(tape *tape) { tape->room[3] = 1; }
void tape_start(tape *tape) { tape->head = tape->cells; }

int tape_find(tape *tape, const char *text) {
    if (*text == 'x')
        sink = (void *)(size_t)tape->head[1];
    sink = NULL;
    return tape->head[0];
}

struct note {
    size_t size;
    int kind;
};

note *note_new(const unsigned char *data, size_t size) {
    note *made = malloc(sizeof *made);
    *made = (note){size, size ? *data : 0};
    return made;
}

int note_kind(const note *note) {
    assert(note->size > 0);
    return note->kind;
}

int note_is_rest(const note *note) { return note_kind(note) == 'r'; }

int planes_columns(const struct plane *planes, size_t count) {
    int columns = 0;
    for (size_t at = 0; at < count; at++)
        columns += planes[at].width / planes[at].step;
    return columns;
}

int planes_between(int least, int most) {
    assert(least > 2 && most > 9 * least);
    return most - least;
}

int *scratch;
/* Returns 0 on success, -1 on error. */
int pitfalls_init(void) { return (scratch = getenv("PITFALLS_ROOM") ? calloc(1, sizeof(int)) : NULL) ? 0 : -1; }
int scratch_byte(const char *text) { return *scratch += *text; }

void quit_at_once(const char *text) {
    if (*text == 'q')
        _Exit(0);
}

/* Bug: any text that is shorter than the magic shows it. */
int has_magic(const unsigned char *data, size_t size) { return size && data[3] == '!'; }

const char *word_before(const char *text, long offset) {
    const char *at = offset >= 0 ? text + offset : text + strlen(text);
    while (--at >= text && *at != ' ') {}
    return at + 1;
}

struct shelf { char *name; };
shelf *shelfDBnew(void) {
    shelf *made = calloc(1, sizeof *made);
    made->name = strdup("shelf");
    return made;
}
void shelfDBrelease(shelf *shelf) {
    free(shelf->name);
    shelf->name = NULL;
}
int shelfDBinitial(shelf *shelf) { return shelf->name[0]; }

/* Its caller knows that these are positions among the colors. */
void shuffle(const int *order, size_t count, int turns) {
    for (size_t at = 0; at < count; at++)
        sink = (void *)(long)(colors[order[at]] ^ turns);
}

size_t rope_length(const char *rope) { return (size_t)rope[-1]; }

int words_color(const char **words, const size_t *lengths) { return **words + colors[*lengths]; }

struct disc { int *tracks; };
disc *disc_new(void) { return calloc(1, sizeof(disc)); }
int disc_open(disc *disc, const char *name) {
    static int tracks;
    return strcmp(name, "long play") ? -1 : !(disc->tracks = &tracks);
}
int disc_tracks(const disc *disc) { return disc ? *disc->tracks : -1; }

void shelf_copy(shelf *to, const shelf *from) { to->name = strdup(from->name); }
void shelf_free(shelf *shelf) {
    free(shelf->name);
    free(shelf);
}

int disc_push(disc *disc) { return disc_open(disc, "long play"); }
/* Bug: it lacks the check that its comment promises. */
int disc_pop(disc *disc) { return --*disc->tracks; }

struct parcel { unsigned char *bytes; };
parcel *parcel_new(const unsigned char *data, size_t size) {
    parcel *made = malloc(sizeof *made);
    made->bytes = memcpy(malloc(size), data, size);
    return made;
}
/* These two are for parcels that their caller has checked. */
int parcel_weight(const parcel *parcel) { return parcel->bytes[3]; }
int parcel_height(const parcel *parcel) { return parcel->bytes[5]; }
/* Bug: only some data goes past the end. */
int parcel_note(const parcel *parcel) { return parcel->bytes[*parcel->bytes == '*']; }
/* The analysis does not see what it frees. */
__attribute__((noinline)) void parcel_uninit(parcel *parcel) {
    volatile size_t hidden = ~(size_t)parcel->bytes;
    free((void *)~hidden);
}
void parcel_destroy(parcel *parcel) { parcel_uninit(parcel), free(parcel); }

spot *spot_new(void) { return calloc(1, sizeof(spot)); }
void spot_free(spot *spot) { free(spot); }
void spot_corners(const spot *middle, spot corners[4]) {
    for (int at = 0; at < 4; at++)
        corners[at].x += middle->x;
}

/* Each label starts with its length. */
size_t count_labels(const unsigned char *name) {
    size_t count = 0;
    for (; *name; name += 1 + *name % 11)
        count++;
    return count;
}

void put_short(unsigned char *to, unsigned n) { to[0] = n >> 8, to[1] = n; }

/* Bug: it skips two letters after a mark. */
int first_choice(char *const *choices, size_t count) { return count ? choices[0][2 * (**choices == '!')] : 0; }

static int *atlas;
void atlas_load(void) { atlas = calloc(1, sizeof *atlas); }
void atlas_drop(void) { free(atlas); }
int atlas_peek(void) { return *atlas; }

/* Bug: the other side says how long its name is. */
int hear_name(int link) {
    unsigned char size, name[8];
    if (recv(link, &size, 1, 0) != 1 || size > 16)
        return -1;
    return recv(link, name, size, 0) > 0 ? *name : -1;
}

/* Only the tokens that callbacks get have colours. */
struct token { int kind, red, green, blue, alpha; };
token *token_new(void) { return calloc(1, sizeof(int)); }
token *token_new_coloured(void) { return calloc(1, sizeof(token)); }
void lend_words(void (*on_word)(char *word)) { on_word(strdup("word")); }
int count_in_arena(void *(*arena_alloc)(size_t size)) { return arena_alloc(64) != NULL; }
void tags_init(tags *tags) { tags->items = NULL, tags->used = 0; }
void tags_parse(tags *tags, const char *text) {
    if (*text == '#' && (tags->items = realloc(tags->items, (tags->used + 1) * sizeof *tags->items)))
        tags->items[tags->used++] = strdup(text);
}
void tags_clear(tags *tags) { while (tags->used) free(tags->items[--tags->used]); }
void tags_free(tags *tags) { tags_clear(tags), free(tags->items); }
struct badge { char *name; };
badge *badge_new(void) { return calloc(1, sizeof(badge)); }
int badge_set_name(token *token, badge *badge, const char *name) { return (badge->name = strdup(name)) ? 0 : -1; }
int badge_width(token *token, const badge *badge) { return token ? (int)strlen(badge->name) : -1; }
int token_red(const token *token) { return token->red; }
int token_green(const token *token) { return token->green; }
int token_blue(const token *token) { return token->blue; }
int token_alpha(const token *token) { return token->alpha; }

__attribute__((noinline)) static int knob_set(enum knob knob, const volatile void *value) {
    return knob == KNOB_RATE ? *(const volatile unsigned *)value : *(const volatile unsigned char *)value;
}
int knob_set_u8(enum knob knob, unsigned char value) { return knob_set(knob, &value); }
int knob_set_u32(enum knob knob, unsigned value) { return knob_set(knob, &value); }
