//! How a function of the C++ API is called, as plain data. The bridge and the reproducers are both written from it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::pattern::pattern;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cxx {
    /// C++ text that makes every declaration visible.
    pub prelude: String,
    /// By the name in `Kind::Record`.
    pub classes: BTreeMap<String, Class>,
    /// The public functions that cannot be called, each with the reason.
    pub skipped: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Class {
    /// Those that are public, at any distance.
    pub bases: Vec<String>,
    /// It has pointers and no destructor to free them, as a view or an iterator does.
    pub borrows: bool,
}

/// In its C++, `$N` stands for the parameter at N of the C signature, and `@N` for the local at N.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    /// As in the header.
    pub declaration: String,
    /// One for each parameter of the C signature.
    pub passed: Vec<Passed>,
    /// The arguments that are built before the call, and live on after it.
    pub locals: Vec<Local>,
    pub expression: String,
    pub gives: Gives,
    /// The type of the C function's result.
    pub result: String,
    /// The symbol that the library must define for it.
    pub needs: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passed {
    /// Its type in C++.
    pub spelling: String,
    pub how: Passing,
    /// The value of its default argument, with 0 for null.
    pub default: Option<i64>,
}

/// What the C++ type says of a parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Passing {
    /// No more than in C.
    #[default]
    Plain,
    /// It is never null, and stays the caller's.
    Reference,
    /// The callee gets a copy of the object.
    Copied,
    /// The callee moves from the object, which is then deleted.
    Moved,
    /// The callee owns the object from now on.
    Given,
    /// The contents of a string, a view, a vector or a stream.
    Elements,
    /// How many of those the parameter before it has.
    Count,
    /// The size of an array that is made for the call.
    Few,
    /// A string that is named as a file's path.
    FileName,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Local {
    pub name: String,
    pub ty: String,
    /// With its brackets.
    pub initializer: String,
}

/// What the expression is, and so what the C function returns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gives {
    #[default]
    Nothing,
    /// Bytes, which later calls may be given.
    Output,
    /// A number or a pointer.
    Value,
    /// A reference to an object.
    Reference,
    /// A pointer that the caller is to delete.
    Released,
    /// An object by value, which moves to the heap.
    Object,
    /// The same for a `shared_ptr`, unless it is empty.
    Shared,
    /// The expression is the arguments for a constructor of this class, in their brackets.
    Constructed(String),
}

impl Gives {
    /// Whether the types say that the caller owns it.
    pub fn is_new(&self) -> bool {
        matches!(self, Self::Released | Self::Object | Self::Shared | Self::Constructed(_))
    }
}

impl Passing {
    pub fn ends_object(self) -> bool {
        matches!(self, Self::Moved | Self::Given)
    }
}

/// `text` with these in place of its `$N` and `@N`. An object may be given as `&name`, and is then used by name.
pub fn filled(text: &str, parameters: &[String], locals: &[String]) -> String {
    let fill = |found: &regex::Captures| {
        let all = if &found[2] == "$" { parameters } else { locals };
        let value =
            found[3].parse().ok().and_then(|at: usize| all.get(at)).map_or("", String::as_str);
        match (&found[1], value.strip_prefix('&'), &found[4]) {
            ("*", Some(name), after) => format!("{name}{after}"),
            (_, Some(name), "->") => format!("{name}."),
            (before, _, after) => format!("{before}{value}{after}"),
        }
    };
    pattern!(r"(\*?)([$@])(\d+)((?:->)?)").replace_all(text, fill).into_owned()
}
