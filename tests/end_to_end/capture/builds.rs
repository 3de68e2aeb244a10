//! Each build system, untidy trees, and builds that go wrong.

use std::os::unix::fs::{PermissionsExt, symlink};

use cargo_intelligen::capture::BuildSystem;

use super::*;

const MAKEFILE: (&str, &str) = ("Makefile", "libtiny.a: tiny.o\n\tar rc $@ $^\n");
const PROGRAM: &str = "#include \"tiny.h\"\nint main(void) { return tiny(); }\n";

#[test]
fn cmake_gives_the_library_without_its_tests_twins_or_private_headers() {
    let lists = r#"cmake_minimum_required(VERSION 3.10)
        project(tiny C)
        include(CheckIncludeFile)
        check_include_file(stdio.h HAVE_STDIO_H)
        option(TINY_TESTS_ONLINE "" ON)
        if(TINY_TESTS_ONLINE)
          find_package(NoSuchFramework REQUIRED)
        endif()
        configure_file(config.h.in config.h)
        file(WRITE ${CMAKE_BINARY_DIR}/table.c "int table = 30;")
        file(WRITE ${CMAKE_SOURCE_DIR}/litter "")
        include_directories(. ${CMAKE_BINARY_DIR})
        add_compile_options(-Wall -Werror -O3 -DNDEBUG -fvisibility=hidden)
        add_library(tiny SHARED tiny.c ${CMAKE_BINARY_DIR}/table.c)
        add_library(tiny_static STATIC tiny.c ${CMAKE_BINARY_DIR}/table.c)
        add_library(unity STATIC unity/unity.c)
        add_library(support STATIC tests/support.c)
        add_library(options STATIC options.c)
        add_executable(check tests/check.c)
        target_link_libraries(check tiny_static unity support m)
        add_executable(broken tests/broken.c)
        install(FILES tiny.h DESTINATION include)"#;
    let source =
        "#include <math.h>\n#include \"config.h\"\n#include \"tiny.h\"\n#include \"tables.h\"
        int tiny(void) { int unused; return cbrt(table - 22) + table + SIZE; }";
    let tree = tree(&[
        ("CMakeLists.txt", lists),
        ("config.h.in", "#define SIZE @SIZE@\n"),
        HEADER,
        ("tiny.c", source),
        ("tables.h", "extern int table;\n"),
        ("unity/unity.c", "int expect(void) { return 0; }\n"),
        ("tests/support.c", "int support(void) { return 0; }\n"),
        ("options.c", "int option(void) { return 0; }\n"),
        ("tests/check.c", PROGRAM),
        ("tests/broken.c", "not C\n"),
    ]);
    let options = Options { configure_args: vec!["-DSIZE=10".into()], ..Options::default() };
    let library = capture_with(&tree, &options);
    assert_eq!(library.build_system, BuildSystem::Cmake);
    assert_eq!(library.products, ["tiny"]);
    assert_eq!(sources(&library), ["generated/build/table.c", "tiny.c"]);
    assert_eq!(headers(&library), ["tiny.h"]);
    assert_eq!(library.link_flags, ["-lm"]);
    assert!(library.consumers.iter().any(|unit| unit.source.ends_with("tests/check.c")));
    let mut flags = library.units.iter().flat_map(|unit| &unit.flags);
    assert!(flags.all(|flag| flag == "-I" || Path::new(flag).is_dir()), "{:?}", library.units);
    assert_eq!(evaluate(&library, "tiny()"), 42);
}

#[test]
fn autotools_with_no_configure_yet_builds_in_a_path_with_spaces_and_accents() {
    let configure = "AC_INIT([tiny],[1])\nAC_CONFIG_AUX_DIR([aux])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nLT_INIT
        AC_DEFINE([ANSWER],[42],[It])\nAC_CONFIG_HEADERS([config.h])
        AC_CONFIG_FILES([Makefile src/Makefile])\nAC_OUTPUT\n";
    let rules = "lib_LTLIBRARIES = libtiny.la\nnoinst_LTLIBRARIES = libpart.la
libtiny_la_SOURCES = tiny.c\nlibtiny_la_LIBADD = libpart.la\nlibpart_la_SOURCES = part.c
include_HEADERS = tiny.h\nnoinst_HEADERS = tiny_part.h\n";
    let tree = tree_named(
        "é tiny-1.0",
        &[
            ("configure.ac", configure),
            ("Makefile.am", "SUBDIRS = src\n"),
            ("src/Makefile.am", rules),
            ("src/tiny.h", HEADER.1),
            ("src/tiny_part.h", "int part(void);\n"),
            ("src/tiny.c", "#include \"tiny.h\"\nint tiny(void) { return part(); }\n"),
            ("src/part.c", "#include \"../config.h\"\nint part(void) { return ANSWER; }\n"),
        ],
    );
    let library = capture(&tree);
    assert_eq!(library.build_system, BuildSystem::Autotools);
    assert_eq!(sources(&library), ["src/part.c", "src/tiny.c"]);
    assert_eq!(headers(&library), ["src/tiny.h"]);
    assert!(library.consumers.is_empty(), "configure's probes were captured");
    assert!(read_api(&library).function("tiny").is_some());
    assert_eq!(evaluate(&library, "tiny()"), 42);
}

#[test]
fn meson_is_found_in_a_subfolder() {
    let build = "project('tiny', 'c')\nboth_libraries('tiny', '../../tiny.c', c_args: '-DN=7')
        install_headers('../../tiny.h')\n";
    let source = ("tiny.c", "#include \"tiny.h\"\nint tiny(void) { return N; }\n");
    let tree = tree(&[("build/meson/meson.build", build), HEADER, source, ("tiny2.h", HEADER.1)]);
    let library = capture(&tree);
    assert_eq!(library.build_system, BuildSystem::Meson);
    assert_eq!(library.build_root, tree.root.join("build/meson"));
    assert_eq!(headers(&library), ["tiny.h"]);
    assert_eq!(evaluate(&library, "tiny()"), 7);
}

#[test]
fn compile_commands_gives_flags_and_leaves_out_programs() {
    let tree =
        tree(&[HEADER, ("tiny.c", "int tiny(void) { return sizeof N; }"), ("cli.c", PROGRAM)]);
    let entries = serde_json::json!([
        {"directory": tree.root, "file": "tiny.c", "command": r#"ccache gcc '-DN="a b"' -MD -c tiny.c -o tiny.o"#},
        {"directory": tree.root, "file": "cli.c", "arguments": ["cc", "-c", "cli.c"]},
    ]);
    tree.write("compile_commands.json", entries.to_string());
    let library = capture(&tree);
    assert_eq!(library.build_system, BuildSystem::CompileCommands);
    assert_eq!(sources(&library), ["tiny.c"]);
    assert_eq!(evaluate(&library, "tiny()"), 4);

    tree.write("compile_commands.json", "[{");
    assert!(error(&tree, &Options::default()).contains("is not a compilation database"));
}

#[test]
fn a_plain_folder_gives_its_sources_without_programs_fragments_or_other_platforms() {
    let source =
        "#include <tiny/tiny.h>\n#include \"part.c\"\nint tiny(void) { return part() + N; }";
    let tree = tree(&[
        ("include/tiny/tiny.h", HEADER.1),
        ("src/tiny.c", source),
        ("src/part.c", "int part(void) { return 2; }"),
        ("src/win.c", "#include <windows.h>\n"),
        ("src/cli.c", "#include <tiny/tiny.h>\nint main(void) { return tiny(); }"),
        ("src/tiny_test.c", "int helper(void) { return 0; }"),
        ("examples/shared.c", "int example(void) { return 0; }"),
        (".history/src/tiny.c", "int tiny(void) { return 0; }"),
    ]);
    let library =
        capture_with(&tree, &Options { defines: vec!["N=3".into()], ..Options::default() });
    assert_eq!(library.build_system, BuildSystem::Folder);
    assert_eq!(sources(&library), ["src/tiny.c"]);
    assert_eq!(evaluate(&library, "tiny()"), 5);
}

#[test]
fn single_header_libraries_get_a_source_file() {
    let body = "int tiny(void) { return 9; }\n#endif\n";
    for switch in ["#ifdef TINY_IMPLEMENTATION", "#ifndef TINY_HEADER"] {
        let header = format!("int tiny(void);\n{switch}\n{body}");
        let makefile =
            ("Makefile", "test/run: test/run.c\n\t$(CC) -I. -DTINY_IMPLEMENTATION -o $@ $<\n");
        let tree = tree(&[("tiny.h", &header), makefile, ("test/run.c", PROGRAM)]);
        let library = capture(&tree);
        assert_eq!(sources(&library), ["generated/tiny.c"]);
        assert_eq!(evaluate(&library, "tiny()"), 9);
    }
    let tree = tree(&[("tiny.h", "static inline int tiny(void) { return 8; }")]);
    assert_eq!(evaluate(&capture(&tree), "tiny()"), 8);
}

#[test]
fn a_built_read_only_tree_with_symlinks_is_captured_afresh() {
    let makefile =
        "libtiny.a: tiny.c\n\techo changed > note\n\t$(CC) -c tiny.c && ar rc $@ tiny.o\n";
    let tree =
        tree(&[HEADER, ("real/tiny.c", SOURCE.1), ("Makefile", makefile), ("real/note", "")]);
    symlink("real/tiny.c", tree.root.join("tiny.c")).unwrap();
    symlink(tree.root.join("real/note"), tree.root.join("note")).unwrap();
    symlink("..", tree.root.join("real/loop")).unwrap();
    Command::new("make").dir(&tree.root).read().unwrap();
    tree.write("real/note", "original");
    for file in ["tiny.h", "real/note", "Makefile"] {
        std::fs::set_permissions(tree.root.join(file), PermissionsExt::from_mode(0o444)).unwrap();
    }
    assert_eq!(evaluate(&capture(&tree), "tiny()"), 1);
}

#[test]
fn several_libraries_are_all_taken_unless_one_is_named() {
    let tree = tree(&[
        ("Makefile", "all: libtiny.a libextra.a\nlib%.a: %.o\n\tar rc $@ $^\n"),
        HEADER,
        SOURCE,
        ("extra.h", "int extra(void);"),
        ("extra.c", "#include \"extra.h\"\nint extra(void) { return 2; }"),
    ]);
    assert_eq!(evaluate(&capture(&tree), "tiny() + extra()"), 3);
    let named = |name: &str| Options { libraries: vec![name.into()], ..Options::default() };
    let library = capture_with(&tree, &named("libextra"));
    assert_eq!(
        (sources(&library), headers(&library)),
        (vec!["extra.c".into()], vec!["extra.h".into()])
    );
    assert!(error(&tree, &named("other")).contains("pass one of: tiny, extra"));
}

#[test]
fn a_makefile_that_is_named_after_our_platform_is_used() {
    let other = ("viewer.c", "int viewer(void) { return 2; }");
    let tree = tree(&[
        ("Makefile.unx", MAKEFILE.1),
        ("Makefile.w32", "all:\n\tfalse\n"),
        HEADER,
        SOURCE,
        other,
    ]);
    assert_eq!(sources(&capture(&tree)), ["tiny.c"]);
    tree.write("Makefile.unx", "all:\n\tfalse\n");
    assert_eq!(sources(&capture(&tree)), ["tiny.c", "viewer.c"]);
}

#[test]
fn scons_and_bsds_makes_are_run() {
    for (program, script) in [
        ("scons", ("SConstruct", "")),
        ("bmake", ("Makefile", "LIB = tiny\n.include <bsd.lib.mk>\n")),
        ("mkcmake", ("Makefile", "LIB = tiny\n.include <mkc.lib.mk>\n")),
    ] {
        let tree = tree(&[HEADER, ("tiny.c", "int tiny(void) { return SET; }"), script]);
        let path = tree.path_with(&[program], "cc -DSET=1 -c tiny.c");
        let ranked = tree.tool(&["rank"]).env("PATH", path).assert().success();
        ranked.stdout(predicates::str::contains("tiny"));
    }
}

#[test]
fn a_source_that_make_generates_and_deletes_is_kept() {
    let makefile = format!("{}%.c: %.txt\n\tcp $< $@\n", MAKEFILE.1);
    let tree = tree(&[("Makefile", &makefile), HEADER, ("tiny.txt", SOURCE.1)]);
    let library = capture(&tree);
    assert_eq!(sources(&library), ["generated/tiny.c"]);
    assert_eq!(evaluate(&library, "tiny()"), 1);
}

#[test]
fn a_source_of_the_librarys_that_is_named_like_a_benchmark_is_compiled() {
    let tree = tree(&[
        HEADER,
        ("benchmark.h", "#define SCORE 4\n"),
        ("benchmark.cc", "#include \"benchmark.h\"\nextern \"C\" int tiny() { return SCORE; }"),
    ]);
    let script = "c++ -c benchmark.cc && ar rc libtiny.a benchmark.o";
    assert_eq!(evaluate(&capture_with(&tree, &command(script)), "tiny()"), 4);
}

#[test]
fn a_cxx_test_suite_is_not_compiled_and_cxx_in_the_library_is() {
    let tree = tree(&[
        HEADER,
        ("tiny.c", "int inner(void);\nint tiny(void) { return inner(); }"),
        ("inner.cc", "extern \"C\" int inner() { return *new int(6); }"),
        ("test/all.cc", "#include <gtest/gtest.h>\n#error compiled\n"),
    ]);
    let script = "c++ test/all.cc -o all && ./all && env -i $CC -c tiny.c && c++ -c inner.cc && ar rc libtiny.a *.o";
    let library = capture_with(&tree, &command(script));
    assert_eq!(library.link_flags, ["-lstdc++"]);
    assert_eq!(evaluate(&library, "tiny()"), 6);
}

#[test]
fn a_library_with_a_notion_of_tests_is_built_once() {
    let source = "#include \"contextual_test.hh\"\nextern \"C\" int tiny() { return PASSED; }";
    let tree =
        tree(&[HEADER, ("contextual_test.cc", source), ("contextual_test.hh", "#define PASSED 1")]);
    let builds = tree.root.with_file_name("builds");
    let script = format!("echo >>{} && c++ -c *.cc && ar rc libtiny.a *.o", builds.display());
    assert_eq!(evaluate(&capture_with(&tree, &command(&script)), "tiny()"), 1);
    assert_eq!(std::fs::read_to_string(builds).unwrap(), "\n");
}

#[test]
fn a_broken_build_system_gives_way_to_one_that_works() {
    let tree = tree(&[("CMakeLists.txt", "include(missing.cmake"), MAKEFILE, HEADER, SOURCE]);
    assert_eq!(capture(&tree).build_system, BuildSystem::Make);
}

#[test]
fn a_library_with_a_file_that_fails_is_an_error_and_no_partial_capture() {
    let broken = ("more.c", "int more(void) { return missing; }");
    let makefile = ("Makefile", "libtiny.a: tiny.o more.o\n\tar rc $@ $^\n");
    for files in [&[HEADER, SOURCE, broken, makefile][..], &[HEADER, SOURCE, broken]] {
        let error = error(&tree(files), &Options::default());
        assert!(error.contains("more.c:1:25: error") && error.contains("--build-cmd"), "{error}");
    }
}

#[test]
fn a_program_that_the_build_lacks_is_named() {
    let makefile = ("Makefile", "libtiny.a:\n\tno-such-lexer tiny.l > lexer.c\n");
    let error = error(&tree(&[HEADER, SOURCE, makefile]), &Options::default());
    assert!(error.contains("`no-such-lexer` is not installed"), "{error}");
}

#[test]
fn nothing_to_capture_is_an_error_with_the_next_step() {
    assert!(error(&tree(&[("README", "")]), &Options::default()).contains("found no C"));
    assert!(error(&tree(&[HEADER, SOURCE]), &command("true")).contains("compiled nothing"));
    let idle = tree(&[HEADER, SOURCE, ("Makefile", "all:\n\t@true\n")]);
    assert!(error(&idle, &Options::default()).contains("compiled nothing"));
    assert!(error(&tree(&[("tiny.c", "int tiny;")]), &Options::default()).contains("--header"));
}

#[test]
fn a_hanging_build_times_out_shows_its_log_and_leaves_no_process() {
    let options =
        Options { build_timeout: Some(2), ..command("sleep 600 & echo waiting for $!; wait") };
    let error = error(&tree(&[HEADER, SOURCE]), &options);
    assert!(error.contains("timed out") && error.contains("--build-timeout"), "{error}");
    let child: u32 = error.rsplit("waiting for ").next().unwrap().trim().parse().unwrap();
    let is_gone = |_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        std::fs::read_to_string(format!("/proc/{child}/stat"))
            .map_or(true, |it| it.contains(") Z "))
    };
    assert!((0..600).any(is_gone));
}

#[test]
fn cmake_builds_only_the_chosen_library_with_its_programs_and_what_it_calls() {
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(codecs C)
        add_library(base STATIC base.c)
        add_library(tiny STATIC tiny.c)
        target_link_libraries(tiny base)
        target_precompile_headers(tiny PRIVATE <stdio.h>)
        add_library(other STATIC other.c)
        add_executable(play play.c)
        target_link_libraries(play tiny)";
    let tree = tree(&[
        ("CMakeLists.txt", lists),
        HEADER,
        ("tiny.c", "int base(void);\nint tiny(void) { return base(); }"),
        ("base.c", "int base(void) { return 5; }"),
        ("other.c", "int other(void) { return 6; }"),
        ("play.c", PROGRAM),
    ]);
    let library =
        capture_with(&tree, &Options { libraries: vec!["tiny".into()], ..Options::default() });
    assert_eq!(sources(&library), ["base.c", "tiny.c"]);
    assert!(!library.units.iter().flat_map(|it| &it.flags).any(|it| it.contains("pch")));
    let consumers = library.consumers.iter().map(|unit| short(&library, &unit.source));
    assert_eq!(Vec::from_iter(consumers), ["play.c"]);
}

#[test]
fn cmake_downloads_no_test_framework_or_test_data() {
    let lists = "cmake_minimum_required(VERSION 3.14)\nproject(tiny C)
        include(FetchContent)
        FetchContent_Declare(googletest URL ${CMAKE_SOURCE_DIR}/missing.zip)
        FetchContent_Declare(tiny_test_data URL ${CMAKE_SOURCE_DIR}/missing.zip)
        FetchContent_MakeAvailable(googletest tiny_test_data)
        add_library(tiny tiny.c)
        add_executable(check tests/check.c)
        target_link_libraries(check tiny GTest::gtest_main)";
    let tree = tree(&[("CMakeLists.txt", lists), HEADER, SOURCE, ("tests/check.c", PROGRAM)]);
    let library = capture(&tree);
    assert_eq!(
        (sources(&library), library.build_system),
        (vec!["tiny.c".into()], BuildSystem::Cmake)
    );
}

#[test]
fn the_fuzzing_mode_is_left_off_only_where_it_needs_a_symbol_of_the_librarys_harnesses() {
    let is_off = |in_mode: &str| {
        let source = format!(
            "#include <stdlib.h>\nint tiny(void) {{\n#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION\n{in_mode}\n#endif\nreturn 1; }}"
        );
        let library = capture(&tree(&[HEADER, ("tiny.c", &source)]));
        library.header_flags.iter().any(|flag| flag.starts_with("-UFUZZING"))
    };
    assert!(is_off("extern int failures_left; if (!failures_left--) return 0;"));
    assert!(!is_off("srand(1);"));
}

#[test]
fn where_a_build_in_a_folder_fails_and_the_sources_do_too_both_causes_are_given() {
    let files = [HEADER, ("tiny.c", "not C\n"), ("ports/Makefile", "all:\n\tno-such-tool\n")];
    let message = error(&tree(&files), &Options::default());
    assert!(
        message.contains("no-such-tool") && message.contains("tiny.c does not compile"),
        "{message}"
    );
}

#[test]
fn a_feature_that_needs_a_missing_package_is_turned_off_and_the_others_stay() {
    let sources =
        [("tiny.h", "int tiny(int);\n"), ("tiny.c", "int tiny(int x) { return x + KEPT; }\n")];
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(tiny C)\noption(WITH_KEPT \"\" ON)\noption(WITH_GONE \"\" ON)\n\
        if(WITH_KEPT)\n  add_definitions(-DKEPT=1)\n  IF (UNIX AND WITH_GONE)\n    find_package(NoSuchPackage REQUIRED)\n  ENDIF()\nendif()\n\
        option(TINY_SKIP_TESTS \"\" OFF)\nif(NOT TINY_SKIP_TESTS)\n  message(FATAL_ERROR absent)\nendif()\n\
        add_library(tiny tiny.c)\nfind_library(LOST lost)\nadd_executable(tool tool.c)\ntarget_link_libraries(tool ${LOST})\n";
    let library = capture(&tree(
        &[&sources[..], &[("CMakeLists.txt", lists), ("tool.c", "int main(void) {}\n")]].concat(),
    ));
    assert_eq!(library.turned_off, ["-DWITH_GONE=OFF", "-DTINY_SKIP_TESTS=ON", "-DLOST:STRING=m"]);

    let script = "case $* in *--without-gone*) ;; *) echo 'configure: error: no libgone; use --without-gone.'; exit 1 ;; esac\n\
        printf 'libtiny.a:\\n\\t$(CC) -DKEPT=1 -c tiny.c\\n\\tar rc $@ tiny.o\\n' >Makefile\n";
    assert_eq!(
        capture(&tree(&[&sources[..], &[("configure", script)]].concat())).turned_off,
        ["--without-gone"]
    );
}

#[test]
fn meson_and_pkg_config_go_on_without_a_missing_package_too() {
    let build = "project('tiny', 'c')\nif get_option('gone')\n  dependency('no-such-package')\nendif\nlibrary('tiny', 'tiny.c')\n";
    let options = "option('gone', type: 'boolean', value: true)\n";
    let files = [HEADER, SOURCE, ("meson.build", build), ("meson_options.txt", options)];
    assert_eq!(capture(&tree(&files)).turned_off, ["-Dgone=false"]);

    let script = "case $* in *GONE_CFLAGS=*GONE_LIBS=*) ;; *) echo 'configure: error: no gone; set the environment variables GONE_CFLAGS'; exit 1 ;; esac\n\
        printf 'libtiny.a:\\n\\t$(CC) -c tiny.c\\n\\tar rc $@ tiny.o\\n' >Makefile\n";
    let library = capture(&tree(&[HEADER, SOURCE, ("configure", script)]));
    assert_eq!(library.turned_off, ["GONE_CFLAGS=-w", "GONE_LIBS=-lm"]);
}

#[test]
fn a_makefile_that_calls_the_installed_libtool_builds() {
    let makefile = "libtiny.la:\n\tlibtool --mode=compile $(CC) -c tiny.c\n\tlibtool --mode=link $(CC) -o $@ tiny.lo -rpath /usr/lib\n";
    assert_eq!(capture(&tree(&[HEADER, SOURCE, ("Makefile", makefile)])).products, ["tiny"]);
}

#[test]
fn a_configure_script_that_lacks_a_tool_runs_without_its_manual_and_bindings() {
    let script = "case $* in *--disable-man*--disable-snake*) ;; *) echo 'configure: error: no typesetter'; exit 1 ;; esac\n\
        printf 'libtiny.a:\\n\\t$(CC) -c tiny.c\\n\\tar rc $@ tiny.o\\n' >Makefile\n\
        : <<HELP\n  --disable-man    no man pages\n  --disable-zip    no archives\n  --disable-snake  no Python wrappers\nHELP\n";
    let library = capture(&tree(&[HEADER, SOURCE, ("configure", script)]));
    assert_eq!(library.turned_off, ["--disable-man", "--disable-snake"]);
}

#[test]
fn a_build_that_asks_git_for_its_version_gets_the_trees_tag_or_a_stand_in() {
    let makefile = "libtiny.a:\n\tversion=$$(git describe) && $(CC) -DVERSION=$$version -c tiny.c\n\tar rc $@ tiny.o\n";
    let tree = tree(&[HEADER, SOURCE, ("Makefile", makefile)]);
    assert_eq!(capture(&tree).units[0].flags, ["-DVERSION=0.0.0"]);

    tree.git(&["init"]);
    tree.git(&["add", "Makefile"]);
    tree.git(&["commit", "--message=First"]);
    tree.git(&["tag", "v2.1"]);
    assert_eq!(capture(&tree).units[0].flags, ["-DVERSION=v2.1"]);
}

#[test]
fn a_tree_that_was_built_in_place_gives_what_a_clone_does() {
    let makefile = "libtiny.a: tiny.o\n\t$(AR) rc $@ $^\ntiny.c: tiny.tpl\n\tcp $< $@\n";
    let ignore = (".gitignore", "tiny.c\n");
    let tree = tree(&[HEADER, ("tiny.tpl", SOURCE.1), ("Makefile", makefile), ignore, SOURCE]);
    tree.git(&["init"]);
    assert_eq!(sources(&capture(&tree)), ["generated/tiny.c"]);
}

#[test]
fn the_manifest_that_init_leaves_makes_no_crate_of_a_library_in_cxx() {
    let source = ("tiny.cpp", "#include \"tiny.h\"\nint tiny() { return 1; }\n");
    let tree = tree(&[HEADER, source, ("Cargo.toml", "[workspace]\n")]);
    assert_eq!(sources(&capture(&tree)), ["tiny.cpp"]);
}

#[test]
fn only_sources_that_generated_files_may_come_from_need_a_new_capture() {
    let ingredients = |script: &str| {
        let source = ("tiny.c", "#include \"made.h\"\nint tiny(void) { return 1; }\n");
        let tree = tree(&[HEADER, source, ("tests/a.c", "")]);
        let library = capture_with(&tree, &command(&format!("{script} > made.h && cc -c tiny.c")));
        Vec::from_iter(library.ingredients.iter().map(|it| short(&library, it)))
    };
    assert_eq!(ingredients("echo '#define A 1'"), ["tiny.h"]);
    assert_eq!(ingredients("sed -n 's/ {.*/;/p' tiny.c"), ["tiny.c", "tiny.h"]);
}

#[test]
fn a_header_that_leaves_extern_c_to_its_includer_declares_functions_of_c() {
    let tree = tree(&[
        ("all.h", "#include \"tiny.h\"\nint more(void);\n"),
        ("tiny.h", "int tiny(int number);\n"),
        (
            "tiny.c",
            "int more(void) { return 1; }\nint inner(void);\nint tiny(int number) { return inner() + number; }",
        ),
        ("inner.cc", "extern \"C\" int inner() { return 6; }"),
        ("Makefile", "libtiny.a: tiny.o inner.o\n\tar rc $@ $^\n"),
    ]);
    let library = capture(&tree);
    let (mut api, bridge) = (read_api(&library), tree.root.join("bridge.cc"));
    cargo_intelligen::api::cxx::add(&mut api, &library, &[], &bridge, &toolchain()).unwrap();
    assert_eq!(api.function("tiny").unwrap().symbol, "tiny");
}
