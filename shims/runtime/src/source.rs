//! The files in memory that the generated callbacks work on. Reproducers have the same functions in C.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Mutex, MutexGuard};

use crate::files;

/// What is written beyond this is dropped.
const LARGEST_WRITTEN: usize = 1 << 20;
/// Handles count from 1, and stay below this.
const MOST_FILES: usize = 64;

struct File {
    content: Vec<u8>,
    position: usize,
}

struct Sources {
    source: File,
    opened: Vec<File>,
    /// The handle of the file that is worked on. Any that `opened` does not have stands for the source.
    selected: usize,
    /// Whether the library has written to the source.
    is_changed: bool,
    /// The last source that it has written to.
    written: Vec<u8>,
}

/// Locked because the library may call a callback from a thread of its own.
static SOURCES: Mutex<Sources> = Mutex::new(Sources {
    source: File { content: Vec::new(), position: 0 },
    opened: Vec::new(),
    selected: 0,
    is_changed: false,
    written: Vec::new(),
});

fn sources() -> MutexGuard<'static, Sources> {
    crate::locked(&SOURCES)
}

impl Sources {
    fn file(&mut self) -> &mut File {
        self.opened.get_mut(self.selected.wrapping_sub(1)).unwrap_or(&mut self.source)
    }
}

pub(crate) fn set(content: &[u8]) {
    let sources = &mut *sources();
    if std::mem::take(&mut sources.is_changed) {
        std::mem::swap(&mut sources.written, &mut sources.source.content);
    }
    sources.source.content.clear();
    sources.source.content.extend_from_slice(content);
    (sources.source.position, sources.selected) = (0, 0);
}

/// The last file that the library has written through callbacks.
pub(crate) fn written() -> Vec<u8> {
    sources().written.clone()
}

pub(crate) fn end_input() {
    set(&[]);
    sources().opened.clear();
}

/// The handle of a copy of the harness's file of this name, or else of the source; 0 if too many are open.
///
/// # Safety
/// `name` must be null or a C string.
#[no_mangle]
pub unsafe extern "C" fn intelligen_open(name: *const c_char) -> usize {
    let named = name.as_ref().and_then(|_| files::content_of(CStr::from_ptr(name).to_bytes()));
    let mut sources = sources();
    if sources.opened.len() + 1 == MOST_FILES {
        return 0;
    }
    let content = named.unwrap_or_else(|| sources.source.content.clone());
    sources.opened.push(File { content, position: 0 });
    sources.opened.len()
}

#[no_mangle]
pub extern "C" fn intelligen_select(handle: usize) {
    sources().selected = handle;
}

/// Moves up to `size` bytes of the file to `buffer`, and says how many.
///
/// # Safety
/// `buffer` must be writable for that many bytes.
#[no_mangle]
pub unsafe extern "C" fn intelligen_read(buffer: *mut c_void, size: usize) -> usize {
    let mut sources = sources();
    let file = sources.file();
    let unread = file.content.get(file.position..).unwrap_or_default();
    let count = size.min(unread.len());
    if count > 0 {
        // The sanitizer checks libc's copy, so a buffer smaller than the library said is reported.
        libc::memcpy(buffer, unread.as_ptr().cast(), count);
        crate::memory::mark_written(buffer as usize, count);
    }
    file.position += count;
    count
}

/// # Safety
/// `data` must be readable for `size` bytes.
#[no_mangle]
pub unsafe extern "C" fn intelligen_write(data: *const c_void, size: usize) {
    let mut sources = sources();
    sources.is_changed |= sources.selected == 0;
    let file = sources.file();
    let end = file.position.wrapping_add(size);
    if file.position < end && end <= LARGEST_WRITTEN {
        file.content.resize(file.content.len().max(end), 0);
        libc::memcpy(file.content[file.position..].as_mut_ptr().cast(), data, size);
    }
    file.position = end;
}

/// As `lseek`.
#[no_mangle]
pub extern "C" fn intelligen_seek(offset: i64, whence: c_int) -> i64 {
    let mut sources = sources();
    let file = sources.file();
    let base = [0, file.position, file.content.len()].get(whence as usize).copied();
    let position = base.map_or(-1, |base| (base as i64).wrapping_add(offset));
    file.position = usize::try_from(position).unwrap_or(file.position);
    position.max(-1)
}

#[no_mangle]
pub extern "C" fn intelligen_length() -> i64 {
    sources().file().content.len() as i64
}
