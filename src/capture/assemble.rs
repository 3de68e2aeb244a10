//! From the records of a build to a [`Library`].

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::headers::Arranger;
use super::public::Evidence;
use super::record::{Compilation, Log, Recorder};
use super::relocate::{Relocator, Transient};
use super::select::{Selection, Selector};
use super::tree::{distinct, files_below};
use super::{
    BuildSystem, Job, Language, Library, direct, fuzzing_mode, header_only, headerless, headers,
    linking, naming, products, scan, unseen,
};
use crate::console;

/// A build that has run under a [`Recorder`].
pub struct Build {
    pub system: BuildSystem,
    /// The folder of the build file, in the user's tree.
    pub root: PathBuf,
    /// The folders that it wrote in, which are searched for libraries.
    pub transients: Vec<Transient>,
    /// The headers that it would install, if it says.
    pub installed: Vec<PathBuf>,
    /// Why it did not wholly succeed.
    pub failure: Option<String>,
}

/// Why a build gave no library, where another way of building still might.
pub enum WhyNoLibrary {
    Failed(String),
    NothingCompiled,
    OnlyPrograms,
}

pub fn assemble(
    job: &Job,
    build: &Build,
    recorder: &Recorder,
) -> Result<Result<Library, WhyNoLibrary>> {
    let log = recorder.log()?;
    let spare = tempfile::tempdir_in(&job.work)?;
    let mut transients = build.transients.clone();
    transients.push(Transient::fresh(spare.path(), "objects"));
    let relocator =
        Relocator { root: &job.tree.root, generated: &job.generated, transients: &transients };

    let dirs: Vec<PathBuf> = build.transients.iter().map(|it| it.dir.clone()).collect();
    let products = products::find(&dirs, &log, spare.path())?;
    let published = build.installed.iter().flat_map(|header| scan::identifiers(header)).collect();
    let selector = Selector { project: &job.name, log: &log, published, relocator: &relocator };
    let mut selection =
        match (selector.by_membership(products, &job.options.libraries), &build.failure) {
            (Err(_), Some(failure)) => return Ok(Err(WhyNoLibrary::Failed(failure.clone()))),
            (selection, _) => selection?,
        };
    if let Some(failure) = &build.failure
        && !survives(job, &selection, &log, &relocator)?
    {
        return Ok(Err(WhyNoLibrary::Failed(failure.clone())));
    }
    if selection.members.is_empty() {
        let own = direct::own_files(&job.tree, "h");
        selection = selector.by_name(&own.into_iter().flat_map(scan::identifiers).collect());
    }
    let mut defines = job.define_flags();
    if selection.members.is_empty() {
        if build.system != BuildSystem::Folder {
            return Ok(Err(match log.compilations.is_empty() {
                true => WhyNoLibrary::NothingCompiled,
                false => WhyNoLibrary::OnlyPrograms,
            }));
        }
        let declaring;
        (selection, declaring) = header_only::select(job, recorder)?;
        defines.extend(declaring);
        defines.extend(direct::include_flags(&job.tree));
    }
    let mut built = selection.members.iter().filter(|it| relocator.is_transient(&it.unit.source));
    built.try_for_each(|member| recorder.restore(member))?;
    selection.allow_repeated_variables();
    let dropped = distinct(selection.members.iter().flat_map(|member| member.dropped.clone()));
    if !dropped.is_empty() {
        console::note(format!("dropped options that clang does not know: {}", dropped.join(" ")));
    }

    let installed = build.installed.iter().map(|header| relocator.keep(header));
    let installed = installed.collect::<Result<Vec<_>>>()?;
    let mut members = relocator.compilations(&selection.members)?;
    for member in members.iter_mut().filter(|it| it.unit.language != Language::Object) {
        member.unit.flags.extend(job.define_flags());
    }
    let consumers = relocator.compilations(&consumers(&selection, &log))?;
    let leading = &members[..selection.leading_members()];
    let named = job.headers.iter().map(|header| locate(header, &relocator));
    let mut candidates = named.collect::<Result<Vec<_>>>()?;
    if candidates.is_empty() {
        let own = job.tree.files_ending("h").map(Path::to_owned);
        let stands_alone = |header: &Path| {
            let alone = [header.to_owned()];
            let flags = headers::flags(&members, leading, &alone, &defines);
            let unseen = unseen::among(&alone, &flags, &members, job.toolchain);
            matches!(unseen, Ok(Some(unseen)) if unseen.is_empty())
        };
        let evidence = Evidence {
            names: [&selection.products[..], std::slice::from_ref(&job.name)].concat(),
            members: &members,
            consumers: &consumers,
            installed,
            headers: own.chain(files_below(&job.generated)).collect(),
            hidden: &selection.hidden,
            stands_alone: &stands_alone,
            relocator: &relocator,
        };
        candidates = evidence.public_headers();
    }
    if candidates.is_empty() {
        candidates = headerless::write(&members, &job.generated)?;
        if !candidates.is_empty() {
            console::note(
                "the library has no header, so every function that is not static counts as public",
            );
        }
    }
    let arranger = Arranger {
        flags: headers::flags(&members, leading, &candidates, &defines),
        examples: members.iter().chain(&consumers).collect(),
        is_explicit: !job.headers.is_empty(),
        toolchain: job.toolchain,
    };
    let (public_headers, mut header_flags) = arranger.arrange(&candidates)?;
    let unseen = unseen::among(&public_headers, &header_flags, &members, job.toolchain)?;
    unseen.into_iter().flatten().for_each(|header| unseen::report(header));
    if public_headers.is_empty() {
        bail!(
            "found no public header in {}; declare the functions to fuzz in one, and name it with --header",
            job.tree.root.display()
        );
    }
    let homes = Vec::from_iter(dirs.iter().chain([&job.tree.root]).map(PathBuf::as_path));
    header_flags.extend(fuzzing_mode::flag_if_unusable(&selection, &homes, job.toolchain));
    Ok(Ok(Library {
        name: name(job, &selection),
        root: job.tree.root.clone(),
        generated: job.generated.clone(),
        build_system: build.system.clone(),
        build_root: build.root.clone(),
        link_flags: linking::flags(&selection, &log, &relocator, job.toolchain)?,
        products: selection.products,
        units: members.into_iter().map(|member| member.unit).collect(),
        consumers: consumers.into_iter().map(|consumer| consumer.unit).collect(),
        public_headers,
        header_flags,
        bindings: None,
    }))
}

/// A folder may have any name, so that of its library is the better one.
fn name(job: &Job, selection: &Selection) -> String {
    let says_more = |product: &str| {
        let is_shorter = naming::comparable(product).len() < naming::comparable(&job.name).len();
        is_shorter || !naming::are_similar(product, &job.name)
    };
    match selection.products.first() {
        Some(product) if says_more(product) => product.clone(),
        _ => job.name.clone(),
    }
}

/// Whether what a failed build did make is the library, rather than some part of it.
fn survives(job: &Job, selection: &Selection, log: &Log, relocator: &Relocator) -> Result<bool> {
    let suspects: Vec<String> = (log.failures.iter())
        .filter(|failure| !scan::is_program(&failure.source))
        .map(|failure| relocator.relative(&failure.source))
        .filter(|file| !naming::is_auxiliary(file) && !naming::is_test(file))
        .map(|file| file.display().to_string())
        .collect();
    let is_the_library = !job.options.libraries.is_empty()
        || selection.products.iter().any(|product| naming::are_similar(product, &job.name));
    if selection.members.is_empty() || (!suspects.is_empty() && !is_the_library) {
        return Ok(false);
    }
    let (log, files) = (job.kept_log()?.display().to_string(), suspects.join(", "));
    match suspects.is_empty() {
        true => console::note(format!("the library built, but something else did not; see {log}")),
        false => {
            console::warn(format!("going on without {files}, which did not compile; see {log}"))
        }
    }
    Ok(true)
}

/// The C that was compiled and is no part of the library.
fn consumers(selection: &Selection, log: &Log) -> Vec<Compilation> {
    let mut seen: BTreeSet<&Path> = selection.members.iter().map(|it| &*it.unit.source).collect();
    let is_c = |it: &&Compilation| it.unit.language == Language::C && it.unit.source.is_file();
    let compiled = log.compilations.iter().filter(is_c);
    compiled.filter(|it| seen.insert(&it.unit.source)).cloned().collect()
}

/// A header that the user named, which the build may have had to generate first.
fn locate(header: &Path, relocator: &Relocator) -> Result<PathBuf> {
    let (relative, transients) = (relocator.relative(header), relocator.transients);
    let in_place = transients.iter().map(|transient| transient.dir.join(&relative));
    let built = transients.iter().flat_map(|transient| files_below(&transient.dir));
    let mut places =
        in_place.chain([header.to_owned()]).chain(built.filter(|it| it.ends_with(&relative)));
    match places.find(|place| place.is_file()) {
        Some(place) => relocator.keep(&place),
        None => bail!(
            "there is no header {}, nor does the build make one; check the path given to --header",
            relative.display()
        ),
    }
}
