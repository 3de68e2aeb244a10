//! What is tested is the library as it is now, however the change came in.

use std::fs;

use predicates::prelude::PredicateBooleanExt;
use predicates::str::contains;

use crate::common::Tree;

const MAKEFILE: &str = "CFLAGS = -isystem limits
liblib.a: all.o lib.o\n\t$(AR) rc $@ $^
all.c: all.inc\n\tcp $< $@
everything: liblib.a vendor/spare.o
.DEFAULT_GOAL = everything\n";

#[test]
fn a_bug_is_seen_in_a_system_folder_a_copied_file_a_new_callee_and_an_older_file() {
    let tree = Tree::empty("lib");
    let sound = "#include <stdlib.h>\n#include <room.h>\nint first(void), spare(void);
        int peek(const char *data, size_t size) {
            volatile char *table = calloc(1, ROOM);
            int found = table[first()] + table[3];
            free((void *)table);
            return found + (size && *data);
        }";
    tree.write("lib.h", "#include <stddef.h>\nint peek(const char *data, size_t size);\n")
        .write("lib.c", sound)
        .write("limits/room.h", "#define ROOM 4\n")
        .write("all.inc", "int first(void) { return 0; }\n")
        .write("vendor/spare.c", "int spare(void) { return 4; }\n")
        .write("../older.c", sound.replace("[3]", "[4]"))
        .write("Makefile", MAKEFILE);
    tree.tool(&["init", "--no-trial", "--entry", "peek", "--header", "lib.h"]).assert().success();
    tree.write("fuzz/corpus/peek/one", "x");
    let test = || tree.tool(&["test"]).assert();
    let fails = || test().code(3).stdout(contains("heap-buffer-overflow in peek"));

    tree.edit("all.inc", "0", "4");
    fails();
    tree.edit("all.inc", "4", "0");
    test().success();

    tree.edit("limits/room.h", "4", "3");
    fails();
    tree.edit("limits/room.h", "3", "4");
    test().success();

    fs::rename(tree.root.join("../older.c"), tree.root.join("lib.c")).unwrap();
    fails().stdout(contains("lib.c:6"));
    tree.write("lib.c", format!("\n\n{}", tree.read("lib.c")));
    fails().stdout(contains("lib.c:8").and(contains("lib.c:6").not()));

    tree.write("lib.c", sound.replace("[3]", "[spare()]"));
    test().code(1).stderr(contains("vendor/spare.c is new"));
}
