//! What hooked code calls for a watched address. Each says whether the input may go on; if not,
//! the caller abandons it, so that no jump crosses a Rust frame.

use super::blocks::Mark;
use super::store::Store;
use super::tables::{Literals, Shape, Value};

fn go_on(hook: impl FnOnce(&mut Store) -> Option<()>) -> bool {
    // Between inputs there is nothing to abandon.
    super::with_store(|store| !store.is_running || hook(store).is_some())
}

#[no_mangle]
extern "C" fn intelligen_lazy_load(address: usize, value: &Value) -> bool {
    go_on(|store| store.load(address, value))
}

#[no_mangle]
extern "C" fn intelligen_lazy_store(address: usize, length: usize) -> bool {
    go_on(|store| store.mark(address, length, Mark::Assigned))
}

#[no_mangle]
extern "C" fn intelligen_lazy_index(base: usize, result: usize) -> bool {
    go_on(|store| store.index(base, result))
}

#[no_mangle]
extern "C" fn intelligen_lazy_copy(
    to: usize,
    from: usize,
    length: usize,
    shape: Option<&Shape>,
) -> bool {
    go_on(|store| store.copy(to, from, length, shape))
}

#[no_mangle]
extern "C" fn intelligen_lazy_read(address: usize, length: usize, literals: &Literals) -> bool {
    go_on(|store| store.read(address, length, literals))
}

#[no_mangle]
extern "C" fn intelligen_lazy_read_string(
    address: usize,
    limit: usize,
    literals: &Literals,
) -> bool {
    go_on(|store| store.read_string(address, limit, literals))
}

#[no_mangle]
extern "C" fn intelligen_lazy_write(address: usize, length: usize) -> bool {
    go_on(|store| store.write(address, length))
}

/// # Safety
/// The strings must have been prepared as the call to libc that follows needs them.
#[no_mangle]
unsafe extern "C" fn intelligen_lazy_write_string(
    address: usize,
    string: usize,
    limit: usize,
    appends: usize,
) -> bool {
    go_on(|store| store.write_string(address, string, limit, appends != 0))
}

/// `address` is about to be called, or passed to a function that has hooks only if `marker` is not null.
#[no_mangle]
extern "C" fn intelligen_lazy_foreign(address: usize, marker: usize) -> bool {
    go_on(|store| (marker != 0 || !store.is_invented(address)).then_some(()))
}
