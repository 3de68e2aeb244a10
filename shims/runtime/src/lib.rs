//! What a generated harness needs at run time.

mod bridge;
pub mod call;
pub mod campaign;
mod comparisons;
mod cycle;
pub mod fence;
pub mod files;
pub mod guard;
pub mod harness;
pub mod heap;
pub mod lazy;
mod locks;
pub mod memory;
mod own;
pub mod peer;
mod port;
pub mod replay;
pub mod safe;
mod source;
pub mod trace;
pub mod word;

pub use intelligen_shared::input;
use locks::locked;
