//! Numbers that describe a format. Sizes are packed into their bits, so the code seems to use them as sizes.

use itertools::Itertools;

use super::callee::Slot;
use super::model::{Constant, Values};
use crate::api::Api;
use crate::vocabulary::{Name, hint};

/// Fewer constants than this are no table of formats.
const LEAST_FORMATS: usize = 16;
const MOST_FORMATS: usize = 256;

/// The headers' largest family of formats, where `inferred` would leave out most of them.
pub fn named(api: &Api, slot: &Slot, inferred: &Values) -> Option<(Values, String)> {
    if !matches!(inferred, Values::Range { .. })
        || !slot.name.says(hint::FORMAT)
        || slot.name.is_size()
    {
        return None;
    }
    let family = |name: &str| {
        let words = Name::new(name).words().take(2).map(str::to_owned).collect_vec();
        let at =
            words.iter().position(|it| hint::FORMAT.includes(it) || hint::TYPE.includes(it))?;
        Some(words[..=at].join("_").to_uppercase())
    };
    let members = api.named_integers().filter_map(|(name, value)| Some((family(name)?, value)));
    let families = members.into_group_map().into_iter();
    let (prefix, values) =
        families.max_by_key(|(prefix, values)| (values.len(), prefix.clone()))?;
    let refused = values.iter().filter(|it| !inferred.admits(**it)).count();
    (values.len() >= LEAST_FORMATS && 2 * refused > values.len()).then(|| {
        let formats = values.into_iter().unique().take(MOST_FORMATS).map(Constant::from);
        let evidence = format!("it is named as a format, as are the constants `{prefix}_*`");
        (Values::OneOf(formats.collect()), evidence)
    })
}
