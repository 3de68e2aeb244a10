//! Status lines and progress bars, in cargo's manner, on stderr.

use std::fmt::Display;
use std::sync::LazyLock;
use std::time::Duration;

use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub fn status(verb: &str, message: impl Display) {
    line(style(format!("{verb:>12}")).for_stderr().green().bold(), message);
}

pub fn note(message: impl Display) {
    line(style("note:").for_stderr().cyan().bold(), message);
}

pub fn warn(message: impl Display) {
    line(style("warning:").for_stderr().yellow().bold(), message);
}

pub fn error(message: impl Display) {
    line(style("error:").for_stderr().red().bold(), message);
}

fn line(label: impl Display, message: impl Display) {
    BARS.suspend(|| eprintln!("{label} {}", printable(&message.to_string())));
}

/// Escapes control characters, so that text from a library or an input cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(character),
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') || noun.ends_with("sh") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// A bar over `steps` steps. It is drawn only on a terminal and vanishes when dropped.
pub fn bar(verb: &str, steps: u64) -> ProgressBar {
    progress(ProgressBar::new(steps), verb, "[{bar:25}] {pos}/{len}")
}

/// One line of live text, for work of unknown length.
pub fn spinner(verb: &str) -> ProgressBar {
    progress(ProgressBar::new_spinner(), verb, "{spinner}")
}

fn progress(bar: ProgressBar, verb: &str, gauge: &str) -> ProgressBar {
    let template = ["{prefix:>12.cyan.bold}", gauge, "{wide_msg}"].join(" ");
    let look = ProgressStyle::with_template(&template).unwrap_or(ProgressStyle::default_bar());
    let bar = BARS.add(bar.with_style(look.progress_chars("=> ")).with_prefix(verb.to_owned()));
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}
