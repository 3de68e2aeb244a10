//! A fuzz crate for `tests/libraries/probe`, from the real scaffold and a harness written for the tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cargo_intelligen::build_support::harnesses::LAZY_PAYLOAD;
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::capture::{BuildSystem, Language, Library, Unit};
use cargo_intelligen::process::Command;
use cargo_intelligen::project::Project;
use cargo_intelligen::scaffold;
use cargo_intelligen::store::write_atomically;
use cargo_intelligen::toolchain::Toolchain;

const CALLS: &str = "#include <stdint.h>\n#include <probe.h>\n\
    void intelligen_call_probe(const uint64_t *arguments, uint64_t *result) { probe((const char *)arguments[0]); }\n";
const TARGET: &str = "#![no_main]
// `run` calls fence::arm.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    harness::run(input);
    intelligen_runtime::heap::uncover_leaks();
});
";

pub struct Probe {
    pub root: PathBuf,
    pub project: Project,
}

/// What a process did.
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Probe {
    /// The one that most tests share, built in this variant.
    pub fn built(variant: Variant) -> &'static Self {
        static SHARED: OnceLock<Probe> = OnceLock::new();
        let probe = SHARED.get_or_init(|| Self::write("a $name that's awkward"));
        probe.build(variant).unwrap();
        probe
    }

    /// Under the target folder, so that the crate's dependencies stay built between test runs.
    pub fn write(name: &str) -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated-crate").join(name);
        let project = Project { dir: root.join("fuzz") };
        let mut units = Vec::new();
        let flags =
            ["-I", root.to_str().unwrap(), r#"-DGREETING="it's $HOME""#].map(String::from).to_vec();
        for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/libraries/probe"))
            .unwrap()
            .flatten()
        {
            let source = root.join(entry.file_name());
            update(&source, &fs::read(entry.path()).unwrap());
            let language = match source.extension().unwrap().to_str() {
                Some("c") => Language::C,
                Some("cpp") => Language::Cxx,
                _ => continue,
            };
            units.push(Unit { source, language, flags: flags.clone() });
        }
        let library = Library {
            name: "probe".into(),
            generated: project.dir.join("generated"),
            build_system: BuildSystem::Folder,
            build_root: root.clone(),
            root: root.clone(),
            units,
            public_headers: vec![root.join("probe.h")],
            header_flags: flags,
            link_flags: vec!["-lm".into()],
            ..Library::default()
        };
        let mut files =
            scaffold::files(&library, &project.dir, &["plain", "hooked"], &[], None).unwrap();
        files.insert("c/calls.c".into(), CALLS.into());
        files.insert("src/lib.rs".into(), include_str!("harness.rs.in").into());
        files.insert("../Cargo.toml".into(), "[workspace]\n".into());
        files.insert("fuzz_targets/plain.rs".into(), TARGET.into());
        files
            .insert("fuzz_targets/hooked.rs".into(), format!("{TARGET}// {LAZY_PAYLOAD}\n").into());
        files.iter().for_each(|(path, content)| update(&project.dir.join(path), content));
        Self { root, project }
    }

    /// For a test whose flags need a build of the shims of its own. Gives cargo's configuration.
    pub fn spare_optimising(&self) -> PathBuf {
        let plain = |it| format!("[profile.release.package.intelligen-{it}]\nopt-level = 0\n");
        let config = self.root.join(".cargo/config.toml");
        update(&config, ["build", "runtime"].map(plain).concat().as_bytes());
        config
    }

    pub fn build(&self, variant: Variant) -> anyhow::Result<()> {
        builder::build(&self.project, variant, &Toolchain::find()?)
    }

    pub fn harness(&self, variant: Variant) -> Command {
        Command::new(builder::binary(&self.project, variant, "plain"))
    }
}

fn update(path: &Path, content: &[u8]) {
    if fs::read(path).ok().as_deref() != Some(content) {
        write_atomically(path, content).unwrap();
    }
}

pub fn run(command: Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Runs these inputs in one process.
pub fn replay(harness: Command, inputs: &[&str]) -> Ran {
    let dir = tempfile::tempdir().unwrap();
    let files = inputs.iter().enumerate().map(|(index, input)| {
        let file = dir.path().join(index.to_string());
        fs::write(&file, input).unwrap();
        file
    });
    // Looking for a leak after an input would run it twice. The check at exit remains.
    run(harness.arg("-detect_leaks=0").args(files))
}

impl Ran {
    /// The output of a process that ended well.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}\n{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails_with(&self, parts: &[&str]) {
        assert_ne!(self.status, Some(0), "{}", self.stderr);
        parts.iter().for_each(|part| {
            assert!(self.stderr.contains(part), "no {part:?} in:\n{}", self.stderr)
        });
    }
}
