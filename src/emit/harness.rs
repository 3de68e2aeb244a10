//! The file of one fuzz target.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::call::{self, Placement};
use super::catalog::Catalog;
use super::library::{Lists, step_path};
use super::syntax::{Scope, comment, identifier, slice};
use crate::build_support::{early_archive, harnesses::LAZY_PAYLOAD};
use crate::code::indented;
use crate::plan::{Fixed, Harness, Phase, Portion, Repeat, Stage, Step};
use crate::project::TargetKind;

/// Adds the lists that it chooses from to `lists`.
pub fn target<'a>(
    catalog: &'a Catalog<'a>,
    harness: &Harness<'a>,
    lists: &mut Lists<'a>,
) -> String {
    let mut scope = Scope::new(&catalog.step_names);
    let mut body = Vec::new();
    let (mut fixed_steps, mut list_names) = (Vec::new(), Vec::<String>::new());
    let mut variables = BTreeMap::new();
    // The loop that is being written: what begins its calls, and the calls.
    let mut rounds: (String, Vec<String>) = Default::default();
    let mut payload =
        if harness.kind == TargetKind::Lazy { LAZY_PAYLOAD } else { "Payload::Unused" }.to_owned();
    let mut add_list = |stem: &str, steps: &[Step<'a>]| {
        let stem = identifier(&format!("{}_{stem}", harness.name));
        let name = crate::code::free_name(&stem, "_", |it| !lists.contains_key(it));
        lists.insert(name.clone(), steps.to_vec());
        list_names.push(name.clone());
        name
    };
    for (position, stage) in harness.stages.iter().enumerate() {
        match stage {
            Stage::Chosen(phase, steps) => {
                let (stem, about) = match phase {
                    Phase::Options => {
                        ("options", "Options and handlers, as far as the input asks for them.")
                    }
                    Phase::Uses => ("uses", "Whatever else the input wants done with the objects."),
                    Phase::Anything => (
                        "calls",
                        "A call is made only when there are live objects that meet its contract.",
                    ),
                };
                let name = add_list(stem, steps);
                body.push(format!("// {about}\nrun.chosen_calls(lists::{name})?;\n"));
            }
            Stage::Fixed(fixed) => {
                let placement = placement(harness, position, fixed, &variables);
                let written = call::write(catalog, &mut scope, &fixed.step, &placement);
                let (step, mut code) = (step_path(&fixed.step), written.code);
                let field = written.main_field.filter(|_| fixed.takes_payload);
                if let Some(field) = field {
                    payload = format!("Payload::Field({step}, {field})");
                }
                if let Some(check) = fixed.check {
                    let leave =
                        if fixed.repeat == Repeat::Once { "return Ok(())" } else { "break" };
                    let failed = call::failure_of(check, fixed.step.contract, &written.result);
                    let _ = writeln!(code, "if {failed} {{\n{leave};\n}}");
                }
                if fixed.tells_size {
                    let _ = writeln!(code, "run.note_size({} as usize);", written.result);
                }
                let about = comment("//", &fixed.step.contract.declaration());
                let mut opening = format!("{about}run.begin({step});\n");
                if let (Some(product), Some((kind, _))) = (written.product, &fixed.provides) {
                    if !fixed.rivals.is_empty() {
                        let (kind, list) = (catalog.kind(kind), add_list("makers", &fixed.rivals));
                        opening = format!(
                            "// The input may name another constructor.\n\
                             let {product} = if let Some(other) = run.made_otherwise({kind}, lists::{list})? {{\n\
                             other\n}} else {{\n{opening}"
                        );
                        let _ = writeln!(code, "{product}\n}};");
                    }
                    let _ = writeln!(code, "if {product}.is_null() {{\nreturn Ok(());\n}}");
                    variables.insert(position, product);
                }
                match (fixed.repeat, field) {
                    (Repeat::Rounds, _) => {
                        rounds.0 += &format!("run.begin({step});\n");
                        rounds.1.push(format!("{about}run.again({step});\n{code}"));
                    }
                    (Repeat::Pieces, Some(field)) => body.push(format!(
                        "{about}run.begin({step});\nfor piece in run.pieces({field}) {{\nrun.again({step});\n{code}}}\n"
                    )),
                    _ => body.push(opening + &code),
                }
                fixed_steps.push(step);
            }
        }
        let next = harness.stages.get(position + 1).and_then(Stage::fixed);
        if !rounds.1.is_empty() && next.is_none_or(|next| next.repeat != Repeat::Rounds) {
            let (beginnings, calls) = std::mem::take(&mut rounds);
            body.push(format!("{beginnings}for _ in 0..run.rounds() {{\n{}}}\n", calls.join("\n")));
        }
    }
    indented(&format!(
        "{purpose}#![no_main]

use harness::prelude::*;
use libfuzzer_sys::{{fuzz_crossover, fuzz_mutator, fuzz_target}};
{link}
/// When this returns, the objects that `run` owns are destroyed, newest first, and then its buffers are freed.
unsafe fn fuzz(run: &mut Run) -> Outcome {{
{body}Ok(())
}}

static HARNESS: Harness = Harness {{
library: &harness::LIBRARY,
fixed: {fixed},
optional: {optional},
payload: {payload},
body: fuzz,
}};

// SAFETY: each call keeps the contract that its comments state.
fuzz_target!(|data: &[u8]| unsafe {{ HARNESS.run(data) }});
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {{
HARNESS.mutate(data, size, max_size, seed)
}});
fuzz_crossover!(|first: &[u8], second: &[u8], out: &mut [u8], seed: u32| {{
HARNESS.cross_over(first, second, out, seed)
}});
",
        purpose = comment("//!", &harness.purpose),
        link = catalog.bindings.map_or(String::new(), |_| early_link(harness.kind == TargetKind::Lazy)),
        body = body.join("\n"),
        fixed = slice(fixed_steps, |step| step),
        optional = slice(list_names, |name| format!("lists::{name}")),
    ))
}

pub(super) fn early_link(is_lazy: bool) -> String {
    format!(
        "\n// The instrumented C must reach the linker before the copy that the crate builds for itself.\n\
         #[link(name = {:?}, kind = \"static\", modifiers = \"+whole-archive\")]\nextern \"C\" {{}}\n",
        early_archive(is_lazy)
    )
}

fn placement(
    harness: &Harness,
    position: usize,
    fixed: &Fixed,
    variables: &BTreeMap<usize, String>,
) -> Placement {
    // An object is named after the first parameter that takes it.
    let mut names = harness.fixed().flat_map(|user| {
        let taken = user.given.iter().filter(|(_, stage)| **stage == position);
        taken.map(|(index, _)| user.step.contract.arguments[*index].name.clone())
    });
    let variable = |(index, stage): (&usize, &usize)| Some((*index, variables.get(stage)?.clone()));
    Placement {
        given: fixed.given.iter().filter_map(variable).collect(),
        data: match fixed.repeat {
            Repeat::Pieces => "run.piece(&piece)",
            _ if fixed.takes_payload => "run.payload()",
            _ if fixed.portion == Some(Portion::Start) => "run.start_of_data()",
            _ if fixed.portion == Some(Portion::Rest) => "run.rest_of_data()",
            _ => "",
        },
        needs_result: fixed.check.is_some() || fixed.tells_size,
        is_in_pieces: fixed.repeat == Repeat::Pieces,
        wanted: fixed.provides.as_ref().zip(names.next()).map(|((_, party), name)| (*party, name)),
    }
}
