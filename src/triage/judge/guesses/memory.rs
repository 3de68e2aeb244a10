//! Guessed memory: the sizes of blocks, and what the harness put in structs.

use super::{Guess, MARKER, Proof, Teaching};
use crate::api::{Field, Kind, Type};
use crate::claims::{Constraint, Source, Subject};
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim};
use crate::triage::judge::draft::Draft;
use crate::triage::program::{Statement, Value};

/// No fixed size is larger.
pub const LARGEST_SIZE: u64 = 1 << 20;
/// How many words of an untyped block could be taken for pointers.
const UNTYPED_WORDS: u64 = 32;

fn is_guessed(case: &Case, block: usize) -> bool {
    matches!(case.program.statements[block], Statement::Block { is_guessed: true, .. })
}

pub fn sizes<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let reported = case.crash.region.as_ref().and_then(|it| case.trace.block_at(it.start));
    match reported {
        _ if case.crash.class() != Class::Access || case.crash.is_null() => Vec::new(),
        Some(block) => {
            let direct = case.arguments().find(|it| it.value.statement() == Some(block));
            let guess =
                direct.map_or_else(|| inner_block(case, block), |it| passed_block(case, it, block));
            guess.into_iter().collect()
        }
        // An access far beyond a block is reported beside another, or beside none.
        None => {
            let enlarged = |argument: Argument<'a>| {
                let block = case.block(&argument)?;
                let size = case.program.block_size(block)?;
                let is_doubtful = is_guessed(case, block)
                    || argument.length().is_none()
                        && argument.kind().is_none()
                        && !is_string(&argument);
                let deed = format!("guessed {size} bytes for {}", case.describe(&argument));
                let guess = Guess::of(&argument, deed)
                    .hunch(true)
                    .yielding_to_data(!is_guessed(case, block));
                is_doubtful.then(|| {
                    guess.repaired("with far more room", move |it| {
                        it.resize(block, (16 * LARGEST_SIZE).max(8 * size))
                    })
                })
            };
            case.arguments_of(case.call).filter_map(enlarged).collect()
        }
    }
}

/// Whether more than a guess says that it is read up to a terminator.
fn is_string(argument: &Argument) -> bool {
    claim!(argument, Constraint::Terminated).is_some_and(|it| it.source >= Source::Code)
}

fn passed_block<'a>(case: &Case<'a>, argument: Argument<'a>, block: usize) -> Option<Guess<'a>> {
    let (size, name) = (case.program.block_size(block)?, case.describe(&argument));
    let pointee = argument.ty.pointee().unwrap_or(argument.ty);
    let element = pointee.size.unwrap_or(1).max(1);
    let is_terminated = size > case.content(block).len() as u64 || case.content(block).contains(&0);
    let terminator = claim!(argument, Constraint::Terminated).filter(|_| !case.crash.is_write);
    if terminator.is_some() && !is_terminated {
        let guess = Guess::of(&argument, format!("gave {name} no terminator")).against(terminator);
        return Some(guess.repaired("with one", move |it| it.resize(block, size + element)));
    }
    if let Some((position, claim)) = argument.length() {
        let length = case.arguments_of(argument.call).find(|it| it.position == position)?;
        let stated = length.integer().unwrap_or(0);
        return match claim.source {
            _ if stated > size as i64 => {
                let deed = format!("gave {name} {size} bytes, and {stated} as their length");
                Some(Guess::of(&argument, deed).against(Some(claim)))
            }
            // Bytes come from outside in any number, but a caller chooses how many numbers or structs it passes.
            _ if size == 0 && element > 1 && claim!(argument, Constraint::Output).is_none() => {
                Some(Guess::of(&argument, format!("passed an empty array as {name}")))
            }
            Source::Guess => {
                let deed = format!("took {} for the length of {name}", case.describe(&length));
                Some(Guess::of(&argument, deed).yielding_to_data(true))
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
            _ => None,
        };
    }
    let fixed =
        argument.read(|it| if let Constraint::Bytes(bytes) = it { Some(*bytes) } else { None });
    let is_whole =
        fixed.is_some_and(|(bytes, claim)| claim.source >= Source::Code && size >= bytes);
    let is_object = argument.kind().is_some() && !pointee.is_pointer();
    if is_whole
        || is_object
        || terminator.is_some() && is_string(&argument) && !is_guessed(case, block)
    {
        return None;
    }
    let is_text = terminator.is_some()
        && !is_guessed(case, block)
        && (pointee.kind == Kind::Char || pointee.is_const);
    let guess = Guess::of(
        &argument,
        format!("guessed {size} bytes for {name}, and the library goes past them"),
    )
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
    let holder = place
        .and_then(|(holder, _)| case.arguments().find(|it| it.value.statement() == Some(holder)));
    let size = case.program.block_size(block)?;
    let (Some(holder), Some((_, offset))) = (holder, place) else {
        // It went to `...`, or lies deeper than any claim.
        let guess = Guess::about(
            case.call,
            format!("guessed {size} bytes for a block that the library goes past"),
        );
        return Some(guess.yielding_to_data(!is_guessed(case, block)));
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
    Some(match case.record(&holder) {
        Some(record) => guess.keyed(&record.spelling),
        None => guess,
    })
}

/// Each block that the harness made, with the argument as which it is first passed.
fn first_uses<'a>(case: &Case<'a>) -> Vec<(Argument<'a>, usize)> {
    let is_first = |(argument, block): &(Argument, usize)| {
        case.program
            .receivers(*block)
            .next()
            .is_some_and(|(call, _)| call.index == argument.call.index)
    };
    case.arguments().filter_map(|it| Some((it, case.block(&it)?))).filter(is_first).collect()
}

/// The pointers that the harness left null in its own blocks. If the library sets one, its marker is gone.
pub fn null_members<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let mut guesses = Vec::new();
    for (argument, block) in first_uses(case).into_iter().filter(|_| case.crash.is_null()) {
        let size = case.program.block_size(block).unwrap_or(0);
        let is_set = |offset: u64| {
            let place = Value::Reference { statement: block, offset };
            let sets = |it: &Statement| matches!(it, Statement::Store { at, pointer } if *at == place && *pointer != Value::NULL);
            case.program.statements[..argument.call.index].iter().any(sets)
        };
        let mut mark = |name: String, mut offsets: Vec<u64>| {
            offsets.retain(|offset| offset + 8 <= size && !is_set(*offset));
            let guess =
                Guess::of(&argument, format!("left {name} NULL in {}", case.describe(&argument)));
            let apply = move |draft: &mut Draft| {
                for &offset in &offsets {
                    let at = Value::Reference { statement: block, offset };
                    draft.insert(
                        argument.call.index,
                        Statement::Store { at, pointer: Value::Number(MARKER) },
                    );
                }
            };
            let key = case.record(&argument).map_or(guess.key.clone(), |it| it.spelling.clone());
            guesses.push(guess.keyed(&key).hunch(true).tested(
                Proof::Marker,
                "with an unmapped address there",
                apply,
            ));
        };
        let pointee = argument.ty.pointee().unwrap_or(argument.ty);
        let is_untyped = pointee.kind == Kind::Void && case.content(block).is_empty();
        if let Some(record) = case.record(&argument) {
            let is_open = |it: &&Field| it.ty.is_pointer() && !is_set(it.offset_bits / 8);
            let fields = record.fields.iter().filter(is_open).take(16);
            fields.for_each(|it| mark(format!("`{}`", it.name), vec![it.offset_bits / 8]));
        } else if is_untyped || pointee.is_pointer() {
            mark("a pointer".into(), (0..UNTYPED_WORDS).map(|word| 8 * word).collect());
        }
    }
    guesses
}

/// A block of the harness's in the place of an object.
fn made_up_object<'a>(case: Case<'a>, argument: Argument<'a>) -> Option<Guess<'a>> {
    let (kind, claim) =
        argument.read(|it| if let Constraint::Object(kind) = it { Some(kind) } else { None })?;
    let block = case
        .object(&argument)
        .filter(|it| case.program.block_size(*it).is_some() && case.maker(*it).is_none())?;
    let deed = format!("passed memory that nothing had set up as {}", case.describe(&argument));
    let guess = Guess::of(&argument, deed).against(Some(claim)).keyed(kind);
    let is_slot =
        argument.ty.pointee().is_some_and(Type::is_pointer) && argument.value == Value::of(block);
    Some(case.constructors(kind).into_iter().take(usize::from(!is_slot)).fold(
        guess,
        |guess, it| {
            guess.repaired(format!("with an object from `{}`", it.0), move |draft| {
                let object = case.construct(draft, block, it);
                draft.redirect(block, object);
            })
        },
    ))
}

/// An optional array of numbers that the library reads, and that the harness left blank.
fn blank_table<'a>(case: &Case<'a>, argument: Argument<'a>) -> Option<Guess<'a>> {
    let is_table = argument.ty.pointee().is_some_and(|it| it.is_integer() && it.size > Some(1));
    claim!(argument, Constraint::UnknownSize).and(claim!(argument, Constraint::MayBeNull))?;
    case.block(&argument).filter(|_| is_table)?;
    let guess =
        Guess::of(&argument, format!("made up the numbers in {}", case.describe(&argument)));
    let omit =
        move |it: &mut Draft| it.set_argument(argument.call.index, argument.position, Value::NULL);
    Some(guess.hunch(true).yielding_to_data(true).repaired("with NULL in its place", omit))
}

/// Untyped memory of no stated size, which the library reads for a setting of whatever type it likes.
fn blank_setting<'a>(case: &Case<'a>, argument: Argument<'a>) -> Option<Guess<'a>> {
    argument.ty.pointee().filter(|it| it.kind == Kind::Void)?;
    claim!(argument, Constraint::UnknownSize)?;
    case.block(&argument).filter(|_| case.crash.class() != Class::Leak)?;
    let guess = Guess::of(&argument, format!("made up what is in {}", case.describe(&argument)));
    Some(guess.yielding_to_data(true).without(argument.call, case))
}

/// A struct or a table that the harness filled in itself.
pub fn structs<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let case = *case;
    let mut guesses = Vec::from_iter(case.arguments().filter_map(|it| made_up_object(case, it)));
    guesses.extend(case.arguments_of(case.call).filter_map(|it| blank_table(&case, it)));
    guesses.extend(case.arguments().filter_map(|it| blank_setting(&case, it)));
    for (argument, block) in first_uses(&case) {
        let (Some(record), call) = (case.record(&argument), argument.call.index) else { continue };
        let name = case.describe(&argument);
        if claim!(argument, Constraint::Filled).is_none() {
            continue;
        }
        let claims = case.claims(argument.call);
        let is_length = |offset| {
            claims.iter().any(|it| {
                it.constraint == Constraint::MeasuredBy(Subject::Member(argument.position, offset))
            })
        };
        let numbers: Vec<usize> = (block..call)
            .filter(|it| matches!(case.program.statements[*it], Statement::Write { at: Value::Reference { statement, offset }, .. } if statement == block && !is_length(offset)))
            .collect();
        let set_all = |low_byte: u8| {
            let numbers = numbers.clone();
            move |draft: &mut Draft| {
                for number in &numbers {
                    if let Some(Statement::Write { bytes, .. }) = draft.get(*number) {
                        bytes.fill(0);
                        bytes.iter_mut().take(1).for_each(|it| *it = low_byte);
                    }
                }
            }
        };
        if !numbers.is_empty() {
            let guess = Guess::of(&argument, format!("chose the numbers in {name} freely"))
                .keyed(&record.spelling);
            guesses.push(guess.repaired("with 1 for each", set_all(1)));
        }
    }
    guesses
}

/// An access shortly before a struct of the harness's, which the library takes for a member of a larger one.
pub fn enclosing<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    const FARTHEST: u64 = 2048;
    let guess = |argument: Argument<'a>| {
        let (block, record) = (case.block(&argument)?, case.record(&argument)?);
        let distance = case.trace.values[block].checked_sub(case.crash.address?)?;
        let deed =
            format!("made a `{}` of its own, and the library reaches before it", record.spelling);
        (1..=FARTHEST)
            .contains(&distance)
            .then(|| Guess::of(&argument, deed).yielding_to_data(true))
    };
    case.arguments_of(case.call)
        .filter(|_| case.crash.class() != Class::Leak)
        .filter_map(guess)
        .collect()
}
