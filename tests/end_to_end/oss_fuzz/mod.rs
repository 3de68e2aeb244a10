//! Exports are built as OSS-Fuzz would build them: in a clean folder, under the image's variables.
//! A build is dear, so each build system has one, and they share out the compilers and the sanitizers.

// These builds wait for one another, which leaves a core for it.
mod manual;

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::{Tree, image_target_dir};
use cargo_intelligen::export::image::{Builder, Sanitizer};
use cargo_intelligen::export::{Export, check, presubmit};
use cargo_intelligen::process::Command;
use cargo_intelligen::project::Project;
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
    fn with_build(files: &[(&str, &str)], options: &[&str]) -> Self {
        let tree = Tree::copy_of("tests/libraries/packet");
        files.iter().for_each(|(name, text)| _ = tree.write(name, text));
        tree.tool(&["init", "--no-trial"]).args(options).assert().success();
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

    /// As upstream might after the export. The library no longer links without the new file.
    fn add_a_file(&self) {
        self.tree.write("added.c", "int packet_added(int fields) { return fields; }\n");
        self.tree.edit(
            "packet.c",
            "return fields;",
            "int packet_added(int);\n    return packet_added(fields);",
        );
    }

    /// Gives `$OUT`, which lies beside the library.
    fn build(
        &self,
        export: &Export,
        version: u32,
        sanitizer: Sanitizer,
    ) -> anyhow::Result<PathBuf> {
        let script = export.folder.join("build.sh");
        assert_eq!(Command::new("shellcheck").arg(script).read().unwrap(), "");
        let clang =
            which::which(format!("clang-{version}")).expect("scripts/setup --tests installs it");
        let builder = Builder::Local { clang, target_dir: image_target_dir() };
        let project = Project { dir: self.tree.root.join("fuzz") };
        let _turn = self.tree.take_image_target_dir();
        builder.build(&project, export, sanitizer, &self.tree.root.with_file_name("image"))
    }

    /// Gives the folder of the fuzzers, which have passed check_build's tests.
    fn checked_build(&self, export: &Export, version: u32, sanitizer: Sanitizer) -> PathBuf {
        let out = self.build(export, version, sanitizer).unwrap();
        assert_eq!(faults(export, &out, sanitizer), [""; 0]);
        out.with_file_name("moved")
    }

    fn assert_lazy_store_works(&self, out: &Path) {
        let fuzzer = Command::new(out.join(&self.lazy)).dir(out).env("TMPDIR", out);
        let said = fuzzer.args(["-seed=1", "-len_control=0", "-runs=100000"]).read().unwrap();
        assert!(said.contains("the deep branch"));
    }

    /// The stderr of the parser's fuzzer, with the settings of its `.options` file.
    fn report(&self, out: &Path, input: &str) -> String {
        let options = fs::read_to_string(out.join(format!("{}.options", self.parser))).unwrap();
        let section = |name: &str| {
            let (_, rest) = options.split_once(&format!("[{name}]\n")).unwrap();
            Vec::from_iter(rest.lines().take_while(|line| line.contains('=')))
        };
        fs::write(out.join("input"), input).unwrap();
        let fuzzer = Command::new(out.join(&self.parser))
            .args(section("libfuzzer").iter().map(|flag| format!("-{flag}")))
            .env("ASAN_OPTIONS", section("asan").join(":"));
        let output = fuzzer.arg("input").dir(out).env("TMPDIR", out).output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    }

    fn plant_seeds(&self) {
        for seed in ["a,b", "exit", "leak", "overflow"] {
            self.tree.write(&format!("fuzz/regression/{}/{seed}", self.parser), seed);
        }
    }
}

fn faults(export: &Export, out: &Path, sanitizer: Sanitizer) -> Vec<String> {
    check::build_faults(export, out, sanitizer).unwrap()
}

#[test]
fn a_cmake_library_passes_the_check_from_its_repository_until_its_interface_changes() {
    // It configures only with its tests off.
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(packet C)\nadd_library(packet SHARED packet.c)\n\
        target_compile_definitions(packet PRIVATE PACKET_SEPARATOR=44)\n\
        option(PACKET_TESTS \"\" ON)\nif(PACKET_TESTS)\nfind_package(Absent REQUIRED)\nendif()\n";
    let library = Library::with_build(&[("CMakeLists.txt", lists)], &[]);
    let tree = &library.tree;
    library.plant_seeds();
    tree.git(&["init"]);
    tree.git(&["remote", "add", "origin", "https://me:secret@example.org/packet.git"]);
    let export = library.export(&UPSTREAM[2..]);
    assert!(export.crate_travels && !export.has_seeds);
    let mut files = walkdir::WalkDir::new(&export.folder).into_iter().map(Result::unwrap);
    assert!(
        files.all(|it| it.file_name() != "a,b" && it.path().extension() != Some("zip".as_ref()))
    );
    tree.git(&["add", "--all"]);
    tree.git(&["commit", "--message", "Add fuzzers"]);
    let export = library.export(&UPSTREAM[2..]);
    assert!(
        export.has_seeds && !export.crate_travels && !export.folder.join("third_party").exists()
    );
    assert!(
        tree.read("fuzz/oss-fuzz/packet/Dockerfile").contains(" https://example.org/packet.git ")
    );
    the_check_says_what_it_built_with(&library);

    library.tree.edit("packet.h", "int longest;", "long longest;");
    for file in ["packet.h", "packet.c"] {
        library.tree.edit(file, "size_t size)", "int size)");
    }
    let error = library.build(&export, 22, Sanitizer::Address).unwrap_err().to_string();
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
    let without_helpers = "echo 'cannot find required auxiliary files'; exit 1\n";
    let files =
        [("configure.ac", configure), ("Makefile.am", makefile), ("configure", without_helpers)];
    let library = Library::with_build(&files, &[]);
    let out = library.tree.root.with_file_name("the project");
    let export = library.export(&[&UPSTREAM[..], &["--out", out.to_str().unwrap()]].concat());
    assert!(export.crate_travels && export.packages.contains(&"automake".into()));
    assert_eq!(presubmit::faults(&out), [""; 0]);

    library.add_a_file();
    library.tree.edit("Makefile.am", "packet.c", "packet.c added.c");
    library.assert_lazy_store_works(&library.checked_build(&export, 19, Sanitizer::Undefined));
}

#[test]
fn a_meson_library_builds_for_coverage() {
    // It configures only with its tests off, and its archive is a thin one.
    let build = "project('packet', 'c')\nif get_option('tests')\nerror('no framework')\nendif\n\
        static_library('packet', 'packet.c', c_args: '-DPACKET_SEPARATOR=44')\n";
    let options = "option('tests', type: 'boolean', value: true)\n";
    let library =
        Library::with_build(&[("meson.build", build), ("meson_options.txt", options)], &[]);
    library.plant_seeds();
    let export = library.export(&UPSTREAM);
    assert!(library.tree.read("fuzz/oss-fuzz/packet/Dockerfile").contains("pip3 install meson"));

    library.add_a_file();
    library.tree.edit("meson.build", "'packet.c'", "'packet.c', 'added.c'");
    let out = library.checked_build(&export, 19, Sanitizer::Coverage);
    library.report(&out, "a,b");
    let tool = |name: &str| Command::new(format!("llvm-{name}-19")).dir(&out);
    tool("profdata").args(["merge", "-o", "profile", "default.profraw"]).read().unwrap();
    let export = ["export", "-format=lcov", "-instr-profile=profile", &library.parser];
    let lines = tool("cov").args(export).read().unwrap();
    let sources =
        Vec::from_iter(lines.lines().filter_map(|it| it.strip_prefix("SF:")).map(Path::new));
    let image = out.parent().unwrap();
    assert!(sources.iter().all(|file| file.starts_with(image) && file.is_file()), "{sources:?}");
    assert!(
        lines.contains("FNDA:1,packet_parse\n") && lines.contains("FNDA:1,packet_added\n"),
        "{lines}"
    );
}

#[test]
fn a_plain_folder_builds_and_follows_a_new_file() {
    let library = Library::with_build(&[], &["--define", "PACKET_SEPARATOR=44"]);
    let export = library.export(&UPSTREAM);
    library.add_a_file();
    library.assert_lazy_store_works(&library.checked_build(&export, 22, Sanitizer::Address));
}

#[test]
fn a_build_command_builds_for_fuzz_introspector_with_packages_that_ubuntu_has() {
    let source = "char *crypt(const char *, const char *);\nchar *packet_sealed(void) { return crypt(\"a\", \"bc\"); }\n";
    // It fails once the library is there.
    let command = "$CC -DPACKET_SEPARATOR=44 -shared -fPIC *.c -lcrypt -o libpacket.so && false";
    let library = Library::with_build(&[("sealed.c", source)], &["--build-cmd", command]);
    let tree = &library.tree;
    let debian = r#"case $1 in --search) echo "libseal62-dev:amd64: $2" ;; *) echo 'libseal-dev (= 1),' ;; esac"#;
    let export = [&["oss-fuzz", "--ubuntu", "24.04"], &UPSTREAM[..]].concat();
    tree.tool(&export).env("PATH", tree.path_with(&["dpkg-query"], debian)).assert().success();
    let dockerfile = tree.read("fuzz/oss-fuzz/packet/Dockerfile");
    assert!(dockerfile.contains("base-builder-rust:ubuntu-24-04\n"), "{dockerfile}");
    assert!(
        dockerfile.contains("satisfy -y --no-install-recommends 'libseal62-dev | libseal-dev'"),
        "{dockerfile}"
    );
    assert!(
        tree.read("fuzz/oss-fuzz/packet/project.yaml").contains("base_os_version: ubuntu-24-04")
    );
    let export = library.export(&[&export[1..], &["--package", "libother-dev"]].concat());
    assert_eq!(export.packages, ["libother-dev", "pkg-config"]);
    assert_eq!(presubmit::faults(&export.folder), [""; 0]);

    library.add_a_file();
    let out = library.build(&export, 22, Sanitizer::Introspector).unwrap();
    let outline =
        fs::read_to_string(out.with_file_name("src").join(format!("{}.c", library.parser)));
    assert!(outline.unwrap().contains("intelligen_call_packet_parse(data, 0);"));
    let symbols = Command::new("llvm-nm-22").arg("--defined-only").arg(out.join(&library.parser));
    let symbols = symbols.read().unwrap();
    for name in ["LLVMFuzzerTestOneInput", "intelligen_call_packet_parse", "packet_added"] {
        assert!(symbols.contains(&format!(" {name}\n")), "{name}");
    }
    let bitcode = fs::read(out.with_file_name("work/library/bitcode-0")).unwrap();
    assert!(bitcode.starts_with(b"BC") && out.join("lib/libcrypt.so.1").exists());
}

#[test]
fn a_make_library_builds_for_clusterfuzzlite_and_bad_exports_are_refused() {
    // Its first target only helps, its compiler has a path, and clang refuses two of its options.
    let makefile = "CC = /usr/bin/gcc\nCFLAGS = -O2 -DNDEBUG -fsched-spec-load -fexec-charset=ISO-8859-1 -DPACKET_SEPARATOR=44\n\
        help:\n\t@echo make all\nall: libpacket.a\nlibpacket.a: packet.o\n\tar rcs $@ $^\n";
    let library = Library::with_build(&[("Makefile", makefile)], &[]);
    missing_and_hostile_facts_are_refused_or_stay_data(&library);
    edits_survive_and_noisy_harnesses_stay_behind(&library);

    let export = library.export(&["--clusterfuzzlite"]);
    assert_eq!(library.tree.read(".clusterfuzzlite/project.yaml"), "language: c\n");
    the_workflows_build_prune_and_keep_their_artifacts_apart(&library.tree);
    library.plant_seeds();
    library.add_a_file();
    library.tree.edit("Makefile", "packet.o", "packet.o added.o");
    let out = library.checked_build(&export, 19, Sanitizer::Address);
    library.assert_lazy_store_works(&out);
    reports_say_what_clusterfuzz_reads(&library, &out);
    only_harmless_seeds_are_shipped_and_the_check_loads_them(&library, export, &out);
}

fn the_workflows_build_prune_and_keep_their_artifacts_apart(tree: &Tree) {
    let workflows = tree.linted_workflows();
    let with = |part: &'static str| workflows.iter().filter(move |text| text.contains(part));
    assert_eq!(with("upload-build: true").filter(|it| it.contains("  push:")).count(), 1);
    assert_eq!(with("mode: prune").count(), 1);
    for mode in ["mode: code-change", "mode: batch"] {
        for only in ["sanitizer: [address]", "sanitizer: [undefined]"] {
            assert_eq!(with(mode).filter(|text| text.contains(only)).count(), 1, "{mode}, {only}");
        }
    }
}

fn reports_say_what_clusterfuzz_reads(library: &Library, out: &Path) {
    for (input, part) in [
        ("overflow", "heap-buffer-overflow"),
        ("overflow", "packet.c:"),
        ("assert", "Assertion `hash != "),
        ("large", "it got no block"),
    ] {
        let report = library.report(out, input);
        assert!(report.contains(part), "no {part:?} in:\n{report}");
    }
    let report = library.report(out, "leak");
    let frames = report.lines().filter(|line| line.trim_start().starts_with('#'));
    let mut functions = frames.filter_map(|line| line.split(" in ").nth(1)?.split(' ').next());
    let skipped = ["__libc_", "__interceptor_", "realloc"];
    let top = functions.find(|name| !skipped.iter().any(|start| name.starts_with(start)));
    assert_eq!(top, Some("packet_parse"), "{report}");
}

fn only_harmless_seeds_are_shipped_and_the_check_loads_them(
    library: &Library,
    mut export: Export,
    out: &Path,
) {
    let Library { tree, parser, .. } = library;
    let archive = out.join(format!("{parser}_seed_corpus.zip"));
    assert_eq!(Command::new("unzip").arg("-Z1").arg(&archive).read().unwrap(), "a,b\n");

    let seed = tree.root.join(format!("fuzz/regression/{parser}/exit"));
    Command::new("zip").arg("-j").arg(archive).arg(seed).read().unwrap();
    export.fuzzers.retain(|fuzzer| fuzzer.name == *parser);
    let faults = faults(&export, out, Sanitizer::Address);
    assert!(faults.concat().contains("fuzz target exited"), "{faults:?}");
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
}

fn edits_survive_and_noisy_harnesses_stay_behind(library: &Library) {
    let Library { tree, lazy, .. } = library;
    let folder = library.export(&UPSTREAM).folder;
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
    let check_with_engines = |script: &str| {
        let path = tree.path_with(&["docker", "podman"], script);
        tree.tool(&[&["oss-fuzz", "--check"], &UPSTREAM[..]].concat()).env("PATH", path).assert()
    };
    check_with_engines(r#"[ "$1" != run ] || { echo "$@"; exit 1; }"#)
        .code(1)
        .stdout(contains("docker and OSS-Fuzz's own image"))
        .stderr(contains("--env=SANITIZER=address"));

    let _turn = tree.take_check_dir();
    check_with_engines("exit 1")
        .success()
        .stdout(contains("The check passed"))
        .stdout(contains("not the image itself"));
}
