//! The library as it is now, captured again only where that could give another.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::{Context, Result};
use fs_err as fs;

use super::Pipeline;
use super::analysis::Analysis;
use super::stamps::{self, Stamps};
use crate::build_support::recipe;
use crate::capture::{self, BuildSystem, Fingerprints, Library};
use crate::project::GENERATED;
use crate::store;

impl Pipeline<'_> {
    /// The last capture, if what its build has read is the same. `is_strict` asks that all else is too.
    pub(super) fn library(&self, is_strict: bool) -> Result<Library> {
        let stamps = Stamps::load(self.project);
        if stamps.code != self.fingerprints.code {
            self.rouse_build_script()?;
        }
        let holds = |(then, library): &(Fingerprints, Library)| {
            // A build script may take its C from anywhere.
            let is_lasting = !matches!(library.build_system, BuildSystem::Cargo(_));
            then.layout == self.fingerprints.layout
                && stamps.ingredients == stamps::of_ingredients(library, &self.root)
                && library.generated.exists()
                && (!is_strict || is_lasting && then.everything == self.fingerprints.everything)
        };
        stamps.capture.clone().filter(holds).map_or_else(|| self.capture(), |it| Ok(it.1))
    }

    /// What a library is linked with follows from what it calls, so a new callee needs a new capture.
    pub(super) fn analysis(&self, library: Library) -> Result<Analysis> {
        let analysis = Analysis::of(library, &self.settings, &self.project.dir, self.toolchain)?;
        let foreign = analysis.facts.undefined().filter(|it| !capture::is_in_libc(it));
        let foreign = BTreeSet::from_iter(foreign.map(String::from));
        let stamps = Stamps::load(self.project);
        if stamps.capture.is_none_or(|it| it.0.code == self.fingerprints.code) {
            Stamps::update(self.project, |it| it.foreign = foreign)?;
        } else if !foreign.is_subset(&stamps.foreign) {
            return self.analysis(self.capture()?);
        }
        Ok(analysis)
    }

    /// Cargo sees only a file that has become newer, and an old copy that is moved back has not.
    fn rouse_build_script(&self) -> Result<()> {
        if let Ok(watched) = fs::File::open(self.project.dir.join(recipe::FILE)) {
            watched.set_modified(SystemTime::now())?;
        }
        Stamps::update(self.project, |it| it.code.clone_from(&self.fingerprints.code))
    }

    fn capture(&self) -> Result<Library> {
        let Self { project, root, fingerprints, .. } = self;
        let work = tempfile::tempdir().context("cannot make a temporary folder")?;
        let options = &self.settings.capture;
        let library = capture::capture(root, options, &project.dir, work.path(), self.toolchain)?;
        Stamps::update(project, |it| *it = Stamps::default())?;
        let generated = project.work_dir().join(GENERATED);
        store::empty_folder(&generated)?;
        for (file, _) in store::files_in(&library.generated) {
            let copy = generated.join(file.strip_prefix(&library.generated)?);
            store::write_atomically(&copy, &fs::read(&file)?)?;
        }
        let library = store::relocated(&library, &library.generated, &generated)?;
        Stamps::update(project, |it| {
            it.capture = Some((fingerprints.clone(), library.clone()));
            it.ingredients = stamps::of_ingredients(&library, root);
            it.code.clone_from(&fingerprints.code);
        })?;
        Ok(library)
    }
}
