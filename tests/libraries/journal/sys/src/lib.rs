use std::ffi::{c_char, c_int, c_void};

pub enum Journal {}
pub enum Filter {}

extern "C" {
    pub fn journal_new() -> *mut Journal;
    pub fn journal_free(journal: *mut Journal);
    pub fn journal_append(journal: *mut Journal, data: *const u8, size: usize) -> c_int;
    pub fn journal_bytes(journal: *const Journal, size: *mut usize) -> *const u8;
    pub fn journal_count(journal: *const Journal, letters: *const u8) -> usize;
    pub fn journal_each(
        journal: *const Journal,
        visit: Option<extern "C" fn(u8, *mut c_void)>,
        context: *mut c_void,
    );
    pub fn journal_filter_new(letters: *const c_char) -> *mut Filter;
    pub fn journal_filter_takes(filter: *const Filter, letter: u8) -> c_int;
    pub fn journal_filter_free(filter: *mut Filter);
    pub fn journal_checksum(data: *const u8, size: usize) -> c_int;
}
