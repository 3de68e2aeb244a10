//! Loads and stores. Here and in the sibling modules, `None` means that the input must end.

use super::blocks::{Blocks, Mark, SLOTS, Source, Spot};
use super::history::{History, Invention};
use super::input::Input;
use super::loose::LooseWords;
use super::tables::{Kind, Value};

/// How much more is invented once the input is used up. It bounds loops that nothing else ends.
const SPARE_VALUES: usize = 4096;
const SPARE_BLOCKS: usize = 64;
/// The other slots are left for arguments.
const MOST_BLOCKS: usize = SLOTS / 2;

pub struct Store {
    pub blocks: Blocks,
    pub input: Input,
    pub loose: LooseWords,
    pub history: History,
    pub is_running: bool,
    spare_values: usize,
    spare_blocks: usize,
}

impl Store {
    pub fn new() -> Self {
        let (input, loose, history, is_running, spare_values, spare_blocks) = Default::default();
        let blocks = Blocks::reserve();
        Self { blocks, input, loose, history, is_running, spare_values, spare_blocks }
    }

    pub fn begin(&mut self, bytes: &[u8]) {
        self.blocks.reset();
        self.input.reset(bytes);
        self.loose.clear();
        self.history.clear();
        (self.spare_values, self.spare_blocks, self.is_running) =
            (SPARE_VALUES, SPARE_BLOCKS, true);
    }

    /// Where an access falls in invented memory: `Some(None)` if it is to the library's own.
    pub fn resolve(&self, address: usize, length: usize) -> Option<Option<Spot>> {
        if self.blocks.contains(address) {
            self.blocks.locate(address, length).map(Some)
        } else {
            (!self.loose.points_near(address)).then_some(None)
        }
    }

    pub fn is_invented(&self, address: usize) -> bool {
        self.blocks.contains(address) || self.loose.points_near(address)
    }

    pub fn load(&mut self, address: usize, value: &Value) -> Option<()> {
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
    pub fn fill(&mut self, spot: Spot, value: &Value) -> Option<()> {
        match value.kind {
            Kind::Pointer | Kind::OptionalPointer => self.fill_pointer(spot, value.kind),
            Kind::Bytes => self.fill_bytes(spot, value.size, Mark::Data, &[]),
            Kind::Integer | Kind::Boolean => self.fill_integer(spot, value),
        }
    }

    fn fill_integer(&mut self, spot: Spot, value: &Value) -> Option<()> {
        if self.blocks.claim(spot, value.size).1.contains(&Mark::Unassigned) {
            self.spend()?;
            let number = match value.kind {
                Kind::Boolean => u64::from(self.input.byte() & 1),
                _ => self.input.integer(value.size, &value.offers),
            };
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

    fn fill_pointer(&mut self, spot: Spot, kind: Kind) -> Option<()> {
        let (bytes, marks) = self.blocks.claim(spot, 8);
        let may_stay_null = kind == Kind::OptionalPointer && bytes.iter().all(|&byte| byte == 0);
        let all = |wanted: Mark| marks.iter().all(|&mark| mark == wanted);
        let is_present = if all(Mark::Assigned) {
            return Some(());
        } else if all(Mark::Unassigned) {
            self.spend()?;
            kind == Kind::Pointer || self.input.is_present()
        } else if all(Mark::Untyped) {
            !may_stay_null
        } else {
            // It was invented as something else, as the wrong member of a union is.
            return may_stay_null.then_some(());
        };
        let pointer = if is_present { self.invent_block(spot)? } else { 0 };
        self.set_pointer(spot, pointer);
        Some(())
    }

    pub fn set_pointer(&mut self, spot: Spot, pointer: usize) {
        let (bytes, marks) = self.blocks.claim(spot, 8);
        bytes.copy_from_slice(&pointer.to_le_bytes());
        marks.fill(Mark::Assigned);
        self.history.add(spot, Invention::Pointer, bytes);
    }

    pub fn invent_block(&mut self, field: Spot) -> Option<usize> {
        self.spare_blocks = self.spare_blocks.checked_sub(self.input.is_used_up().into())?;
        (self.blocks.live() < MOST_BLOCKS).then(|| self.blocks.add(Source::Field(field)))
    }
}
