//! Functions that a harness should not call at all.

use super::model::{Contract, Role};
use super::subject::Callee;
use crate::facts::{Effect, Holders};

/// Functions with less code than this behind them exist for what they do directly.
const SMALL: u64 = 200;

/// Why calling it is pointless or harmful, unless the user asks for it by name.
pub fn objection(callee: &Callee, contract: &Contract) -> Option<String> {
    if callee.facts.never_returns {
        return Some("it never returns".into());
    }
    if let Some(call) = &callee.facts.nearest_effect {
        // Deeper than this, the effect is a side issue, which the fence takes care of.
        let (deepest, purpose) = match call.effect {
            Effect::Network => (6, "it uses the network"),
            Effect::Process => (2, "it starts, signals or changes a process"),
            Effect::FileSystem => (1, "it changes the file system"),
            Effect::Blocking => (2, "it waits for events"),
        };
        if call.depth <= deepest {
            return Some(format!("{purpose} (through `{}`)", call.through));
        }
    }
    let ownership = &callee.facts.ownership;
    let is_kept = |index: usize| {
        let is_data = contract.arguments[index].role.carries_data() > 0
            && callee.slots[index].now(crate::facts::Use::READ)
            || callee.facts.priority >= SMALL;
        let is_shared = matches!(contract.arguments[index].role, Role::Struct { .. })
            && callee.shared_with(index).has(Holders::GLOBAL);
        !is_data
            && (callee.slots[index].sets_global
                || callee.kept_by(index).has(Holders::GLOBAL)
                || is_shared)
    };
    let is_teardown = callee.slots.is_empty()
        && ownership.changes.has(Holders::GLOBAL)
        && callee.name.mentions(super::names::ENDINGS);
    let gives_object = contract.products().iter().any(|(_, product)| product.kind().is_some());
    let is_setter = (0..callee.slots.len()).any(is_kept)
        && !gives_object
        && contract.data_argument().is_none_or(|_| {
            callee.facts.priority < SMALL && !contract.function.signature.result.is_pointer()
        });
    (!contract.is_setup && (is_teardown || is_setter && !contract.is_lazy())).then(|| {
        "it changes state that is global to the process, so one input would affect the next".into()
    })
}

pub fn is_setup(callee: &Callee) -> bool {
    let is_named_so = callee.name.has(&["init", "initialize", "initialise", "startup", "setup"]);
    let is_plain = callee.slots.iter().all(|slot| slot.ty.is_integer())
        && !callee.declared.signature.result.is_pointer();
    is_named_so && is_plain && callee.facts.ownership.changes.has(Holders::GLOBAL)
}
