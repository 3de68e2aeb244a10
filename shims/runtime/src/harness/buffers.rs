//! Memory and files as arguments. Each block is its own allocation and lives until the input ends,
//! so the library may keep pointers to it.

use std::ffi::c_void;

use super::{Run, nesting};
use crate::call::Word;
use crate::heap::{self, Allocation};
use crate::input::Field;
use crate::{files, lazy, memory};

/// Room for output where nothing says how much is needed.
const AMPLE: usize = 4096;
/// Enough for formats that buffer whole blocks.
const LARGEST_OUTPUT: usize = 300 << 10;
const MOST_PIECES: usize = 48;
const MOST_STRINGS: usize = 32;
const USER_DATA: usize = 256;
/// Enough for a table to grow, and few enough that a key is met again.
const KEYS: usize = 64;
/// A data field with a choice from here up stands for the library's last output.
pub const ECHO: u8 = 224;

#[derive(Clone, Copy, Debug)]
pub struct Block {
    address: usize,
    size: usize,
}

/// Part of an input that is fed to the library bit by bit.
pub struct Piece<'a> {
    pub bytes: &'a [u8],
    pub is_last: bool,
}

impl Block {
    /// A view of an object whose fields the caller is meant to set.
    pub fn of<T>(object: *mut T, size: usize) -> Self {
        Self { address: object as usize, size }
    }

    pub fn start<T>(self) -> *mut T {
        self.address as *mut T
    }

    pub fn end<T>(self) -> *mut T {
        (self.address + self.size) as *mut T
    }

    pub fn size(self) -> usize {
        self.size
    }

    /// Stores the low `width` bytes of `value`.
    pub fn set(self, offset: usize, width: usize, value: i64) {
        // SAFETY: `at` checks the bounds.
        unsafe { memory::write_bytes(self.at(offset, width), &value.to_le_bytes()[..width]) }
    }

    pub fn set_float(self, offset: usize, width: usize, value: f64) {
        let bits = if width == 4 { u64::from((value as f32).to_bits()) } else { value.to_bits() };
        self.set(offset, width.min(8), bits as i64);
    }

    /// Stores a bitfield, in a block where its bits are still zero.
    pub fn set_bits(self, offset: usize, width: usize, value: i64) {
        for bit in (0..width).filter(|bit| value >> bit & 1 == 1).map(|bit| offset + bit) {
            self.set(bit / 8, 1, self.get(bit / 8, 1) as i64 | 1 << (bit % 8));
        }
    }

    /// Stores the bytes that `change` alters in a copy of the struct, as the bindings' setter of a bitfield does.
    pub fn change<T>(self, change: impl FnOnce(&mut T)) {
        // SAFETY: `at` checks the bounds, and any bytes are a valid C struct.
        unsafe {
            let mut copy = (self.at(0, size_of::<T>()) as *const T).read_unaligned();
            change(&mut copy);
            for offset in 0..size_of::<T>() {
                let byte = std::ptr::from_ref(&copy).cast::<u8>().add(offset).read();
                if usize::from(byte) != self.get(offset, 1) {
                    self.set(offset, 1, byte.into());
                }
            }
        }
    }

    pub fn set_bytes(self, offset: usize, source: Self) {
        let at = self.at(offset, source.size);
        // SAFETY: `at` checks the bounds, and the source is another live block.
        unsafe { memory::write_bytes(at, std::slice::from_raw_parts(source.start(), source.size)) }
    }

    pub fn set_pointer<T>(self, offset: usize, pointer: *mut T) {
        // SAFETY: `at` checks the bounds.
        unsafe { memory::write_pointer(self.at(offset, size_of::<usize>()), pointer as Word) }
    }

    /// The unsigned number of `width` bytes that the library left here.
    pub fn get(self, offset: usize, width: usize) -> usize {
        let mut bytes = [0; 8];
        // SAFETY: `at` checks the bounds.
        bytes[..width].copy_from_slice(unsafe {
            std::slice::from_raw_parts(self.at(offset, width) as *const u8, width)
        });
        u64::from_le_bytes(bytes) as usize
    }

    /// Whether the library left a pointer at any of these offsets.
    pub fn has_pointer(self, offsets: &[usize]) -> bool {
        offsets.iter().any(|offset| self.get(*offset, size_of::<usize>()) != 0)
    }

    /// The pointer that the library left at the start.
    pub fn pointer<T>(self) -> *mut T {
        // SAFETY: `at` checks the bounds.
        unsafe { memory::read_pointer(self.at(0, size_of::<usize>())) as *mut T }
    }

    fn at(self, offset: usize, width: usize) -> usize {
        assert!(offset + width <= self.size, "the harness reaches past one of its own blocks");
        self.address + offset
    }
}

/// A copy that lives until the input ends and its `blocks` are freed.
fn lasting<'a>(bytes: &[u8], blocks: &mut Vec<Allocation>) -> &'a mut [u8] {
    let block = heap::allocate(bytes.len());
    blocks.push(block);
    // SAFETY: the block is as long as the bytes, and no one else is given it.
    let copy = unsafe { std::slice::from_raw_parts_mut(block.start as *mut u8, block.size) };
    copy.copy_from_slice(bytes);
    copy
}

impl<'a> Run<'a> {
    /// The bytes for one argument: its field's, or what the library last produced, so that a reader gets what a writer wrote.
    pub fn data(&mut self) -> &'a [u8] {
        let field = self.field();
        if field.choice < ECHO || self.storage.output.is_empty() {
            return field.bytes;
        }
        let bytes = lasting(&self.storage.output, &mut self.storage.blocks);
        // The field's own bytes damage it: each triple is a position and the bits to flip there.
        for damage in field.bytes.chunks_exact(3).take(usize::from(field.choice % 4)) {
            bytes[usize::from(u16::from_le_bytes([damage[0], damage[1]])) % bytes.len()] ^=
                damage[2];
        }
        bytes
    }

    /// Like [`Run::data`], for what a call mainly works on. By default that is what an earlier call worked
    /// on: a pattern is then matched against text that has its literals, and one input serves several parsers.
    pub fn main_data(&mut self) -> &'a [u8] {
        let is_default = self.arguments.field(0) == Field::default();
        let own = self.data();
        if !is_default {
            let nested = nesting::expanded(own, self.input);
            self.last_data = nested.map_or(own, |it| lasting(&it, &mut self.storage.blocks));
        }
        self.last_data
    }

    /// The input's payload, in place of a field.
    pub fn payload(&mut self) -> &'a [u8] {
        self.field();
        self.last_data = self.input.payload;
        self.input.payload
    }

    /// The payload, whole by default, or cut to the size that the field at `index` of the current call chooses.
    pub fn pieces(&self, index: usize) -> impl Iterator<Item = Piece<'a>> {
        let (payload, choice) = (self.input.payload, self.arguments.field(index).choice);
        let size = if choice % 2 == 0 {
            usize::MAX
        } else {
            usize::from(choice / 2 + 1).max(payload.len() / MOST_PIECES)
        };
        let count = payload.len().div_ceil(size).max(1);
        (0..count).map(move |piece| {
            let rest = &payload[piece * size..];
            Piece { bytes: &rest[..size.min(rest.len())], is_last: piece + 1 == count }
        })
    }

    /// One of [`Run::pieces`], in place of a field.
    pub fn piece(&mut self, piece: &Piece<'a>) -> &'a [u8] {
        self.field();
        piece.bytes
    }

    /// Whether to tell the library that the stream ends with this piece. Now and then it never does.
    pub fn is_last(&mut self, piece: &Piece) -> bool {
        self.field().choice % 8 != 7 && piece.is_last
    }

    /// One of the `words` that the library knows, or any bytes.
    pub fn word(&mut self, words: &[&'a [u8]]) -> &'a [u8] {
        let field = self.field();
        match field.choice % 2 {
            0 => field.bytes,
            _ => words[usize::from(field.choice / 2) % words.len()],
        }
    }

    /// Exactly the whole elements that `data` holds.
    pub fn buffer(&mut self, data: &[u8], element_size: usize) -> Block {
        let size = data.len() - data.len() % element_size;
        self.stated(&data[..size], size)
    }

    /// All of `data`, and a terminator that the block's size does not count.
    pub fn terminated(&mut self, data: &[u8], element_size: usize) -> Block {
        let size = data.len() - data.len() % element_size;
        Block { size, ..self.stated(&data[..size], size + element_size) }
    }

    /// `data` up to its first zero element, terminated.
    pub fn string(&mut self, data: &[u8], element_size: usize) -> Block {
        let is_zero = |byte: &u8| *byte == 0;
        let length = match element_size {
            1 => data.iter().position(is_zero),
            _ => data.chunks_exact(element_size).position(|element| element.iter().all(is_zero)),
        };
        let size = length.map_or(data.len(), |length| length * element_size);
        self.terminated(&data[..size], element_size)
    }

    /// A null-terminated array of the strings in `data`. Its size does not count the null.
    pub fn strings(&mut self, data: &[u8]) -> Block {
        let most = if data.is_empty() { 0 } else { MOST_STRINGS };
        let strings = || data.split(|byte| matches!(byte, 0 | b'\n')).take(most);
        let size = strings().count() * size_of::<usize>();
        let array = self.zeroed(size + size_of::<usize>());
        for (index, string) in strings().enumerate() {
            array.set_pointer::<u8>(index * size_of::<usize>(), self.string(string, 1).start());
        }
        Block { size, ..array }
    }

    /// Exactly `size` bytes: `data`, cut or padded.
    pub fn fixed(&mut self, data: &[u8], size: usize) -> Block {
        self.stated(&data[..size.min(data.len())], size)
    }

    /// `block`, cut or padded to the nearest of `sizes`, with that many bytes of terminator after it.
    pub fn fitted(
        &mut self,
        block: Block,
        sizes: &[std::ops::RangeInclusive<usize>],
        terminator: usize,
    ) -> Block {
        let nearest = sizes.iter().map(|it| block.size.clamp(*it.start(), *it.end()));
        match nearest.min_by_key(|it| it.abs_diff(block.size)) {
            Some(size) if size != block.size => {
                let content = self.live_bytes(block.address);
                let content = &content[..size.min(block.size).min(content.len())];
                Block { size, ..self.stated(content, size + terminator) }
            }
            _ => block,
        }
    }

    pub fn zeroed(&mut self, size: usize) -> Block {
        self.stated(&[], size)
    }

    /// `data` and plenty of zeros, for memory whose size the library is not told.
    pub fn with_spare_room(&mut self, data: &[u8], least: usize) -> Block {
        let largest = self.storage.blocks.iter().map(|block| block.size).max().unwrap_or(0);
        let size = (4 * AMPLE + 4 * self.longest_data.max(data.len())).max(largest).max(least);
        self.guessed(data, size)
    }

    /// Room for a number of elements that the input chooses; ample by default.
    pub fn output(&mut self, element_size: usize) -> Block {
        let field = self.field();
        let chosen = usize::from(field.bytes.first().copied().unwrap_or(0));
        let count = match field.choice % 16 {
            0..=8 => (AMPLE + 2 * self.longest_data) / element_size,
            9 => LARGEST_OUTPUT / element_size,
            10 | 11 => (self.longest_data + chosen % 64).saturating_sub(32),
            12 | 13 => chosen,
            _ => chosen % 16,
        };
        self.zeroed(count.min(LARGEST_OUTPUT / element_size) * element_size)
    }

    /// A pointer into `block`; its start by default.
    pub fn inside<T>(&mut self, block: Block) -> *mut T {
        (block.address + self.index(block.size) as usize) as *mut T
    }

    /// The block's start; or null, if it is empty and the input wants that or says nothing.
    pub fn null_if_empty<T>(&mut self, block: Block) -> *mut T {
        let is_null = self.field().choice % 2 == 0 && block.size == 0;
        if is_null { std::ptr::null_mut() } else { block.start() }
    }

    /// Remembers the `length` bytes that the library wrote at `start`, if they lie in live memory.
    pub fn keep_output<T>(&mut self, start: *mut T, length: usize) {
        if let Some(bytes @ [_, ..]) = self.live_bytes(start as usize).get(..length) {
            self.storage.output.clear();
            self.storage.output.extend_from_slice(bytes);
        }
    }

    /// Remembers the `std::string` or vector of bytes that the last call returned.
    pub fn keep_returned(&mut self) {
        crate::bridge::take_output(&mut self.storage.output);
    }

    /// Remembers the string at `start`.
    pub fn keep_text<T>(&mut self, start: *mut T) {
        if let Some(length) = self.live_bytes(start as usize).iter().position(|byte| *byte == 0) {
            self.keep_output(start, length);
        }
    }

    pub fn stream<T>(&mut self, data: &[u8]) -> *mut T {
        files::stream(data) as *mut T
    }

    pub fn descriptor(&mut self, data: &[u8]) -> i64 {
        files::descriptor(data) as i64
    }

    /// A connected socket on which `data` arrives.
    pub fn socket(&mut self, data: &[u8]) -> i64 {
        crate::peer::socket(data) as i64
    }

    /// Sets what arrives on each socket that the library opens.
    pub fn replies(&mut self, data: &[u8]) {
        crate::peer::set_replies(data);
    }

    pub fn path<T>(&mut self, data: &[u8]) -> *mut T {
        files::path(data) as *mut T
    }

    /// Sets what read callbacks hand out.
    pub fn source(&mut self, data: &[u8]) {
        files::set_source(data);
    }

    /// Memory that takes its content from the input as the library reads it.
    pub fn lazy<T>(&mut self, label: &'static str) -> *mut T {
        self.has_leftovers = true;
        lazy::pointer(label).cast()
    }

    /// Something for the library to hand back to callbacks.
    pub fn user_data(&mut self) -> *mut c_void {
        self.guessed(&[], USER_DATA).start()
    }

    /// Something for a container to hold. Our callbacks take its first byte for its key.
    pub fn element(&mut self) -> *mut c_void {
        let key = self.index(KEYS) as u8;
        self.guessed(&[key], USER_DATA).start()
    }

    fn stated(&mut self, content: &[u8], size: usize) -> Block {
        self.block(content, size, false)
    }

    pub(super) fn guessed(&mut self, content: &[u8], size: usize) -> Block {
        self.block(content, size, true)
    }

    fn block(&mut self, content: &[u8], size: usize, is_guessed: bool) -> Block {
        self.longest_data = self.longest_data.max(content.len());
        let allocation = memory::block(content, size, is_guessed);
        self.storage.blocks.push(allocation);
        // What the harness allocates is not something that the call made.
        self.first_serial = allocation.serial + 1;
        Block { address: allocation.start, size }
    }

    /// From `address` to the end of the live memory that it lies in, if any.
    fn live_bytes(&self, address: usize) -> &'a [u8] {
        let size = match heap::containing(address) {
            Some(allocation) => Some(allocation.start + allocation.size - address),
            None => self.storage.huge.iter().find_map(|huge| huge.size_at(address)),
        };
        // SAFETY: the memory is live, and callers are done with the bytes before the next library call.
        size.map_or(&[], |size| unsafe { std::slice::from_raw_parts(address as *const u8, size) })
    }
}
