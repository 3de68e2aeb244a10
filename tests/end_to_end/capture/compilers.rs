//! The odd ways in which builds call a compiler.

use cargo_intelligen::build_support::arguments::{Invocation, Purpose};

use super::*;

#[test]
fn response_files_and_separate_values_keep_their_meaning_and_order() {
    let flags = "-c tiny.c -D A=1 -UA \"-DA=2\" -include forced.h -mllvm -inline-threshold=9 -I inc -ofile.o";
    let tree = tree(&[
        HEADER,
        ("tiny.c", "#include <b.h>\nint tiny(void) { return A + B + C; }"),
        ("inc/b.h", "#define B 10\n"),
        ("forced.h", "#define C 100\n"),
        ("outer.rsp", "@inner.rsp"),
        ("inner.rsp", flags),
    ]);
    let library = capture_with(&tree, &command("cc @outer.rsp && ar rc libtiny.a file.o"));
    let flags = library.units[0].flags.join(" ").replace(tree.root.to_str().unwrap(), "");
    assert_eq!(flags, "-DA=1 -UA -DA=2 -include /forced.h -mllvm -inline-threshold=9 -I /inc");
    assert_eq!(evaluate(&library, "tiny()"), 112);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn assembly_and_objects_from_other_tools_are_linked() {
    let function =
        |name| format!(".globl {name}\n{name}: mov $2, %eax\nret\n.section .note.GNU-stack\n");
    let tree = tree(&[
        HEADER,
        ("tiny.c", "int f(void), g(void), h(void);\nint tiny(void) { return f() + g() + h(); }"),
        ("f.S", &function("f")),
        ("g.s", &function("g")),
        ("h.asm", &function("h")),
    ]);
    for last in ["ar rc libtiny.a *.o", "cc -shared -o libtiny.so.1 *.o"] {
        let script = format!("cc -fPIC -c tiny.c f.S g.s && as h.asm -o h.o && {last}");
        let library = capture_with(&tree, &command(&script));
        assert_eq!(sources(&library), ["f.S", "g.s", "generated/objects/h.o", "tiny.c"]);
        assert_eq!(evaluate(&library, "tiny()"), 6);
    }
}

#[test]
fn configure_probes_keep_their_results_and_are_left_out_of_the_capture() {
    let script = "set -e
        echo 'int probe(void) { return 0; }' > t.c
        cc -c t.c -o /dev/null
        echo 'not C' > conftest.c
        if cc -c conftest.c 2> said; then exit 1; fi
        grep -q error said
        test \"$(echo N | cc -E -P -DN=5 -)\" = 5
        if cc -Werror -Wno-such-warning -c t.c -o /dev/null; then exit 1; fi
        cc -c tiny.c";
    let library = capture_with(&tree(&[HEADER, SOURCE]), &command(script));
    assert_eq!(sources(&library), ["tiny.c"]);
    assert!(library.consumers.is_empty());
}

#[test]
fn a_source_compiled_twice_is_taken_as_the_library_has_it() {
    let tree = tree(&[HEADER, ("tiny.c", "int tiny(void) { return SIDE; }")]);
    let script = "cc -DSIDE=1 -c tiny.c && mv tiny.o client.o && cc -DSIDE=2 -c tiny.c &&
        strip -x tiny.o && ld -r tiny.o -o all.o && /usr/bin/ar rcT libtiny.a all.o && cc -DSIDE=3 -c tiny.c";
    assert_eq!(evaluate(&capture_with(&tree, &command(script)), "tiny()"), 2);
}

#[test]
fn files_and_statics_of_one_name_stay_apart_and_programs_stay_out() {
    let unit = |name, value| {
        format!(
            "static int init(void) {{ return {value}; }}\nint {name}(void) {{ return init(); }}"
        )
    };
    let program = "int x(void);\nint main(void) { return x(); }";
    let tree = tree(&[
        ("tiny.h", "struct A { int x; }; struct B { int x; };\nint x(void), y(void);"),
        ("x/u.c", &unit("x", 1)),
        ("y/u.c", &unit("y", 10)),
        ("one.c", program),
        ("two.c", program),
    ]);
    let script = "(cd x && cc -c u.c) && (cd y && cc -c u.c) && cc -c one.c &&
        ar qc libtiny.a x/u.o y/u.o x/u.o one.o && cc two.c x/u.o -o two";
    let library = capture_with(&tree, &command(script));
    assert_eq!(sources(&library), ["x/u.c", "y/u.c"]);
    assert_eq!(read_api(&library).records.keys().collect::<Vec<_>>(), ["A", "B"]);
    assert_eq!(evaluate(&library, "x() + y()"), 11);
}

#[test]
fn a_compiler_cache_is_turned_off() {
    let cache = ("ccache", "test -n \"$CCACHE_DISABLE\" && exec \"$@\"\n");
    let library =
        capture_with(&tree(&[HEADER, SOURCE, cache]), &command("sh ccache gcc -c tiny.c"));
    assert_eq!(sources(&library), ["tiny.c"]);
}

#[test]
fn a_makefile_that_names_its_own_compiler_is_captured() {
    for start in ["CC = gcc -ansi -pedantic\n", "CC = /usr/bin/cc\n", "help:\n\t@echo make all\n"] {
        let makefile = format!("{start}all: tiny.o\n\tar rc libtiny.a $^\n");
        assert_eq!(capture(&tree(&[HEADER, SOURCE, ("Makefile", &makefile)])).products, ["tiny"]);
    }
}

#[test]
fn a_makefile_that_asks_for_a_platform_is_given_one() {
    let makefile = "all:\n\t@echo Choose a platform\nlinux: tiny.o\n\tar rc libtiny.a $^\n";
    assert_eq!(capture(&tree(&[HEADER, SOURCE, ("Makefile", makefile)])).products, ["tiny"]);
}

#[test]
fn gcc_only_flags_werror_and_old_c_do_not_stop_a_build() {
    let tree = tree(&[
        ("tiny.h", "int tiny();\n"),
        ("tiny.c", "int count;\ntiny(a, b) char *b; { count = a; return later() + *b; }"),
        ("later.c", "int count;\nlater() { return count; }"),
    ]);
    let script = "gcc -Werror -Wall -Wlogical-op -fsched-spec-load -fno-var-tracking-assignments \
        -mindirect-branch=thunk -fwrapv -shared -fPIC tiny.c later.c -o libtiny.so";
    let library = capture_with(&tree, &command(script));
    assert_eq!(library.units[0].flags, ["-fwrapv", "-fcommon"]);
    let signature = &read_api(&library).functions[0].signature;
    let types: Vec<&str> = signature.parameters.iter().map(|it| it.ty.spelling.as_str()).collect();
    assert_eq!((types, signature.is_variadic), (vec!["int", "char *"], false));
    assert_eq!(evaluate(&library, "tiny(1, \"A\")"), 66);
}

#[test]
fn cxx_that_only_an_older_standard_allows_is_built_under_that() {
    let tree = tree(&[
        ("tiny.hpp", "#include <istream>\nbool is_good(std::istream &in);"),
        ("tiny.cpp", "#include \"tiny.hpp\"\nbool is_good(std::istream &in) { return in; }"),
    ]);
    let library = capture_with(&tree, &command("c++ -shared -fPIC tiny.cpp -o libtiny.so"));
    assert!(library.units[0].flags.contains(&"-std=gnu++98".into()));
}

#[test]
fn a_function_that_another_librarys_macro_writes_is_not_the_librarys() {
    let tree = tree(&[
        (
            "tiny.h",
            "#include <stamp.h>\nSTAMP(tiny_stamped)\nSMALL int tiny_own(void) { return 1; }\nint tiny(void);",
        ),
        ("tiny.c", "#include \"tiny.h\"\nint tiny(void) { return tiny_own(); }"),
    ]);
    let system = tempfile::tempdir().unwrap();
    let macros =
        "#define SMALL static inline\n#define STAMP(name) SMALL int name(void) { return 0; }\n";
    std::fs::write(system.path().join("stamp.h"), macros).unwrap();
    let script =
        format!("cc -isystem {} -shared -fPIC tiny.c -o libtiny.so", system.path().display());
    let api = read_api(&capture_with(&tree, &command(&script)));
    assert_eq!((api.functions.len(), api.stamped_out), (3, ["tiny_stamped".into()].into()));
}

#[test]
fn objects_meant_to_be_bitcode_are_captured() {
    for flag in ["-flto", "-emit-llvm"] {
        let script = format!("cc {flag} -c tiny.c -o tiny.o && ar rc libtiny.a tiny.o");
        let library = capture_with(&tree(&[HEADER, SOURCE]), &command(&script));
        assert_eq!(library.products, ["tiny"]);
        assert!(library.units[0].flags.is_empty());
    }
}

#[test]
fn a_bundled_dependency_comes_only_as_far_as_it_is_needed() {
    let tree = tree(&[
        HEADER,
        ("tiny.c", "int used(void);\nint tiny(void) { return used(); }"),
        ("third_party/used.c", "int used(void) { return 4; }"),
        ("third_party/unused.c", "int unused(void) { return 5; }"),
    ]);
    let script = "cc -c *.c */*.c && ar rc libtiny.a tiny.o && ar rc libdep.a used.o unused.o";
    let library = capture_with(&tree, &command(script));
    assert_eq!(library.products, ["tiny"]);
    assert_eq!(sources(&library), ["third_party/used.c", "tiny.c"]);
}

#[test]
fn no_command_line_loses_text_or_panics_the_parser() {
    let pieces = [
        "-", "-I", "-D", "-o", "-x", "c", "-include", "-MF", "-Wl,", "é", "a.c", "=", "@", "-l", "",
    ];
    let (dir, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(7));
    std::fs::write(dir.path().join("circle"), "@circle").unwrap();
    for _ in 0..5000 {
        let mut word =
            || (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let words: Vec<String> = (0..6).map(|_| word()).chain(["@circle".to_owned()]).collect();
        let invocation = Invocation::parse(&words, dir.path(), false);
        let parsed: String = invocation.arguments.iter().map(|it| it.words.concat()).collect();
        assert_eq!(parsed, words.concat());
        let meaning = invocation.words(&[Purpose::Meaning]);
        assert!(meaning.first().is_none_or(|word| word.starts_with('-')), "{words:?}");
    }
}

#[test]
fn files_that_a_first_build_did_not_let_us_compile_are_taken_by_a_second() {
    let clang = toolchain().clang.display().to_string();
    let makefile =
        format!("CXX = {clang} --driver-mode=g++\nlibtiny.a: tiny.o more.o\n\t$(AR) rc $@ $^\n");
    let more = ("more.cpp", "int more() { return 2; }\n");
    let library = capture(&tree(&[HEADER, SOURCE, more, ("Makefile", &makefile)]));
    assert_eq!(sources(&library), ["more.cpp", "tiny.c"]);

    let named = ("t_test.cpp", "#include \"t_test.h\"\nint t_test() { return 2; }\n");
    let tree = tree(&[HEADER, SOURCE, named, ("t_test.h", "int t_test();\n")]);
    let build = command("cc -c tiny.c && c++ -c t_test.cpp && ar rc libtiny.a *.o");
    assert_eq!(sources(&capture_with(&tree, &build)), ["t_test.cpp", "tiny.c"]);
}

#[test]
fn openmp_runs_on_one_thread_and_a_wrapper_calls_what_it_wraps() {
    let source = "#include <omp.h>
        int __real_abs(int);
        int __wrap_abs(int number) { return __real_abs(number); }
        int tiny(void) {
            int count = 0;
        #pragma omp parallel
            count += omp_get_num_threads();
            return __wrap_abs(-count);
        }";
    let tree = tree(&[HEADER, ("tiny.c", source)]);
    let library = capture_with(&tree, &command("cc -fopenmp -c tiny.c && ar rc libtiny.a tiny.o"));
    assert_eq!(evaluate(&library, "tiny()"), 1);
}
