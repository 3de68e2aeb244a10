//! Rust's types, without their lifetimes, which are for rustc to judge.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

/// What each type parameter stands for.
pub type Bindings = BTreeMap<String, Ty>;

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    /// The crate's own, by its public path.
    Own {
        path: String,
        lifetimes: usize,
        arguments: Vec<Ty>,
    },
    /// A primitive, or one of the standard library's by the path that needs no import.
    Std(String, Vec<Ty>),
    Ref {
        is_mutable: bool,
        is_static: bool,
        to: Box<Ty>,
    },
    Slice(Box<Ty>),
    Array(Box<Ty>, String),
    Tuple(Vec<Ty>),
    Pointer {
        is_mutable: bool,
    },
    Parameter(String),
    Closure(Vec<Ty>, Box<Ty>),
    /// A result of which only this is known: it can be iterated.
    Items(Box<Ty>),
    /// Another crate's alias, which is most often of a C number.
    Alias(String),
    /// It cannot be named.
    Foreign(String),
}

/// What a trait bound asks for.
#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    /// A trait of the crate, by its public path.
    Own(String),
    /// Any other, by its name, with its first argument or the type of its items.
    Other(String, Option<Ty>),
    Closure(Ty),
}

const NUMBERS: &str = "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char";
pub const CURSOR: &str = "std::io::Cursor";

impl Ty {
    pub fn plain(path: &str) -> Self {
        Self::Std(path.into(), Vec::new())
    }

    pub fn vector(self) -> Self {
        Self::Std("Vec".into(), vec![self])
    }

    pub fn bytes() -> Self {
        Self::plain("u8").vector()
    }

    pub fn cursor() -> Self {
        Self::Std(CURSOR.into(), vec![Self::bytes()])
    }

    pub fn reference(self) -> Self {
        Self::Ref { is_mutable: false, is_static: false, to: self.into() }
    }

    /// The last segment of a standard type's path, and its arguments.
    pub fn std(&self) -> Option<(&str, &[Self])> {
        match self {
            Self::Std(path, arguments) => Some((path.rsplit("::").next()?, arguments)),
            _ => None,
        }
    }

    pub fn is_own(&self) -> bool {
        matches!(self, Self::Own { .. })
    }

    pub fn is_number(&self) -> bool {
        self.std().is_some_and(|(name, _)| {
            NUMBERS.split(' ').contains(&name) || name.starts_with("c_") && name != "c_void"
        })
    }

    /// The runtime can read it from an input.
    pub fn is_data(&self) -> bool {
        match (self, self.std()) {
            (Self::Array(element, _), _) => element.is_data(),
            (_, Some(("Vec", [element]))) => element.is_data(),
            (Self::Tuple(parts), _) => parts.len() == 2 && parts.iter().all(Self::is_data),
            (_, Some(("String" | "CString" | "PathBuf" | "Duration", []))) => true,
            _ => self.is_number() || *self == Self::cursor(),
        }
    }

    /// For `str` and its kin, the type that owns one, and the method that lends it.
    pub fn owner(&self) -> Option<(Self, &'static str)> {
        Some(match (self, self.std()) {
            (Self::Slice(element), _) => (element.clone().vector(), "slice"),
            (_, Some(("str", _))) => (Self::plain("String"), "str"),
            (_, Some(("CStr", _))) => (Self::plain("std::ffi::CString"), "c_str"),
            (_, Some(("Path", _))) => (Self::plain("std::path::PathBuf"), "path"),
            (_, Some(("OsStr", _))) => (Self::plain("std::path::PathBuf"), "os_str"),
            _ => return None,
        })
    }

    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Own { arguments: parts, .. } | Self::Std(_, parts) | Self::Tuple(parts) => {
                parts.iter().collect()
            }
            Self::Ref { to: part, .. }
            | Self::Slice(part)
            | Self::Array(part, _)
            | Self::Items(part) => vec![part],
            Self::Closure(inputs, output) => inputs.iter().chain([&**output]).collect(),
            _ => Vec::new(),
        }
    }

    /// Itself and all that it is made of, outermost first.
    pub fn walk(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.parts().into_iter().flat_map(Self::walk)).collect()
    }

    pub fn parameters(&self) -> impl Iterator<Item = &String> {
        self.walk()
            .into_iter()
            .filter_map(|it| if let Self::Parameter(name) = it { Some(name) } else { None })
    }

    pub fn has_name(&self) -> bool {
        let lacks = |it: &&Self| {
            matches!(
                it,
                Self::Pointer { .. }
                    | Self::Parameter(_)
                    | Self::Closure(..)
                    | Self::Items(_)
                    | Self::Alias(_)
                    | Self::Foreign(_)
            )
        };
        !self.walk().iter().any(lacks)
    }

    pub fn with(&self, bindings: &Bindings) -> Self {
        let all = |parts: &[Self]| Vec::from_iter(parts.iter().map(|it| it.with(bindings)));
        let one = |part: &Self| Box::new(part.with(bindings));
        match self {
            Self::Parameter(name) => bindings.get(name).unwrap_or(self).clone(),
            Self::Own { path, lifetimes, arguments } => {
                Self::Own { path: path.clone(), lifetimes: *lifetimes, arguments: all(arguments) }
            }
            Self::Std(path, arguments) => Self::Std(path.clone(), all(arguments)),
            &Self::Ref { is_mutable, is_static, ref to } => {
                Self::Ref { is_mutable, is_static, to: one(to) }
            }
            Self::Slice(element) => Self::Slice(one(element)),
            Self::Array(element, length) => Self::Array(one(element), length.clone()),
            Self::Tuple(parts) => Self::Tuple(all(parts)),
            Self::Closure(inputs, output) => Self::Closure(all(inputs), one(output)),
            Self::Items(item) => Self::Items(one(item)),
            _ => self.clone(),
        }
    }

    /// The values of its parameters with which it is `other`.
    pub fn matching(&self, other: &Self) -> Option<Bindings> {
        fn collect(pattern: &Ty, other: &Ty, found: &mut Bindings) {
            match pattern {
                Ty::Parameter(name) => {
                    _ = found.entry(name.clone()).or_insert_with(|| other.clone())
                }
                _ => pattern
                    .parts()
                    .into_iter()
                    .zip(other.parts())
                    .for_each(|(part, theirs)| collect(part, theirs, found)),
            }
        }
        let mut found = Bindings::new();
        collect(self, other, &mut found);
        (self.with(&found).to_string() == other.to_string()).then_some(found)
    }

    /// As a path in an expression, where lifetimes are inferred.
    pub fn in_expression(&self) -> String {
        match self {
            Self::Own { path, arguments, .. } | Self::Std(path, arguments)
                if arguments.is_empty() =>
            {
                path.clone()
            }
            Self::Own { path, arguments, .. } | Self::Std(path, arguments) => {
                format!("{path}::<{}>", arguments.iter().map(|it| format!("{it:#}")).join(", "))
            }
            _ => format!("<{self:#}>"),
        }
    }
}

/// With every lifetime `'static`, or in the alternate form left to be inferred.
impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_inferred = out.alternate();
        let text = |it: &Self| if is_inferred { format!("{it:#}") } else { it.to_string() };
        let generic = |path: &str, lifetimes, arguments: &[Self]| {
            let lifetimes = std::iter::repeat_n(
                if is_inferred { "'_" } else { "'static" }.to_owned(),
                lifetimes,
            );
            match lifetimes.chain(arguments.iter().map(text)).join(", ") {
                all if all.is_empty() => path.to_owned(),
                all => format!("{path}<{all}>"),
            }
        };
        out.write_str(&match self {
            Self::Own { path, lifetimes, arguments } => generic(path, *lifetimes, arguments),
            Self::Std(path, arguments) => {
                generic(path, usize::from(path.ends_with("::Cow")), arguments)
            }
            Self::Ref { is_mutable, to, .. } => {
                format!(
                    "&{}{}{}",
                    if is_inferred { "" } else { "'static " },
                    if *is_mutable { "mut " } else { "" },
                    text(to)
                )
            }
            Self::Slice(element) => format!("[{}]", text(element)),
            Self::Array(element, length) => format!("[{}; {length}]", text(element)),
            Self::Tuple(parts) if parts.len() == 1 => format!("({},)", text(&parts[0])),
            Self::Tuple(parts) => format!("({})", parts.iter().map(text).join(", ")),
            Self::Parameter(name) | Self::Alias(name) | Self::Foreign(name) if !is_inferred => {
                name.clone()
            }
            _ => "_".into(),
        })
    }
}
