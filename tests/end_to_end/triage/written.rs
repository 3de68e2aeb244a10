//! Calls that a test writes down, and has judged without any fuzzing.

use assert_cmd::Command;
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::project::{Model, Project};
use cargo_intelligen::toolchain::Toolchain;
use cargo_intelligen::triage::{self, Grade, Triage, Verdict};
use serde_json::{Value, json};

use crate::common::Tree;

/// An argument, or with `Failing` the allocation that the call is denied.
pub enum Given<'a> {
    Number(i64),
    Bytes(&'a [u8]),
    Text(&'a str),
    /// What the call at this position has returned.
    Made(usize),
    /// The same as this argument of that call.
    Passed(usize, usize),
    Symbol(&'a str),
    Failing(u64),
}

pub type Calls<'a> = &'a [(&'a str, &'a [Given<'a>])];

pub struct Bench {
    _tree: Tree,
    project: Project,
    model: Model,
    toolchain: Toolchain,
}

impl Bench {
    pub fn of(library: &str) -> Self {
        let tree = Tree::copy_of(&format!("tests/libraries/{library}"));
        let (project, model) = tree.init_without_trial(&[]);
        let toolchain = Toolchain::find().unwrap();
        builder::build(&project, Variant::Address, &toolchain).unwrap();
        let sequence = builder::binary(&project, Variant::Address, "sequence");
        Command::new(sequence).arg("-runs=0").assert().success();
        Self { _tree: tree, project, model, toolchain }
    }

    fn triage(&self) -> Triage<'_> {
        let Self { project, model, toolchain, .. } = self;
        Triage { project, model, toolchain, variant: Variant::Address }
    }

    /// `None` if the calls do not crash.
    pub fn judge(&self, calls: Calls) -> Option<Verdict> {
        let (mut statements, mut positions) = (Vec::<Value>::new(), Vec::<usize>::new());
        let at = |statement: usize| json!({"statement": statement, "offset": 0});
        for (function, given) in calls {
            assert!(self.model.api.function(function).is_some(), "there is no {function}");
            let mut arguments = Vec::new();
            for given in *given {
                let (content, size) = match given {
                    Given::Number(number) => (None, json!(*number as u64)),
                    Given::Made(call) => (None, at(positions[*call])),
                    Given::Passed(call, at) => {
                        (None, statements[positions[*call]]["arguments"][at].clone())
                    }
                    Given::Bytes(bytes) => (Some(*bytes), json!(bytes.len())),
                    Given::Text(text) => (Some(text.as_bytes()), json!(text.len() + 1)),
                    Given::Symbol(expression) => {
                        statements.push(json!({"do": "symbol", "expression": expression}));
                        (None, at(statements.len() - 1))
                    }
                    Given::Failing(nth) => {
                        statements.push(json!({"do": "fail_allocation", "nth": nth}));
                        continue;
                    }
                };
                arguments.push(content.map_or(size.clone(), |_| at(statements.len())));
                statements.extend(content.map(hex::encode).map(
                    |it| json!({"do": "block", "content": it, "size": size, "is_guessed": false}),
                ));
            }
            positions.push(statements.len());
            statements.push(json!({"do": "call", "function": function, "arguments": arguments}));
        }
        let program = serde_json::from_value(json!({"statements": statements})).unwrap();
        self.triage().examine_calls(&program).unwrap()
    }

    /// Checks that each of `bugs` is confirmed as a finding of its own, by its reproducer too.
    pub fn confirm(&self, bugs: &[Calls]) {
        let ids = Vec::from_iter(bugs.iter().map(|calls| {
            let verdict = self.judge(calls).unwrap_or_else(|| panic!("{}", calls[0].0));
            assert!(verdict.is_new, "{:#?}", verdict.finding);
            verdict.finding.id
        }));
        self.triage().complete().unwrap();
        let mut findings = triage::findings(&self.project).unwrap();
        findings.retain(|it| ids.contains(&it.id) && it.grade != Grade::Confirmed);
        let doubts = Vec::from_iter(findings.iter().map(|it| (&it.summary, &it.reason)));
        assert!(doubts.is_empty(), "{doubts:#?}");
    }
}
