//! Indices that the harness took from what a counter gave.

use super::{Guess, Teaching};
use crate::claims::{Constraint, Source};
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim};
use crate::triage::program::{Call, Value};

impl<'a> Case<'a> {
    /// The call of the index's counter, if that comes just before the index is passed.
    pub fn counting(&self, index: &Argument<'a>) -> Option<Call<'a>> {
        let (call, counter) = (index.call, &index.count()?.0.counter);
        let counters = Vec::from_iter(self.arguments_of(call).filter_map(|it| it.count()));
        let counts_it = |it: &Call| {
            it.arguments == &call.arguments[..1]
                && counters.iter().any(|of| of.0.counter == it.function)
        };
        let earlier = self.program.calls().rev().skip_while(|it| it.index >= call.index);
        earlier.take_while(counts_it).find(|it| it.function == counter)
    }
}

/// One within the count is data, unless the counter may be for something else.
pub fn counted<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |index: Argument<'a>| {
        let (asked, value, (count, claim)) =
            (case.counting(&index)?, index.integer()?, index.count()?);
        let (given, place) = (*case.trace.results.get(&asked.index)?, case.describe(&index));
        if !(0..given.saturating_add(count.may_equal.into())).contains(&value) {
            let deed =
                format!("passed {value} as {place}, though `{}` gave {given}", count.counter);
            let guess = Guess::of(&index, deed).against(claim!(index, Constraint::Unchecked));
            return Some(guess.teaching(Teaching::Patience).without(index.call, case));
        }
        let deed = format!("took `{}` for the bound of {place}", count.counter);
        let guess = Guess::of(&index, deed).keyed(&count.counter).yielding_to_data(true);
        let (guess, is_by_name) =
            (guess.teaching(Teaching::Range(index)), claim.source == Source::Guess);
        if index.call.index != case.call.index {
            let first = index.replacing(Value::Number(0));
            return (is_by_name && value > 0).then(|| guess.repaired("with 0 in its place", first));
        }
        let may_count_from_one = value == 0 && case.crash.is_before_its_block();
        ((is_by_name || may_count_from_one) && case.crash.class() == Class::Access).then_some(guess)
    };
    case.arguments().filter_map(guess).collect()
}
