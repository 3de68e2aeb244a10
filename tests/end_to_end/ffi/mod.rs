//! `check-ffi`, `exec`, crates as libraries, safe wrappers and ports.

mod port;
mod wrapper;

use std::fs;
use std::path::Path;

use crate::common::Tree;
use crate::common::manual::commands;
use cargo_intelligen::capture::{self, BuildSystem, Options};
use cargo_intelligen::process::Command;
use cargo_intelligen::toolchain::Toolchain;
use predicates::str::contains;
use serde_json::Value;

const SHAPES: &str = "tests/libraries/shapes-sys";

fn column(list: &Value, keys: &[&str]) -> Vec<String> {
    let row = |entry: &Value| {
        Vec::from_iter(keys.iter().map(|key| entry[key].as_str().unwrap())).join(" ")
    };
    let mut rows: Vec<String> = list.as_array().unwrap().iter().map(row).collect();
    rows.sort();
    rows
}

/// The line that a location in the JSON names.
fn line_at(location: &Value) -> String {
    let text = fs::read_to_string(location["file"].as_str().unwrap()).unwrap();
    text.lines().nth(location["line"].as_u64().unwrap() as usize - 1).unwrap().trim().into()
}

/// A crate with no C of its own, which depends on the one with the mismatches.
fn dependent_of(shapes: &Tree) -> Tree {
    let tree = Tree::empty("app");
    let dependency = format!("shapes-sys = {{ path = {:?}, features = [\"extra\"] }}", shapes.root);
    tree.write(
        "Cargo.toml",
        format!("[package]\nname = \"app\"\nedition = \"2021\"\n[dependencies]\n{dependency}\n"),
    );
    tree.write("src/lib.rs", "");
    tree
}

#[test]
fn every_kind_of_mismatch_is_found_and_nothing_else() {
    let tree = Tree::copy_of(SHAPES);
    let output = tree.tool(&["check-ffi", "--json", "--sarif", "out.sarif"]).assert().code(3);
    let report: Value = serde_json::from_slice(&output.get_output().stdout).unwrap();
    assert_eq!(
        column(&report["mismatches"], &["item", "kind", "severity"]),
        [
            "Cap.Round enum_value warning",
            "FILL_SOLID constant warning",
            "Hooks.before nullability error",
            "Hooks.tag array_length error",
            "Hooks.weight float_integer error",
            "Loose repr error",
            "Point.x offset error",
            "Point.y offset error",
            "SHAPES_MAX constant warning",
            "SHAPES_VERSION constant warning",
            "Span alignment error",
            "Span size error",
            "Stamp alignment error",
            "bad_abi calling_convention error",
            "bad_absent missing_symbol warning",
            "bad_callback width error",
            "bad_close pointee error",
            "bad_count argument_count error",
            "bad_digest array_length error",
            "bad_fill invalid_values error",
            "bad_float float_integer error",
            "bad_inline missing_symbol warning",
            "bad_pointee pointee error",
            "bad_pointer pointer_value error",
            "bad_result return_value error",
            "bad_sign signedness warning",
            "bad_status invalid_values error",
            "bad_undeclared width error",
            "bad_variadic variadic error",
            "bad_width width error",
            "maybe_name nullability note",
            "options.flags missing_field error",
            "shapes_count width error",
            "shapes_name pointer_value error",
        ]
    );
    assert_eq!(column(&report["unbound"], &["name"]), ["bad_extra", "good_unbound"]);
    assert_eq!(column(&report["unchecked"], &["name"]), ["strlen"]);

    let about = |item: &str| {
        report["mismatches"].as_array().unwrap().iter().find(|it| it["item"] == item).unwrap()
    };
    assert_eq!(
        column(&Value::from([about("bad_width").clone()]), &["rust", "c", "fix"]),
        ["u32 shape_id declare it as `u64`"]
    );
    assert_eq!(line_at(&about("bad_width")["rust_location"]), "bad_width(id: Id);");
    assert_eq!(line_at(&about("bad_width")["c_location"]), "void bad_width(shape_id id);");
    assert_eq!(line_at(&about("Hooks.weight")["rust_location"]), "weight: u32,");

    let results = tree.sarif_results("out.sarif");
    assert_eq!(results.len(), report["mismatches"].as_array().unwrap().len());
    let result = results
        .iter()
        .find(|it| it["message"]["text"].as_str().unwrap().contains("`bad_width`"))
        .unwrap();
    let file = |key: &str| &result[key][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(
        [&result["level"], file("locations"), file("relatedLocations")],
        ["error", "src/lib.rs", "c/shapes.h"]
    );
    assert!(!tree.root.join("Cargo.lock").exists() && !tree.root.join("target").exists());
}

#[test]
fn a_dependency_is_checked_with_its_features_and_the_allow_list() {
    let shapes = Tree::copy_of(SHAPES);
    let tree = dependent_of(&shapes);
    let entry = |item| format!("[[allow]]\nitem = \"{item}\"\nreason = \"never called\"\n");
    tree.write("intelligen-ffi.toml", entry("bad_count") + &entry("long_gone"));
    let run =
        tree.tool(&["check-ffi"]).assert().code(3).stderr(contains("`long_gone` matches nothing"));
    let text = String::from_utf8_lossy(&run.get_output().stdout);
    for expected in [
        "error[width]: argument 1 of `bad_extra` has a different width in C",
        "^^^^^ Rust: i32",
        "----- C: int64_t",
        "= help: declare it as `i64`",
        "allowed: `bad_count` takes a different number of arguments in C: never called",
    ] {
        assert!(text.contains(expected), "no {expected:?} in:\n{text}");
    }
    assert!(!text.contains("error[argument_count]"));
}

#[test]
fn a_member_has_the_features_that_its_wrapper_gives_it() {
    let tree = Tree::empty("app");
    fs::rename(&Tree::copy_of(SHAPES).root, tree.root.join("sys")).unwrap();
    tree.write("sys/Cargo.toml", tree.read("sys/Cargo.toml").replace("[workspace]", ""));
    tree.write("src/lib.rs", "").write(
        "Cargo.toml",
        "[package]\nname = 'app'\n[workspace]\n[dependencies]\nshapes-sys.path = 'sys'\n\
         [features]\ndefault = ['all']\nall = ['shapes-sys/extra']\n",
    );
    let chosen = capture::cargo::select(&tree.root, &Default::default()).unwrap();
    assert!(chosen[0].features.contains("extra"));
}

#[test]
fn correct_bindings_pass_though_the_c_has_no_header() {
    let tree = Tree::copy_of("examples/checksum");
    let source = tree.read("c/checksum.h")
        + &tree.read("c/checksum.c").replace("#include \"checksum.h\"", "");
    tree.write("c/checksum.c", source);
    fs::remove_file(tree.root.join("c/checksum.h")).unwrap();
    tree.tool(&["check-ffi"]).assert().success().stdout(contains("functions and statics 1,"));
}

#[test]
fn bad_input_is_refused_with_the_next_step() {
    let tree = Tree::empty("plain");
    tree.tool(&["check-ffi"]).assert().code(1).stderr(contains("cargo cannot read the crate"));
    tree.write("Cargo.toml", "[package]\nname = \"plain\"\nedition = \"2021\"\n")
        .write("src/lib.rs", "");
    tree.tool(&["check-ffi"]).assert().code(1).stderr(contains("no crate in"));
    tree.tool(&["check-ffi", "absent-sys"])
        .assert()
        .code(1)
        .stderr(contains("`cargo tree` lists them"));
    tree.write("build.rs", "fn main() {}");
    tree.tool(&["check-ffi", "-p", "plain", "-F", "nope"])
        .assert()
        .code(1)
        .stderr(contains("no feature `nope`"));
    tree.tool(&["check-ffi", "plain"])
        .assert()
        .code(1)
        .stderr(contains("compiles no C of its own"));
    tree.write("intelligen-ffi.toml", "[[allow]]\nitem = \"f\"\n");
    tree.tool(&["check-ffi", "plain"]).assert().code(1).stderr(contains("missing field `reason`"));
    tree.tool(&["exec", "--", "sh", "-c", "exit 7"]).assert().code(7);
    tree.tool(&["exec", "--", "no-such-program"]).assert().code(1).stderr(contains("cannot start"));
}

#[test]
fn a_dependencys_c_is_captured_with_stand_ins_for_its_rust() {
    let shapes = Tree::copy_of(SHAPES);
    let tree = dependent_of(&shapes);
    let mut toolchain = Toolchain::find().unwrap();
    toolchain.wrapper = env!("CARGO_BIN_EXE_cargo-intelligen").into();
    let fuzz = tree.root.join("fuzz");
    let library =
        capture::capture(&tree.root, &Options::default(), &fuzz, &fuzz, &toolchain).unwrap();

    assert_eq!(library.build_system, BuildSystem::Cargo("shapes-sys".into()));
    assert_eq!(library.public_headers, [shapes.root.join("c/shapes.h")]);
    let [own, stand_ins] = &library.units[..] else { panic!("{:?}", library.units) };
    assert!(own.flags.contains(&"-DWIDE_IDS".into()));
    assert!(
        fs::read_to_string(&stand_ins.source)
            .unwrap()
            .contains("void shapes_panic(void) { abort(); }")
    );
}

#[test]
fn exec_catches_a_wrong_length_that_plain_cargo_fuzz_misses() {
    let tree = Tree::copy_of("examples/checksum");
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/checksum");
    tree.write(
        "fuzz/fuzz_targets/frame.rs",
        fs::read(example.join("fuzz/fuzz_targets/frame.rs")).unwrap(),
    );
    // A build script that calls the C gets a copy of its own, which must stay plain to link.
    let manifest = fs::read_to_string(example.join("fuzz/Cargo.toml")).unwrap();
    tree.write(
        "fuzz/Cargo.toml",
        manifest + "[build-dependencies]\nchecksum = { path = \"..\" }\n",
    );
    tree.write("fuzz/build.rs", "fn main() { assert_ne!(checksum::of_frame(b\"SUM1ab\"), 0); }");
    // Spares compiling libFuzzer twice.
    let runtime = format!("-print-file-name=libclang_rt.fuzzer-{}.a", std::env::consts::ARCH);
    let runtime = Command::new(Toolchain::find().unwrap().clang).arg(runtime).read().unwrap();
    let in_tree = |command: &mut assert_cmd::Command| {
        command
            .current_dir(&tree.root)
            .env("CUSTOM_LIBFUZZER_PATH", runtime.trim())
            .env("CARGO_TARGET_DIR", tree.root.join("target"))
            .assert()
    };

    let mut plain = assert_cmd::Command::new("cargo");
    in_tree(
        plain
            .args(["fuzz", "run", "frame", "--", "-seed=1", "-runs=500000"])
            .env("RUSTC_BOOTSTRAP", "1"),
    )
    .success()
    .stderr(contains("Done 500000 runs"));

    let shown = format!("{} -- -seed=1 -runs=500000", commands("docs/ffi.md")[5]);
    let caught = in_tree(&mut tree.shell(&shown)).code(1);
    caught
        .stderr(contains("heap-buffer-overflow"))
        .stderr(contains("Instrumented the C of checksum"));

    // The fuzz crate is not in its usual place, and the second time nothing is compiled.
    fs::rename(tree.root.join("fuzz"), tree.root.join("elsewhere")).unwrap();
    fs::remove_dir_all(tree.root.join("elsewhere/corpus")).unwrap();
    let again = "cargo intelligen exec -- cargo fuzz run --fuzz-dir elsewhere frame -- -runs=0";
    for _ in 0..2 {
        in_tree(&mut tree.shell(again))
            .success()
            .stderr(contains("Instrumented the C of checksum"));
    }
}

#[test]
fn harnesses_call_through_the_crates_declarations_into_instrumented_c_and_export() {
    let tree = Tree::empty("sum-sys");
    let manifest =
        "[package]\nname = \"sum-sys\"\nedition = \"2021\"\n[build-dependencies]\ncc = \"1\"\n";
    tree.write("Cargo.toml", manifest)
        .write("build.rs", "fn main() { cc::Build::new().file(\"c/sum.c\").compile(\"sum\"); }")
        .write(
            "c/sum.h",
            "int sum(const char *data, int size);\nint last(const char *data, int size);\n",
        )
        .write(
            "c/sum.c",
            "#include \"sum.h\"
             int sum(const char *data, int size) {
                 int all = 0;
                 for (int at = 0; at < size; at++) all += data[at];
                 return all;
             }
             int last(const char *data, int size) {
                 if (size < 1) return 0;
                 return data[0] == 'L' ? data[size] : 0;
             }",
        )
        .write(
            "c/fuzz/sum_fuzzer.c",
            "#include \"../sum.h\"
             int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return sum(data, size), 0; }",
        )
        // `sum` is declared with half a pointer.
        .write(
            "src/lib.rs",
            "mod raw { extern \"C\" {
                 pub fn sum(data: u32, size: i32) -> i32;
                 pub fn last(data: *const u8, size: i32) -> i32;
             } }
             pub use raw::*;",
        );
    tree.tool(&["init"]).assert().success().stdout(contains("own_sum"));
    tree.tool(&["run", "--runs", "5000", "--seed", "1"]).assert().code(3);
    let findings = &tree.json(&["findings"])["findings"];
    assert_eq!(column(findings, &["function", "grade"]), ["last confirmed", "sum unconfirmed"]);
    assert!(findings.to_string().contains("the crate's declaration may be wrong"), "{findings:#}");

    let export =
        ["oss-fuzz", "--repo", "https://example.org/sum", "--contact", "me@example.org", "--all"];
    tree.tool(&export).assert().success();
    let travelling = tree.read("intelligen-fuzz/oss-fuzz/sum/third_party/fuzz/Cargo.toml");
    assert!(travelling.contains("path = \"../../sum/\""), "{travelling}");
}

#[test]
fn a_crate_that_prefers_the_systems_copy_is_asked_for_its_own() {
    let tree = Tree::empty("twice-sys");
    let manifest = "[package]\nname = \"twice-sys\"\nedition = \"2021\"\nlinks = \"twice\"\n[features]\nvendored = []\n";
    let script = r#"fn main() {
        if cfg!(feature = "vendored") {
            let build = "$CC -c twice.c -o $OUT_DIR/twice.o && cd $OUT_DIR && ar rc libtwice.a twice.o";
            std::process::Command::new("sh").args(["-c", build]).status().unwrap();
            println!("cargo:rustc-link-search={}", std::env::var("OUT_DIR").unwrap());
            println!("cargo:rustc-link-lib=static=twice");
        }
    }"#;
    tree.write("Cargo.toml", manifest)
        .write("build.rs", script)
        .write("twice.h", "int twice(int);\n")
        .write("twice.c", "#include \"twice.h\"\nint twice(int x) { return 2 * x; }\n")
        .write("src/lib.rs", "extern \"C\" { pub fn twice(x: i32) -> i32; }");
    let checked = tree.tool(&["check-ffi"]).assert().success();
    checked
        .stderr(contains("asking it for its own copy"))
        .stdout(contains("functions and statics 1,"));
}
