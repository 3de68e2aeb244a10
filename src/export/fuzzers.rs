//! Which harnesses to export, and the files that go with each.

use std::fs;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Exporter, runner};
use crate::builder::{self, Variant};
use crate::project::{Lesson, Project, Rule, Target};
use crate::store::Files;
use crate::triage::{self, Finding, Grade};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fuzzer {
    /// Its name in `$OUT`.
    pub name: String,
    pub target: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LeftOut {
    pub target: String,
    pub reason: String,
}

pub fn choose(exporter: &Exporter) -> Result<(Vec<Fuzzer>, Vec<LeftOut>)> {
    let Exporter { project, model, toolchain, options, .. } = *exporter;
    let names: Vec<&str> = model.c_targets().map(|target| target.name.as_str()).collect();
    if let Some(unknown) = options.include.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("there is no harness `{unknown}`; --include takes one of: {}", names.join(", "));
    }
    builder::build(project, Variant::Address, toolchain)?;
    let findings = triage::findings(project)?;
    let own = Vec::from_iter(project.recipe()?.own.into_iter().map(|(name, _)| name));
    let (mut fuzzers, mut left_out) = (Vec::new(), Vec::new());
    for target in model.c_targets() {
        let is_wanted = options.all || options.include.contains(&target.name);
        let name = target.name.clone();
        let objection = match is_wanted {
            _ if own.contains(&name) => {
                Some("it is the library's own; build it as the library does".into())
            }
            true => None,
            false => objection(project, target, &findings)?
                .map(|it| format!("{it} (--include {name} exports it)")),
        };
        match objection {
            Some(reason) => left_out.push(LeftOut { target: name, reason }),
            None => fuzzers.push(Fuzzer { name: legal_name(&name), target: name }),
        }
    }
    let reasons: Vec<String> =
        left_out.iter().map(|it| format!("\n  {}: {}", it.target, it.reason)).collect();
    ensure!(!fuzzers.is_empty(), "no harness is fit to export; resolve these{}", reasons.concat());
    Ok((fuzzers, left_out))
}

/// Whether every report of MemorySanitizer's is likely to be the maintainers' to fix.
pub fn suit_memory_sanitizer(Exporter { project, model, .. }: &Exporter) -> Result<bool> {
    let is_noise = |it: &Finding| {
        it.sanitizer == Variant::Memory && it.grade != Grade::Confirmed && !it.is_fixed
    };
    Ok(model.library.uninstrumented().is_none() && !triage::findings(project)?.iter().any(is_noise))
}

/// Why this harness would bring the maintainers reports that are not theirs to fix.
fn objection(project: &Project, target: &Target, findings: &[Finding]) -> Result<Option<String>> {
    // The harness no longer makes that check, or reads that result.
    let is_heeded = |it: &Lesson| {
        it.rule == Rule::Unread || it.rule == Rule::Avoid && !target.calls.contains(&it.function)
    };
    let is_noise = |finding: &&Finding| {
        matches!(finding.grade, Grade::Misuse | Grade::Unconfirmed)
            && !finding.is_fixed
            && !finding.needs_failed_allocation()
            && !finding.lessons.iter().any(is_heeded)
            && finding.sanitizer != Variant::Memory
            && finding.targets.contains(&target.name)
    };
    if let Some(finding) = findings.iter().find(is_noise) {
        return Ok(Some(format!("its {} crash {} is open", finding.grade.name(), finding.id)));
    }
    let binary = builder::binary(project, Variant::Address, &target.name);
    runner::start_up_fault(&binary, &project.dictionary(&target.name), None)
}

/// OSS-Fuzz takes programs with these prefixes for parts of its other engines.
fn legal_name(target: &str) -> String {
    let name = target.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
    if ["afl-", "jazzer_"].iter().any(|prefix| name.starts_with(prefix)) {
        format!("fuzz_{name}")
    } else {
        name
    }
}

pub fn companions(exporter: &Exporter, Fuzzer { name, target }: &Fuzzer) -> Files {
    let harness = exporter.model.targets.iter().filter(|it| it.name == *target);
    let calls: String = harness
        .flat_map(|it| &it.calls)
        .map(|call| crate::vocabulary::cxx::identifier(call) + "\n")
        .collect();
    let mut files = Files::from([
        (format!("{name}.options").into(), runner::options_file().into()),
        (format!("{name}.calls").into(), calls.into()),
    ]);
    // libFuzzer refuses a dictionary with no lines.
    if let Ok(dictionary) = fs::read(exporter.project.dictionary(target))
        && !dictionary.is_empty()
    {
        files.insert(format!("{name}.dict").into(), dictionary);
    }
    files
}
