//! The sanitizers' options, for every way in which we run the library.

use crate::pattern::pattern;
use crate::process::Command;

/// Reports are read without symbols, and every way of dying gives one.
const REPORTS: &str = "symbolize=0:color=never:handle_abort=1:handle_sigill=1:handle_sigtrap=1";
/// A larger allocation returns null, which the library must cope with.
pub const MEMORY_LIMIT: &str = "allocator_may_return_null=1:max_allocation_size_mb=512";
/// The fuzzer only has to notice a crash; triage replays it for the full report.
/// A small quarantine keeps the heap in the processor's cache, and a small fake stack is quick to sweep after a `longjmp`.
const FAST: &str = "quarantine_size_mb=4:malloc_context_size=6:allocator_release_to_os_interval_ms=-1:\
    print_legend=0:max_uar_stack_size_log=16";
const VARIABLES: [&str; 4] = ["ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS", "MSAN_OPTIONS"];

#[derive(Clone, Copy)]
pub enum Purpose {
    /// The user's own options win.
    Fuzzing,
    Examining {
        finds_leaks: bool,
        /// How much of each allocation's stack is kept.
        allocation_frames: u32,
        /// Variables stay on the real stack, so a use after return goes unseen.
        has_real_stack: bool,
    },
    /// Only to see which code runs.
    Measuring,
    /// The debugger stops at the report. LeakSanitizer cannot work under one.
    Debugging,
}

impl Purpose {
    pub fn apply(self, command: Command) -> Command {
        let own = match self {
            Self::Fuzzing => FAST.into(),
            Self::Examining { finds_leaks, allocation_frames, has_real_stack } => format!(
                "detect_leaks={finds_leaks}:malloc_context_size={allocation_frames}:detect_stack_use_after_return={}",
                !has_real_stack
            ),
            Self::Measuring => "detect_leaks=0".into(),
            Self::Debugging => "detect_leaks=0:abort_on_error=1".into(),
        };
        // The coverage build has only UBSan's runtime, whose report would wait for a lock that a crash in `malloc` holds.
        let signals =
            if matches!(self, Self::Measuring) { ":handle_abort=0:handle_segv=0" } else { "" };
        let ours = [
            format!("{REPORTS}:{MEMORY_LIMIT}:{own}"),
            format!("report_objects={}", matches!(self, Self::Examining { .. })),
            format!(
                "{REPORTS}:print_stacktrace=1:halt_on_error=1:abort_on_error={}{signals}",
                matches!(self, Self::Debugging)
            ),
            format!("{REPORTS}:{MEMORY_LIMIT}:abort_on_error={}", matches!(self, Self::Debugging)),
        ];
        VARIABLES.into_iter().zip(ours).fold(command, |command, (name, ours)| {
            let theirs = std::env::var(name).ok().filter(|_| matches!(self, Self::Fuzzing));
            command.env(name, theirs.map_or(ours.clone(), |theirs| format!("{ours}:{theirs}")))
        })
    }
}

/// Whether the user's options turn the leak check off.
pub fn ignores_leaks() -> bool {
    let off = pattern!("detect_leaks=(0|no|false)");
    VARIABLES.into_iter().flat_map(std::env::var).any(|it| off.is_match(&it))
}
