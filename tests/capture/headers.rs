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
