//! Runs of bytes and strings, which libc is about to read or write.

use super::blocks::{BLOCK_SIZE, Mark, Spot};
use super::choices::Form;
use super::history::Invention;
use super::store::Store;
use super::tables::List;

impl Store {
    pub fn read(
        &mut self,
        address: usize,
        length: usize,
        literals: &'static [List<u8>],
    ) -> Option<()> {
        if length > 0 {
            if let Some(spot) = self.resolve(address, length)? {
                self.fill_bytes(spot, length, Mark::Data, literals)?;
            }
        }
        Some(())
    }

    pub fn fill_bytes(
        &mut self,
        spot: Spot,
        length: usize,
        new: Mark,
        literals: &'static [List<u8>],
    ) -> Option<()> {
        let marks = self.blocks.claim(spot, length).1;
        let missing = marks.iter().filter(|&&mark| mark == Mark::Unassigned).count();
        if missing == 0 {
            return Some(());
        }
        self.spend()?;
        let (place, is_streamed) = (self.blocks.place(spot), !self.input.is_used_up());
        self.input.choices.add(place, Form::Bytes(length, literals));
        let literal = self.input.literal(literals).unwrap_or_default();
        let mut from_input = if is_streamed { self.input.run_length(missing) } else { 0 };
        let (bytes, marks) = self.blocks.claim(spot, length);
        for (start, part) in self.input.patched(place, length) {
            for (at, &byte) in (start..).zip(part).filter(|(at, _)| marks[*at] == Mark::Unassigned)
            {
                bytes[at] = byte;
            }
        }
        let mut streamed = 0;
        for (at, (byte, mark)) in bytes.iter_mut().zip(marks).enumerate() {
            if *mark == Mark::Unassigned {
                *mark = new;
                if let Some(&wanted) = literal.get(at) {
                    (*byte, streamed) = (wanted, at + 1);
                } else if from_input > 0 {
                    (*byte, from_input, streamed) = (self.input.byte(), from_input - 1, at + 1);
                }
            }
        }
        if is_streamed {
            self.input.choices.copy(place, &bytes[..streamed]);
        }
        self.history.add(spot, Invention::Bytes, bytes);
        Some(())
    }

    /// Assigns a string up to its terminator, or `limit` bytes of it.
    pub fn read_string(
        &mut self,
        address: usize,
        limit: usize,
        literals: &'static [List<u8>],
    ) -> Option<()> {
        if limit == 0 {
            return Some(());
        }
        let Some(start) = self.resolve(address, 1)? else { return Some(()) };
        // It is chosen at the first unassigned byte, so a string that is read again costs no input.
        let mut literal: Option<&[u8]> = None;
        let (mut length, is_streamed) = (0, !self.input.is_used_up());
        while length < limit {
            let spot = Some(start.plus(length)).filter(|spot| spot.offset < BLOCK_SIZE)?;
            let patched = self.input.patched(self.blocks.place(spot), 1).last().map(|it| it.1[0]);
            let (byte, mark) = self.blocks.claim(spot, 1);
            if mark[0] == Mark::Unassigned {
                let literal =
                    literal.get_or_insert_with(|| self.input.literal(literals).unwrap_or_default());
                byte[0] =
                    patched.or(literal.get(length).copied()).unwrap_or_else(|| self.input.byte());
                mark[0] = Mark::Data;
            }
            length += 1;
            if byte[0] == 0 {
                break;
            }
        }
        if literal.is_some() {
            self.spend()?;
            let place = self.blocks.place(start);
            let bytes = self.blocks.claim(start, length).0;
            self.input.choices.add(place, Form::Bytes(length, literals));
            if is_streamed {
                self.input.choices.copy(place, bytes);
            }
            self.history.add(start, Invention::Bytes, bytes);
        }
        Some(())
    }

    pub fn write(&mut self, address: usize, length: usize) -> Option<()> {
        // `sprintf` tells its length only afterwards: first it comes here with none.
        let written =
            self.resolve(address, length).and_then(|_| self.mark(address, length, Mark::Data));
        if let (None, Some(spot)) = (written, self.blocks.locate(address, 0)) {
            self.blocks.claim(spot, BLOCK_SIZE - spot.offset);
            self.blocks.clear_beyond(spot.block);
        }
        written
    }

    /// Makes room for at most `limit` characters of `string`, after those at `address` if it `appends`.
    ///
    /// # Safety
    /// `string` must be readable to its terminator or `limit`, and so must `address` if it `appends`.
    pub unsafe fn write_string(
        &mut self,
        address: usize,
        string: usize,
        limit: usize,
        appends: bool,
    ) -> Option<()> {
        if self.resolve(address, 1)?.is_none() {
            return Some(());
        }
        let kept = if appends { libc::strlen(address as _) } else { 0 };
        self.mark(address + kept, libc::strnlen(string as _, limit.min(BLOCK_SIZE)) + 1, Mark::Data)
    }
}
