//! The paper's own mode, in which every pointer is lazy and functions need no declaration.

use std::collections::HashSet;

use super::callee::Callee;
use super::inline::WRAPPER_PREFIX;
use super::model::*;
use crate::api::{self, Kind, Type};
use crate::facts::{Facts, Scalar};

/// Declarations for the functions that have external linkage but are in no public header.
pub fn internal_functions(api: &api::Api, facts: &Facts) -> Vec<api::Function> {
    let public: HashSet<&str> = api.functions.iter().map(|it| it.symbol.as_str()).collect();
    let declare = |function: &crate::facts::Function| {
        let (name, prototype) = (function.name.as_str(), function.prototype.as_ref()?);
        let is_internal = function.is_exported && !public.contains(name);
        // C cannot declare a C++ function, and an inline one leaves no symbol once it is optimised.
        let can_be_declared = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
            && !name.starts_with("_Z")
            && !name.starts_with("__clang_")
            && !name.starts_with(WRAPPER_PREFIX);
        let parameters = prototype.parameters.iter().map(|scalar| parameter("", *scalar));
        (is_internal && can_be_declared)
            .then(|| declaration(name, parameters.collect(), prototype.result))
    };
    facts.functions.iter().filter_map(declare).collect()
}

fn parameter(name: &str, scalar: Scalar) -> api::Parameter {
    api::Parameter { name: name.into(), ty: c_type(Some(scalar)), declared_elements: None }
}

fn declaration(
    name: &str,
    parameters: Vec<api::Parameter>,
    result: Option<Scalar>,
) -> api::Function {
    api::Function {
        symbol: name.into(),
        name: name.into(),
        signature: api::Signature { parameters, result: c_type(result), is_variadic: false },
        is_inline: false,
        definition: String::new(),
        is_deprecated: false,
        cxx: None,
        comment: String::new(),
        location: api::Location::default(),
    }
}

/// The C library's `free`.
pub fn free() -> api::Function {
    declaration("free", vec![parameter("block", Scalar::Pointer)], None)
}

pub fn c_type(scalar: Option<Scalar>) -> Type {
    let (kind, spelling, size) = match scalar {
        None => (Kind::Void, "void".into(), None),
        Some(Scalar::Pointer) => (Kind::Pointer(Box::new(c_type(None))), "void *".into(), Some(8)),
        Some(Scalar::Int { bytes }) => (
            Kind::Int { signed: bytes >= 4 },
            format!("{}int{}_t", if bytes >= 4 { "" } else { "u" }, 8 * bytes),
            Some(bytes),
        ),
        Some(Scalar::Float { bytes }) => {
            (Kind::Float, if bytes == 4 { "float" } else { "double" }.into(), Some(bytes))
        }
    };
    Type { kind, aliases: Vec::new(), is_const: false, spelling, size }
}

/// Makes every pointer lazy, and frees the numbers that measured them.
pub fn make_lazy(callee: &Callee, contract: &mut Contract) {
    for (argument, slot) in contract.arguments.iter_mut().zip(&callee.slots) {
        if slot.ty.is_pointer() {
            argument.recast(Role::Lazy, "with --lazy, every pointer is");
        } else if matches!(argument.role, Role::Length { .. } | Role::Index { .. }) {
            argument.role = Role::Number(Values::range(0, 256));
        }
    }
    contract.links.clear();
    contract.result = Product::Nothing;
}
