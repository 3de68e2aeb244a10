//! Picks the helpers and callbacks that a reproducer uses, from files in which each definition is a paragraph.

use std::collections::BTreeSet;

use super::{CALLBACK_PREFIX, SHORT_PREFIX};
use crate::pattern::pattern;

const HELPERS: &str = include_str!("support.c");

/// The definitions that `body` needs, directly or not, in their own order.
pub fn needed_by(body: &str, callbacks: &str) -> String {
    let mut defined = BTreeSet::new();
    let paragraphs = HELPERS
        .split("\n\n")
        .chain(callbacks.split("\n\n").filter(|it| it.contains(CALLBACK_PREFIX)));
    let named = paragraphs.filter_map(|it| Some((defined_name(it)?, it.trim())));
    let definitions = Vec::from_iter(named.filter(|(name, _)| defined.insert(name.clone())));
    let mut used = identifiers(&pattern!(r"\bmy_").replace_all(body, CALLBACK_PREFIX));
    // The library's allocations through our callbacks count, so they must escape the helpers' macro.
    let calloc = if used.contains("allocations_until_failure") { "(calloc)(" } else { "calloc(" };
    let mut needed = Vec::new();
    for (name, definition) in definitions.iter().rev() {
        if used.contains(name) {
            used.extend(identifiers(definition));
            let gap = if definition.contains('\n') || definition.starts_with("struct") {
                "\n"
            } else {
                ""
            };
            let calloc = if HELPERS.contains(definition) { "calloc(" } else { calloc };
            let definition = definition.replace(CALLBACK_PREFIX, SHORT_PREFIX);
            needed.push(format!(
                "{}\n{gap}",
                pattern!(r"\bcalloc\(").replace_all(&definition, calloc)
            ));
        }
    }
    needed.into_iter().rev().collect()
}

/// The names of the helpers, which no variable may have.
pub fn helper_names() -> impl Iterator<Item = String> {
    HELPERS.split("\n\n").filter_map(defined_name)
}

fn defined_name(paragraph: &str) -> Option<String> {
    let code = without_text(paragraph);
    // A type may be spelled with parentheses, so our own prefix is the surer sign.
    let ours = pattern!(r"\bintelligen_\w+").find(&code).map(|found| found.as_str());
    let outside = pattern!(r"\{[^{}]*\}").replace(&code, " ");
    let first = || Some(pattern!(r"(\w+)\s*[(=\[;]").captures(&outside)?.get(1)?.as_str());
    ours.or_else(first).map(str::to_owned)
}

fn identifiers(code: &str) -> BTreeSet<String> {
    pattern!(r"\w+").find_iter(&without_text(code)).map(|found| found.as_str().to_owned()).collect()
}

fn without_text(code: &str) -> String {
    pattern!(r#""(?:[^"\\]|\\.)*"|(?s)/\*.*?\*/|//[^\n]*"#).replace_all(code, " ").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_callbacks_in_use_are_copied_with_what_they_call() {
        let callbacks = "#include <stdint.h>\n\nsize_t intelligen_read(void *, size_t);\n\n\
                         static int intelligen_on_read(void *b) { return intelligen_read(b, 1); }\n\n\
                         static void intelligen_on_error(void) { intelligen_abandon(); }\n";
        let copied = needed_by("parse(my_read, \"my_error\");", callbacks);
        for wanted in ["} source_files[64];", "static size_t intelligen_read", "int my_read("] {
            assert!(copied.contains(wanted), "{copied}");
        }
        for unwanted in ["error", "intelligen_abandon", "repeat_at", "size_t);"] {
            assert!(!copied.contains(unwanted), "{copied}");
        }
    }
}
