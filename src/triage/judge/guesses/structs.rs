//! Guessed contents: what the harness put in its own structs and tables, or left out.

use super::{Guess, MARKER, Proof};
use crate::api::{Api, Field, Kind, Record};
use crate::claims::{self, Constraint, Subject};
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim, claims_that};
use crate::triage::judge::draft::Draft;
use crate::triage::program::{Statement, Value};

/// How many words of an untyped block could be taken for pointers.
const UNTYPED_WORDS: u64 = 32;

/// Each block that the harness made, with the argument as which it is first passed.
fn first_uses<'a>(case: &Case<'a>) -> Vec<(Argument<'a>, usize)> {
    let is_first = |(argument, block): &(Argument, usize)| {
        let first = case.program.receivers(*block).next();
        first.is_some_and(|(call, _)| call.index == argument.call.index)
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
                    let pointer = Value::Number(MARKER);
                    draft.insert(argument.call.index, Statement::Store { at, pointer });
                }
            };
            let guess = guess.keyed_by(case.record(&argument)).hunch(true);
            guesses.push(guess.tested(Proof::Marker, "with an unmapped address there", apply));
        };
        let pointee = argument.ty.pointee().unwrap_or(argument.ty);
        let is_untyped = pointee.kind == Kind::Void && case.program.content(block).is_empty();
        if let Some(record) = case.record(&argument) {
            let may_be_null = |offset| {
                let member = Subject::Member(argument.position, offset);
                claims_that(case.claims(argument.call), member, &Constraint::MayBeNull)
            };
            let is_open = |it: &&Field| {
                let offset = it.offset_bits / 8;
                it.ty.is_pointer() && !is_set(offset) && !may_be_null(offset)
            };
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
    let is_made_up =
        |it: &usize| case.program.block_size(*it).is_some() && case.maker(*it).is_none();
    let block = case.object(&argument).filter(is_made_up)?;
    let deed = format!("passed memory that nothing had set up as {}", case.describe(&argument));
    let guess = Guess::of(&argument, deed).against(Some(claim)).keyed(kind);
    let is_slot = argument.ty.points_to_pointer() && argument.value == Value::of(block);
    let constructor = case.constructors(kind).first().copied().filter(|_| !is_slot);
    let Some(constructor) = constructor else { return Some(guess) };
    let change = format!("with an object from `{}`", constructor.0);
    Some(guess.repaired(change, move |draft| case.remake(draft, block, constructor)))
}

/// An optional array of numbers that the library reads, and that the harness left blank.
fn blank_table<'a>(case: &Case<'a>, argument: Argument<'a>) -> Option<Guess<'a>> {
    let is_table = argument.ty.pointee().is_some_and(|it| it.is_integer() && it.size > Some(1));
    claim!(argument, Constraint::UnknownSize).and(claim!(argument, Constraint::MayBeNull))?;
    case.block(&argument).filter(|_| is_table)?;
    let guess =
        Guess::of(&argument, format!("made up the numbers in {}", case.describe(&argument)));
    let omit = argument.replacing(Value::NULL);
    Some(guess.hunch(true).yielding_to_data(true).repaired("with NULL in its place", omit))
}

/// An array of numbers that the harness left blank, and that the library may divide by.
fn blank_divisors<'a>(case: &Case<'a>, argument: Argument<'a>) -> Option<Guess<'a>> {
    const MOST_FILLED: u64 = 1 << 14;
    let element = argument.ty.pointee().filter(|it| it.is_integer())?.size?;
    let block = case.block(&argument).filter(|it| case.program.content(*it).is_empty())?;
    let size = case.program.block_size(block).filter(|_| case.crash.kind == "division-by-zero")?;
    let ones = Vec::from_iter((0..size.min(MOST_FILLED)).map(|at| u8::from(at % element == 0)));
    let guess = Guess::of(&argument, format!("left {} all zero", case.describe(&argument)));
    Some(guess.hunch(true).repaired("with 1 for each number", move |draft| {
        if let Some(Statement::Block { content, .. }) = draft.get(block) {
            content.clone_from(&ones);
        }
    }))
}

/// Untyped memory of no stated size, which the library reads for a setting of whatever type it likes.
fn blank_setting<'a>(case: &Case<'a>, argument: Argument<'a>) -> Option<Guess<'a>> {
    argument.ty.pointee().filter(|it| it.kind == Kind::Void)?;
    claim!(argument, Constraint::UnknownSize)?;
    // An assertion says itself what it is about.
    let is_asserted = case.crash.kind == "assertion-failure" && case.is_shallow();
    let block = case.block(&argument).filter(|it| !case.is_frame(*it));
    block.filter(|_| case.crash.class() != Class::Leak && !is_asserted)?;
    let guess = Guess::of(&argument, format!("made up what is in {}", case.describe(&argument)));
    Some(guess.yielding_to_data(true).without(argument.call, case))
}

/// The numbers that the harness left 0 in a struct or an array of its own, which the library may divide or shift by.
fn blank_numbers<'a>(case: &Case<'a>, argument: Argument<'a>, block: usize) -> Option<Guess<'a>> {
    let record = case.record(&argument).filter(|_| case.crash.class() == Class::Arithmetic)?;
    let place =
        move |field: &Field| Value::Reference { statement: block, offset: field.offset_bits / 8 };
    let is_blank = |field: &&Field| {
        let sets = |it: &Statement| matches!(it, Statement::Write { at, bytes } if *at == place(field) && bytes.iter().any(|it| *it != 0));
        let given = case.program.content(block).iter().skip(field.offset_bits as usize / 8);
        field.ty.is_integer()
            && field.width_bits.is_none()
            && given.take(field.ty.size.unwrap_or(1) as usize).all(|it| *it == 0)
            && !case.program.statements.iter().any(sets)
    };
    let blank = Vec::from_iter(record.fields.iter().filter(is_blank).map(place));
    let deed = format!("left numbers 0 in {}", case.describe(&argument));
    let guess = (!blank.is_empty()).then(|| {
        Guess::of(&argument, deed).keyed(&record.spelling).hunch(true).yielding_to_data(true)
    })?;
    Some(guess.repaired("with 1 for each", move |draft| {
        blank.iter().for_each(|at| {
            _ = draft.insert(argument.call.index, Statement::Write { at: *at, bytes: vec![1] })
        })
    }))
}

fn has_only_floats(api: &Api, record: &Record) -> bool {
    record.fields.iter().all(|it| match it.ty.record().and_then(|it| api.records.get(it)) {
        Some(inner) => has_only_floats(api, inner),
        None => it.ty.kind == Kind::Float,
    })
}

/// A struct or a table that the harness filled in itself.
pub fn filled<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let case = *case;
    let mut guesses = Vec::from_iter(case.arguments().filter_map(|it| made_up_object(case, it)));
    guesses.extend(case.arguments_of(case.call).filter_map(|it| blank_table(&case, it)));
    guesses.extend(case.arguments_of(case.call).filter_map(|it| blank_divisors(&case, it)));
    guesses.extend(case.arguments().filter_map(|it| blank_setting(&case, it)));
    for (argument, block) in first_uses(&case) {
        let (Some(record), call) = (case.record(&argument), argument.call.index) else { continue };
        let name = case.describe(&argument);
        let is_filled = claim!(argument, Constraint::Filled).is_some();
        if is_filled || argument.length().is_some() {
            guesses.extend(blank_numbers(&case, argument, block));
        }
        if !is_filled {
            continue;
        }
        let is_length = |offset| {
            let measured = Constraint::MeasuredBy(Subject::Member(argument.position, offset));
            case.claims(argument.call).iter().any(|it| it.constraint == measured)
        };
        let numbers: Vec<usize> = (block..call)
            .filter(|it| matches!(case.program.statements[*it], Statement::Write { at: Value::Reference { statement, offset }, .. } if statement == block && !is_length(offset)))
            .collect();
        if numbers.is_empty() || has_only_floats(case.api, record) && !case.doubts_floats() {
            continue;
        }
        let set_to_one = move |draft: &mut Draft| {
            for number in &numbers {
                if let Some(Statement::Write { bytes, .. }) = draft.get(*number) {
                    bytes.fill(0);
                    bytes.iter_mut().take(1).for_each(|it| *it = 1);
                }
            }
        };
        let guess = Guess::of(&argument, format!("chose the numbers in {name} freely"));
        guesses.push(guess.keyed(&record.spelling).repaired("with 1 for each", set_to_one));
    }
    guesses
}

/// A setting in one of the library's objects, which may not suit the others.
pub fn settings<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |(index, statement): (usize, &Statement)| {
        let Statement::Write { at: Value::Reference { statement, offset }, bytes } = statement
        else {
            return None;
        };
        let mut receivers = case.arguments().filter(|it| it.value == Value::of(*statement));
        let read =
            |it: &Constraint| if let Constraint::Setting(usual) = it { Some(*usual) } else { None };
        let (argument, usual) = receivers.find_map(|it| {
            let member = Subject::Member(it.position, *offset);
            Some((it, claims::strongest(case.claims(it.call), member, read)?.0))
        })?;
        let record = case.record(&argument)?;
        let field = record.fields.iter().rfind(|it| it.offset_bits <= 8 * offset)?;
        let deed = format!("chose `{}` in {}", field.name, case.describe(&argument));
        let guess = Guess::of(&argument, deed).keyed(&format!("{} {offset}", record.spelling));
        let guess = guess.yielding_to_data(true);
        let Some(usual) = usual else {
            return Some(guess.repaired("with that left as it was", move |it| it.remove(index)));
        };
        let plain = usual.to_le_bytes().get(..bytes.len()).filter(|it| it != bytes)?.to_vec();
        Some(guess.repaired(format!("with {usual} there"), move |draft| {
            if let Some(Statement::Write { bytes, .. }) = draft.get(index) {
                bytes.clone_from(&plain);
            }
        }))
    };
    let statements = case.program.statements.iter().enumerate();
    statements.filter_map(|it| disowning(case, it).or_else(|| guess(it))).collect()
}

/// A setting may tell the library what not to free, whichever calls the object meets afterwards.
fn disowning<'a>(case: &Case<'a>, (index, write): (usize, &Statement)) -> Option<Guess<'a>> {
    let Statement::Write { at: Value::Reference { statement, offset }, .. } = write else {
        return None;
    };
    let maker = case.program.call(*statement).filter(|_| case.crash.class() == Class::Leak)?;
    let mut claims = case.model.contracts.iter().flat_map(|it| &it.claims);
    let is_setting = claims.any(|it| {
        matches!((&it.subject, &it.constraint), (Subject::Member(_, at), Constraint::Setting(_)) if at == offset)
    });
    let deed = format!("set a member of what `{}` had given", maker.function);
    let guess = Guess::about(maker, deed).keyed(&format!("leaking member {offset}"));
    is_setting.then(|| guess.repaired("with that left as it was", move |it| it.remove(index)))
}

/// An access shortly before a struct of the harness's, which the library takes for a member of a larger one.
pub fn enclosing<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    const FARTHEST: u64 = 2048;
    let guess = |argument: Argument<'a>| {
        let (block, record) = (case.block(&argument)?, case.record(&argument)?);
        // An array with a length is a member of nothing.
        let block = Some(block).filter(|_| argument.length().is_none())?;
        let distance = case.trace.values[block].checked_sub(case.crash.address?)?;
        let deed =
            format!("made a `{}` of its own, and the library reaches before it", record.spelling);
        (1..=FARTHEST)
            .contains(&distance)
            .then(|| Guess::of(&argument, deed).yielding_to_data(true))
    };
    // The block before the harness's has then been overrun.
    let is_at_an_end =
        case.crash.region.as_ref().is_some_and(|it| case.crash.address == Some(it.end));
    let could_explain = case.crash.class() != Class::Leak && !is_at_an_end;
    case.arguments_of(case.call).filter(|_| could_explain).filter_map(guess).collect()
}
