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
pub mod memory;
mod own;
mod port;
pub mod replay;
pub mod safe;
mod source;
pub mod trace;
pub mod word;

pub use intelligen_shared::input;

/// The data is of use even after a panic, as the process is then about to report.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
