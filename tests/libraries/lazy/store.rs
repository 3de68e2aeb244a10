//! The runtime's lazy store alone, as a static library for `driver.c`.

use locks::locked;
#[path = "../../../shims/runtime/src/locks.rs"]
mod locks;

#[path = "../../../shims/runtime/src/lazy/mod.rs"]
mod lazy;

use std::hash::{DefaultHasher, Hash, Hasher};

mod heap {
    pub struct Allocation {
        pub start: usize,
    }

    pub fn allocate(size: usize) -> Allocation {
        // SAFETY: malloc takes any size.
        Allocation { start: unsafe { libc::malloc(size) } as usize }
    }
}

/// # Safety
/// `input` must be readable for `size` bytes.
#[no_mangle]
unsafe extern "C" fn store_begin(input: *const u8, size: usize) -> *mut u8 {
    lazy::begin_input(std::slice::from_raw_parts(input, size));
    lazy::pointer("argument")
}

#[no_mangle]
extern "C" fn store_end(print: bool) -> u64 {
    let (mut text, mut hasher) = (String::new(), DefaultHasher::new());
    lazy::describe(&mut text);
    if print {
        let origin = lazy::origin(lazy::pointer("another") as usize - 3);
        println!("{text}{origin:?} {:?}", lazy::origin(text.as_ptr() as usize));
    }
    lazy::end_input();
    text.hash(&mut hasher);
    hasher.finish()
}

#[no_mangle]
extern "C" fn store_free(block: *mut u8) -> bool {
    lazy::intercept_free(block)
}

#[no_mangle]
extern "C" fn store_realloc(block: *mut u8, size: usize, moved: &mut *mut u8) -> bool {
    lazy::intercept_realloc(block, size).map(|new| *moved = new).is_some()
}

/// # Safety
/// `input` must hold `size` bytes, and have room for `room`.
#[no_mangle]
unsafe extern "C" fn store_mutate(input: *mut u8, size: usize, room: usize, seed: u64) -> usize {
    let mut payload = std::slice::from_raw_parts(input, size).to_vec();
    let mut rng = fastrand::Rng::with_seed(seed);
    lazy::mutate(&mut payload, &mut rng, &mut |bytes, rng, _| bytes.push(rng.u8(..)));
    payload.truncate(room);
    input.copy_from(payload.as_ptr(), payload.len());
    payload.len()
}
