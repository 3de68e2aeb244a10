//! The `extern "C"` functions through which the C++ API is called, and which of them compile.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::model::{Call, Gives, Local, Passing, filled};
use crate::api::Function;
use crate::capture::Unit;
use crate::code::{indented, specifier};
use crate::pattern::pattern;
use crate::process::{Command, tail};
use crate::toolchain::Toolchain;

const SUPPORT: &str = include_str!("support.hpp");

/// The whole file.
pub fn source<'a>(prelude: &str, functions: impl IntoIterator<Item = &'a Function>) -> String {
    with_marks(prelude, functions, |_| String::new())
}

fn with_marks<'a>(
    prelude: &str,
    functions: impl IntoIterator<Item = &'a Function>,
    mark: impl Fn(usize) -> String,
) -> String {
    let (mut text, mut defined) = (format!("{prelude}\n{SUPPORT}"), Vec::new());
    for (at, function) in functions.into_iter().enumerate() {
        let Some(call) = &function.cxx else { continue };
        text += &format!("\n{}", mark(at));
        if !function.definition.is_empty() && !defined.contains(&&function.definition) {
            defined.push(&function.definition);
            text += &format!("{}\n", function.definition);
        }
        text += &definition(function, call);
    }
    text
}

/// An exception that reaches the caller is an error result: zero, or null.
fn definition(function: &Function, call: &Call) -> String {
    let parameters = Vec::from_iter(function.signature.parameters.iter().map(|it| it.name.clone()));
    let locals = Vec::from_iter(call.locals.iter().map(|it| it.name.clone()));
    let fill = |text: &str| filled(text, &parameters, &locals);
    let mut lines = Vec::new();
    for (passed, name) in
        call.passed.iter().zip(&parameters).filter(|it| it.0.how == Passing::Moved)
    {
        lines.push(format!(
            "std::unique_ptr<{}> moved_{name}({name});",
            passed.spelling.trim_end_matches([' ', '*'])
        ));
    }
    for Local { name, ty, initializer } in &call.locals {
        lines.push(format!("auto &{name} = intelligen_kept(new {ty}{});", fill(initializer)));
    }
    let (value, class) = (fill(&call.expression), call.result.trim_end_matches([' ', '*']));
    lines.push(match &call.gives {
        Gives::Nothing => format!("{value};"),
        Gives::Output => format!("intelligen_output({value});"),
        Gives::Value | Gives::Released => format!("return {value};"),
        Gives::Reference => format!("return std::addressof({value});"),
        Gives::Object => format!("return new {class}({value});"),
        Gives::Shared => format!("return intelligen_unless_empty({value});"),
        Gives::Constructed(class) => format!("return new {class}{value};"),
    });
    let declared = call
        .passed
        .iter()
        .zip(&parameters)
        .map(|(it, name)| specifier(&it.spelling) + name)
        .join(", ");
    let (result, failure) =
        (specifier(&call.result), if call.result == "void" { "" } else { "return {};\n" });
    indented(&format!(
        "extern \"C\" {result}{}({declared}) try {{\n{}\n}} catch (...) {{\n{failure}}}",
        function.symbol,
        lines.join("\n")
    ))
}

/// Takes out the functions that do not compile, and gives each with the reason. `unit` is the file to try them in.
pub fn sift(
    prelude: &str,
    functions: &mut Vec<Function>,
    unit: &Unit,
    toolchain: &Toolchain,
) -> Result<Vec<(String, String)>> {
    let mut refused = Vec::new();
    // A template that fails is reported only for the first call that needs it.
    loop {
        let errors = errors(prelude, functions, unit, toolchain)?;
        if errors.is_empty() {
            return Ok(refused);
        }
        for (at, message) in errors.into_iter().rev() {
            if !(message.contains("deleted") && move_copies(&mut functions[at])) {
                refused.push((
                    functions.remove(at).name,
                    format!("a call of it does not compile: {message}"),
                ));
            }
        }
    }
}

/// For a class that cannot be copied. Says whether there was anything to move.
fn move_copies(function: &mut Function) -> bool {
    let Some(call) = &mut function.cxx else { return false };
    let copied = call.passed.iter().positions(|it| it.how == Passing::Copied).collect_vec();
    for &at in &copied {
        let class =
            function.signature.parameters[at].ty.pointee_record().unwrap_or_default().to_owned();
        function.signature.parameters[at].ty = super::types::object(&class, false);
        (call.passed[at].how, call.passed[at].spelling) = (Passing::Moved, format!("{class} *"));
        let moved = |found: &regex::Captures| match found[1].parse() == Ok(at) {
            true => format!("std::move({})", &found[0]),
            false => found[0].to_owned(),
        };
        call.expression = pattern!(r"\*\$(\d+)").replace_all(&call.expression, moved).into_owned();
    }
    !copied.is_empty()
}

/// The first error of each function that has one, by its position.
fn errors(
    prelude: &str,
    functions: &[Function],
    unit: &Unit,
    toolchain: &Toolchain,
) -> Result<BTreeMap<usize, String>> {
    fs_err::write(
        &unit.source,
        with_marks(prelude, functions, |at| format!("#line 1 \"part-{at}\"\n")),
    )?;
    let quiet = [
        "-fsyntax-only",
        "-Wno-everything",
        "-ferror-limit=0",
        "-ftemplate-backtrace-limit=0",
        "-fno-caret-diagnostics",
    ];
    let output =
        Command::new(&toolchain.clang).args(&unit.flags).args(quiet).arg(&unit.source).output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    let (mut errors, mut unplaced) = (BTreeMap::new(), None);
    for found in pattern!(r"(?m)^(?:part-(\d+))?.*?: (error|note): (.*)").captures_iter(&said) {
        if &found[2] == "error" {
            unplaced = Some(found[3].to_owned());
        }
        if let Some((at, message)) =
            found.get(1).and_then(|it| Some((it.as_str().parse().ok()?, unplaced.take()?)))
        {
            errors.entry(at).or_insert(message);
        }
    }
    if output.status.success() || !errors.is_empty() {
        return Ok(errors);
    }
    // Nothing says which call the compiler was at, so halving finds it.
    match functions {
        [] => bail!(
            "the public headers do not compile as C++; name the right ones with --header\n{}",
            tail(&said)
        ),
        [_] => {
            self::errors(prelude, &[], unit, toolchain)?;
            Ok([(0, unplaced.unwrap_or_else(|| "the compiler fails".into()))].into())
        }
        _ => {
            let (first, second) = functions.split_at(functions.len() / 2);
            let mut errors = self::errors(prelude, first, unit, toolchain)?;
            errors.extend(
                self::errors(prelude, second, unit, toolchain)?
                    .into_iter()
                    .map(|(at, it)| (first.len() + at, it)),
            );
            errors.extend(
                errors.is_empty().then(|| (functions.len() - 1, unplaced.unwrap_or_default())),
            );
            Ok(errors)
        }
    }
}
