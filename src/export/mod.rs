//! Exports a fuzz crate to OSS-Fuzz, ClusterFuzzLite or GitHub Actions.

pub mod check;
mod fuzzers;
pub mod image;
mod installation;
mod output;
mod packages;
pub mod presubmit;
mod render;
pub mod runner;
mod upstream;
pub mod workflow;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use fuzzers::{Fuzzer, LeftOut};
use packages::Needs;
use upstream::Upstream;

use crate::emit::DEPENDENCY;
use crate::project::{CRATE_PARTS, Model, Project, REGRESSION};
use crate::repository::Repository;
use crate::store::Files;
use crate::toolchain::Toolchain;
use crate::{capture, console};

const LITE_DIR: &str = ".clusterfuzzlite";
/// Where a crate travels in the project's folder. OSS-Fuzz asks no licence header of files below `third_party`.
const TRAVELLING_CRATE: &str = "third_party/fuzz";
/// Dictionaries, options and lists of calls, named as `$OUT` has them.
const COMPANIONS: &str = "fuzzers";

/// The options of `oss-fuzz`, whose help says what each means.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Options {
    pub out: Option<PathBuf>,
    pub repo: Option<String>,
    pub contact: Option<String>,
    pub homepage: Option<String>,
    pub name: Option<String>,
    pub clusterfuzzlite: bool,
    pub include: Vec<String>,
    pub all: bool,
    pub packages: Vec<String>,
    pub ubuntu: image::Ubuntu,
    pub copy_crate: bool,
    pub force: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Export {
    pub name: String,
    /// Holds `project.yaml`, `Dockerfile` and `build.sh`.
    pub folder: PathBuf,
    /// The folder that the image gets as `$SRC/NAME`.
    pub repository: PathBuf,
    pub is_clusterfuzzlite: bool,
    /// Whether the fuzz crate is copied into `folder`, rather than taken from the repository.
    pub crate_travels: bool,
    /// Whether a clone has the seeds as they are here.
    pub has_seeds: bool,
    /// OSS-Fuzz is to build it with MemorySanitizer too.
    pub checks_memory: bool,
    /// The image that the Dockerfile starts from.
    pub image: String,
    /// As apt writes dependencies: `a | b` is either.
    pub packages: Vec<String>,
    pub fuzzers: Vec<Fuzzer>,
    pub left_out: Vec<LeftOut>,
}

pub struct Exporter<'a> {
    pub project: &'a Project,
    pub model: &'a Model,
    pub toolchain: &'a Toolchain,
    /// How `init` was told to build the library.
    pub capture: &'a capture::Options,
    pub options: &'a Options,
}

impl Exporter<'_> {
    /// Writes nothing of the export until all of it is known.
    pub fn export(&self) -> Result<Export> {
        let Self { project, model, options, .. } = *self;
        let repository = Repository::around(model.library.home());
        ensure!(
            model.library.root.starts_with(&repository.top),
            "the C is in {}, outside your repository; run `init` and `oss-fuzz` in a clone of that crate, or vendor it",
            model.library.root.display()
        );
        let name = upstream::project_name(options.name.as_deref(), &model.library.name)?;
        let upstream = (!options.clusterfuzzlite)
            .then(|| Upstream::of(&repository, model.library.home(), options))
            .transpose()?;
        let needs = Needs::of(&model.library, &options.packages, self.toolchain)?;
        let (fuzzers, left_out) = fuzzers::choose(self)?;
        self.warn_of_local_paths(&repository.top);

        let is_inside = project.dir.starts_with(&repository.top);
        let crate_travels = !is_inside
            || options.copy_crate
            || !(options.clusterfuzzlite || repository.has_committed(&project.dir, &CRATE_PARTS));
        let has_seeds = is_inside
            && project.dir.join(REGRESSION).exists()
            && repository.has_committed(&project.dir, &[REGRESSION]);
        let folder = match &options.out {
            _ if options.clusterfuzzlite => repository.top.join(LITE_DIR),
            Some(out) => capture::normalized(&std::path::absolute(out)?),
            None => project.dir.join("oss-fuzz").join(&name),
        };
        let export = Export {
            name,
            folder,
            repository: repository.top,
            is_clusterfuzzlite: options.clusterfuzzlite,
            crate_travels,
            has_seeds,
            checks_memory: fuzzers::suit_memory_sanitizer(self)?,
            image: image::base(options),
            packages: needs.packages,
            fuzzers,
            left_out,
        };

        let mut files = render::project_files(self, &export, upstream.as_ref(), needs.meson)?;
        for fuzzer in &export.fuzzers {
            files.extend(below(COMPANIONS, fuzzers::companions(self, fuzzer)));
        }
        if crate_travels {
            let mut travelling = crate_files(&project.dir)?;
            self.redirect_bindings(&export, &mut travelling)?;
            files.extend(below(TRAVELLING_CRATE, travelling));
        }
        let mut files = below(&export.folder, files);
        if options.clusterfuzzlite {
            files.extend(below(export.repository.join(".github/workflows"), render::workflows()?));
        }
        output::write(project, &export.folder, &files, options.force)?;
        Ok(export)
    }

    /// Points a travelling crate to where the image has the `-sys` crate.
    fn redirect_bindings(&self, export: &Export, files: &mut Files) -> Result<()> {
        let library = &self.model.library;
        let manifest =
            files.get_mut(Path::new("Cargo.toml")).filter(|_| library.bindings.is_some());
        let Some(manifest) = manifest else { return Ok(()) };
        let clone = match export.is_clusterfuzzlite {
            true => PathBuf::from("../../.."),
            false => Path::new("../..").join(&export.name),
        };
        let path = clone.join(library.root.strip_prefix(&export.repository)?);
        let mut document: toml_edit::DocumentMut = String::from_utf8_lossy(manifest).parse()?;
        document["dependencies"][DEPENDENCY]["path"] = toml_edit::value(&*path.to_string_lossy());
        *manifest = document.to_string().into_bytes();
        Ok(())
    }

    fn warn_of_local_paths(&self, repository: &Path) {
        let Model { library, api, .. } = self.model;
        let is_elsewhere = |path: &&Path| {
            ![repository, &self.project.dir, "/usr".as_ref()]
                .iter()
                .any(|dir| path.starts_with(dir))
        };
        let sources = library.units.iter().map(|unit| unit.source.as_path()).filter(is_elsewhere);
        let by_path = api
            .prelude
            .lines()
            .filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"'));
        if let Some(file) =
            sources.chain(by_path.map(Path::new).filter(|path| path.is_absolute())).next()
        {
            console::warn(format!(
                "the crate names {}, which the image will not have at that path",
                file.display()
            ));
        }
    }
}

fn below(dir: impl AsRef<Path>, files: Files) -> Files {
    files.into_iter().map(|(path, content)| (dir.as_ref().join(path), content)).collect()
}

fn crate_files(dir: &Path) -> Result<Files> {
    let mut files = Files::new();
    for part in CRATE_PARTS.map(|part| dir.join(part)).iter().filter(|part| part.exists()) {
        for entry in walkdir::WalkDir::new(part).follow_links(true) {
            let path = entry?.into_path();
            if path.is_file() {
                let content =
                    fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
                files.insert(path.strip_prefix(dir)?.to_owned(), content);
            }
        }
    }
    Ok(files)
}
