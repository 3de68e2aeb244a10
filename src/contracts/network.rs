//! Functions that use the network. A harness plays the other side, and its replies are input like any other.

use super::callee::Callee;
use super::model::{Argument, Role};
use crate::api::cxx::nothing;
use crate::facts::{Effect, EffectCall};
use crate::vocabulary::{Name, hint};

/// Adds the replies to the `arguments` of a function that opens a socket or looks up a host.
pub fn add_peer(callee: &Callee, arguments: &mut Vec<Argument>) {
    // Deeper than this, the network is a side issue, and the call finds it closed.
    let is_near = |call: &&EffectCall| match call.effect {
        Effect::Network => call.depth <= 10,
        Effect::Lookup => call.depth <= 1,
        _ => false,
    };
    let Some(call) = callee.facts.nearest_effects.iter().find(is_near) else { return };
    for argument in arguments.iter_mut().filter(|it| Name::new(&it.name).suggests(hint::HOST)) {
        if let Role::Text { element: 1, words } = &mut argument.role {
            words.insert(0, b"127.0.0.1".into());
        }
    }
    let evidence = format!("the function leads to `{}`", call.through);
    arguments.push(Argument::required("replies", &nothing(), Role::Replies, evidence));
}
