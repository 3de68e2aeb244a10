//! The fast labelled set: each kind of crash gets its grade from the right rule, and each misuse its lesson.

use cargo_intelligen::project::Rule;
use cargo_intelligen::triage::{self, Grade, Reach, SURVIVED, Severity};

use super::staged::{Staged, TARGETS};

/// An input, the function of its crash, what reaches it and how bad it is.
const BUGS: &[(&str, &str, Reach, Severity)] = &[
    ("parse:some \"text\" */ and a \\", "parse", Reach::Data, Severity::Read),
    ("parse_checked:!", "parse_checked", Reach::Data, Severity::Abort),
    ("parse_stream:zabcdefghijk", "parse_stream", Reach::Data, Severity::Write),
    ("parse_descriptor:zabcdefghijk", "parse_descriptor", Reach::Data, Severity::Write),
    ("parse_path:zabcdefghijk", "parse_path", Reach::Data, Severity::Write),
    ("parse_callback:zabcdefghijk", "parse_callback", Reach::Data, Severity::Write),
    ("run_job:1+", "run_job", Reach::Data, Severity::Read),
    ("sum_record:R", "sum_record", Reach::Data, Severity::Read),
    ("has_magic:abc", "has_magic", Reach::Data, Severity::Read),
    ("swap:", "swap", Reach::Data, Severity::Read),
    ("reset:", "box_peek", Reach::Calls, Severity::Read),
    ("shade:", "shade", Reach::Calls, Severity::Read),
    ("walk_text:<", "walk_text", Reach::Data, Severity::Read),
    ("walk_last:", "walk_last", Reach::Calls, Severity::Read),
    ("default_is_started:", "default_is_started", Reach::Calls, Severity::Read),
    ("label_length:", "label_length", Reach::Calls, Severity::Null),
    ("pairs_last:", "pairs_last", Reach::Calls, Severity::Read),
    ("tape_take:", "tape_take", Reach::Calls, Severity::Read),
    ("tape_loop_count:", "tape_loop_count", Reach::Calls, Severity::Read),
    ("clock_hour:", "clock_hour", Reach::Calls, Severity::Null),
    ("disc_pop:", "disc_pop", Reach::Calls, Severity::Null),
    ("parcel_note:*", "parcel_note", Reach::Data, Severity::Read),
    ("first_choice:!", "first_choice", Reach::Data, Severity::Read),
    ("hear_name:\x0cmuch too long", "hear_name", Reach::Data, Severity::Write),
    ("check_key:a!", "copy_key", Reach::Data, Severity::Leak),
    ("nest:(", "nest", Reach::Data, Severity::Abort),
    ("forget:x", "forget", Reach::Data, Severity::Leak),
    ("spin_on:a b", "spin_on", Reach::Data, Severity::Hang),
];

/// An input, its grade, the rule that gives it, words of the reason, and the lesson.
type Doubt = (&'static str, Grade, &'static str, &'static str, Option<(&'static str, Rule)>);

fn doubts() -> Vec<Doubt> {
    use Grade::{Misuse, Resource, Unconfirmed};
    let range =
        |function, parameter, min, max| Some((function, Rule::Range { parameter, min, max }));
    let not_null = |function, parameter| Some((function, Rule::NotNull { parameter }));
    let size = |function, bytes| Some((function, Rule::MinimumSize { parameter: 0, bytes }));
    let after =
        |function, first: &str| Some((function, Rule::After { functions: vec![first.into()] }));
    let never = |function, other: &str| {
        Some((function, Rule::NeverAfter { functions: vec![other.into()] }))
    };
    let avoid = |function| Some((function, Rule::Avoid));
    vec![
        ("grow:", Unconfirmed, "unhandled-allocation", "it survived 0", None),
        ("null:", Misuse, "null-argument", "NULL as `text`", not_null("measure", 0)),
        ("asserted_null:", Misuse, "null-argument", "NULL as `box`", not_null("box_set_level", 0)),
        ("load:", Unconfirmed, "null-argument", "NULL as `read`", not_null("load", 0)),
        ("walk_query:e", Misuse, "null-argument", "NULL as `query`", not_null("walk_query", 1)),
        (
            "walk_text:b",
            Unconfirmed,
            "null-argument",
            "`box` of `walk_new`",
            not_null("walk_new", 0),
        ),
        ("null_field:x", Unconfirmed, "null-member", "left `total` NULL", None),
        ("walk_user:u", Unconfirmed, "null-member", "`user` of `walk_set_user`", None),
        ("level:", Misuse, "guessed-number", "1000", range("box_set_level", 1, -2, 22)),
        ("color:", Misuse, "guessed-number", "never checks", range("color", 0, 0, 4)),
        ("steps_to:", Unconfirmed, "guessed-number", "with 1", range("steps_to", 0, 1, 65536)),
        (
            "word_before:a",
            Unconfirmed,
            "guessed-number",
            "passed 250",
            range("word_before", 1, 0, 2),
        ),
        ("shelfDBinitial:", Unconfirmed, "after-last-call", "after `shelfDBrelease`", None),
        ("shelf_copy:", Unconfirmed, "repeated-set-up", "`shelfDBnew` had set up", None),
        ("shuffle:", Unconfirmed, "trusted-caller", "not known to refuse", None),
        ("parcel_weight:ab", Unconfirmed, "trusted-caller", "that nothing had checked", None),
        (
            "token_red:",
            Unconfirmed,
            "unsuited-object",
            "`token_blue`",
            never("token_red", "token_new"),
        ),
        ("badge_width:", Unconfirmed, "blank-object", "after `badge_set_name`", None),
        ("lend_words:", Unconfirmed, "guessed-callback", "owns each word", None),
        ("count_in_arena:", Unconfirmed, "guessed-callback", "did not free", None),
        ("tags_clear:#", Unconfirmed, "guessed-destructor", "`tags_free` in its place", None),
        ("knob_set_u8:", Unconfirmed, "wrong-twin", "`knob_set_u32` in its place", None),
        ("parcel_uninit:a", Unconfirmed, "after-last-call", "which calls it too", None),
        ("atlas_peek:", Unconfirmed, "after-last-call", "own memory", avoid("atlas_drop")),
        ("spot_corners:", Misuse, "guessed-size", "one object as `corners`", None),
        ("count_labels:a", Unconfirmed, "guessed-size", "goes past them", size("count_labels", 11)),
        ("put_short:", Unconfirmed, "guessed-size", "took `n`", size("put_short", 2)),
        ("rope_length:ab", Unconfirmed, "guessed-size", "reaches before it", avoid("rope_length")),
        ("words_color:a", Unconfirmed, "guessed-size", "made up the lengths", None),
        ("disc_tracks:", Unconfirmed, "guessed-state", "such call as `disc_open`", None),
        (
            "tape_spill:",
            Unconfirmed,
            "guessed-size",
            "no room",
            Some(("tape_lend", Rule::MinimumSize { parameter: 1, bytes: 1 })),
        ),
        ("tape_find:x", Unconfirmed, "missing-set-up", "no `tape_start`", None),
        ("note_is_rest:", Misuse, "asserted-precondition", "note->size > 0", None),
        ("tape_feed:", Misuse, "asserted-precondition", "data != NULL", not_null("tape_feed", 0)),
        (
            "tape_load:",
            Misuse,
            "asserted-precondition",
            "size != 0",
            Some(("tape_load", Rule::MinimumSize { parameter: 1, bytes: 1 })),
        ),
        ("count:x", Unconfirmed, "guessed-size", "no terminator", size("count", 1)),
        ("decode_frame:", Unconfirmed, "guessed-size", "320", size("decode_frame", 320)),
        ("fill_frames:", Unconfirmed, "guessed-size", "`frames`", range("fill_frames", 1, 0, 128)),
        ("sum_table:", Unconfirmed, "guessed-size", "200", size("sum_table", 200)),
        ("count_pairs:x", Unconfirmed, "guessed-size", "24", size("count_pairs", 24)),
        ("copy_text:long enough", Unconfirmed, "guessed-size", "`out`", size("copy_text", 12)),
        ("put_row:", Misuse, "guessed-size", "at least 320 bytes", size("put_row", 320)),
        ("planes_columns:", Unconfirmed, "guessed-struct", "left numbers 0", None),
        ("planes_between:", Misuse, "asserted-precondition", "least > 2", None),
        ("log_add:", Misuse, "guessed-struct", "nothing had set up", None),
        ("pair_owner:", Unconfirmed, "enclosing-struct", "reaches before it", avoid("pair_owner")),
        ("twice:", Misuse, "repeated-set-up", "twice", Some(("box_start", Rule::Once))),
        ("walk_init:", Unconfirmed, "repeated-set-up", "`walk_new` had set up", avoid("walk_init")),
        ("queue_top:", Unconfirmed, "missing-set-up", "no `queue_init`", None),
        ("walk_back:", Unconfirmed, "guessed-state", "fare no better", None),
        ("scratch_byte:x", Misuse, "after-failure", "`pitfalls_init` had returned -1", None),
        ("radio_play:", Unconfirmed, "missing-set-up", "that call fails", None),
        ("walk_text:v", Unconfirmed, "missing-set-up", "no `walk_on_visit`", None),
        ("walk_text:l", Unconfirmed, "missing-set-up", "no `walk_set_log`", None),
        (
            "unopened:",
            Unconfirmed,
            "unopened",
            "no `queue_group_open`",
            after("queue_group_close", "queue_group_open"),
        ),
        ("log_finish:", Unconfirmed, "after-last-call", "after `log_finish`", None),
        ("walk_feed:!", Unconfirmed, "after-failure", "had returned 48", None),
        (
            "cell_text:",
            Misuse,
            "wrong-type",
            "`cell_new_text` sets",
            never("cell_text_length", "cell_new_number"),
        ),
        (
            "cell_weigh:",
            Unconfirmed,
            "wrong-type",
            "the fault moves",
            never("cell_weigh", "cell_new_number"),
        ),
        ("ledger_mark:", Unconfirmed, "guessed-size", "far more room", None),
        ("parse_step:e", Unconfirmed, "private-function", "pitfalls.h:", None),
        ("spell:\x05", Unconfirmed, "stated-condition", "must be below 4", None),
        ("freed:", Misuse, "dangling-argument", "`box_free` had freed", None),
        ("linked:", Misuse, "destroyed-too-early", "tied to it", None),
        ("kept:name", Misuse, "destroyed-too-early", "freed `name`", None),
        ("borrowed:", Unconfirmed, "guessed-destructor", "`version`", None),
        ("reserve:", Resource, "large-work", "memory", range("reserve", 0, 0, 4096)),
        ("spin:", Resource, "large-work", "in time", range("spin", 0, 0, 4096)),
        ("quit:q", Resource, "exit", "ends the process", None),
        ("quit_at_once:q", Resource, "exit", "ends the process", None),
    ]
}

#[test]
fn bugs_are_confirmed_once_each_and_nothing_else_is() {
    let (staged, mut wrong) = (Staged::new(), Vec::new());
    for (input, grade, rule, words, lesson) in doubts() {
        let verdict = staged.crash(TARGETS[0], &[input]);
        let finding = &verdict.finding;
        let taught = Vec::from_iter(
            finding.lessons.iter().map(|it| (it.function.as_str(), it.rule.clone())),
        );
        let is_right = (finding.grade, finding.rule.as_str()) == (grade, rule)
            && finding.reason.contains(words)
            && taught == Vec::from_iter(lesson);
        if !verdict.is_new || !is_right {
            wrong.push(format!(
                "{input} {:?} {} {taught:?}: {}",
                finding.grade, finding.rule, finding.reason
            ));
        }
        assert!(finding.lessons.iter().all(|it| it.finding == finding.id));
    }
    for (input, function, reach, severity) in BUGS {
        let verdict = staged.crash(TARGETS[0], &[input]);
        let finding = &verdict.finding;
        let said =
            (finding.function.as_str(), finding.rule.as_str(), finding.reach, finding.severity);
        if !verdict.is_new || said != (function, SURVIVED, Some(*reach), *severity) {
            wrong.push(format!("{input} {said:?}: {}", finding.reason));
        }
        assert_ne!(finding.grade, Grade::Confirmed, "only a reproducer confirms: {finding:#?}");
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    let stateful = staged.crash(TARGETS[0], &["second_time:", "second_time:"]).finding;
    assert_eq!((stateful.grade, stateful.rule.as_str()), (Grade::Unconfirmed, "does-not-repeat"));

    let again = staged.crash(TARGETS[1], &["parse:other data\\"]);
    assert!(!again.is_new);
    assert_eq!(again.finding.targets, TARGETS);

    assert!(!staged.crash(TARGETS[0], &["parcel_height:ab"]).is_new);

    let same_leak = staged.crash(TARGETS[0], &["check_key:\"a!"]);
    assert!(!same_leak.is_new, "{:#?}", same_leak.finding);

    staged.triage().complete().unwrap();
    let findings = triage::findings(&staged.project).unwrap();
    assert_eq!(findings.len(), BUGS.len() + doubts().len() + 1);
    let confirmed = findings.iter().filter(|it| it.grade == Grade::Confirmed);
    let mut bugs = Vec::from_iter(
        BUGS.iter().map(|(_, function, reach, severity)| (reach, severity, *function)),
    );
    bugs.sort_unstable();
    assert!(
        confirmed.map(|it| it.function.as_str()).eq(bugs.iter().map(|it| it.2)),
        "{findings:#?}"
    );
}
