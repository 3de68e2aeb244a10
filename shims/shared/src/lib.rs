//! All that the tool and a harness's runtime must agree on. Both compile this source.
#![allow(unexpected_cfgs)]

pub mod board;
pub mod input;
pub mod program;
pub mod wire;

/// The exit status of a harness that cannot arm its fence. It has then printed why.
pub const FENCE_REFUSED: i32 = 78;

/// Starts the line that tells of a panic. Its file, line and message follow, with colons between.
pub const PANIC_MARK: &str = "The harness panicked at ";

/// The environment variables by which the tool steers a harness.
pub mod variable {
    /// `DESCRIPTOR:SEAT`: the inherited board, and this process's place on it.
    pub const CAMPAIGN: &str = "INTELLIGEN_CAMPAIGN";
    /// [`BEST_EFFORT`] runs even where the kernel lacks part of the fence.
    pub const FENCE: &str = "INTELLIGEN_FENCE";
    pub const BEST_EFFORT: &str = "best-effort";
    /// The file for the edges that each input runs: a length in bytes as a `u32`, then a bit for each edge.
    pub const FOOTPRINTS: &str = "INTELLIGEN_FOOTPRINTS";
    /// A program to run inside the fence in place of the harness, with the harness's arguments.
    pub const LAUNCH: &str = "INTELLIGEN_LAUNCH";
    /// A port of the library, as a shared object, on which each input's calls are made again.
    pub const PORT: &str = "INTELLIGEN_PORT";
    /// The file that remembers the edges of slow inputs, which are then not run again.
    pub const RECALL: &str = "INTELLIGEN_RECALL";
    /// Set when inputs are programs.
    pub const REPLAY: &str = "INTELLIGEN_REPLAY";
    /// The one folder in which the library may write.
    pub const SCRATCH: &str = "INTELLIGEN_SCRATCH";
    /// Set when the library's `exit` is only to end the input.
    pub const SURVIVE_EXIT: &str = "INTELLIGEN_SURVIVE_EXIT";
    /// The file for the trace.
    pub const TRACE: &str = "INTELLIGEN_TRACE";
    /// Set when a replay is to look out for a state that it has been in before.
    pub const WATCH: &str = "INTELLIGEN_WATCH";
}

/// What a call asks of an object, besides its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// It is only read.
    Read,
    /// It may be changed, so it is none of the other arguments.
    Change,
    /// It will be linked with the other arguments, so it is not already.
    Unrelated,
    /// The callee takes it over or frees it, so the harness owns it and nothing else needs it.
    Owned,
    /// It is in a list that hangs from the first argument: the offsets of the list's head, and of its link.
    Member(u64, Option<u64>),
}
