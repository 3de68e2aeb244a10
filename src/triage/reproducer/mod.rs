//! Writes a program as one C file that needs only the library and its headers.

mod body;
mod literals;
mod names;
mod support;

use anyhow::Result;

use super::program::Program;
use super::{Finding, Triage, record};
use crate::api::Api;
use crate::builder::Variant;
use body::Body;

/// How many bytes of a block are shown where the calls are only to be read.
const BYTES_SHOWN: usize = 160;
const WRAP_ALLOCATORS: &str =
    "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup";
const SYSTEM_HEADERS: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";

/// The calls as lines of C, for reading.
pub fn calls(program: &Program, api: &Api) -> Vec<String> {
    Body::new(program, api, Some(BYTES_SHOWN)).lines()
}

/// `None` if the program needs invented memory or an internal function.
pub fn render(triage: &Triage, finding: &Finding, program: &Program) -> Result<Option<String>> {
    let model = triage.model;
    let mut calls = program.calls();
    if program.invents_memory()
        || program.calls().next().is_none()
        || calls.any(|it| triage.is_internal(it.function))
    {
        return Ok(None);
    }
    let header = triage.project.dir.join("c/callbacks.h");
    let callbacks = if header.exists() { record::read(&header)? } else { Vec::new() };
    let lines =
        Body::new(program, &model.api, None).holding_results(finding.kind == "memory-leak").lines();
    let body: String = lines.iter().flat_map(|it| ["    ", it, "\n"]).collect();

    let sanitizer = match finding.sanitizer {
        Variant::Undefined => "undefined",
        Variant::Address | Variant::Coverage => "address",
    };
    let wrap =
        if program.fails_an_allocation() { format!(" {WRAP_ALLOCATORS}") } else { String::new() };
    let end = match finding.kind.as_str() {
        "memory-leak" => {
            "intelligen_wipe_stack();\n    exit(0); /* What these variables lead to is not a leak. */"
        }
        _ => "_Exit(0); /* No leak check: the calls stop before their cleanup. */",
    };
    let definitions =
        support::needed_by(&format!("{body}{end}"), &String::from_utf8_lossy(&callbacks));
    Ok(Some(format!(
        "/* {summary}\n *\n * Build this file and the library with: clang -g -fsanitize={sanitizer}{wrap}\n */\n\
         {prelude}\n{SYSTEM_HEADERS}\n{definitions}int main(void) {{\n{body}    {end}\n}}\n",
        summary = literals::comment(&finding.summary),
        prelude = model.api.prelude.trim_end(),
    )))
}

/// What a reproducer says that it must be linked with.
pub fn link_flags(reproducer: &str) -> Option<&'static str> {
    let heading = reproducer.split("*/").next().unwrap_or_default();
    heading.contains(WRAP_ALLOCATORS).then_some(WRAP_ALLOCATORS)
}
