//! Compiles the library's units to bitcode and reads them in, one at a time.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow};
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine};
use rayon::prelude::*;
use tempfile::TempDir;

use super::aliases;
use super::ir::Program;
use super::lower::lower;
use crate::capture::{Language, Unit};
use crate::console;
use crate::process::Command;
use crate::toolchain::Toolchain;

/// Unoptimised, so that the code still has the source's shape and names.
const ANALYSIS_FLAGS: &[&str] = &[
    "-c",
    "-emit-llvm",
    "-O0",
    "-Xclang",
    "-disable-O0-optnone",
    "-fno-discard-value-names",
    "-Wno-everything",
    "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION",
];

/// The units as one program.
pub fn read(units: &[Unit], toolchain: &Toolchain) -> Result<Program> {
    let units: Vec<&Unit> =
        units.iter().filter(|unit| matches!(unit.language, Language::C | Language::Cxx)).collect();
    let (_scratch, files) = compile(&units, toolchain)?;
    let (machine, mut program) = (native_machine()?, Program::default());
    for (unit, file) in units.iter().zip(files) {
        let advice = "make it build with clang, or pass --build-cmd";
        let source = unit.source.display();
        let file = file.with_context(|| format!("clang cannot compile {source}; {advice}"))?;
        add(&mut program, &file, &machine)?;
    }
    Ok(program)
}

/// Each unit as a program of its own, for `visit`. Those that do not compile are passed over.
pub fn read_each(
    units: &[Unit],
    toolchain: &Toolchain,
    mut visit: impl FnMut(&Unit, &Program),
) -> Result<()> {
    let (_scratch, files) = compile(&Vec::from_iter(units), toolchain)?;
    let machine = native_machine()?;
    for (unit, file) in units.iter().zip(files).filter_map(|(unit, file)| Some((unit, file.ok()?)))
    {
        let mut program = Program::default();
        add(&mut program, &file, &machine)?;
        visit(unit, &program);
    }
    Ok(())
}

/// The files last as long as the folder.
fn compile(units: &[&Unit], toolchain: &Toolchain) -> Result<(TempDir, Vec<Result<PathBuf>>)> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let bar = console::bar("Analysing", units.len() as u64);
    let compile = |(index, unit): (usize, &&Unit)| {
        let output = scratch.path().join(format!("{index}.bc"));
        let clang = Command::new(&toolchain.clang).args(&unit.flags).args(ANALYSIS_FLAGS);
        // An alias would hide a constructor's code from the units before its own.
        let for_cxx = ["-xc++", "-Xclang", "-mno-constructor-aliases"];
        let clang = clang.args(for_cxx.iter().filter(|_| unit.language == Language::Cxx));
        let said = clang.arg(&unit.source).arg("-o").arg(&output).read();
        bar.inc(1);
        said.map(|_| output)
    };
    let files = units.par_iter().enumerate().map(compile).collect();
    Ok((scratch, files))
}

fn add(program: &mut Program, file: &Path, machine: &TargetMachine) -> Result<()> {
    // A context of its own keeps the unit's struct names, and frees its memory afterwards.
    let context = Context::create();
    let module = Module::parse_bitcode_from_path(file, &context).map_err(|error| {
        anyhow!("cannot read clang's bitcode: {error}; run `cargo intelligen doctor`")
    })?;
    // C++ calls that may throw become plain calls.
    module
        .run_passes("lower-invoke,mem2reg", machine, PassBuilderOptions::create())
        .map_err(|error| anyhow!("{error}"))?;
    let first_symbol = program.symbols.len();
    lower(&module, program);
    for (alias, target) in aliases::of(&module) {
        let local =
            (first_symbol..program.symbols.len()).find(|it| program.symbols[*it].name == target);
        if let Some(symbol) = local.or_else(|| program.exported.get(&target).copied()) {
            program.exported.insert(alias, symbol);
        }
    }
    Ok(())
}

fn native_machine() -> Result<TargetMachine> {
    Target::initialize_native(&InitializationConfig::default()).map_err(|error| anyhow!(error))?;
    let triple = TargetMachine::get_default_triple();
    let target = Target::from_triple(&triple).map_err(|error| anyhow!("{error}"))?;
    let level = inkwell::OptimizationLevel::None;
    target
        .create_target_machine(&triple, "", "", level, RelocMode::PIC, CodeModel::Default)
        .context("LLVM does not support this machine")
}
