//! Deep nesting. An input can ask for two runs of its data to be repeated, such as an opening and a
//! closing bracket. The mutator repeats them more and more, for as long as the stack grows in step.

use std::cell::Cell;

use fastrand::Rng;

use crate::campaign;
use crate::input::{self, Call, Field, Input};

/// The repeats of each try, as powers of two. The third gets past the usual limits on depth.
const RUNGS: [u8; 3] = [6, 9, 13];
/// The least that one level of recursion takes.
const SMALLEST_FRAME: usize = 24;
/// Twice the usual stack, since frames are smaller in a build without feedback.
const ENOUGH_STACK: usize = 16 << 20;
const LONGEST_DATA: usize = 16 << 20;
const LONGEST_RUN: u8 = 16;
/// One mutation in this many is a try. It doubles with each costly one.
const FIRST_ODDS: usize = 256;
const MOST_DOUBLINGS: u64 = 12;

extern "C" {
    fn intelligen_stack_used() -> usize;
}

thread_local! {
    /// How much stack the last input took.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

pub fn note_depth() {
    // SAFETY: it reads a thread-local variable.
    DEPTH.set(unsafe { intelligen_stack_used() });
}

/// `data` with the repeats that `input` asks for, if it asks for any.
pub fn expanded(data: &[u8], input: Input) -> Option<Vec<u8>> {
    let mut call = input.call(input::REPEAT);
    let (power, first, second) = (call.take_field().choice, call.take_field(), call.take_field());
    if power == 0 || data.is_empty() {
        return None;
    }
    let cut = |data: &'_ [u8], run: Field| {
        let start = run.bytes.iter().rev().fold(0, |all, byte| all << 8 | usize::from(*byte));
        let start = start.checked_rem(data.len()).unwrap_or(0);
        (start, data.len().min(start + usize::from(run.choice)))
    };
    let (start, end) = cut(data, first);
    let rest = &data[end..];
    let (second_start, second_end) = cut(rest, second);
    let (opening, closing) = (&data[start..end], &rest[second_start..second_end]);
    let count = (1 << power.min(24)).min(LONGEST_DATA / (opening.len() + closing.len()).max(1));
    let (opening, closing) = (opening.repeat(count), closing.repeat(count));
    Some([&data[..start], &opening, &rest[..second_start], &closing, &rest[second_end..]].concat())
}

/// Each run's length and start. The second's start counts from the end of the first.
type Runs = [(u8, u16); 2];

/// An opening bracket with some of what follows it, and the bracket that closes it.
fn brackets(data: &[u8], rng: &mut Rng) -> Option<Runs> {
    let pair = |byte: u8| [*b"()", *b"[]", *b"{}", *b"<>"].into_iter().find(|it| it[0] == byte);
    let openings = || data.iter().enumerate().filter_map(|(at, byte)| Some((at, pair(*byte)?)));
    let (start, [opening, closing]) = openings().nth(rng.usize(..openings().count().max(1)))?;
    let mut depth = 0;
    let distance = data[start..].iter().position(|it| {
        depth += i32::from(*it == opening) - i32::from(*it == closing);
        depth == 0
    })?;
    let length = rng.usize(1..=distance.min(LONGEST_RUN.into()));
    Some([(length as u8, start.try_into().ok()?), (1, (distance - length).try_into().ok()?)])
}

#[derive(Default)]
pub struct Ladder {
    /// The input that is being tried, without its repeats.
    base: Vec<u8>,
    runs: Runs,
    /// The repeats of the last try as a power of two, and the stack used by the one before it.
    last: Option<(u8, usize)>,
    /// Where there is no campaign to remember it.
    doublings: u64,
}

impl Ladder {
    /// Writes a try to `out`, if one is due: the next of the current series, or the first on `data`.
    pub fn climb(&mut self, data: &[u8], rng: &mut Rng, out: &mut Vec<u8>) -> bool {
        let Some(power) = self.next_power().or_else(|| self.start(data, rng)) else { return false };
        self.last = Some((power, DEPTH.get()));
        if power > RUNGS[1] {
            // Before the try, which may end the process.
            self.doublings += 1;
            campaign::seat().iter().for_each(|seat| seat.deep_tries.add(1));
        }
        let mut fields = [0; 13];
        fields[0] = power;
        for (field, (length, start)) in fields[3..].chunks_exact_mut(5).zip(self.runs) {
            let [low, high] = start.to_le_bytes();
            field.copy_from_slice(&[length, 2, 0, low, high]);
        }
        let base = Input::parse(&self.base);
        let calls = base.calls().filter(|call| call.step != input::REPEAT);
        let repeat = Call { step: input::REPEAT, fields: &fields };
        input::write(out, base.payload, calls.chain([repeat]));
        true
    }

    /// Whether the last input was a try, whose depth the next would overwrite.
    pub fn is_climbing(&self) -> bool {
        self.last.is_some()
    }

    fn next_power(&mut self) -> Option<u8> {
        let (power, before) = self.last.take()?;
        let rung = RUNGS.iter().position(|it| *it == power)?;
        let frame = DEPTH.get().saturating_sub(before) >> power;
        (frame >= SMALLEST_FRAME).then(|| {
            let last = (ENOUGH_STACK / frame).next_power_of_two().ilog2() as u8;
            RUNGS.get(rung + 1).copied().unwrap_or(last.max(power + 1))
        })
    }

    fn start(&mut self, data: &[u8], rng: &mut Rng) -> Option<u8> {
        let doublings = campaign::seat().map_or(self.doublings, |seat| seat.deep_tries.get());
        if rng.usize(..FIRST_ODDS << doublings.min(MOST_DOUBLINGS)) != 0 {
            return None;
        }
        self.base.clear();
        self.base.extend_from_slice(data);
        let input = Input::parse(data);
        let text = if input.payload.is_empty() { input.longest_field() } else { input.payload };
        let paired = rng.bool().then(|| brackets(text, rng)).flatten();
        let mut run = |is_wanted: bool| {
            let longest = LONGEST_RUN >> rng.u8(..5);
            (u8::from(is_wanted) * rng.u8(1..=longest), rng.u16(..))
        };
        self.runs = paired.unwrap_or_else(|| [run(true), run(data.len() % 2 == 0)]);
        Some(RUNGS[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_tries_nest_a_document_so_that_it_stays_whole() {
        let document = br#"{"name":"a","parts":[{"size":1},2],"last":true}"#;
        let deep = [&br#"{"size":"#.repeat(64)[..], b"1", &b"}".repeat(64), b",2]"].concat();
        let (mut rng, mut out) = (Rng::with_seed(1), Vec::new());
        let nests_well = |_: &u32| {
            let mut ladder = Ladder::default();
            while !ladder.climb(document, &mut rng, &mut out) {}
            let nested = expanded(document, Input::parse(&out)).unwrap();
            nested.windows(deep.len()).any(|it| it == deep)
        };
        assert!((0..500).filter(nests_well).count() >= 3);
    }
}
