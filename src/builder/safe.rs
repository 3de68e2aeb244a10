//! The workspace in which a safe API's harness is built. It names this machine's paths, so it lies among what can be made again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cargo_metadata::Message;
use cargo_metadata::diagnostic::{DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::semver::{Version, VersionReq};
use fs_err as fs;
use toml::{Table, Value};

use super::compilers::{script, with_compilers, write_if_changed};
use super::{Cargo, Variant, backdate_shims, binary, copy_out};
use crate::capture::Wrapper;
use crate::capture::cargo::patches;
use crate::project::{Project, SAFE_API};
use crate::toolchain::Toolchain;
use crate::{console, scaffold, store};

/// `compiler.sh` knows it by this name.
const PACKAGE: &str = "safe-api";
const PROBE: &str = "probe.rs";
const TEST: &str = "reproducer.rs";
const RUSTDOC: &str = "#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec \"${INTELLIGEN_RUSTDOC:-rustdoc}\" \"$@\" -Zunstable-options --output-format=json --cap-lints=allow\n";

pub struct Workspace<'a> {
    project: &'a Project,
    toolchain: &'a Toolchain,
    wrapper: Wrapper,
    dir: PathBuf,
}

fn folder(project: &Project) -> PathBuf {
    project.work_dir().join("safe")
}

pub fn harness_file(project: &Project) -> PathBuf {
    project.dir.join(format!("fuzz_targets/{SAFE_API}.rs"))
}

impl<'a> Workspace<'a> {
    pub fn write(
        project: &'a Project,
        wrapper: &Wrapper,
        toolchain: &'a Toolchain,
    ) -> Result<Self> {
        let it = Self { project, toolchain, wrapper: wrapper.clone(), dir: folder(project) };
        let (ours, lock) = scaffold::manifest_and_lock()?;
        let mut files = scaffold::shims();
        files.insert("Cargo.toml".into(), it.manifest(ours, &lock).to_string().into());
        files.insert(
            "build.rs".into(),
            b"fn main() {\n    intelligen_build::build_for_rust();\n}\n".into(),
        );
        for (path, content) in files {
            write_if_changed(&it.dir.join(path), &content)?;
        }
        backdate_shims(&it.dir)?;
        store::write_atomically(
            &it.dir.join("Cargo.lock"),
            it.versions(lock).to_string().as_bytes(),
        )?;
        store::save(&it.dir.join("wrapper.json"), wrapper)?;
        Ok(it)
    }

    /// `None` if the crate has no such harness.
    pub fn open(project: &'a Project, toolchain: &'a Toolchain) -> Result<Option<Self>> {
        let dir = folder(project);
        let wrapper =
            store::load(&dir.join("wrapper.json"))?.filter(|_| harness_file(project).exists());
        Ok(wrapper.map(|wrapper| Self { project, toolchain, wrapper, dir }))
    }

    /// Our own packages are set as in the fuzz crate, so that both share their builds.
    fn manifest(&self, mut manifest: Table, lock: &Table) -> Table {
        let (harness, name) = (harness_file(self.project).to_string_lossy().into_owned(), SAFE_API);
        let own = toml::toml! {
            [package]
            name = PACKAGE
            version = "0.0.0"
            edition = "2021"
            [[bin]]
            name = name
            path = harness
            [[bin]]
            name = "probe"
            path = PROBE
            [[example]]
            name = "reproducer"
            path = TEST
        };
        manifest.retain(|key, _| !["lib", "features"].contains(&key));
        manifest.extend(own);
        manifest.extend(patches(&self.wrapper.workspace).map(|it| ("patch".to_owned(), it)));
        if let Value::Table(dependencies) = &mut manifest["dependencies"] {
            dependencies.remove("arbitrary");
            dependencies.extend(self.wrapper.dependencies.clone());
        }
        if let Value::Table(release) = &mut manifest["profile"]["release"] {
            release.insert("debug".into(), 1.into());
            for name in packages(lock).filter_map(|it| it["name"].as_str()) {
                let Value::Table(settings) = &mut release["package"] else { continue };
                if let Value::Table(own) = settings.entry(name).or_insert(Table::new().into()) {
                    own.insert("debug".into(), false.into());
                }
            }
        }
        manifest
    }

    /// The user's versions of their dependencies and ours of the runtime's. Of two that cargo would unify, the later.
    fn versions(&self, ours: Table) -> Table {
        let theirs = fs::read_to_string(self.wrapper.workspace.join("Cargo.lock")).ok();
        let Some(mut lock) = theirs.and_then(|it| it.parse::<Table>().ok()) else { return ours };
        let replaces = |ours: &Value, theirs: &Value| {
            let [version, known] =
                [ours, theirs].map(|it| it.get("version")?.as_str()?.parse::<Version>().ok());
            let suits = |(version, known)| {
                VersionReq::parse(&format!("{known}")).is_ok_and(|it| it.matches(&version))
            };
            ours.get("name") == theirs.get("name") && version.zip(known).is_some_and(suits)
        };
        let kept = Vec::from_iter(
            packages(&lock).filter(|it| !packages(&ours).any(|own| replaces(own, it))),
        );
        let added = packages(&ours).filter(|it| !kept.iter().any(|known| replaces(known, it)));
        let all = Vec::from_iter(kept.iter().copied().chain(added).cloned());
        lock.insert("package".into(), all.into());
        lock
    }

    fn cargo(&self, arguments: &[&str]) -> Result<Cargo> {
        let mut cargo = Cargo::start(self.project, &self.dir, arguments, self.toolchain)?;
        // In the target folder, since another path would make cargo build the C again.
        let tools = cargo.target_dir.join("intelligen-compilers");
        let command = with_compilers(cargo.command, &tools, self.toolchain)?
            .env("INTELLIGEN_INSTRUMENTED_DIR", cargo.target_dir.join(&cargo.host))
            // `rustc.sh` goes by this, and the user's configuration would win over the manifest.
            .env("CARGO_PROFILE_RELEASE_DEBUG", "1")
            .env("RUSTC_WRAPPER", script(tools.join("rustc"), include_str!("rustc.sh"))?)
            .env("INTELLIGEN_RUSTDOC", std::env::var_os("RUSTDOC").unwrap_or_default())
            .env("RUSTDOC", script(tools.join("rustdoc"), RUSTDOC)?);
        cargo.command =
            self.wrapper.variables.iter().fold(command, |command, name| command.env(name, "1"));
        Ok(cargo)
    }

    /// Few build scripts tell cargo of their C files, so the one of `package` is made to run again when `stamp` is new.
    pub fn follow_c(&self, package: &str, stamp: &str) -> Result<()> {
        let file = self.dir.join("c.stamp");
        if fs::read_to_string(&file).is_ok_and(|it| it != stamp) {
            let cargo = self.cargo(&[])?;
            cargo.clean(package, &cargo.target_dir)?;
        }
        store::write_atomically(&file, stamp.as_bytes())
    }

    /// What rustdoc says of the wrapper, as JSON.
    pub fn documentation(&self) -> Result<Vec<u8>> {
        console::status("Reading", format!("the safe API of {}", self.wrapper.package));
        self.document(&self.wrapper.package, &self.wrapper.name)
    }

    /// The same of one of its dependencies, whose package is nearly always named like its library.
    pub fn documentation_of(&self, name: &str) -> Option<Vec<u8>> {
        [name.replace('_', "-"), name.into()]
            .iter()
            .find_map(|package| self.document(package, name).ok())
    }

    fn document(&self, package: &str, name: &str) -> Result<Vec<u8>> {
        let cargo = self.cargo(&["doc", "--lib", "--no-deps", "--package", package])?;
        if let Err(error) = cargo.run()?.1 {
            bail!("rustdoc cannot read {package}; `cargo doc` should show why\n{error}");
        }
        Ok(fs::read(cargo.target_dir.join(&cargo.host).join(format!("doc/{name}.json")))?)
    }

    /// The first error on each line of `source` that has one.
    pub fn check(&self, source: &str) -> Result<BTreeMap<usize, String>> {
        let cargo = self.cargo(&["check", "--bin", "probe"])?;
        fs::write(self.dir.join(PROBE), source)?;
        let (messages, outcome) = cargo.run()?;
        let mut errors = BTreeMap::new();
        for message in messages {
            let Message::CompilerMessage(said) = message else { continue };
            let spans =
                said.message.spans.iter().filter(|_| said.message.level == DiagnosticLevel::Error);
            if let Some(line) = spans.filter(|it| it.is_primary).find_map(line_in_probe) {
                errors.entry(line).or_insert(said.message.message);
            }
        }
        match outcome {
            Err(error) if errors.is_empty() => {
                bail!("the harness for the safe API does not build\n{error}")
            }
            _ => Ok(errors),
        }
    }

    pub fn build(&self) -> Result<()> {
        let built = self.executable(
            &["build", "--bin", SAFE_API],
            || Ok(()),
            &binary(self.project, Variant::Address, SAFE_API),
        )?;
        built.or_else(|error| {
            bail!(
                "{} does not build; if the crate's API has changed, run `{}`\n{error}",
                harness_file(self.project).display(),
                self.project.command("init")
            )
        })
    }

    /// Builds a file of tests as `program`. An error in the file is the inner error.
    pub fn build_test(&self, source: &Path, program: &Path) -> Result<Result<(), String>> {
        let place = || fs::write(self.dir.join(TEST), fs::read(source)?);
        // For a target in `tests`, cargo would build the binaries too.
        self.executable(&["test", "--no-run", "--example", "reproducer"], place, program)
    }

    fn executable(
        &self,
        arguments: &[&str],
        prepare: impl Fn() -> std::io::Result<()>,
        copy: &Path,
    ) -> Result<Result<(), String>> {
        let cargo = self.cargo(arguments)?;
        prepare()?;
        let (messages, outcome) = cargo.run()?;
        if outcome.is_ok() {
            let is_asked_for = |name: &String| arguments.contains(&name.as_str());
            let built = messages.iter().find_map(|it| match it {
                Message::CompilerArtifact(artifact) if is_asked_for(&artifact.target.name) => {
                    artifact.executable.as_ref()
                }
                _ => None,
            });
            copy_out(built.context("cargo has built no program")?.as_std_path(), copy)?;
        }
        Ok(outcome)
    }
}

fn packages(lock: &Table) -> impl Iterator<Item = &Value> {
    let all = lock.get("package").and_then(Value::as_array).into_iter().flatten();
    all.filter(|it| it.get("name").and_then(Value::as_str).is_some_and(|name| !name.contains('{')))
}

/// An error in a macro is on the line that has used it.
fn line_in_probe(span: &DiagnosticSpan) -> Option<usize> {
    match &span.expansion {
        Some(expansion) if span.file_name != PROBE => line_in_probe(&expansion.span),
        _ => (span.file_name == PROBE).then_some(span.line_start),
    }
}
