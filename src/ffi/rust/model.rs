//! A crate's side of the boundary, as rustc sees it.

use std::collections::{BTreeMap, BTreeSet};

use super::Sources;

pub struct Bindings {
    pub items: Vec<Item>,
    pub records: BTreeMap<RecordId, Record>,
    /// The symbols that the crate itself defines.
    pub exports: BTreeSet<String>,
    /// The libraries named by `#[link]`.
    pub links: Vec<String>,
    pub sources: Sources,
}

pub struct Item {
    pub name: String,
    pub role: Role,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// Its type is that of a pointer to it.
    Function {
        symbol: String,
        parameters: Vec<String>,
    },
    Static {
        symbol: String,
    },
    /// `None` for a value that C has no literal for.
    Constant(Option<Value>),
    Type {
        has_repr: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Int(i128),
    Float(f64),
    Text(String),
}

#[derive(Clone, Debug)]
pub struct Type {
    /// With aliases resolved.
    pub name: String,
    pub size: u64,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// `()` and `!`.
    Unit,
    /// `c_void`, an enum with no variants, or a struct of nothing else.
    Opaque,
    Bool,
    Int {
        signed: bool,
    },
    Float,
    Enum(Vec<(String, i128)>),
    Pointer {
        pointee: Box<Type>,
        nullable: bool,
    },
    Function(Box<Signature>),
    Array(Box<Type>, u64),
    Record(RecordId),
    /// Slices, `char`, enums with fields: C has nothing like them.
    RustOnly,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub parameters: Vec<Type>,
    pub result: Type,
    pub is_variadic: bool,
    pub has_c_abi: bool,
}

pub type RecordId = u32;

#[derive(Default)]
pub struct Record {
    pub name: String,
    pub size: u64,
    pub align: u64,
    /// Those that take space.
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: String,
    pub offset: u64,
    pub ty: Type,
}

impl Item {
    pub fn symbol(&self) -> Option<&str> {
        match &self.role {
            Role::Function { symbol, .. } | Role::Static { symbol } => Some(symbol),
            _ => None,
        }
    }
}
