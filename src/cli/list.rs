//! `cargo intelligen list`.

use std::fmt::Write;

use anyhow::Result;
use serde_json::json;

use super::{Exit, Global};
use crate::builder::{self, Variant};
use crate::console;
use crate::project::{Model, Project, Target};

/// How many of a harness's calls the text shows.
const SHOWN_CALLS: usize = 4;

/// List the harnesses, and why a function has none
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo intelligen list --json")]
pub struct Args {}

pub fn run(_: Args, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    print(&project, &project.model()?, global, true)?;
    Ok(Exit::Done)
}

pub fn print(project: &Project, model: &Model, global: &Global, with_reasons: bool) -> Result<()> {
    let described = |Target { name, kind, calls }: &Target| json!({ "name": name, "kind": kind, "calls": calls, "binary": builder::binary(project, Variant::Address, name) });
    let targets: Vec<_> = model.targets.iter().map(described).collect();
    global.print(
        &json!({ "targets": targets, "skipped": model.skipped, "dropped": model.dropped }),
        || {
            let mut text = String::new();
            let width = model.targets.iter().map(|target| target.name.len()).max().unwrap_or(0);
            for Target { name, kind, calls } in &model.targets {
                let (shown, rest) = calls.split_at(calls.len().min(SHOWN_CALLS));
                let more = if rest.is_empty() {
                    String::new()
                } else {
                    format!(" and {} more", rest.len())
                };
                let _ = writeln!(
                    text,
                    "{name:width$}  {:8}  {}{more}",
                    format!("{kind:?}").to_lowercase(),
                    shown.join(", ")
                );
            }
            if with_reasons {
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
            text
        },
    )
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
