//! Status lines and progress bars, in cargo's manner, on stderr.
//!
//! Where no bar can be drawn, a line tells of it whenever nothing has been said for a while.

use std::fmt::Display;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle, WeakProgressBar};

const LONGEST_SILENCE: Duration = Duration::from_secs(10);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static ACTIVITY: LazyLock<Mutex<Activity>> = LazyLock::new(|| {
    std::thread::spawn(break_silences);
    Mutex::new(Activity { last_line: Instant::now(), stage: None, bars: Vec::new(), listeners: 0 })
});

struct Activity {
    last_line: Instant,
    /// The last status: its verb, its message and when it was given.
    stage: Option<(String, String, Instant)>,
    bars: Vec<WeakProgressBar>,
    /// How many [`Reassurance`]s there are.
    listeners: usize,
}

/// While one lasts, a stage that has no bar says now and then that it is still at work.
pub struct Reassurance(());

pub fn reassure() -> Reassurance {
    activity().listeners += 1;
    Reassurance(())
}

impl Drop for Reassurance {
    fn drop(&mut self) {
        activity().listeners -= 1;
    }
}

fn activity() -> MutexGuard<'static, Activity> {
    ACTIVITY.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Activity {
    /// The verb and message for a line, if one is due at `now`.
    fn report(&mut self, now: Instant) -> Option<(String, String)> {
        self.bars.retain(|bar| bar.upgrade().is_some_and(|bar| !bar.is_finished()));
        if now.duration_since(self.last_line) < LONGEST_SILENCE {
            return None;
        }
        let Some(bar) = self.bars.last().and_then(WeakProgressBar::upgrade) else {
            let (verb, message, start) = self.stage.as_ref().filter(|_| self.listeners > 0)?;
            let seconds = now.duration_since(*start).as_secs();
            return Some((verb.clone(), format!("{message} ({seconds} s)")));
        };
        let count = bar.length().map(|length| format!("{}/{length} ", bar.position()));
        let text = count.unwrap_or_default() + bar.message().lines().next().unwrap_or_default();
        let text = console::truncate_str(text.trim(), 100, "...");
        let message = format!("{text} ({} s)", bar.elapsed().as_secs());
        bar.is_hidden().then(|| (bar.prefix(), message.trim_start().to_owned()))
    }
}

fn break_silences() {
    loop {
        std::thread::sleep(LONGEST_SILENCE / 10);
        let report = activity().report(Instant::now());
        if let Some((verb, message)) = report {
            line(style(format!("{verb:>12}")).for_stderr().cyan().bold(), message);
        }
    }
}

pub fn status(verb: &str, message: impl Display) {
    activity().stage = Some((verb.to_owned(), message.to_string(), Instant::now()));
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
    activity().last_line = Instant::now();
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

/// The last line of a log that is being written, for a bar's message.
pub fn latest_line(log: &Path) -> String {
    let read = || -> std::io::Result<Vec<u8>> {
        let (mut file, mut end) = (std::fs::File::open(log)?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(4096)))?;
        file.read_to_end(&mut end).map(|_| end)
    };
    let end = read().unwrap_or_default();
    printable(String::from_utf8_lossy(&end).lines().next_back().unwrap_or_default().trim())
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

/// A bar over `steps` steps. It vanishes when dropped.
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
    activity().bars.push(bar.downgrade());
    bar
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silence_is_broken_by_the_hidden_bar_or_else_by_the_stage() {
        let (start, bar) = (Instant::now(), ProgressBar::hidden().with_prefix("Compiling"));
        bar.set_length(9);
        bar.inc(4);
        let stage = Some(("Analysing".into(), "tiny".into(), start));
        let mut it =
            Activity { last_line: start, stage, bars: vec![bar.downgrade()], listeners: 1 };
        assert_eq!(it.report(start), None);
        let (verb, message) = it.report(start + LONGEST_SILENCE).unwrap();
        assert!(verb == "Compiling" && message.starts_with("4/9 ("), "{verb} {message}");
        drop(bar);
        assert_eq!(it.report(start + LONGEST_SILENCE).unwrap().1, "tiny (10 s)");
        it.listeners = 0;
        assert_eq!(it.report(start + LONGEST_SILENCE), None);
    }
}
