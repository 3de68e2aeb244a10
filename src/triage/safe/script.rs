//! What a safe API's harness did, as a test in Rust.

use itertools::Itertools;

use crate::pattern::pattern;
use crate::shared::program::Rust;

const READ: &str = "
/// Reads all that `value` points to.
fn read(value: &impl std::hash::Hash) {
    let mut hasher = std::hash::DefaultHasher::new();
    value.hash(&mut hasher);
    std::hint::black_box(hasher);
}
";

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub lines: Vec<Rust>,
}

/// One way to write the test.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Form {
    /// Data is dropped right after its call, as in the harness.
    pub drops_data: bool,
    /// What stays borrowed is leaked, so that it outlives every borrower.
    pub leaks_lenders: bool,
}

/// A call that has given something or has borrowed two things, and so may have left one depending on the other.
struct Link<'a> {
    at: usize,
    step: &'a str,
    variables: Vec<&'a str>,
}

fn variables(code: &str) -> impl Iterator<Item = &str> {
    pattern!(r"\b[a-z]\w*_\d+\b").find_iter(code).map(|it| it.as_str())
}

/// Whether `code` does more with the variable than look at it.
fn changes(code: &str, variable: &str) -> bool {
    let uses =
        pattern!(r"(&mut \*?|&\*?)?\b([a-z]\w*_\d+)\b(\.as_mut|\.\w+ = |\.)?").captures_iter(code);
    uses.filter(|it| it[2] == *variable).any(|it| match (it.get(1), it.get(3)) {
        (Some(borrow), _) => borrow.as_str().contains("mut"),
        (None, member) => member.is_none_or(|it| it.as_str() != "."),
    })
}

impl Script {
    pub fn last_step(&self) -> Option<&str> {
        self.lines.iter().rev().find_map(|it| {
            if let Rust::Call { step, .. } = it { Some(step.as_str()) } else { None }
        })
    }

    /// After a use of freed memory, the step that lacks a lifetime: the latest that has linked two values, one of which
    /// was then dropped or changed. The script must have been shrunk, and `freeing` is the step that freed the memory.
    pub fn suspect<'a>(&'a self, freeing: Option<&'a str>) -> Option<&'a str> {
        let is_disturbed = |link: &&Link| {
            self.lines[link.at + 1..].iter().any(|line| match line {
                Rust::Drop { variable } => link.variables.contains(&variable.as_str()),
                Rust::Call { code, .. } => link.variables.iter().any(|it| changes(code, it)),
                _ => false,
            })
        };
        let links = self.links();
        let others = || links.iter().rev().filter(|it| Some(it.step) != freeing);
        others()
            .find(is_disturbed)
            .or(others().next())
            .map(|it| it.step)
            .or(freeing)
            .or(self.last_step())
    }

    fn links(&self) -> Vec<Link<'_>> {
        let is_data = |name: &&str| {
            self.lines.iter().any(|it| matches!(it, Rust::Let { variable, .. } if variable == name))
        };
        let calls =
            self.lines.iter().tuple_windows().enumerate().filter_map(|(at, pair)| match pair {
                (Rust::Call { step, code }, Rust::Result { pattern }) => {
                    let taken = Vec::from_iter(variables(code).filter(|it| !is_data(it)));
                    let all = [&taken[..], &Vec::from_iter(variables(pattern))].concat();
                    (!taken.is_empty() && all.len() > 1).then_some(Link {
                        at,
                        step,
                        variables: all,
                    })
                }
                _ => None,
            });
        calls.collect()
    }

    pub fn statements(&self, form: Form) -> Vec<String> {
        let (mut statements, mut leaked) = (Vec::new(), Vec::<&str>::new());
        for (at, line) in self.lines.iter().enumerate() {
            let later = &self.lines[at + 1..];
            let in_later_call = |wanted: &dyn Fn(&str) -> bool| {
                later.iter().any(|it| matches!(it, Rust::Call { code, .. } if wanted(code)))
            };
            let declared = |variable: &str| {
                let borrows = [
                    format!("&mut {variable}"),
                    format!("{variable}.as_mut"),
                    format!("{variable}.spare"),
                ];
                let is_set = |code: &str| code.starts_with(&format!("{variable}."));
                let is_mutable = in_later_call(&|code| {
                    is_set(code) || borrows.iter().any(|it| code.contains(it))
                });
                if is_mutable { format!("mut {variable}") } else { variable.to_owned() }
            };
            let is_object = |name: &String| {
                self.lines.iter().any(|it| matches!(it, Rust::Result { pattern } if variables(pattern).contains(&name.as_str())))
            };
            statements.push(match line {
                Rust::Let { variable, value } => format!("let {} = {value};", declared(variable)),
                Rust::Keep { variable } if form.leaks_lenders => {
                    leaked.push(variable);
                    format!("let {variable} = Box::leak(Box::new({variable}));")
                }
                Rust::Read { variable } if later.is_empty() => format!("read(&{variable});"),
                Rust::Drop { variable }
                    if later.is_empty() || form.drops_data || is_object(variable) =>
                {
                    format!("drop({variable});")
                }
                Rust::Call { code, .. } => {
                    let code =
                        pattern!(r"if true \{ ([^{}]*) \} else \{ None \}").replace_all(code, "$1");
                    let code = pattern!(r"(&(?:mut )?)(\w+)\b([^.]|$)").replace_all(
                        &code,
                        |found: &regex::Captures| {
                            format!(
                                "{}{}{}{}",
                                &found[1],
                                if leaked.contains(&&found[2]) { "*" } else { "" },
                                &found[2],
                                &found[3]
                            )
                        },
                    );
                    match later.first() {
                        Some(Rust::Result { pattern }) if variables(pattern).next().is_some() => {
                            let is_refutable = pattern!(r"[A-Z]\w*\(").is_match(pattern);
                            let pattern = pattern!(r"\b[a-z]\w*_\d+\b")
                                .replace_all(pattern, |found: &regex::Captures| {
                                    declared(&found[0])
                                });
                            format!(
                                "let {pattern} = {code}{};",
                                if is_refutable { " else { return }" } else { "" }
                            )
                        }
                        _ => format!("let _ = {code};"),
                    }
                }
                _ => continue,
            });
        }
        statements
    }

    /// A file with one test of this name.
    pub fn test(&self, name: &str, form: Form) -> String {
        let body = String::from_iter(self.statements(form).iter().map(|it| format!("    {it}\n")));
        let helper = if matches!(self.lines.last(), Some(Rust::Read { .. })) { READ } else { "" };
        format!("#![forbid(unsafe_code)]\n\n#[test]\nfn {name}() {{\n{body}}}\n{helper}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line is `pattern = step code`, `let name`, `keep name`, `drop name` or `read name`.
    fn script(text: &str) -> Script {
        let line = |text: &str| match text
            .trim()
            .split_once(' ')
            .map(|(verb, rest)| (verb, rest.to_owned()))
            .unwrap()
        {
            ("let", variable) => vec![Rust::Let { variable, value: "vec![1]".into() }],
            ("keep", variable) => vec![Rust::Keep { variable }],
            ("drop", variable) => vec![Rust::Drop { variable }],
            ("read", variable) => vec![Rust::Read { variable }],
            (pattern, rest) => {
                let (step, code) = rest[2..].split_once(' ').unwrap();
                vec![
                    Rust::Call { step: step.into(), code: code.into() },
                    Rust::Result { pattern: pattern.into() },
                ]
            }
        };
        Script { lines: text.lines().flat_map(line).collect() }
    }

    #[test]
    fn the_suspect_is_the_call_that_has_let_a_borrow_go_however_the_memory_is_freed() {
        let start = "builder_1 = builder new()\ndoc_2 = build build(&builder_1)\ncursor_3 = cursor cursor(&doc_2)\nitem_4 = next next(&cursor_3)\n";
        assert_eq!(script(&format!("{start}drop doc_2")).suspect(None), Some("cursor"));
        assert_eq!(
            script(&format!("{start}old_5 = replace replace(&mut doc_2)")).suspect(Some("replace")),
            Some("cursor")
        );
        assert_eq!(
            script("doc_1 = new new()\n_ = close close(&doc_1)\ndrop doc_1").suspect(Some("close")),
            Some("close")
        );
    }

    #[test]
    fn a_test_takes_results_apart_and_can_leak_what_stays_borrowed() {
        let script = script(
            "let data_1\nkeep data_1\nOk(doc_2) = new new(&data_1)\nresult_3 = text text(&mut doc_2)\nread result_3\ndrop doc_2\nread result_3",
        );
        assert_eq!(
            script.statements(Form { leaks_lenders: true, drops_data: false }),
            [
                "let data_1 = vec![1];",
                "let data_1 = Box::leak(Box::new(data_1));",
                "let Ok(mut doc_2) = new(&*data_1) else { return };",
                "let result_3 = text(&mut doc_2);",
                "drop(doc_2);",
                "read(&result_3);"
            ]
        );
    }
}
