//! One disagreement between a Rust declaration and the C.

use serde::{Deserialize, Serialize};

use crate::api::Location;

#[derive(Clone, Debug, Serialize)]
pub struct Mismatch {
    pub package: String,
    /// The Rust name; `Type.field` for a field.
    pub item: String,
    pub kind: Fault,
    pub severity: Severity,
    pub message: String,
    /// What each side has.
    pub rust: String,
    pub c: String,
    pub rust_location: Option<Location>,
    pub c_location: Option<Location>,
    pub fix: String,
    /// The parameter or field to point at.
    #[serde(skip)]
    pub rust_word: String,
    #[serde(skip)]
    pub c_word: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Undefined behaviour that ordinary use can reach.
    Error,
    /// Wrong values, or a failure to link.
    Warning,
    /// Depends on what the C does, which its declarations do not say. Never fails the check.
    Note,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    ArgumentCount,
    Variadic,
    CallingConvention,
    ReturnValue,
    Width,
    Signedness,
    FloatInteger,
    PointerValue,
    Pointee,
    Mutability,
    Nullability,
    InvalidValues,
    Type,
    Repr,
    Size,
    Alignment,
    Offset,
    MissingField,
    ArrayLength,
    Constant,
    EnumValue,
    MissingSymbol,
}

impl Fault {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    /// What is wrong, to follow the item's name.
    pub fn describe(self) -> &'static str {
        match self {
            Self::ArgumentCount => "takes a different number of arguments in C",
            Self::Variadic => "is variadic on one side only",
            Self::CallingConvention => "does not use C's calling convention",
            Self::ReturnValue => "is missing on one side",
            Self::Width => "has a different width in C",
            Self::Signedness => "is signed on one side only",
            Self::FloatInteger => "is a float on one side and an integer on the other",
            Self::PointerValue => "is a pointer on one side only",
            Self::Pointee => "points to a different type in C",
            Self::Mutability => "is a shared reference, but C may write through it",
            Self::Nullability => "cannot be null, but C allows it",
            Self::InvalidValues => "cannot hold every value that C allows",
            Self::Type => "has a different type in C",
            Self::Repr => "has no fixed layout",
            Self::Size => "has a different size in C",
            Self::Alignment => "has a different alignment in C",
            Self::Offset => "is at a different offset in C",
            Self::MissingField => "is in C only",
            Self::ArrayLength => "has a different length in C",
            Self::Constant | Self::EnumValue => "has a different value in C",
            Self::MissingSymbol => "does not exist in the C as it is built",
        }
    }
}
