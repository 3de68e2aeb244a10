//! Precision, recall and findings for each cause.

use std::collections::{BTreeMap, BTreeSet};

use cargo_intelligen::triage::Grade;
use serde::Serialize;

use super::corpus::{Crash, LabelSource, Library};

#[derive(Serialize)]
pub struct Graded {
    library: String,
    is_held_out: bool,
    is_drawn: bool,
    id: String,
    is_real: bool,
    label_from: LabelSource,
    cause: u32,
    /// `None` if it did not crash.
    pub grade: Option<Grade>,
    pub rule: String,
    pub finding: String,
    /// Its finding's.
    pub reproducer: Option<String>,
}

impl Graded {
    /// Until it has crashed.
    pub fn of(library: &Library, crash: &Crash) -> Self {
        Self {
            library: library.name.clone(),
            is_held_out: library.is_held_out,
            is_drawn: library.is_drawn,
            id: crash.id.clone(),
            is_real: crash.is_real,
            label_from: crash.label_from,
            cause: crash.cause,
            grade: None,
            rule: "(no crash)".into(),
            finding: String::new(),
            reproducer: None,
        }
    }

    pub fn is_confirmed(&self) -> bool {
        self.grade == Some(Grade::Confirmed)
    }
}

pub fn tables(all: &[Graded]) -> String {
    type Part = (&'static str, fn(&Graded) -> bool);
    let parts: [Part; 5] = [
        ("Tuned on", |it| !it.is_held_out && !it.is_drawn),
        ("Held out", |it| it.is_held_out && !it.is_drawn),
        ("Held out, without mutants", |it| {
            it.is_held_out && !it.is_drawn && it.label_from != LabelSource::Mutant
        }),
        ("The census, tuned on", |it| !it.is_held_out && it.is_drawn),
        ("The census, held out", |it| it.is_held_out && it.is_drawn),
    ];
    let mut text = "| Part | Libraries | Real | Misuse | Precision | Recall | Findings for each cause |\n|---|--:|--:|--:|---|---|---|\n".to_owned();
    for (name, is_in) in parts {
        let part = Vec::from_iter(all.iter().filter(|it| is_in(it)));
        text += &if part.is_empty() { String::new() } else { row(name, &part) };
    }
    text += &reproducers(all);
    let mut rules: BTreeMap<&str, [usize; 2]> = BTreeMap::new();
    for graded in all {
        rules.entry(&graded.rule).or_default()
            [usize::from(graded.is_confirmed() != graded.is_real)] += 1;
    }
    text += "\n| Rule | Right | Wrong |\n|---|--:|--:|\n";
    rules.iter().fold(text, |text, (rule, [right, wrong])| {
        text + &format!("| `{rule}` | {right} | {wrong} |\n")
    })
}

fn reproducers(all: &[Graded]) -> String {
    let by_finding =
        all.iter().filter_map(|it| Some(((&it.library, &it.finding), it.reproducer.as_ref()?)));
    let mut texts = Vec::from_iter(BTreeMap::from_iter(by_finding).into_values());
    texts.sort_by_key(|it| it.lines().count());
    let is_by_offset = |line: &str| {
        let place = line.split([',', '=']).next().unwrap_or_default().trim_start();
        ["*(", "((", "memcpy("].iter().any(|it| place.starts_with(it))
            && (place.contains(" + ") || place.contains("void **"))
    };
    let median = texts.get(texts.len() / 2).map_or(0, |it| it.lines().count());
    let by_offset = texts.iter().filter(|it| it.lines().any(is_by_offset)).count();
    format!(
        "\nOf {} reproducers the median has {median} lines, and {by_offset} set a member by offset.\n",
        texts.len()
    )
}

fn row(name: &str, part: &[&Graded]) -> String {
    let count = |is_it: fn(&Graded) -> bool| part.iter().filter(|it| is_it(it)).count();
    let (real, confirmed) = (count(|it| it.is_real), count(Graded::is_confirmed));
    let found = Vec::from_iter(part.iter().filter(|it| it.is_real && it.is_confirmed()));
    let share = |whole: usize| {
        format!(
            "{:.0}% ({} of {whole})",
            100.0 * found.len() as f64 / whole.max(1) as f64,
            found.len()
        )
    };
    let findings = BTreeSet::from_iter(found.iter().map(|it| (&it.library, &it.finding))).len();
    let causes = BTreeSet::from_iter(found.iter().map(|it| (&it.library, it.cause))).len();
    format!(
        "| {name} | {} | {real} | {} | {} | {} | {:.2} ({findings} for {causes}) |\n",
        BTreeSet::from_iter(part.iter().map(|it| &it.library)).len(),
        part.len() - real,
        share(confirmed),
        share(real),
        findings as f64 / causes.max(1) as f64,
    )
}
