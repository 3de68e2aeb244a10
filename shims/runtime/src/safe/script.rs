//! Writes an input's calls into the trace as Rust, each line before it runs. Without a trace, nothing here does anything.

use intelligen_shared::program::{Event, Rust};

use super::Step;
use super::arguments::{Passing, Variable};
use crate::trace;

#[derive(Default)]
pub(super) struct Script {
    variables: usize,
    pattern: String,
}

fn write(line: impl FnOnce() -> Rust) {
    if trace::is_on() {
        trace::event(Event::Rust { line: line() });
    }
}

impl Script {
    /// Each ends in a number of its own, by which the tool knows it.
    fn fresh(&mut self, hint: &str) -> String {
        self.variables += 1;
        format!("{hint}_{}", self.variables)
    }

    /// Gives what stands for the data: its variable, or a number's own text.
    pub fn data(
        &mut self,
        hint: &str,
        is_inline: bool,
        literal: impl FnOnce() -> String,
    ) -> String {
        match trace::is_on() {
            false => String::new(),
            true if is_inline => literal(),
            true => {
                let variable = self.fresh(hint);
                write(|| Rust::Let { variable: variable.clone(), value: literal() });
                variable
            }
        }
    }

    pub fn keep(&self, variable: &str) {
        write(|| Rust::Keep { variable: variable.into() });
    }

    pub fn read(&self, variable: &str) {
        write(|| Rust::Read { variable: variable.into() });
    }

    pub fn drop(&self, variable: &str) {
        write(|| Rust::Drop { variable: variable.into() });
    }

    pub fn call(&self, step: &Step, arguments: &[Variable]) {
        write(|| Rust::Call { step: step.name.into(), code: with_arguments(step, arguments) });
    }

    pub fn pattern(&mut self, text: &str) {
        if trace::is_on() {
            self.pattern += text;
        }
    }

    /// Adds a variable to the pattern, named after its type.
    pub fn bind(&mut self, type_name: &str) -> String {
        if !trace::is_on() {
            return String::new();
        }
        let own = type_name.split('<').next().and_then(|it| it.rsplit("::").next());
        let variable = self.fresh(&own.unwrap_or_default().to_lowercase());
        self.pattern += &variable;
        variable
    }

    pub fn end_call(&mut self) {
        write(|| Rust::Result { pattern: std::mem::take(&mut self.pattern) });
    }
}

/// The step's code, with each parameter replaced by its argument.
fn with_arguments(step: &Step, arguments: &[Variable]) -> String {
    let code = Vec::from_iter(step.code.split_whitespace()).join(" ");
    let is_word = |it: &u8| it.is_ascii_alphanumeric() || *it == b'_' || !it.is_ascii();
    let (mut text, mut start) = (String::new(), 0);
    for part in code.as_bytes().chunk_by(|one, next| is_word(one) == is_word(next)) {
        let (before, word, after) =
            (&code[..start], &code[start..start + part.len()], &code[start + part.len()..]);
        start += part.len();
        let is_member = before.ends_with("::") || before.ends_with('.') && !before.ends_with("..");
        let found = step.parameters.iter().zip(arguments).find(|((name, _), _)| *name == word);
        let Some(((_, parameter), argument)) =
            found.filter(|_| !is_member && !after.starts_with(':'))
        else {
            text += word;
            continue;
        };
        if let (Passing::Borrowed { is_mutable, .. }, false) =
            (parameter.passing, after.starts_with('.'))
        {
            text += if is_mutable { "&mut " } else { "&" };
            text += if argument.is_reference { "*" } else { "" };
        }
        text += &argument.name;
    }
    text
}
