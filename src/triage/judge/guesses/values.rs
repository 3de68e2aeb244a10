//! Guessed arguments: null pointers and numbers; and how a result was read.

use super::{Guess, MARKER, Proof, Teaching};
use crate::api::Kind;
use crate::claims::{Claim, Constraint, Source};
use crate::project::Rule;
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim};
use crate::triage::judge::draft::Draft;
use crate::triage::judge::lessons::MODEST;
use crate::triage::judge::plain::plain_numbers;
use crate::triage::judge::wraps;
use crate::triage::program::{Statement, Value};

const WORD: i64 = 8;

pub fn nulls<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let (case, mut guesses) = (*case, Vec::new());
    let door =
        case.crash.site().filter(|it| case.crash.class() == Class::Abort && case.is_at_door(it));
    let checked = door.map(|site| super::stated::named_at(&case, site)).unwrap_or_default();
    // An assertion of the call's other arguments has nothing to do with this one.
    let is_beside_the_point = |null: &Argument| {
        null.call.index == case.call.index
            && !checked.is_empty()
            && checked.iter().all(|it| it.position != null.position)
    };
    let nulls = case.arguments().filter(|it| it.ty.is_pointer() && it.value == Value::NULL);
    for null in nulls.filter(|it| !is_beside_the_point(it)) {
        let claim = claim!(null, Constraint::NotNull | Constraint::MayBeNull);
        let allowed = claim.filter(|it| it.constraint == Constraint::MayBeNull).map(|it| it.source);
        let is_forbidden = claim.is_some() && allowed.is_none();
        let could_explain = case.crash.is_null() || case.crash.class() == Class::Abort;
        // Without a callback the library takes another way, which may lack what the callback would have done.
        let is_detour = !could_explain && !is_forbidden;
        let may_matter = null.ty.callback().is_some() && case.crash.class() == Class::Access;
        let is_default = claim!(null, Constraint::NullIsDefault).is_some();
        if allowed >= Some(Source::Manual) || is_default || is_detour && !may_matter {
            continue;
        }
        let (call, position) = (null.call.index, null.position);
        let guess = || {
            Guess::of(&null, format!("passed NULL as {}", case.describe(&null)))
                .against(claim.filter(|_| is_forbidden))
                .teaching(Teaching::Rule(Rule::NotNull { parameter: position }))
        };
        if case.crash.is_null() {
            let change = "with an unmapped address in its place";
            let mark = null.replacing(Value::Number(MARKER));
            let marked = guess().hunch(true).tested(Proof::Marker, change, mark);
            guesses.push(match claim {
                Some(_) => marked,
                None => marked
                    .because(Source::Experiment, "it is dereferenced, and no check of it is known"),
            });
        }
        if case.crash.is_null() && call != case.call.index && null.ty.callback().is_none() {
            let change = "with a block in its place that is freed in between";
            guesses.push(guess().hunch(true).tested(Proof::Freed, change, move |draft| {
                let block = draft.insert_block(call, &[], 4096);
                draft.set_argument(call, position, block);
                draft.insert(case.call.index, Statement::Release { block });
            }));
        }
        let leads_to_data =
            case.program.calls().any(|it| it.index >= call && case.takes_data(it.index));
        // Where the code provides for null, another value may only have led away from the bug.
        let may_lead_away = allowed.is_some() && case.crash.is_null() && leads_to_data;
        let replaced = guess().hunch(is_detour).yielding_to_data(may_lead_away || is_detour);
        let make_plain = move |draft: &mut Draft| case.make_plain(draft, null);
        guesses.push(replaced.repaired("with a plain value in its place", make_plain));
    }
    guesses
}

/// `None` if the claim says nothing of which values are allowed.
fn admits(claim: &Claim, value: i64) -> Option<bool> {
    match &claim.constraint {
        Constraint::Range(min, max) => Some((*min..=*max).contains(&value)),
        Constraint::OneOf(all) => Some(all.contains(&value)),
        Constraint::Flags(bits) => Some(value & !bits == 0),
        Constraint::Usually(usual) if *usual == value => Some(true),
        _ => None,
    }
}

/// A buffer of a length that the manual or the user rules out.
pub fn lengths<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |buffer: Argument<'a>| {
        let length = case.arguments_of(buffer.call).nth(buffer.length()?.0)?;
        let is_checked =
            claim!(length, Constraint::Checked).is_some_and(|it| it.source >= Source::Manual);
        let value = length.integer().filter(|it| *it >= 0 && !is_checked)?;
        let stated = length.claims().filter(|it| it.source >= Source::Manual);
        let verdicts = stated.filter_map(|it| Some((admits(it, value)?, it)));
        let (is_admitted, claim) =
            verdicts.max_by_key(|(is_admitted, it)| (it.source, *is_admitted))?;
        let nearest = match claim.constraint {
            _ if is_admitted => return None,
            Constraint::Range(min, max) => value.max(min).min(max),
            Constraint::OneOf(ref all) => *all.iter().min_by_key(|it| it.abs_diff(value))?,
            _ => return None,
        };
        let guess = Guess::of(&length, format!("passed {value} as {}", case.describe(&length)));
        let guess = guess.against(Some(claim)).teaching(Teaching::Patience);
        let sized = case.block(&buffer).and_then(|it| Some((it, case.program.block_size(it)?)));
        let Some((block, size)) = sized else { return Some(guess) };
        let growth = (nearest - value).saturating_mul(buffer.ty.element_size() as i64);
        Some(guess.repaired(format!("with {nearest} in its place"), move |draft| {
            draft.resize(block, size.saturating_add_signed(growth));
            length.replacing(Value::Number(nearest as u64))(draft);
        }))
    };
    case.arguments().filter_map(guess).collect()
}

impl Case<'_> {
    /// Floating-point numbers are data only beside other data, and not where the library stops at a check.
    pub fn doubts_floats(&self) -> bool {
        let has_array =
            self.arguments().any(|it| it.length().is_some() && self.record(&it).is_some());
        match self.crash.class() {
            Class::Abort | Class::Arithmetic => true,
            Class::Leak => false,
            _ => self.data().is_empty() && !has_array,
        }
    }
}

/// A number is data, unless a claim rules it out, it is an index that nothing checks, it may size what is
/// overflowed, or the library stops at a check.
pub fn numbers<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let is_check = matches!(case.crash.class(), Class::Abort | Class::Arithmetic);
    // Any number may be a factor in how much the library takes to be there.
    let overflows_argument = |number: i64, is_checked: bool| {
        // The library's own object has to suit a number that it has accepted.
        let passed = case.call.arguments.iter().filter_map(|it| it.statement());
        let passed = passed.filter(|it| !is_checked || case.program.block_size(*it).is_some());
        // An access far beyond a block is reported beside another, so only its address ties it to this one.
        let is_overflowed = |start: u64| {
            let reach = start..=start.saturating_add_signed(number.min(MODEST) + WORD);
            case.crash.region.as_ref().is_some_and(|it| it.start == start)
                || case.crash.address.is_some_and(|it| reach.contains(&it))
        };
        case.crash.class() == Class::Access
            && !case.crash.is_null()
            && passed.map(|it| case.trace.values[it]).any(is_overflowed)
    };
    let mut guesses = Vec::new();
    for number in case.arguments().filter(|it| !it.is_length() && case.counting(it).is_none()) {
        let call = number.call.index;
        let set = |word: u64| number.replacing(Value::Number(word));
        if number.ty.kind == Kind::Float && case.doubts_floats() {
            let guess = Guess::of(&number, format!("chose {} freely", case.describe(&number)));
            guesses.push(guess.repaired("with 1.0 in its place", set(1f64.to_bits())));
        }
        let Some(value) = number.integer() else { continue };
        let verdicts = number.claims().filter_map(|it| Some((admits(it, value)?, it)));
        let verdict = verdicts.max_by_key(|(is_admitted, it)| (it.source, *is_admitted));
        let checked = claim!(number, Constraint::Checked).map(|it| it.source);
        let unchecked = claim!(number, Constraint::Unchecked);
        let range =
            number.read(|it| if let Constraint::Range(min, _) = it { Some(*min) } else { None });
        let (least, mut is_factor) = (range.map_or(1, |(min, _)| min.max(0)), false);
        let is_open = checked.is_none() || call != case.call.index;
        let broken = match verdict {
            _ if checked >= Some(Source::Manual) => continue,
            Some((false, claim)) if claim.source > Source::Guess => Some(claim),
            Some((true, claim)) if claim.source >= Source::Code => continue,
            _ if unchecked.is_some() => unchecked,
            Some((true, claim)) if claim.source > Source::Guess => continue,
            Some((true, Claim { constraint: Constraint::OneOf(_) | Constraint::Flags(_), .. })) => {
                continue;
            }
            // No 0 is a reason to go past the end of a buffer.
            Some((false, _)) if value == 0 && case.ignores_a_given_end() => continue,
            Some((false, _)) if checked.is_none() => None,
            _ if is_check => None,
            _ if overflows_argument(value, checked.is_some()) && value > least && is_open => {
                is_factor = true;
                None
            }
            _ => continue,
        };
        let deed = format!("passed {value} as {}", case.describe(&number));
        let mut guess = Guess::of(&number, deed)
            .against(broken)
            .yielding_to_data(is_factor || case.crash.is_undefined && broken.is_none())
            .teaching(Teaching::Range(number));
        guess.weight.may_have_wrapped = wraps::control(case, &number).is_some();
        // No index is safe in an object that may be empty.
        let has_safe_value = unchecked.is_none()
            || call != case.call.index
            || !case.is_shallow()
            || case.crash.class() != Class::Access
            || case.objects(number.call).is_empty();
        let plain = if is_factor {
            vec![least]
        } else {
            plain_numbers(case.claims(number.call), number.subject())
        };
        guesses.push(match () {
            _ if !has_safe_value => guess,
            _ if plain == [0] && value == 0 && case.crash.kind == "division-by-zero" => {
                // One line may divide by several.
                let zeros = case.arguments_of(number.call);
                let zeros = zeros.filter(|it| it.integer() == Some(0) && !it.is_length());
                let ones = Vec::from_iter(zeros.map(|it| it.replacing(Value::Number(1))));
                let repair = move |draft: &mut Draft| ones.iter().for_each(|set| set(draft));
                guess.hunch(true).yielding_to_data(true).repaired("with 1 for each 0", repair)
            }
            _ if plain[0] == value => continue,
            _ => plain.into_iter().filter(|it| *it != value).fold(guess, |guess, it| {
                guess.repaired(format!("with {it} in its place"), set(it as u64))
            }),
        });
    }
    guesses
}

/// What the crashing call handed out may be no string, or have another length.
pub fn readings<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let is_ours = case.crash.is_reading && case.crash.stack.callback.is_none();
    let mut claims =
        case.claims(case.call).iter().filter(|_| is_ours && case.crash.class() == Class::Access);
    let guessed = claims
        .find(|it| matches!(it.constraint, Constraint::Readable(_)) && it.source == Source::Guess);
    let guess = |claim: &Claim| {
        let deed =
            format!("read what `{}` had handed out, since {}", case.call.function, claim.evidence);
        Guess::about(case.call, deed).yielding_to_data(true).teaching(Teaching::Rule(Rule::Unread))
    };
    Vec::from_iter(guessed.map(guess))
}
