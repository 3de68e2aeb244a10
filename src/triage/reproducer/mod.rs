//! Writes a program as one C file that needs only the library and its headers.

mod body;
mod command;
mod literals;
mod members;
mod names;
mod support;

use itertools::Itertools;

use super::program::Program;
use super::{Finding, Triage};
use crate::emit::{C_LAYER, OWN_CALLBACKS};
use crate::project::Model;
use body::Style;

const CALLBACK_PREFIX: &str = "intelligen_on_";
/// A reader of the reproducer need not know of us.
const SHORT_PREFIX: &str = "my_";
const WRAP_ALLOCATORS: &str =
    "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup";
/// Each header, and a word that asks for it.
const HEADERS: [(&str, &str); 4] =
    [("stdint.h", "int64_t"), ("stdio.h", "FILE"), ("stdlib.h", "main"), ("string.h", "memcpy")];

/// The calls as lines of C, for reading.
pub fn calls(program: &Program, model: &Model) -> Vec<String> {
    body::lines(program, model, Style { is_sketch: true, ..Style::default() })
}

/// `None` if the program needs invented memory or an internal function.
pub fn render(
    triage: &Triage,
    finding: &Finding,
    program: &Program,
    is_on_heap: bool,
) -> Option<String> {
    if program.invents_memory()
        || program.calls().next().is_none()
        || program.calls().any(|it| triage.is_internal(it.function))
    {
        return None;
    }
    let read = |file| std::fs::read(triage.project.dir.join(file)).unwrap_or_default();
    let callbacks = [read(OWN_CALLBACKS), read(C_LAYER)].join(&b"\n\n"[..]);
    let holds_results = finding.kind == "memory-leak";
    let mut lines =
        body::lines(program, triage.model, Style { is_sketch: false, is_on_heap, holds_results });
    lines.push(match holds_results {
        true => "wipe_stack();\n    exit(0); // What these variables lead to is not a leak.".into(),
        false => "_Exit(0); // No leak check: the calls stop before their cleanup.".into(),
    });
    let body: String = lines.iter().flat_map(|it| ["    ", it, "\n"]).collect();
    let mut definitions = support::needed_by(&body, &String::from_utf8_lossy(&callbacks));
    let called = program.calls().filter_map(|it| triage.model.api.function(it.function));
    let ours = called.map(|it| &it.definition).filter(|it| !it.is_empty()).unique();
    definitions.extend(ours.flat_map(|it| [it, "\n"]));
    let gap = if definitions.is_empty() || definitions.ends_with("\n\n") { "" } else { "\n" };
    let code = format!("{definitions}{gap}int main(void) {{\n{body}}}\n");

    let prelude = triage.model.api.prelude.trim_end();
    let wanted = HEADERS
        .iter()
        .filter(|(header, word)| code.contains(word) && !prelude.contains(&format!("<{header}>")));
    let includes: String = wanted.map(|(header, _)| format!("#include <{header}>\n")).collect();
    let command = command::for_finding(triage, finding, link_flags(&code));
    let heading = [&finding.summary, &format!("In the library's folder: {command}")]
        .map(|it| literals::comment(it));
    Some(format!("{}{prelude}\n{includes}\n{code}", heading.concat()))
}

/// What a reproducer must be linked with.
pub fn link_flags(reproducer: &str) -> Option<&'static str> {
    reproducer.contains("\nvoid *__wrap_malloc").then_some(WRAP_ALLOCATORS)
}
