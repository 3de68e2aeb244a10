//! Strings that name a file, though the function does not hand them straight to the C library.

use super::callee::{Callee, Slot};
use crate::api::{Api, Kind};
use crate::facts::{Facts, Use};
use crate::vocabulary::{Name, hint};

/// Through members nearly any text may reach `fopen`, so a name has to agree.
pub fn mark(callees: &mut [Callee], api: &Api, facts: &Facts) {
    let mut fields = api.records.values().filter(|it| it.is_own).flat_map(|it| &it.fields);
    let opens_by_callback =
        fields.any(|it| it.ty.callback().is_some() && Name::new(&it.name).says(hint::OPENS));
    let is_text = |slot: &Slot| slot.ty.pointee().is_some_and(|it| it.kind == Kind::Char);
    for Callee { name, slots, index, .. } in callees {
        let is_opener = name.says(hint::OPENS);
        let is_only_text = slots.iter().filter(|it| is_text(it)).count() == 1;
        let has_length = slots.iter().any(|it| it.name.is_length());
        for slot in slots.iter_mut().filter(|it| is_text(it)) {
            let is_named_so = slot.name.suggests(hint::PATH);
            let is_implied = is_only_text && !has_length && (is_opener || name.says(hint::PATH));
            // We lose track of text in a C++ string.
            let is_opened_in_cxx = || {
                let reaches = |words: &[&str]| {
                    facts.reaches_symbol(*index, |it| words.iter().any(|word| it.contains(word)))
                };
                reaches(&["basic_string"]) && reaches(&["basic_filebuf", "fstream", "fopen"])
            };
            if slot.name.says(hint::FILE_NAME) && is_implied && is_opened_in_cxx()
                || slot.code.may_be_opened && (is_named_so || is_implied)
                || opens_by_callback && is_opener && is_named_so && !slot.now(Use::READ)
            {
                slot.usage.now |= Use::PATH;
            }
        }
    }
}
