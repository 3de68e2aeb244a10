//! The code that a caller must supply: a lambda for a `std::function`, and a subclass for an interface.

use clang::{Entity, EntityKind, Type, TypeKind};
use itertools::Itertools;

use super::entities::{is_byte, is_count};
use super::scope::{Class, Scope};
use crate::code::specifier;
use crate::vocabulary::{Name, cxx, hint};

pub struct Subclass {
    pub name: String,
    pub definition: String,
    /// It hands out the text that its constructor is given.
    pub reads: bool,
}

pub fn lambda(scope: &Scope, function: Type) -> Option<String> {
    let (parameters, result) = (function.get_argument_types()?, function.get_result_type()?);
    let body = answer(&parameters, result)?;
    Some(format!(
        "[]({}) -> {} {{{body}}}",
        declared(scope, &parameters, &body),
        scope.spell(result)
    ))
}

/// An error names a method that we cannot write.
pub fn subclass(
    scope: &Scope,
    interface: &Class,
    is_free: impl Fn(&str) -> bool,
) -> Result<Subclass, String> {
    let base = scope.name(interface.ty);
    let classes = [interface].into_iter().chain(scope.ancestors(interface));
    let methods =
        classes.flat_map(|it| &it.members).filter(|it| it.get_kind() == EntityKind::Method);
    let nearest = methods.unique_by(|it| (it.get_display_name(), it.is_const_method()));
    let mut overrides = Vec::new();
    for method in nearest.filter(|it| it.is_pure_virtual_method()) {
        let name = method.get_name().unwrap_or_default();
        let reason = || format!("it is abstract, and nothing says what `{name}` is to return");
        overrides.push(overriding(scope, *method, &name).ok_or_else(reason)?);
    }
    let name = format!("Plain{}", heck::AsUpperCamelCase(cxx::own_name(&base)));
    let name = crate::code::free_name(&name, "", |it| is_free(it));
    let reads = overrides.iter().any(|it| it.contains("data_."));
    let start = match reads {
        true => format!(
            "std::string data_;\nmutable size_t at_ = 0;\nexplicit {name}(std::string data) : data_(data) {{}}"
        ),
        false => format!("using {base}::{};", cxx::own_name(&base)),
    };
    let definition = format!("struct {name} : {base} {{\n{start}\n{}\n}};", overrides.join("\n"));
    Ok(Subclass { name, definition: crate::code::indented(&definition), reads })
}

fn overriding(scope: &Scope, method: Entity, name: &str) -> Option<String> {
    let function = method.get_type()?.get_canonical_type();
    let (parameters, result) = (function.get_argument_types()?, function.get_result_type()?);
    let body =
        reading(&Name::new(name), &parameters, result).or_else(|| answer(&parameters, result))?;
    let (result, parameters) =
        (specifier(&scope.spell(result)), declared(scope, &parameters, &body));
    let constness = if method.is_const_method() { " const" } else { "" };
    Some(format!("{result}{name}({parameters}){constness} noexcept override {{{body}}}"))
}

/// Only those that `body` uses have a name.
fn declared(scope: &Scope, parameters: &[Type], body: &str) -> String {
    let declare = |(at, ty): (usize, &Type)| match (scope.spell(*ty), format!("p{at}")) {
        (ty, name) if body.contains(&name) => specifier(&ty) + &name,
        (ty, _) => ty,
    };
    parameters.iter().enumerate().map(declare).join(", ")
}

/// The position of a pointer to bytes that a count follows.
fn buffer(parameters: &[Type], is_const: bool) -> Option<usize> {
    parameters.iter().tuple_windows().position(|(start, count)| {
        let bytes = start.get_pointee_type().filter(|it| is_byte(*it));
        bytes.is_some_and(|it| it.is_const_qualified() == is_const) && is_count(*count)
    })
}

fn reading(name: &Name, parameters: &[Type], result: Type) -> Option<String> {
    if let Some(at) = buffer(parameters, false) {
        let count = format!("p{}", at + 1);
        let value = match result.get_kind() {
            TypeKind::Void => String::new(),
            TypeKind::Bool => format!("return count == (size_t){count}; "),
            _ => result.is_integer().then_some("return count; ")?.into(),
        };
        return Some(format!(
            " size_t count = data_.copy((char *)p{at}, {count}, at_); at_ += count; {value}"
        ));
    }
    let value = match result.get_kind() {
        TypeKind::Bool if name.says(hint::AT_END) => "at_ == data_.size()",
        TypeKind::Int
            if name.says(hint::READS_BYTE) || name.words().all(|it| hint::READER.includes(it)) =>
        {
            "at_ < data_.size() ? (unsigned char)data_[at_++] : -1"
        }
        _ => return None,
    };
    parameters.is_empty().then(|| format!(" return {value}; "))
}

/// The body of a function that accepts whatever it is given, and has nothing to give.
fn answer(parameters: &[Type], result: Type) -> Option<String> {
    Some(match (result.get_kind(), buffer(parameters, true)) {
        (TypeKind::Void, _) => String::new(),
        (TypeKind::Bool, _) => format!(" return {}; ", !parameters.is_empty()),
        (_, Some(at)) if result.is_integer() => format!(" return p{}; ", at + 1),
        _ if result.get_pointee_type().is_some() => return None,
        _ => " return {}; ".into(),
    })
}
