//! Tracks what the library allocates during one input. Its calls arrive through `c/allocator.c`.

mod leaks;
mod leftovers;
mod reruns;
mod search;
mod table;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard};

use crate::{campaign, lazy};
pub use leaks::{has_left_leaks, uncover_leaks};
pub use reruns::{is_needless_rerun, note_run};
pub(crate) use search::Search;
use table::{Record, Table};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allocation {
    pub start: usize,
    pub size: usize,
    /// Rises with each allocation, so a reused address is told from the old one.
    pub serial: u64,
}

/// What to do with allocations that outlive their input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leftovers {
    /// Free them, sparing what the library's globals still reach.
    Release,
    /// The same for those that [`spare_held`] has found. The others are leaks, for LeakSanitizer to report.
    Report,
}

#[derive(Default)]
struct Heap {
    current: Table,
    /// What earlier inputs left. Through these the library's globals may reach newer blocks.
    earlier: Table,
    last_serial: u64,
    collector: leftovers::Collector,
    leaks: leaks::Leaks,
    returns: Vec<Return>,
    has_foreign_blocks: bool,
    /// Kept for its capacity.
    snapshot: Vec<Allocation>,
}

/// The end of one of this input's calls.
#[derive(Clone, Copy, Default)]
struct Return {
    function: usize,
    result: usize,
    last_serial: u64,
}

/// The site of the harness's own allocations.
const HARNESS: usize = 0;
/// That of a system library's.
const UNSEEN: usize = 1;

static HEAP: LazyLock<Mutex<Heap>> = LazyLock::new(Mutex::default);
/// How many allocations it is to the one that fails, or 0.
static UNTIL_FAILURE: AtomicU64 = AtomicU64::new(0);

extern "C" {
    fn intelligen_reset_chance_and_time();
    fn intelligen_library_has_threads() -> bool;
    fn intelligen_block_size(block: usize) -> usize;
}

fn heap() -> MutexGuard<'static, Heap> {
    crate::locked(&HEAP)
}

impl Heap {
    fn add(&mut self, start: usize, size: usize, site: usize) -> Allocation {
        self.last_serial += 1;
        let serial = self.last_serial;
        self.current.insert(
            start,
            Record { size, serial, site, is_spared: site == HARNESS, is_foreign: false },
        );
        Allocation { start, size, serial }
    }

    fn add_foreign(&mut self, start: usize, record: Record) {
        (self.last_serial, self.has_foreign_blocks) = (self.last_serial + 1, true);
        self.current.insert(start, Record { serial: self.last_serial, is_foreign: true, ..record });
    }

    fn drop_deleted(&mut self) {
        if std::mem::take(&mut self.has_foreign_blocks) {
            leftovers::drop_freed(&mut self.current);
        }
    }

    fn is_live(&self, allocation: Allocation) -> bool {
        self.current.get(allocation.start).is_some_and(|record| {
            record.serial == allocation.serial && leftovers::is_allocated(allocation.start)
        })
    }
}

/// Also gives the library its first random numbers and its first time of day again.
pub fn begin_input() {
    campaign::before_input();
    begin_again();
}

/// The same for a second run of one input.
pub fn begin_again() {
    let Heap { current, earlier, .. } = &mut *heap();
    // Constructors and the library's threads allocate between inputs.
    current.move_into(earlier);
    // SAFETY: it only stores to its own atomics.
    unsafe { intelligen_reset_chance_and_time() }
}

/// Notes what a call of the library has returned. `function` is the address of anything that stands for it.
pub fn note_return(function: usize, result: usize) {
    let Heap { returns, last_serial, .. } = &mut *heap();
    returns.push(Return { function, result, last_serial: *last_serial });
}

/// Before the harness frees its blocks: what they, `memory` or any call's result still lead to is the
/// harness's to free, and so is no leak of the library's.
///
/// # Safety
/// `memory` must be mapped.
pub unsafe fn spare_held(memory: impl IntoIterator<Item = Range<usize>>) {
    let heap = &mut *heap();
    heap.drop_deleted();
    let Heap { current, collector, returns, snapshot, .. } = heap;
    if current.iter().all(|(_, record)| record.site == HARNESS) {
        return;
    }
    snapshot.extend(current.iter().filter(|(_, record)| record.site == HARNESS).map(allocation));
    collector.spare(current, |search| {
        let results = returns.iter().map(|it| it.result);
        results.chain(snapshot.iter().map(|block| block.start)).for_each(|it| search.word(it));
        memory.into_iter().for_each(|range| search.range(range));
    });
    table::wipe(snapshot);
}

/// Says whether the input was checked for leaks.
pub fn end_input(leftovers: Leftovers) -> bool {
    let (was_checked, suspects) = sweep(leftovers);
    if !suspects.is_empty() {
        leaks::report(&suspects);
        let Heap { current, earlier, leaks, .. } = &mut *heap();
        leaks.note_false_alarm(current, earlier);
    }
    was_checked
}

/// Also gives the signatures of new leaks, whose blocks stay on record. Its frame is full of their addresses,
/// so it must be gone before LeakSanitizer looks.
#[inline(never)]
fn sweep(leftovers: Leftovers) -> (bool, BTreeSet<u64>) {
    fail_allocation(0);
    let heap = &mut *heap();
    heap.drop_deleted();
    let Heap { current, earlier, collector, leaks, returns, .. } = heap;
    // SAFETY: it reads a counter.
    let has_threads = unsafe { intelligen_library_has_threads() };
    if has_threads {
        leftovers::keep_all(current, earlier);
    }
    if !current.is_empty() {
        if leftovers == Leftovers::Release {
            current.spare_all();
        }
        collector.release(current, earlier);
    }
    let suspects = leaks.suspects(current, earlier, collector, |it| leak_signature(it, returns));
    table::wipe(returns);
    if suspects.is_empty() {
        current.move_into(earlier);
    }
    (leftovers == Leftovers::Report && !has_threads, suspects)
}

/// Where and in which call a block was allocated, the same in any process.
fn leak_signature(record: Record, returns: &[Return]) -> u64 {
    let call = returns.iter().find(|it| it.last_serial >= record.serial);
    let offset = |address: usize| address.wrapping_sub(end_input as *const () as usize) as u64;
    record.site as u64 ^ call.map_or(0, |it| offset(it.function)).rotate_left(32)
}

/// Searches this input's blocks, unless the heap is in use. A signal handler may call it.
pub(crate) fn search_blocks(search: &Search) -> Option<()> {
    let heap = HEAP.try_lock().ok()?;
    // SAFETY: the blocks on record are live.
    heap.current.iter().for_each(|(start, it)| unsafe { search.range(start..start + it.size) });
    Some(())
}

/// A tracked block from the C allocator, which the library may free.
pub fn allocate(size: usize) -> Allocation {
    // SAFETY: malloc takes any size.
    let start = unsafe { libc::malloc(size) } as usize;
    assert!(start != 0, "no memory for an argument of {size} bytes");
    heap().add(start, size, HARNESS)
}

/// Frees it, unless the library already has.
pub fn release(allocation: Allocation) {
    let mut heap = heap();
    if heap.is_live(allocation) {
        heap.current.remove(allocation.start);
        drop(heap);
        // SAFETY: it came from malloc, and was on record until now.
        unsafe { libc::free(allocation.start as *mut _) }
    }
}

/// The live allocation of this input that `address` lies in.
pub fn containing(address: usize) -> Option<Allocation> {
    heap().current.holding(address).map(allocation)
}

/// Like [`containing`], for what a call has given. A block that a system library has allocated for it goes on record as new.
pub fn given(address: usize) -> Option<Allocation> {
    containing(address).or_else(|| {
        let heap = &mut *heap();
        // SAFETY: it looks up any address.
        let size = unsafe { intelligen_block_size(address) };
        (size > 0 && heap.earlier.holding(address).is_none()).then(|| {
            heap.add_foreign(
                address,
                Record { size, site: UNSEEN, is_spared: true, ..Record::default() },
            );
            Allocation { start: address, size, serial: heap.last_serial }
        })
    })
}

/// Whether both lie in this input's allocations, and none of those can be reached from both.
pub fn are_apart(one: usize, other: usize) -> bool {
    let Heap { current, collector, .. } = &mut *heap();
    collector.are_apart(current, one, other)
}

/// The bytes in this input's live allocations.
pub fn live_size() -> usize {
    heap().current.iter().map(|(_, record)| record.size).sum()
}

pub fn is_live(allocation: Allocation) -> bool {
    heap().is_live(allocation)
}

/// The serial that the next allocation will get.
pub fn next_serial() -> u64 {
    heap().last_serial + 1
}

/// Visits the live allocations of this input, in no set order. `visit` may use the heap.
pub fn for_each(visit: impl FnMut(Allocation)) {
    let mut snapshot = {
        let Heap { current, snapshot, .. } = &mut *heap();
        snapshot.extend(current.iter().map(allocation));
        std::mem::take(snapshot)
    };
    snapshot.iter().copied().for_each(visit);
    table::wipe(&mut snapshot);
    heap().snapshot = snapshot;
}

/// Makes the library's `nth` allocation from now fail, counting from 1; 0 means none. `end_input` resets it.
pub fn fail_allocation(nth: u64) {
    UNTIL_FAILURE.store(nth, Relaxed);
}

fn allocation((start, record): (usize, Record)) -> Allocation {
    Allocation { start, size: record.size, serial: record.serial }
}

/// A pointer into the harness's own data, or into invented memory, is of no known length.
#[no_mangle]
extern "C" fn intelligen_is_callers_memory(address: usize) -> bool {
    let holds = |(start, record): (usize, Record)| {
        record.site == HARNESS && address.wrapping_sub(start) <= record.size
    };
    lazy::is_active() || heap().current.iter().any(holds)
}

#[no_mangle]
extern "C" fn intelligen_is_callers_block(start: usize) -> bool {
    heap().current.get(start).is_some_and(|record| record.site == HARNESS)
}

#[no_mangle]
extern "C" fn intelligen_heap_refuses(size: usize) -> bool {
    let fails = UNTIL_FAILURE.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1);
    if fails {
        crate::port::note_failed_allocation();
        crate::trace::event(intelligen_shared::program::Event::Refused);
    }
    fails || campaign::refuses_memory(size)
}

/// Whether an allocation beyond the limit is to end the input, since its failure is a known crash.
#[no_mangle]
extern "C" fn intelligen_heap_abandons() -> bool {
    campaign::seat().is_some_and(|seat| seat.abandons_huge_allocations.get())
}

#[no_mangle]
extern "C" fn intelligen_heap_add(block: *mut u8, size: usize, site: usize) -> *mut u8 {
    if !block.is_null() {
        heap().add(block as usize, size, site);
    }
    block
}

#[no_mangle]
extern "C" fn intelligen_heap_add_cxx(block: *mut u8, size: usize, site: usize) -> *mut u8 {
    heap().add_foreign(block as usize, Record { size, site, ..Record::default() });
    block
}

/// Records a `realloc`. Either block may be null.
#[no_mangle]
extern "C" fn intelligen_heap_move(old: *mut u8, block: *mut u8, size: usize, site: usize) {
    let mut heap = heap();
    let from_earlier = match heap.current.remove(old as usize) {
        Some(_) => None,
        None => heap.earlier.remove(old as usize),
    };
    match from_earlier {
        _ if block.is_null() => {}
        // Growing does not make it this input's.
        Some(record) => {
            leftovers::keep(&mut heap.earlier, block as usize, Record { size, ..record })
        }
        None => drop(heap.add(block as usize, size, site)),
    }
}

/// Records a `free`, and says whether the block is libc's to free.
#[no_mangle]
extern "C" fn intelligen_heap_remove(block: *mut u8) -> bool {
    if lazy::intercept_free(block) {
        return false;
    }
    let mut heap = heap();
    if heap.current.remove(block as usize).is_none() {
        heap.earlier.remove(block as usize);
    }
    true
}

/// Records any `free` during a call. The heap is locked during its own.
#[no_mangle]
extern "C" fn intelligen_heap_forget(block: usize) {
    if let Ok(mut heap) = HEAP.try_lock() {
        heap.current.remove(block).or_else(|| heap.earlier.remove(block));
    }
}

#[no_mangle]
extern "C" fn intelligen_heap_resize_invented(
    old: *mut u8,
    size: usize,
    block: &mut std::mem::MaybeUninit<*mut u8>,
) -> bool {
    lazy::intercept_realloc(old, size).map(|resized| block.write(resized)).is_some()
}
