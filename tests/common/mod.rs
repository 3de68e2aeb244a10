//! Runs the real tool on copies of the small libraries in `tests/libraries`.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod manual;

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use cargo_intelligen::project::{Model, Project};
use serde_json::Value;

/// The generated crates share their dependencies, which would otherwise be most of each test.
pub fn shared_target_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("fuzz-crates")
}

/// The same for builds under OSS-Fuzz's variables.
pub fn image_target_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("oss-fuzz")
}

/// A library in a folder of its own, removed when dropped.
pub struct Tree {
    pub root: PathBuf,
    _scratch: tempfile::TempDir,
}

impl Tree {
    /// A copy of this folder of the repository, such as `tests/libraries/stack`.
    pub fn copy_of(folder: &str) -> Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        let tree = Self::empty(&source.file_name().unwrap().to_string_lossy());
        let made_by_trying_it = |entry: &walkdir::DirEntry| {
            entry.depth() == 1 && ["fuzz", "target"].iter().any(|name| entry.file_name() == *name)
        };
        for entry in walkdir::WalkDir::new(&source)
            .into_iter()
            .filter_entry(|entry| !made_by_trying_it(entry))
        {
            let entry = entry.unwrap();
            let copy = tree.root.join(entry.path().strip_prefix(&source).unwrap());
            if entry.file_type().is_dir() {
                fs::create_dir_all(copy).unwrap();
            } else {
                fs::copy(entry.path(), copy).unwrap();
            }
        }
        tree
    }

    pub fn empty(name: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join(name);
        fs::create_dir(&root).unwrap();
        Self { root, _scratch: scratch }
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{file} has no {old}");
        self.write(file, text.replace(old, new));
    }

    pub fn git(&self, arguments: &[&str]) {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"];
        Command::new("git")
            .current_dir(&self.root)
            .args(identity)
            .args(arguments)
            .assert()
            .success();
    }

    /// Locks [`image_target_dir`]. Crates may have one name, so what cargo has of the last goes.
    pub fn take_image_target_dir(&self) -> fs::File {
        let (dir, fuzz) = (image_target_dir(), self.root.join("fuzz"));
        fs::create_dir_all(&dir).unwrap();
        let lock = fs::File::create(dir.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        let manifest: toml::Table = self.read("fuzz/Cargo.toml").parse().unwrap();
        let package = manifest["package"]["name"].as_str().unwrap();
        let clean = ["clean", "--release", "--package", package, "--target-dir"];
        Command::new(env!("CARGO")).current_dir(&fuzz).args(clean).arg(&dir).assert().success();
        lock
    }

    /// The same, and has `oss-fuzz --check` build there.
    pub fn take_check_dir(&self) -> fs::File {
        let link = self.root.join("fuzz/target/intelligen/check");
        if !link.is_symlink() {
            std::os::unix::fs::symlink(image_target_dir(), link).unwrap();
        }
        self.take_image_target_dir()
    }

    /// A `PATH` on which these programs are this shell script.
    pub fn path_with(&self, programs: &[&str], script: &str) -> String {
        use std::os::unix::fs::PermissionsExt;
        for path in programs.iter().map(|name| format!("../mocks/{name}")) {
            self.write(&path, format!("#!/bin/sh\n{script}\n"));
            fs::set_permissions(self.root.join(path), PermissionsExt::from_mode(0o755)).unwrap();
        }
        format!("{}/../mocks:{}", self.root.display(), std::env::var("PATH").unwrap())
    }

    /// The text of each GitHub workflow, once actionlint has passed them all.
    pub fn linted_workflows(&self) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(".github/workflows")).unwrap();
        let files = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
        let actionlint = which::which("actionlint").expect("scripts/setup --tests installs it");
        Command::new(actionlint).current_dir(&self.root).args(&files).assert().success();
        files.iter().map(|file| fs::read_to_string(file).unwrap()).collect()
    }

    /// Those of a SARIF file that has passed its schema, and what GitHub's code scanning asks besides.
    pub fn sarif_results(&self, file: &str) -> Vec<Value> {
        let mut metadata = cargo_metadata::MetadataCommand::new();
        let packages = metadata.current_dir(env!("CARGO_MANIFEST_DIR")).exec().unwrap().packages;
        let holder = packages.iter().find(|it| it.name == "serde-sarif").unwrap();
        let schema = holder.manifest_path.with_file_name("src/schema.json");
        cargo_intelligen::process::Command::new("jsonschema")
            .dir(&self.root)
            .args(["-i", file])
            .arg(schema)
            .read()
            .unwrap();

        let log: Value = serde_json::from_str(&self.read(file)).unwrap();
        let has = |value: &Value, pointer: &str| {
            let text = value.pointer(pointer).and_then(Value::as_str);
            assert!(text.is_some_and(|it| !it.is_empty()), "no {pointer} in {value:#}");
        };
        has(&log, "/$schema");
        let rules = log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
        let results = log["runs"][0]["results"].as_array().unwrap();
        for result in results {
            let rule = rules.iter().find(|rule| rule["id"] == result["ruleId"]).unwrap();
            for pointer in ["/shortDescription/text", "/fullDescription/text", "/help/text"] {
                has(rule, pointer);
            }
            has(result, "/message/text");
            has(result, "/partialFingerprints/primaryLocationLineHash");
            has(result, "/locations/0/physicalLocation/artifactLocation/uri");
        }
        results.clone()
    }

    /// `cargo intelligen` with these arguments, in the library's folder.
    /// A `run` does without its second look, which costs two more builds.
    pub fn tool(&self, arguments: &[&str]) -> Command {
        match arguments {
            ["run", rest @ ..] => self.plain_tool(&[&["run", "--no-second-look"], rest].concat()),
            _ => self.plain_tool(arguments),
        }
    }

    pub fn plain_tool(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-intelligen"));
        command.env("CARGO_TARGET_DIR", shared_target_dir());
        command.current_dir(&self.root).arg("intelligen").args(arguments);
        command
    }

    /// Makes a crate with a harness for each of the `entries`, and runs none.
    pub fn init_without_trial(&self, entries: &[&str]) -> (Project, Model) {
        let project = Project { dir: self.root.join("fuzz") };
        let entries = entries.iter().flat_map(|entry| ["--entry", entry]);
        self.tool(&["init", "--no-trial"]).args(entries).assert().success();
        let model = project.model().unwrap();
        (project, model)
    }

    /// The `--json` result of a command that ends with status 0 or 3.
    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.tool(arguments).arg("--json").output().unwrap();
        assert!(
            matches!(output.status.code(), Some(0 | 3)),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }
}
