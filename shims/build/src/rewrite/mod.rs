//! Adds the lazy store's hooks to textual LLVM IR.
//!
//! It needs no LLVM, so it works with whichever clang builds the fuzz crate. `module` reads the text,
//! `hooks` decides what goes around each instruction, and the rest of the text is left as it is.

mod comparisons;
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

use std::collections::BTreeSet;
use std::fmt::Write;

use hooks::Hooks;
use instruction::offset_in;
use module::{Module, refusal};

const RUNTIME: &str = "
@intelligen_lazy_watch_start = external hidden global i64
@intelligen_lazy_watch_length = external hidden global i64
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
            let [before, after] =
                hooks.around((owner, number)).ok_or_else(|| refusal(ir, source))?;
            if !before.is_empty() || !after.is_empty() {
                edits.push((source, format!("{before}{source}\n{after}").trim_end().to_owned()));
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
    add_markers(&module, &hooks.imports, &mut hooked);
    add_registration(&module, &mut hooked);
    Ok(hooked)
}

/// Only the linker knows whether a function of another unit is the library's, and so is hooked.
fn add_markers(module: &Module, imports: &BTreeSet<&str>, ir: &mut String) {
    let defined: BTreeSet<_> = module.exports.iter().map(|name| hooks::marker(name)).collect();
    let wanted: BTreeSet<_> = imports.iter().map(|name| hooks::marker(name)).collect();
    for marker in &defined {
        let _ = writeln!(ir, "{marker} = weak constant i8 0, no_sanitize_address");
    }
    for marker in wanted.difference(&defined) {
        let _ = writeln!(ir, "{marker} = extern_weak constant i8");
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

/// Tells the runtime where the unit's variables are, so that it can put them back after each input.
fn add_registration(module: &Module, ir: &mut String) {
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
    *ir += "  ret void\n}\n";
}
