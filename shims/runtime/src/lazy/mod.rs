//! The lazy store: memory that gets its values from the input when the library first reads it.

mod blocks;
mod buffers;
mod choices;
mod copies;
mod functions;
mod globals;
mod history;
mod hooks;
mod image;
mod input;
mod loose;
mod mutate;
mod store;
mod studies;
mod tables;

use std::cell::RefCell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use blocks::{RANGE_SIZE, Source, Spot};
use mutate::{Editor, MutateBytes};
use store::Store;
use studies::Studies;

/// Hooked code calls in only for an address in this range, which is empty until the store is used.
#[export_name = "intelligen_lazy_watch_start"]
static WATCH_START: AtomicUsize = AtomicUsize::new(0);
#[export_name = "intelligen_lazy_watch_length"]
static WATCH_LENGTH: AtomicUsize = AtomicUsize::new(0);

/// Hooked code reports its comparisons only while this is set.
#[export_name = "intelligen_lazy_is_studied"]
static IS_STUDIED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static STUDIES: RefCell<Studies> = RefCell::default();
}

/// The library's own threads may reach invented memory too.
static STORE: Mutex<Option<Store>> = Mutex::new(None);

/// An invented block that is grown beyond this counts as an allocation that failed.
const LARGEST_REALLOCATION: usize = 16 << 20;

fn with_store<T>(action: impl FnOnce(&mut Store) -> T) -> T {
    let mut store = crate::locked(&STORE);
    let store = store.get_or_insert_with(Store::new);
    let result = action(store);
    WATCH_START.store(store.blocks.start, Relaxed);
    WATCH_LENGTH.store(if store.loose.is_empty() { RANGE_SIZE } else { usize::MAX }, Relaxed);
    result
}

/// For crash handlers, which must not wait for a lock that their own thread may hold.
fn inspect<T>(action: impl FnOnce(&Store) -> T) -> Option<T> {
    STORE.try_lock().ok()?.as_ref().map(action)
}

#[inline]
fn is_watched(address: usize) -> bool {
    address.wrapping_sub(WATCH_START.load(Relaxed)) < WATCH_LENGTH.load(Relaxed)
}

/// Whether this process has used the store.
#[inline]
pub fn is_active() -> bool {
    WATCH_LENGTH.load(Relaxed) != 0
}

/// `bytes` decide everything invented until `end_input`.
pub fn begin_input(bytes: &[u8]) {
    globals::save();
    with_store(|store| store.begin(bytes, IS_STUDIED.load(Relaxed)));
}

/// Call it before `heap::end_input`, which can then release what only the library's globals held.
pub fn end_input() {
    with_store(|store| {
        store.is_running = false;
        store.loose.clear();
    });
    IS_STUDIED.store(false, Relaxed);
    globals::restore();
}

/// Changes a value that `payload` invents, or leaves it as it is for a run that finds out which
/// those are. If it does neither, it says `false`, and the payload is best changed as plain bytes.
pub fn mutate(payload: &mut Vec<u8>, rng: &mut fastrand::Rng, mutate_bytes: MutateBytes) -> bool {
    let is_image = payload.starts_with(&image::MAGIC);
    // Changes to a stream move many values at once, which suits text.
    if !is_image && rng.u8(..4) == 0 {
        return false;
    }
    STUDIES.with_borrow_mut(|studies| {
        if !with_store(|store| studies.choose(payload, &mut store.input, rng)) {
            IS_STUDIED.store(true, Relaxed);
            return true;
        }
        let choices = studies.chosen();
        let Some(image) = choices.image.as_ref().filter(|_| !choices.made.is_empty()) else {
            return false;
        };
        payload.clone_from(image);
        Editor { image: payload, choices, studies, rng, mutate_bytes }.mutate();
        true
    })
}

/// A fresh block, all of it unassigned. `label` names the argument that it stands for.
pub fn pointer(label: &'static str) -> *mut u8 {
    with_store(|store| store.blocks.add(Source::Argument(label)) as *mut u8)
}

/// Where `address` came from, such as `request+8 -> +16`, if it is invented memory.
pub fn origin(address: usize) -> Option<String> {
    inspect(|store| {
        let block = store.blocks.nearest(address)?;
        let offset = address.wrapping_sub(store.blocks.address(Spot { block, offset: 0 }));
        Some(store.blocks.path(block, offset as isize))
    })?
}

/// Appends a line for each value invented since `begin_input`, such as `request+4: u32 = 7 (0x7)`.
pub fn describe(text: &mut String) {
    inspect(|store| store.history.describe(&store.blocks, text));
}

/// Whether `pointer` is invented memory, in which case it has now been freed.
#[inline]
pub fn intercept_free(pointer: *mut u8) -> bool {
    is_watched(pointer as usize) && free(pointer as usize)
}

/// What `realloc` returns, if `pointer` is invented memory. The new block is on the real heap.
#[inline]
pub fn intercept_realloc(pointer: *mut u8, size: usize) -> Option<*mut u8> {
    is_watched(pointer as usize).then(|| reallocate(pointer as usize, size))?
}

fn free(address: usize) -> bool {
    with_store(|store| {
        if let Some(block) = store.blocks.nearest(address) {
            store.blocks.free(block);
        }
        address != 0 && store.is_invented(address)
    })
}

fn reallocate(address: usize, size: usize) -> Option<*mut u8> {
    if address == 0 || !with_store(|store| store.is_invented(address)) {
        return None;
    } else if size > LARGEST_REALLOCATION {
        return Some(std::ptr::null_mut());
    }
    let moved = crate::heap::allocate(size).start as *mut u8;
    // SAFETY: `moved` has just been allocated with this size.
    with_store(|store| unsafe {
        match store.blocks.locate(address, 0) {
            Some(source) => store.move_out(moved, source, size),
            None => moved.write_bytes(0, size),
        }
    });
    Some(moved)
}
