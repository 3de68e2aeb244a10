pub use super::library::opener_of;
pub use crate::vocabulary::{Name, common_prefix};
