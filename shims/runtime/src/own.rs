//! The frame around a harness that we did not write. The linker sends libFuzzer's calls through `c/own.c`.

use std::cell::RefCell;
use std::slice;

use crate::input::{self, Call, Field, Input};
use crate::{campaign, fence, heap};

thread_local! {
    static MESSAGE: RefCell<Vec<u8>> = RefCell::new(Vec::with_capacity(1 << 16));
}

/// Says whether to run the input. Its memory is the harness's own affair, so libFuzzer looks for the leaks.
#[no_mangle]
unsafe extern "C" fn intelligen_own_begin(data: *const u8, size: usize) -> bool {
    fence::arm();
    heap::begin_input();
    !campaign::skips(slice::from_raw_parts(data, size))
}

#[no_mangle]
unsafe extern "C" fn intelligen_own_end(data: *const u8, size: usize) {
    let bytes = slice::from_raw_parts(data, size);
    campaign::after_input(bytes, true, |message| {
        let mut fields = Vec::new();
        Field { choice: 0, bytes }.write(&mut fields);
        input::write(message, &[], [Call { step: input::RAW, fields: &fields }]);
    });
}

/// Waits for the harness's turn. If another has reached new code, writes its data over `data`, and gives the size.
#[no_mangle]
unsafe extern "C" fn intelligen_own_next(data: *mut u8, max_size: usize) -> usize {
    campaign::between_inputs();
    MESSAGE.with_borrow_mut(|message| {
        let bytes =
            if campaign::receive(message) { Input::parse(message).longest_field() } else { &[] };
        let size = bytes.len().min(max_size);
        data.copy_from(bytes.as_ptr(), size);
        size
    })
}
