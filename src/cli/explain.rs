//! `cargo intelligen explain`.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{Result, bail};
use serde_json::json;

use super::{Exit, Global};
use crate::api::Function;
use crate::claims::{self, Source};
use crate::config::suggestion;
use crate::project::{Model, Term};
use crate::vocabulary::cxx::is_called;

/// Show a function's contract and the evidence for it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo intelligen explain image_decode")]
pub struct Args {
    /// Its name in C or C++. That of an overloaded function lists the overloads
    #[arg(value_name = "FN")]
    function: String,
}

pub fn run(Args { function }: Args, global: &Global) -> Result<Exit> {
    let model = global.model(&global.project()?)?;
    let contract = model.contract(&function);
    let skipped = model.skipped.iter().find(|it| it.function == function).map(|it| &it.reason);
    let callers = model.targets.iter().filter(|target| target.calls.contains(&function));
    let harnesses: Vec<&str> = callers.map(|target| target.name.as_str()).collect();
    if contract.is_none() && skipped.is_none() && harnesses.is_empty() {
        let known = model
            .api
            .functions
            .iter()
            .map(|it| &it.name)
            .chain(model.skipped.iter().map(|it| &it.function));
        let overloads = BTreeSet::from_iter(
            known.filter(|it| is_called(it, &function)).map(|it| format!("\n  {it}")),
        );
        if !overloads.is_empty() {
            bail!(
                "`{function}` is overloaded; name one of these, in quotes:{}",
                String::from_iter(overloads)
            );
        }
        if model.ranking.iter().any(|ranked| ranked.name == function) {
            bail!(
                "`{function}` is internal to the library, so it has no contract; `cargo intelligen list` shows what is called"
            );
        }
        let hint = suggestion(&function, model.api.functions.iter().map(|it| it.name.as_str()));
        bail!(
            "the library has no function `{function}`{hint}\n`cargo intelligen rank` lists its functions"
        );
    }
    let properties = properties(&model, &function);
    global.print(&json!({ "function": function, "contract": contract, "properties": properties, "harnesses": harnesses, "skipped": skipped }), || {
        let mut text = contract.map_or_else(|| format!("{function}\n"), |contract| format!("{}\n", contract.declaration));
        for Term { name, role, evidence, .. } in contract.iter().flat_map(|contract| contract.parameters.iter().chain(&contract.result)) {
            let _ = writeln!(text, "  {name}: {role}\n      evidence: {evidence}");
        }
        contract.iter().flat_map(|contract| &contract.notes).for_each(|note| text += &format!("  {note}\n"));
        for check in &properties {
            let _ = writeln!(text, "  property: {check}");
        }
        // The evidence above has what the code and the names say.
        let said = contract.iter().flat_map(|it| &it.claims).filter(|it| it.source >= Source::Manual);
        let mut quoted = BTreeSet::new();
        for claim in said.filter(|it| quoted.insert((&it.rule, &it.evidence))) {
            let _ = writeln!(text, "  {}, by {}: {}", claim.rule, claim.source.name(), claim.evidence);
        }
        text + &skipped.map_or_else(|| format!("Called by: {}", harnesses.join(", ")), |reason| format!("Not called: {reason}"))
    })?;
    Ok(Exit::Done)
}

/// Those that the function has a part in, each with what it rests on.
fn properties(model: &Model, function: &str) -> Vec<String> {
    let describe = |check: &Function| {
        let (property, functions, claim) = claims::property(model.claims(&check.name))?;
        let standing = match model.lessons.iter().any(|it| it.function == check.name) {
            true => "It is not checked, since it fails on ordinary data".to_owned(),
            false => format!("By {}: {}", claim.source.name(), claim.evidence),
        };
        let is_its = check.name == function || functions.iter().any(|it| it == function);
        is_its.then(|| format!("{}. {} {standing}.", property.name(), check.comment))
    };
    model.api.checks.iter().filter_map(describe).collect()
}
