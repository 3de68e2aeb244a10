//! A C++ library, from its sources to findings and to OSS-Fuzz.

use assert_cmd::Command;
use cargo_intelligen::export::image::{Builder, Sanitizer};
use cargo_intelligen::export::{Export, check};
use cargo_intelligen::project::Project;
use cargo_intelligen::toolchain::Toolchain;
use cargo_intelligen::triage::SURVIVED;
use predicates::str::contains;
use serde_json::json;

use super::written::Given::{Bytes, Made, Number, Text};
use super::written::{Bench, Calls};
use crate::common::{Tree, image_target_dir};

#[test]
fn the_bug_behind_each_kind_of_interface_is_confirmed_once_under_its_own_name() {
    let tree = Tree::copy_of("tests/libraries/atlas");
    tree.tool(&["init"]).assert().success();
    tree.tool(&["run", "--runs", "100000", "--seed", "1"]).assert().code(3);
    // Only the sequence reaches one of them, and on a busy machine its trial leaves it another corpus.
    tree.tool(&["run", "sequence", "--runs", "200000", "--seed", "2"]).assert().code(3);

    let listed = tree.json(&["findings"]);
    let mut found = listed["findings"].as_array().unwrap().clone();
    found.sort_by_key(|it| it["function"].to_string());
    let graded =
        found.iter().map(|it| [&it["grade"], &it["function"]].map(|it| it.as_str().unwrap()));
    let planted = ["Grid::label", "Route::measure", "Track::load", "draw", "minutes", "read_north"];
    let planted = planted.map(|it| format!("atlas::{it}"));
    assert_eq!(
        Vec::from_iter(graded),
        planted.each_ref().map(|it| ["confirmed", it.as_str()]),
        "{listed:#}"
    );

    let folder = format!("fuzz/findings/{}", found[1]["id"].as_str().unwrap());
    let reproducer = tree.read(&format!("{folder}/reproducer.cpp"));
    assert!(reproducer.contains("atlas::Route::begin()") && reproducer.contains("->measure("));
    assert!(!reproducer.contains("intelligen_"), "{reproducer}");

    tree.tool(&["rank"]).assert().success().stdout(contains("atlas::read_scale"));
    let overloads = tree.tool(&["explain", "atlas::Grid::label"]).assert();
    overloads.stderr(contains("atlas::Grid::label(int)"));
    let list = tree.json(&["list"]).to_string();
    assert!(list.contains("atlas::survey") && list.contains("long double"), "{list}");
    assert!(!list.contains("unchecked") && !list.contains("wipe"), "{list}");
}

#[test]
fn what_only_the_language_allows_is_not_confirmed_and_a_reproducer_calls_the_very_method() {
    let bench = Bench::of("curves");
    let (blank, full) = (("Curve::Curve()", &[][..]), ("Curve::Curve(int)", &[Number(2)][..]));
    let (point, on_first) = (("Point::Point", &[][..]), |name| (name, &[Made(0)][..]));
    let cases: [(&str, Calls); 7] = [
        ("blank-object", &[blank, on_first("Curve::start")]),
        ("asserted-precondition", &[full, on_first("Curve::area")]),
        ("null-argument", &[full, ("Curve::move", &[Made(0), Number(1), Number(0)])]),
        ("guessed-allocation", &[point, on_first("span")]),
        ("guessed-allocation", &[point, on_first("use_up")]),
        ("unready-dependency", &[("seal", &[Text("a")])]),
        (SURVIVED, &[full, on_first("Curve::finish")]),
    ];
    for (rule, calls) in cases {
        let verdict = bench.judge(calls).unwrap();
        assert_eq!(verdict.rule, rule, "{}", verdict.reason);
    }
    bench.confirm(&[
        &[("Ruler::Ruler", &[]), on_first("Ruler::end() const")],
        &[("Ruler::Ruler", &[]), ("Tool::use", &[Made(0), Bytes(b"!"), Number(1)])],
    ]);
    for stand_in in ["PlainListener::PlainListener", "PlainListener2::PlainListener2"] {
        assert!(bench.judge(&[(stand_in, &[])]).is_none());
    }
}

#[test]
fn another_librarys_class_is_an_argument_if_a_new_one_is_valid() {
    let (tree, other) = (Tree::empty("lens"), Tree::empty("other"));
    other.write(
        "other.hpp",
        "#include <string>
        namespace other {
        template <class T> struct Size { T sides[2]; };
        struct Camera { std::string name; Size<int> size; };
        class Handle { int *target; };
        struct Window : Handle {};
        }",
    );
    other.write("plain.h", "int other_version(void);");
    let functions = [
        "int load(const std::string &text, other::Camera &camera)",
        "int area(other::Size<int> size)",
        "int turn(std::complex<double> angle)",
        "int total(const other::Camera *cameras)",
        "int show(const other::Window &window)",
    ];
    let each = |end: &str| String::from_iter(functions.map(|it| format!("{it}{end}\n")));
    let rule = format!("$(CXX) -I{} -fPIC -shared $< -o $@", other.root.display());
    let includes =
        "#include <complex>\n#include <other.hpp>\nextern \"C\" {\n#include <plain.h>\n}\n";
    tree.write("lens.hpp", format!("{includes}{}", each(";")))
        .write("lens.cpp", format!("#include \"lens.hpp\"\n{}", each(" { return 0; }")))
        .write("Makefile", format!("liblens.so: lens.cpp\n\t{rule}\n"));
    let (_, model) = tree.init_without_trial(&[]);
    assert_eq!(Vec::from_iter(model.skipped.iter().map(|it| &it.function)), ["show", "total"]);
}

#[test]
fn the_twin_that_throws_has_no_findings_and_builds_with_the_images_standard_library() {
    let tree = Tree::copy_of("tests/libraries/atlas");
    tree.tool(&["init", "--define", "FIXED"]).assert().success();
    tree.tool(&["run", "--runs", "40000", "--seed", "1"]).assert().success();
    let listed = tree.json(&["findings"]);
    assert_eq!(listed["findings"], json!([]), "{listed:#}");

    let upstream =
        ["oss-fuzz", "--repo", "https://example.org/a.git", "--contact", "a@example.org"];
    let export: Export = serde_json::from_value(tree.json(&upstream)).unwrap();
    assert!(tree.read("fuzz/oss-fuzz/atlas/project.yaml").contains("language: c++\n"));
    let toolchain = Toolchain::find().unwrap();
    let _turn = tree.take_image_target_dir();
    let builder = Builder::Local { clang: toolchain.clang, target_dir: image_target_dir() };
    let (project, dir) =
        (Project { dir: tree.root.join("fuzz") }, tree.root.with_file_name("image"));
    let out = builder.build(&project, &export, Sanitizer::Address, &dir).unwrap();
    let fuzzer = out.join(&export.fuzzers[0].name);
    Command::new("nm")
        .arg("-C")
        .arg(fuzzer)
        .assert()
        .stdout(contains("atlas::parse_degrees(std::__1::"));
    let faults = check::build_faults(&export, &out, Sanitizer::Address).unwrap();
    assert_eq!(faults, [""; 0]);
}

#[test]
fn a_failed_new_behind_an_api_in_c_has_a_reproducer() {
    let tree = Tree::empty("stash");
    tree.write("stash.h", "int stash(const char *text);\n").write(
        "stash.cpp",
        "#include <new>
        static int *volatile cell;
        static bool renew() {
            try { cell = nullptr, cell = new int; } catch (std::bad_alloc &) { return false; }
            return delete cell, true;
        }
        extern \"C\" int stash(const char *text) {
            if (!renew() || !renew() || !renew()) return -1;
            return renew() ? *text : *cell;
        }",
    );
    tree.init_without_trial(&["stash"]);
    let run = tree.json(&["run", "--runs=20000", "--seed=1", "--fail-allocations"]);
    let found = ["grade", "reach"].map(|key| run["findings"][0][key].as_str());
    assert_eq!(found, [Some("confirmed"), Some("allocation")], "{run:#}");
}
