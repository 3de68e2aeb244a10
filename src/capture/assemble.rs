//! From the records of a build to a [`Library`].

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::headers::Arranger;
use super::public::Evidence;
use super::record::{Compilation, Insistence, Log, Recorder};
use super::relocate::{Relocator, Transient};
use super::select::{Selection, Selector};
use super::tree::{distinct, files_below, has_extension, is_header};
use super::{
    BuildSystem, Job, Language, Library, cxx, direct, fuzzing_mode, header_only, headerless,
    headers, ingredients, linking, naming, products, scan, unseen,
};
use crate::console;
use crate::repository::Repository;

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

pub enum Assembly {
    Done(Box<Library>),
    Nothing(WhyNoLibrary),
    /// A part of it was not compiled by us, and would be under this.
    Needs(Insistence),
}

pub fn assemble(job: &Job, build: &Build, recorder: &Recorder) -> Result<Assembly> {
    let log = recorder.log()?;
    let spare = tempfile::tempdir_in(&job.work)?;
    let mut transients = build.transients.clone();
    transients.push(Transient::fresh(spare.path(), "objects"));
    transients.push(Transient::fresh(&recorder.spare_headers(), "spare"));
    let relocator = Relocator {
        root: &job.tree.root,
        generated: &job.generated,
        transients: &transients,
        ignored: Repository::around(&job.tree.root).ignored_files(),
    };

    let dirs: Vec<PathBuf> = build.transients.iter().map(|it| it.dir.clone()).collect();
    let products = products::find(&dirs, &log, spare.path())?;
    let published = build.installed.iter().flat_map(|header| scan::identifiers(header)).collect();
    let selector = Selector { project: &job.name, log: &log, published, relocator: &relocator };
    let mut selection =
        match (selector.by_membership(products, &job.options.libraries), &build.failure) {
            (Err(_), Some(failure)) => {
                return Ok(Assembly::Nothing(WhyNoLibrary::Failed(failure.clone())));
            }
            (selection, _) => selection?,
        };
    let unseen = selection.compiled_by_others();
    let takes_compiler = matches!(build.system, BuildSystem::Make | BuildSystem::Autotools);
    let needs = [
        (Insistence::CompileTests, selection.has_blanks),
        (Insistence::NameCompilers, takes_compiler && !unseen.is_empty()),
    ];
    if let Some((need, _)) = needs.into_iter().find(|it| it.1 && !recorder.insists_on(it.0)) {
        return Ok(Assembly::Needs(need));
    }
    if !unseen.is_empty() {
        console::warn(format!(
            "no sanitizer checks {}, which the build did not compile with `$CC` or `$CXX`",
            unseen.join(", ")
        ));
    }
    // Without a build's word on them, the tree's headers are the last resort.
    let is_told = !build.installed.is_empty() || build.system == BuildSystem::Folder;
    let mut installed: Vec<_> =
        build.installed.iter().map(|it| relocator.keep(it)).try_collect()?;
    let without_sources = match selection.members.is_empty() && is_told {
        true => cxx::whole_library(job, &installed),
        false => Vec::new(),
    };
    if let Some(failure) = build.failure.as_ref().filter(|_| without_sources.is_empty())
        && !survives(job, &selection, &log, &relocator)?
    {
        return Ok(Assembly::Nothing(WhyNoLibrary::Failed(failure.clone())));
    }
    if selection.members.is_empty() && without_sources.is_empty() {
        let own = direct::own_files(&job.tree, "h");
        selection = selector.by_name(&own.into_iter().flat_map(scan::identifiers).collect());
    }
    let mut defines = job.define_flags();
    if !without_sources.is_empty() && build.system == BuildSystem::Folder {
        defines.extend(direct::include_flags(&job.tree));
    } else if selection.members.is_empty() && without_sources.is_empty() {
        if build.system != BuildSystem::Folder {
            return Ok(Assembly::Nothing(match log.compilations.is_empty() {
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

    let mut members = relocator.compilations(&selection.members)?;
    for member in members.iter_mut().filter(|it| it.unit.language != Language::Object) {
        member.unit.flags.extend(job.define_flags());
        // Nothing is linked with `--wrap`, so what a wrapper calls is the function itself.
        let wrapped = member.symbols.undefined.iter().filter_map(|it| it.strip_prefix("__real_"));
        member.unit.flags.extend(wrapped.map(|it| format!("-D__real_{it}={it}")));
    }
    let has_cxx =
        !without_sources.is_empty() || members.iter().any(|it| it.unit.language == Language::Cxx);
    installed.retain(|it| has_cxx || has_extension(it, "h"));
    let consumers = relocator.compilations(&consumers(&selection, &log, has_cxx))?;
    let leading = &members[..selection.leading_members()];
    let named = job.headers.iter().map(|header| locate(header, &relocator));
    let mut candidates = named.collect::<Result<Vec<_>>>()?;
    if candidates.is_empty() && !without_sources.is_empty() {
        candidates = without_sources;
    } else if candidates.is_empty() {
        let own = job.tree.visible_files().filter(|it| is_header(it)).map(Path::to_owned);
        let stands_alone = |header: &Path| {
            let alone = [header.to_owned()];
            let flags = headers::flags(&members, leading, &alone, &defines, Language::C);
            let unseen = unseen::among(&alone, &flags, &members, job.toolchain);
            matches!(unseen, Ok(Some(unseen)) if unseen.is_empty())
        };
        let evidence = Evidence {
            names: [&selection.products[..], std::slice::from_ref(&job.name)].concat(),
            members: &members,
            has_cxx,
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
    let in_c = BTreeSet::from_iter(members.iter().flat_map(|it| it.symbols.strong.clone()));
    let mut for_c =
        Vec::from_iter(candidates.iter().filter(|it| !has_cxx || !cxx::is_only_cxx(it)).cloned());
    if has_cxx && for_c.iter().all(|it| scan::identifiers(it).is_disjoint(&in_c)) {
        for_c.clear();
    }
    let arranger = Arranger {
        flags: headers::flags(&members, leading, &for_c, &defines, Language::C),
        language: Language::C,
        examples: members.iter().chain(&consumers).collect(),
        is_explicit: !job.headers.is_empty(),
        has_others: has_cxx,
        optional: if has_cxx { &for_c } else { &[] },
        toolchain: job.toolchain,
    };
    let (public_headers, mut header_flags) = arranger.arrange(&for_c)?;
    let cxx = match has_cxx {
        true => cxx::arrange(job, &candidates, &public_headers, (&members, leading), &defines)?,
        false => None,
    };
    let unseen = unseen::among(&public_headers, &header_flags, &members, job.toolchain)?;
    unseen.into_iter().flatten().for_each(|header| unseen::report(header));
    if public_headers.is_empty() && cxx.is_none() {
        bail!(
            "found no public header in {}; declare the functions to fuzz in one, and name it with --header",
            job.tree.root.display()
        );
    }
    let homes = Vec::from_iter(dirs.iter().chain([&job.tree.root]).map(PathBuf::as_path));
    header_flags.extend(fuzzing_mode::flag_if_unusable(&selection, &homes, job.toolchain));
    Ok(Assembly::Done(Box::new(Library {
        name: name(job, &selection),
        root: job.tree.root.clone(),
        generated: job.generated.clone(),
        build_system: build.system.clone(),
        build_root: build.root.clone(),
        link_flags: linking::flags(&selection, &log, &relocator, job.toolchain)?,
        products: selection.products,
        ingredients: ingredients::of(job, &members, !suspects(&log, &relocator).is_empty()),
        units: members.into_iter().map(|member| member.unit).collect(),
        consumers: consumers.into_iter().map(|consumer| consumer.unit).collect(),
        public_headers,
        header_flags,
        cxx,
        ..Library::default()
    })))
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

/// The files that did not compile, and may be the library's.
fn suspects(log: &Log, relocator: &Relocator) -> Vec<String> {
    (log.failures.iter())
        .filter(|failure| !scan::is_program(&failure.source))
        .map(|failure| relocator.relative(&failure.source))
        .filter(|file| !naming::is_auxiliary(file) && !naming::is_test(file))
        .map(|file| file.display().to_string())
        .collect()
}

/// Whether what a failed build did make is the library, rather than some part of it.
fn survives(job: &Job, selection: &Selection, log: &Log, relocator: &Relocator) -> Result<bool> {
    let suspects = suspects(log, relocator);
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

/// What was compiled in the library's languages, and is no part of it.
fn consumers(selection: &Selection, log: &Log, has_cxx: bool) -> Vec<Compilation> {
    let mut seen: BTreeSet<&Path> = selection.members.iter().map(|it| &*it.unit.source).collect();
    let is_alike = |it: Language| it == Language::C || has_cxx && it == Language::Cxx;
    let compiled =
        log.compilations.iter().filter(|it| is_alike(it.unit.language) && it.unit.source.is_file());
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
