//! The generated crate's library: what all its fuzz targets share. It is one file, so that a new function changes no other.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::c_layer::{address_name, thunk_name};
use super::call::{self, Placement};
use super::catalog::{Callable, Catalog, symbol_identifier};
use super::declared;
use super::syntax::{self, Scope, comment, identifier, slice};
use crate::code::indented;
use crate::contracts::Destructor;
use crate::input::Encodings;
use crate::plan::Step;

const HEAD: &str = "//! What the fuzz targets share: how to call each function of the library, and its bindings.
#![allow(non_snake_case, non_upper_case_globals, non_camel_case_types, deprecated, unused, clippy::all)]

pub use table::LIBRARY;

pub mod prelude {
pub use std::ffi::{c_char, c_void};
pub use std::mem::offset_of;

pub use intelligen_runtime::harness::*;
pub use intelligen_runtime::input::step_id;

pub use crate::{c, destructors, lists, pools, steps, symbols, sys, table};
}
";

/// The calls among which an input chooses, by the name of their list.
pub type Lists<'a> = BTreeMap<String, Vec<Step<'a>>>;

/// `lib.rs`, and what each step's fields mean.
pub fn root<'a>(catalog: &'a Catalog<'a>, lists: &Lists) -> (String, Encodings) {
    let (steps, encodings) = steps(catalog);
    let through_crate = catalog.bindings.map(|_| {
        ("declared", "Calls through the crate's own declarations.", declared::thunks(catalog))
    });
    let modules = [
        (
            "steps",
            "How to call each function within its contract, which `intelligen.toml` can correct.",
            steps,
        ),
        ("lists", "The calls among which an input chooses.", lists.iter().map(list).collect()),
        ("pools", "The kinds of object that the library makes.", pools(catalog)),
        ("destructors", "The functions that free them.", destructors(catalog)),
        ("symbols", "Callbacks and globals, whose addresses can be arguments.", symbols(catalog)),
        (
            "c",
            "The library's functions. Each call can be traced, and left midway.",
            functions(catalog),
        ),
        ("table", "The entry points of `c/calls.c`.", table(catalog)),
    ];
    let modules = modules.into_iter().chain(through_crate).map(|(name, about, code)| {
        format!("\n/// {about}\npub mod {name} {{\nuse crate::prelude::*;\n{code}}}\n")
    });
    let bindings: String = catalog.api.bindings.lines().flat_map(|it| ["    ", it, "\n"]).collect();
    let code = indented(&format!("{HEAD}{}", modules.collect::<String>()));
    (format!("{code}\n#[allow(warnings)]\npub mod sys {{\n{bindings}}}\n"), encodings)
}

pub fn step_path(step: &Step) -> String {
    format!("&steps::{}", identifier(step.name()))
}

fn list((name, steps): (&String, &Vec<Step>)) -> String {
    let steps = BTreeSet::from_iter(steps.iter().map(|step| step_path(step) + ",\n"));
    format!("\npub static {name}: &[&Step] = &[\n{}];\n", String::from_iter(steps))
}

fn pools(catalog: &Catalog) -> String {
    let pool =
        |(kind, name)| format!("pub const {name}: ObjectType = ObjectType::named({kind:?});\n");
    catalog.kinds.iter().map(pool).collect()
}

fn destructors(catalog: &Catalog) -> String {
    let one = |Destructor { function, arity, by_address, has_header }: &Destructor| {
        format!(
            "\npub static {0}: Destructor = Destructor {{\nfunction: &table::{0},\narity: {arity},\nby_address: {by_address},\nhas_header: {has_header},\n}};\n",
            identifier(function)
        )
    };
    catalog.destructors.values().map(one).collect()
}

fn symbols(catalog: &Catalog) -> String {
    let mut code = String::from("use intelligen_runtime::symbol;\n\n");
    for symbol in catalog.symbols.values() {
        let (name, thunk) = (symbol_identifier(symbol), address_name(symbol.name()));
        let _ = writeln!(code, "symbol!({name}, {:?}, {thunk});", symbol.expression());
    }
    code
}

fn table(catalog: &Catalog) -> String {
    let (mut code, mut all) = (String::new(), String::new());
    for callable @ Callable { function, .. } in &catalog.functions {
        let (name, thunk) = (identifier(&function.name), thunk_name(&function.name));
        let declared = declared::declaration(catalog, callable)
            .map_or("None".into(), |_| format!("Some(crate::declared::{thunk})"));
        let _ = writeln!(code, "function!({name}, {:?}, {thunk}, {declared});", function.name);
        let _ = writeln!(all, "&{name},");
    }
    let symbols =
        catalog.symbols.values().map(|it| format!("&symbols::{},\n", symbol_identifier(it)));
    format!(
        "use intelligen_runtime::{{call::Library, function}};\n\n{code}\n\
         pub static LIBRARY: Library = Library {{\nfunctions: &[\n{all}],\nsymbols: &[\n{}],\n}};\n",
        symbols.collect::<String>()
    )
}

fn functions(catalog: &Catalog) -> String {
    let mut code = String::from("use intelligen_runtime::word::AsWord;\n");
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
        let declared = Vec::from_iter(parameters.iter().map(|(name, ty)| format!("{name}: {ty}")));
        let _ = writeln!(
            code,
            "\npub unsafe fn {name}({}) -> Outcome<{returned}> {{\n\
             Ok(AsWord::from_word(intelligen_runtime::call::call(&table::{name}, {})?))\n}}",
            declared.join(", "),
            slice(&parameters, |(name, _)| format!("{name}.to_word()")),
            name = identifier(&function.name),
        );
    }
    code
}

fn steps<'a>(catalog: &'a Catalog<'a>) -> (String, Encodings) {
    let (mut code, mut encodings) = (BTreeMap::new(), Encodings::new());
    for step in &catalog.steps {
        let (contract, name) = (step.contract, step.name());
        let written =
            call::write(catalog, &mut Scope::new(&catalog.step_names), step, &Placement::default());
        let products = contract.products();
        let made = products.iter().filter_map(|(_, it)| Some(catalog.kind(it.kind()?)));
        let definition = format!(
            "\n{}pub static {own}: Step = Step {{\nfunction: &table::{own},\nid: step_id({name:?}),\nfields: {},\nmakes: {},\nfollowers: {},\nweight: {},\nrun: |run| unsafe {{\n{}Ok(())\n}},\n}};\n",
            comment("///", &format!("`{}`", contract.declaration())),
            slice(&written.fields, |field| format!("Shape::{}", field.shape)),
            slice(BTreeSet::from_iter(made), |kind| kind),
            syntax::step_ids(&contract.followers),
            step.weight(),
            written.code,
            own = identifier(name),
        );
        code.insert(name, definition);
        encodings.insert(name.into(), written.fields.into_iter().map(|it| it.meaning).collect());
    }
    (code.into_values().collect(), encodings)
}
