//! The further arguments of variadic functions: printf-like ones, and option setters.

use super::callee::Callee;
use super::library::Library;
use super::model::*;
use super::paper::c_type;
use super::values::{self, Number};
use crate::api::Type;
use crate::facts::{Scalar, Setting, Usage, Use};
use crate::vocabulary::{Name, hint};

/// The argument for `...`, to which the other `arguments` are fitted.
pub fn further_argument(
    library: &Library,
    callee: &Callee,
    arguments: &mut [Argument],
) -> Option<Argument> {
    formatted(callee, arguments).or_else(|| setting(library, callee, arguments))
}

/// Makes a printf-like function print one string.
fn formatted(callee: &Callee, arguments: &mut [Argument]) -> Option<Argument> {
    let is_format = callee.slots.last().is_some_and(|last| {
        last.points_to_bytes() && (last.now(Use::FORMAT) || last.name.says(hint::FORMAT))
    });
    let format =
        arguments.last_mut().filter(|_| is_format && !callee.name.suggests(hint::SCANS))?;
    let evidence = "it is a format, which must match its arguments";
    *format = Argument::required(&format.name, &format.ty, Role::Literal("%s".into()), evidence);
    let text = Role::Text { element: 1, words: Vec::new() };
    Some(Argument::required("formatted", &format.ty, text, "the format asks for it"))
}

/// Only the options that the headers name: the others are the library's own, and often unchecked.
fn setting(library: &Library, callee: &Callee, arguments: &mut [Argument]) -> Option<Argument> {
    let settings = callee.facts.settings.as_ref()?;
    let slot = callee.slots.get(settings.selector).filter(|slot| slot.ty.is_integer())?;
    let selectors = settings.cases.iter().map(|case| case.selected_by).collect();
    let selector = number(callee, &slot.name, &slot.ty, &slot.usage);
    let case = |(constant, name): (Constant, Name)| {
        let setting = settings.cases.iter().find(|case| case.selected_by == constant.value)?;
        Some((constant, takes(library, callee, &name, setting)?))
    };
    let cases: Vec<_> =
        library.macros.options(&selectors, &selector).into_iter().filter_map(case).collect();
    if cases.is_empty() {
        return None;
    }
    let options = Values::OneOf(cases.iter().map(|(it, _)| it.clone()).collect());
    let evidence = "the code takes an argument that we can make after each of these";
    arguments[settings.selector].recast(Role::Number(options), evidence);
    // On x86-64 an integer and a pointer go to `...` in the same way.
    let (ty, role) =
        (c_type(Some(Scalar::Pointer)), Role::Setting { of: settings.selector, cases });
    Some(Argument::required("setting", &ty, role, "that is what the code takes from the list"))
}

fn number<'a>(callee: &'a Callee, name: &'a Name, ty: &'a Type, usage: &'a Usage) -> Number<'a> {
    Number { function: &callee.name, name, ty, usage, room: None }
}

fn takes(library: &Library, callee: &Callee, name: &Name, setting: &Setting) -> Option<Takes> {
    let Some((scalar, usage)) = &setting.argument else {
        return Some(Takes::Number { min: 0, max: 0, offered: Vec::new() });
    };
    match scalar {
        Scalar::Int { bytes } => {
            let ty = c_type(Some(*scalar));
            let (values, _) = values::infer(library, &number(callee, name, &ty, usage));
            let (min, max, offered) = match values {
                Values::Any { offered } => {
                    (i64::MIN >> (64 - 8 * bytes), i64::MAX >> (64 - 8 * bytes), offered)
                }
                Values::Range { min, max, offered } => (min, max, offered),
                Values::OneOf(all) => (all[0].value, all[0].value, all),
                Values::Flags(all) => (0, 0, all),
                Values::Packed(parts) => (0, 0, parts.concat()),
            };
            Some(Takes::Number { min, max, offered })
        }
        Scalar::Pointer if usage.ever(Use::STRUCTURED | Use::FREED | Use::CALLED | Use::PATH) => {
            None
        }
        Scalar::Pointer
            if usage.now.contains(Use::WRITTEN) && !usage.ever(Use::READ | Use::INDEXED) =>
        {
            Some(Takes::Room)
        }
        Scalar::Pointer if usage.ever(Use::STRING) && !usage.ever(Use::WRITTEN | Use::FORMAT) => {
            Some(Takes::Text)
        }
        Scalar::Pointer | Scalar::Float { .. } => None,
    }
}
