//! The committed inputs: few and small, and together they run every edge that the corpora do.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use rayon::prelude::*;

use crate::builder::{self, Variant};
use crate::campaign::run_files;
use crate::input::Encodings;
use crate::pattern::pattern;
use crate::project::{ENCODINGS, Model, Project, REGRESSION, Target, TargetKind};
use crate::sanitizer::Purpose;
use crate::shared::variable;
use crate::{console, store};

/// Keeps a command line within the system's limit.
const BATCH: usize = 2000;
/// The hexadecimal digits in the name of a file of ours. Any other file is the user's, and stays.
const NAME_LENGTH: usize = 16;

/// An input that ran to its end.
struct Candidate<'a> {
    target: &'a Target,
    file: PathBuf,
    size: u64,
    is_committed: bool,
    /// How many edges its harness has, and those that it ran.
    edge_count: usize,
    edges: Vec<u32>,
}

/// An edge, and the harness whose own it is. Those of the library are nobody's, and differ only with hooks.
type Edge<'a> = (&'a str, bool, u32);

/// Adds inputs for the edges that the committed ones lack. Only then are those that add nothing moved back to the corpus.
pub fn update(project: &Project, model: &Model, variant: Variant) -> Result<()> {
    let spinner = console::spinner("Minimising");
    let built = model.targets.par_iter().filter(|it| it.is_built_for(variant));
    let candidates: Result<Vec<_>> = built.map(|it| footprints(project, it, variant)).collect();
    let candidates = Vec::from_iter(candidates?.into_iter().flatten());
    spinner.finish_and_clear();
    let (committed, others): (Vec<_>, Vec<_>) = candidates.iter().partition(|it| it.is_committed);
    let shared = candidates
        .iter()
        .filter(|it| !matches!(it.target.kind, TargetKind::Lazy | TargetKind::Safe))
        .map(|it| it.edge_count)
        .min();
    let new_cover = || Cover { library_edges: shared.unwrap_or(0), seen: HashSet::new() };
    let mut cover = new_cover();
    let (mut kept, mut added) = (cover.choose(&committed), cover.choose(&others));
    if added.is_empty() {
        return Ok(());
    }
    // Early inputs each reach little, so starting again is now and then worth a large change.
    let afresh = new_cover().choose(&[&committed[..], &others].concat());
    if variant == Variant::Address && 5 * afresh.len() < 4 * (kept.len() + added.len()) {
        (kept, added) = afresh.into_iter().partition(|it| it.is_committed);
    }
    let kept = BTreeSet::from_iter(kept.into_iter().map(|it| &it.file));
    let root = project.dir.join(REGRESSION);
    // First, so that no input is ever there without the record of how to read it.
    let mut encodings: Encodings = store::load(&root.join(ENCODINGS))?.unwrap_or_default();
    encodings.extend(model.encodings.clone());
    store::save(&root.join(ENCODINGS), &encodings)?;
    for Candidate { target, file, .. } in &added {
        let bytes = fs::read(file)?;
        store::write_atomically(
            &project.regression(&target.name).join(&store::digest(&bytes)[..NAME_LENGTH]),
            &bytes,
        )?;
    }
    let needless = committed
        .iter()
        .map(|it| it.file.clone())
        .filter(|it| !kept.contains(it) && variant == Variant::Address);
    let is_orphan = |file: &PathBuf| {
        model.targets.iter().all(|it| !file.starts_with(project.regression(&it.name)))
    };
    let orphans = store::files_in(&root).into_iter().map(|(file, _)| file).filter(is_orphan);
    for file in needless.chain(orphans).filter(|it| is_ours(it)) {
        store::write_atomically(
            &project.dir.join("corpus").join(file.strip_prefix(&root)?),
            &fs::read(&file)?,
        )?;
        store::remove_with_empty_folders(&file)?;
    }
    let inputs = console::count(kept.len() + added.len(), "input");
    console::status(
        "Keeping",
        format!("{inputs} in {}, {} of them new; commit them", root.display(), added.len()),
    );
    Ok(())
}

fn is_ours(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.len() == NAME_LENGTH && name.bytes().all(|it| it.is_ascii_hexdigit())
}

struct Cover<'a> {
    library_edges: usize,
    seen: HashSet<Edge<'a>>,
}

impl<'a> Cover<'a> {
    /// Being run at all counts as an edge too, so that each harness keeps an input.
    fn unseen(&self, candidate: &Candidate<'a>) -> Vec<Edge<'a>> {
        let (name, is_lazy) =
            (candidate.target.name.as_str(), candidate.target.kind == TargetKind::Lazy);
        let library_edges =
            if candidate.target.kind == TargetKind::Safe { 0 } else { self.library_edges };
        let owner = |edge: u32| if is_lazy || (edge as usize) < library_edges { "" } else { name };
        let edges = candidate.edges.iter().map(|edge| (owner(*edge), is_lazy, *edge));
        edges.chain([(name, is_lazy, u32::MAX)]).filter(|it| !self.seen.contains(it)).collect()
    }

    /// Each time, the smallest of those that add most. A gain only falls, so an old one is a bound.
    fn choose<'b>(&mut self, candidates: &[&'b Candidate<'a>]) -> Vec<&'b Candidate<'a>> {
        let entry = |at: usize, gain: usize| (gain, Reverse(candidates[at].size), Reverse(at));
        let mut queue = BinaryHeap::from_iter(
            (0..candidates.len()).map(|at| entry(at, candidates[at].edges.len() + 1)),
        );
        let mut chosen = Vec::new();
        while let Some((bound, _, Reverse(at))) = queue.pop() {
            match self.unseen(candidates[at]) {
                edges if edges.is_empty() => {}
                edges if edges.len() < bound => queue.push(entry(at, edges.len())),
                edges => {
                    self.seen.extend(edges);
                    chosen.push(candidates[at]);
                }
            }
        }
        chosen
    }
}

/// An input that crashes or hangs has none.
fn footprints<'a>(
    project: &Project,
    target: &'a Target,
    variant: Variant,
) -> Result<Vec<Candidate<'a>>> {
    let (inputs, dir) = (project.inputs(&target.name), tempfile::tempdir()?);
    let (mut rest, mut found) = (&inputs[..], Vec::new());
    let (record, scratch) = (dir.path().join("footprints"), dir.path().join("scratch"));
    let binary = builder::binary(project, variant, &target.name);
    while !rest.is_empty() {
        store::empty_folder(&scratch)?;
        fs::write(&record, "")?;
        let harness = builder::harness_command(&binary, &scratch)
            .env(variable::RECALL, builder::recall(&binary))
            .env(variable::FOOTPRINTS, &record)
            .env(variable::SURVIVE_EXIT, "1")
            .args(["-timeout=2", "-close_fd_mask=3", "-detect_leaks=0"])
            .args(&rest[..rest.len().min(BATCH)]);
        let (_, log) = run_files(&Purpose::Measuring.apply(harness))?;
        let started = pattern!(r"(?m)^Running: ").find_iter(&log).count();
        if started == 0 {
            let (name, said) = (&target.name, crate::process::tail(&log));
            console::warn(format!(
                "{name} does not start, so none of its new inputs is kept
{said}"
            ));
            break;
        }
        let (batch, bytes);
        (batch, rest) = rest.split_at(started.min(rest.len()));
        bytes = fs::read(&record)?;
        let length = bytes.first_chunk().map_or(0, |it| u32::from_le_bytes(*it) as usize);
        for (file, footprint) in batch.iter().zip(bytes.chunks_exact(4 + length)) {
            let set = (0u32..).zip(&footprint[4..]).filter(|(_, bits)| **bits != 0);
            let edges = set.flat_map(|(at, bits)| {
                (0..8).filter(move |bit| bits >> bit & 1 == 1).map(move |bit| 8 * at + bit)
            });
            found.push(Candidate {
                target,
                file: file.clone(),
                size: fs::metadata(file)?.len(),
                is_committed: file.starts_with(project.regression(&target.name)),
                edge_count: 8 * length,
                edges: edges.collect(),
            });
        }
    }
    Ok(found)
}
