//! Runs an export's `build.sh`: in OSS-Fuzz's image, or here under that image's variables.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::{Export, Options};
use crate::process::{self, Command};
use crate::project::Project;

const BUILDER: &str = "gcr.io/oss-fuzz-base/base-builder-rust";
const BASE_FLAGS: &str = "-O1 -fno-omit-frame-pointer -gline-tables-only -Wno-error=incompatible-function-pointer-types \
    -Wno-error=int-conversion -Wno-error=deprecated-declarations -Wno-error=implicit-function-declaration \
    -Wno-error=implicit-int -Wno-error=unknown-warning-option -Wno-error=vla-cxx-extension \
    -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION";
const UNDEFINED_CHECKS: &str = "array-bounds,bool,builtin,enum,function,integer-divide-by-zero,null,object-size,\
    return,returns-nonnull-attribute,shift,signed-integer-overflow,unreachable,vla-bound,vptr";

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Ubuntu {
    #[default]
    Focal,
    Noble,
}

/// The builds that OSS-Fuzz makes of a project.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sanitizer {
    Address,
    Undefined,
    Memory,
    Coverage,
    Introspector,
}

impl Sanitizer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Undefined => "undefined",
            Self::Memory => "memory",
            Self::Coverage => "coverage",
            Self::Introspector => "introspector",
        }
    }
}

pub(super) fn base(options: &Options) -> String {
    let tag = match options.ubuntu {
        Ubuntu::Noble => "ubuntu-24-04",
        Ubuntu::Focal if options.clusterfuzzlite => "v1",
        Ubuntu::Focal => "latest",
    };
    format!("{BUILDER}:{tag}")
}

/// Only the image's own clang is sure to have it.
fn has_libcxx(clang: &Path) -> bool {
    let check = ["-stdlib=libc++", "-include", "string", "-fsyntax-only", "-x", "c++", "/dev/null"];
    Command::new(clang).args(check).read().is_ok()
}

/// The image's variables, with or without its `-stdlib=libc++`.
fn variables(sanitizer: Sanitizer, uses_libcxx: bool) -> Vec<(&'static str, String)> {
    let (flags, for_c, for_rust) = match sanitizer {
        Sanitizer::Address => {
            ("-fsanitize=address -fsanitize-address-use-after-scope -fsanitize=fuzzer-no-link".into(), "", "-Zsanitizer=address")
        }
        Sanitizer::Undefined => (
            format!(
                "-fsanitize={UNDEFINED_CHECKS},unsigned-integer-overflow -fno-sanitize-recover={UNDEFINED_CHECKS} -fsanitize=fuzzer-no-link"
            ),
            "-fno-sanitize=function",
            "",
        ),
        Sanitizer::Memory => (
            "-fsanitize=memory -fsanitize-memory-track-origins -fsanitize=fuzzer-no-link".into(),
            "",
            "-Zsanitizer=memory",
        ),
        Sanitizer::Coverage => (
            "-fprofile-instr-generate -fcoverage-mapping -pthread -Wl,--no-as-needed -Wl,-ldl -Wl,-lm \
             -Wno-unused-command-line-argument"
                .into(),
            "",
            "-Cinstrument-coverage -C link-arg=-lc++",
        ),
        Sanitizer::Introspector => {
            ("-O0 -flto -fno-inline-functions -fuse-ld=gold -Wno-unused-command-line-argument -g".into(), "", "")
        }
    };
    // Outside the image, libFuzzer itself may be built for libstdc++.
    let (for_cxx, for_engine) =
        if uses_libcxx { (" -stdlib=libc++", " -lc++ -lstdc++") } else { ("", "") };
    vec![
        ("CFLAGS", format!("{BASE_FLAGS} {flags} {for_c}")),
        ("CXXFLAGS", format!("{BASE_FLAGS} {flags}{for_cxx}")),
        ("RUSTFLAGS", format!("--cfg fuzzing -Cdebuginfo=1 -Cforce-frame-pointers {for_rust}")),
        ("LIB_FUZZING_ENGINE", format!("-fsanitize=fuzzer{for_engine}")),
    ]
}

/// What tells the image which build to make.
fn choices(sanitizer: Sanitizer) -> [(&'static str, &'static str); 4] {
    [
        ("SANITIZER", sanitizer.name()),
        ("FUZZING_ENGINE", "libfuzzer"),
        ("FUZZING_LANGUAGE", "c"),
        ("ARCHITECTURE", "x86_64"),
    ]
}

pub enum Builder {
    /// Docker or Podman, which has the real image.
    Container(PathBuf),
    Local {
        clang: PathBuf,
        /// Cargo's, kept between builds.
        target_dir: PathBuf,
    },
}

impl Builder {
    /// An engine that has the image already. Nothing is pulled.
    pub fn container(export: &Export) -> Option<Self> {
        let has_image = |engine: &PathBuf| {
            Command::new(engine).args(["image", "inspect", &export.image]).read().is_ok()
        };
        ["docker", "podman"].into_iter().flat_map(which::which).find(has_image).map(Self::Container)
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Container(engine) => format!("{} and OSS-Fuzz's own image", engine.display()),
            Self::Local { clang, .. } => {
                format!("{} under the image's variables, not the image itself", clang.display())
            }
        }
    }

    /// Builds in the empty folder `dir`, and gives the `$OUT` there.
    pub fn build(
        &self,
        project: &Project,
        export: &Export,
        sanitizer: Sanitizer,
        dir: &Path,
    ) -> Result<PathBuf> {
        let [src, work, out] = ["src", "work", "out"].map(|name| dir.join(name));
        [&src, &work, &out].into_iter().try_for_each(fs::create_dir_all)?;
        let command = match self {
            Self::Container(engine) => {
                let tag = format!("intelligen-check/{}", export.name);
                let context =
                    if export.is_clusterfuzzlite { &export.repository } else { &export.folder };
                Command::new(engine)
                    .args(["build", "--tag", &tag, "--file"])
                    .arg(export.folder.join("Dockerfile"))
                    .arg(context)
                    .read()?;
                let settings =
                    choices(sanitizer).map(|(name, value)| format!("--env={name}={value}"));
                let volume = format!("--volume={}:/out", out.display());
                Command::new(engine)
                    .args(["run", "--rm", &volume])
                    .args(settings)
                    .args([&tag, "compile"])
            }
            Self::Local { clang, target_dir } => {
                let clone = src.join(&export.name);
                let ours = ["target", "corpus", "artifacts", "oss-fuzz"]
                    .map(|name| project.dir.join(name));
                let left_behind =
                    [&ours[..], &[export.repository.join(".git"), dir.to_owned()]].concat();
                copy_tree(&export.repository, &clone, &left_behind)?;
                copy_tree(&export.folder, &src, &[])?;
                if export.crate_travels {
                    crate::builder::backdate_shims(&src.join(super::TRAVELLING_CRATE))?;
                }
                let cxx = clang.with_file_name(
                    clang
                        .file_name()
                        .unwrap_or_default()
                        .to_string_lossy()
                        .replacen("clang", "clang++", 1),
                );
                let places = [
                    ("SRC", &src),
                    ("WORK", &work),
                    ("OUT", &out),
                    ("CC", clang),
                    ("CXX", &cxx),
                    ("CARGO_TARGET_DIR", target_dir),
                ];
                let bash = Command::new("bash").arg("-eux").arg(src.join("build.sh")).dir(clone);
                let bash =
                    places.into_iter().fold(bash, |bash, (name, value)| bash.env(name, value));
                let uses_libcxx = project.model()?.api.cxx.is_some() && has_libcxx(clang);
                let settings = variables(sanitizer, uses_libcxx)
                    .into_iter()
                    .chain(choices(sanitizer).map(|(name, value)| (name, value.into())));
                settings.fold(bash, |bash, (name, value)| bash.env(name, value))
            }
        };
        let output = command.expression().stderr_to_stdout().stdout_capture().run()?;
        if !output.status.success() {
            bail!(
                "build.sh failed for {}:\n{}",
                sanitizer.name(),
                process::tail(&String::from_utf8_lossy(&output.stdout))
            );
        }
        Ok(out)
    }
}

/// Keeps the files' times, by which make and cargo decide what to renew.
fn copy_tree(from: &Path, to: &Path, left_behind: &[PathBuf]) -> Result<()> {
    for entry in walkdir::WalkDir::new(from)
        .into_iter()
        .filter_entry(|entry| !left_behind.iter().any(|it| it == entry.path()))
    {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from)?);
        let copied = match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(&copy),
            kind if kind.is_symlink() => {
                std::os::unix::fs::symlink(fs::read_link(entry.path())?, &copy)
            }
            kind if kind.is_file() => {
                let modified = entry.metadata()?.modified()?;
                fs::copy(entry.path(), &copy)
                    .and_then(|_| fs::File::open(&copy)?.set_modified(modified))
            }
            _ => Ok(()),
        };
        copied.with_context(|| format!("cannot copy {}", entry.path().display()))?;
    }
    Ok(())
}
