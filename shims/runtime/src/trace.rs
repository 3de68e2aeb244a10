//! Records one input's calls, when the tool asks for them.
//!
//! The trace is a line of text for each event, written before the event can crash. Numbers and
//! contents are hexadecimal. The tool works out which words are pointers, and to what.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::call::{Library, Word};
use crate::guard::Abandoned;
use crate::heap::{self, Allocation};
use crate::lazy;
use crate::memory::Extent;

/// Names the file to write.
const VARIABLE: &str = "INTELLIGEN_TRACE";

struct Recorder {
    file: File,
    /// What the harness has pointers to, and was live at the last event.
    blocks: Vec<Allocation>,
}

static IS_ON: AtomicBool = AtomicBool::new(false);
static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);

/// The file is opened before `main`, since the fence would refuse it later.
#[used]
#[link_section = ".init_array"]
static OPEN_AT_START: extern "C" fn() = open;

extern "C" fn open() {
    if let Some(file) = std::env::var_os(VARIABLE).and_then(|path| File::create(path).ok()) {
        *RECORDER.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(Recorder { file, blocks: Vec::new() });
        IS_ON.store(true, Relaxed);
        // SAFETY: the name is a C string, and that of a function which takes such a callback.
        unsafe {
            // Looked up, because only AddressSanitizer has it.
            let set = libc::dlsym(libc::RTLD_DEFAULT, c"__asan_set_error_report_callback".as_ptr());
            let set: Option<extern "C" fn(extern "C" fn(*const libc::c_char))> =
                std::mem::transmute(set);
            if let Some(set) = set {
                set(describe_inventions);
            }
        }
    }
}

extern "C" fn describe_inventions(_report: *const libc::c_char) {
    let mut text = String::new();
    lazy::describe(&mut text);
    // The crash may have come while the recorder was in use.
    if let Ok(Some(recorder)) = RECORDER.try_lock().as_deref_mut() {
        recorder.line(format_args!("inventions {}", Hex(text.as_bytes())));
    }
}

/// A replay has met a function or symbol that this harness does not have.
pub(crate) fn unknown_name() {
    record(|recorder| recorder.line(format_args!("unknown")));
}

/// The program has come back to a state that it was in before. A signal handler may call it.
pub(crate) fn cycle() {
    if let Ok(Some(recorder)) = RECORDER.try_lock().as_deref_mut() {
        let _ = recorder.file.write_all(b"cycle\n");
    }
}

#[inline]
fn record(event: impl FnOnce(&mut Recorder)) {
    #[cold]
    fn with_recorder(event: impl FnOnce(&mut Recorder)) {
        if let Some(recorder) = RECORDER.lock().unwrap_or_else(PoisonError::into_inner).as_mut() {
            event(recorder);
        }
    }
    if is_on() {
        with_recorder(event);
    }
}

pub(crate) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

pub fn begin_input(_library: &'static Library) {
    record(|recorder| recorder.line(format_args!("begin")));
}

/// Tells the trace that the library's `nth` allocation is going to fail.
pub fn failing_allocation(nth: u64) {
    record(|recorder| recorder.line(format_args!("fail {nth:x}")));
}

/// Ends the trace for good: libFuzzer runs an input again when it suspects a leak.
pub fn end_input() {
    record(|recorder| {
        recorder.note_dead_blocks("release");
        recorder.line(format_args!("end"));
        // LeakSanitizer would take these for references.
        recorder.blocks = Vec::new();
        IS_ON.store(false, Relaxed);
    });
}

#[inline]
pub(crate) fn block(allocation: Allocation, extent: Extent, content: &[u8]) {
    record(|recorder| {
        recorder.note_dead_blocks("release");
        recorder.blocks.push(allocation);
        let Allocation { start, size, .. } = allocation;
        let extent = if extent == Extent::Stated { "stated" } else { "guessed" };
        recorder.line(format_args!("block {start:x} {size:x} {extent} {}", Hex(content)));
    });
}

#[inline]
pub(crate) fn write(address: usize, bytes: &[u8]) {
    record(|recorder| recorder.line(format_args!("write {address:x} {}", Hex(bytes))));
}

#[inline]
pub(crate) fn store(address: usize, pointer: Word) {
    record(|recorder| {
        recorder.note_if_invented(pointer);
        recorder.line(format_args!("store {address:x} {pointer:x}"));
    });
}

#[inline]
pub(crate) fn load(address: usize, pointer: Word) {
    record(|recorder| {
        recorder.line(format_args!("load {address:x} {pointer:x}"));
        recorder.watch(pointer);
    });
}

#[inline]
pub(crate) fn file(access: &str, handle: Word, content: &[u8]) {
    record(|recorder| recorder.line(format_args!("{access} {handle:x} {}", Hex(content))));
}

#[inline]
pub(crate) fn source(content: &[u8]) {
    record(|recorder| recorder.line(format_args!("source {}", Hex(content))));
}

#[inline]
pub(crate) fn symbol(address: Word, expression: &str) {
    record(|recorder| {
        recorder.line(format_args!("symbol {address:x} {}", Hex(expression.as_bytes())));
    });
}

#[inline]
pub(crate) fn call(name: &str, arguments: &[Word]) {
    record(|recorder| {
        recorder.note_dead_blocks("release");
        arguments.iter().for_each(|&word| recorder.note_if_invented(word));
        let words: Vec<String> = arguments.iter().map(|word| format!("{word:x}")).collect();
        recorder.line(format_args!("call {name} {}", words.join(" ")));
    });
}

#[inline]
pub(crate) fn returned(outcome: Result<Word, Abandoned>) {
    record(|recorder| {
        match outcome {
            Ok(result) => recorder.line(format_args!("return {result:x}")),
            Err(Abandoned) => recorder.line(format_args!("abandoned")),
        }
        recorder.note_dead_blocks("taken");
        recorder.watch(outcome.unwrap_or(0));
    });
}

impl Recorder {
    fn line(&mut self, line: fmt::Arguments) {
        // The tool notices a trace that ends too early.
        let _ = self.file.write_all(format!("{line}\n").as_bytes());
    }

    /// The tool needs to know which call frees each object that the harness has got.
    fn watch(&mut self, pointer: Word) {
        let object = heap::containing(pointer as usize).filter(|it| it.start as Word == pointer);
        self.blocks.extend(object.filter(|object| !self.blocks.contains(object)));
    }

    /// Blocks that die between calls were released by the harness; the library takes the others.
    fn note_dead_blocks(&mut self, event: &str) {
        let (live, dead) = self.blocks.iter().partition(|&&block| heap::is_live(block));
        self.blocks = live;
        for block in dead {
            self.line(format_args!("{event} {:x}", block.start));
        }
    }

    fn note_if_invented(&mut self, word: Word) {
        if let Some(origin) = lazy::origin(word as usize) {
            self.line(format_args!("invented {word:x} {}", Hex(origin.as_bytes())));
        }
    }
}

struct Hex<'a>(&'a [u8]);

impl Display for Hex<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}
