//! Input by `FILE *`, descriptor, path or callback.

use std::ffi::c_int;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use intelligen_shared::program::{Access, Statement};

use crate::call::Word;
use crate::heap::{self, Allocation};
use crate::{fence, peer, source, trace};

/// Our descriptors count up from here, far above those that the library opens. So if one is still
/// open at the end of an input, the library has not closed it.
const FIRST_DESCRIPTOR: c_int = 811;

struct Files {
    /// Each descriptor, with the address of its `FILE` if it has one.
    open: Vec<(c_int, Option<usize>)>,
    /// The file names handed out in this input.
    names: Vec<Allocation>,
    /// The scratch files, kept between inputs.
    scratch: Vec<PathBuf>,
    /// Our own handle on what lies behind each descriptor, with its first size; then those of the last input.
    in_memory: Vec<(File, usize)>,
    finished: Vec<(File, usize)>,
}

/// Locked because the library may open a file through a callback, from a thread of its own.
static FILES: Mutex<Files> = Mutex::new(Files {
    open: Vec::new(),
    names: Vec::new(),
    scratch: Vec::new(),
    in_memory: Vec::new(),
    finished: Vec::new(),
});

fn files() -> MutexGuard<'static, Files> {
    crate::locked(&FILES)
}

/// A `FILE *`, open for reading and writing at the start of `content`.
pub fn stream(content: &[u8]) -> Word {
    let mut files = files();
    let descriptor = files.open_in_memory(content);
    // SAFETY: the descriptor is open, and the mode is a C string.
    let stream = unsafe { libc::fdopen(descriptor, c"r+b".as_ptr()) };
    if stream.is_null() {
        give_up(io::Error::last_os_error());
    }
    files.open.push((descriptor, Some(stream as usize)));
    traced(stream as Word, Access::Stream, content)
}

/// A descriptor, open for reading and writing at the start of `content`.
pub fn descriptor(content: &[u8]) -> Word {
    let mut files = files();
    let descriptor = files.open_in_memory(content);
    files.open.push((descriptor, None));
    traced(descriptor as Word, Access::Descriptor, content)
}

/// The name of a file in the scratch folder that holds `content`.
pub fn path(content: &[u8]) -> Word {
    let mut files = files();
    let index = files.names.len();
    if index == files.scratch.len() {
        files.scratch.push(fence::scratch_dir().join(format!("input{index}")));
    }
    let path = &files.scratch[index];
    // Truncating on opening would make some file systems write to the disk on closing.
    let write = || {
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(false).custom_flags(libc::O_NOFOLLOW);
        let mut file = options.open(path)?;
        file.write_all(content).and_then(|()| file.set_len(content.len() as u64))
    };
    // A library that unpacks archives may have left a link or a read-only file there.
    let written =
        write().or_else(|error| std::fs::remove_file(path).or(Err(error)).and_then(|()| write()));
    // A folder in the file's place is the library's own doing, and it may meet what it made.
    match written {
        Err(error) if !path.is_dir() => give_up(error),
        _ => {}
    }
    let name = path.as_os_str().as_encoded_bytes();
    let copy = heap::allocate(name.len() + 1);
    let start = copy.start as *mut u8;
    // SAFETY: the allocation is fresh, and as long as the name and its terminator.
    unsafe {
        start.copy_from_nonoverlapping(name.as_ptr(), name.len());
        start.add(name.len()).write(0);
    }
    crate::memory::mark_written(copy.start, copy.size);
    files.names.push(copy);
    traced(copy.start as Word, Access::Path, content)
}

/// The files that [`path`] has named so far.
pub fn named() -> Vec<PathBuf> {
    files().scratch.clone()
}

/// The first `most` bytes of each stream or descriptor that the last input made longer.
pub fn grown(most: usize) -> Vec<Vec<u8>> {
    let content = |(file, first_size): &(File, usize)| {
        let mut bytes = vec![0; most];
        let size = file.read_at(&mut bytes, 0).ok().filter(|it| it > first_size)?;
        bytes.truncate(size);
        Some(bytes)
    };
    files().finished.iter().filter_map(content).collect()
}

fn traced(file: Word, access: Access, content: &[u8]) -> Word {
    trace::statement(file, || Statement::File { access, content: content.into() });
    file
}

/// The content of the file behind the callbacks, from now on.
pub fn set_source(content: &[u8]) {
    source::set(content);
    trace::statement(0, || Statement::Source { content: content.into() });
}

/// What is in the file of this name, if [`path`] has handed that name out.
pub(crate) fn content_of(name: &[u8]) -> Option<Vec<u8>> {
    let files = files();
    let mut paths = files.scratch.iter().take(files.names.len());
    std::fs::read(paths.find(|it| it.as_os_str().as_encoded_bytes() == name)?).ok()
}

/// Closes what the library has not closed itself, and empties the source.
pub fn end_input() {
    let mut files = files();
    for (descriptor, stream) in files.open.drain(..) {
        // SAFETY: `fclose` closes the descriptor too, so while that is open the stream is live.
        unsafe {
            match stream {
                Some(_) if libc::fcntl(descriptor, libc::F_GETFD) < 0 => 0,
                Some(stream) => libc::fclose(stream as *mut libc::FILE),
                None => libc::close(descriptor),
            };
        }
    }
    let Files { in_memory, finished, .. } = &mut *files;
    finished.clear();
    std::mem::swap(in_memory, finished);
    files.names.drain(..).for_each(heap::release);
    source::end_input();
    peer::end_input();
}

impl Files {
    fn open_in_memory(&mut self, content: &[u8]) -> c_int {
        // SAFETY: the name is a C string.
        let created = unsafe { libc::memfd_create(c"input".as_ptr(), libc::MFD_CLOEXEC) };
        if created < 0 {
            give_up(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is open, and nothing else owns it.
        let file = unsafe { File::from_raw_fd(created) };
        file.write_all_at(content, 0).unwrap_or_else(|error| give_up(error));
        let lowest = self.open.last().map_or(FIRST_DESCRIPTOR, |(last, _)| last + 1);
        // SAFETY: duplicating a descriptor touches no memory.
        match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest) } {
            -1 => file.into_raw_fd(),
            moved => {
                self.in_memory.push((file, content.len()));
                moved
            }
        }
    }
}

/// Going on with a null stream or a missing file would blame the library for our failure.
fn give_up(error: io::Error) -> ! {
    panic!("cannot make a file for the library to read: {error}")
}
