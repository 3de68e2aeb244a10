//! What hooked code calls for a watched address. Each says whether the input may go on; if not,
//! the caller abandons it, so that no jump crosses a Rust frame.

use std::cell::Cell;

use super::blocks::Mark;
use super::store::Store;
use super::tables::{Literals, Shape, Value};

fn go_on(hook: impl FnOnce(&mut Store) -> Option<()>) -> bool {
    // Between inputs there is nothing to abandon.
    super::with_store(|store| !store.is_running || hook(store).is_some())
}

#[no_mangle]
extern "C" fn intelligen_lazy_load(address: usize, value: &'static Value) -> bool {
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
extern "C" fn intelligen_lazy_read(
    address: usize,
    length: usize,
    literals: &'static Literals,
) -> bool {
    go_on(|store| store.read(address, length, literals))
}

#[no_mangle]
extern "C" fn intelligen_lazy_read_string(
    address: usize,
    limit: usize,
    literals: &'static Literals,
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

thread_local! {
    /// What the invented function that is about to be called will return.
    static RESULT: Cell<Option<u64>> = const { Cell::new(None) };
}

/// `callee` is about to be called for a result like `value`.
#[no_mangle]
extern "C" fn intelligen_lazy_result(callee: usize, value: &'static Value) -> bool {
    go_on(|store| store.result(callee, value).map(|result| RESULT.set(result)))
}

/// What to call in place of `callee`, just after the hook above.
#[no_mangle]
extern "C" fn intelligen_lazy_callee(callee: usize) -> usize {
    extern "C" fn invented() -> u64 {
        RESULT.take().unwrap_or(0)
    }
    if RESULT.get().is_some() { invented as extern "C" fn() -> u64 as usize } else { callee }
}

#[no_mangle]
extern "C" fn intelligen_lazy_compare(left: u64, right: u64) -> bool {
    go_on(|store| {
        store.input.choices.compare(left, right);
        store.input.choices.compare(right, left);
        Some(())
    })
}

/// `number` is compared with each of the constants that `cases` offers.
#[no_mangle]
extern "C" fn intelligen_lazy_cases(number: u64, cases: &Value) -> bool {
    go_on(|store| {
        cases.offers.iter().for_each(|case| store.input.choices.compare(number, case.bits));
        Some(())
    })
}
