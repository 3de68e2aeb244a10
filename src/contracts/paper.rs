//! The paper's own mode, in which every pointer is lazy and functions need no declaration.

use super::callee::Callee;
use super::model::*;
use crate::api::{self, Kind, Type};
use crate::facts::{Facts, Scalar};

/// Declarations for the functions that have external linkage but are in no public header.
pub fn internal_functions(api: &api::Api, facts: &Facts) -> Vec<api::Function> {
    let public: std::collections::HashSet<&str> =
        api.functions.iter().map(|function| function.symbol.as_str()).collect();
    let is_identifier = |name: &str| {
        name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
    };
    let internal = facts
        .functions
        .iter()
        .filter(|function| function.is_exported && !public.contains(function.name.as_str()));
    let declare = |function: &crate::facts::Function| {
        // C cannot declare a C++ function, and an inline one leaves no symbol once it is optimised.
        let is_mangled = function.name.starts_with("_Z");
        let prototype = function.prototype.as_ref().filter(|_| {
            is_identifier(&function.name)
                && !is_mangled
                && !function.name.starts_with(super::inline::WRAPPER_PREFIX)
        })?;
        let parameter = |scalar: &Scalar| api::Parameter {
            name: String::new(),
            ty: c_type(Some(*scalar)),
            declared_elements: None,
        };
        let signature = api::Signature {
            parameters: prototype.parameters.iter().map(parameter).collect(),
            result: c_type(prototype.result),
            is_variadic: false,
        };
        Some(declaration(&function.name, signature))
    };
    internal.filter_map(declare).collect()
}

fn declaration(name: &str, signature: api::Signature) -> api::Function {
    let (name, location) = (name.to_owned(), api::Location::default());
    api::Function {
        symbol: name.clone(),
        name,
        signature,
        is_inline: false,
        is_deprecated: false,
        comment: String::new(),
        location,
    }
}

/// The C library's `free`.
pub fn free() -> api::Function {
    let parameters = vec![api::Parameter {
        name: "block".into(),
        ty: c_type(Some(Scalar::Pointer)),
        declared_elements: None,
    }];
    declaration("free", api::Signature { parameters, result: c_type(None), is_variadic: false })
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
            (argument.role, argument.evidence) =
                (Role::Lazy, "with --lazy, every pointer is".into());
        } else if matches!(argument.role, Role::Length { .. } | Role::Index { .. }) {
            argument.role = Role::Number(Values::Range { min: 0, max: 256, offered: Vec::new() });
        }
    }
    contract.links.clear();
    contract.result = Product::Nothing;
}
