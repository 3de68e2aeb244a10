//! Names, types and literals in generated Rust.

use std::collections::HashSet;

use heck::ToSnakeCase;
use itertools::Itertools;

use crate::api::{Api, Kind, Type};
use crate::contracts::Constant;
use crate::vocabulary::cxx;

/// A C or C++ name as a Rust identifier.
pub fn identifier(name: &str) -> String {
    let mut name = cxx::identifier(name);
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        name.insert(0, '_');
    }
    while syn::parse_str::<syn::Ident>(&name).is_err()
        || ["gen", "Ok", "Err", "Some", "None"].contains(&name.as_str())
    {
        name.push_str(if name.chars().all(|character| character == '_') { "x" } else { "_" });
    }
    name
}

/// Hands out the variable names of one function.
pub struct Scope<'a> {
    /// Statics, which a `let` may not shadow.
    reserved: &'a HashSet<String>,
    taken: HashSet<String>,
}

impl<'a> Scope<'a> {
    pub fn new(reserved: &'a HashSet<String>) -> Self {
        Self { reserved, taken: ["run", "bytes", "piece"].map(String::from).into() }
    }

    pub fn fresh(&mut self, wanted: &str) -> String {
        let stem = identifier(&wanted.to_snake_case());
        crate::code::free_name(&stem, "_", |it| {
            !self.reserved.contains(it) && self.taken.insert(it.clone())
        })
    }
}

/// The type of a parameter or result. Floats of every width travel as `f64`, and structs by their address.
pub fn value_type(api: &Api, ty: &Type) -> String {
    match &ty.kind {
        Kind::Void => "()".into(),
        Kind::Float => "f64".into(),
        Kind::Record(_) => format!("*mut {}", stored_type(api, ty)),
        _ => stored_type(api, ty),
    }
}

/// The type of a variable for this pointer: always `*mut`, which converts to `*const`.
pub fn pointer_type(api: &Api, ty: &Type) -> String {
    format!("*mut {}", stored_type(api, ty.pointee().unwrap_or(ty)))
}

fn stored_type(api: &Api, ty: &Type) -> String {
    let bits = 8 * ty.size.unwrap_or(0);
    match &ty.kind {
        Kind::Char => "c_char".into(),
        Kind::Bool | Kind::Int { .. } | Kind::Enum(_)
            if bits == 64 && ty.aliases.iter().any(|alias| alias == "size_t") =>
        {
            "usize".into()
        }
        Kind::Bool | Kind::Int { .. } | Kind::Enum(_) if matches!(bits, 8 | 16 | 32 | 64) => {
            format!("{}{bits}", if ty.is_signed() { 'i' } else { 'u' })
        }
        Kind::Float if matches!(bits, 32 | 64) => format!("f{bits}"),
        Kind::Pointer(pointee) if pointee.is_const => {
            format!("*const {}", stored_type(api, pointee))
        }
        Kind::Pointer(pointee) => format!("*mut {}", stored_type(api, pointee)),
        Kind::Record(name) => {
            let name = api.records.get(name).and_then(|record| record.rust_name.as_ref());
            name.map_or("c_void".into(), |name| format!("sys::{name}"))
        }
        _ => "c_void".into(),
    }
}

/// The size of a `ty` by the type's name, if Rust has one for it that takes `size` bytes.
pub fn size_of(api: &Api, ty: &Type, size: u64) -> String {
    match stored_type(api, ty) {
        name if name != "c_void" && ty.size == Some(size) && size > 1 => {
            format!("size_of::<{name}>()")
        }
        _ => size.to_string(),
    }
}

/// The bindings' names for the struct that `ty` is or points to, and for its field or method `member`.
pub fn member(api: &Api, ty: &Type, member: &str) -> Option<(String, String)> {
    let record = api.records.get(ty.pointee().unwrap_or(ty).record()?)?;
    // bindgen puts `_` after a keyword.
    let name = [member.to_owned(), format!("{member}_")]
        .into_iter()
        .find(|it| record.rust_members.contains(it));
    Some((format!("sys::{}", record.rust_name.as_ref()?), name?))
}

/// `offset`, by the name of the member that starts there. The bindings have none for a hidden struct.
pub fn offset(api: &Api, ty: &Type, offset: u64) -> String {
    let named = || {
        let fields = &api.records.get(ty.pointee().unwrap_or(ty).record()?)?.fields;
        member(api, ty, &fields.iter().find(|it| it.offset_bits == 8 * offset)?.name)
    };
    named().map_or(offset.to_string(), |(record, field)| format!("offset_of!({record}, {field})"))
}

pub fn number(value: i64) -> String {
    match value {
        i64::MIN => "i64::MIN".into(),
        i64::MAX => "i64::MAX".into(),
        0x1_0000.. => format!("{value:#x}"),
        _ => value.to_string(),
    }
}

pub fn constant(constant: &Constant) -> String {
    constant.name.as_ref().map_or(number(constant.value), |name| format!("sys::{name} as i64"))
}

pub fn flag(flag: &Constant) -> String {
    if flag.name.is_none() && flag.value > 0 {
        format!("{:#x}", flag.value)
    } else {
        constant(flag)
    }
}

pub fn step_ids(functions: &[String]) -> String {
    slice(functions, |name| format!("step_id({name:?})"))
}

pub fn slice<T>(items: impl IntoIterator<Item = T>, render: impl FnMut(T) -> String) -> String {
    format!("&[{}]", items.into_iter().map(render).join(", "))
}

pub fn byte_string(bytes: &[u8]) -> String {
    format!("b\"{}\"", bytes.escape_ascii())
}

/// Comment lines of at most about 100 columns. Whatever is in `text` stays inside the comment.
pub fn comment(mark: &str, text: &str) -> String {
    let is_gap = |it: char| !it.is_ascii_graphic() && !it.is_alphanumeric();
    let mut lines = vec![mark.to_owned()];
    for word in text.split(is_gap).filter(|word| !word.is_empty()) {
        match lines.last_mut().filter(|it| it.len() + word.len() < 96 || it.len() == mark.len()) {
            Some(line) => *line = format!("{line} {word}"),
            None => lines.push(format!("{mark} {word}")),
        }
    }
    lines.join("\n") + "\n"
}
