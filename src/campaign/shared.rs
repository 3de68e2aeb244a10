//! The tool's side of the board.

use std::fs::File;
use std::ops::Deref;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::sync::atomic::Ordering;

use anyhow::{Context, Result};

use crate::shared::board::{Board, VERSION};

/// A board in anonymous memory, which a full disk cannot hurt and a kill cannot leave behind.
pub struct SharedBoard {
    file: File,
    board: *const Board,
}

// SAFETY: the mapping lives as long as this value, and a board has only atomic fields.
unsafe impl Send for SharedBoard {}
// SAFETY: as above.
unsafe impl Sync for SharedBoard {}

impl SharedBoard {
    pub fn new() -> Result<Self> {
        Self::create().context("cannot make memory to share with the fuzzers")
    }

    fn create() -> std::io::Result<Self> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"intelligen".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(std::io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new and has no other owner.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(size_of::<Board>() as u64)?;
        // SAFETY: the file has just been given a board's size.
        let shared = Self { board: unsafe { Board::map(descriptor) }?, file };
        shared.version.store(VERSION, Ordering::Relaxed);
        Ok(shared)
    }

    pub fn descriptor(&self) -> RawFd {
        self.file.as_raw_fd()
    }
}

impl Deref for SharedBoard {
    type Target = Board;

    fn deref(&self) -> &Board {
        // SAFETY: it is mapped until we are dropped, and any bytes are a valid board.
        unsafe { &*self.board }
    }
}

impl Drop for SharedBoard {
    fn drop(&mut self) {
        // SAFETY: no reference to the board outlives this value.
        unsafe { libc::munmap(self.board.cast_mut().cast(), size_of::<Board>()) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_reader_gets_the_newest_messages_of_others_in_order() {
        let board = SharedBoard::new().unwrap();
        let [sender, reader, ..] = &board.seats;
        reader.harness.set(1);
        (0..3000_u32).for_each(|number| board.messages.send(sender, &number.to_le_bytes()));
        board.messages.send(sender, &vec![0; 1 << 20]);
        let (mut message, mut numbers) = (Vec::new(), Vec::new());
        while board.messages.receive(reader, &mut message) {
            numbers.push(u32::from_le_bytes(message[..].try_into().unwrap()));
        }
        assert_eq!(numbers, (3000 - 1024..3000).collect::<Vec<_>>());
        assert!(!board.messages.receive(sender, &mut message));
    }

    #[test]
    fn a_process_pauses_exactly_at_its_allowance() {
        let board = SharedBoard::new().unwrap();
        let (seat, bell) = (&board.seats[0], &board.bell);
        seat.start_turn(0);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for _ in 0..=1000 {
                    seat.await_turn(bell);
                    seat.mutations.add(1);
                }
            });
            for allowance in (10..=1000).step_by(10) {
                seat.start_turn(allowance);
                while let (seen, false) = (bell.count(), seat.is_paused()) {
                    bell.wait(seen, std::time::Duration::from_secs(1));
                }
                assert_eq!(seat.mutations.get(), allowance);
            }
            seat.start_turn(u64::MAX);
        });
    }

    #[test]
    fn a_function_can_be_switched_off_and_on_again() {
        let board = SharedBoard::new().unwrap();
        let seat = &board.seats[0];
        seat.switch_off([("open", false), ("close", true)].into_iter());
        assert!(seat.is_strictly_off("close") && !seat.is_strictly_off("open"));
        assert!(seat.is_switched_off("close") && !seat.is_switched_off("clos"));
        seat.switch_off([("open", true)].into_iter());
        assert!(seat.is_switched_off("open") && !seat.is_switched_off("close"));
    }
}
