//! The generated crate's library: what all its fuzz targets share.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::call::{self, Placement};
use super::catalog::{Callable, Catalog, symbol_identifier};
use super::syntax::{self, Scope, comment, identifier, indented, slice};
use crate::input::Encodings;
use crate::plan::Plan;

const ROOT: &str =
    "//! What the fuzz targets share: the library's types, its functions, and how to call each.
#![allow(non_snake_case, non_upper_case_globals, non_camel_case_types, clippy::all)]

pub mod c;
pub mod objects;
pub mod steps;
#[allow(warnings)]
#[path = \"bindings.rs\"]
pub mod sys;
pub mod table;

pub use table::LIBRARY;

pub mod prelude {
    pub use std::ffi::{c_char, c_void};

    pub use intelligen_runtime::harness::*;
    pub use intelligen_runtime::input::step_id;

    pub use crate::objects::{destructors, pools};
    pub use crate::table::{self, symbols};
    pub use crate::{c, steps, sys};
}
";

/// `lib.rs`.
pub fn root(catalog: &Catalog) -> String {
    let declared = if catalog.bindings.is_some() { "mod declared;\n" } else { "" };
    ROOT.replace("pub mod objects;", &format!("{declared}pub mod objects;"))
}

/// `table.rs`: the C layer's entry points.
pub fn table(catalog: &Catalog) -> String {
    let (mut thunks, mut functions, mut symbols, mut named) =
        (String::new(), String::new(), String::new(), String::new());
    for callable @ Callable { function, .. } in &catalog.functions {
        let thunk = super::c_layer::thunk_name(&function.name);
        let _ = writeln!(thunks, "fn {thunk}(arguments: *const u64, result: *mut u64);");
        let declared = super::declared::declaration(catalog, callable)
            .map_or("None".into(), |_| format!("Some(crate::declared::{thunk})"));
        let _ = writeln!(
            functions,
            "Function {{ name: {:?}, thunk: {thunk}, declared: {declared} }},",
            function.name
        );
    }
    for (position, symbol) in catalog.symbols.values().enumerate() {
        let thunk = super::c_layer::address_name(symbol.name());
        let _ = writeln!(thunks, "fn {thunk}(arguments: *const u64, result: *mut u64);");
        let _ = writeln!(
            symbols,
            "Symbol {{ expression: {:?}, thunk: {thunk} }},",
            symbol.expression()
        );
        let _ = writeln!(
            named,
            "pub static {}: &super::Symbol = &super::SYMBOLS[{position}];",
            symbol_identifier(symbol)
        );
    }
    indented(&format!(
        "//! The entry points of `c/calls.c`.

use intelligen_runtime::call::{{Function, Library, Symbol}};

pub static LIBRARY: Library = Library {{ functions: &FUNCTIONS, symbols: &SYMBOLS }};

pub static FUNCTIONS: [Function; {}] = [
{functions}];

static SYMBOLS: [Symbol; {}] = [
{symbols}];

/// Callbacks and globals, whose addresses can be arguments.
pub mod symbols {{
{named}}}

extern \"C\" {{
{thunks}}}
",
        catalog.functions.len(),
        catalog.symbols.len(),
    ))
}

/// `c.rs`: a typed Rust function for each C function.
pub fn functions(catalog: &Catalog) -> String {
    let mut code = String::from(
        "//! The library's functions. Each call goes through `c/calls.c`, so that it can be traced, and left midway.
#![allow(unused_imports)]

use std::ffi::{c_char, c_void};

use intelligen_runtime::harness::Outcome;
use intelligen_runtime::word::AsWord;

use crate::{sys, table};
",
    );
    let nothing = Default::default();
    for Callable { function, parameters, .. } in &catalog.functions {
        let (result, mut scope) = (&function.signature.result, Scope::new(&nothing));
        let mut parameters: Vec<(String, String)> = parameters
            .iter()
            .map(|(name, ty)| (scope.fresh(name), syntax::value_type(catalog.api, ty)))
            .collect();
        let mut returned = syntax::value_type(catalog.api, result);
        if result.record().is_some() {
            parameters.push((scope.fresh("result"), std::mem::replace(&mut returned, "()".into())));
        }
        let declared: Vec<String> =
            parameters.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
        let words = slice(&parameters, |(name, _)| format!("{name}.to_word()"));
        let (name, entry) = (identifier(&function.name), catalog.function(&function.name));
        let _ = writeln!(
            code,
            "\npub unsafe fn {name}({}) -> Outcome<{returned}> {{",
            declared.join(", ")
        );
        let _ = writeln!(
            code,
            "Ok(AsWord::from_word(intelligen_runtime::call::call({entry}, {words})?))\n}}"
        );
    }
    indented(&code)
}

/// `objects.rs`: the pools and the destructors.
pub fn objects(catalog: &Catalog) -> String {
    let mut code = String::from(
        "//! The kinds of object that the library makes, and the functions that free them.\n#![allow(unused_imports)]\n\npub mod pools {\nuse intelligen_runtime::harness::ObjectType;\n\n",
    );
    for (number, name) in catalog.kinds.values().enumerate() {
        let _ = writeln!(code, "pub const {name}: ObjectType = ObjectType({number});");
    }
    code += "}\n\npub mod destructors {\nuse intelligen_runtime::harness::Destructor;\n\nuse crate::table;\n";
    for (name, destructor) in &catalog.destructors {
        let crate::contracts::Destructor { arity, by_address, has_header, .. } = destructor;
        let (identifier, function) = (identifier(name), catalog.function(name));
        let _ = writeln!(
            code,
            "\npub static {identifier}: Destructor = Destructor {{\nfunction: {function},\narity: {arity},\nby_address: {by_address},\nhas_header: {has_header},\n}};"
        );
    }
    indented(&(code + "}\n"))
}

/// `steps.rs`, and what each step's fields mean.
pub fn steps<'a>(catalog: &'a Catalog<'a>, plan: &Plan<'a>) -> (String, Encodings) {
    let mut code = String::from(
        "//! How to call each function within its contract. `cargo intelligen explain` gives the contracts,\n//! and `intelligen.toml` corrects them.\n#![allow(unused_variables)]\n\nuse crate::prelude::*;\n",
    );
    let mut encodings = Encodings::new();
    for step in &plan.steps {
        let (contract, name) = (step.contract, step.contract.name());
        let written =
            call::write(catalog, &mut Scope::new(&catalog.step_names), step, &Placement::default());
        let made: BTreeSet<String> = contract
            .products()
            .iter()
            .filter_map(|(_, product)| product.kind())
            .map(|kind| catalog.kind(kind))
            .collect();
        let _ = write!(
            code,
            "\n{}pub static {}: Step = Step {{\nfunction: {},\nid: step_id({name:?}),\nfields: {},\nmakes: {},\nfollowers: {},\nweight: {},\nrun: |run| unsafe {{\n{}Ok(())\n}},\n}};\n",
            comment("///", &format!("`{}`", contract.declaration())),
            identifier(name),
            catalog.function(name),
            slice(&written.fields, |field| format!("Shape::{}", field.shape)),
            slice(made, |kind| kind),
            syntax::step_ids(&contract.followers),
            step.weight(),
            written.code,
        );
        encodings.insert(
            name.to_owned(),
            written.fields.into_iter().map(|field| field.meaning).collect(),
        );
    }
    (indented(&code), encodings)
}
