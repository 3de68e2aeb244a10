//! Buffers whose size only an object's state decides, such as a row of an image that the input describes.
//! They are mapped rather than allocated, so they cost only what the library touches.

use super::{Block, Run};
use crate::heap::{self, Allocation};
use crate::{memory, trace};

const SIZE: usize = 16 << 20;
/// Unreadable memory on both sides.
const MARGIN: usize = 1 << 30;
/// The most rows that a contract lets a call ask for.
const ROWS: usize = 16;

#[derive(Default)]
pub struct Huge {
    mapped: Option<usize>,
    is_in_use: bool,
    /// A trace and its replays get a block like any other.
    traced: Option<Allocation>,
}

impl Huge {
    fn block(&mut self) -> Block {
        let start = if trace::is_on() {
            self.traced.get_or_insert_with(|| memory::block(&[], SIZE, true)).start
        } else {
            self.is_in_use = true;
            *self.mapped.get_or_insert_with(map)
        };
        Block::of(start as *mut u8, SIZE)
    }

    /// Makes it zero again, for the next input.
    pub fn clear(&mut self) {
        if let Some(block) = self.traced.take() {
            heap::release(block);
        }
        if let (true, Some(start)) = (std::mem::take(&mut self.is_in_use), self.mapped) {
            // SAFETY: the mapping is ours, and the objects that may point into it are destroyed.
            unsafe { libc::madvise(start as *mut _, SIZE, libc::MADV_DONTNEED) };
        }
    }

    /// The part in which the library might keep pointers. Reading it all would map it all.
    pub fn head(&self) -> Option<std::ops::Range<usize>> {
        self.mapped.filter(|_| self.is_in_use).map(|start| start..start + (64 << 10))
    }

    /// How much of the heap it takes.
    pub fn allocated(&self) -> usize {
        self.traced.filter(|block| heap::is_live(*block)).map_or(0, |block| block.size)
    }

    /// The size of this buffer, if `address` is its start.
    pub fn size_at(&self, address: usize) -> Option<usize> {
        (self.mapped == Some(address)).then_some(SIZE)
    }
}

pub(super) fn map() -> usize {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the mapping is new, and the part that is opened lies within it.
    unsafe {
        let whole =
            libc::mmap(std::ptr::null_mut(), SIZE + 2 * MARGIN, libc::PROT_NONE, flags, -1, 0);
        assert!(whole != libc::MAP_FAILED, "no address space for a huge buffer");
        let start = whole.add(MARGIN);
        libc::mprotect(start, SIZE, libc::PROT_READ | libc::PROT_WRITE);
        // One touch would otherwise clear two megabytes.
        libc::madvise(start, SIZE, libc::MADV_NOHUGEPAGE);
        start as usize
    }
}

impl Run<'_> {
    /// `data`, and megabytes after it.
    pub fn huge_input(&mut self, data: &[u8]) -> Block {
        let block = self.huge(0);
        // SAFETY: the block is live, and no more is written than it holds.
        unsafe { memory::write_bytes(block.start::<u8>() as usize, &data[..data.len().min(SIZE)]) };
        block
    }

    pub fn huge_output(&mut self) -> Block {
        self.huge(1)
    }

    /// An array of rows, each of which is the same [`Run::huge_input`].
    pub fn input_rows(&mut self, data: &[u8]) -> Block {
        let row = self.huge_input(data);
        self.rows(row)
    }

    /// An array of rows, each of which is the same [`Run::huge_output`].
    pub fn output_rows(&mut self) -> Block {
        let row = self.huge_output();
        self.rows(row)
    }

    fn huge(&mut self, which: usize) -> Block {
        let block = self.storage.huge[which].block();
        self.first_serial = heap::next_serial();
        block
    }

    fn rows(&mut self, row: Block) -> Block {
        let array = self.guessed(&[], ROWS * size_of::<usize>());
        (0..ROWS)
            .for_each(|index| array.set_pointer(index * size_of::<usize>(), row.start::<u8>()));
        array
    }
}
