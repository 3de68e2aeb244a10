//! No rule excuses a plain bug, and no check blames correct code.

use super::written::Given::{Bytes, Failing, Made, Number, Passed, Symbol, Text};
use super::written::{Bench, Calls};

#[test]
fn bugs_that_look_like_a_callers_mistake_are_confirmed() {
    let mut amount = [0; 16];
    amount[9] = 1;
    let add = ("names_add", &[Made(0), Text("a")][..]);
    let append = ("list_add_end", &[Made(0), Number(1)][..]);
    let write = ("sheet_write", &[Made(0), Made(1), Text("a")][..]);
    let (tray, shrink) = (("tray_new", &[][..]), ("tray_shrink", &[Made(0)][..]));
    let bench = Bench::of("slips");
    bench.confirm(&[
        &[("count_records", &[Bytes(b"T\x05"), Number(2)])],
        &[("sum_fields", &[Bytes(b"a\\"), Number(2)])],
        &[("parity", &[Number(-5)])],
        &[("median", &[Bytes(&[1; 80]), Number(20)])],
        &[("greet", &[Text("a name that is much too long")])],
        &[
            ("meter_new", &[]),
            ("meter_set_level", &[Made(0), Number(8)]),
            ("meter_hit", &[Made(0)]),
        ],
        &[("names_new", &[]), add, add, add],
        &[("list_new", &[]), append, ("list_drop_first", &[Made(0)]), append],
        &[("sheet_new", &[]), ("sheet_grow", &[Made(0)]), write, write, ("sheet_free", &[Made(0)])],
        &[
            ("card_new", &[Text("a")]),
            ("card_copy", &[Made(0)]),
            ("card_free", &[Made(1)]),
            ("card_free", &[Made(0)]),
        ],
        &[
            ("bundle_open", &[Bytes(b"!"), Number(1)]),
            ("bundle_next", &[Made(0), Bytes(&[0; 16])]),
            ("part_last", &[Passed(1, 1)]),
        ],
        &[("bundle_open", &[Bytes(b"@"), Number(1)]), ("bundle_next", &[Made(0), Bytes(&[0; 16])])],
        &[("spell", &[Bytes(&amount), Bytes(&[0; 16])])],
        &[("label", &[Failing(2), Number(1)])],
        &[("peek_checked", &[Bytes(b"a!b"), Number(3)])],
        &[("welcome", &[Bytes(&[0; 16])])],
        &[("count_matches", &[Symbol("intelligen_on_count_matches_match_true")])],
        &[("memo_new", &[]), ("memo_copy", &[Made(0)]), ("memo_merge", &[Made(0), Made(1)])],
        &[("underline", &[Number(0), Bytes(&[0; 4]), Number(4)])],
        &[("count_ties", &[Symbol("intelligen_on_count_ties_compare_by_key")])],
        &[("page_sum", &[Number(-1), Number(4)])],
        &[tray, shrink, ("tray_put", &[Made(0), Number(1)])],
    ]);
    let again = bench.judge(&[tray, shrink, ("tray_fill", &[Made(0), Number(1)])]).unwrap();
    assert_eq!((again.is_new, again.finding.function.as_str()), (false, "tray_put"));
}

#[test]
fn correct_code_is_not_blamed() {
    let bench = Bench::of("sound");
    a_property_allows_for_order_levels_and_refusals_and_sees_past_a_status(&bench);
    what_a_comment_or_an_idiom_rules_out_is_the_callers_fault(&bench);
}

fn what_a_comment_or_an_idiom_rules_out_is_the_callers_fault(bench: &Bench) {
    let (new, push) = (("stack_new", &[][..]), ("stack_push", &[Made(0), Number(1)][..]));
    let (clear, next) = (("stack_clear", &[Made(0)][..]), ("stack_iter_next", &[Made(2)][..]));
    let unlink = ("link_del", &[Passed(0, 0)][..]);
    let frees = [Symbol("intelligen_on_pouch_new_destroy_that_frees"), Bytes(b"a")];
    let cases: [(&str, Calls); 15] = [
        ("stated-condition", &[new, push, clear, ("stack_top", &[Made(0)])]),
        (
            "stated-condition",
            &[new, push, ("stack_commit", &[Made(0), Number(1)]), ("stack_sum", &[Made(0)])],
        ),
        ("stale-view", &[new, push, ("stack_iter_new", &[Made(0)]), next, clear, next]),
        (
            "empty-view",
            &[new, push, ("stack_iter_new", &[Made(0)]), ("stack_iter_remove", &[Made(2)])],
        ),
        (
            "stale-view",
            &[
                new,
                push,
                ("stack_cursor_init", &[Bytes(&[0; 8]), Made(0)]),
                push,
                ("stack_cursor_get", &[Passed(2, 0)]),
            ],
        ),
        (
            "guessed-callback",
            &[
                ("pouch_new", &frees),
                ("pouch_copy", &[Made(0)]),
                ("pouch_free", &[Made(0)]),
                ("pouch_free", &[Made(1)]),
            ],
        ),
        ("guessed-size", &[("fill_digits", &[Bytes(&[0; 4]), Number(4)])]),
        ("stated-condition", &[("swap_pairs", &[Bytes(b"abc"), Number(3)])]),
        ("guessed-number", &[("last_of_key", &[Bytes(b"ab"), Number(2)])]),
        ("guessed-size", &[("sum_pixels", &[Bytes(b"abcd"), Number(4)])]),
        ("after-last-call", &[("link_init", &[Bytes(&[0; 16])]), unlink, unlink]),
        // The call that a repair adds is refused.
        ("unopened", &[("batch_new", &[]), ("batch_end", &[Made(0)])]),
        (
            "missing-set-up",
            &[
                ("batch_new", &[]),
                ("batch_begin", &[Made(0), Text("a")]),
                ("batch_kind", &[Made(0)]),
            ],
        ),
        (
            "guessed-callback",
            &[
                ("feed_new", &[]),
                (
                    "feed_set_teardown",
                    &[Made(0), Symbol("intelligen_on_feed_set_teardown_teardown")],
                ),
                ("feed_free", &[Made(0)]),
            ],
        ),
        // It does not bear a count that is merely too large either.
        ("guessed-number", &[("last_of_ramp", &[Number(-1)])]),
    ];
    for (rule, calls) in cases {
        let verdict = bench.judge(calls).unwrap();
        assert_eq!(verdict.rule, rule, "{}", verdict.reason);
    }
    assert!(bench.judge(&[("first_word", &[Text("abc")])]).is_none());
}

fn a_property_allows_for_order_levels_and_refusals_and_sees_past_a_status(bench: &Bench) {
    let reprint = "round_trip_keys_print_and_keys_parse";
    let at_level_6 = [Bytes(b"abc"), Number(3), Number(6)];
    for check in [
        (reprint, &[Bytes(b"aZ"), Number(2)][..]),
        (reprint, &[Bytes(b"#"), Number(1)]),
        ("round_trip_pad_compress_and_pad_decompress", &at_level_6),
        ("bound_pad_compress_and_pad_compress_bound", &at_level_6),
        ("round_trip_frame_encode_and_frame_decode", &[Bytes(&[1; 400]), Number(400)]),
    ] {
        let finding = bench.judge(&[check]).map(|it| it.finding);
        assert!(finding.is_none(), "{finding:#?}");
    }
    bench.confirm(&[&[("round_trip_tilde_escape_and_tilde_unescape", &[Bytes(b"~a"), Number(2)])]]);
}
