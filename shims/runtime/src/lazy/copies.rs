//! Copies to and from invented memory. What is copied out must hold valid pointers.

use super::blocks::{BLOCK_SIZE, Mark, Spot};
use super::history::Invention;
use super::loose::Copied;
use super::store::Store;
use super::tables::{Kind, Shape};

impl Store {
    pub fn copy(
        &mut self,
        to: usize,
        from: usize,
        length: usize,
        shape: Option<&Shape>,
    ) -> Option<()> {
        if length == 0 {
            return Some(());
        }
        let target = self.resolve(to, length)?;
        let Some(source) = self.resolve(from, length)? else {
            return self.mark(to, length, Mark::Assigned);
        };
        if let Some(shape) = shape {
            self.fill_shape(source, length, shape)?;
        }
        self.fill_bytes(source, length, Mark::Untyped, &[])?;
        match target {
            Some(target) => self.copy_marks(target, source, length),
            None => self.note_loose_words(to, source, length),
        }
        Some(())
    }

    fn fill_shape(&mut self, source: Spot, length: usize, shape: &Shape) -> Option<()> {
        let stride = if shape.stride == 0 { length } else { shape.stride };
        for element in (0..length).step_by(stride) {
            for field in shape.fields.iter().take_while(|field| field.offset < length - element) {
                let (offset, value) = (element + field.offset, field.value);
                if value.size <= length - offset {
                    self.fill(source.plus(offset), value)?;
                } else if value.kind == Kind::Bytes {
                    self.fill_bytes(source.plus(offset), length - offset, Mark::Data, &[])?;
                }
            }
        }
        Some(())
    }

    fn copy_marks(&mut self, target: Spot, source: Spot, length: usize) {
        for step in 0..length {
            // As in `memmove`, the two may overlap.
            let at = if target.offset > source.offset { length - 1 - step } else { step };
            let mark = self.blocks.claim(source.plus(at), 1).1[0];
            self.blocks.claim(target.plus(at), 1).1[0] = mark;
        }
    }

    fn note_loose_words(&mut self, to: usize, source: Spot, length: usize) {
        let first = source.offset.wrapping_neg() % 8;
        for at in (first..length.saturating_sub(7)).step_by(8) {
            let (bytes, marks) = self.blocks.claim(source.plus(at), 8);
            if marks.contains(&Mark::Untyped) {
                let value = bytes.iter().rev().fold(0, |word, &byte| word << 8 | usize::from(byte));
                self.loose.add_copy(to.wrapping_add(at), Copied { source: source.plus(at), value });
            }
        }
    }

    /// If the library is loading a pointer from a word that was copied out untyped, makes it one.
    pub fn mend_copied_pointer(&mut self, address: usize) -> Option<()> {
        let Some(Copied { source, value }) = self.loose.take_copy(address) else { return Some(()) };
        // SAFETY: the library is about to load this word, and a copy has written to it.
        if unsafe { (address as *const usize).read_unaligned() } != value {
            return Some(());
        }
        let pointer = self.invent_block(source)?;
        if self.blocks.claim(source, 8).1.iter().all(|&mark| mark == Mark::Untyped) {
            self.set_pointer(source, pointer, Invention::Pointer);
        }
        // SAFETY: as above.
        unsafe { (address as *mut usize).write_unaligned(pointer) };
        Some(())
    }

    /// Copies the block that starts at `source` to `size` bytes of the heap, and frees it.
    ///
    /// # Safety
    /// `to` must be writable for `size` bytes.
    pub unsafe fn move_out(&mut self, to: *mut u8, source: Spot, size: usize) {
        let length = size.min(BLOCK_SIZE - source.offset);
        // `realloc` cannot end the input, so with nothing left to invent the rest stays zero.
        let _ = self.fill_bytes(source, length, Mark::Untyped, &[]);
        self.note_loose_words(to as usize, source, length);
        to.copy_from(self.blocks.claim(source, length).0.as_ptr(), length);
        to.add(length).write_bytes(0, size - length);
        self.blocks.free(source.block);
    }
}
