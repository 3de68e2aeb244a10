//! Remembers the edges that each slow input of the corpus runs, so that a restart need not run it again.
//!
//! The file belongs to one build of one harness. A record is a hash of the input, its time in nanoseconds, the bytes of its
//! large blocks, its count of comparisons and the number of its edges, then those edges, each shifted left by eight bits over its hit count.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::hash::{DefaultHasher, Hasher};
use std::io::{Read, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use intelligen_shared::variable;

use super::{TAKEN, counters};

/// A faster input is run about as soon as it is recalled.
const SLOW: Duration = Duration::from_micros(100);
const LARGEST_FILE: usize = 64 << 20;
const NANOSECONDS: i64 = 1_000_000_000;

struct Memory {
    file: File,
    size: usize,
    /// By the input's hash.
    known: BTreeMap<u64, Record>,
}

struct Record {
    time: u32,
    taken: u32,
    work: u32,
    edges: Vec<u8>,
}

static MEMORY: Mutex<Option<Memory>> = Mutex::new(None);
/// libFuzzer's clock is this many nanoseconds ahead, so that it still chooses slow inputs less often.
static SPARED: AtomicI64 = AtomicI64::new(0);

/// Before the fence would refuse it.
pub fn open() {
    let open = |path| OpenOptions::new().read(true).append(true).create(true).open(path).ok();
    let Some(mut file) = std::env::var_os(variable::RECALL).and_then(open) else { return };
    let mut bytes = Vec::new();
    if let (Ok(size), Ok(mut memory)) = (file.read_to_end(&mut bytes), MEMORY.lock()) {
        let mut rest = &bytes[..];
        let known = std::iter::from_fn(|| next_record(&mut rest)).collect();
        *memory = Some(Memory { file, size, known });
    }
}

fn next_record(bytes: &mut &[u8]) -> Option<(u64, Record)> {
    let (hash, rest) = bytes.split_first_chunk()?;
    let (time, rest) = rest.split_first_chunk()?;
    let (taken, rest) = rest.split_first_chunk()?;
    let (work, rest) = rest.split_first_chunk()?;
    let (count, rest) = rest.split_first_chunk()?;
    let (edges, rest) = rest.split_at_checked(4 * u32::from_le_bytes(*count) as usize)?;
    *bytes = rest;
    let [time, taken, work] = [*time, *taken, *work].map(u32::from_le_bytes);
    Some((u64::from_le_bytes(*hash), Record { time, taken, work, edges: edges.to_vec() }))
}

/// Whatever runs from now on is a mutation.
pub fn close() {
    if let Ok(mut memory) = MEMORY.lock() {
        *memory = None;
    }
}

pub fn hash(input: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(input);
    hasher.finish()
}

/// Makes it seem that `input` has run, if it is known, or else calls `run`. That says whether all went well.
pub fn or_run(input: &[u8], run: impl FnOnce() -> bool) {
    let mut memory = MEMORY.try_lock().ok();
    let Some(memory) = memory.as_deref_mut().and_then(Option::as_mut) else {
        run();
        return;
    };
    let (hash, start) = (hash(input), Instant::now());
    if let Some(Record { time, taken, work, edges }) = memory.known.get(&hash) {
        for edge in edges.chunks_exact(4) {
            counters::set(u32::from_le_bytes([edge[1], edge[2], edge[3], 0]) as usize, edge[0]);
        }
        SPARED.fetch_add(i64::from(*time), Relaxed);
        TAKEN.store(*taken as usize, Relaxed);
        super::note_edges(input, *work as usize, |_| {});
    } else if run() && start.elapsed() >= SLOW && memory.size < LARGEST_FILE {
        memory.add(hash, start.elapsed());
    }
}

impl Memory {
    fn add(&mut self, hash: u64, time: Duration) {
        let hits = (0u32..1 << 24).zip(counters::current()).filter(|(_, count)| **count > 0);
        let edges = Vec::from_iter(hits.map(|(edge, count)| edge << 8 | u32::from(*count)));
        let head = [
            time.as_nanos() as usize,
            TAKEN.load(Relaxed),
            crate::comparisons::count(),
            edges.len(),
        ]
        .map(|it| u32::try_from(it).unwrap_or(u32::MAX));
        let words = head.into_iter().chain(edges).flat_map(u32::to_le_bytes);
        let record = Vec::from_iter(hash.to_le_bytes().into_iter().chain(words));
        self.size += record.len();
        // An input without a record is only run again.
        let _ = self.file.write_all(&record);
    }
}

// The build leads libFuzzer's calls here. Which it makes depends on its C++ library.

#[no_mangle]
unsafe extern "C" fn intelligen_gate_clock_gettime(
    clock: libc::clockid_t,
    time: &mut libc::timespec,
) -> libc::c_int {
    let status = libc::clock_gettime(clock, time);
    let fraction = time.tv_nsec + SPARED.load(Relaxed);
    (time.tv_sec, time.tv_nsec) = (time.tv_sec + fraction / NANOSECONDS, fraction % NANOSECONDS);
    status
}

#[export_name = "intelligen_gate__ZNSt6chrono3_V212system_clock3nowEv"]
extern "C" fn system_clock_now() -> i64 {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    now.as_nanos() as i64 + SPARED.load(Relaxed)
}
