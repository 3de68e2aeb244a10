//! Records one input's calls, when the tool asks for them. The tool works out which words are pointers, and to what.

use std::fs::File;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use intelligen_shared::program::{Event, Statement, Value};
use intelligen_shared::variable;
use intelligen_shared::wire::Wire;

use crate::call::Word;
use crate::guard::Abandoned;
use crate::heap::{self, Allocation};
use crate::lazy;

struct Recorder {
    file: File,
    /// What the harness has pointers to, and was live at the last event.
    blocks: Vec<Allocation>,
    /// Made beforehand, since a signal handler may not allocate.
    cycled: String,
}

static IS_ON: AtomicBool = AtomicBool::new(false);
static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);

/// The file is opened before `main`, since the fence would refuse it later.
#[used]
#[link_section = ".init_array"]
static OPEN_AT_START: extern "C" fn() = open;

extern "C" fn open() {
    if let Some(file) = std::env::var_os(variable::TRACE).and_then(|path| File::create(path).ok()) {
        *crate::locked(&RECORDER) =
            Some(Recorder { file, blocks: Vec::new(), cycled: Event::Cycled.to_line() });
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
    event(Event::Inventions { text });
}

/// Passed over if the recorder is in use, as it may be at a crash.
pub(crate) fn event(event: Event) {
    if let Ok(Some(recorder)) = RECORDER.try_lock().as_deref_mut() {
        recorder.write(event);
    }
}

/// The program has come back to a state that it was in before. A signal handler may call it.
pub(crate) fn cycle() {
    if let Ok(Some(recorder)) = RECORDER.try_lock().as_deref_mut() {
        let _ = recorder.file.write_all(recorder.cycled.as_bytes());
    }
}

#[inline]
fn record(event: impl FnOnce(&mut Recorder)) {
    #[cold]
    fn with_recorder(event: impl FnOnce(&mut Recorder)) {
        if let Some(recorder) = crate::locked(&RECORDER).as_mut() {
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

/// Ends the trace: libFuzzer runs an input again when it suspects a leak.
pub fn end_input() {
    record(|recorder| {
        recorder.note_released();
        // LeakSanitizer would take these for references.
        recorder.blocks = Vec::new();
        IS_ON.store(false, Relaxed);
    });
}

/// The calls begin again, on the port.
pub(crate) fn restart() {
    if let Some(recorder) = crate::locked(&RECORDER).as_mut() {
        recorder.write(Event::Restarted);
        IS_ON.store(true, Relaxed);
    }
}

/// Notes a statement that gives `value`. It is made only if there is a trace.
#[inline]
pub(crate) fn statement(value: Word, make: impl FnOnce() -> Statement) {
    record(|recorder| {
        let statement = make();
        match &statement {
            Statement::Block { .. } => recorder.note_released(),
            Statement::Store { pointer, .. } => recorder.note_invented(&[*pointer]),
            Statement::Call { arguments, .. } => {
                recorder.note_released();
                recorder.note_invented(arguments);
            }
            _ => {}
        }
        if matches!(statement, Statement::Block { .. } | Statement::Load { .. }) {
            recorder.watch(value);
        }
        recorder.write(Event::Did { value, statement });
    });
}

#[inline]
pub(crate) fn returned(outcome: Result<Word, Abandoned>) {
    record(|recorder| {
        recorder.write(outcome.map_or(Event::Abandoned, |result| Event::Returned { result }));
        recorder.note_dead_blocks(|address| Event::Taken { address });
        recorder.watch(outcome.unwrap_or(0));
    });
}

impl Recorder {
    fn write(&mut self, event: Event) {
        // The tool notices a trace that ends too early.
        let _ = self.file.write_all(event.to_line().as_bytes());
    }

    /// The tool needs to know which call frees each object that the harness has got.
    fn watch(&mut self, pointer: Word) {
        let object = heap::containing(pointer as usize).filter(|it| it.start as Word == pointer);
        self.blocks.extend(object.filter(|object| !self.blocks.contains(object)));
    }

    /// Blocks that die between calls were released by the harness.
    fn note_released(&mut self) {
        let release = |start| Statement::Release { block: Value::Number(start) };
        self.note_dead_blocks(|start| Event::Did { value: 0, statement: release(start) });
    }

    fn note_dead_blocks(&mut self, event: impl Fn(Word) -> Event) {
        let (live, dead): (_, Vec<_>) = self.blocks.iter().partition(|&&it| heap::is_live(it));
        self.blocks = live;
        dead.iter().for_each(|block| self.write(event(block.start as Word)));
    }

    fn note_invented(&mut self, values: &[Value]) {
        for value in values {
            let &Value::Number(value) = value else { continue };
            if let Some(origin) = lazy::origin(value as usize) {
                self.write(Event::Did { value, statement: Statement::Invented { origin } });
            }
        }
    }
}
