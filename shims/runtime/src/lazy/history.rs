//! What this input has invented, for a person to read.

use std::fmt::Write;

use super::blocks::{Blocks, Spot};

const MOST_ENTRIES: usize = 1000;
const MOST_BYTES: usize = 48;

#[derive(Clone, Copy)]
pub enum Invention {
    Number,
    Pointer,
    Function,
    Bytes,
}

struct Entry {
    spot: Spot,
    invention: Invention,
    length: usize,
    first_bytes: [u8; MOST_BYTES],
}

#[derive(Default)]
pub struct History {
    entries: Vec<Entry>,
    left_out: usize,
}

impl History {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.left_out = 0;
    }

    pub fn add(&mut self, spot: Spot, invention: Invention, bytes: &[u8]) {
        if self.entries.len() == MOST_ENTRIES {
            self.left_out += 1;
            return;
        }
        let mut first_bytes = [0; MOST_BYTES];
        first_bytes.iter_mut().zip(bytes).for_each(|(kept, &byte)| *kept = byte);
        self.entries.push(Entry { spot, invention, length: bytes.len(), first_bytes });
    }

    pub fn describe(&self, blocks: &Blocks, text: &mut String) {
        for Entry { spot, invention, length, first_bytes } in &self.entries {
            let number = u64::from_le_bytes(std::array::from_fn(|at| first_bytes[at]));
            let path = blocks.path(spot.block, spot.offset as isize);
            let _ = match invention {
                Invention::Number => {
                    writeln!(text, "{path}: u{} = {number} ({number:#x})", length * 8)
                }
                Invention::Pointer if number == 0 => writeln!(text, "{path}: pointer = NULL"),
                Invention::Pointer => writeln!(text, "{path}: pointer = a new block"),
                Invention::Function => {
                    writeln!(text, "{path}: pointer = a function of the library")
                }
                Invention::Bytes => {
                    let shown = first_bytes[..MOST_BYTES.min(*length)].escape_ascii();
                    let more = if *length > MOST_BYTES { "..." } else { "" };
                    writeln!(text, "{path}: u8[{length}] = \"{shown}\"{more}")
                }
            };
        }
        if self.left_out > 0 {
            let _ = writeln!(text, "and {} more", self.left_out);
        }
    }
}
