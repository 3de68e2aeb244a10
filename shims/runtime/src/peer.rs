//! Input by socket. The stand-ins that deliver it are in `c/peer.c`.

use std::ffi::c_int;

use intelligen_shared::program::{Access, Statement};

use crate::call::Word;
use crate::trace;

extern "C" {
    fn intelligen_set_replies(start: *const u8, size: usize);
    fn intelligen_connected_socket(kind: c_int) -> c_int;
    fn intelligen_dismiss_peer();
}

fn hand_over(content: &[u8]) {
    crate::memory::mark_written(content.as_ptr() as usize, content.len());
    // SAFETY: it copies the bytes.
    unsafe { intelligen_set_replies(content.as_ptr(), content.len()) }
}

/// What arrives on each socket that the library opens from now on.
pub fn set_replies(content: &[u8]) {
    hand_over(content);
    trace::statement(0, || Statement::Replies { content: content.into() });
}

/// A connected stream on which `content` arrives.
pub fn socket(content: &[u8]) -> Word {
    hand_over(content);
    // SAFETY: it takes no pointer.
    let socket = unsafe { intelligen_connected_socket(libc::SOCK_STREAM) } as Word;
    trace::statement(socket, || Statement::File {
        access: Access::Socket,
        content: content.into(),
    });
    socket
}

/// Closes the sockets that the library has not closed itself.
pub fn end_input() {
    // SAFETY: it only closes descriptors that it has opened.
    unsafe { intelligen_dismiss_peer() }
}
