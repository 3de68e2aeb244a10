//! Sorts what an input left behind into kept, spare and lost: a conservative mark and sweep.

use super::search::Search;
use super::table::{self, Record, Table};

extern "C" {
    fn intelligen_is_allocated(block: usize) -> bool;
    fn intelligen_excuse_leak(block: usize);
}

#[derive(Clone, Copy, Default)]
struct Block {
    start: usize,
    record: Record,
    is_reached: bool,
}

#[derive(Default)]
pub struct Collector {
    /// By address.
    blocks: Vec<Block>,
    /// The indices of blocks that are reached and not yet searched.
    pending: Vec<usize>,
}

impl Collector {
    /// Spares the blocks of `current` that the search finds from `roots`.
    pub fn spare(&mut self, current: &mut Table, roots: impl FnOnce(&Search)) {
        self.mark(current.iter(), roots);
        for block in self.blocks.iter().filter(|block| block.is_reached) {
            current.insert(block.start, Record { is_spared: true, ..block.record });
        }
        table::wipe(&mut self.blocks);
    }

    /// Leaves in `earlier` the blocks of both tables that the library's globals reach, and frees the
    /// other spared ones. What is then left in `current` is lost.
    pub fn release(&mut self, current: &mut Table, earlier: &mut Table) {
        self.mark(current.iter().chain(earlier.iter()), Search::globals);
        earlier.clear();
        for block in &self.blocks {
            let is_new = current.remove(block.start).is_some();
            match (block.is_reached, block.record.is_spared) {
                (true, _) if is_new => keep(earlier, block.start, block.record),
                (true, _) => earlier.insert(block.start, block.record),
                // SAFETY: it is a live block, and the library has no pointer to it.
                (false, true) => unsafe { discard(block.start, block.record) },
                (false, false) if is_new => current.insert(block.start, block.record),
                // An earlier input's leak, which is LeakSanitizer's to report.
                (false, false) => {}
            }
        }
        drop_freed(current);
        table::wipe(&mut self.blocks);
    }

    /// Takes out of `lost` the blocks that are chosen, and all that they lead to.
    ///
    /// # Safety
    /// Those must be of no more use to anyone.
    pub unsafe fn discard_behind(&mut self, lost: &mut Table, is_chosen: impl Fn(Record) -> bool) {
        self.mark(lost.iter(), |search| {
            lost.iter().filter(|it| is_chosen(it.1)).for_each(|(start, _)| search.word(start))
        });
        for block in self.blocks.iter().filter(|block| block.is_reached) {
            lost.remove(block.start);
            discard(block.start, block.record);
        }
        table::wipe(&mut self.blocks);
    }

    /// The blocks of `lost` to which none of them leads, or of a ring the oldest.
    pub fn roots(&mut self, lost: &Table) -> Vec<Record> {
        self.mark(lost.iter(), |search| {
            // SAFETY: the blocks on record are live.
            lost.iter().for_each(|(start, it)| unsafe { search.range(start..start + it.size) })
        });
        let roots = self.blocks.iter().filter(|it| !it.is_reached).map(|it| it.record);
        let mut roots = Vec::from_iter(roots);
        if roots.is_empty() {
            roots.extend(self.blocks.iter().map(|it| it.record).min_by_key(|it| it.serial));
        }
        table::wipe(&mut self.blocks);
        roots
    }

    pub fn are_apart(&mut self, current: &Table, one: usize, other: usize) -> bool {
        let [first, second] = [one, other].map(|root| {
            self.mark(current.iter(), |search| search.word(root));
            let reached = Vec::from_iter(self.blocks.iter().map(|block| block.is_reached));
            table::wipe(&mut self.blocks);
            reached
        });
        first.contains(&true)
            && second.contains(&true)
            && !first.iter().zip(&second).any(|(a, b)| a & b)
    }

    fn mark(&mut self, all: impl Iterator<Item = (usize, Record)>, roots: impl FnOnce(&Search)) {
        let live = all.filter(|(start, _)| is_allocated(*start));
        self.blocks.extend(live.map(|(start, record)| Block { start, record, is_reached: false }));
        self.blocks.sort_unstable_by_key(|block| block.start);
        let (Some(first), Some(last)) = (self.blocks.first(), self.blocks.last()) else { return };
        let wanted = first.start..=last.start + last.record.size;
        let collector: *mut Self = self;
        // SAFETY: every block is live, and during the search the collector is used only through the pointer.
        unsafe {
            let search = Search::new(wanted, Self::found, collector);
            roots(&search);
            while let Some(Block { start, record, .. }) = (*collector).next_pending() {
                search.range(start..start + record.size);
            }
        }
    }

    fn next_pending(&mut self) -> Option<Block> {
        self.pending.pop().map(|index| self.blocks[index])
    }

    extern "C" fn found(&mut self, word: usize) {
        let Self { blocks, pending } = self;
        let Some(index) = blocks.partition_point(|block| block.start <= word).checked_sub(1) else {
            return;
        };
        let block = &mut blocks[index];
        // A pointer just past the end counts, since C may step back from it.
        if !block.is_reached && word - block.start <= block.record.size {
            block.is_reached = true;
            pending.push(index);
        }
    }
}

/// Forgets the blocks that a system library has freed.
pub fn drop_freed(table: &mut Table) {
    table.retain(is_allocated);
}

pub fn is_allocated(start: usize) -> bool {
    // SAFETY: the sanitizer looks up any address.
    unsafe { intelligen_is_allocated(start) }
}

/// # Safety
/// The block must be live, and of no more use to anyone.
pub unsafe fn discard(start: usize, record: Record) {
    if record.is_foreign { excuse(start) } else { libc::free(start as *mut _) }
}

/// Records a block that outlives its input. It is no leak of a later one, even once it is lost.
pub fn keep(earlier: &mut Table, start: usize, record: Record) {
    excuse(start);
    earlier.insert(start, Record { is_spared: true, ..record });
}

pub fn keep_all(current: &mut Table, earlier: &mut Table) {
    current.iter().for_each(|(start, record)| keep(earlier, start, record));
    current.clear();
}

/// Tells LeakSanitizer that the block, and all that it leads to, is no leak.
pub fn excuse(start: usize) {
    super::reruns::note_excuse();
    // SAFETY: the sanitizer looks up any address.
    unsafe { intelligen_excuse_leak(start) }
}
