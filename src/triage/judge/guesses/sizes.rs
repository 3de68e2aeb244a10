//! Guessed sizes of blocks.

use super::{CANDIDATES, Guess, Proof, Teaching};
use crate::api::{Kind, Type};
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::pattern::pattern;
use crate::project::Rule;
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim};
use crate::triage::program::{Statement, Value};
use crate::vocabulary::{Name, hint};

/// No fixed size is larger.
pub const LARGEST_SIZE: u64 = 1 << 20;

fn is_guessed(case: &Case, block: usize) -> bool {
    matches!(case.program.statements[block], Statement::Block { is_guessed: true, .. })
}

pub fn overflowed<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    match case.reported_block() {
        _ if case.crash.class() != Class::Access || case.crash.is_null() => Vec::new(),
        Some(block) => Vec::from_iter(match case.passed_as(block) {
            Some(argument) => passed_block(case, argument, block),
            None => inner_block(case, block),
        }),
        // An access far beyond a block is reported beside another, or beside none.
        None => {
            let passed = case.arguments().filter_map(|it| doubtful_block(case, it));
            let inner = case.program.statements.iter().filter_map(|it| {
                let Statement::Store { pointer, .. } = it else { return None };
                let block = pointer.statement()?;
                Some((inner_block(case, block)?, block))
            });
            let enlarged = |(guess, block): (Guess<'a>, usize)| {
                let room = (16 * LARGEST_SIZE).max(8 * case.program.block_size(block)?);
                let guess = guess.hunch(true).yielding_to_data(!is_guessed(case, block));
                Some(guess.repaired("with far more room", move |it| it.resize(block, room)))
            };
            passed.chain(inner.rev().take(CANDIDATES)).filter_map(enlarged).collect()
        }
    }
}

fn doubtful_block<'a>(case: &Case<'a>, argument: Argument<'a>) -> Option<(Guess<'a>, usize)> {
    let block = case.block(&argument)?;
    let size = case.program.block_size(block)?;
    let is_doubtful = is_guessed(case, block)
        || argument.call.index == case.call.index
            && argument.length().is_none()
            && argument.kind().is_none()
            && !is_string(&argument);
    let deed = format!("guessed {size} bytes for {}", case.describe(&argument));
    is_doubtful.then(|| (Guess::of(&argument, deed), block))
}

/// Whether more than a guess says that it is read up to a terminator. A `void *` may be so only in some calls,
/// and other bytes than `char` may have a zero at the end of a format of their own.
fn is_string(argument: &Argument) -> bool {
    claim!(argument, Constraint::Terminated).is_some_and(|it| it.source >= Source::Code)
        && argument.ty.pointee().is_some_and(|it| it.kind == Kind::Char || it.size > Some(1))
}

fn passed_block<'a>(case: &Case<'a>, argument: Argument<'a>, block: usize) -> Option<Guess<'a>> {
    let (size, name) = (case.program.block_size(block)?, case.describe(&argument));
    let pointee = argument.ty.pointee().unwrap_or(argument.ty);
    let element = pointee.size.unwrap_or(1).max(1);
    let content = case.program.content(block);
    let is_terminated = size > content.len() as u64 || content.contains(&0);
    let terminator = claim!(argument, Constraint::Terminated).filter(|_| !case.crash.is_write);
    if terminator.is_some() && !is_terminated {
        let guess = Guess::of(&argument, format!("gave {name} no terminator")).against(terminator);
        // What wants a terminator beside a length overruns plain text too, unless only a string function of libc does.
        let is_hint = terminator.is_some_and(|it| it.source == Source::Guess)
            && argument.length().is_some()
            && !case.crash.is_in_foreign_code;
        let guess = guess.yielding_to_data(is_hint);
        let more = Rule::MinimumSize { parameter: argument.position, bytes: 1 };
        let guess =
            if argument.length().is_some() { guess.teaching(Teaching::Rule(more)) } else { guess };
        return Some(guess.repaired("with one", move |it| it.resize(block, size + element)));
    }
    if let Some((position, claim)) = argument.length() {
        let length = case.arguments_of(argument.call).find(|it| it.position == position)?;
        let stated = length.integer().unwrap_or(0);
        // As in "at least len + 1". A plain "large enough" leaves the length a limit.
        let is_worked_out = |claim: &&Claim| {
            let mut factors =
                pattern!(r"(\w+)`?\)? ?[+*] ?\w|\w ?\* ?(\w+)").captures_iter(&claim.evidence);
            let name = case.name(&length);
            factors.any(|it| it.get(1).or(it.get(2)).map(|it| it.as_str()) == name)
        };
        let demand = claim!(argument, Constraint::UnknownSize)
            .filter(|it| it.source >= Source::Manual)
            .filter(is_worked_out);
        let counts = case
            .name(&length)
            .map(Name::new)
            .is_some_and(|it| it.says(hint::COUNT) && !it.suggests(hint::PLAIN_UNIT));
        let empty = |deed| {
            let never_empty = Rule::MinimumSize { parameter: argument.position, bytes: 1 };
            Some(Guess::of(&argument, deed).teaching(Teaching::Rule(never_empty)))
        };
        return match claim.source {
            _ if stated > size as i64 => {
                let deed = format!("gave {name} {size} bytes, and {stated} as their length");
                Some(Guess::of(&argument, deed).against(Some(claim)))
            }
            _ if demand.is_some() => {
                let deed =
                    format!("gave {name} just as many bytes as {} says", case.describe(&length));
                Some(
                    Guess::of(&argument, deed)
                        .against(demand)
                        .repaired("with more", move |it| it.resize(block, LARGEST_SIZE + 8 * size)),
                )
            }
            // Bytes come from outside in any number, but a caller chooses how many numbers or structs it passes.
            _ if size == 0 && element > 1 && claim!(argument, Constraint::Output).is_none() => {
                empty(format!("passed an empty array as {name}"))
            }
            _ if size == 0 && !pointee.is_const && argument.call.index != case.call.index => {
                empty(format!("gave {name} no room for later calls to work in"))
            }
            Source::Guess => {
                let deed = format!("took {} for the length of {name}", case.describe(&length));
                let guess = Guess::of(&argument, deed).yielding_to_data(true);
                Some(match length.integer() {
                    Some(_) => guess.teaching(Teaching::Size(argument, block)),
                    None => guess,
                })
            }
            // A forgotten check overshoots an empty buffer by a few bytes, or without end.
            _ if size == 0 && claim!(argument, Constraint::Output).is_none() => {
                let guess = Guess::of(
                    &argument,
                    format!("gave {name} a length of 0, which may stand for a default"),
                );
                Some([8, 16, LARGEST_SIZE].into_iter().fold(guess.hunch(true), |guess, room| {
                    guess.tested(Proof::Contrast, "with room for that", move |it| {
                        it.resize(block, room)
                    })
                }))
            }
            // One byte too far is a bug, and so is no end at all. Each element may take several, though.
            _ if counts && element == 1 && pointee.is_const && pointee.kind != Kind::Char => {
                let deed = format!("took {} to count bytes", case.describe(&length));
                let guess = Guess::of(&argument, deed).hunch(true).yielding_to_data(true);
                Some([size + 1, size + size / 2 + 1, 16 * size].into_iter().fold(
                    guess,
                    |guess, room| {
                        guess.tested(Proof::Contrast, "with several for each", move |it| {
                            it.resize(block, room)
                        })
                    },
                ))
            }
            _ => None,
        };
    }
    let fixed = stated_size(&argument);
    let is_whole =
        fixed.is_some_and(|(bytes, claim)| claim.source >= Source::Code && size >= bytes);
    let is_object = argument.kind().is_some() && !pointee.is_pointer();
    let has_known_end = terminator.is_some() && !is_guessed(case, block);
    if is_whole || is_object || has_known_end && is_string(&argument) {
        return None;
    }
    let is_text = has_known_end
        && (pointee.kind == Kind::Char || pointee.is_const && pointee.kind != Kind::Void);
    let deed = format!("guessed {size} bytes for {name}, and the library goes past them");
    let guess = Guess::of(&argument, deed)
        .against(fixed.filter(|(bytes, _)| size < *bytes).map(|(_, claim)| claim))
        .teaching(Teaching::Size(argument, block))
        .yielding_to_data(is_text);
    let is_before_it = case.crash.address < Some(case.trace.values[block]);
    (!is_before_it || !is_text && pointee.record().is_none()).then_some(guess)
}

/// A block that the library reached through a struct or an array.
fn inner_block<'a>(case: &Case<'a>, block: usize) -> Option<Guess<'a>> {
    let place = case.program.statements.iter().rev().find_map(|it| match it {
        Statement::Store { at: Value::Reference { statement, offset }, pointer }
            if pointer.statement() == Some(block) =>
        {
            Some((*statement, *offset))
        }
        _ => None,
    });
    let holder = place.and_then(|(holder, offset)| Some((case.passed_as(holder)?, offset)));
    let size = case.program.block_size(block)?;
    let Some((holder, offset)) = holder else {
        // It went to `...`, or lies deeper than any claim.
        let deed = format!("guessed {size} bytes for a block that it passed indirectly");
        return Some(Guess::about(case.call, deed).yielding_to_data(!is_guessed(case, block)));
    };
    let (claims, member) = (case.claims(holder.call), Subject::Member(holder.position, offset));
    let known = claim!(claims, member, Constraint::MeasuredBy(_) | Constraint::Terminated);
    if known.is_some_and(|it| it.source > Source::Guess) {
        return None;
    }
    let is_text = |it: &Type| it.is_integer() && it.size == Some(1);
    let is_plausible = match claim!(holder, Constraint::Filled) {
        Some(filled) => filled.source > Source::Guess && known.is_some(),
        None => holder.ty.pointee().and_then(Type::pointee).is_some_and(is_text),
    };
    let deed = format!("made up {size} bytes for a pointer in {}", case.describe(&holder));
    let guess = Guess::of(&holder, deed).yielding_to_data(is_plausible && !is_guessed(case, block));
    Some(guess.keyed_by(case.record(&holder)))
}

/// An array of lengths holds no data: each must suit what it measures.
pub fn lengths<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |array: Argument<'a>| {
        case.block(&array).filter(|it| is_guessed(case, *it))?;
        let is_lengths =
            array.points_to_wide_integers() && Name::new(case.name(&array)?).is_of_lengths();
        let guess = Guess::of(&array, format!("made up the lengths in {}", case.describe(&array)));
        is_lengths.then(|| {
            guess.repaired("with 0 for each", move |draft| {
                let zeroes = draft.insert_block(array.call.index, &[], LARGEST_SIZE);
                array.replacing(zeroes)(draft)
            })
        })
    };
    case.arguments().filter_map(guess).collect()
}

/// A block that may have to be the library's own, with a header before it.
pub fn headerless<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = || {
        let block = case.reported_block().filter(|_| case.crash.is_before_its_block())?;
        let argument = case.passed_as(block).filter(|it| case.record(it).is_none())?;
        let name = case.describe(&argument);
        let deed =
            format!("passed a block of its own as {name}, and the library reaches before it");
        let guess = Guess::of(&argument, deed).teaching(Teaching::Size(argument, block));
        Some(guess.yielding_to_data(true))
    };
    Vec::from_iter(guess())
}

/// One object of the library's, where the manual asks for a row of them.
pub fn single_objects<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |argument: Argument<'a>| {
        let region = case.crash.region.as_ref().filter(|_| case.reported_block().is_none())?;
        let (bytes, claim) = stated_size(&argument)?;
        let is_its = case.trace.values[argument.value.statement()?] == region.start;
        let deed = format!("passed one object as {}", case.describe(&argument));
        (is_its && region.end - region.start < bytes)
            .then(|| Guess::of(&argument, deed).against(Some(claim)))
    };
    case.arguments_of(case.call).filter_map(guess).collect()
}

fn stated_size<'a>(argument: &Argument<'a>) -> Option<(u64, &'a Claim)> {
    argument.read(|it| if let Constraint::Bytes(bytes) = it { Some(*bytes) } else { None })
}
