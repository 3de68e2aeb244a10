//! Assertions that fail where the library changes a signature or a layout that a harness uses.

use std::collections::BTreeSet;

use super::c_layer::parameter_types;
use crate::api::{Api, Function, Kind, Record, Signature, Type};

pub const MACROS: &str = r#"/* A harness built on a stale picture of the library would report false bugs. */
#define SAME_FACT(fact, what) _Static_assert(fact, what " has changed; run `cargo intelligen init`");
#define SAME_TYPE(value, ...) __builtin_types_compatible_p(__typeof__(value), __VA_ARGS__)
#define SAME_SIGNATURE(name, result, ...) \
    SAME_FACT(SAME_TYPE(name, __typeof__(result)(__VA_ARGS__)), "the signature of " #name)
#define SAME_CALLBACK(type, result, ...) \
    SAME_FACT(SAME_TYPE(*(type)0, __typeof__(result)(__VA_ARGS__)), "the signature of " #type)
#define SAME_SIZE(type, size) SAME_FACT(sizeof(type) == size, "the size of " #type)
#define SAME_FIELD(type, name, offset, field_type) \
    SAME_FACT(__builtin_offsetof(type, name) == offset && SAME_TYPE(((type *)0)->name, field_type), \
              "the field " #name " of " #type)
"#;

/// One line each. C cannot spell every type that a header has, so some may not compile.
pub fn checks<'a>(api: &'a Api, functions: impl Iterator<Item = &'a Function>) -> Vec<String> {
    let mut checks = Checks { api, lines: BTreeSet::new(), seen: BTreeSet::new() };
    functions.for_each(|it| checks.signature("SAME_SIGNATURE", &it.name, &it.signature));
    Vec::from_iter(checks.lines)
}

struct Checks<'a> {
    api: &'a Api,
    lines: BTreeSet<String>,
    /// The spellings of the types that are done.
    seen: BTreeSet<&'a str>,
}

impl<'a> Checks<'a> {
    fn signature(&mut self, check: &str, subject: &str, signature: &'a Signature) {
        let (result, parameters) = (&signature.result.spelling, parameter_types(signature));
        self.lines.insert(format!("{check}({subject}, {result}, {parameters})"));
        signature.types().for_each(|ty| self.ty(ty));
    }

    /// A signature can keep its spelling while a typedef or a struct in it changes.
    fn ty(&mut self, ty: &'a Type) {
        let spelling = &ty.spelling;
        if !self.seen.insert(spelling) {
            return;
        }
        if let Some(callback) = ty.callback() {
            return self.signature("SAME_CALLBACK", spelling, callback);
        }
        match (&ty.kind, ty.size) {
            (Kind::Pointer(inner) | Kind::Array(inner, _), _) => self.ty(inner),
            (Kind::Record(name), _) => self.record(name),
            (_, Some(size)) if !ty.aliases.is_empty() => {
                self.lines.insert(format!("SAME_SIZE({spelling}, {size})"));
            }
            _ => {}
        }
    }

    fn record(&mut self, name: &str) {
        let Some(Record { is_own: true, size: Some(size), spelling, fields, .. }) =
            self.api.records.get(name)
        else {
            return;
        };
        if !self.lines.insert(format!("SAME_SIZE({spelling}, {size})")) {
            return;
        }
        for field in fields.iter().filter(|it| !it.name.is_empty() && it.width_bits.is_none()) {
            let (name, offset, ty) = (&field.name, field.offset_bits / 8, &field.ty.spelling);
            self.lines.insert(format!("SAME_FIELD({spelling}, {name}, {offset}, {ty})"));
        }
        fields.iter().for_each(|field| self.ty(&field.ty));
    }
}
