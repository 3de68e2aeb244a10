use cargo_intelligen::contracts::Role;

use crate::{Analysed, analyse, check};

fn library() -> Analysed {
    analyse(
        "int feed(const char *a, int b, int c); char *name(void); void release(char *p); int noisy(void);",
        "int feed(const char *a, int b, int c) { return b + c; }
         char *name(void) { return strdup(\"x\"); }
         void release(char *p) { }
         int noisy(void) { return 0; }",
    )
}

const CONFIG: &str = "version = 1 # caf\u{e9}
[functions.feed.parameters]
c = { role = \"length\", of = \"a\" }
b = { values = [3, 5] }
[functions.name]
destructor = \"release\"
[functions.noisy]
skip = true
";

#[test]
fn overrides_win_however_the_file_was_saved() {
    let library = library();
    let latin1: Vec<u8> = CONFIG.chars().map(|character| character as u8).collect();
    let windows = format!("\u{feff}{}", CONFIG.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [CONFIG.as_bytes(), &latin1, windows.as_bytes(), &utf16] {
        check(
            &library.contracts_with(saved, &[]).unwrap(),
            "feed: c is the length of `a` in bytes;
             feed: b is one of 3, 5;
             name: result is new memory, freed by `release`;
             noisy: skipped: intelligen.toml",
        );
    }
}

#[test]
fn an_override_changes_no_more_than_it_says() {
    let library = analyse(
        "typedef struct box box; box *box_new(void); void box_free(box *b); box *box_shared(void);
         int box_save(box *b, unsigned char *memory, size_t *bytes); int box_mode(const char *mode);",
        "struct box { int size; }; static box *shared;
         box *box_new(void) { return shared = calloc(1, sizeof(box)); }
         void box_free(box *b) { free(b); }
         box *box_shared(void) { return shared; }
         int box_save(box *b, unsigned char *memory, size_t *bytes) {
           if (memory) memset(memory, 0, *bytes);
           *bytes = b->size; return 0; }
         int box_mode(const char *mode) { return atoi(mode); }",
    );
    let config = "functions.box_save.skip = false
        functions.box_shared.result = 'owned'
        functions.box_mode.parameters.mode.words = ['fast']";
    let contracts = library.contracts_with(config.as_bytes(), &[]).unwrap();
    check(
        &contracts,
        "box_save: bytes is points to the length of `memory`
         box_shared: result is a new `box`, freed by `box_free`",
    );
    let mode = contracts.callable.iter().find(|it| it.name() == "box_mode").unwrap();
    assert!(matches!(&mode.arguments[0].role, Role::Text { words, .. } if words == &[b"fast"]));
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    let library = library();
    for (config, expected) in [
        (
            "\n[functions.feeed]\nskip = true",
            "intelligen.toml:2: the library has no function `feeed`; did you mean `feed`?",
        ),
        ("[functions.feed]\n\nskipp = true", "intelligen.toml:3: unknown field `skipp`"),
        (
            "[functions.feed.parameters]\nz = { nullable = true }",
            "intelligen.toml:2: `feed` has no such parameter; it has: a, b, c",
        ),
        (
            "[functions.feed.parameters]\nb = { role = \"length\" }",
            "intelligen.toml:2: this role needs `of`",
        ),
        (
            "[functions.feed.parameters]\nb = { role = \"string\" }",
            "intelligen.toml:2: this role does not suit",
        ),
        ("[functions.feed.parameters]\nb = { range = [5, 1] }", "intelligen.toml:2: give one of"),
        (
            "[functions.name]\ndestructor = \"nothing\"",
            "intelligen.toml:2: this is neither `free` nor",
        ),
        ("version = 2", "intelligen.toml:1: only version 1 is known"),
        ("\n\n[functions", "intelligen.toml:3: "),
    ] {
        let error = library.contracts_with(config.as_bytes(), &[]).err().expect(config).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_destructor_is_used_where_it_is_named_and_never_where_it_is_skipped() {
    let library = analyse(
        "typedef struct box box; box *box_new(void); void box_free(box *b); box *box_shared(void);",
        "struct box { int size; }; static box *shared;
         box *box_new(void) { return calloc(1, sizeof(box)); }
         void box_free(box *b) { free(b); }
         box *box_shared(void) { return shared; }",
    );
    let destructors = |config: &str, function: &str| {
        let contracts = library.contracts_with(config.as_bytes(), &[]).unwrap();
        contracts
            .callable
            .iter()
            .find(|it| it.name() == function)
            .unwrap()
            .result
            .destructors()
            .len()
    };
    let (named, skipped) =
        ("functions.box_shared.destructor = 'box_free'", "functions.box_free.skip = true");
    assert_eq!([destructors("", "box_shared"), destructors(named, "box_shared")], [0, 1]);
    assert_eq!([destructors("", "box_new"), destructors(skipped, "box_new")], [1, 0]);
}

#[test]
fn keeping_an_option_keeps_what_was_saved_meanwhile() {
    let tree = crate::Tree::empty("fuzz");
    let project = crate::Project { dir: tree.root.clone() };
    let loaded = crate::Config::load(&project).unwrap();
    tree.write("intelligen.toml", "# Mine.\nversion = 1\n");
    loaded.keep_options(&project, &"top = 2".parse().unwrap()).unwrap();
    assert_eq!(tree.read("intelligen.toml"), "# Mine.\nversion = 1\n\n[init]\ntop = 2\n");
}
