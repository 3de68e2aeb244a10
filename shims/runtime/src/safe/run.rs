//! Makes one input's calls. A call whose objects are not there is passed over.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::arguments::{Holding, Origin, Passing, Variable};
use super::values::{Form, NEGATED};
use super::{Results, Step};
use crate::input::{Call, DROP, Input};
use crate::{campaign, trace};

/// The input has a call that keeps hitting a known crash.
pub struct SwitchedOff;

#[derive(Default)]
struct Run {
    results: Results,
    /// What is borrowed until the input ends, and whether it is data.
    kept: Vec<(*mut dyn Any, bool)>,
}

pub fn run(steps: &[&Step], input: Input) -> Result<(), SwitchedOff> {
    let (mut run, mut outcome) = (Run::default(), Ok(()));
    run.results.sources.payload = input.payload.to_vec();
    for call in input.calls() {
        let step = steps.iter().find(|it| it.id == call.step);
        if step.is_some_and(|it| is_avoided(it, call)) {
            outcome = Err(SwitchedOff);
            break;
        }
        let first_new = run.results.variables.len();
        let has_returned = returns(|| match step {
            Some(step) => run.call(step, call),
            None if call.step == DROP => run.drop_one(call.field(0).choice),
            None => {}
        });
        if !has_returned {
            // The script's test would panic here too, and drop what it has.
            trace::end_input();
            break;
        }
        run.results.read_all(first_new);
    }
    run.finish();
    outcome
}

fn returns(work: impl FnOnce()) -> bool {
    catch_unwind(AssertUnwindSafe(work)).is_ok()
}

/// Most crashes that repeat are failed allocations, so at first a step only loses its large numbers.
fn is_avoided(step: &Step, call: Call) -> bool {
    let is_large = |((_, parameter), field): (&(_, super::Parameter), crate::input::Field)| {
        matches!(parameter.origin, Origin::Data { form: Form::Number, .. })
            && (field.bytes.len() > 2 || field.choice == NEGATED)
    };
    campaign::is_switched_off(step.name)
        && (campaign::is_strictly_off(step.name)
            || step.parameters.iter().zip(call.each_field()).any(is_large))
}

impl Run {
    /// The `nth` latest variable that `suits`.
    fn pick(&self, nth: u8, suits: impl Fn(usize, &Variable) -> bool) -> Option<usize> {
        let all =
            || self.results.variables.iter().enumerate().rev().filter(|(at, it)| suits(*at, it));
        Some(all().nth(usize::from(nth).checked_rem(all().count())?)?.0)
    }

    /// For each parameter, the variable that holds its object.
    fn objects(&self, step: &Step, mut call: Call) -> Option<Vec<Option<usize>>> {
        let mut picked = Vec::new();
        for (_, parameter) in step.parameters {
            let field = call.take_field();
            picked.push(match parameter.origin {
                Origin::Data { .. } => None,
                Origin::Object(ty) => Some(self.pick(field.choice, |at, it| {
                    !picked.contains(&Some(at)) && it.suits(ty(), parameter.passing)
                })?),
            });
        }
        Some(picked)
    }

    fn call(&mut self, step: &Step, mut call: Call) {
        let Some(objects) = self.objects(step, call) else { return };
        let mut arguments = Vec::new();
        for ((name, parameter), object) in step.parameters.iter().zip(&objects) {
            let field = call.take_field();
            let mut argument = match (parameter.origin, object) {
                (Origin::Data { form, make, literal }, _) => {
                    let value = make(field, &self.results.sources);
                    let is_inline = form == Form::Number && parameter.passing == Passing::Moved;
                    let name = self.results.script.data(name, is_inline, || literal(&*value));
                    Variable {
                        name,
                        holding: Holding::Owned(value),
                        is_data: true,
                        is_reference: false,
                        read: None,
                    }
                }
                (Origin::Object(_), at) => {
                    let held = &mut self.results.variables[at.unwrap_or_default()];
                    Variable {
                        name: held.name.clone(),
                        holding: std::mem::take(&mut held.holding),
                        ..*held
                    }
                }
            };
            if let Passing::Borrowed { is_mutable, is_kept: true } = parameter.passing {
                self.keep(&mut argument, is_mutable);
            }
            arguments.push(argument);
        }
        self.results.script.call(step, &arguments);
        campaign::note_result(step.id, Some(0));
        let outcome =
            catch_unwind(AssertUnwindSafe(|| (step.call)(&mut arguments, &mut self.results)));
        // After a panic too, so that they are dropped in their turn.
        for (argument, object) in arguments.into_iter().zip(objects) {
            if let Some(at) = object {
                self.results.variables[at] = argument;
            }
        }
        if let Err(panic) = outcome {
            std::panic::resume_unwind(panic);
        }
    }

    fn keep(&mut self, variable: &mut Variable, is_mutable: bool) {
        let unique = match std::mem::take(&mut variable.holding) {
            Holding::Owned(value) => {
                self.results.script.keep(&variable.name);
                let value = Box::into_raw(value);
                self.kept.push((value, variable.is_data));
                // SAFETY: it lives until `finish` has dropped all that can have borrowed it.
                unsafe { &mut *value }
            }
            Holding::Unique(value) => value,
            other => return variable.holding = other,
        };
        variable.holding =
            if is_mutable { Holding::Unique(unique) } else { Holding::Shared(unique) };
    }

    fn drop_one(&mut self, nth: u8) {
        if let Some(at) =
            self.pick(nth, |_, it| matches!(it.holding, Holding::Owned(_)) && it.read.is_none())
        {
            self.drop_variable(at);
        }
    }

    fn drop_variable(&mut self, at: usize) {
        let variable = &mut self.results.variables[at];
        if let Holding::Owned(_value) = std::mem::take(&mut variable.holding) {
            self.results.script.drop(&variable.name);
        }
    }

    /// Drops borrowers before lenders: the latest first, and data last.
    fn finish(mut self) {
        for at in (0..self.results.variables.len()).rev() {
            returns(|| self.drop_variable(at));
        }
        self.kept.sort_by_key(|(_, is_data)| !is_data);
        for (value, _) in self.kept.into_iter().rev() {
            // SAFETY: it came from a box. A crate that still holds it in a static has had it as `'static`,
            // so the crash is ours; no test in safe Rust shows it, and it is never confirmed.
            returns(|| drop(unsafe { Box::from_raw(value) }));
        }
    }
}
