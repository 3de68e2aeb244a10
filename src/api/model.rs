//! What the public headers declare, as plain data.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::cxx::{Call, Cxx, Passing};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Api {
    /// C text that makes every declaration below visible: defines, then includes.
    pub prelude: String,
    /// In header order.
    pub functions: Vec<Function>,
    /// The functions of ours that check properties, which are no part of the library's API.
    #[serde(default)]
    pub checks: Vec<Function>,
    /// Every struct and union that a declaration mentions, by the name in [`Kind::Record`].
    pub records: BTreeMap<String, Record>,
    pub enums: BTreeMap<String, Enum>,
    /// Object-like macros that have a value, in header order.
    pub constants: Vec<Constant>,
    pub globals: Vec<Global>,
    /// The inline functions whose body a macro of another library's has written.
    #[serde(default)]
    pub stamped_out: BTreeSet<String>,
    /// The structs that only the library makes, and returns by value.
    #[serde(default)]
    pub value_objects: BTreeSet<String>,
    /// The handles that are numbers, each with the least that is no failure.
    #[serde(default)]
    pub ids: BTreeMap<String, i32>,
    /// Function-like macros, in header order.
    pub macros: Vec<Macro>,
    /// By function, for those that have any.
    pub attributes: BTreeMap<String, Attributes>,
    /// Where some of the functions stand for C++.
    pub cxx: Option<Cxx>,
    /// bindgen's output.
    #[serde(skip)]
    pub bindings: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// The name after macro expansion. One of C++ has its scopes, and its parameters if it is overloaded.
    pub name: String,
    /// The name in the object file, which an `asm` label can change.
    pub symbol: String,
    pub signature: Signature,
    /// Defined in the header, so the library has no symbol for it.
    pub is_inline: bool,
    /// For a function of ours, its C. For one of a subclass of ours, that class.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub definition: String,
    pub is_deprecated: bool,
    /// The comment above or beside the declaration, without comment marks.
    pub comment: String,
    pub location: Location,
    /// How it is called, if it is C++. Its signature and symbol are then those of the bridge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cxx: Option<Box<Call>>,
}

/// What clang sees on a function once macros are expanded. Parameters count from 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attributes {
    pub non_null: BTreeSet<usize>,
    pub nullable: BTreeSet<usize>,
    /// The last variadic argument must be null.
    pub has_sentinel: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub result: Type,
    pub is_variadic: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Empty where the header gives none.
    pub name: String,
    /// Arrays and functions have decayed to pointers.
    pub ty: Type,
    /// The 48 in `int sizes[48]`.
    pub declared_elements: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Type {
    pub kind: Kind,
    /// The typedefs that lead to `kind`, outermost first.
    pub aliases: Vec<String>,
    pub is_const: bool,
    /// As the header spells it; valid in a cast and in `__typeof__`.
    pub spelling: String,
    /// `None` for `void`, functions and incomplete types.
    pub size: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Void,
    Bool,
    /// Plain `char`, which unlike its signed and unsigned kin suggests text.
    Char,
    Int {
        signed: bool,
    },
    Float,
    Enum(String),
    Pointer(Box<Type>),
    Array(Box<Type>, Option<u64>),
    /// Named by its tag, or by its typedef if it has none.
    Record(String),
    Function(Box<Signature>),
    VaList,
    /// Vectors, complex numbers, 128-bit integers and the like.
    Unsupported,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// `struct tag`, or the typedef.
    pub spelling: String,
    /// Its name in [`Api::bindings`], if it is there.
    pub rust_name: Option<String>,
    /// The names of its fields and methods there.
    #[serde(skip)]
    pub rust_members: BTreeSet<String>,
    pub is_union: bool,
    /// Declared by the library rather than by the system.
    pub is_own: bool,
    /// `None` where the public headers leave it incomplete.
    pub size: Option<u64>,
    pub align: Option<u64>,
    pub fields: Vec<Field>,
    pub location: Location,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// Empty for an anonymous member.
    pub name: String,
    pub ty: Type,
    pub offset_bits: u64,
    /// Set for a bitfield.
    pub width_bits: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Enum {
    pub is_signed: bool,
    pub variants: Vec<(String, i64)>,
    pub location: Location,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Constant {
    pub name: String,
    pub value: ConstantValue,
    /// Whether [`Api::bindings`] has a constant of this name and value.
    pub is_bound: bool,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConstantValue {
    /// The bits of the value; an unsigned 64-bit one may look negative.
    Int(i64),
    Float(f64),
    Text(String),
    /// Stands for the address of this function or global.
    Address(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Global {
    pub name: String,
    pub ty: Type,
    pub location: Location,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Macro {
    pub name: String,
    pub parameters: Vec<String>,
    /// The tokens of its body, unexpanded.
    pub body: Vec<String>,
    pub location: Location,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub file: PathBuf,
    pub line: u32,
}

impl Api {
    pub fn functions_named_in(&self, code: &str) -> Vec<String> {
        let words = BTreeSet::from_iter(code.split(|it: char| !it.is_alphanumeric() && it != '_'));
        let names = self.functions.iter().map(|it| &it.name);
        names.filter(|it| words.contains(it.as_str())).cloned().collect()
    }

    pub(super) fn integer_macros(&self) -> impl Iterator<Item = (&str, i64)> + Clone {
        self.constants.iter().filter_map(|it| match it.value {
            ConstantValue::Int(value) => Some((it.name.as_str(), value)),
            _ => None,
        })
    }

    /// The macros that are integers, then the variants of all enums.
    pub fn named_integers(&self) -> impl Iterator<Item = (&str, i64)> + Clone {
        let variants = self.enums.values().flat_map(|it| &it.variants);
        self.integer_macros().chain(variants.map(|(name, value)| (name.as_str(), *value)))
    }

    /// Whether a function of ours calls it.
    pub fn is_wrapped(&self, name: &str) -> bool {
        let mut ours =
            self.functions.iter().filter(|it| it.name != name && !it.definition.is_empty());
        ours.any(|it| self.functions_named_in(&it.definition).iter().any(|it| it == name))
    }

    /// Where the pointers are in a value of this type. Of an array, only the first element counts.
    pub fn pointer_offsets(&self, ty: &Type) -> BTreeSet<u64> {
        let inside = |it: &Field| {
            let start = it.offset_bits / 8;
            self.pointer_offsets(&it.ty).into_iter().map(move |at| start + at)
        };
        match &ty.kind {
            Kind::Pointer(_) => [0].into(),
            Kind::Array(element, _) => self.pointer_offsets(element),
            Kind::Record(name) => {
                self.records.get(name).iter().flat_map(|it| &it.fields).flat_map(inside).collect()
            }
            _ => BTreeSet::new(),
        }
    }

    /// The least valid value, if `ty` is a handle that is a number.
    pub fn least_id(&self, ty: &Type) -> Option<i32> {
        self.ids.get(ty.aliases.last().filter(|_| ty.points_to_void())?).copied()
    }

    /// The C++ class that `ty` points to.
    pub fn class(&self, ty: &Type) -> Option<&super::cxx::Class> {
        self.cxx.as_ref()?.classes.get(ty.pointee_record()?)
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().chain(&self.checks).find(|function| function.name == name)
    }
}

impl Function {
    /// It is no macro, inline function, method or function of ours.
    pub fn has_symbol_in_c(&self) -> bool {
        !self.is_inline && self.cxx.is_none() && self.definition.is_empty()
    }

    pub fn passing(&self, parameter: usize) -> Passing {
        self.cxx
            .as_ref()
            .and_then(|it| it.passed.get(parameter))
            .map_or(Passing::Plain, |it| it.how)
    }
}

impl Record {
    pub(super) fn opaque(name: &str, location: Location) -> Self {
        let (rust_name, rust_members, is_union, size, align, fields) = Default::default();
        Self {
            spelling: name.into(),
            is_own: true,
            location,
            rust_name,
            rust_members,
            is_union,
            size,
            align,
            fields,
        }
    }
}

impl Signature {
    /// Those of the parameters, then that of the result.
    pub fn types(&self) -> impl Iterator<Item = &Type> {
        self.parameters.iter().map(|parameter| &parameter.ty).chain([&self.result])
    }
}

impl Type {
    pub fn unsigned(spelling: &str, size: u64) -> Self {
        let (kind, aliases) = (Kind::Int { signed: false }, Vec::new());
        Self { kind, aliases, is_const: false, spelling: spelling.into(), size: Some(size) }
    }

    pub fn pointer_to(pointee: Self) -> Self {
        let spelling =
            format!("{}{} *", if pointee.is_const { "const " } else { "" }, pointee.spelling);
        Self { kind: Kind::Pointer(pointee.into()), ..Self::unsigned(&spelling, 8) }
    }

    pub fn pointee(&self) -> Option<&Type> {
        match &self.kind {
            Kind::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    pub fn is_pointer(&self) -> bool {
        self.pointee().is_some()
    }

    pub fn points_to_const(&self) -> bool {
        self.pointee().is_some_and(|pointee| pointee.is_const)
    }

    pub fn points_to_void(&self) -> bool {
        self.pointee().is_some_and(|pointee| pointee.kind == Kind::Void)
    }

    pub fn points_to_pointer(&self) -> bool {
        self.pointee().is_some_and(Type::is_pointer)
    }

    pub fn pointee_record(&self) -> Option<&str> {
        self.pointee()?.record()
    }

    /// The size of what it points to, with `void` as a byte.
    pub fn element_size(&self) -> u64 {
        self.pointee().and_then(|pointee| pointee.size).unwrap_or(1)
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.kind, Kind::Bool | Kind::Char | Kind::Int { .. } | Kind::Enum(_))
    }

    /// `void` counts, since what points to it is measured in bytes.
    pub fn is_byte(&self) -> bool {
        self.kind == Kind::Void || (self.is_integer() && self.size == Some(1))
    }

    pub fn is_signed(&self) -> bool {
        matches!(self.kind, Kind::Char | Kind::Int { signed: true } | Kind::Enum(_))
    }

    pub fn record(&self) -> Option<&str> {
        match &self.kind {
            Kind::Record(name) => Some(name),
            _ => None,
        }
    }

    /// The signature, if this is a function pointer.
    pub fn callback(&self) -> Option<&Signature> {
        match &self.pointee()?.kind {
            Kind::Function(signature) => Some(signature),
            _ => None,
        }
    }
}
