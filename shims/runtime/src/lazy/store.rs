//! Loads and stores. Here and in the sibling modules, `None` means that the input must end.

use super::blocks::{Blocks, Mark, SLOTS, Source, Spot};
use super::functions::Functions;
use super::history::{History, Invention};
use super::input::{Input, Target};
use super::loose::LooseWords;
use super::tables::{Kind, Value};

/// How much more is invented once the input is used up. It bounds loops that nothing else ends.
const SPARE_VALUES: usize = 4096;
const SPARE_BLOCKS: usize = 256;
/// An invented count may be in the billions, and a wait for another thread never ends.
const MOST_ACCESSES: usize = 30_000;
/// The other slots are left for arguments.
const MOST_BLOCKS: usize = SLOTS / 2;

pub struct Store {
    pub blocks: Blocks,
    pub input: Input,
    pub loose: LooseWords,
    pub history: History,
    pub is_running: bool,
    functions: Functions,
    accesses: usize,
    spare_values: usize,
    spare_blocks: usize,
}

impl Store {
    pub fn new() -> Self {
        let (input, loose, history, is_running, spare_values, spare_blocks) = Default::default();
        let (blocks, functions) = (Blocks::reserve(), Functions::registered());
        let accesses = 0;
        Self {
            blocks,
            input,
            loose,
            history,
            is_running,
            functions,
            accesses,
            spare_values,
            spare_blocks,
        }
    }

    pub fn begin(&mut self, bytes: &[u8], is_studied: bool) {
        self.blocks.reset();
        self.input.reset(bytes, is_studied);
        self.accesses = 0;
        self.loose.clear();
        self.history.clear();
        (self.spare_values, self.spare_blocks, self.is_running) =
            (SPARE_VALUES, SPARE_BLOCKS, true);
    }

    /// Where an access falls in invented memory: `Some(None)` if it is to the library's own.
    pub fn resolve(&mut self, address: usize, length: usize) -> Option<Option<Spot>> {
        if self.blocks.contains(address) {
            let spot = self.blocks.locate(address, length)?;
            self.accesses += 1 + length / 64;
            (self.accesses <= MOST_ACCESSES).then_some(Some(spot))
        } else {
            (!self.loose.points_near(address)).then_some(None)
        }
    }

    pub fn is_invented(&self, address: usize) -> bool {
        self.blocks.contains(address) || self.loose.points_near(address)
    }

    pub fn load(&mut self, address: usize, value: &'static Value) -> Option<()> {
        match self.resolve(address, value.size)? {
            Some(spot) => self.fill(spot, value),
            None if matches!(value.kind, Kind::Pointer | Kind::OptionalPointer) => {
                self.mend_copied_pointer(address)
            }
            None => Some(()),
        }
    }

    pub fn mark(&mut self, address: usize, length: usize, mark: Mark) -> Option<()> {
        if length > 0 {
            if let Some(spot) = self.resolve(address, length)? {
                self.blocks.claim(spot, length).1.fill(mark);
            }
        }
        Some(())
    }

    /// Pointer arithmetic must stay near the block that it started from.
    pub fn index(&self, base: usize, result: usize) -> Option<()> {
        let block_of = |address| self.blocks.nearest(address);
        let stays_near = || block_of(base).is_some_and(|block| block_of(result) == Some(block));
        (base == result || !self.is_invented(base) || stays_near()).then_some(())
    }

    /// Counts one invention.
    pub fn spend(&mut self) -> Option<()> {
        self.spare_values = self.spare_values.checked_sub(self.input.is_used_up().into())?;
        Some(())
    }

    /// Gives the unassigned bytes of a scalar their values.
    pub fn fill(&mut self, spot: Spot, value: &'static Value) -> Option<()> {
        match value.kind {
            Kind::Pointer | Kind::OptionalPointer => self.fill_pointer(spot, value),
            Kind::Bytes => self.fill_bytes(spot, value.size, Mark::Data, &[]),
            Kind::Integer | Kind::Boolean => self.fill_integer(spot, value),
        }
    }

    fn fill_integer(&mut self, spot: Spot, value: &'static Value) -> Option<()> {
        if self.blocks.claim(spot, value.size).1.contains(&Mark::Unassigned) {
            self.spend()?;
            let number = self.input.number(self.blocks.place(spot), value);
            let (bytes, marks) = self.blocks.claim(spot, value.size);
            for ((byte, mark), new) in bytes.iter_mut().zip(marks).zip(number.to_le_bytes()) {
                if *mark == Mark::Unassigned {
                    (*byte, *mark) = (new, Mark::Data);
                }
            }
            self.history.add(spot, Invention::Number, bytes);
            if value.size == 8 {
                self.loose.add_number(number as usize);
            }
        }
        let (bytes, marks) = self.blocks.claim(spot, value.size);
        let is_bad_boolean =
            value.kind == Kind::Boolean && bytes[0] > 1 && marks[0] != Mark::Assigned;
        (!is_bad_boolean).then_some(())
    }

    fn fill_pointer(&mut self, spot: Spot, value: &'static Value) -> Option<()> {
        let (bytes, marks) = self.blocks.claim(spot, 8);
        let may_stay_null =
            value.kind == Kind::OptionalPointer && bytes.iter().all(|&byte| byte == 0);
        let all = |wanted: Mark| marks.iter().all(|&mark| mark == wanted);
        let target = if all(Mark::Assigned) {
            return Some(());
        } else if all(Mark::Unassigned) {
            self.spend()?;
            let functions = self.functions.of(value.member).len();
            self.input.target(self.blocks.place(spot), value, functions)
        } else if all(Mark::Untyped) {
            if may_stay_null { Target::Null } else { Target::Block }
        } else {
            // It was invented as something else, as the wrong member of a union is.
            return may_stay_null.then_some(());
        };
        let (pointer, invention) = match target {
            Target::Null => (0, Invention::Pointer),
            Target::Block => (self.invent_block(spot)?, Invention::Pointer),
            Target::Function(number) => {
                (self.functions.of(value.member)[number].1, Invention::Function)
            }
        };
        self.set_pointer(spot, pointer, invention);
        Some(())
    }

    pub fn set_pointer(&mut self, spot: Spot, pointer: usize, invention: Invention) {
        let (bytes, marks) = self.blocks.claim(spot, 8);
        bytes.copy_from_slice(&pointer.to_le_bytes());
        marks.fill(Mark::Assigned);
        self.history.add(spot, invention, bytes);
    }

    /// What a call of `callee` returns: `Some(None)` if that is a real function.
    pub fn result(&mut self, callee: usize, value: &'static Value) -> Option<Option<u64>> {
        if !self.is_invented(callee) {
            return Some(None);
        }
        let spot = self.blocks.next_result(callee)?;
        self.fill(spot, value)?;
        let bytes = self.blocks.claim(spot, value.size).0.iter();
        Some(Some(bytes.rfold(0, |result, &byte| result << 8 | u64::from(byte))))
    }

    pub fn invent_block(&mut self, field: Spot) -> Option<usize> {
        self.spare_blocks = self.spare_blocks.checked_sub(self.input.is_used_up().into())?;
        (self.blocks.live() < MOST_BLOCKS).then(|| self.blocks.add(Source::Field(field)))
    }
}
