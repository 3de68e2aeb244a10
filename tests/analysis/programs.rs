//! Stored programs, printed as C.

use cargo_intelligen::pipeline::Pipeline;
use cargo_intelligen::project::Project;
use cargo_intelligen::toolchain::Toolchain;
use cargo_intelligen::triage;
use serde_json::{Value, json};

use crate::common::Tree;

const HEADER: &str = "#include <stddef.h>
    #define SCAN_STRICT 1
    #define SCAN_QUIET 2
    enum unit { UNIT_BYTE, UNIT_WORD };
    struct limits { int depth; unsigned is_soft : 1, level : 3; };
    struct options { enum unit unit; struct limits limits; const char *name; short widths[2]; };
    int scan(const char *text, size_t size, const struct options *options, int flags);
    int first(const unsigned *keys);";
const SOURCE: &str = "#include \"lib.h\"
    int scan(const char *text, size_t size, const struct options *options, int flags) {
        if (flags & SCAN_STRICT) return options->limits.depth + options->name[0];
        return flags & SCAN_QUIET && size ? text[0] : options->unit;
    }
    int first(const unsigned *keys) { return keys[0]; }";

fn at(statement: usize, offset: usize) -> Value {
    json!({ "statement": statement, "offset": offset })
}

fn block(size: usize, content: &[u8]) -> Value {
    json!({ "do": "block", "size": size, "is_guessed": false, "content": hex::encode(content) })
}

#[test]
fn members_enums_and_flags_go_by_name_and_text_as_a_literal() {
    let tree = Tree::empty("lib");
    tree.write("lib.h", HEADER).write("lib.c", SOURCE).write("fuzz/intelligen.toml", "");
    let toolchain = Toolchain {
        wrapper: env!("CARGO_BIN_EXE_cargo-intelligen").into(),
        ..Toolchain::find().unwrap()
    };
    let project = Project { dir: tree.root.join("fuzz") };
    let model = Pipeline::open(&project, &toolchain).unwrap().current().unwrap();

    let scan = json!({ "do": "call", "function": "scan", "arguments": [at(0, 0), 2, at(1, 0), 3] });
    let statements = json!([
        block(2, b"<\n"),
        block(32, &[1, 0, 0, 0, 7, 0, 0, 0, 0b1010]),
        block(4, b"a\"b"),
        { "do": "store", "at": at(1, 16), "pointer": at(2, 0) },
        scan,
        { "do": "write", "at": at(1, 26), "bytes": "ffff" },
        scan,
        block(8192, &[]),
        { "do": "write", "at": at(7, 0), "bytes": "0300000004000000" },
        { "do": "call", "function": "first", "arguments": [at(7, 0)] },
    ]);
    let program = serde_json::from_value(json!({ "statements": statements })).unwrap();
    assert_eq!(
        triage::calls(&program, &model),
        [
            r#"char text[2] = "<\n";"#,
            r#"struct options options = {.unit = UNIT_WORD, .limits.depth = 7, .limits.level = 5, .name = "a\"b"};"#,
            "scan(text, 2, &options, SCAN_STRICT | SCAN_QUIET);",
            "options.widths[1] = -1;",
            "scan(text, 2, &options, SCAN_STRICT | SCAN_QUIET);",
            "unsigned int *keys = calloc(1, 8192);",
            "keys[0] = 3;",
            "keys[1] = 4;",
            "first(keys);",
        ]
    );
}
