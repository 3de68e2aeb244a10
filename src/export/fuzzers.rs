//! Which harnesses to export, and the files that go with each.

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;

use super::{Exporter, check, render};
use crate::builder::{self, Variant};
use crate::project::{Project, Target};
use crate::store::Files;
use crate::triage::{self, Finding, Grade};

/// The seeds are committed to a repository, so the largest stay behind.
const SEED_BYTES: u64 = 512 << 10;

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
    let names: Vec<&str> = model.targets.iter().map(|target| target.name.as_str()).collect();
    if let Some(unknown) = options.include.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("there is no harness `{unknown}`; --include takes one of: {}", names.join(", "));
    }
    builder::build(project, Variant::Address, toolchain)?;
    let findings = triage::findings(project)?;
    let (mut fuzzers, mut left_out) = (Vec::new(), Vec::new());
    for target in &model.targets {
        let is_wanted = options.all || options.include.contains(&target.name);
        let name = target.name.clone();
        match if is_wanted { None } else { objection(project, target, &findings)? } {
            Some(reason) => left_out.push(LeftOut { target: name, reason }),
            None => fuzzers.push(Fuzzer { name: legal_name(&name), target: name }),
        }
    }
    let reasons: Vec<String> =
        left_out.iter().map(|it| format!("\n  {}: {}", it.target, it.reason)).collect();
    ensure!(
        !fuzzers.is_empty(),
        "no harness is fit to export; resolve these, or pass --include TARGET{}",
        reasons.concat()
    );
    Ok((fuzzers, left_out))
}

/// Why this harness would bring the maintainers reports that are not theirs to fix.
fn objection(project: &Project, target: &Target, findings: &[Finding]) -> Result<Option<String>> {
    let is_noise = |finding: &&Finding| {
        matches!(finding.grade, Grade::Misuse | Grade::Unconfirmed)
            && !finding.is_fixed
            && finding.targets.contains(&target.name)
    };
    if let Some(finding) = findings.iter().find(is_noise) {
        return Ok(Some(format!("its {} crash {} is open", finding.grade.name(), finding.id)));
    }
    let binary = builder::binary(project, Variant::Address, &target.name);
    check::start_up_fault(&binary, &project.dictionary(&target.name))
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

pub fn companions(project: &Project, Fuzzer { name, target }: &Fuzzer) -> Result<Files> {
    let mut files =
        Files::from([(format!("{name}.options").into(), render::fuzzer_options()?.into_bytes())]);
    // libFuzzer refuses a dictionary with no lines.
    if let Ok(dictionary) = fs::read(project.dictionary(target))
        && !dictionary.is_empty()
    {
        files.insert(format!("{name}.dict").into(), dictionary);
    }
    if let Some(seeds) = seed_archive(&project.corpus(target))? {
        files.insert(format!("{name}_seed_corpus.zip").into(), seeds);
    }
    Ok(files)
}

fn seed_archive(corpus: &Path) -> Result<Option<Vec<u8>>> {
    let entries = fs::read_dir(corpus).into_iter().flatten().flatten();
    let inputs = entries.filter(|entry| {
        entry.path().is_file() && !entry.file_name().to_string_lossy().starts_with('.')
    });
    let mut seeds: Vec<_> =
        inputs.filter_map(|entry| Some((entry.metadata().ok()?.len(), entry.path()))).collect();
    seeds.sort();
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let (mut count, mut total) = (0, 0);
    for (size, path) in seeds {
        total += size;
        if total > SEED_BYTES {
            break;
        }
        count += 1;
        archive.start_file(count, SimpleFileOptions::default())?;
        archive.write_all(&fs::read(path)?)?;
    }
    Ok((count > 0).then_some(archive.finish()?.into_inner()))
}
