//! Adds the lazy store's hooks to textual LLVM IR.
//!
//! It needs no LLVM, so it works with whichever clang builds the fuzz crate. `module` reads the text,
//! `hooks` decides what goes around each instruction, and the rest of the text is left as it is.

mod comparisons;
mod functions;
mod gates;
mod hooks;
mod instruction;
pub mod libc;
mod module;
mod null_checks;
mod places;
mod repeats;
mod tables;
pub mod text;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use hooks::Hooks;
use instruction::offset_in;
use module::{Module, refusal};

const RUNTIME: &str = "
@intelligen_lazy_watch_start = external hidden global i64
@intelligen_lazy_watch_length = external hidden global i64
@intelligen_lazy_is_studied = external hidden global i8
declare ptr @intelligen_lazy_callee(ptr) nounwind
declare void @intelligen_lazy_function(i32, ptr, ptr)
declare void @intelligen_lazy_global(ptr, i64)
declare void @intelligen_lazy_keep_globals()
";

/// `ir` is what clang wrote with `-S -emit-llvm -Xclang -disable-llvm-passes` and the unit's real flags.
pub fn add_hooks(ir: &str) -> Result<String, String> {
    let module = Module::parse(ir)?;
    if module.global("@intelligen_lazy_watch_start").is_some() {
        return Err("this IR already has the lazy store's hooks".to_owned());
    }
    let places = places::Places::new(&module);
    let mut hooks = Hooks::new(&places);

    // Each is a part of `ir` and what takes its place.
    let mut edits: Vec<(&str, String)> = Vec::new();
    for (owner, function) in module.functions.iter().enumerate() {
        let repeats = repeats::find(function);
        let instructions = function.instructions.iter().enumerate();
        for (number, instruction) in instructions.filter(|(number, _)| !repeats.contains(number)) {
            let source = instruction.source;
            let hooked = hooks.hooked((owner, number)).ok_or_else(|| refusal(ir, source))?;
            if hooked != source {
                edits.push((source, hooked));
            }
        }
        for report in &function.reports {
            edits.push((report.source, hooks.before_report(report) + report.source));
        }
    }
    let constructors = constructors(module.constructors);
    if let Some(line) = module.constructors {
        edits.push((line, String::new()));
    }
    edits.sort_by_key(|(part, _)| offset_in(ir, part));

    let mut hooked = String::with_capacity(ir.len() + ir.len() / 4);
    let mut done = 0;
    for (part, replacement) in &edits {
        hooked += &ir[done..offset_in(ir, part)];
        hooked += replacement;
        done = offset_in(ir, part) + part.len();
    }
    hooked += &ir[done..];
    hooked += RUNTIME;
    hooked += &constructors.ok_or_else(|| refusal(ir, module.constructors.unwrap_or(ir)))?;
    hooked += &hooks.tables.definitions;
    if !ir.contains(" @intelligen_abandon(") {
        hooked += "declare void @intelligen_abandon()\n";
    }
    hooks.gates.iter().for_each(|gate| gate.define(&mut hooked));
    let functions = functions::by_member(&places);
    hooks.imports.extend(functions.iter().map(|(_, name)| *name));
    add_markers(&module, &hooks.imports, &mut hooked);
    add_registration(&module, &functions, &mut hooked);
    Ok(hooked)
}

/// Only the linker knows whether a function of another unit is the library's, and so is hooked.
fn add_markers(module: &Module, imports: &BTreeSet<&str>, ir: &mut String) {
    let defined: BTreeMap<_, _> = module.exports.iter().map(|it| (hooks::marker(it), it)).collect();
    let wanted: BTreeSet<_> = imports.iter().map(|name| hooks::marker(name)).collect();
    for (marker, name) in &defined {
        let _ = writeln!(ir, "{marker} = weak constant ptr {name}, no_sanitize_address");
    }
    for marker in wanted.iter().filter(|marker| !defined.contains_key(*marker)) {
        let _ = writeln!(ir, "{marker} = extern_weak constant ptr");
    }
}

/// The module's list of constructors, with ours added.
fn constructors(line: Option<&str>) -> Option<String> {
    let mut entries = vec!["{ i32, ptr, ptr } { i32 65535, ptr @intelligen.register, ptr null }"];
    if let Some(line) = line {
        let list = *text::words(text::items(line).first()?).last()?;
        entries.extend(text::items(text::enclosed(list, "[", "]")?));
    }
    let (count, entries) = (entries.len(), entries.join(", "));
    Some(format!(
        "@llvm.global_ctors = appending global [{count} x {{ i32, ptr, ptr }}] [{entries}]\n"
    ))
}

/// Tells the runtime where the unit's variables are, so that it can put them back after each input,
/// and which functions its structs hold.
fn add_registration(module: &Module, functions: &BTreeSet<(u32, &str)>, ir: &mut String) {
    *ir += "\ndefine internal void @intelligen.register() nounwind nosanitize_coverage {\n";
    if module.constructors.is_some() {
        // What a constructor allocates is not put back, so neither can the pointers to it be.
        *ir += "  call void @intelligen_lazy_keep_globals()\n";
    }
    for global in module.globals.iter().filter(|global| global.is_state) {
        let size = format!("ptrtoint (ptr getelementptr ({}, ptr null, i32 1) to i64)", global.ty);
        let _ =
            writeln!(ir, "  call void @intelligen_lazy_global(ptr {}, i64 {size})", global.name);
    }
    for &(member, name) in functions {
        let function = match module.function_number(name) {
            Some(_) => format!("ptr {name}, ptr null"),
            None => format!("ptr null, ptr {}", hooks::marker(name)),
        };
        let _ = writeln!(
            ir,
            "  call void @intelligen_lazy_function(i32 {}, {function})",
            member as i32
        );
    }
    *ir += "  ret void\n}\n";
}
