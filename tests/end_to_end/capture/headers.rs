//! Which headers are public, and what they need to parse.

use super::*;

fn naming(header: &str) -> Options {
    Options { headers: vec![header.into()], ..Options::default() }
}

#[test]
fn a_header_that_takes_standard_types_for_granted_gets_a_prelude() {
    let source =
        "#include <stdio.h>\n#include \"tiny.h\"\nint tiny(FILE *f, size_t n) { return n; }";
    let tree = tree(&[("tiny.h", "int tiny(FILE *, size_t);"), ("tiny.c", source)]);
    let library = capture(&tree);
    assert_eq!(evaluate(&library, "tiny(0, 3)"), 3);
}

#[test]
fn a_header_gets_the_macro_that_the_build_or_a_source_defines() {
    let header = ("tiny.h", "#ifndef WIDTH\n#error no width\n#endif\nint tiny(void);");
    let by_flag = tree(&[header, SOURCE]);
    let by_source = tree(&[header, ("tiny.c", &format!("#define WIDTH 8\n{}", SOURCE.1))]);
    for library in [capture_with(&by_flag, &command("cc -DWIDTH=8 -c tiny.c")), capture(&by_source)]
    {
        assert!(read_api(&library).prelude.contains("#define WIDTH 8\n"));
        assert_eq!(evaluate(&library, "WIDTH + tiny()"), 9);
    }
}

#[test]
fn an_umbrella_stands_for_its_parts_and_private_and_cxx_headers_are_left_out() {
    let source =
        "#include <tiny/tiny.h>\nint part(void) { return 1; }\nint secret(void) { return 2; }
        int also(number n) { return n; }";
    let tree = tree(&[
        ("include/tiny/tiny.h", "#define TINY_H\ntypedef int number;\n#include \"part.h\"\n"),
        ("include/tiny/also.h", "int also(number);\n"),
        ("include/tiny/part.h", "#ifndef TINY_H\n#error include tiny.h\n#endif\nint part(void);\n"),
        ("include/tiny/tiny_private.h", "int secret(void);\n"),
        ("include/tiny/wrapper.h", "class Tiny { int f() { return part(); } };\n"),
        ("src/util.h", "int secret(void);\n"),
        ("src/tiny.c", source),
    ]);
    let library = capture(&tree);
    assert_eq!(headers(&library), ["include/tiny/tiny.h", "include/tiny/also.h"]);
    let names: Vec<String> = read_api(&library).functions.into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["part", "also"]);
}

#[test]
fn what_make_would_install_is_public_and_nothing_is_installed() {
    let outside = tempfile::tempdir().unwrap();
    let place = outside.path().join("include");
    let makefile =
        format!("libtiny.a: tiny.o\n\tar rc $@ $^\ninstall:\n\tcp face.h {}\n", place.display());
    let source = ("tiny.c", "#include \"face.h\"\nint tiny(void) { return 1; }");
    let tree = tree(&[HEADER, ("face.h", HEADER.1), source, ("Makefile", &makefile)]);
    let library = capture(&tree);
    assert_eq!(headers(&library), ["face.h"]);
    assert!(!place.exists());
}

#[test]
fn headers_that_cmake_leaves_out_of_an_installed_folder_are_private() {
    let lists = r#"cmake_minimum_required(VERSION 3.10)
        project(tiny C)
        add_library(tiny tiny.c)
        install(DIRECTORY api/ api/tables DESTINATION include FILES_MATCHING PATTERN "t*.h"
            PATTERN "tables" EXCLUDE REGEX "_(guts|parts)\\.h$" EXCLUDE)"#;
    let source = "#include \"api/tiny.h\"\nint tiny(void) { return 1; }\nint guts(void) { return 2; }\n\
        int table(void) { return 3; }\nint other(void) { return 4; }\n";
    let tree = tree(&[
        ("CMakeLists.txt", lists),
        ("tiny.c", source),
        ("api/tiny.h", HEADER.1),
        ("api/tiny_guts.h", "int guts(void);\n"),
        ("api/tables/table.h", "int table(void);\n"),
        ("api/other.h", "int other(void);\n"),
    ]);
    assert_eq!(headers(&capture(&tree)), ["api/tiny.h"]);
}

#[test]
fn a_header_named_like_a_standard_one_hides_nothing() {
    let source =
        "#include <string.h>\n#include \"string.h\"\nint length(char *s) { return strlen(s); }";
    let tree = tree(&[("src/string.h", "int length(char *);"), ("src/string.c", source)]);
    let library = capture(&tree);
    assert_eq!(evaluate(&library, "length(\"abc\")"), 3);
}

#[test]
fn a_library_without_headers_gets_one_from_its_definitions() {
    let source = r#"#include <stddef.h>
        #define LIMIT 4
        struct pair { int a, b; };
        typedef enum { ONE = 1 } unit;
        static const char *names[] = { "};", "{" };
        static int hidden(void) { return '}' != 0; } /* int ghost(void) { */
        struct pair *same(struct pair *p) { return p; }
        int sum(struct pair p, unit u) { if (u) { return p.a + p.b + hidden(); } return 0; }"#;
    let tree = tree(&[("tiny.c", source)]);
    let library = capture(&tree);
    let names: Vec<String> = read_api(&library).functions.into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["same", "sum"]);
    assert_eq!(evaluate(&library, "sum((struct pair){ 2, LIMIT }, ONE)"), 7);
}

#[test]
fn a_library_may_be_named_like_a_test() {
    let tree = tree(&[("demo.h", HEADER.1), ("demo.c", "int tiny(void) { return 2; }")]);
    assert_eq!(evaluate(&capture(&tree), "tiny()"), 2);
}

#[test]
fn a_named_header_may_be_generated_but_must_exist_and_parse() {
    let tree = tree(&[HEADER, SOURCE, ("bad.h", "int bad(unknown_t x);\n")]);
    let options =
        Options { build_cmd: Some("cp tiny.h made.h; cc -c tiny.c".into()), ..naming("made.h") };
    assert_eq!(headers(&capture_with(&tree, &options)), ["generated/made.h"]);
    assert!(error(&tree, &naming("gone.h")).contains("there is no header gone.h"));
    let error = error(&tree, &naming("bad.h"));
    assert!(
        error.contains("bad.h:1:9: error: unknown type name") && error.contains("--header"),
        "{error}"
    );
}

const PROGRAM_MAKEFILE: (&str, &str) = (
    "Makefile",
    "all: libtiny.a libother.a\n\t$(CC) -I. examples/play.c libtiny.a\n\
     libtiny.a: codec.o bits.o sum.o\n\tar rc $@ $^\nlibother.a: other.o bits.o\n\tar rc $@ $^\n",
);

#[test]
fn where_nothing_is_installed_the_programs_show_what_is_public_and_in_which_order() {
    let tree = tree(&[
        PROGRAM_MAKEFILE,
        ("words.h", "typedef int word;\n"),
        ("commands.h", "struct command { word size; };\n"),
        ("codec.h", "word codec(void *command);\n"),
        ("bits.h", "int bit(int n);\n"),
        ("spare.h", "word spare(word n);\n"),
        ("sum.h", "int sum(int n);\n"),
        ("unused.h", "int sum(int n), difference(int n);\n"),
        (
            "codec.c",
            "#include \"words.h\"\n#include \"commands.h\"\n#include \"codec.h\"\n#include \"spare.h\"
            word spare(word n) { return n; }
            word codec(void *command) { return spare(((struct command *)command)->size); }",
        ),
        ("bits.c", "#include \"bits.h\"\nint bit(int n) { return n & 1; }"),
        ("sum.c", "#include \"sum.h\"\nint sum(int n) { return n + n; }"),
        ("other.c", "#include \"bits.h\"\nint other(void) { return bit(1); }"),
        (
            "examples/play.c",
            "#include \"words.h\"\n#include \"commands.h\"\n#include \"codec.h\"
            int main(void) { struct command it = { 0 }; return codec(&it); }",
        ),
    ]);
    let library =
        capture_with(&tree, &Options { libraries: vec!["tiny".into()], ..Options::default() });
    assert_eq!(headers(&library), ["words.h", "commands.h", "codec.h", "sum.h"]);
    assert_eq!(evaluate(&library, "codec(&(struct command){ 4 })"), 4);
}

#[test]
fn what_a_library_exports_is_public_by_its_default_version_or_alias() {
    let source = r#"#include "face.h"
        #include "guts.h"
        int guts(void) { return 1; }
        int face_2(void) { return 2; }
        __asm__(".symver guts, face@V1\n.symver face_2, face@@V2");
        static int real(void) { return 3; }
        int mask(void) __attribute__((alias("real")));"#;
    let tree = tree(&[
        ("face.h", "int face(void), mask(void);\n"),
        ("guts.h", "int guts(void);\n"),
        ("all.c", source),
        ("all.map", "V1 { global: face; mask; local: *; };\nV2 { global: face; } V1;\n"),
    ]);
    let link = "cc -fPIC -shared -Wl,--version-script=all.map -o libtiny.so all.c";
    let library = capture_with(&tree, &command(link));
    assert_eq!(headers(&library), ["face.h"]);
    assert_eq!(evaluate(&library, "face()"), 2);
    let facts = cargo_intelligen::facts::Facts::gather(&library.units, &toolchain()).unwrap();
    let definition = |name| &facts.functions[facts.index_of(name).unwrap()].name;
    assert_eq!([definition("face"), definition("mask")], ["face_2", "real"]);
}

#[test]
fn a_header_that_needs_its_siblings_first_gets_them() {
    let glue = "#ifdef STORE_H\nint glue(void);\n#ifdef KIT_IMPL
        int glue(void) { return store() + secret; }\n#endif\n#endif\n";
    let store = "#define STORE_H\nint store(void);\n#ifdef KIT_IMPL
        static int secret = 2;\nint store(void) { return 1; }\n#endif\n";
    let tree = tree(&[("glue.h", glue), ("store.h", store)]);
    let library = capture(&tree);
    assert_eq!(headers(&library), ["store.h", "glue.h"]);
    assert_eq!(evaluate(&library, "glue()"), 3);
}

#[test]
fn a_public_header_that_is_left_out_is_named_with_the_reason() {
    let said = |tree: Tree| {
        let mut rank = std::process::Command::new(env!("CARGO_BIN_EXE_cargo-intelligen"));
        let output = rank.args(["intelligen", "rank"]).arg(&tree.root).output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    let source = "int tiny(void) { return 1; }\nint extra(void) { return 2; }";
    let extra = ("tiny_extra.h", "#ifdef WITH_EXTRA\nint extra(void);\n#endif\n");
    let hidden = said(tree(&[HEADER, extra, ("tiny.c", source)]));
    assert!(hidden.contains("left out tiny_extra.h") && hidden.contains("WITH_EXTRA"), "{hidden}");
    let good =
        ("good.h", "int good(void);\n#ifdef GOOD_IMPL\nint good(void) { return 1; }\n#endif\n");
    let bad = ("bad.h", "#ifdef BAD_IMPL\nint bad(void) { return missing; }\n#endif\n");
    let broken = said(tree(&[good, bad]));
    assert!(broken.contains("code in bad.h") && broken.contains("'missing'"), "{broken}");
}

#[test]
fn an_installed_header_is_public_whatever_its_folder_is_called() {
    let makefile = "libtiny.a: tiny.o convert.o\n\t$(AR) rc $@ $^\n\
        install:\n\tinstall tiny.h tools/convert.h $(DESTDIR)/include\n";
    let convert = ("convert.c", "#include \"tools/convert.h\"\nint convert(void) { return 2; }\n");
    let declared = ("tools/convert.h", "int convert(void);\n");
    let library = capture(&tree(&[HEADER, SOURCE, convert, declared, ("Makefile", makefile)]));
    assert_eq!(headers(&library), ["tiny.h", "tools/convert.h"]);
}
