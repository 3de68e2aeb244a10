//! Calls through a `-sys` crate's own declarations, so that those are under test too.

use std::fmt::Write;

use super::catalog::{Callable, Catalog};
use crate::api::Kind;
use crate::capture::Declaration;

/// How the harnesses name the crate.
pub const DEPENDENCY: &str = "bindings";

/// The crate's declaration of the function, if a call can go through it.
pub fn declaration<'a>(catalog: &Catalog<'a>, callable: &Callable) -> Option<&'a Declaration> {
    let signature = &callable.function.signature;
    let mut types = callable.parameters.iter().map(|(_, ty)| ty).chain([&signature.result]);
    let are_words = types.all(|ty| !matches!(ty.kind, Kind::Float | Kind::Record(_)));
    let are_words = are_words && catalog.api.least_id(&signature.result).is_none();
    let declaration = catalog.bindings?.functions.get(&callable.function.symbol)?;
    // A callback that abandons a call does so by a jump, which must not cross Rust.
    let may_jump = || catalog.symbols.values().any(|symbol| symbol.may_abandon());
    (are_words && !may_jump()).then_some(declaration)
}

pub fn thunks(catalog: &Catalog) -> String {
    let mut code = String::from("use intelligen_runtime::word::{from_declared, to_declared};\n");
    for callable in &catalog.functions {
        let Some(Declaration { path, arity }) = declaration(catalog, callable) else { continue };
        let argument = |index: usize| match index < callable.parameters.len() {
            true => format!("to_declared(*arguments.add({index}))"),
            false => "to_declared(0)".into(),
        };
        let thunk = super::c_layer::thunk_name(&callable.function.name);
        let _ = writeln!(
            code,
            "\n#[export_name = \"{thunk}.declared\"]\npub unsafe extern \"C\" fn {thunk}(arguments: *const u64, result: *mut u64) {{\n*result = from_declared({DEPENDENCY}::{path}({}));\n}}",
            Vec::from_iter((0..*arity).map(argument)).join(", ")
        );
    }
    code
}
