//! The model and the bindings that come of a header.

use cargo_intelligen::api::{ConstantValue, Kind};

use super::*;

fn api_of(header: impl AsRef<[u8]>) -> Api {
    let tree = tree(&[("tiny.c", "int tiny;")]);
    tree.write("tiny.h", header);
    let script = "cc -fvisibility=hidden -c tiny.c";
    let api = read_api(&capture_with(
        &tree,
        &Options { headers: vec!["tiny.h".into()], ..command(script) },
    ));
    tree.write("bindings.rs", &api.bindings);
    let rustc = ["--edition=2021", "--crate-type=lib", "--emit=metadata", "bindings.rs"];
    Command::new("rustc").args(rustc).dir(&tree.root).read().unwrap();
    api
}

#[test]
fn a_struct_without_a_tag_goes_by_its_typedef_also_behind_a_pointer() {
    let api =
        api_of("typedef struct { int x; } image, *image_pointer;\nint show(image_pointer it);");
    let parameter = &api.functions[0].signature.parameters[0].ty;
    assert_eq!(parameter.pointee().unwrap().spelling, "image");
}

#[test]
fn empty_brackets_mean_no_parameters_for_a_function_that_is_defined_in_cxx() {
    let tree =
        tree(&[("tiny.h", "int tiny();"), ("tiny.cc", "extern \"C\" int tiny() { return 1; }")]);
    let api = read_api(&capture_with(&tree, &command("c++ -c tiny.cc")));
    assert!(!api.functions[0].signature.is_variadic);
}

#[test]
fn types_keep_their_typedefs_extents_and_parameter_names() {
    let api = api_of(
        r#"#include <stdio.h>
        #include <stdarg.h>
        #define P(arguments) arguments
        typedef struct state *handle;
        typedef struct { int x; } *nameless;
        typedef unsigned char id[16];
        typedef enum { LOW = -1, HIGH } level;
        typedef int (*visit)(void *context, size_t length);
        extern handle make P((const id key, int sizes[48], visit each, level, nameless n, FILE *));
        int say(const char *format, va_list rest, void done(int code), ...) __asm__("say2");
        __attribute__((deprecated)) void old(void);
        static inline int twice(int x) { return 2 * x; }
        int again(int); int again(int named);
        extern const char *const names[];"#,
    );
    let names: Vec<&str> = api.functions.iter().map(|function| function.name.as_str()).collect();
    assert_eq!(names, ["make", "say", "old", "twice", "again"]);
    let [make, say, old, twice, again] = &api.functions[..] else { unreachable!() };
    assert_eq!(make.signature.result.aliases, ["handle"]);
    assert_eq!(make.signature.result.pointee().unwrap().record(), Some("state"));
    assert_eq!(api.records["state"].size, None);
    let [key, sizes, each, level, nameless, file] = &make.signature.parameters[..] else {
        panic!()
    };
    assert_eq!((key.declared_elements, &*key.ty.spelling), (Some(16), "const unsigned char *"));
    assert!(key.ty.pointee().unwrap().is_const);
    assert_eq!((sizes.declared_elements, &*sizes.ty.spelling), (Some(48), "int *"));
    let length = &each.ty.callback().unwrap().parameters[1];
    assert_eq!((&*length.name, &*length.ty.aliases[0]), ("length", "size_t"));
    assert_eq!((&length.ty.kind, length.ty.size), (&Kind::Int { signed: false }, Some(8)));
    assert_eq!((&*level.name, &level.ty.kind), ("", &Kind::Enum("level".into())));
    assert_eq!(api.enums["level"].variants, [("LOW".into(), -1), ("HIGH".into(), 0)]);
    let record =
        |ty: &cargo_intelligen::api::Type| &api.records[ty.pointee().unwrap().record().unwrap()];
    assert_eq!(record(&nameless.ty).spelling, "__typeof__(*(nameless)0)");
    assert!(!record(&file.ty).is_own);
    assert_eq!((&*say.symbol, say.signature.is_variadic), ("say2", true));
    assert_eq!(say.signature.parameters[1].ty.kind, Kind::VaList);
    assert_eq!(say.signature.parameters[2].ty.callback().unwrap().parameters[0].name, "code");
    assert!(old.is_deprecated && twice.is_inline && !make.is_inline);
    assert_eq!(again.signature.parameters[0].name, "named");
    assert_eq!(api.globals[0].name, "names");
    assert!(api.bindings.contains("pub fn make(") && !api.bindings.contains("pub fn fopen("));
}

#[test]
fn awkward_types_are_modelled_and_their_bindings_compile() {
    let api = api_of(
        "struct s { int dyn; }; int keywords(int gen, int self, struct s *type);
        struct type { int x; };
        long double wide(float);
        #pragma pack(push, 2)
        union bits { unsigned all; struct { unsigned low : 3, high : 20; } parts; };
        #pragma pack(pop)
        struct __attribute__((packed)) tight { char a; int b; };
        struct __attribute__((aligned(16))) roomy { int x; };
        struct __attribute__((packed)) both { char a; struct roomy b; };
        struct message { unsigned n; union { int i; char c; }; char data[]; };
        _Complex double odd(__int128);",
    );
    assert_eq!(api.function("keywords").unwrap().signature.parameters[1].name, "self");
    assert_eq!(api.records["s"].fields[0].name, "dyn");
    assert_eq!(api.records["type"].rust_name.as_deref(), Some("type_"));
    assert_eq!(api.function("wide").unwrap().signature.result.size, Some(16));
    assert!(!api.bindings.contains("fn wide"));
    let parts = &api.records[api.records["bits"].fields[1].ty.record().unwrap()];
    assert_eq!((parts.fields[1].offset_bits, parts.fields[1].width_bits), (3, Some(20)));
    assert_eq!(
        (api.records["tight"].fields[1].offset_bits, api.records["tight"].size),
        (8, Some(5))
    );
    assert_eq!(api.records["both"].rust_name.as_deref(), Some("both"));
    let [_, anonymous, data] = &api.records["message"].fields[..] else { panic!() };
    assert!(anonymous.name.is_empty() && api.records[anonymous.ty.record().unwrap()].is_union);
    assert!(matches!(data.ty.kind, Kind::Array(_, None)));
    assert_eq!(api.function("odd").unwrap().signature.result.kind, Kind::Unsupported);
    assert!(!api.bindings.contains("Size of"));
}

#[test]
fn macros_have_the_values_that_clang_gives_them() {
    let api = api_of(
        "enum { A = 0 };\n#define A 0\n#define CAST ((unsigned short)1)\n#define ALL (~(unsigned long)0)
        #define SUM (CAST << 4 | sizeof(int))\n#define HALF 0.5\n#define TEXT (\"a\" \"b\")
        int load(void); extern int table;
        #define LOADER ((void *)load)\n#define TABLE (&table)\n#define VALUE table
        #define OPEN {\n#define TYPE unsigned long\n#define EMPTY\n#define GONE 1\n#undef GONE
        #define TWICE 1\n#undef TWICE\n#define TWICE 2
        #define init(stream, ...) init_((stream), /* size */ 8)\n",
    );
    let values: Vec<_> = api.constants.iter().map(|it| (&*it.name, it.value.clone())).collect();
    use ConstantValue::*;
    let expected = [
        ("A", Int(0)),
        ("CAST", Int(1)),
        ("ALL", Int(-1)),
        ("SUM", Int(20)),
        ("HALF", Float(0.5)),
        ("TEXT", Text("ab".into())),
        ("LOADER", Address("load".into())),
        ("TABLE", Address("table".into())),
        ("TWICE", Int(2)),
    ];
    assert_eq!(values, expected);
    assert!(api.constants.iter().all(|it| it.is_bound || !matches!(it.value, Int(_))));
    assert!(
        api.bindings.contains("const CAST: u32 = 1;")
            && api.bindings.contains("const TWICE: u32 = 2;")
    );
    assert_eq!(api.macros[0].parameters, ["stream", "..."]);
    assert_eq!(api.macros[0].body.concat(), "init_((stream),8)");
}

#[test]
fn comments_are_found_above_beside_and_below_in_any_encoding() {
    let header: &[u8] = b"\xef\xbb\xbf#define API\r\n#define SIGN \"\xa9\"\r
/* Caf\xe9.\r\n * Second line. */\r\nAPI\r\nint above(void);\r
int beside(int n /* count */); // trailing\r
// slashes\r\n// twice\r\nint slashes(void);\r\nint bare(void);\r\n\r
int below(void);\r\n/*\r\n    hangs\r\n*/\r\n\r\nint last(void);\r\n";
    let api = api_of(header);
    let comments: Vec<&str> = api.functions.iter().map(|it| it.comment.as_str()).collect();
    assert_eq!(
        comments,
        ["Caf\u{fffd}.\nSecond line.", "count\ntrailing", "slashes\ntwice", "", "hangs", ""]
    );
    assert!(!api.bindings.contains("hangs"));
}

#[test]
fn a_typedef_may_have_the_name_of_a_struct_that_it_points_to() {
    let api =
        api_of("struct id { int x; }; typedef const struct id *id; int same(id one, id other);");
    assert_eq!(api.records["id"].rust_name.as_deref(), Some("struct_id"));
    assert!(api.bindings.contains("pub type id = *const struct_id;"), "{}", api.bindings);
}
