//! Shows a campaign while it runs: a live table on a terminal, else a line now and then.

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::Summary;
use crate::console;

const FIRST_LINE_SECONDS: f64 = 5.0;
const MOST_SECONDS_BETWEEN_LINES: f64 = 60.0;

pub struct Display {
    time: Option<Duration>,
    /// The headline and the table, on a terminal.
    live: Option<ProgressBar>,
    next_line: f64,
}

impl Display {
    pub fn new(time: Option<Duration>) -> Self {
        let live = std::io::stderr().is_terminal().then(|| {
            let look = ProgressStyle::with_template("{prefix:>12.cyan.bold} {spinner} {msg}");
            console::spinner("Fuzzing").with_style(look.unwrap_or(ProgressStyle::default_spinner()))
        });
        Self { time, live, next_line: FIRST_LINE_SECONDS }
    }

    pub fn show(&mut self, summary: &Summary) {
        let headline = headline(summary, self.time);
        if let Some(live) = &self.live {
            let (height, width) = ::console::Term::stderr().size();
            let rows = summary.table().into_iter().map(|row| format!("    {row}"));
            let rows = rows.map(|row| ::console::truncate_str(&row, width.into(), "").into_owned());
            let lines = std::iter::once(headline).chain(rows).take(usize::from(height).max(3) - 2);
            live.set_message(console::printable(&lines.collect::<Vec<_>>().join("\n")));
        } else if summary.seconds >= self.next_line {
            console::status("Fuzzing", headline);
            self.next_line = summary.seconds + self.next_line.min(MOST_SECONDS_BETWEEN_LINES);
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.live.iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn headline(summary: &Summary, time: Option<Duration>) -> String {
    let rounded =
        |seconds: f64| humantime::format_duration(Duration::from_secs(seconds.round() as u64));
    let clock = match time {
        Some(time) => format!("{} left", rounded(time.as_secs_f64() - summary.seconds)),
        None => format!("{} so far", rounded(summary.seconds)),
    };
    let findings: BTreeSet<_> = summary.targets.iter().flat_map(|it| &it.findings).collect();
    format!(
        "{clock}, {} exec/s, {} of {} edges, findings: {}",
        summary.work.executions_per_second,
        summary.edges,
        summary.total_edges,
        findings.len()
    )
}
