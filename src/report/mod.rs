//! One self-contained HTML page. It has no script, and the template escapes every value.

mod plot;
mod unreached;

use anyhow::{Context, Result};
use itertools::Itertools;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;

use crate::campaign::{Shortfall, Timeline};
use crate::console::printable;
use crate::coverage::{self, Coverage, Function, Line, short_path};
use crate::project::Model;
use crate::triage::{Finding, Grade};
use crate::vocabulary::cxx;

#[derive(Serialize)]
struct Source<'a> {
    name: String,
    counts: &'a coverage::File,
    functions: Vec<&'a Function>,
    /// Empty if the file cannot be read.
    lines: Vec<SourceLine>,
}

#[derive(Serialize)]
struct SourceLine {
    text: String,
    /// A class of the style sheet.
    state: &'static str,
    /// Its executions, or how many of its branches were taken if not all.
    note: String,
}

#[derive(Serialize)]
struct Card<'a> {
    finding: &'a Finding,
    status: String,
    reproducer: Option<String>,
}

pub fn render(
    model: &Model,
    coverage: &Coverage,
    findings: &[Finding],
    timeline: &Timeline,
    shortfall: Option<&Shortfall>,
) -> Result<String> {
    let mut templates = Environment::new();
    // The extension turns on escaping.
    templates.add_template("page.html", include_str!("page.html"))?;
    templates.add_template("style.css", include_str!("style.css"))?;
    let anchors = coverage.files.iter().enumerate().map(|(index, file)| (&file.path, index));
    // Coverage does not tell which overload has which parameters, so they share one row's figures.
    let by_name = coverage.functions.iter().into_group_map_by(|it| it.name.as_str());
    let reached = model.ranking.iter().filter_map(|ranked| {
        let all = by_name.get(cxx::overload_set(&ranked.name))?;
        let branches = all.iter().map(|it| it.branches).sum();
        let first = *all.iter().find(|it| it.covered)?;
        Some((&ranked.name, Function { branches, ..first.clone() }))
    });
    let cards = findings.iter().map(|finding| Card {
        finding,
        status: finding.status(),
        reproducer: finding.reproducer.as_deref().and_then(|it| crate::store::read_text(it).ok()),
    });
    let sources = coverage.files.iter().map(|file| source(model, coverage, file));
    let page = templates.get_template("page.html")?.render(context! {
        library => model.library.name.as_str(),
        version => env!("CARGO_PKG_VERSION"),
        totals => Serde(&coverage.totals),
        inputs => coverage.inputs,
        failed_inputs => coverage.failed_inputs.len(),
        misuses => findings.iter().filter(|it| it.grade == Grade::Misuse && !it.is_fixed).count(),
        failures => findings.iter().filter(|finding| finding.is_open() && finding.grade == Grade::Confirmed).count(),
        cards => Serde(cards.collect::<Vec<_>>()),
        shortfall => Serde(shortfall),
        plot => Serde(plot::plot(timeline)),
        unreached => Serde(unreached::largest(model, coverage, findings)),
        sources => Serde(sources.collect::<Vec<_>>()),
        anchors => Serde(anchors.collect::<std::collections::BTreeMap<_, _>>()),
        reached => Serde(reached.collect::<std::collections::BTreeMap<_, _>>()),
        ranking => Serde(&model.ranking),
        targets => Serde(&model.targets),
        skipped => Serde(&model.skipped),
    });
    Ok(printable(&page.context("cannot render the report")?))
}

fn source<'a>(model: &Model, coverage: &'a Coverage, file: &'a coverage::File) -> Source<'a> {
    let text = crate::store::read_text(&file.path).unwrap_or_default();
    let lines = text.lines().zip(1..).map(|(text, number)| {
        let (state, note) = file.source.get(&number).map(describe).unwrap_or_default();
        SourceLine { text: text.to_owned(), state, note }
    });
    let mut functions: Vec<_> =
        coverage.functions.iter().filter(|it| it.path == file.path).collect();
    functions.sort_by_key(|function| function.line);
    Source { name: short_path(model, &file.path), counts: file, functions, lines: lines.collect() }
}

fn describe(line: &Line) -> (&'static str, String) {
    let Line { executions, is_invented, branches } = line;
    let count = match *executions {
        ..100_000 => executions.to_string(),
        100_000..100_000_000 => format!("{}k", executions / 1000),
        _ => format!("{}M", executions / 1_000_000),
    };
    if *executions == 0 {
        ("missed", count)
    } else if *is_invented {
        ("invented", format!("* {count}"))
    } else if branches.missed() > 0 {
        ("partial", format!("{}/{}", branches.covered, branches.total))
    } else {
        ("hit", count)
    }
}
