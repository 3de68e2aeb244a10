use cargo_intelligen::contracts::internal_functions;
use cargo_intelligen::plan::{Selection, plan};
use cargo_intelligen::project::{Dropped, Target, TargetKind};

use crate::{Analysed, Tree, analyse};

fn targets(library: &Analysed, selection: Selection) -> anyhow::Result<Vec<Target>> {
    let contracts = library.contracts();
    Ok(plan(&contracts, &library.facts, &[], &selection, &[])?
        .harnesses
        .iter()
        .map(|harness| harness.target())
        .collect())
}

fn names(targets: &[Target]) -> Vec<&str> {
    targets.iter().map(|target| target.name.as_str()).collect()
}

#[test]
fn priority_counts_accesses_memory_functions_and_each_call() {
    let tree = Tree::empty("lib");
    tree.write("lib.h", "void leaf(int *p); void copy(char *a, char *b); void top(int *p); int even(int *p); int local(int x);");
    tree.write(
        "lib.c",
        "#include <string.h>
         #include \"lib.h\"
         void leaf(int *p) { p[1] = p[0]; }
         void copy(char *a, char *b) { strcpy(a, b); }
         void top(int *p) { leaf(p); leaf(p); *p = 0; copy(0, 0); }
         static int odd(int *p) { return *p ? even(p + 1) : 0; }
         int even(int *p) { return *p ? odd(p + 1) : 1; }
         int local(int x) { int a[2] = {x, x}; return a[x & 1]; }",
    );
    let ranking = tree.json(&["rank"]);
    let rows: Vec<String> = ranking["functions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| {
            format!("{} {} {}", row["name"].as_str().unwrap(), row["priority"], row["public"])
        })
        .collect();
    assert_eq!(
        rows,
        ["top 6 true", "even 2 true", "leaf 2 true", "odd 2 false", "copy 1 true", "local 0 true"]
    );
}

#[test]
fn a_call_through_a_constant_table_with_padding_leads_to_its_functions() {
    let library = analyse(
        "typedef struct codec codec; const codec *fast(void); int encode(const codec *c, int n);",
        "struct codec { int version; int (*open)(int); struct { short count; int (*run)(int); } work; };
         static int open_fast(int n) { return n + 1; }
         static int run_fast(int n) { return n + 2; }
         const codec *fast(void) { static const codec it = { 1, open_fast, { 2, run_fast } }; return &it; }
         int encode(const codec *c, int n) { return c->work.run(n); }",
    );
    let facts = &library.facts;
    let reach = facts.reach(facts.index_of("encode").unwrap());
    assert_eq!(
        Vec::from_iter(reach.iter().map(|it| &facts.functions[*it].name)),
        ["encode", "run_fast"]
    );
}

fn parsers() -> Analysed {
    analyse(
        "int parse_text(const char *text); int parse(const char *data, size_t size); int parse_file(FILE *file);
         int checksum(const unsigned char *data, size_t size); int version(void);",
        "int parse(const char *d, size_t size) { int s = 0; for (size_t i = 2; i < size; i++) { if (d[i] == 'a') s += d[i - 1]; if (d[i] == 'b') s -= d[i - 2]; if (d[i] == 'c') s *= d[0]; if (d[i] == 'd') s ^= d[1]; if (d[i] == 'e') s |= d[2]; } return s; }
         int parse_text(const char *text) { return parse(text, strlen(text)); }
         int parse_file(FILE *file) { char b[64]; return parse(b, fread(b, 1, 64, file)); }
         int checksum(const unsigned char *data, size_t size) { int s = 0; while (size--) s += data[size]; return s; }
         int version(void) { return 1; }",
    )
}

#[test]
fn wrappers_of_one_parser_count_once_and_the_sequence_has_the_rest() {
    let targets = targets(&parsers(), Selection::default()).unwrap();
    assert_eq!(names(&targets)[..2], ["parse", "checksum"]);
    let sequence = targets.last().unwrap();
    assert_eq!(sequence.kind, TargetKind::Sequence);
    assert_eq!(sequence.calls, ["parse_text", "parse", "parse_file", "checksum", "version"]);
}

#[test]
fn the_user_can_choose_the_entries() {
    let library = parsers();
    let chosen = |selection| names(&targets(&library, selection).unwrap()).join(" ");
    assert_eq!(chosen(Selection { top: 1.try_into().ok(), ..Selection::default() }), "parse");
    assert_eq!(
        chosen(Selection { entries: vec!["version".into()], ..Selection::default() }),
        "version"
    );
    assert_eq!(
        chosen(Selection { all: true, excluded: vec!["parse_*".into()], ..Selection::default() }),
        "parse checksum version sequence"
    );
    let error =
        targets(&library, Selection { entries: vec!["pars".into()], ..Selection::default() })
            .unwrap_err();
    assert!(
        error.to_string().contains("no function `pars` for --entry; did you mean `parse`?"),
        "{error}"
    );
}

#[test]
fn an_entry_gets_the_chain_that_makes_and_frees_its_objects() {
    let library = analyse(
        "typedef struct code code; typedef struct result result;
         code *compile(const char *pattern, size_t length); void code_free(code *c);
         result *result_new(int size); result *result_for(const code *c); void result_free(result *r);
         int match(const code *c, const char *subject, size_t length, result *r);",
        "struct code { char first; }; struct result { int hits; };
         code *compile(const char *pattern, size_t length) { code *c = malloc(sizeof *c); c->first = length ? pattern[0] : 0; return c; }
         void code_free(code *c) { free(c); }
         result *result_new(int size) { return calloc(1, sizeof(result)); }
         result *result_for(const code *c) { return result_new(c->first); }
         void result_free(result *r) { free(r); }
         int match(const code *c, const char *subject, size_t length, result *r) { for (size_t i = 0; i < length; i++) r->hits += subject[i] == c->first; return 0; }",
    );
    let targets =
        targets(&library, Selection { entries: vec!["match".into()], ..Selection::default() })
            .unwrap();
    assert_eq!(
        targets[0].calls[..5],
        ["compile", "result_for", "match", "result_free", "code_free"]
    );
}

#[test]
fn a_constructor_that_only_keeps_the_buffer_feeds_the_parser() {
    let library = analyse(
        "typedef struct source source; source *source_new(const char *data, size_t size); int source_parse(source *s);",
        "struct source { const char *data; size_t size; int sum; };
         source *source_new(const char *data, size_t size) { source *s = calloc(1, sizeof *s); s->data = data; s->size = size; return s; }
         int source_parse(source *s) { while (s->size) if (s->data[--s->size] == 'a') s->sum++; return s->sum; }",
    );
    let targets = targets(&library, Selection::default()).unwrap();
    assert_eq!(names(&targets), ["source_parse", "sequence"]);
    assert_eq!(targets[0].calls, ["source_new", "source_parse"]);
}

#[test]
fn in_a_large_library_a_front_end_does_not_stand_for_the_parsers_behind_it() {
    let parser = |name| {
        format!(
            "void {name}(const char *text, int *out) {{ {} }}\n",
            "*out = *text;".repeat(16_000)
        )
    };
    let library = analyse(
        "void left(const char *, int *), right(const char *, int *), shell(const char *, int *);",
        &(parser("left")
            + &parser("right")
            + "void shell(const char *text, int *out) { left(text, out); right(text, out); }"),
    );
    assert_eq!(
        names(&targets(&library, Selection::default()).unwrap()),
        ["left", "right", "sequence"]
    );
}

#[test]
fn objects_that_only_each_other_can_give_start_from_lazy_memory() {
    let library = analyse(
        "typedef struct config config; struct option;
         config *config_new(struct option *options); void config_free(config *c);
         struct option *config_option(config *c); config *config_section(config *c); int config_parse(config *c, const char *data, size_t size);",
        "struct option { int kind; }; struct config { config *child; struct option *options; int kind; };
         struct option *config_option(config *c) { return c ? c->options : 0; }
         config *config_new(struct option *o) { config *c = calloc(1, sizeof *c); c->kind = o->kind; return c; }
         void config_free(config *c) { free(c); }
         config *config_section(config *c) { return c ? c->child : 0; }
         int config_parse(config *c, const char *d, size_t n) { if (!c) return 0; while (n--) c->kind += d[n]; return 1; }",
    );
    let targets = targets(&library, Selection::default()).unwrap();
    let parser = targets.iter().find(|it| it.name == "config_parse").unwrap();
    assert_eq!((parser.kind, parser.calls[0].as_str()), (TargetKind::Lazy, "config_new"));
}

#[test]
fn an_entry_that_does_nothing_with_null_gets_its_object_however_it_is_made() {
    let library = analyse(
        "typedef struct doc doc; typedef struct query query;
         doc *doc_new(void); void doc_free(doc *d); query *query_new(doc *d); void query_free(query *q);
         int query_eval(query *q, const char *data, size_t size);",
        "struct doc { int sum; }; struct query { int sum; };
         doc *doc_new(void) { return calloc(1, sizeof(doc)); }
         void doc_free(doc *d) { free(d); }
         query *query_new(doc *d) { query *q = malloc(sizeof *q); q->sum = d->sum; return q; }
         void query_free(query *q) { free(q); }
         int query_eval(query *q, const char *d, size_t n) { if (!q) return 0; while (n--) q->sum += d[n]; return 1; }",
    );
    let targets = targets(&library, Selection::default()).unwrap();
    assert_eq!(targets[0].calls[..3], ["doc_new", "query_new", "query_eval"]);
}

#[test]
fn in_a_large_library_the_thinner_of_two_ways_to_one_parser_comes_first() {
    let library = analyse(
        "void gated(const char *text, int *out), plain(const char *text, int *out);",
        &format!(
            "static void core(const char *text, int *out) {{ {} }}
             void gated(const char *text, int *out) {{ if (!strncmp(text, \"key(\", 4)) core(text + 4, out); }}
             void plain(const char *text, int *out) {{ core(text, out); }}",
            "*out = *text;".repeat(32_000)
        ),
    );
    assert_eq!(targets(&library, Selection::default()).unwrap()[0].name, "plain");
}

#[test]
fn an_entry_runs_even_if_the_parser_of_an_optional_object_refuses_the_data() {
    let library = analyse(
        "typedef struct doc doc; typedef struct query query;
         doc *doc_parse(const char *data, size_t size); void doc_free(doc *d);
         query *query_new(doc *d); void query_free(query *q);
         int query_eval(query *q, const char *data, size_t size);",
        "struct doc { int sum; }; struct query { int sum; };
         doc *doc_parse(const char *d, size_t n) { return n && *d == '<' ? calloc(1, sizeof(doc)) : 0; }
         void doc_free(doc *d) { free(d); }
         query *query_new(doc *d) { query *q = calloc(1, sizeof *q); if (d) q->sum = d->sum; return q; }
         void query_free(query *q) { free(q); }
         int query_eval(query *q, const char *d, size_t n) { while (n--) q->sum += d[n]; return 1; }",
    );
    let contracts = library.contracts();
    let plan = plan(&contracts, &library.facts, &[], &Selection::default(), &[]).unwrap();
    let harness = plan.harnesses.iter().find(|it| it.name == "query_eval").unwrap();
    let calls = harness.fixed().map(|it| (it.step.contract.name(), it.given.len()));
    assert_eq!(Vec::from_iter(calls), [("doc_parse", 0), ("query_new", 0), ("query_eval", 1)]);
}

#[test]
fn the_papers_mode_declares_internal_c_functions_but_not_those_of_cpp() {
    let tree = Tree::empty("lib");
    tree.write("lib.h", "int outer(int *p);")
        .write("lib.c", "int inner(int *p); int outer(int *p) { return inner(p); }")
        .write(
            "inner.cc",
            "inline int peek(int *p) { return *p; } extern \"C\" int inner(int *p) { return peek(p); }",
        )
        .write("Makefile", "liblib.a: lib.o inner.o\n\tar rc $@ $^\n");
    let library = crate::analyse_tree(tree);
    assert!(library.facts.functions.iter().any(|it| it.name.contains("peek")));
    let internal = internal_functions(&library.api, &library.facts);
    assert_eq!(Vec::from_iter(internal.iter().map(|it| &it.name)), ["inner"]);
}

#[test]
fn a_function_is_not_listed_as_called_if_only_null_could_lead_to_its_object() {
    let library = analyse(
        "typedef struct db db; typedef struct cursor cursor;
         db *db_open(int size), *db_dup(const db *d); cursor *db_cursor(db *d); int cursor_seek(cursor *c, int key);",
        "struct db { int size; }; struct cursor { int at, end; };
         db *db_open(int size) { db *d = malloc(sizeof *d); d->size = size; return d; }
         db *db_dup(const db *d) { return db_open(d ? d->size : 0); }
         cursor *db_cursor(db *d) { if (!d) return NULL; cursor *c = malloc(sizeof *c); c->at = d->size / 2; c->end = d->size++; return c; }
         int cursor_seek(cursor *c, int key) { return c->at = key; }",
    );
    let selection = Selection { excluded: vec!["db_open".into()], ..Selection::default() };
    let contracts = library.contracts();
    let skipped = plan(&contracts, &library.facts, &[], &selection, &[]).unwrap().skipped;
    let seek = skipped.iter().find(|it| it.function == "cursor_seek");
    assert!(seek.is_some_and(|it| it.reason.contains("needs a `cursor`")), "{skipped:?}");
}

#[test]
fn a_parser_gets_its_harness_back_when_the_one_that_called_it_is_dropped() {
    let body =
        "for (size_t at = 0; at < n; at++) d->sum += p[at] == 1 ? 2 : p[at] == 7 ? p[0] : at;";
    let library = analyse(
        "typedef struct doc doc; doc *doc_parse(const uint8_t *p, size_t n); int doc_apply(doc *d, const uint8_t *p, size_t n);",
        &format!(
            "struct doc {{ int sum; }};
             doc *doc_parse(const uint8_t *p, size_t n) {{ doc *d = calloc(1, sizeof *d); {body} return d; }}
             int doc_apply(doc *d, const uint8_t *p, size_t n) {{ {body} return 0; }}"
        ),
    );
    let contracts = library.contracts();
    let first = |dropped: &[Dropped]| {
        let plan = plan(&contracts, &library.facts, &[], &Selection::default(), dropped).unwrap();
        plan.harnesses[0].name.clone()
    };
    assert_eq!(first(&[]), "doc_apply");
    assert_eq!(first(&[Dropped { name: "doc_apply".into(), reason: String::new() }]), "doc_parse");
}

#[test]
fn a_constructor_with_an_optional_parent_is_no_copy() {
    let library = analyse(
        "typedef struct node node; node *node_new(node *parent); int node_children(const node *n);",
        "struct node { node *parent; int children; };
         node *node_new(node *parent) { node *n = calloc(1, sizeof *n); if ((n->parent = parent)) parent->children++; return n; }
         int node_children(const node *n) { return n->children; }",
    );
    let targets = targets(&library, Selection::default()).unwrap();
    assert!(targets[0].calls.contains(&"node_children".to_owned()), "{targets:?}");
}
