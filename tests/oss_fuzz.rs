//! Exports are built as OSS-Fuzz would build them: in a clean folder, under the image's variables.

mod common;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cargo_intelligen::builder::Variant;
use cargo_intelligen::export::image::Builder;
use cargo_intelligen::export::{Export, check, presubmit};
use cargo_intelligen::process::Command;
use cargo_intelligen::project::Project;
use cargo_intelligen::toolchain::Toolchain;
use common::Tree;
use predicates::str::contains;

const UPSTREAM: [&str; 4] =
    ["--repo", "https://example.org/packet.git", "--contact", "me@example.org"];

struct Library {
    tree: Tree,
    /// The harnesses for `packet_parse` and `packet_control`.
    parser: String,
    lazy: String,
}

impl Library {
    fn with_build(files: &[(&str, &str)]) -> Self {
        let tree = Tree::copy_of("tests/libraries/packet");
        files.iter().for_each(|(name, text)| _ = tree.write(name, text));
        tree.tool(&["init"]).assert().success();
        let list = tree.json(&["list"]);
        let harness = |kind: &str, function: &str| {
            let mut targets = list["targets"].as_array().unwrap().iter();
            let found = targets.find(|it| {
                it["kind"] == kind && it["calls"].as_array().unwrap().contains(&function.into())
            });
            found.unwrap_or_else(|| panic!("no {kind} harness calls {function}: {list}"))["name"]
                .as_str()
                .unwrap()
                .to_owned()
        };
        Self {
            parser: harness("entry", "packet_parse"),
            lazy: harness("lazy", "packet_control"),
            tree,
        }
    }

    fn export(&self, arguments: &[&str]) -> Export {
        serde_json::from_value(self.tree.json(&[&["oss-fuzz"], arguments].concat())).unwrap()
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.tree.read(file);
        assert!(text.contains(old), "{file} has no {old}");
        self.tree.write(file, text.replace(old, new));
    }

    fn git(&self, arguments: &[&str]) {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"];
        Command::new("git").dir(&self.tree.root).args(identity).args(arguments).read().unwrap();
    }

    /// As upstream might after the export. The library no longer links without the new file.
    fn add_a_file(&self) {
        self.tree.write("added.c", "int packet_added(int fields) { return fields; }\n");
        self.edit(
            "packet.c",
            "return fields;",
            "int packet_added(int);\n    return packet_added(fields);",
        );
    }

    fn build(
        &self,
        export: &Export,
        version: u32,
        sanitizer: Variant,
        dir: &Path,
    ) -> anyhow::Result<PathBuf> {
        let clang =
            which::which(format!("clang-{version}")).expect("scripts/setup --tests installs it");
        let builder = Builder::Local { clang, target_dir: cargo_cache(version) };
        let _turn = take_cache(&self.tree, version);
        builder.build(&Project { dir: self.tree.root.join("fuzz") }, export, sanitizer, dir)
    }

    fn works_with_both_clangs(&self, export: &Export) {
        std::thread::scope(|scope| {
            for version in [22, 19] {
                scope.spawn(move || {
                    for sanitizer in [Variant::Address, Variant::Undefined, Variant::Coverage] {
                        self.works(export, version, sanitizer);
                    }
                });
            }
        });
    }

    fn works(&self, export: &Export, version: u32, sanitizer: Variant) {
        let dir = tempfile::tempdir().unwrap();
        let dir = dir.path();
        let out = self.build(export, version, sanitizer, dir).unwrap();
        let faults =
            check::build_faults(export, &out, sanitizer, &Toolchain::find().unwrap()).unwrap();
        assert!(faults.is_empty(), "clang {version}: {faults:?}");

        let fuzzer =
            |name: &str| Command::new(dir.join("moved").join(name)).dir(dir).env("TMPDIR", dir);
        // The coverage build has no feedback to fuzz by, and replays what the others found.
        let corpus = self.tree.root.with_file_name(format!("corpus-{version}"));
        fs::create_dir_all(&corpus).unwrap();
        let runs = if sanitizer == Variant::Coverage { "-runs=0" } else { "-runs=100000" };
        let said = fuzzer(&self.lazy)
            .args(["-seed=1", "-len_control=0", runs])
            .arg(corpus)
            .read()
            .unwrap();
        assert!(said.contains("the deep branch"), "clang {version}, {sanitizer:?}");

        if sanitizer == Variant::Address {
            fs::write(dir.join("input"), "overflow").unwrap();
            let report =
                String::from_utf8(fuzzer(&self.parser).arg("input").output().unwrap().stderr)
                    .unwrap();
            assert!(
                report.contains("heap-buffer-overflow") && report.contains("packet.c:"),
                "{report}"
            );
        } else if sanitizer == Variant::Coverage {
            let tool = |name: &str| Command::new(format!("llvm-{name}-{version}")).dir(dir);
            tool("profdata").args(["merge", "-o", "profile", "default.profraw"]).read().unwrap();
            let binary = dir.join("moved").join(&self.lazy);
            let lines = tool("cov")
                .args(["export", "-format=lcov", "-instr-profile=profile"])
                .arg(binary)
                .read()
                .unwrap();
            let sources: Vec<&str> =
                lines.lines().filter_map(|line| line.strip_prefix("SF:")).collect();
            assert!(
                sources.iter().all(
                    |file| file.starts_with(dir.to_str().unwrap()) && Path::new(file).is_file()
                ),
                "{sources:?}"
            );
            assert!(
                ["/packet.c", "/added.c"]
                    .iter()
                    .all(|name| sources.iter().any(|file| file.ends_with(name))),
                "{sources:?}"
            );
            assert!(
                lines.contains(",packet_control\n") && !lines.contains("FNDA:0,packet_control\n"),
                "{lines}"
            );
        }
    }
}

/// Only the crate's dependencies outlast a build here.
fn cargo_cache(version: u32) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("oss-fuzz-{version}"))
}

/// Locks that folder. The tests' crates have one name, so what cargo has of the last one goes.
fn take_cache(tree: &Tree, version: u32) -> fs::File {
    fs::create_dir_all(cargo_cache(version)).unwrap();
    let lock = fs::File::create(cargo_cache(version).with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let clean = ["clean", "--release", "--package", "packet-fuzz", "--target-dir"];
    Command::new(env!("CARGO"))
        .dir(tree.root.join("fuzz"))
        .args(clean)
        .arg(cargo_cache(version))
        .read()
        .unwrap();
    lock
}

#[test]
fn a_cmake_library_builds_with_the_crate_from_its_repository_until_its_interface_changes() {
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(packet C)\nadd_library(packet SHARED packet.c)\n\
        target_compile_definitions(packet PRIVATE PACKET_SEPARATOR=44)\n";
    let library = Library::with_build(&[("CMakeLists.txt", lists)]);
    library.git(&["init"]);
    library.git(&["remote", "add", "origin", "https://me:secret@example.org/packet.git"]);
    assert!(library.export(&UPSTREAM[2..]).crate_travels);
    library.git(&["add", "--all"]);
    library.git(&["commit", "--message", "Add fuzzers"]);
    let export = library.export(&UPSTREAM[2..]);
    assert!(!export.crate_travels && !export.folder.join("third_party").exists());
    assert!(
        library
            .tree
            .read("fuzz/oss-fuzz/packet/Dockerfile")
            .contains(" https://example.org/packet.git ")
    );
    assert_eq!(presubmit::faults(&export.folder), [""; 0]);

    library.add_a_file();
    library.edit("CMakeLists.txt", "packet.c", "packet.c added.c");
    library.works_with_both_clangs(&export);

    library.edit("packet.h", "int longest;", "long longest;");
    for file in ["packet.h", "packet.c"] {
        library.edit(file, "size_t size)", "int size)");
    }
    let error = library
        .build(&export, 22, Variant::Address, tempfile::tempdir().unwrap().path())
        .unwrap_err()
        .to_string();
    for part in [
        "interface has changed",
        "the signature of packet_parse has changed",
        "the size of struct packet_limits has",
    ] {
        assert!(error.contains(part), "no {part:?} in:\n{error}");
    }
}

#[test]
fn an_autotools_library_builds_with_the_crate_in_the_project_folder() {
    let configure = "AC_INIT([packet], [1])\nAM_INIT_AUTOMAKE([foreign no-dependencies])\nAC_PROG_CC\nAC_PROG_RANLIB\n\
        AC_DEFINE([PACKET_SEPARATOR], [44], [A comma])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let makefile =
        "lib_LIBRARIES = libpacket.a\nlibpacket_a_SOURCES = packet.c\ninclude_HEADERS = packet.h\n";
    let library = Library::with_build(&[("configure.ac", configure), ("Makefile.am", makefile)]);
    let out = library.tree.root.with_file_name("the project");
    let export = library.export(&[&UPSTREAM[..], &["--out", out.to_str().unwrap()]].concat());
    assert!(export.crate_travels && export.packages.contains(&"automake".into()));
    assert_eq!(presubmit::faults(&out), [""; 0]);

    library.add_a_file();
    library.edit("Makefile.am", "packet.c", "packet.c added.c");
    library.works_with_both_clangs(&export);
}

#[test]
fn a_make_library_builds_for_clusterfuzzlite_and_bad_exports_are_refused() {
    let makefile = "CC = gcc\nCFLAGS = -O2 -DNDEBUG -fsched-spec-load -DPACKET_SEPARATOR=44\n\
        libpacket.a: packet.o\n\tar rcs $@ $^\n";
    let library = Library::with_build(&[("Makefile", makefile)]);
    missing_and_hostile_facts_are_refused_or_stay_data(&library);
    edits_survive_and_noisy_harnesses_stay_behind(&library);
    the_check_says_what_it_built_with(&library);

    let export = library.export(&["--clusterfuzzlite"]);
    assert_eq!(library.tree.read(".clusterfuzzlite/project.yaml"), "language: c\n");
    assert!(
        library
            .tree
            .read(".github/workflows/cflite_pr.yml")
            .contains("sanitizer: ${{ matrix.sanitizer }}")
    );
    library.add_a_file();
    library.edit("Makefile", "packet.o", "packet.o added.o");
    library.works_with_both_clangs(&export);
}

fn missing_and_hostile_facts_are_refused_or_stay_data(Library { tree, .. }: &Library) {
    let refuses = |arguments: &[&str], flag: &str| {
        tree.tool(&[&["oss-fuzz"], arguments].concat()).assert().code(1).stderr(contains(flag));
    };
    refuses(&[], "--repo");
    refuses(&UPSTREAM[..2], "--contact");
    refuses(
        &["--repo", "https://example.org/a\nRUN true", "--contact", "me@example.org"],
        "--repo",
    );
    for (flag, value) in [("--name", "Google"), ("--package", "a; true"), ("--include", "nothing")]
    {
        refuses(&[&UPSTREAM[..], &[flag, value]].concat(), flag);
    }
    assert!(!tree.root.join("fuzz/oss-fuzz").exists());

    let odd = "https://example.org/$(true);#{{a}}";
    tree.json(&["oss-fuzz", "--repo", odd, "--contact", "a\"b@example.org"]);
    assert!(tree.read("fuzz/oss-fuzz/packet/Dockerfile").contains(&format!("-- '{odd}' ")));
    assert!(
        tree.read("fuzz/oss-fuzz/packet/project.yaml")
            .contains(r#"primary_contact: "a\"b@example.org""#)
    );
    Command::new("shellcheck").arg(tree.root.join("fuzz/oss-fuzz/packet/build.sh")).read().unwrap();
}

fn edits_survive_and_noisy_harnesses_stay_behind(library: &Library) {
    let Library { tree, lazy, parser } = library;
    tree.write(&format!("fuzz/corpus/{parser}/seed"), "a,b");
    let folder = library.export(&UPSTREAM).folder;
    let seeds = fs::read(folder.join(format!("fuzzers/{parser}_seed_corpus.zip"))).unwrap();
    assert!(seeds.starts_with(b"PK") && seeds.windows(3).any(|part| part == b"a,b"));

    tree.write("fuzz/oss-fuzz/packet/Dockerfile", "FROM mine\nRUN apt install x\n");
    assert_eq!(presubmit::faults(&folder).len(), 4, "{:?}", presubmit::faults(&folder));
    tree.tool(&[&["oss-fuzz"], &UPSTREAM[..]].concat())
        .assert()
        .code(1)
        .stderr(contains("--force"));
    assert!(tree.read("fuzz/oss-fuzz/packet/Dockerfile").starts_with("FROM mine"));

    let source = format!("fuzz/fuzz_targets/{lazy}.rs");
    let working = tree.read(&source);
    tree.write(&source, "#![no_main]\nlibfuzzer_sys::fuzz_target!(|_input| { std::hint::black_box(&harness::LIBRARY); panic!() });\n");
    let export = library.export(&[&UPSTREAM[..], &["--force"]].concat());
    assert!(
        export.left_out.iter().any(|it| it.target == *lazy && it.reason.contains("start-up")),
        "{export:?}"
    );
    assert!(!folder.join(format!("fuzzers/{lazy}.options")).exists());
    assert!(library.export(&[&UPSTREAM[..], &["--include", lazy]].concat()).left_out.is_empty());
    tree.write(&source, working);
}

fn the_check_says_what_it_built_with(Library { tree, .. }: &Library) {
    let mocks = tree.root.with_file_name("mocks");
    let check_with_engines = |script: &str| {
        fs::create_dir_all(&mocks).unwrap();
        for engine in ["docker", "podman"].map(|name| mocks.join(name)) {
            fs::write(&engine, format!("#!/bin/sh\n{script}\n")).unwrap();
            fs::set_permissions(engine, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let path = format!("{}:{}", mocks.display(), std::env::var("PATH").unwrap());
        tree.tool(&[&["oss-fuzz", "--check"], &UPSTREAM[..]].concat()).env("PATH", path).assert()
    };
    check_with_engines(r#"[ "$1" != run ] || { echo "$@"; exit 1; }"#)
        .code(1)
        .stdout(contains("docker and OSS-Fuzz's own image"))
        .stderr(contains("--env=SANITIZER=address"));

    let _turn = take_cache(tree, 22);
    std::os::unix::fs::symlink(cargo_cache(22), tree.root.join("fuzz/target/intelligen/check"))
        .unwrap();
    check_with_engines("exit 1")
        .success()
        .stdout(contains("The check passed"))
        .stdout(contains("not the image itself"));
}
