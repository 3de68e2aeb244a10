//! Turns measurements into medians, ratios and tables.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use crate::libraries::Set;
use crate::measurement::{Measurement, Setting, Side};

/// The one file whose share is reported by itself, since published work does so.
const REFERENCE_FILE: &str = "cJSON.c";

const PARTS: [Side; 3] = [Side::Lazy, Side::Slices, Side::NoConsumers];

#[derive(Serialize)]
pub struct Summary {
    seconds: u64,
    settings: Vec<Table>,
    warnings: BTreeSet<String>,
}

#[derive(Serialize)]
struct Table {
    setting: Setting,
    libraries: Vec<Row>,
    /// Of the ratios that there are.
    geometric_mean: Option<f64>,
    untuned_geometric_mean: Option<f64>,
    median_depth: Option<f64>,
}

#[derive(Serialize)]
struct Row {
    library: String,
    total_branches: u64,
    public_functions: usize,
    init_seconds: Option<f64>,
    ours: Option<Medians>,
    theirs: Option<Medians>,
    ratio: Option<f64>,
    /// The percentage of the maintainers' branches that we cover, with the same seed.
    depth: Option<f64>,
    /// The percentage of `--time` that our harnesses got.
    time_used: Option<f64>,
    /// In the order of [`PARTS`].
    parts: [Option<Medians>; 3],
}

#[derive(Serialize)]
struct Medians {
    branches: f64,
    branches_by_seed: Vec<u64>,
    executions_per_second: f64,
    functions_called: f64,
    reference_file_percent: Option<f64>,
    /// The landmarks that some seed did not reach.
    missed: BTreeSet<String>,
    /// Summed over the seeds.
    crashes: BTreeMap<String, u64>,
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let lower = values.get(values.len().checked_sub(1)? / 2)?;
    Some((lower + values[values.len() / 2]) / 2.0)
}

impl Summary {
    pub fn of(sets: &[Set], all: &[Measurement], seconds: u64) -> Self {
        let mut warnings = BTreeSet::new();
        let ours = all.iter().filter(|run| run.case.side == Side::Ours);
        if ours.map(|run| &run.tool_hash).collect::<BTreeSet<_>>().len() > 1 {
            warnings.insert("Our results come from more than one build of the tool.".into());
        }
        let mut settings = Vec::new();
        for setting in [Setting::Empty, Setting::Seeded, Setting::Own] {
            let mut rows = Vec::new();
            for name in sets.iter().flat_map(|set| set.libraries()).map(|library| library.name) {
                let belongs =
                    |run: &&Measurement| run.case.library == name && run.case.setting == setting;
                let runs: Vec<_> = all.iter().filter(belongs).collect();
                if runs.iter().any(|run| run.branches().total != runs[0].branches().total) {
                    warnings.insert(format!(
                        "The runs of {name} had different builds of it; pass --redo."
                    ));
                }
                rows.extend(Row::of(&runs));
            }
            if !rows.is_empty() {
                settings.push(Table::of(setting, rows));
            }
        }
        Self { seconds, settings, warnings }
    }
}

fn geometric_mean<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<f64> {
    let logs: Vec<f64> = rows.filter_map(|row| Some(row.ratio?.ln())).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

impl Row {
    fn is_untuned(&self) -> bool {
        Set::Untuned.libraries().iter().any(|it| it.name == self.library)
    }

    fn of(runs: &[&Measurement]) -> Option<Self> {
        let first = runs.first()?;
        let of =
            |side| runs.iter().copied().filter(|run| run.case.side == side).collect::<Vec<_>>();
        let [ours, theirs] = [Side::Ours, Side::Theirs].map(|side| Medians::of(&of(side)));
        let depths = of(Side::Ours).into_iter().filter_map(|ours| {
            let theirs = of(Side::Theirs).into_iter().find(|it| it.case.seed == ours.case.seed)?;
            Some(100.0 * ours.share_of(theirs))
        });
        Some(Self {
            depth: median(depths),
            time_used: median(of(Side::Ours).iter().filter_map(|run| Some(100.0 * run.time_used?))),
            library: first.case.library.clone(),
            total_branches: first.branches().total,
            public_functions: first.public_functions,
            init_seconds: median(of(Side::Ours).iter().map(|run| run.init_seconds)),
            ratio: ours
                .as_ref()
                .zip(theirs.as_ref())
                .map(|(ours, theirs)| ours.branches / theirs.branches),
            ours,
            theirs,
            parts: PARTS.map(|side| Medians::of(&of(side))),
        })
    }

    /// One figure for each side.
    fn pair(&self, figure: impl Fn(&Medians) -> String) -> String {
        [&self.ours, &self.theirs].map(|side| side.as_ref().map_or("-".into(), &figure)).join(" / ")
    }
}

impl Medians {
    fn of(runs: &[&Measurement]) -> Option<Self> {
        let middle = |figure: fn(&Measurement) -> f64| median(runs.iter().map(|run| figure(run)));
        let reference = runs.iter().filter_map(|run| run.files.get(REFERENCE_FILE));
        let mut crashes = BTreeMap::new();
        for (grade, count) in runs.iter().flat_map(|run| &run.crashes) {
            *crashes.entry(grade.clone()).or_default() += count;
        }
        Some(Self {
            branches: middle(|run| run.branches().covered as f64)?,
            branches_by_seed: runs.iter().map(|run| run.branches().covered).collect(),
            executions_per_second: middle(|run| run.executions as f64 / run.case.seconds as f64)?,
            functions_called: middle(|run| run.functions_called as f64)?,
            reference_file_percent: median(
                reference.map(|file| 100.0 * file.covered as f64 / file.total as f64),
            ),
            crashes,
            missed: runs.iter().flat_map(|run| run.missed.clone()).collect(),
        })
    }

    fn branches_and_range(&self) -> String {
        let seeds = self.branches_by_seed.iter();
        match (seeds.clone().min(), seeds.max()) {
            (Some(least), Some(most)) if least < most => {
                format!("{:.0} ({least}-{most})", self.branches)
            }
            _ => format!("{:.0}", self.branches),
        }
    }

    fn crash_list(&self) -> String {
        let list: Vec<_> =
            self.crashes.iter().map(|(grade, count)| format!("{count} {grade}")).collect();
        if list.is_empty() { "0".into() } else { list.join(", ") }
    }
}

fn figure(value: Option<f64>, decimals: usize) -> String {
    value.map_or("-".into(), |value| format!("{value:.decimals$}"))
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{} s on one core. Pairs are ours / the maintainers'.", self.seconds)?;
        writeln!(
            out,
            "Figures are medians over the seeds, with the range in brackets; crashes are sums."
        )?;
        self.settings.iter().try_for_each(|table| write!(out, "\n{table}"))?;
        self.warnings.iter().try_for_each(|warning| write!(out, "\nWarning: {warning}\n"))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "### {:?} corpus\n", self.setting)?;
        writeln!(
            out,
            "| Library | Branches covered | Of | Ratio | Of theirs (%) | Executions/s | Time used (%) | Public functions called | Crashes | Seeds | `init` (s) |"
        )?;
        writeln!(out, "|---|---|--:|--:|--:|---|--:|---|---|---|--:|")?;
        for row in &self.libraries {
            let called = row.pair(|side| figure(Some(side.functions_called), 0));
            let cells = [
                format!("{}{}", row.library, if row.is_untuned() { " (untuned)" } else { "" }),
                row.pair(Medians::branches_and_range),
                row.total_branches.to_string(),
                figure(row.ratio, 2),
                figure(row.depth, 0),
                row.pair(|side| figure(Some(side.executions_per_second), 0)),
                figure(row.time_used, 0),
                format!("{called} of {}", row.public_functions),
                row.pair(Medians::crash_list),
                row.pair(|side| side.branches_by_seed.len().to_string()),
                figure(row.init_seconds, 0),
            ];
            writeln!(out, "| {} |", cells.join(" | "))?;
        }
        let [all, untuned] =
            [self.geometric_mean, self.untuned_geometric_mean].map(|it| figure(it, 2));
        writeln!(
            out,
            "\nGeometric mean of the ratios: **{all}**, and **{untuned}** over the untuned libraries."
        )?;
        writeln!(
            out,
            "Median share of the maintainers' branches: **{}%**.",
            figure(self.median_depth, 0)
        )?;
        for row in &self.libraries {
            if row.ours.iter().chain(&row.theirs).any(|side| side.reference_file_percent.is_some())
            {
                let shares = row.pair(|side| figure(side.reference_file_percent, 1));
                writeln!(out, "Percent of the branches of {REFERENCE_FILE}: {shares}.")?;
            }
        }
        for Row { library, ours, .. } in &self.libraries {
            for landmark in ours.iter().flat_map(|ours| &ours.missed) {
                writeln!(out, "Not reached in {library}: `{landmark}`.")?;
            }
        }
        self.write_parts(out)
    }
}

impl Table {
    fn of(setting: Setting, libraries: Vec<Row>) -> Self {
        Self {
            setting,
            geometric_mean: geometric_mean(libraries.iter()),
            untuned_geometric_mean: geometric_mean(libraries.iter().filter(|it| it.is_untuned())),
            median_depth: median(libraries.iter().filter_map(|it| it.depth)),
            libraries,
        }
    }

    fn write_parts(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.libraries.iter().flat_map(|row| &row.parts).all(Option::is_none) {
            return Ok(());
        }
        writeln!(out, "\n| Library | `--lazy` | Slices alone | `--no-consumers` | Everything |")?;
        writeln!(out, "|---|--:|--:|--:|--:|")?;
        for row in &self.libraries {
            let sides = row.parts.iter().chain([&row.ours]);
            let cells = sides.map(|side| figure(side.as_ref().map(|it| it.branches), 0));
            writeln!(out, "| {} | {} |", row.library, Vec::from_iter(cells).join(" | "))?;
        }
        Ok(())
    }
}
