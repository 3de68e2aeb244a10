use cargo_intelligen::contracts::{Role, Success};
use cargo_intelligen::plan::{Harness, Phase, Portion, Repeat, Selection, Stage, plan};

use crate::{Analysed, analyse, check};

/// Gives `inspect` the harness of this name.
#[track_caller]
fn with_harness(library: &Analysed, name: &str, inspect: impl FnOnce(&Harness)) {
    let contracts = library.contracts();
    let plan = plan(&contracts, &library.facts, &[], &Selection::default(), &[]).unwrap();
    let names = Vec::from_iter(plan.harnesses.iter().map(|it| &it.name));
    inspect(
        plan.harnesses.iter().find(|it| it.name == name).unwrap_or_else(|| panic!("{names:?}")),
    );
}

fn fixed<'a>(harness: &Harness<'a>) -> Vec<&'a str> {
    harness.fixed().map(|it| it.step.name()).collect()
}

#[test]
fn an_optional_object_is_no_copy_of_nothing_and_the_input_may_choose_another_constructor() {
    let library = analyse(
        "typedef struct env env; typedef struct doc doc;
         env *env_dup(env *e); void env_free(env *e);
         doc *doc_new(env *e, int a); doc *doc_new_strict(void); doc *doc_copy(const doc *d); void doc_free(doc *d);
         int doc_parse(doc *d, const char *data, size_t size);",
        "struct env { int a; }; struct doc { int sum; };
         env *env_dup(env *e) { env *n = calloc(1, sizeof *n); if (e) n->a = e->a; return n; }
         void env_free(env *e) { free(e); }
         doc *doc_new(env *e, int a) { doc *d = calloc(1, sizeof *d); d->sum = e ? e->a : a; return d; }
         doc *doc_new_strict(void) { return doc_new(0, 1); }
         doc *doc_copy(const doc *d) { return doc_new(0, d->sum); }
         void doc_free(doc *d) { free(d); }
         int doc_parse(doc *d, const char *s, size_t n) { while (n--) d->sum += s[n]; return 0; }",
    );
    with_harness(&library, "doc_parse", |harness| {
        assert_eq!(fixed(harness), ["doc_new", "doc_parse"]);
        let rivals = harness.fixed().flat_map(|it| &it.rivals).map(|it| it.name());
        assert_eq!(Vec::from_iter(rivals), ["doc_new_strict"]);
    });
}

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
fn a_decoder_is_driven_in_its_steps_with_the_size_that_the_first_returns() {
    let library = analyse(
        "typedef struct dec dec; dec *dec_new(void); void dec_free(dec *d);
         int dec_block(dec *d); int dec_frame(dec *d, const unsigned char *data, size_t size);
         int dec_sync(const unsigned char *data, size_t size);",
        &format!(
            "struct dec {{ const unsigned char *data; size_t size; int sum; }};
             dec *dec_new(void) {{ return calloc(1, sizeof(dec)); }}
             void dec_free(dec *d) {{ free(d); }}
             int dec_sync(const unsigned char *s, size_t n) {{ return n > 1 && s[0] == 11 ? s[1] : -1; }}
             int dec_frame(dec *d, const unsigned char *s, size_t n) {{ d->data = s; d->size = n; return n ? s[n - 1] : -1; }}
             int dec_block(dec *d) {{ {} return d->sum; }}",
            "if (d->size) d->sum += d->data[--d->size];".repeat(30)
        ),
    );
    with_harness(&library, "dec_block_in_steps", |harness| {
        assert_eq!(fixed(harness), ["dec_sync", "dec_new", "dec_frame", "dec_block"]);
        let [sync, _, frame, block] = Vec::from_iter(harness.fixed())[..] else { panic!() };
        assert!(sync.takes_payload && sync.tells_size);
        assert_eq!((frame.portion, block.repeat), (Some(Portion::Start), Repeat::Rounds));
    });
}

#[test]
fn in_a_large_api_each_way_in_gets_a_harness_that_goes_on_to_what_is_built_from_the_data() {
    let (declared, defined): (String, String) = (0..200)
        .map(|it| (format!("int n{it}(void);"), format!("int n{it}(void) {{ return 0; }}")))
        .unzip();
    let library = analyse(
        &format!(
            "{declared} typedef struct doc doc; typedef struct map map; typedef struct view view;
             doc *doc_load(const char *data, size_t size); map *map_load(const char *data, size_t size);
             view *view_of(doc *d); int view_width(view *v);
             void doc_free(doc *d), map_free(map *m), view_free(view *v);"
        ),
        &format!(
            "{defined} struct doc {{ int n; }}; struct map {{ int n; }}; struct view {{ int n; }};
             static void core(const char *s, size_t size, int *out) {{ if (size) {{ {} }} }}
             doc *doc_load(const char *s, size_t n) {{ doc *d = malloc(sizeof *d); core(s, n, &d->n); return d; }}
             map *map_load(const char *s, size_t n) {{ map *m = malloc(sizeof *m); core(s, n, &m->n); return m; }}
             view *view_of(doc *d) {{ view *v = malloc(sizeof *v); core(\"a\", d->n, &v->n); return v; }}
             int view_width(view *v) {{ return v->n; }}
             void doc_free(doc *d) {{ free(d); }} void map_free(map *m) {{ free(m); }} void view_free(view *v) {{ free(v); }}",
            "*out = *s;".repeat(600)
        ),
    );
    with_harness(&library, "map_load", |_| {});
    with_harness(&library, "doc_load", |it| {
        assert!(it.steps().any(|it| it.name() == "view_width"))
    });
}

#[test]
fn an_encoder_gets_its_picture_from_the_payload_and_no_callback_fills_its_context() {
    let library = analyse(
        "typedef struct { int w, h; unsigned char *pixels; } picture; typedef struct enc enc;
         picture *picture_alloc(picture *room, int w, int h); void picture_free(picture *p);
         picture *picture_wrap(picture *room, int w, int h, unsigned char *pixels);
         enc *enc_new(void); void enc_free(enc *e); int enc_encode(enc *e, const picture *p);
         void enc_set_getter(enc *e, int (*get)(void *priv, size_t size, picture *p));",
        &format!(
            "struct enc {{ int sum; int (*get)(void *, size_t, picture *); }};
             picture *picture_wrap(picture *p, int w, int h, unsigned char *pixels) {{
                 if (w < 0) {{ free(p); return 0; }}
                 if (!p) p = malloc(sizeof *p);
                 p->w = w; p->h = h; p->pixels = pixels; return p; }}
             picture *picture_alloc(picture *p, int w, int h) {{ return picture_wrap(p, w, h, calloc(w, h)); }}
             void picture_free(picture *p) {{ free(p); }}
             enc *enc_new(void) {{ return calloc(1, sizeof(enc)); }}
             void enc_free(enc *e) {{ free(e); }}
             void enc_set_getter(enc *e, int (*get)(void *, size_t, picture *)) {{ e->get = get; }}
             int enc_encode(enc *e, const picture *p) {{ if (!p) return e->get(0, 1, 0); {} return 0; }}",
            "if (p->w > e->sum) e->sum += p->pixels[p->h];".repeat(40)
        ),
    );
    with_harness(&library, "enc_encode", |harness| {
        assert_eq!(fixed(harness), ["enc_new", "picture_wrap", "enc_encode"]);
        let fed = harness.fixed().filter(|it| it.takes_payload).map(|it| it.step.name());
        assert_eq!(Vec::from_iter(fed), ["picture_wrap"]);
    });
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
fn a_stream_that_starts_as_zeros_and_tables_that_a_getter_returns_need_no_invented_memory() {
    let library = analyse(
        "struct flow { const unsigned char *next_in; size_t avail_in; unsigned char *next_out; size_t avail_out; struct inner *state; };
         struct charset { int (*width)(int); }; extern struct charset narrow, wide;
         int flow_packer(struct flow *f, struct charset *c, size_t memlimit);
         int flow_step(struct flow *f); void flow_end(struct flow *f);
         struct charset *flow_charset(struct flow *f);",
        "struct inner { struct charset *set; char *window; size_t limit; };
         static int one(int c) { return 1; } struct charset narrow = { one }, wide = { one };
         int flow_packer(struct flow *f, struct charset *c, size_t memlimit) {
             if (!f->state) f->state = calloc(1, sizeof *f->state);
             f->state->set = c; f->state->limit = memlimit; return 0; }
         int flow_step(struct flow *f) {
             if (f->avail_in > f->state->limit) return 1;
             f->state->window = realloc(f->state->window, f->avail_in);
             for (; f->avail_in && f->avail_out; f->avail_in--, f->avail_out--)
                 *f->next_out++ = f->state->set->width(*f->next_in++);
             return 0; }
         void flow_end(struct flow *f) { if (f->state) free(f->state->window); free(f->state); }
         struct charset *flow_charset(struct flow *f) { return f->state->set; }",
    );
    let contracts = library.contracts();
    check(
        &contracts,
        "flow_step: f is a live `flow`\nflow_packer: c is one of the library's globals",
    );
    let packer = contracts.callable.iter().find(|it| it.name() == "flow_packer").unwrap();
    assert_eq!(packer.arguments[2].usual, Some(i32::MAX.into()));
    with_harness(&library, "flow_step", |it| assert_eq!(fixed(it), ["flow_packer", "flow_step"]));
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
fn a_set_up_that_works_through_a_table_is_called_first_and_its_teardown_never() {
    let library = analyse(
        "int lib_init(void); int lib_shutdown(void); int lib_parse(const char *data, size_t size);",
        "static _Atomic int users; static char **slot;
         static int run(int (*const *steps)(_Atomic int *)) { return (*steps)(&users); }
         static int up(_Atomic int *count) { return ++*count; }
         static int down(_Atomic int *count) { return --*count; }
         int lib_init(void) { int (*steps[])(_Atomic int *) = {up}; return run(steps); }
         int lib_shutdown(void) { int (*steps[])(_Atomic int *) = {down}; return run(steps); }
         int lib_parse(const char *s, size_t n) { int sum = 0; while (users && n--) sum += s[n]; return sum; }",
    );
    with_harness(&library, "lib_parse", |harness| {
        assert_eq!(fixed(harness), ["lib_init", "lib_parse"])
    });
    assert!(library.contracts().skipped.iter().any(|it| it.function == "lib_shutdown"));
}

#[test]
fn an_entry_that_only_reads_an_empty_object_comes_after_the_calls_that_fill_it() {
    let library = analyse(
        "typedef struct set set; typedef struct rule rule;
         set *set_new(void); void set_free(set *s); rule *rule_new(int letter); void rule_free(rule *r);
         void set_add(set *s, const rule *r); int set_match(const set *s, const char *data, size_t size);",
        "struct rule { int letter; }; struct set { int letters[8], count; };
         set *set_new(void) { return calloc(1, sizeof(set)); }
         void set_free(set *s) { free(s); }
         rule *rule_new(int letter) { rule *r = malloc(sizeof *r); r->letter = letter; return r; }
         void rule_free(rule *r) { free(r); }
         void set_add(set *s, const rule *r) { if (s->count < 8) s->letters[s->count++] = r->letter; }
         int set_match(const set *s, const char *d, size_t n) { int k = 0; while (n--) k += k < s->count && d[n] == s->letters[k]; return k; }",
    );
    with_harness(&library, "set_match", |harness| {
        let options = harness.stages.iter().flat_map(|stage| match stage {
            Stage::Chosen(Phase::Options, steps) => &steps[..],
            _ => &[],
        });
        assert_eq!(Vec::from_iter(options.map(|it| it.name())), ["rule_new", "set_add"]);
    });
}

#[test]
fn an_entry_gets_the_constructor_and_the_set_up_that_are_meant_for_it() {
    let loops = "for (size_t at = 0; at < n; at++) sum += p[at] == 1 ? 2 : p[at] == 7 ? p[0] : at;";
    let library = analyse(
        "typedef struct ar ar; void crc_init(void), huff_init(void); int huff_decode(const uint8_t *p, size_t n);
         ar *ar_open_read(const uint8_t *p, size_t n), *ar_open_write(void);
         void ar_close_read(ar *a), ar_close_write(ar *a); int ar_write(ar *a, const uint8_t *p, size_t n);",
        &format!(
            "struct ar {{ int sum; }}; static int crc[9], huff, sum;
             void crc_init(void) {{ for (int at = 0; at < 9; at++) crc[at] = at % 2 ? at : crc[0]; }}
             void huff_init(void) {{ huff = 1; }}
             int huff_decode(const uint8_t *p, size_t n) {{ if (!huff) return -1; {loops} return sum + crc[1]; }}
             ar *ar_open_write(void) {{ return calloc(1, sizeof(ar)); }}
             ar *ar_open_read(const uint8_t *p, size_t n) {{ {loops} {loops} {loops} return calloc(1, sizeof(ar)); }}
             void ar_close_read(ar *a) {{ free(a); }} void ar_close_write(ar *a) {{ free(a); }}
             int ar_write(ar *a, const uint8_t *p, size_t n) {{ {loops} {loops} return a->sum += sum; }}"
        ),
    );
    with_harness(&library, "ar_write", |it| {
        assert_eq!(fixed(it)[1..], ["ar_open_write", "ar_write"])
    });
    with_harness(&library, "huff_decode", |it| assert!(fixed(it).contains(&"huff_init")));
}

#[test]
fn a_pull_parser_is_called_for_every_item() {
    let library = analyse(
        "typedef struct lexer lexer; lexer *lexer_new(const char *text, size_t size); int lexer_next(lexer *l);",
        "struct lexer { const char *text; size_t size, at; };
         lexer *lexer_new(const char *text, size_t size) { lexer *l = calloc(1, sizeof *l); l->text = text; l->size = size; return l; }
         int lexer_next(lexer *l) {
             while (l->at < l->size && l->text[l->at] == ' ') l->at++;
             return l->at < l->size ? l->text[l->at++] : -1;
         }",
    );
    with_harness(&library, "lexer_next", |harness| {
        let calls = harness.fixed().map(|it| (it.step.name(), it.repeat == Repeat::Rounds));
        assert_eq!(Vec::from_iter(calls), [("lexer_new", false), ("lexer_next", true)]);
    });
}

#[test]
fn a_library_that_keeps_its_data_in_globals_is_shut_down_after_each_input() {
    let library = analyse(
        "void store_init(void); void store_shutdown(void); int store_put(const char *text);",
        "static char *kept[4]; static int count, is_ready;
         void store_init(void) { is_ready = 1; }
         void store_shutdown(void) { while (count) free(kept[--count]); is_ready = 0; }
         int store_put(const char *text) { return is_ready && count < 4 && *text && (kept[count++] = strdup(text)); }",
    );
    check(&library.contracts(), "store_init: `store_shutdown` ends each input");
    with_harness(&library, "sequence", |harness| {
        assert!(harness.steps().all(|it| it.name() != "store_shutdown"));
    });
    let skipped = library.contracts_with(b"functions.store_shutdown.skip = true", &[]).unwrap();
    assert!(skipped.callable.iter().all(|it| it.teardown.is_none()));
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
fn an_entry_goes_on_to_a_main_use_that_needs_another_object() {
    let library = analyse(
        "typedef struct form form; typedef struct scope scope;
         form *form_parse(const char *data, size_t size); void form_free(form *f);
         scope *scope_new(void); void scope_set(scope *s, int value); void scope_free(scope *s);
         int form_render(const form *f, const scope *s);",
        "struct form { int parts[8]; }; struct scope { int value; };
         form *form_parse(const char *d, size_t n) { form *f = calloc(1, sizeof *f); while (n--) f->parts[n % 8] += d[n]; return f; }
         void form_free(form *f) { free(f); }
         scope *scope_new(void) { return calloc(1, sizeof(scope)); }
         void scope_set(scope *s, int value) { s->value = value; }
         void scope_free(scope *s) { free(s); }
         int form_render(const form *f, const scope *s) { int sum = 0; for (int at = 0; at < 8; at++) if (f->parts[at] == s->value) sum += f->parts[7 - at]; return sum; }",
    );
    with_harness(&library, "form_parse", |harness| {
        let calls = harness.target().calls;
        assert!(
            ["scope_new", "scope_set"].iter().all(|it| calls.contains(&it.to_string())),
            "{calls:?}"
        );
    });
}
