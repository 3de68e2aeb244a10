//! `cargo intelligen list`.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use serde_json::json;

use super::{Exit, Global};
use crate::builder::{self, Variant};
use crate::campaign::Shortfall;
use crate::console;
use crate::project::{Model, Port, Project, Target};
use crate::triage::{self, Finding};

/// How many of a harness's calls the text shows.
const SHOWN_CALLS: usize = 4;

/// List the harnesses, and why a function has none
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo intelligen list --json")]
pub struct Args {}

pub fn run(_: Args, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    print(&project, &global.model(&project)?, global, None)?;
    Ok(Exit::Done)
}

/// `init` gives the `findings` of its trial in place of the reasons.
pub fn print(
    project: &Project,
    model: &Model,
    global: &Global,
    findings: Option<&[Finding]>,
) -> Result<()> {
    let described = |Target { name, kind, calls, leak_gap }: &Target| json!({ "name": name, "kind": kind, "calls": calls, "leak_gap": leak_gap, "binary": builder::binary(project, Variant::Address, name) });
    let targets: Vec<_> = model.targets.iter().map(described).collect();
    let mut json = json!({ "targets": targets, "skipped": model.skipped, "dropped": model.dropped, "port": model.port });
    let shortfall = findings.and_then(|_| Shortfall::load(project));
    if let Some(findings) = findings {
        json["findings"] = json!(findings);
        json["shortfall"] = json!(shortfall);
    }
    global.print(&json, || {
        let mut text = String::new();
        let width = model.targets.iter().map(|target| target.name.len()).max().unwrap_or(0);
        for Target { name, kind, calls, .. } in &model.targets {
            let (shown, rest) = calls.split_at(calls.len().min(SHOWN_CALLS));
            let more =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            let _ = writeln!(
                text,
                "{name:width$}  {:8}  {}{more}",
                format!("{kind:?}").to_lowercase(),
                shown.join(", ")
            );
        }
        if let Some(Port { name, exported, missing }) = &model.port {
            let _ = writeln!(
                text,
                "Calls are compared with {name}, which has {exported} of {}.",
                console::count(exported + missing.len(), "function")
            );
            if findings.is_none() && !missing.is_empty() {
                let _ = writeln!(
                    text,
                    "An input is not compared if it calls one of the others: {}.",
                    missing.join(", ")
                );
            }
        }
        if findings.is_none() {
            let gaps = leak_gaps(model.targets.iter().map(|it| (&it.name, &it.leak_gap)));
            text.extend(gaps.iter().flat_map(|line| [line, "\n"]));
            add_reasons(
                &mut text,
                "Dropped after their trial",
                model.dropped.iter().map(|dropped| (&dropped.name, &dropped.reason)),
            );
            add_reasons(
                &mut text,
                "Not called",
                model.skipped.iter().map(|skipped| (&skipped.function, &skipped.reason)),
            );
        } else if !model.skipped.is_empty() {
            let _ = writeln!(
                text,
                "{} not called; `cargo intelligen list` says why",
                console::count(model.skipped.len(), "function")
            );
        }
        if let Some(findings) = findings.filter(|it| !it.is_empty()) {
            let _ = write!(text, "\n{}", triage::listing(findings, false));
        }
        if let Some(shortfall) = &shortfall {
            let _ = writeln!(text, "\n{}", shortfall.lines().join("\n"));
        }
        text
    })
}

/// A line for each reason why leaks go unseen, with the harnesses that it holds for.
pub fn leak_gaps<'a>(gaps: impl Iterator<Item = (&'a String, &'a Option<String>)>) -> Vec<String> {
    let mut harnesses: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (name, gap) in gaps {
        gap.iter().for_each(|gap| harnesses.entry(gap).or_default().push(name));
    }
    harnesses.iter().map(|(gap, names)| format!("Leaks in {}: {gap}.", names.join(", "))).collect()
}

fn add_reasons<'a>(
    text: &mut String,
    heading: &str,
    reasons: impl Iterator<Item = (&'a String, &'a String)>,
) {
    let rows: String = reasons.map(|(name, reason)| format!("  {name}: {reason}\n")).collect();
    if !rows.is_empty() {
        let _ = write!(text, "\n{heading}:\n{rows}");
    }
}
