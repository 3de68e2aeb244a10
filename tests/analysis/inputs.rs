use cargo_intelligen::input::{Encodings, Migration, simplifications};
use cargo_intelligen::shared::input::{self as format, Call, Field, Input, step_id};

/// A stored input of version 1: the payload `hi`, and one call of `parse` with two fields.
const VERSION_1: &[u8] = b"hi\xec\x42\x3b\x42\x09\0\0\0\x02\x01\0x\0\x02\0yz\x11\0\0\0\0IG\x01";

#[test]
fn version_1_inputs_are_still_read_and_written() {
    let input = Input::parse(VERSION_1);
    assert_eq!(input.payload, b"hi");
    let fields: Vec<Field> = input.call(step_id("parse")).each_field().collect();
    assert_eq!(fields, [Field { choice: 2, bytes: b"x" }, Field { choice: 0, bytes: b"yz" }]);
    let mut written = Vec::new();
    format::write(&mut written, input.payload, input.calls());
    assert_eq!(written, VERSION_1);
}

#[test]
fn any_bytes_parse_and_any_payload_survives_being_written() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut bytes = VERSION_1[rng.usize(..4)..].to_vec();
        for _ in 0..rng.usize(..4) {
            let position = rng.usize(..bytes.len());
            bytes[position] = rng.u8(..);
        }
        let input = Input::parse(&bytes);
        let size: usize =
            input.calls().flat_map(Call::each_field).map(|field| field.bytes.len()).sum();
        assert!(size + input.payload.len() <= bytes.len());
        let mut written = Vec::new();
        format::write(&mut written, &bytes, []);
        assert_eq!(Input::parse(&written).payload, bytes);
    }
}

#[test]
fn simpler_inputs_lose_calls_first_and_are_never_longer() {
    let simpler: Vec<Vec<u8>> = simplifications(VERSION_1).collect();
    assert_eq!(simpler[0], b"hi");
    assert!(simpler.iter().all(|input| input.len() < VERSION_1.len()));
}

#[test]
fn migration_moves_fields_that_kept_their_meaning_and_resets_the_others() {
    let encodings = |fields: &[&str]| {
        Encodings::from([(
            "parse".to_owned(),
            fields.iter().map(|field| field.to_string()).collect(),
        )])
    };
    assert!(Migration::between(&encodings(&["a", "b"]), &encodings(&["a", "b"])).is_none());
    let migration = Migration::between(&encodings(&["a", "b"]), &encodings(&["b", "c"])).unwrap();
    let migrated = migration.apply(VERSION_1).unwrap();
    let fields: Vec<Field> = Input::parse(&migrated).call(step_id("parse")).each_field().collect();
    assert_eq!(fields, [Field { choice: 0, bytes: b"yz" }, Field::default()]);
    assert_eq!(migration.apply(b"a sample file"), None);
}
