use cargo_intelligen::project::{Lesson, Rule};

use crate::{analyse, check};

#[test]
fn lengths_are_found_in_any_position_and_form() {
    let library = analyse(
        "int sum(size_t, const uint32_t *);
         int pack(const char *src, char *dst, int src_size, int dst_capacity);
         int take(void *out, size_t *out_len, const void *in, size_t in_len);
         int span(const char *begin, const char *end);
         int peek(const unsigned char *at, const unsigned char *packet, int len);
         int byte_at(const unsigned char *data, size_t size, size_t offset);
         void put(const void *items, size_t size, size_t count);
         int key(const unsigned char *secret);
         int frame(short samples[160]);
         void upper(char *text);
         int pixel(const unsigned char *image, int x, int y);
         int count(const char *text);",
        "int sum(size_t k, const uint32_t *v) { int s = 0; for (size_t i = 0; i < k; i++) s += v[i]; return s; }
         int pack(const char *src, char *dst, int n, int room) { if (n > room) return -1; memcpy(dst, src, n); return n; }
         int take(void *out, size_t *out_len, const void *in, size_t in_len) { if (in_len > *out_len) return 1; memcpy(out, in, in_len); *out_len = in_len; return 0; }
         int span(const char *begin, const char *end) { int s = 0; while (begin < end) s += *begin++; return s; }
         int peek(const unsigned char *at, const unsigned char *packet, int len) { return at < packet + len ? *at + packet[0] : 0; }
         int byte_at(const unsigned char *data, size_t size, size_t offset) { return size ? data[offset] : 0; }
         void put(const void *items, size_t size, size_t count) { fwrite(items, size, count, stdout); }
         int key(const unsigned char *secret) { unsigned char k[32]; memcpy(k, secret, 32); return k[3]; }
         int frame(short samples[160]) { int s = 0; for (int i = 0; i < 160; i++) s += samples[i]; return s; }
         int pixel(const unsigned char *image, int x, int y) { return x < image[0] ? image[y * image[0] + x] : 0; }
         void upper(char *text) { for (; *text; text++) *text &= ~32; }
         int count(const char *text) { return text ? strlen(text) : 0; }",
    );
    check(
        &library.contracts(),
        "sum: k is the length of `v` in elements;
         pack: src_size is the length of `src` in bytes;
         pack: dst is an output buffer;
         pack: dst_capacity is the length of `dst` in bytes;
         take: out_len is points to the length of `out` in bytes;
         take: in_len is the length of `in` in bytes;
         span: end is the end of `begin`;
         peek: at is points into `packet`;
         byte_at: offset is an index into `data`;
         put: count is always 1;
         key: secret is a buffer of 32 bytes;
         frame: samples is a buffer of 320 bytes;
         pixel: image is a buffer with room to spare;
         upper: text is a writable string;
         count: text is a string, or null;",
    );
}

#[test]
fn objects_come_from_their_constructors_and_go_to_their_destructors() {
    let library = crate::analyse_tree(crate::Tree::copy_of("tests/libraries/depot"));
    check(
        &library.contracts(),
        "depot_new: result is a new `depot`, freed by `depot_free`;
         depot_open: out is receives a new `depot`, freed by `depot_free`;
         depot_add: item is a live `item` that the caller owns;
         depot_add: `item` is stored in `depot`
         depot_find: result is a borrowed `item`;
         depot_describe: result is new memory, freed by `free`;
         depot_cursor: the result may point into `depot`
         depot_free: depot is a live `depot`, which is freed, or null;
         scanner_init: scanner is zeroed memory that becomes a new `scanner`, freed by `scanner_end`;
         scanner_init: zero means failure
         scanner_start: scanner is zeroed memory that becomes a new `scanner`
         scanner_run: scanner.avail_in is the length of `next_in` in bytes;
         depot_load: flags is flags among DEPOT_LOAD_TRIM, DEPOT_LOAD_UNIQUE, DEPOT_LOAD_UPPER;
         depot_load_file: file is an open file;
         depot_load_path: path is the path of a scratch file;
         depot_load_fd: fd is the descriptor of an open file;
         depot_load_from: reader is a callback;
         depot_sort: order is one of 0, 1, 2;
         depot_sort: rules is one of the library's globals;
         item_printf: format is the string \"%s\";
         depot_configure: settings.limit is a number
         depot_weigh: scale is a struct filled member by member;
         depot_set_allocator: skipped: it changes state that is global
         depot_publish: replies is what arrives on the sockets that it opens;
         depot_control: skipped: it is variadic
         depot_planned: skipped: it is declared, but",
    );
}

#[test]
fn a_global_that_is_reached_through_a_function_is_not_set_either() {
    let library = analyse(
        "typedef void (*handler)(int); void use_handler(handler h); void use_default(handler *h); int report(int code);",
        "struct state { int depth; handler on_error; }; struct state *state_of_thread(void);
         handler *current(void) { return &state_of_thread()->on_error; }
         void use_handler(handler h) { *current() = h; }
         void use_default(handler *h) { if (h) *current() = *h; }
         int report(int code) { (*current())(code); return code; }",
    );
    check(
        &library.contracts(),
        "use_handler: skipped: it changes state that is global
         use_default: skipped: it changes state that is global
         report: code is",
    );
}

#[test]
fn a_pointer_may_be_null_only_if_every_use_is_behind_a_check() {
    let library = analyse(
        "int guarded(int *p); int late(int *p); int passed(int *p); int asserted(int *p); int replaced(int *p);",
        "static int use(int *p) { return *p; }
         int guarded(int *p) { return p ? use(p) : 0; }
         int late(int *p) { int v = *p; return p ? v : 0; }
         int passed(int *p) { return guarded(p); }
         int asserted(int *p) { assert(p); return 0; }
         int replaced(int *p) { int own = 0; if (!p) p = &own; return *p; }",
    );
    check(
        &library.contracts(),
        "guarded: p is points to one number, or null;
         late: p is points to one number;
         passed: p is points to one number, or null;
         asserted: p is points to one number;
         replaced: p is points to one number, or null;",
    );
}

#[test]
fn numbers_are_offered_what_they_are_compared_with_even_after_being_stored() {
    let library = analyse(
        "typedef struct box box; box *box_new(void); void box_set(box *b, int magic); int box_run(box *b);
         void *grab(size_t size); int pick(int which); int hello(int version); int since(int min_version);",
        "struct box { int magic; };
         box *box_new(void) { return calloc(1, sizeof(box)); }
         void box_set(box *b, int magic) { b->magic = magic; }
         int box_run(box *b) { switch (b->magic) { case 4660: return 1; case 22136: return 2; } return 0; }
         void *grab(size_t size) { return malloc(size); }
         int pick(int which) { static const int table[] = {1, 2}; return table[which]; }
         int hello(int version) { return version == 7; }
         int since(int min_version) { return min_version == 7; }",
    );
    check(
        &library.contracts(),
        "box_set: magic is any number, often 4660, 22136;
         grab: size is a number from 0 to 1024;
         pick: which is always 0;
         hello: version is always 7;
         since: min_version is any number, often 7;",
    );
}

#[test]
fn a_destructor_may_free_through_another_library() {
    let library = analyse(
        "typedef struct box box; box *box_new(void); void box_free(box *b);",
        "struct box { int size; }; void *their_malloc(size_t); void their_free(void *);
         box *box_new(void) { box *b = their_malloc(sizeof(box)); b->size = 0; return b; }
         void box_free(box *b) { their_free(b); }",
    );
    check(&library.contracts(), "box_new: result is a new `box`, freed by `box_free`;");
}

#[test]
fn only_a_pointer_with_no_better_source_is_lazy() {
    let library = analyse(
        "struct hidden; int command(void *request); int opaque(struct hidden *h); int notify(void (*done)(void *), void *context);",
        "struct request { int *values; }; struct hidden { int *p; };
         int command(void *request) { return *((struct request *)request)->values; }
         int opaque(struct hidden *h) { return *h->p; }
         int notify(void (*done)(void *), void *context) { done(context); return 0; }",
    );
    check(
        &library.contracts(),
        "command: request is lazy memory;\nopaque: h is lazy memory;\nnotify: context is user data;",
    );
}

#[test]
fn a_decoder_that_is_not_told_its_input_length_is_left_out() {
    let library = analyse(
        "void unpack(const unsigned char *src, unsigned char *dst, int dst_size);",
        "void unpack(const unsigned char *src, unsigned char *dst, int dst_size) { for (int i = 0; i < dst_size; i++) { dst[i] = *src; src += *src; } }",
    );
    check(&library.contracts(), "unpack: skipped: it decodes `src` without being told its length");
}

#[test]
fn a_reference_and_what_it_refers_to_are_not_changed_again() {
    let library = analyse(
        "typedef struct node node; node *node_new(void); node *node_refer(const node *to); void node_free(node *n);",
        "struct node { const node *child; };
         node *node_new(void) { return calloc(1, sizeof(node)); }
         node *node_refer(const node *to) { node *n = node_new(); n->child = to; return n; }
         void node_free(node *n) { free(n); }",
    );
    check(&library.contracts(), "node_refer: the result may share parts with `to`");
}

#[test]
fn lessons_tighten_a_contract() {
    let library = analyse(
        "int f(int *p, int n); int g(void);",
        "int f(int *p, int n) { return p ? *p : n; } int g(void) { return 0; }",
    );
    let lesson = |function: &str, rule| Lesson {
        function: function.into(),
        rule,
        evidence: "seen".into(),
        finding: String::new(),
        code: Default::default(),
    };
    let lessons = [
        lesson("f", Rule::NotNull { parameter: 0 }),
        lesson("f", Rule::Range { parameter: 1, min: 2, max: 9 }),
        lesson("g", Rule::Avoid),
    ];
    check(
        &library.contracts_with(b"", &lessons).unwrap(),
        "f: p is points to one number;\nf: n is a number from 2 to 9;\ng: skipped: it has a precondition",
    );
}

#[test]
fn success_is_told_by_the_headers_constants_and_by_its_comments() {
    let analysed = analyse(
        "#define URL_OK 0\n#define URL_ERROR_SYNTAX 1
         typedef struct { const char *host; size_t length; } url;
         int url_parse(url *url, const char *text);
         typedef struct { const char *name; } tag;
         /* Returns 1 on success, and 0 on failure. */
         int tag_parse(tag *tag, const char *text);",
        "int url_parse(url *url, const char *text) {
             memset(url, 0, sizeof *url);
             if (*text != '/') return URL_ERROR_SYNTAX;
             url->host = text;
             return URL_OK;
         }
         int tag_parse(tag *tag, const char *text) { memset(tag, 0, sizeof *tag); tag->name = text; return *text ? 1 : 0; }",
    );
    check(&analysed.contracts(), "url_parse: zero means success\ntag_parse: zero means failure");
}

#[test]
fn a_count_that_is_only_written_is_no_length_and_a_plain_string_needs_none() {
    let analysed = analyse(
        "void put_number(unsigned long number, unsigned char *der, int *der_len);
         size_t shout(const char *text, char *out, size_t out_size);",
        "void put_number(unsigned long number, unsigned char *der, int *der_len) {
             for (*der_len = 0; number; number >>= 8) der[(*der_len)++] = number;
         }
         size_t shout(const char *text, char *out, size_t out_size) {
             size_t count = 0;
             while (*text && count < out_size) out[count++] = *text++ & ~32;
             return count;
         }",
    );
    check(
        &analysed.contracts(),
        "put_number: der is a buffer with room to spare
         put_number: der_len is points to one number
         shout: text is a string
         shout: out_size is the length of `out`",
    );
}

#[test]
fn an_object_meets_one_destructor_and_no_accessor_of_another_type() {
    let analysed = analyse(
        "typedef struct cell cell;
         cell *cell_new_number(long number);
         cell *cell_new_text(void);
         size_t cell_text_length(const cell *cell);
         long cell_get_number(const cell *cell);
         cell *cell_text_next(cell *cell);
         long cell_to_number(const cell *cell);
         void cell_cleanup(cell *cell);
         void cell_free(cell *cell);",
        "struct cell { int type; char *text; long number; cell *next; };
         cell *cell_text_next(cell *cell) { return cell->next; }
         long cell_to_number(const cell *cell) { return cell->text ? atol(cell->text) : cell->number; }
         static cell *make(int type) { cell *made = calloc(1, sizeof *made); made->type = type; return made; }
         cell *cell_new_number(long number) { cell *made = make(1); made->number = number; return made; }
         cell *cell_new_text(void) { cell *made = make(2); made->text = strdup(\"\"); return made; }
         size_t cell_text_length(const cell *cell) { return strlen(cell->text); }
         long cell_get_number(const cell *cell) { return cell->type == 1 ? cell->number : 0; }
         void cell_cleanup(cell *cell) { free(cell->text); }
         void cell_free(cell *cell) { free(cell->text); free(cell); }",
    );
    check(
        &analysed.contracts(),
        "cell_text_length: cell is a live `cell`, never after `cell_new_number`;
         cell_get_number: cell is a live `cell`;
         cell_text_next: cell is a live `cell`, never after `cell_new_number`;
         cell_to_number: cell is a live `cell`;
         cell_cleanup: cell is a live `cell`, which is freed",
    );
}

#[test]
fn the_manual_corrects_sizes_nulls_and_ranges() {
    let analysed = analyse(
        "/** @param key `key` must hold at least 32 bytes.
          *  @param salt must not be NULL.
          *  @param rounds must be between 2 and 9. */
         int mix(const unsigned char *key, const char *salt, int rounds);",
        "int mix(const unsigned char *key, const char *salt, int rounds) {
             return key[1] * rounds + (salt ? (int)strlen(salt) : 0);
         }",
    );
    check(
        &analysed.contracts(),
        "mix: key is a buffer of 32 bytes;\nmix: salt is a string;\nmix: rounds is a number from 2 to 9",
    );
}

#[test]
fn what_the_lazy_store_knows_of_libc_serves_contracts_too() {
    let library = analyse(
        "int holds(const void *a, size_t k, const void *b, size_t m);
         int number(const char *pattern);",
        "void *memmem(const void *, size_t, const void *, size_t);
         int holds(const void *a, size_t k, const void *b, size_t m) { return memmem(a, k, b, m) != 0; }
         int number(const char *pattern) { int n = 0; sscanf(\"1\", pattern, &n); return n; }",
    );
    check(
        &library.contracts(),
        "holds: k is the length of `a` in bytes;
         holds: m is the length of `b` in bytes;
         number: pattern is the string \"text\";",
    );
}

#[test]
fn an_error_query_is_no_reset_and_a_position_starts_at_zero() {
    use cargo_intelligen::claims::Constraint::{Range, Recovers, Reports};
    let analysed = analyse(
        "typedef struct text text;
         text *text_new(void);
         int text_error(const text *text);
         void text_clear_error(text *text);
         char *text_tail(const text *text, size_t start);",
        "struct text { int error; size_t length; };
         text *text_new(void) { return calloc(1, sizeof(text)); }
         int text_error(const text *text) { return text->error; }
         void text_clear_error(text *text) { text->error = 0; }
         char *text_tail(const text *text, size_t start) { return calloc(1, start + 1); }",
    );
    let contracts = analysed.contracts();
    let has = |function: &str, constraint| {
        let contract = contracts.callable.iter().find(|it| it.name() == function).unwrap();
        contract.claims.iter().any(|it| it.constraint == constraint)
    };
    assert!(has("text_error", Reports) && !has("text_error", Recovers));
    assert!(has("text_clear_error", Recovers) && !has("text_clear_error", Reports));
    assert!(has("text_tail", Range(0, 4096)));
}

#[test]
fn another_librarys_assertions_files_and_truth_values_count_as_libcs_do() {
    let analysed = analyse(
        "typedef int xboolean;
         typedef struct deck deck;
         deck *deck_new(void);
         int deck_size(const deck *deck);
         xboolean deck_read(deck *deck, const char *filename);",
        "_Noreturn void x_assertion_failed(void);
         int x_load_from_file(const char *);
         struct deck { int size; int *cards; };
         deck *deck_new(void) { return calloc(1, sizeof(deck)); }
         int deck_size(const deck *deck) { if (!deck) x_assertion_failed(); return deck->size; }
         xboolean deck_read(deck *deck, const char *filename) {
             if (!deck->cards) return 1;
             return deck->size = x_load_from_file(filename);
         }",
    );
    let contracts = analysed.contracts();
    check(
        &contracts,
        "deck_size: deck is a live `deck`;
         deck_read: filename is the path of a scratch file;",
    );
    let read = contracts.callable.iter().find(|it| it.name() == "deck_read").unwrap();
    assert_eq!(read.failure().unwrap().0, cargo_intelligen::claims::Failure::Zero);
}

#[test]
fn a_leading_dimension_is_no_length_of_its_matrix() {
    let head = "double trace(int n, const double *a, int lda)";
    let body = "{ double sum = 0; for (int i = 0; i < n; i++) sum += a[i + i * lda]; return sum; }";
    let library = analyse(&format!("{head};"), &format!("{head} {body}"));
    check(&library.contracts(), "trace: a is a buffer with room to spare");
}

#[test]
fn a_struct_that_only_a_copy_sets_up_stays_the_callers_to_fill() {
    let library = analyse(
        "typedef struct { int id; char *name; } stage;
         int stage_copy(const stage *from, stage *to); int stage_cost(const stage *it);",
        "int stage_copy(const stage *from, stage *to) { to->id = from->id; to->name = strdup(from->name); return 0; }
         int stage_cost(const stage *it) { return it->id + strlen(it->name); }",
    );
    check(&library.contracts(), "stage_cost: it is a struct filled member by member");
}

#[test]
fn the_constant_that_counts_an_enum_is_none_of_its_values() {
    let library = analyse(
        "typedef enum { before, after, numberOfPlaces } place; int has_note(place at);
         typedef enum { AS_TEXT, AS_NUMBER } form; int width(form as);",
        "static int notes[2]; int has_note(place at) { return notes[at]++; }
         int width(form as) { return notes[as]; }",
    );
    check(&library.contracts(), "has_note: at is one of 0, 1;\n width: as is one of 0, 1;");
}

#[test]
fn no_argument_is_made_so_that_a_common_bug_cannot_show() {
    let library = analyse(
        "typedef struct { int len, items[8]; char name[32]; } list;
         typedef enum { FROM_START, FROM_HERE, FROM_END } origin;
         int tokens(char *text, size_t len, const char *separators);
         int split(char *line, const char *separators);
         long number(const uint8_t *data, size_t size);
         int word_at(const uint8_t *data, size_t size, size_t offset);
         int item(list *l, int index);
         int cut(list *l, size_t len);
         void pad(char *buf, size_t buf_size, const char *text, int width);
         void id_text(unsigned id, char out[8]);
         int id_valid(const char text[37]);
         int ip_kind(int version);
         int go(origin whence);
         void log_line(const char *message);
         int least(int (*compare)(const void *, const void *));",
        "int tokens(char *text, size_t len, const char *separators) {
           int n = 0; for (size_t i = 0; i < len; i++) if (text[i] == *separators) text[i] = 0, n++; return n; }
         int split(char *line, const char *separators) {
           int n = 0; for (; *line; line++) if (*line == *separators) *line = 0, n++; return n; }
         long number(const uint8_t *data, size_t size) { return size ? strtol((const char *)data, 0, 10) : 0; }
         int word_at(const uint8_t *data, size_t size, size_t offset) { return offset > size ? -1 : data[offset]; }
         int item(list *l, int index) { return index >= l->len ? 0 : l->items[index]; }
         int cut(list *l, size_t len) { if (len > 32) return -1; l->name[len] = 0; return 0; }
         void pad(char *buf, size_t buf_size, const char *text, int width) { if (buf_size) strcpy(buf, text); }
         void id_text(unsigned id, char out[8]) { out[0] = id; out[8] = 0; }
         int id_valid(const char text[37]) { return strlen(text) == 36; }
         int ip_kind(int version) { switch (version) { case 4: return 1; case 6: return 2; } return -1; }
         int go(origin whence) { return whence == FROM_END ? 9 : 0; }
         void log_line(const char *message) { fprintf(stderr, message); }
         int least(int (*compare)(const void *, const void *)) { return compare(0, 0) < 0; }",
    );
    let contracts = library.contracts();
    let argument = |function: &str, at: usize| {
        &contracts.callable.iter().find(|it| it.name() == function).unwrap().arguments[at]
    };
    for (function, at, role) in [
        ("tokens", 0, "Buffer"),
        ("split", 0, "is_input: true"),
        ("number", 0, "is_terminated: false"),
        ("word_at", 2, "is_checked: true"),
        ("item", 1, "value: -1"),
        ("cut", 1, "value: 32"),
        ("pad", 1, "Length"),
        ("id_text", 1, "bytes: 8"),
        ("id_valid", 0, "Text"),
        ("ip_kind", 0, "value: 4"),
        ("go", 0, "value: 2"),
        ("log_line", 0, "Text"),
        ("least", 0, "Order"),
    ] {
        let found = format!("{:?}", argument(function, at).role);
        assert!(found.contains(role), "{function}: {found}");
    }
    assert_eq!(argument("id_valid", 0).sizes, [36..=36]);
}

#[test]
fn a_null_that_is_declared_unreachable_is_not_allowed() {
    let library = analyse(
        "size_t name_length(const char *name);",
        "size_t name_length(const char *name) { !name ? __builtin_unreachable() : (void)0; return strlen(name); }",
    );
    check(&library.contracts(), "name_length: name is a string;");
}

#[test]
fn a_number_may_wrap_if_it_sizes_an_allocation_or_its_sum_is_checked() {
    let library = analyse(
        "void *make(size_t count); int copy(size_t offset, size_t count); int spin(size_t count);",
        "static char page[64], other[64];
         void *make(size_t count) { return malloc(4 * count); }
         int copy(size_t offset, size_t count) { return offset + count <= 64 && memcpy(other, page + offset, count); }
         int spin(size_t count) { int sum = 0; for (size_t at = 0; at < count; at++) sum += 3; return sum; }",
    );
    let contracts = library.contracts();
    let sizing = |name: &str| {
        let claims = &contracts.callable.iter().find(|it| it.name() == name).unwrap().claims;
        claims
            .iter()
            .filter(|it| it.constraint == cargo_intelligen::claims::Constraint::Sizing)
            .count()
    };
    assert_eq!(["make", "copy", "spin"].map(sizing), [1, 2, 0]);
}
