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

#[test]
fn a_set_up_may_take_a_stream_for_its_messages() {
    let library = analyse(
        "void lib_init(FILE *errors); int lib_parse(const char *data, size_t size);",
        "static FILE *log;
         void lib_init(FILE *errors) { log = errors; }
         int lib_parse(const char *s, size_t n) { while (n--) if (!s[n]) return fputs(s, log); return 0; }",
    );
    with_harness(&library, "lib_parse", |harness| {
        assert_eq!(fixed(harness), ["lib_init", "lib_parse"])
    });
}
