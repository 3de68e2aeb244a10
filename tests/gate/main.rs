//! The tool as a team's gate: what is committed, what a clone can do with it, and the harnesses that they already have.

#[path = "../common/mod.rs"]
mod common;
mod own;
mod week;

use common::Tree;
