//! Inline functions and function-like macros, which have no code in the library until something calls them.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use crate::api::{Api, Function, Macro, Parameter, Signature};
use crate::capture::{Language, Library, Unit};
use crate::process::Command;
use crate::store::write_atomically;
use crate::toolchain::Toolchain;

pub const WRAPPER_PREFIX: &str = "intelligen_inline_";

pub fn wrapper_name(function: &str) -> String {
    format!("{WRAPPER_PREFIX}{function}")
}

/// Adds the macros that can be called and the getters of lists to `api`, and writes a unit at `path` that calls them and the inline functions.
pub fn wrappers(
    api: &mut Api,
    library: &Library,
    path: &Path,
    toolchain: &Toolchain,
) -> Result<Unit> {
    let macros: Vec<Function> =
        api.macros.iter().filter_map(|candidate| as_function(api, candidate)).collect();
    api.functions.extend(macros);
    super::methods::declare_lists(api);
    let by_address = super::by_value::wrappers(api);
    let flags = library.header_flags.clone();
    let unit = Unit { source: path.to_owned(), language: Language::C, flags };
    let inline = api.functions.iter().filter(|it| it.is_inline && !it.signature.is_variadic);
    let wrappers = inline.map(wrapper).chain(by_address).collect_vec();
    let write = |rejected: &BTreeSet<usize>| {
        let mut text = format!("{}\n", api.prelude);
        for (line, wrapper) in wrappers.iter().enumerate().filter(|(at, _)| !rejected.contains(at))
        {
            let _ = writeln!(text, "#line {} \"wrappers\"\n{wrapper}", line + 1);
        }
        write_atomically(path, text.as_bytes())
    };
    write(&BTreeSet::new())?;
    if !wrappers.is_empty() {
        let check = ["-fsyntax-only", "-Wno-everything", "-ferror-limit=0"];
        let said =
            Command::new(&toolchain.clang).args(&unit.flags).args(check).arg(path).output()?.stderr;
        let line = |message: &str| {
            let (number, _) = message.strip_prefix("wrappers:")?.split_once(':')?;
            number.parse::<usize>().ok()?.checked_sub(1)
        };
        write(&String::from_utf8_lossy(&said).lines().filter_map(line).collect())?;
    }
    Ok(unit)
}

pub(super) fn parameter_names(function: &Function) -> Vec<String> {
    let name = |(index, parameter): (usize, &Parameter)| {
        if parameter.name.is_empty() { format!("argument{index}") } else { parameter.name.clone() }
    };
    match function.member() {
        // Its parameter is named after its type, which it must not hide.
        Some(_) => vec!["intelligen_self".into()],
        None => function.signature.parameters.iter().enumerate().map(name).collect(),
    }
}

fn wrapper(function: &Function) -> String {
    let (Signature { parameters, result, .. }, names) =
        (&function.signature, parameter_names(function));
    let types = parameters.iter().map(|parameter| &parameter.ty.spelling);
    let declared =
        types.zip(&names).map(|(ty, name)| format!("__typeof__({ty}) {name}")).join(", ");
    let wrapper = wrapper_name(&function.name);
    let call = function.call_with(&names);
    format!("__typeof__({}) {wrapper}({declared}) {{ return {call}; }}", result.spelling)
}

/// A macro that passes each of its parameters to one function, beside arguments of its own such as a version or a size.
fn as_function(api: &Api, candidate: &Macro) -> Option<Function> {
    let [callee, open, inside @ .., close] = unwrapped(&candidate.body) else { return None };
    let callee = api
        .function(callee)
        .filter(|_| open == "(" && close == ")" && api.function(&candidate.name).is_none())?;
    let arguments = split_arguments(inside)?;
    let parameter = |name: &String| {
        // The parameter stands alone.
        let position = arguments.iter().position(|argument| {
            let mut tokens =
                argument.iter().rev().filter(|token| !["(", ")"].contains(&token.as_str()));
            tokens.next() == Some(name) && tokens.next().is_none()
        })?;
        Some(Parameter { name: name.clone(), ..callee.signature.parameters.get(position)?.clone() })
    };
    let parameters = candidate.parameters.iter().map(parameter).collect::<Option<Vec<_>>>()?;
    (arguments.len() > parameters.len()).then(|| Function {
        name: candidate.name.clone(),
        symbol: candidate.name.clone(),
        signature: Signature {
            parameters,
            result: callee.signature.result.clone(),
            is_variadic: false,
        },
        is_inline: true,
        location: candidate.location.clone(),
        ..callee.clone()
    })
}

fn unwrapped(mut tokens: &[String]) -> &[String] {
    while let [open, inside @ .., close] = tokens
        && (open.as_str(), close.as_str()) == ("(", ")")
        && split_arguments(inside).is_some()
    {
        tokens = inside;
    }
    tokens
}

/// Splits at the commas outside parentheses; `None` if those do not balance.
fn split_arguments(tokens: &[String]) -> Option<Vec<&[String]>> {
    let (mut arguments, mut start, mut depth) = (Vec::new(), 0, 0usize);
    for (index, token) in tokens.iter().enumerate() {
        match token.as_str() {
            "(" => depth += 1,
            ")" => depth = depth.checked_sub(1)?,
            "," if depth == 0 => {
                arguments.push(&tokens[std::mem::replace(&mut start, index + 1)..index])
            }
            _ => {}
        }
    }
    arguments.extend(Some(&tokens[start..]).filter(|last| !last.is_empty()));
    (depth == 0).then_some(arguments)
}
