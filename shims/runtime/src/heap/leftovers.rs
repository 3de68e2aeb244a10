//! Frees what an input left behind: a conservative mark and sweep from the roots in `c/roots.c`.

use super::table::{self, Record, Table};

/// `struct search` of `c/roots.c`.
#[repr(C)]
struct Search {
    low: usize,
    high: usize,
    /// Must be given `context`.
    found: unsafe extern "C" fn(*mut Collector, usize),
    context: *mut Collector,
}

extern "C" {
    #[allow(improper_ctypes)] // C only hands the context back.
    fn intelligen_search_roots(search: &Search);
    #[allow(improper_ctypes)]
    fn intelligen_search_range(search: &Search, start: usize, end: usize);
    fn intelligen_library_has_threads() -> bool;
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
    /// Empties `current`, and leaves in `earlier` the blocks of both that the library still reaches.
    pub fn release(&mut self, current: &mut Table, earlier: &mut Table) {
        let leftovers =
            current.iter().map(|(start, record)| (start, Record { is_spared: true, ..record }));
        // SAFETY: it reads a counter.
        if unsafe { intelligen_library_has_threads() } {
            leftovers.for_each(|(start, record)| keep(earlier, start, record));
            return current.clear();
        }
        // SAFETY: the sanitizer looks up any address.
        let is_allocated = |start| unsafe { intelligen_is_allocated(start) };
        let all = leftovers.chain(earlier.iter()).filter(|(start, _)| is_allocated(*start));
        self.blocks.extend(all.map(|(start, record)| Block { start, record, is_reached: false }));
        self.blocks.sort_unstable_by_key(|block| block.start);
        self.mark();

        earlier.clear();
        for block in &self.blocks {
            match (block.is_reached, block.record.is_spared) {
                (true, _) if current.get(block.start).is_some() => {
                    keep(earlier, block.start, block.record)
                }
                (true, _) => earlier.insert(block.start, block.record),
                // SAFETY: it is a live block from malloc, and the library has no pointer to it.
                (false, true) => unsafe { libc::free(block.start as *mut _) },
                // An earlier input's real leak, which is LeakSanitizer's to report.
                (false, false) => {}
            }
        }
        current.clear();
        table::wipe(&mut self.blocks);
    }

    fn mark(&mut self) {
        let (Some(first), Some(last)) = (self.blocks.first(), self.blocks.last()) else { return };
        let (low, high) = (first.start, last.start + last.record.size);
        let search = Search { low, high, found: Self::found, context: self };
        // SAFETY: every block is live, and during the search the collector is used only through `context`.
        unsafe {
            intelligen_search_roots(&search);
            while let Some(Block { start, record, .. }) = (*search.context).next_pending() {
                intelligen_search_range(&search, start, start + record.size);
            }
        }
    }

    fn next_pending(&mut self) -> Option<Block> {
        self.pending.pop().map(|index| self.blocks[index])
    }

    /// Nothing else may be using `collector`, which holds while the search runs on its behalf.
    unsafe extern "C" fn found(collector: *mut Self, word: usize) {
        let Self { blocks, pending } = &mut *collector;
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

/// Records a block that outlives its input. One that was spared is no leak of the library's, even once it is lost.
pub fn keep(earlier: &mut Table, start: usize, record: Record) {
    if record.is_spared {
        // SAFETY: the sanitizer looks up any address.
        unsafe { intelligen_excuse_leak(start) }
    }
    earlier.insert(start, record);
}
