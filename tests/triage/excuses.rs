//! No rule excuses a plain bug, and no check blames correct code.

use crate::written::Bench;
use crate::written::Given::{Bytes, Failing, Made, Number, Text};

#[test]
fn bugs_that_look_like_a_callers_mistake_are_confirmed() {
    let mut amount = [0; 16];
    amount[9] = 1;
    let add = ("names_add", &[Made(0), Text("a")][..]);
    let append = ("list_add_end", &[Made(0), Number(1)][..]);
    let write = ("sheet_write", &[Made(0), Made(1), Text("a")][..]);
    Bench::of("slips").confirm(&[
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
        &[("spell", &[Bytes(&amount), Bytes(&[0; 16])])],
        &[("label", &[Failing(2), Number(1)])],
        &[("peek_checked", &[Bytes(b"a!b"), Number(3)])],
    ]);
}

#[test]
fn a_property_allows_for_order_levels_and_refusals_and_sees_past_a_status() {
    let bench = Bench::of("sound");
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
