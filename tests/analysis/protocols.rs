use cargo_intelligen::contracts::Role;
use cargo_intelligen::project::{Lesson, Rule};

use crate::{analyse, check};

const CODEC: &str = "typedef struct codec codec;
    codec *codec_create_read(const char *version);
    codec *codec_create_write(const char *version);
    void codec_destroy_read(codec *c);
    void codec_destroy_write(codec *c);
    void codec_on_error(codec *c, void (*error_fn)(const char *), void (*warning_fn)(const char *));
    void codec_read_frame(codec *c, short *frame, int frame_size);
    void codec_prime(codec *c);
    int codec_match(const unsigned char *sig, size_t start, size_t num_to_check);
    int codec_keep(const unsigned char *list, int num_chunks);
    int codec_chunk(const unsigned char *chunk_name, unsigned length);
    size_t codec_put(const void *buf, size_t size, size_t nitems);
    int codec_block(int code_size, const unsigned char *code);
    #define CODEC_VERSION \"3.1\"\n";

const CODEC_C: &str = "struct codec { int channels; void (*fail)(const char *), (*warn)(const char *); };
    codec *codec_create_read(const char *version) { return *version == '3' ? calloc(1, sizeof(codec)) : NULL; }
    codec *codec_create_write(const char *version) { return *version == '3' ? calloc(1, sizeof(codec)) : NULL; }
    void codec_destroy_read(codec *c) { free(c); }
    void codec_destroy_write(codec *c) { free(c); }
    void codec_on_error(codec *c, void (*e)(const char *), void (*w)(const char *)) { c->fail = e; c->warn = w; }
    static _Noreturn void fail(codec *c) { if (c->fail) c->fail(\"no\"); puts(\"bye\"); abort(); }
    void codec_read_frame(codec *c, short *frame, int n) { for (int i = 0; i < n * c->channels; i++) frame[i] = 0; }
    void codec_prime(codec *c) { if (c->channels++) fail(c); c->warn(\"primed\"); }
    int codec_match(const unsigned char *sig, size_t start, size_t n) { return memcmp(sig + start, \"SIGNATURE\", n); }
    int codec_keep(const unsigned char *list, int n) { int s = 0; for (int i = 0; i < n; i++) s += list[5 * i]; return s; }
    int codec_chunk(const unsigned char *name, unsigned length) { return name[0] + name[3] + length; }
    size_t codec_put(const void *buf, size_t size, size_t nitems) { return fwrite(buf, size, nitems, stdout); }
    int codec_block(int code_size, const unsigned char *code) { return code[*code]; }";

#[test]
fn what_only_looks_like_a_length_is_none() {
    check(
        &analyse(CODEC, CODEC_C).contracts(),
        "codec_create_read: version is the string \"3.1\";
         codec_read_frame: frame is a huge buffer;
         codec_read_frame: frame_size is a number from 0 to 8192;
         codec_match: start is always 0;
         codec_keep: list is a buffer with room to spare;
         codec_chunk: chunk_name is a buffer of 4 bytes;
         codec_put: nitems is always 1;
         codec_block: code is a buffer with room to spare;",
    );
}

#[test]
fn only_the_handler_on_the_way_to_the_end_abandons_the_call() {
    let contracts = analyse(CODEC, CODEC_C).contracts();
    let setter = contracts.callable.iter().find(|it| it.name() == "codec_on_error").unwrap();
    let abandons = |index: usize| matches!(&setter.arguments[index].role, Role::Symbol(all) if all[0].abandons());
    assert_eq!([abandons(1), abandons(2)], [true, false]);
}

#[test]
fn a_required_order_comes_from_purposes_lessons_and_the_user() {
    let library = analyse(CODEC, CODEC_C);
    check(
        &library.contracts(),
        "codec_read_frame: c is a live `codec`, after `codec_create_read`;",
    );

    let functions = vec!["codec_on_error".into()];
    let lesson = Lesson {
        finding: String::new(),
        code: Default::default(),
        function: "codec_prime".into(),
        rule: Rule::After { functions },
        evidence: String::new(),
    };
    let config = b"[functions.codec_read_frame]\nafter = [\"codec_prime\"]";
    check(
        &library.contracts_with(config, &[lesson]).unwrap(),
        "codec_prime: c is a live `codec`, after `codec_on_error`;
         codec_read_frame: c is a live `codec`, after `codec_prime`;",
    );
    let misspelt =
        library.contracts_with(b"[functions.codec_prime]\nafter = [\"codec_prim\"]", &[]);
    assert!(
        misspelt
            .err()
            .unwrap()
            .to_string()
            .contains(":2: the library has no function `codec_prim`")
    );
}

#[test]
fn a_variadic_setter_gets_the_named_options_whose_arguments_can_be_made() {
    let library = analyse(
        "#define KNOB_LEVEL 11\n#define KNOB_READ 12\n#define KNOB_PAIR 13\n#define KNOB_HOOK 14\n#define KNOB_RESET 15\n
         int knob_set(int knob, ...);
         int knob_all(int count, ...);",
        "static int level;
         static int with_list(int knob, va_list list) {
             switch (knob) {
             case KNOB_LEVEL: return va_arg(list, int) > level;
             case KNOB_READ: *va_arg(list, long *) = level; return 0;
             case KNOB_PAIR: return va_arg(list, int) + *va_arg(list, int *);
             case KNOB_HOOK: return va_arg(list, int (*)(void))();
             case KNOB_RESET: return 1;
             case 99: return va_arg(list, int);
             }
             return -1;
         }
         int knob_set(int knob, ...) { va_list l; va_start(l, knob); int r = with_list(knob, l); va_end(l); return r; }
         int knob_all(int n, ...) { va_list l; va_start(l, n); while (n--) level += va_arg(l, int); va_end(l); return 0; }",
    );
    check(
        &library.contracts(),
        "knob_set: knob is one of KNOB_LEVEL, KNOB_READ, KNOB_RESET;
         knob_all: skipped: it is variadic",
    );
}

#[test]
fn a_cursor_is_not_moved_into_another_tree() {
    let library = analyse(
        "typedef struct node node; typedef struct iter iter;
         node *node_new(void); iter *iter_new(node *root); void iter_reset(iter *it, node *to);",
        "struct node { node *next; }; struct iter { node *root, *at; };
         node *node_new(void) { return calloc(1, sizeof(node)); }
         iter *iter_new(node *root) { iter *it = malloc(sizeof *it); it->root = it->at = root; return it; }
         void iter_reset(iter *it, node *to) { it->at = to; }",
    );
    check(&library.contracts(), "iter_reset: skipped: `to` must be among what `it` walks");
}

#[test]
fn planes_are_no_strings_and_user_data_that_the_library_casts_stays_null() {
    let library = analyse(
        "typedef struct image image; image *image_new(void); int image_run(image *it);
         int image_merge(image *it, const unsigned char **planes, int width);
         int image_decode(image *it, const unsigned char *data, size_t size, unsigned char *pixels, int width);
         struct step { const char *name; }; void image_edit(int n, long *results, const struct step *steps);
         void image_set_user(image *it, void *user_data);",
        "struct image { void *user; int *sum; };
         image *image_new(void) { image *it = calloc(1, sizeof *it); return it->user = it; }
         int image_decode(image *it, const unsigned char *data, size_t size, unsigned char *pixels, int width) { return pixels[width] = data[size / 2]; }
         void image_edit(int n, long *results, const struct step *steps) { for (int i = 0; i < n; i++) results[i] = strlen(steps[i].name); }
         int image_run(image *it) { return *((image *)it->user)->sum; }
         int image_merge(image *it, const unsigned char **planes, int width) { return planes[0][width] + planes[1][width]; }
         void image_set_user(image *it, void *user_data) { if (user_data) it->user = user_data; }",
    );
    check(
        &library.contracts(),
        "image_merge: planes is an array of huge rows;
         image_decode: size is the length of `data` in bytes;
         image_decode: pixels is a huge buffer;
         image_edit: n is always 1;
         image_set_user: user_data is null;",
    );
}

#[test]
fn an_index_that_must_suit_an_objects_state_is_not_guessed_and_a_count_sets_nothing_up() {
    let library = analyse(
        "typedef struct list list; list *list_new(void); int list_at(list *l, int index); int list_init(int count);",
        "struct list { int *start, *top; }; static int limit;
         list *list_new(void) { return calloc(1, sizeof(list)); }
         int list_at(list *l, int index) { assert(index > 0 && l->start + index <= l->top); return l->start[index - 1]; }
         int list_init(int count) { return limit = count; }",
    );
    let contracts = library.contracts();
    check(&contracts, "list_at: skipped: it asserts that `index` suits the state");
    assert!(contracts.callable.iter().all(|contract| !contract.is_setup));
}

#[test]
fn a_tree_that_callbacks_build_belongs_to_the_caller() {
    let library = analyse(
        "typedef struct node { struct node *next; } node;
         node *tree_parse(const char *text);
         void tree_free(node *root);",
        "struct scanner { void (*found)(void *); void *user; };
         static void add(void *root) { *(node **)root = calloc(1, sizeof(node)); }
         static void scan(struct scanner *s, const char *text) { if (*text) s->found(s->user); }
         node *tree_parse(const char *text) { node *root = 0; struct scanner s = {add, &root}; scan(&s, text); return root; }
         void tree_free(node *root) { free(root); }",
    );
    check(&library.contracts(), "tree_parse: result is a new `node`, freed by `tree_free`;");
}

#[test]
fn bytes_that_are_checked_one_by_one_make_a_signature() {
    let library = analyse(
        "int sniff(const unsigned char *p); int sync(FILE *file);",
        "int sniff(const unsigned char *p) { if (p[3] != 0x9d || p[4] != 1 || p[5] != 0x2a) return 0; return p[6] == 'a' || p[6] == 'b' ? 1 : 2; }
         int sync(FILE *file) { return fgetc(file) == 'I' && fgetc(file) == 0x83; }",
    );
    let signatures =
        |name| &library.facts.functions[library.facts.index_of(name).unwrap()].signatures;
    assert!(signatures("sniff").iter().any(|it| it.starts_with(b"\x9d\x01\x2a")));
    assert_eq!(Vec::from_iter(signatures("sync")), [b"I\x83"]);
}

#[test]
fn a_table_that_is_read_past_its_entry_gets_an_empty_one_to_end_it() {
    let library = analyse(
        "struct choice { long letter; const char *word; }; long choose(const struct choice *table, int letter);",
        "long choose(const struct choice *table, int letter) {
             while (table->letter && table->letter != letter) table++;
             return table->word ? strlen(table->word) : 0;
         }",
    );
    let lesson = Lesson {
        finding: String::new(),
        code: Default::default(),
        function: "choose".into(),
        rule: Rule::MinimumSize { parameter: 0, bytes: 24 },
        evidence: String::new(),
    };
    let contracts = library.contracts_with(b"", &[lesson]).unwrap();
    let (choose, table) = (&contracts.callable[0], &contracts.callable[0].arguments[0].role);
    assert!(
        choose.avoided.is_none() && matches!(table, Role::Struct { size: 32, .. }),
        "{table:?}"
    );
}
