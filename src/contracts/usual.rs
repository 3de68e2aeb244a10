//! Defaults for the numbers with which 0 gets a call nowhere.

use super::model::{Argument, Constant, Role, Values};
use crate::vocabulary::{Name, hint};

/// One value for all, so that a picture suits the encoder that it is for.
pub const USUAL_DIMENSION: i64 = 16;
const NO_LIMIT: i64 = i32::MAX as i64;
const SAMPLE_RATES: [i64; 7] = [44100, 8000, 11025, 16000, 22050, 32000, 48000];
const STEREO: i64 = 2;

pub fn set(arguments: &mut [Argument]) {
    give_picture_a_size(arguments);
    give_sound_a_rate(arguments);
    lift_limits(arguments);
}

/// By default a picture that the caller describes is small, and not empty. Beside coded data, 0 may mean "as it is".
fn give_picture_a_size(arguments: &mut [Argument]) {
    let side = |hint| {
        arguments.iter().position(|it| {
            Name::new(&it.name).says(hint)
                && matches!(&it.role, Role::Number(all) if all.admits(USUAL_DIMENSION))
        })
    };
    let decodes = arguments.iter().any(|it| matches!(it.role, Role::Buffer { .. }));
    if let (Some(width), Some(height), false) = (side(hint::WIDTH), side(hint::HEIGHT), decodes) {
        [width, height].into_iter().for_each(|it| arguments[it].usual = Some(USUAL_DIMENSION));
    }
}

/// A small limit on memory only makes the call refuse its data, so by default there is none.
fn lift_limits(arguments: &mut [Argument]) {
    for argument in arguments {
        let name = argument.name.to_lowercase();
        let is_wide = argument.ty.pointee().unwrap_or(&argument.ty).size >= Some(4);
        if let Role::Number(values) | Role::Cell(values) = &mut argument.role
            && let Values::Range { offered, .. } | Values::Any { offered } = values
            && is_wide
            && hint::LIMIT.occurs_in(&name)
            && hint::HEAP.occurs_in(&name.replace("memb", ""))
        {
            offered.push(NO_LIMIT.into());
            argument.usual = Some(NO_LIMIT);
        }
    }
}

fn give_sound_a_rate(arguments: &mut [Argument]) {
    let has_channels = arguments.iter().any(|it| Name::new(&it.name).says(hint::CHANNELS));
    let mut has_rate = false;
    for argument in arguments.iter_mut().filter(|it| it.ty.size >= Some(4)) {
        let name = Name::new(&argument.name);
        let is_rate = name.suggests(hint::RATE)
            && (name.suggests(hint::SAMPLE)
                || has_channels && name.words().all(|it| hint::RATE.includes(it)));
        if let Role::Number(Values::Range { offered, .. } | Values::Any { offered }) =
            &mut argument.role
            && is_rate
        {
            offered.retain(|it| !SAMPLE_RATES.contains(&it.value));
            offered.extend(SAMPLE_RATES.map(Constant::from));
            argument.usual = Some(SAMPLE_RATES[0]);
            has_rate = true;
        }
    }
    for argument in arguments.iter_mut().filter(|_| has_rate) {
        if Name::new(&argument.name).says(hint::CHANNELS)
            && matches!(&argument.role, Role::Number(all) if all.admits(STEREO))
        {
            argument.usual = Some(STEREO);
        }
    }
}
