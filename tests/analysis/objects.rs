use cargo_intelligen::claims::Constraint;
use cargo_intelligen::contracts::{Role, Success};

use crate::{analyse, check};

#[test]
fn objects_behind_pointers_optional_plugins_and_products_get_the_right_roles() {
    let formats: String =
        (1..20).map(|it| format!("#define TYPE_P{it} (0x40000 | {it} << 3)\n")).collect();
    let library = analyse(
        &format!(
            "{formats} typedef struct tree tree;
             tree *tree_new(void *plugin); void tree_free(tree *t);
             int tree_parser(const char *text, tree **out);
             int tree_fill(tree **t, const unsigned char *data, size_t size);
             int tree_span(tree *t, int *start, int *end);
             void tree_map(tree *t, const void *input, void *output, unsigned size);
             void tree_use(tree *t, unsigned format);
             int tree_save(tree *t, void *memory, unsigned *bytes);
             struct settings {{ int width; void *log; }};
             int tree_settings_default(int profile, struct settings *out); int tree_apply(tree *t, const struct settings *s);
             int paint(const void *image, int w, int h, int depth);
             int unpack(const char *in, size_t in_size, char *out_start, char *out_next, size_t out_size);
             int table(unsigned points, unsigned outputs, const short *values);"
        ),
        "struct tree { int unit; char *room; }; struct plugin { char *name; }; static tree *built;
         tree *tree_new(void *p) { tree *t = calloc(1, sizeof *t); if (p) t->unit = *((struct plugin *)p)->name; return t; }
         void tree_free(tree *t) { free(t); }
         static void build(const char *s) { built = tree_new(0); built->unit = strlen(s); }
         int tree_parser(const char *s, tree **out) { build(s); *out = built; built = 0; return 0; }
         int tree_fill(tree **t, const unsigned char *d, size_t n) {
             if (n < (*t)->unit) { tree_free(*t); *t = 0; return -1; }
             (*t)->room = malloc(n); memcpy((*t)->room, d, n); return 0; }
         int tree_span(tree *t, int *start, int *end) { *start = 0; *end = t->unit; return 0; }
         void tree_map(tree *t, const void *in, void *out, unsigned n) {
             for (unsigned i = 0; i < n * t->unit; i++) ((char *)out)[i] = ((const char *)in)[i]; }
         void tree_use(tree *t, unsigned format) { t->room = malloc(format); }
         int tree_save(tree *t, void *m, unsigned *bytes) {
             if (!m) { *bytes = t->unit; return 1; }
             for (int i = 0; i < t->unit; i++) ((char *)m)[i] = *bytes > 9; return 1; }
         static const struct settings usual = { 320, 0 };
         int tree_settings_default(int profile, struct settings *out) { if (profile) return 1; *out = usual; return 0; }
         int tree_apply(tree *t, const struct settings *s) { return t->unit = s->log ? **(int **)s->log : s->width; }
         int paint(const void *image, int w, int h, int d) {
             int s = 0; for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) s += ((const char *)image)[(y * w + x) * d]; return s; }
         int unpack(const char *in, size_t n, char *start, char *next, size_t room) {
             for (size_t i = 0; i < n && i < room; i++) next[i] = in[i] < next + i - start ? start[in[i]] : 0; return 0; }
         int table(unsigned p, unsigned o, const short *v) { int s = 0; for (unsigned i = 0; i < p * o; i++) s += v[i]; return s; }",
    );
    check(
        &library.contracts(),
        "tree_new: plugin is null;
         tree_parser: out is receives a new `tree`
         tree_fill: t is a live `tree`
         tree_span: end is points to one number
         tree_map: input is a huge buffer;
         tree_map: output is a huge buffer;
         tree_use: format is one of 262152, 262160
         tree_save: bytes is points to the length of `memory`
         tree_apply: s is a live `settings`
         paint: image is a buffer with room to spare;
         unpack: out_start is the start of `out_next`
         table: values is a buffer with room to spare;",
    );
}

#[test]
fn a_kept_pointer_of_a_hidden_type_and_a_struct_of_results_need_no_invented_memory() {
    let library = analyse(
        "typedef struct dec dec; typedef struct tables tables;
         typedef struct { int count; char places[64]; } frame_info;
         dec *dec_new(tables *shared); dec *dec_close(dec *d);
         int dec_frame(dec *d, frame_info *info, const char *data, size_t size);",
        "struct tables { int first; }; struct dec { tables *shared; int sum; };
         dec *dec_new(tables *shared) { dec *d = calloc(1, sizeof *d); d->shared = shared; return d; }
         dec *dec_close(dec *d) { free(d); return 0; }
         int dec_frame(dec *d, frame_info *info, const char *data, size_t size) {
             memset(info, 0, sizeof *info);
             while (size-- && info->count < 64) info->places[info->count++] = data[size];
             return d->shared ? d->shared->first : 0; }",
    );
    check(
        &library.contracts(),
        "dec_new: shared is null;
         dec_new: result is a new `dec`, freed by `dec_close`
         dec_frame: info is a zeroed struct",
    );
}

#[test]
fn a_digest_and_an_unused_list_do_not_make_a_configuration_lazy() {
    let library = analyse(
        "typedef struct { int channels, mode; unsigned char digest[16], has_digest; char **tags; } config;
         typedef struct { int used; char name[8]; } label;
         int enc_configure(const config *c); int enc_label(const label *l);",
        "static const int gains[8] = {1, 2};
         int enc_configure(const config *c) { return c->has_digest ? c->digest[0] : gains[c->channels & 7] + gains[c->channels] + c->mode; }
         int enc_label(const label *l) { return l->name[l->used]; }",
    );
    check(&library.contracts(), "enc_configure: c is a struct\nenc_label: l is lazy memory;");
}

#[test]
fn a_handle_is_an_object_even_as_a_pointer_to_char_or_a_bare_void_pointer() {
    let library = analyse(
        "typedef char *tune, *label;
         tune tune_create(void); int tune_play(tune t, int rate); void tune_free(tune t);
         label label_new(void); int label_length(label l);
         void *voice_encoder_init(int mode); void voice_encoder_destroy(void *state); int voice_encode(void *state, int sample);
         int voice_decoder_init(void **state); void voice_decoder_destroy(void *state); int voice_decode(void *state, int code);",
        "struct state { int rate, last; };
         tune tune_create(void) { return calloc(1, sizeof(struct state)); }
         int tune_play(tune t, int rate) { struct state *s = (struct state *)t; return s->last = s->rate + rate; }
         void tune_free(tune t) { ((struct state *)t)->last = 0; free(t); }
         label label_new(void) { return calloc(1, 8); }
         int label_length(label l) { return strlen(l); }
         void *voice_encoder_init(int mode) { return calloc(1, sizeof(struct state)); }
         void voice_encoder_destroy(void *state) { free(state); }
         int voice_encode(void *state, int sample) { return ((struct state *)state)->last += sample; }
         int voice_decoder_init(void **state) { return !(*state = calloc(1, sizeof(struct state))); }
         void voice_decoder_destroy(void *state) { free(state); }
         int voice_decode(void *state, int code) { return ((struct state *)state)->last -= code; }",
    );
    check(
        &library.contracts(),
        "tune_create: result is a new `tune`, freed by `tune_free`
         tune_play: t is a live `tune`
         label_length: l is a writable string
         voice_encoder_init: result is a new `voice_encoder`, freed by `voice_encoder_destroy`
         voice_encode: state is a live `voice_encoder`
         voice_decoder_init: state is receives a new `voice_decoder`, freed by `voice_decoder_destroy`
         voice_decode: state is a live `voice_decoder`",
    );
}

#[test]
fn a_pointer_to_a_named_void_pointer_is_a_handle_if_the_library_returns_one() {
    let library = analyse(
        "typedef void *codec_t; codec_t *codec_new(void); void codec_free(codec_t *c); int codec_feed(codec_t *c, int byte);",
        "struct codec { int sum; char *last; };
         codec_t *codec_new(void) { return calloc(1, sizeof(struct codec)); }
         void codec_free(codec_t *c) { free(((struct codec *)c)->last); free(c); }
         int codec_feed(codec_t *c, int byte) { struct codec *it = (void *)c; return it->last ? 0 : (it->sum += byte); }",
    );
    check(&library.contracts(), "codec_feed: c is a live `codec_t`");
}

#[test]
fn an_encoder_is_set_up_in_two_steps_and_a_decoder_that_trusts_its_input_is_left_out() {
    let library = analyse(
        "struct tune { int channels; struct setup *setup; }; struct coder { long *bins; int size; };
         void tune_init(struct tune *t); void tune_clear(struct tune *t);
         int tune_init_quality(struct tune *t, int channels, long rate);
         int coder_init(struct coder *c, struct tune *t); void coder_clear(struct coder *c);
         int squeeze(const unsigned char *in, size_t size, void *workspace);
         int expand(const unsigned char *in, size_t size); int expand_safe(const unsigned char *in, size_t size);",
        "struct setup { long rate; };
         void tune_init(struct tune *t) { memset(t, 0, sizeof *t); t->setup = calloc(1, sizeof *t->setup); }
         void tune_clear(struct tune *t) { free(t->setup); }
         int tune_init_quality(struct tune *t, int channels, long rate) {
             t->setup->rate = rate; t->channels = channels; return 0; }
         int coder_init(struct coder *c, struct tune *t) {
             if (t->channels < 1) return 1;
             c->size = t->channels; c->bins = calloc(c->size, sizeof *c->bins); c->bins[0] = t->setup->rate;
             return 0; }
         void coder_clear(struct coder *c) { free(c->bins); }
         int squeeze(const unsigned char *in, size_t size, void *workspace) {
             const unsigned char **last = workspace; int same = 0;
             memset(last, 0, 256 * sizeof *last);
             for (size_t at = 1; at < size; at++) {
                 if (last[in[at]]) same += last[in[at]][0] == in[at - 1];
                 last[in[at]] = in + at - 1; }
             return same; }
         int expand(const unsigned char *in, size_t size) { return size ? in[in[0]] : 0; }
         int expand_safe(const unsigned char *in, size_t size) { return size && in[0] < size ? in[in[0]] : 0; }",
    );
    let contracts = library.contracts();
    check(&contracts, "tune_init_quality: t is a live `tune`");
    let of = |name| contracts.callable.iter().find(|it| it.name() == name).unwrap();
    let usual = of("tune_init_quality").arguments.iter().map(|it| it.usual);
    assert_eq!(Vec::from_iter(usual), [None, Some(2), Some(44100)]);
    assert_eq!(of("coder_init").success, Success::Zero);
    assert!(matches!(of("squeeze").arguments[2].role, Role::Huge { is_input: false }));
    assert_eq!(Vec::from_iter(contracts.skipped.iter().map(|it| &it.function)), ["expand"]);
}

#[test]
fn a_function_that_connects_gets_replies_and_a_parser_that_may_look_up_a_host_does_not() {
    let library = analyse(
        "int rule_resolve(const char *host); int rule_parse(const char *text); int rule_send(const char *text);",
        "void *gethostbyname(const char *); int socket(int, int, int);
         int rule_resolve(const char *host) { return gethostbyname(host) != 0; }
         static int term(const char *text) { return *text == '@' ? rule_resolve(text + 1) : 0; }
         static int open_link(void) { return socket(2, 1, 0); }
         static int link_for(const char *text) { return term(text) ? open_link() : -1; }
         int rule_parse(const char *text) { return *text ? term(text) : -1; }
         int rule_send(const char *text) { return link_for(text); }",
    );
    let callable = library.contracts().callable;
    let connected = callable.iter().filter(|it| it.passed().count() < it.arguments.len());
    assert_eq!(Vec::from_iter(connected.map(|it| it.name())), ["rule_resolve", "rule_send"]);
}

#[test]
fn a_socket_a_moved_buffer_and_a_row_of_objects_have_roles_of_their_own() {
    let library = analyse(
        "typedef struct { float x, y; } point; point *point_new(void); void point_free(point *p);
         /** @param corners An array of 4 elements. */
         void point_corners(const point *p, point *corners); void point_ends(const point *p, point ends[2]);
         int hear(int link); int drain(int fd);
         int unpack(size_t *available_in, const uint8_t **next_in, size_t *available_out, uint8_t **next_out);
         int next_line(char **line, size_t *size); int pick(point **points, size_t count, size_t index);",
        "long recv(int, void *, size_t, int), read(int, void *, size_t);
         point *point_new(void) { return calloc(1, sizeof(point)); }
         void point_free(point *p) { free(p); }
         void point_corners(const point *p, point *corners) { corners[0].x += p->x; }
         void point_ends(const point *p, point ends[2]) { ends[0].x += p->x; }
         int hear(int link) { char byte; return recv(link, &byte, 1, 0); }
         int drain(int fd) { char byte; return read(fd, &byte, 1); }
         int unpack(size_t *available_in, const uint8_t **next_in, size_t *available_out, uint8_t **next_out) {
             for (; *available_in && *available_out; --*available_in, --*available_out) *(*next_out)++ = *(*next_in)++;
             return 0;
         }
         int next_line(char **line, size_t *size) { return !(*line = realloc(*line, ++*size)); }
         int pick(point **points, size_t count, size_t index) { return points[count - 1] == points[index]; }",
    );
    check(
        &library.contracts(),
        "hear: link is a connected socket;
         drain: fd is the descriptor of an open file;
         point_corners: corners is a buffer of 32 bytes;
         point_ends: ends is a buffer of 16 bytes;
         unpack: next_in is points to a pointer to an input buffer;
         unpack: available_in is points to the length of `next_in`
         unpack: next_out is points to a pointer to an output buffer;
         unpack: available_out is points to the length of `next_out`
         pick: index is always 0;
         next_line: line is receives",
    );
}

#[test]
fn a_result_that_a_method_stores_first_is_no_object_to_pass_in() {
    let library = analyse(
        "typedef struct image image; typedef struct codec codec;
         codec *codec_new(void); void codec_free(codec *c); image *image_new(void); void image_free(image *i);
         int codec_header(codec *c, image **found);",
        "struct image { int width; }; struct codec { int (*header)(image **); };
         image *image_new(void) { return calloc(1, sizeof(image)); }
         void image_free(image *i) { free(i); }
         static int header(image **found) {
             *found = image_new();
             if ((*found)->width) { image_free(*found); *found = 0; }
             return *found != 0; }
         codec *codec_new(void) { codec *c = malloc(sizeof *c); c->header = header; return c; }
         void codec_free(codec *c) { free(c); }
         int codec_header(codec *c, image **found) { return c->header(found); }",
    );
    let contracts = library.contracts();
    let header = contracts.callable.iter().find(|it| it.name() == "codec_header").unwrap();
    assert!(matches!(header.arguments[1].role, Role::Out(_)), "{:?}", header.arguments[1].role);
}

#[test]
fn a_struct_that_nothing_sets_up_starts_as_zeros_if_it_has_a_destructor_or_is_an_iterator() {
    let library = analyse(
        "typedef struct bag bag;
         typedef struct { char *data; size_t len, cap; } text;
         typedef struct { size_t at; void *node; } bag_iter;
         bag *bag_new(void); void bag_free(bag *b);
         int bag_print(const bag *b, text *out); void text_release(text *it);
         int bag_next(const bag *b, bag_iter *it);",
        "struct bag { bag *next; };
         bag *bag_new(void) { return calloc(1, sizeof(bag)); }
         void bag_free(bag *b) { free(b); }
         int bag_print(const bag *b, text *out) {
             if (out->len == out->cap) out->data = realloc(out->data, out->cap += 8);
             return out->data[out->len++] = !b->next;
         }
         void text_release(text *it) { free(it->data); }
         int bag_next(const bag *b, bag_iter *it) { return !!(it->node = it->at++ ? ((bag *)it->node)->next : b->next); }",
    );
    check(
        &library.contracts(),
        "bag_print: out is zeroed memory that becomes a new `text`, freed by `text_release`;
         bag_next: it may be called again while it gives items",
    );
}

#[test]
fn a_table_of_functions_tells_run_time_types_apart_unless_the_function_goes_through_it() {
    let library = analyse(
        "typedef struct widget widget;
         widget *ui_list(void); widget *ui_list_tree(void); widget *ui_form(void); widget *ui_paint_box(void);
         void ui_list_select(widget *it); void ui_form_run(widget *it); void ui_paint(widget *it);
         void ui_form_free(widget *it); void ui_widget_free(widget *it);",
        "struct methods { void (*paint)(widget *); };
         struct widget { const struct methods *methods; int *data; };
         static void paint(widget *it) { ++*it->data; }
         static struct methods list = {paint}, tree = {paint}, form = {paint}, box = {paint};
         static widget *make(const struct methods *methods) {
             widget *it = malloc(sizeof *it);
             it->methods = methods, it->data = calloc(1, 4);
             return it;
         }
         widget *ui_list(void) { return make(&list); }
         widget *ui_list_tree(void) { return make(&tree); }
         widget *ui_form(void) { return make(&form); }
         widget *ui_paint_box(void) { return make(&box); }
         void ui_list_select(widget *it) { it->data[0] = 1; }
         void ui_form_run(widget *it) { it->data[0] = 2; }
         void ui_paint(widget *it) { it->methods->paint(it); }
         void ui_form_free(widget *it) { free(it->data), free(it); }
         void ui_widget_free(widget *it) { free(it->data), free(it); }",
    );
    check(
        &library.contracts(),
        "ui_list_select: it is a live `widget`, never after `ui_list_tree` or `ui_form` or `ui_paint_box`;
         ui_form_run: it is a live `widget`, after `ui_form`, never after `ui_list` or `ui_list_tree` or `ui_paint_box`;
         ui_paint: it is a live `widget`;
         ui_list: result is a new `widget`, freed by `ui_widget_free`;
         ui_form: result is a new `widget`, freed by `ui_form_free`;",
    );
}

#[test]
fn a_pause_is_no_failure() {
    let library = analyse(
        "typedef enum { PUSH_OK, PUSH_PAUSED, PUSH_TRUNCATED } push_status; push_status push(int number);",
        "push_status push(int number) { if (number > 9) return PUSH_TRUNCATED; if (number) return PUSH_PAUSED; return PUSH_OK; }",
    );
    let claims = &library.contracts().callable[0].claims;
    assert!(
        claims.iter().any(|it| it.constraint == Constraint::GoesOnAfter(vec![1])),
        "{claims:#?}"
    );
}
