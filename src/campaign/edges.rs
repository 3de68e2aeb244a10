//! Where in the source each edge is.

use anyhow::{Context, Result};
use fs_err as fs;
use object::{Object, ObjectSection};
use rayon::prelude::*;

use crate::builder;
use crate::project::TargetKind;
use crate::triage::{self, Frame, Triage};

/// In libFuzzer's table, each edge has an address and flags.
const TABLE_ENTRY: u64 = 16;
/// Keeps the symbolizer's command line within the system's limit.
const BATCH: usize = 20_000;

/// The frames at each of the library's edges, by its number. The table's addresses are in its relocations.
pub fn edges(Triage { project, model, toolchain, variant }: &Triage) -> Result<Vec<Vec<Frame>>> {
    let Some(target) = model.c_targets().find(|it| it.kind != TargetKind::Lazy) else {
        return Ok(Vec::new());
    };
    let binary = builder::binary(project, *variant, &target.name);
    let bytes = fs::read(&binary)?;
    let file = object::File::parse(&*bytes)
        .with_context(|| format!("cannot read {}", binary.display()))?;
    let Some(table) = file.section_by_name("__sancov_pcs") else { return Ok(Vec::new()) };
    let mut addresses = vec![0; (table.size() / TABLE_ENTRY) as usize];
    for (at, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let entry = at
            .checked_sub(table.address())
            .and_then(|it| addresses.get_mut((it / TABLE_ENTRY) as usize));
        entry.into_iter().for_each(|it| *it = relocation.addend() as u64);
    }
    let frames = addresses
        .par_chunks(BATCH)
        .map(|it| triage::look_up(&binary, it.iter().copied(), toolchain));
    let mut edges = frames.collect::<Result<Vec<_>>>()?.concat();
    let in_cxx = edges.par_iter_mut().flatten().filter(|it| it.function.contains('('));
    in_cxx.for_each(|it| it.function = crate::vocabulary::cxx::shortened(&it.function));
    Ok(edges)
}
