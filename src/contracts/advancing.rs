//! Buffers that are passed as `iconv` takes them: the callee moves the pointer on, and counts down what is left.

use super::callee::{Slot, is_count};
use super::model::Role;
use super::roles::Verdict;
use crate::facts::Use;
use crate::vocabulary::{Direction, hint};

pub fn bind(slots: &[Slot], verdicts: &mut [Option<Verdict>]) {
    for (of, buffer) in slots.iter().enumerate().filter(|(_, it)| is_moved(it)) {
        let mut neighbours = [Some(of + 1), of.checked_sub(1)].into_iter().flatten();
        let is_its = |at: &usize| {
            slots.get(*at).is_some_and(|it| counts_down(it) && !it.name.opposes(&buffer.name))
                && verdicts[*at].is_none()
        };
        let Some(length) = neighbours.find(is_its).filter(|_| verdicts[of].is_none()) else {
            continue;
        };
        let is_input = match buffer.name.direction() {
            Some(direction) => direction == Direction::In,
            None if buffer.ty.pointee().is_some_and(|it| it.points_to_const()) => true,
            // It may as well be a line that the callee grows.
            None => continue,
        };
        let evidence =
            format!("the code moves it on, and `{}` says how much is left", slots[length].label);
        verdicts[of] = Some((Role::Advancing { is_input }, evidence));
        let evidence = format!("it is the length of `{}`", buffer.label);
        verdicts[length] = Some((Role::LengthCell { of, unit: 1 }, evidence));
    }
}

fn is_updated(slot: &Slot) -> bool {
    slot.now(Use::READ) && !slot.code.is_written_first && !slot.now(Use::INDEXED)
}

fn is_moved(slot: &Slot) -> bool {
    let bytes = slot.ty.pointee().and_then(|it| it.pointee());
    bytes.is_some_and(|it| it.is_integer() && it.size == Some(1))
        && is_updated(slot)
        && !slot.code.pointee.ever(Use::FREED)
}

fn counts_down(slot: &Slot) -> bool {
    slot.ty.pointee().is_some_and(is_count)
        && is_updated(slot)
        && (slot.name.is_length() || slot.name.suggests(hint::REMAINDER))
}
