//! Invented memory: one reserved range of addresses, with a block in the middle of each slot.

use std::fmt::Write;

use super::image::{self, Place};

pub const BLOCK_SIZE: usize = 256 << 10;
pub const SLOTS: usize = 2048;
/// Far more than a block, so that `start + length` still tells which block it came from.
const SLOT_SIZE: usize = 1 << 20;
/// An empty slot at each end catches a constant offset from the first or last block.
pub const RANGE_SIZE: usize = (SLOTS + 2) * SLOT_SIZE;
/// The same in every run, since libraries hash and order pointers. Every sanitizer leaves it free.
const PREFERRED_START: usize = 0x2000_0000_0000;

/// What a byte holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Unassigned,
    /// Invented for a copy of unknown type, so it may yet turn out to be a pointer.
    Untyped,
    /// Invented as a number or as text, or written by libc. It is no part of a pointer.
    Data,
    /// Stored by the library, or invented as a pointer.
    Assigned,
}

/// A byte of a block.
#[derive(Clone, Copy)]
pub struct Spot {
    pub block: usize,
    pub offset: usize,
}

impl Spot {
    pub fn plus(self, distance: usize) -> Self {
        Self { offset: self.offset + distance, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Source {
    Argument(&'static str),
    /// The pointer to it was invented here.
    Field(Spot),
}

struct Block {
    source: Source,
    /// Stands for the way to it from its argument.
    key: u32,
    is_freed: bool,
    /// How often it was called as a function.
    calls: usize,
    /// Every byte beyond these is unassigned. An unassigned byte is zero.
    marks: Vec<Mark>,
}

pub struct Blocks {
    pub start: usize,
    /// Those from `live` on are kept for their buffers.
    blocks: Vec<Block>,
    live: usize,
}

impl Blocks {
    pub fn reserve() -> Self {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: without MAP_FIXED, a new mapping replaces nothing.
        let start = unsafe { libc::mmap(PREFERRED_START as _, RANGE_SIZE, access, flags, -1, 0) };
        assert!(
            start != libc::MAP_FAILED,
            "the lazy store cannot reserve 2 GiB of addresses ({}); raise `ulimit -v`",
            std::io::Error::last_os_error()
        );
        // A huge page would make each block cost its whole slot.
        // SAFETY: the range is ours, and the advice leaves its content alone.
        unsafe { libc::madvise(start, RANGE_SIZE, libc::MADV_NOHUGEPAGE) };
        Self { start: start as usize, blocks: Vec::new(), live: 0 }
    }

    pub fn reset(&mut self) {
        for block in 0..self.live {
            let used = self.blocks[block].marks.len();
            self.claim(Spot { block, offset: 0 }, used).0.fill(0);
            self.blocks[block].marks.clear();
        }
        self.live = 0;
    }

    pub fn live(&self) -> usize {
        self.live
    }

    /// The address of a new block. When there is no slot left, any access to it ends the input.
    pub fn add(&mut self, source: Source) -> usize {
        let block = self.live;
        if block < SLOTS {
            let marks = self.blocks.get_mut(block).map(|old| std::mem::take(&mut old.marks));
            let (key, marks) = (self.key(source), marks.unwrap_or_default());
            let new = Block { source, key, is_freed: false, calls: 0, marks };
            match self.blocks.get_mut(block) {
                Some(old) => *old = new,
                None => self.blocks.push(new),
            }
            self.live += 1;
        }
        self.address(Spot { block, offset: 0 })
    }

    fn key(&self, source: Source) -> u32 {
        match source {
            Source::Field(spot) => image::key(self.blocks[spot.block].key, spot.offset as u64),
            Source::Argument(label) => {
                let is_namesake =
                    |it: &&Block| matches!(it.source, Source::Argument(its) if its == label);
                let earlier = self.blocks[..self.live].iter().filter(is_namesake).count();
                label.bytes().fold(earlier as u32, |key, byte| image::key(key, byte.into()))
            }
        }
    }

    pub fn place(&self, spot: Spot) -> Place {
        Place { key: self.blocks[spot.block].key, offset: spot.offset }
    }

    /// A block that is called holds the results of its calls, one after another.
    pub fn next_result(&mut self, callee: usize) -> Option<Spot> {
        let block = self.locate(callee, 0).filter(|spot| spot.offset == 0)?.block;
        self.blocks[block].calls += 1;
        self.locate(callee + 8 * (self.blocks[block].calls - 1), 8)
    }

    pub fn address(&self, spot: Spot) -> usize {
        self.start + (spot.block + 1) * SLOT_SIZE + SLOT_SIZE / 2 + spot.offset
    }

    pub fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < RANGE_SIZE
    }

    /// The block of this input whose slot `address` is in.
    pub fn nearest(&self, address: usize) -> Option<usize> {
        let slot = address.wrapping_sub(self.start) / SLOT_SIZE;
        slot.checked_sub(1).filter(|&block| block < self.live)
    }

    /// Where these bytes are, if they all lie in one block that is not freed.
    pub fn locate(&self, address: usize, length: usize) -> Option<Spot> {
        let block = self.nearest(address).filter(|&block| !self.blocks[block].is_freed)?;
        let offset = address.checked_sub(self.address(Spot { block, offset: 0 }))?;
        (offset.checked_add(length)? <= BLOCK_SIZE).then_some(Spot { block, offset })
    }

    /// These bytes and their marks, which the next reset will clear.
    pub fn claim(&mut self, spot: Spot, length: usize) -> (&mut [u8], &mut [Mark]) {
        let (address, end) = (self.address(spot), spot.offset + length);
        assert!(end <= BLOCK_SIZE);
        let marks = &mut self.blocks[spot.block].marks;
        if marks.len() < end {
            marks.resize(end, Mark::Unassigned);
        }
        // SAFETY: the block is mapped for good and holds these bytes, and `self` stays borrowed.
        let bytes = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, length) };
        (bytes, &mut marks[spot.offset..end])
    }

    /// Clears what libc may have written past the end of a block.
    pub fn clear_beyond(&mut self, block: usize) {
        let end = self.address(Spot { block, offset: BLOCK_SIZE });
        // SAFETY: this is the rest of the block's slot, where nothing is kept.
        unsafe { libc::madvise(end as _, SLOT_SIZE / 2 - BLOCK_SIZE, libc::MADV_DONTNEED) };
    }

    pub fn free(&mut self, block: usize) {
        self.blocks[block].is_freed = true;
    }

    /// The way to a block from its argument, followed by an offset in it.
    pub fn path(&self, block: usize, offset: isize) -> String {
        const KEPT_AT_EACH_END: usize = 5;
        let mut offsets = vec![offset];
        let mut source = self.blocks[block].source;
        let mut path = loop {
            match source {
                Source::Argument(label) => break label.to_owned(),
                Source::Field(spot) => {
                    offsets.push(spot.offset as isize);
                    source = self.blocks[spot.block].source;
                }
            }
        };
        let left_out = KEPT_AT_EACH_END..offsets.len().saturating_sub(KEPT_AT_EACH_END);
        for (step, offset) in offsets.iter().rev().enumerate() {
            let _ = match step {
                0 => write!(path, "{offset:+}"),
                _ if !left_out.contains(&step) => write!(path, " -> {offset:+}"),
                _ if step == left_out.start => write!(path, " -> ({} more)", left_out.len()),
                _ => Ok(()),
            };
        }
        path
    }
}
