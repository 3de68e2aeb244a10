//! Each kind of crash gets its grade, and each misuse its lesson.

use cargo_intelligen::project::Rule;
use cargo_intelligen::triage::{self, Grade};

use crate::staged::Staged;

/// An input, and the kind and function of its crash.
const BUGS: [(&str, &str, &str); 12] = [
    ("parse:some \"text\" */ and a \\", "heap-buffer-overflow", "parse"),
    ("parse_checked:!", "assertion-failure", "parse_checked"),
    ("parse_stream:zabcdefghijk", "stack-buffer-overflow", "parse_stream"),
    ("parse_descriptor:zabcdefghijk", "stack-buffer-overflow", "parse_descriptor"),
    ("parse_path:zabcdefghijk", "stack-buffer-overflow", "parse_path"),
    ("parse_callback:zabcdefghijk", "stack-buffer-overflow", "parse_callback"),
    ("run_job:1+", "heap-buffer-overflow", "run_job"),
    ("sum_record:R", "heap-buffer-overflow", "sum_record"),
    ("swap:", "heap-buffer-overflow", "swap"),
    ("reset:", "heap-use-after-free", "box_peek"),
    ("grow:", "segv", "box_grow"),
    ("shade:", "global-buffer-overflow", "shade"),
];

/// An input, its grade, words of the reason, and the lesson.
type Excuse = (&'static str, Grade, &'static str, Option<(&'static str, Rule)>);

const MODEST: Rule = Rule::Range { parameter: 0, min: 0, max: 4096 };
const EXCUSES: [Excuse; 42] = [
    ("null:", Grade::Misuse, "NULL as `text`", Some(("measure", Rule::NotNull { parameter: 0 }))),
    (
        "asserted_null:",
        Grade::Misuse,
        "NULL as `box`",
        Some(("box_set_level", Rule::NotNull { parameter: 0 })),
    ),
    ("null_field:x", Grade::Misuse, "`total` of `struct job`", Some(("run_job", Rule::Avoid))),
    (
        "level:",
        Grade::Misuse,
        "1000",
        Some(("box_set_level", Rule::Range { parameter: 1, min: -2, max: 22 })),
    ),
    ("twice:", Grade::Misuse, "twice", Some(("box_start", Rule::Once))),
    (
        "color:",
        Grade::Misuse,
        "unchecked",
        Some(("color", Rule::Range { parameter: 0, min: 0, max: 4 })),
    ),
    (
        "decode_frame:",
        Grade::Misuse,
        "320",
        Some(("decode_frame", Rule::MinimumSize { parameter: 0, bytes: 320 })),
    ),
    (
        "copy_text:long enough",
        Grade::Unconfirmed,
        "depends on the data",
        Some(("copy_text", Rule::Avoid)),
    ),
    ("queue_push:", Grade::Misuse, "not been through `queue_init`", None),
    ("sum_pairs:", Grade::Misuse, "two ends", Some(("sum_pairs", Rule::Avoid))),
    ("count:x", Grade::Unconfirmed, "COUNT_NULL_TERMINATED", None),
    ("queue_top:", Grade::Unconfirmed, "had not called `queue_init`", None),
    ("unopened:", Grade::Unconfirmed, "no `queue_group_open`", None),
    ("log_finish:", Grade::Unconfirmed, "last call allowed", None),
    ("load:", Grade::Unconfirmed, "NULL as `read`", Some(("load", Rule::NotNull { parameter: 0 }))),
    (
        "walk_text:b",
        Grade::Unconfirmed,
        "keeps and `walk_text` uses",
        Some(("walk_new", Rule::NotNull { parameter: 0 })),
    ),
    ("walk_text:v", Grade::Unconfirmed, "those of `walk_on_visit`", None),
    ("walk_text:<", Grade::Unconfirmed, "own sample files", None),
    ("walk_user:u", Grade::Unconfirmed, "made up for `user`", Some(("walk_set_user", Rule::Avoid))),
    ("walk_init:", Grade::Unconfirmed, "already set up", Some(("walk_init", Rule::Avoid))),
    ("walk_last:", Grade::Unconfirmed, "no call but constructors", None),
    (
        "count_pairs:x",
        Grade::Misuse,
        "needs 24",
        Some(("count_pairs", Rule::MinimumSize { parameter: 0, bytes: 24 })),
    ),
    ("put_row:", Grade::Unconfirmed, "stand for a default", None),
    ("skip_glyphs:a^b", Grade::Unconfirmed, "units larger than a byte", None),
    ("pair_owner:", Grade::Unconfirmed, "of a larger struct", Some(("pair_owner", Rule::Avoid))),
    (
        "walk_query:e",
        Grade::Unconfirmed,
        "checks in some places",
        Some(("walk_query", Rule::NotNull { parameter: 1 })),
    ),
    ("job_count:j", Grade::Unconfirmed, "meant to set `total`", None),
    (
        "sum_table:",
        Grade::Misuse,
        "needs 200",
        Some(("sum_table", Rule::MinimumSize { parameter: 0, bytes: 200 })),
    ),
    ("spell:\x05", Grade::Unconfirmed, "must be below 4", None),
    ("walk_feed:!", Grade::Unconfirmed, "returned `WALK_ENOMEM`", None),
    ("default_is_started:", Grade::Unconfirmed, "the library's default", None),
    ("parse_step:e", Grade::Unconfirmed, "a step of `parse`", None),
    ("freed:", Grade::Misuse, "`box_free` had freed", None),
    ("linked:", Grade::Misuse, "still referred", Some(("box_refer", Rule::Avoid))),
    ("kept:name", Grade::Misuse, "keeps `name`", Some(("box_keep", Rule::Avoid))),
    ("borrowed:", Grade::Misuse, "borrowed", None),
    ("unfreed:", Grade::Misuse, "never gave", None),
    ("reserve:", Grade::Resource, "memory", Some(("reserve", MODEST))),
    ("spin:", Grade::Resource, "in time", Some(("spin", MODEST))),
    ("nest:(", Grade::Resource, "stack", None),
    ("quit:q", Grade::Resource, "ends the process", None),
    ("forget:x", Grade::Resource, "during `forget`", None),
];

#[test]
fn bugs_are_confirmed_once_each_and_nothing_else_is() {
    let staged = Staged::new();
    for sample in ["<a", "<b", "<c"] {
        staged.tree.write(&format!("fuzz/corpus/first/seed-{}", &sample[1..]), sample);
    }
    for (input, kind, function) in BUGS {
        let verdict = staged.crash("first", &[input]);
        let finding = &verdict.finding;
        assert_eq!(
            (finding.kind.as_str(), finding.function.as_str()),
            (kind, function),
            "{finding:#?}"
        );
        assert!(verdict.is_new && verdict.lessons.is_empty(), "{finding:#?}");
        assert_eq!(finding.grade, Grade::Unconfirmed, "only a reproducer confirms: {finding:#?}");
    }
    for (input, grade, words, lesson) in EXCUSES {
        let verdict = staged.crash("first", &[input]);
        let finding = &verdict.finding;
        assert!(
            verdict.is_new && finding.grade == grade && finding.reason.contains(words),
            "{input} {finding:#?}"
        );
        let taught: Vec<_> =
            verdict.lessons.iter().map(|it| (it.function.as_str(), it.rule.clone())).collect();
        assert_eq!(taught, Vec::from_iter(lesson), "{input}");
        assert!(verdict.lessons.iter().all(|it| staged.project.lessons().unwrap().contains(it)));
    }
    let stateful = staged.crash("first", &["second_time:", "second_time:"]).finding;
    assert!(
        stateful.grade == Grade::Unconfirmed && stateful.reason.contains("does not repeat"),
        "{stateful:#?}"
    );

    let again = staged.crash("second", &["parse:other data\\"]);
    assert!(!again.is_new);
    assert_eq!(again.finding.targets, ["first", "second"]);

    staged.triage().finish().unwrap();
    let findings = triage::findings(&staged.project).unwrap();
    assert_eq!(findings.len(), BUGS.len() + EXCUSES.len() + 1);
    let confirmed = findings.iter().filter(|it| it.grade == Grade::Confirmed);
    let mut bugs = BUGS.map(|(_, _, function)| function);
    bugs.sort_unstable();
    assert_eq!(confirmed.map(|it| it.function.as_str()).collect::<Vec<_>>(), bugs, "{findings:#?}");
}
