//! The tool as a team's gate: what is committed, what a clone can do with it, and the harnesses that they already have.

mod own;
mod week;

use crate::common::Tree;
