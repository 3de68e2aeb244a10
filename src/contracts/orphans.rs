//! Roles and links that refer to a sibling whose own role has been replaced.

use super::model::*;

/// The sibling that it measures, or is a position in.
pub fn referent(role: &Role) -> Option<usize> {
    match role {
        Role::Index { of, .. } | Role::Inside { of } | Role::Start { of } => Some(*of),
        _ => role.measured(),
    }
}

pub fn is_measurable(role: &Role) -> bool {
    matches!(
        role,
        Role::Advancing { .. }
            | Role::Buffer { .. }
            | Role::Output { .. }
            | Role::Text { .. }
            | Role::Strings
            | Role::Fixed { .. }
            | Role::Huge { .. }
    )
}

pub fn unbind(siblings: &mut [Argument]) {
    for index in 0..siblings.len() {
        if let Role::Setting { of, .. } = siblings[index].role
            && !matches!(siblings[of].role, Role::Number(_))
        {
            siblings[index].role = Role::Null;
        }
        let has_size = |role: &Role| is_measurable(role) || matches!(role, Role::SpareRoom { .. });
        if referent(&siblings[index].role).is_some_and(|of| !has_size(&siblings[of].role)) {
            let argument = &mut siblings[index];
            argument.role =
                if argument.ty.is_pointer() { Role::Null } else { Role::Number(Values::only(0)) };
        }
    }
}

/// Drops what referred to a role that an override has replaced.
pub fn unbind_orphans(contract: &mut Contract) {
    unbind(&mut contract.arguments);
    let is_there = |party: Party| match party {
        Party::Argument(index) => matches!(
            contract.arguments[index].role,
            Role::Object(_) | Role::Out(_) | Role::Initialised { .. }
        ),
        Party::Result => contract.result != Product::Nothing,
    };
    contract.links.retain(|link| is_there(link.object) && is_there(link.other));
}
