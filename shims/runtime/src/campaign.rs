//! The link between a harness and `cargo intelligen run`. Without the tool, nothing here does anything.

mod counters;
mod crashes;
mod effort;
mod focus;
mod footprint;
mod frontier;
mod needs;
mod ration;
pub mod recall;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use effort::Effort;
use frontier::Frontier;
use intelligen_shared::board::{self, Board, Seat};
use intelligen_shared::variable;
use ration::Ration;

use crate::comparisons;

struct Link {
    board: &'static Board,
    seat: &'static Seat,
    buffers: Mutex<Buffers>,
    ration: Mutex<Ration>,
}

struct Buffers {
    /// The highest hit count of each edge so far.
    peaks: Vec<u8>,
    message: Vec<u8>,
    effort: Effort,
    frontier: Frontier,
}

static LINK: OnceLock<Link> = OnceLock::new();
/// The bytes of this input's large blocks.
static TAKEN: AtomicUsize = AtomicUsize::new(0);
static HAS_DISCOVERED: AtomicBool = AtomicBool::new(false);

/// Runs before `main`, so that the library never sees the board's descriptor.
#[used]
#[link_section = ".init_array"]
static JOIN: extern "C" fn() = join;

extern "C" fn join() {
    footprint::open();
    recall::open();
    let Ok(address) = std::env::var(variable::CAMPAIGN) else { return };
    let Some(link) = connect(&address) else {
        eprintln!(
            "error: this harness is from another version of the tool; run `cargo intelligen init`"
        );
        std::process::exit(1);
    };
    LINK.get_or_init(|| link);
}

fn connect(address: &str) -> Option<Link> {
    let (descriptor, seat) = address.split_once(':')?;
    let descriptor = descriptor.parse().ok()?;
    // SAFETY: the tool gave us this descriptor for our own, and the mapping is never removed.
    let board = unsafe {
        let board = Board::map(descriptor).ok()?;
        libc::close(descriptor);
        &*board
    };
    if board.version.load(Relaxed) != board::VERSION {
        return None;
    }
    let seat = board.seats.get(seat.parse::<usize>().ok()?)?;
    let peaks = vec![0; counters::current().len()];
    let total = &board.edges_of(seat).total;
    if !(1..peaks.len() as u64).contains(&total.get()) {
        total.set(peaks.len() as u64);
    }
    // Growing it during an input would look like a leak to libFuzzer.
    let message = Vec::with_capacity(1 << 16);
    Some(Link {
        board,
        seat,
        buffers: Mutex::new(Buffers {
            frontier: Frontier::new(peaks.len()),
            peaks,
            message,
            effort: Effort::owing(seat.debt.get()),
        }),
        ration: Mutex::default(),
    })
}

/// Whether to return without running `input`. libFuzzer always starts with the same two inputs,
/// so a known crash on one of them would otherwise keep the harness from ever running.
pub fn skips(input: &[u8]) -> bool {
    LINK.get().is_some_and(|Link { seat, .. }| {
        seat.skips_first_inputs.get() && !seat.is_fuzzing.get() && matches!(input, [] | [b'\n'])
    })
}

#[inline]
pub fn before_input() {
    TAKEN.store(0, Relaxed);
    comparisons::begin_input();
}

/// Called after each input. If it reached code that no harness had reached, `share` is asked for a
/// message to the other harnesses, which it may leave empty.
pub fn after_input(input: &[u8], was_checked_for_leaks: bool, share: impl FnOnce(&mut Vec<u8>)) {
    if let Some(Ok(mut buffers)) = LINK.get().map(|link| link.buffers.try_lock()) {
        buffers.effort.charge(comparisons::count());
        seat().iter().for_each(|seat| seat.debt.set(buffers.effort.debt()));
    }
    if crashes::take_survival() || comparisons::was_cut_short() {
        return discard_input();
    }
    if let Some(seat) = seat() {
        seat.executions.add(1);
        seat.leak_checks.add(was_checked_for_leaks.into());
    }
    note_edges(input, comparisons::count(), share);
}

/// In place of [`after_input`], for an input that would run differently by itself, so that libFuzzer does not keep it.
pub fn discard_input() {
    counters::clear();
}

fn note_edges(input: &[u8], work: usize, share: impl FnOnce(&mut Vec<u8>)) {
    footprint::record();
    let Some(Link { board, seat, buffers, ration }) = LINK.get() else { return };
    let Ok(mut buffers) = buffers.try_lock() else { return };
    if seat.was_refused_memory.get() {
        return discard_input();
    }
    let edges = board.edges_of(seat);
    let mut first_edges = 0;
    let Buffers { peaks, frontier, .. } = &mut *buffers;
    let has_risen = counters::raise(peaks, counters::current(), |edge| {
        frontier.mark(edge);
        seat.own_edges.add(1);
        HAS_DISCOVERED.store(true, Relaxed);
        first_edges += u64::from(edges.claim(edge));
    });
    frontier.keep_if_marked(input, work);
    if let Some(Ok(mut ration)) = (has_risen || !seat.is_fuzzing.get()).then(|| ration.lock()) {
        let edges = counters::current().iter().filter(|count| **count > 0).count();
        ration.needs.note(TAKEN.load(Relaxed), edges);
        buffers.effort.needs.note(work, edges);
    }
    if has_risen && seat.is_fuzzing.get() {
        seat.found_features.add(1);
        seat.found_edges.add(first_edges);
    }
    if first_edges > 0 {
        seat.first_edges.add(first_edges);
        buffers.message.clear();
        share(&mut buffers.message);
        board.messages.send(seat, &buffers.message);
    }
    if seat.build.get() == board::PLAIN {
        // What is new to all harnesses stays, since it may lead to another of the changes.
        focus::apply(&board.landmarks, seat, first_edges > 0 && seat.is_fuzzing.get());
    }
}

/// Whether an input has reached an edge that is new to this process, since this was last asked.
pub fn take_discovery() -> bool {
    HAS_DISCOVERED.load(Relaxed) && HAS_DISCOVERED.swap(false, Relaxed)
}

/// Gives `take` an input that borders on unreached code, if there is one.
pub fn at_frontier(rng: &mut fastrand::Rng, take: impl FnOnce(&[u8])) -> Option<()> {
    let Link { board, seat, buffers, .. } = LINK.get()?;
    let edges = board.edges_of(seat);
    let is_unreached = |edge: usize| (edge as u64) < edges.total.get() && !edges.is_reached(edge);
    buffers.try_lock().ok()?.frontier.pick(rng, is_unreached).map(take)
}

/// Whether libFuzzer may be using them as feedback, as by its value profile.
pub fn wants_all_comparisons() -> bool {
    LINK.get().is_some_and(|link| link.board.profiles_values.get())
}

/// How many comparisons the next input may make.
pub fn allowance() -> usize {
    let link = LINK.get().filter(|link| !link.seat.never_abandons.get());
    link.and_then(|it| Some(it.buffers.try_lock().ok()?.effort.allowance())).unwrap_or(usize::MAX)
}

/// Lets the tool tell which calls always fail. What succeeds on invented memory does not count.
#[inline]
pub fn note_result(step: u32, result: Option<u64>) {
    if let Some(link) = LINK.get().filter(|link| link.seat.build.get() != board::HOOKED) {
        link.board.results.note(step, result);
    }
}

/// How often the campaign's harnesses have made this step, if there is a campaign and this one's calls count.
pub fn calls_of(step: u32) -> Option<u64> {
    let link = LINK.get().filter(|link| link.seat.build.get() != board::HOOKED)?;
    Some(link.board.results.of(step).map_or(0, |it| it.calls.get()))
}

/// The steps that can lead to changed code, nearest first.
pub fn wanted_steps() -> impl Iterator<Item = u32> {
    LINK.get().into_iter().flat_map(|link| link.board.wanted_steps.iter().map(|id| id as u32))
}

/// Called from the mutator, where libFuzzer's timeout does not run. Waits while it is another harness's turn.
pub fn between_inputs() {
    if let Some(Link { board, seat, ration, .. }) = LINK.get() {
        if !seat.is_fuzzing.get() {
            crashes::watch(seat.has_crashed.get());
            seat.is_fuzzing.set(true);
        }
        seat.was_refused_memory.set(false);
        seat.await_turn(&board.bell);
        seat.mutations.add(1);
        if let Ok(mut ration) = ration.lock() {
            ration.begin_input(seat.mutations.get());
        }
    }
}

/// Whether the library's request for `size` bytes is to fail, to save time.
pub fn refuses_memory(size: usize) -> bool {
    if size < ration::LARGE {
        return false;
    }
    TAKEN.fetch_add(size, Relaxed);
    let Some(Link { seat, ration, .. }) = LINK.get() else { return false };
    let is_rationed = seat.is_fuzzing.get() && !seat.gets_all_memory.get();
    let refuses = is_rationed && ration.lock().is_ok_and(|mut ration| !ration.grants(size));
    if refuses {
        seat.was_refused_memory.set(true);
    }
    refuses
}

/// Offers the other harnesses something that the library has written.
pub fn send_sample(message: &[u8]) {
    if let Some(Link { board, seat, .. }) = LINK.get() {
        seat.samples_sent.add(1);
        board.messages.send(seat, message);
    }
}

/// Puts the next unread message from another harness in `message`.
pub fn receive(message: &mut Vec<u8>) -> bool {
    LINK.get().is_some_and(|link| link.board.messages.receive(link.seat, message))
}

/// Whether the tool has switched this function off, because it keeps hitting a known crash.
pub fn is_switched_off(function: &str) -> bool {
    LINK.get().is_some_and(|link| link.seat.is_switched_off(function))
}

/// Whether that holds even for the calls of it that have worked.
pub fn is_strictly_off(function: &str) -> bool {
    LINK.get().is_some_and(|link| link.seat.is_strictly_off(function))
}

/// This process's place in a campaign, if it is in one.
pub fn seat() -> Option<&'static Seat> {
    LINK.get().map(|link| link.seat)
}

pub fn wants_leaks() -> bool {
    !LINK.get().is_some_and(|link| link.board.ignores_leaks.get())
}

pub fn may_fail_allocations() -> bool {
    seat().is_some_and(|seat| seat.may_fail_allocations.get())
}
