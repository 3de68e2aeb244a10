//! The memory that the tool shares with all fuzzer processes of a campaign.
//!
//! Every field is atomic, and all zeros is an empty board.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, fence};
use std::time::Duration;

/// Rises with any change of layout.
pub const VERSION: u32 = 9;
pub const SEATS: usize = 4096;
const EDGES: usize = 1 << 22;
const FUNCTIONS: usize = 1 << 14;
/// How many messages are kept.
pub const SLOTS: u64 = 1024;
pub const MESSAGE_BYTES: usize = 16 << 10;

/// The builds of the library, each with edges of its own: as it is, with the lazy store's hooks, and below its Rust wrapper.
pub const PLAIN: u64 = 0;
pub const HOOKED: u64 = 1;
pub const WRAPPED: u64 = 2;

#[repr(C)]
pub struct Board {
    pub version: AtomicU32,
    /// Rung when a process pauses or ends.
    pub bell: Signal,
    pub ignores_leaks: Flag,
    /// The user has asked for libFuzzer's value profile.
    pub profiles_values: Flag,
    /// For each build of the library.
    pub edges: [Edges; 3],
    /// Under `--since`: the edges of the changed code and of its callers, and the steps that can lead there. Nearest first.
    pub landmarks: Landmarks,
    pub wanted_steps: Set<64>,
    pub results: Results,
    pub seats: [Seat; SEATS],
    pub messages: Messages,
}

impl Board {
    #[inline]
    pub fn edges_of(&self, seat: &Seat) -> &Edges {
        &self.edges[seat.build.get() as usize]
    }

    /// Maps the board. The descriptor may then be closed.
    ///
    /// # Safety
    /// `descriptor` must be a file of a board's size that nobody truncates.
    pub unsafe fn map(descriptor: i32) -> std::io::Result<*const Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let anywhere = std::ptr::null_mut();
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let address = unsafe {
            libc::mmap(anywhere, size_of::<Self>(), access, libc::MAP_SHARED, descriptor, 0)
        };
        if address == libc::MAP_FAILED {
            return Err(std::io::Error::last_os_error());
        }
        Ok(address.cast())
    }
}

/// A count that other processes can sleep on.
#[repr(C)]
pub struct Signal(AtomicU32);

impl Signal {
    #[inline]
    pub fn count(&self) -> u32 {
        self.0.load(SeqCst)
    }

    pub fn ring(&self) {
        self.0.fetch_add(1, SeqCst);
        // SAFETY: the word is valid, and waking only uses its address.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
    }

    /// Sleeps while the count is `seen`, for at most `limit`. A signal can end it early.
    pub fn wait(&self, seen: u32, limit: Duration) {
        let limit =
            libc::timespec { tv_sec: limit.as_secs() as _, tv_nsec: limit.subsec_nanos() as _ };
        // SAFETY: the word and the limit outlive the call, which only reads them.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), libc::FUTEX_WAIT, seen, &limit) };
    }
}

#[repr(C)]
pub struct Flag(AtomicU8);

impl Flag {
    #[inline]
    pub fn get(&self) -> bool {
        self.0.load(Relaxed) != 0
    }

    #[inline]
    pub fn set(&self, value: bool) {
        self.0.store(value.into(), Relaxed);
    }
}

/// A number with one writer at a time, so that adding needs no locked instruction.
#[repr(C)]
pub struct Number(AtomicU64);

impl Number {
    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Acquire)
    }

    #[inline]
    pub fn set(&self, value: u64) {
        self.0.store(value, Release);
    }

    #[inline]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }
}

/// One process's place. Its numbers go on counting when the process is restarted.
#[repr(C, align(64))]
pub struct Seat {
    /// The same for all processes of one harness.
    pub harness: Number,
    /// [`PLAIN`], [`HOOKED`] or [`WRAPPED`].
    pub build: Number,
    /// Leave out the inputs that libFuzzer makes up at its start, since they crash.
    pub skips_first_inputs: Flag,
    /// The corpus has been loaded.
    pub is_fuzzing: Flag,
    /// Large allocations are not rationed, since the library does not survive a refusal.
    pub gets_all_memory: Flag,
    /// An allocation beyond the sanitizer's limit ends the input, since the library does not survive that either.
    pub abandons_huge_allocations: Flag,
    /// Mutations may ask for an allocation to fail.
    pub may_fail_allocations: Flag,
    /// The current input has had an allocation refused.
    pub was_refused_memory: Flag,
    /// An earlier process of this harness has crashed.
    pub has_crashed: Flag,
    /// The crash that is ending this process will only end an input in the next.
    pub will_survive: Flag,
    /// This process has left a call midway, for a known crash or to save time.
    pub has_abandoned: Flag,
    /// None is to, since the library's globals do not survive that.
    pub never_abandons: Flag,
    /// libFuzzer sees only the edges of the changed code.
    pub is_narrow: Flag,
    turn: Signal,
    paused_in_turn: AtomicU32,
    /// The process pauses when `mutations` reaches this.
    allowance: Number,
    pub mutations: Number,
    pub executions: Number,
    /// Edges that this process reached before any other.
    pub first_edges: Number,
    /// The part of `first_edges` that did not come from loading the corpus.
    pub found_edges: Number,
    /// Mutated inputs that ran some edge more often than this process had before.
    pub found_features: Number,
    /// Edges that the current process has reached.
    pub own_edges: Number,
    /// The nearness of its nearest input so far, and the least of an input that is kept.
    pub nearest: Number,
    pub least_nearness: Number,
    /// Inputs that ran changed code.
    pub change_runs: Number,
    pub messages_read: Number,
    /// Outputs of the library that it has passed on.
    pub samples_sent: Number,
    /// Inputs that were checked for leaks.
    pub leak_checks: Number,
    /// Inputs whose calls were made on a port too.
    pub comparisons: Number,
    /// The leaks that have been reported.
    pub reported: Set,
    /// The crashes that can be survived.
    pub crashes: Tally,
    /// The comparisons that slow inputs have made beyond their share. A process starts with it, so a hang is rationed too.
    pub debt: Number,
    /// Inputs with thousands of levels of nesting.
    pub deep_tries: Number,
    switches: Set,
    strict_switches: Set,
}

impl Seat {
    /// Lets the process run until it has made `mutations` in all.
    pub fn start_turn(&self, mutations: u64) {
        self.allowance.set(mutations);
        self.turn.ring();
    }

    /// Asks the process to pause after its current input.
    pub fn end_turn(&self) {
        self.allowance.set(0);
    }

    pub fn is_paused(&self) -> bool {
        self.paused_in_turn.load(SeqCst) == self.turn.count()
    }

    /// Returns when the process may make another mutation.
    #[inline]
    pub fn await_turn(&self, bell: &Signal) {
        loop {
            let turn = self.turn.count();
            if self.mutations.get() < self.allowance.get() {
                return;
            }
            if self.paused_in_turn.swap(turn, SeqCst) != turn {
                bell.ring();
            }
            self.turn.wait(turn, Duration::from_secs(60));
        }
    }

    /// Each function comes with whether even the calls that have worked are to stop.
    pub fn switch_off<'a>(&self, functions: impl Iterator<Item = (&'a str, bool)>) {
        self.switches.count.set(0);
        self.strict_switches.count.set(0);
        for (name, is_strict) in functions {
            self.switches.insert(hash(name));
            if is_strict {
                self.strict_switches.insert(hash(name));
            }
        }
    }

    pub fn is_strictly_off(&self, function: &str) -> bool {
        self.strict_switches.contains(hash(function))
    }

    #[inline]
    pub fn is_switched_off(&self, function: &str) -> bool {
        self.switches.count.get() > 0 && self.switches.contains(hash(function))
    }
}

/// The nearness of changed code. That of a caller is one less than its callee's, and 0 is far away.
pub const CHANGED: u64 = 8;

#[repr(C)]
pub struct Landmarks(Set<4096>);

impl Landmarks {
    /// Each is an edge and its nearness.
    pub fn fill(&self, landmarks: impl Iterator<Item = (usize, u64)>) {
        self.0.fill(landmarks.map(|(edge, nearness)| nearness << 32 | edge as u64));
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (usize, u64)> + '_ {
        self.0.iter().map(|it| (it as u32 as usize, it >> 32))
    }
}

/// A few numbers. When it is full, a new one takes the place of the oldest.
#[repr(C)]
pub struct Set<const SIZE: usize = 256> {
    count: Number,
    items: [Number; SIZE],
}

impl<const SIZE: usize> Set<SIZE> {
    pub fn insert(&self, item: u64) {
        self.items[self.count.get() as usize % SIZE].set(item);
        self.count.add(1);
    }

    #[inline]
    pub fn contains(&self, item: u64) -> bool {
        self.iter().any(|it| it == item)
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = u64> + '_ {
        self.items.iter().take(self.count.get() as usize).map(Number::get)
    }

    /// Adds as many as there is room for.
    pub fn fill(&self, items: impl Iterator<Item = u64>) {
        items.take(SIZE).for_each(|item| self.insert(item));
    }
}

/// How often each of a few numbers has come up.
#[repr(C)]
pub struct Tally([[Number; 2]; 512]);

impl Tally {
    /// Gives the item's new count, or 0 if there is no room for it.
    pub fn add(&self, item: u64) -> u64 {
        let place = self.0.iter().find(|[known, count]| count.get() == 0 || known.get() == item);
        place.map_or(0, |[known, count]| {
            known.set(item);
            count.add(1);
            count.get()
        })
    }
}

/// FNV-1a. Comparing the names themselves would feed them to libFuzzer's `memcmp` hook.
fn hash(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// The edges that any harness has reached.
#[repr(C)]
pub struct Edges {
    /// The library's. A harness that is written in C has more after them.
    pub total: Number,
    count: AtomicU64,
    reached: [AtomicU8; EDGES],
}

impl Edges {
    /// Marks an edge, and says whether the caller is the first to reach it.
    #[inline]
    pub fn claim(&self, edge: usize) -> bool {
        let is_first =
            (edge as u64) < self.total.get() && self.reached[edge % EDGES].swap(1, Relaxed) == 0;
        self.count.fetch_add(is_first.into(), Relaxed);
        is_first
    }

    #[inline]
    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    pub fn is_reached(&self, edge: usize) -> bool {
        self.reached[edge % EDGES].load(Relaxed) != 0
    }
}

/// A function that has failed this often, and never succeeded, is not just unlucky.
pub const ENOUGH_CALLS: u64 = 500;

/// How the calls of each function have ended, by its step.
#[repr(C)]
pub struct Results([Endings; FUNCTIONS]);

#[repr(C)]
pub struct Endings {
    step: AtomicU32,
    /// Counted up to [`ENOUGH_CALLS`].
    pub calls: Number,
    pub gave_zero: Flag,
    /// The first result below zero, and the first above; 0 for none.
    pub negative: Number,
    pub positive: Number,
}

impl Results {
    /// `None` is a call that was left midway. Only news is written, so that the cores share the memory.
    #[inline]
    pub fn note(&self, step: u32, result: Option<u64>) {
        let Some(endings) = self.place(step) else { return };
        let first = |number: &Number, value| (number.get() == 0).then(|| number.set(value));
        if endings.step.load(Relaxed) == 0 {
            endings.step.store(step, Relaxed);
        }
        if endings.calls.get() < ENOUGH_CALLS {
            endings.calls.add(1);
        }
        match result {
            None => None,
            Some(0) => (!endings.gave_zero.get()).then(|| endings.gave_zero.set(true)),
            Some(value) if (value as i64) < 0 => first(&endings.negative, value),
            Some(value) => first(&endings.positive, value),
        };
    }

    /// `None` if no call of it has ended.
    pub fn of(&self, step: u32) -> Option<&Endings> {
        self.place(step).filter(|endings| endings.step.load(Relaxed) == step)
    }

    #[inline]
    fn place(&self, step: u32) -> Option<&Endings> {
        let mut places = (0..FUNCTIONS).map(|probe| &self.0[(step as usize + probe) % FUNCTIONS]);
        places.find(|endings| [0, step].contains(&endings.step.load(Relaxed)))
    }
}

/// A ring that never blocks a sender. A reader that falls behind loses the oldest messages.
#[repr(C)]
pub struct Messages {
    sent: AtomicU64,
    slots: [Slot; SLOTS as usize],
}

#[repr(C)]
struct Slot {
    /// One more than the message's number, or 0 while it is being written.
    stamp: Number,
    sender: Number,
    length: Number,
    bytes: [AtomicU8; MESSAGE_BYTES],
}

impl Messages {
    /// Drops a message that is empty or too long for a slot.
    pub fn send(&self, sender: &Seat, message: &[u8]) {
        if message.is_empty() || message.len() > MESSAGE_BYTES {
            return;
        }
        let number = self.sent.fetch_add(1, Relaxed);
        let slot = &self.slots[(number % SLOTS) as usize];
        slot.stamp.set(0);
        fence(Release);
        slot.sender.set(sender.harness.get());
        slot.length.set(message.len() as u64);
        slot.bytes.iter().zip(message).for_each(|(cell, byte)| cell.store(*byte, Relaxed));
        slot.stamp.set(number + 1);
    }

    /// The next whole message from another harness. One still being written is passed over,
    /// since its sender may have died.
    #[inline]
    pub fn receive(&self, reader: &Seat, message: &mut Vec<u8>) -> bool {
        let sent = self.sent.load(Relaxed);
        for number in reader.messages_read.get().max(sent.saturating_sub(SLOTS))..sent {
            reader.messages_read.set(number + 1);
            let slot = &self.slots[(number % SLOTS) as usize];
            if slot.stamp.get() != number + 1 || slot.sender.get() == reader.harness.get() {
                continue;
            }
            let cells = slot.bytes.iter().take(slot.length.get() as usize);
            message.clear();
            message.extend(cells.map(|cell| cell.load(Relaxed)));
            fence(Acquire);
            if slot.stamp.get() == number + 1 {
                return true;
            }
        }
        false
    }
}
