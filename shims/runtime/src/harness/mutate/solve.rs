//! Aims at the comparisons that no input has passed: finds the compared value in the input, and puts the wanted one there.
//!
//! Each input that reaches a new edge runs once more with its comparisons recorded. Those give the goals of the next mutations.

use fastrand::Rng;

use super::Mutator;
use super::patch::{Patch, Place};
use crate::campaign;
use crate::comparisons::{self, Comparison, Mode, Operands, mix};

const COUNTERS: usize = 1 << 18;
const PASSED: u8 = u8::MAX;
/// A long input is not worth more time than this many take.
const MOST_RECORDED: usize = 50_000;
const MOST_PASSED_ON: usize = 5000;
const MOST_WAITING: usize = 2000;
/// The solver makes at most one in this many mutations.
const SHARE: usize = 2;
/// When it has nothing to do, it records one ordinary mutation in this many.
const RECORD_ODDS: usize = 128;
/// libFuzzer sees the comparisons of one input in this many.
const PASS_ON_ODDS: usize = 4;
/// A goal's chance is halved each time that it has been tried this often in vain.
const TRIES_PER_HALVING: u8 = 4;
/// Where there are checksums, one mutation in this many has them repaired.
const WATCH_ODDS: usize = 2;
const MOST_CHECKSUMS: usize = 8;
const MOST_REPAIRS: u8 = 4;

#[derive(Clone, Copy)]
struct Goal {
    site: u32,
    step: u32,
    /// The wanted value first. Never a switch.
    operands: Operands,
    /// Its place in `tries`.
    counter: usize,
}

#[derive(Clone, Copy, Default)]
enum Last {
    #[default]
    Mutation,
    Recorded,
    Tried(Goal, Place),
    /// Only its checksums were recorded. It has had this many repairs.
    Watched(u8),
}

#[derive(Default)]
pub struct Solver {
    /// Inputs with new edges, whose comparisons are yet to be recorded.
    waiting: Vec<Vec<u8>>,
    /// The input that the goals are from.
    subject: Vec<u8>,
    goals: Vec<Goal>,
    recorded: Vec<Comparison>,
    /// By a hash of a site and its constant: the tries in vain, or [`PASSED`].
    tries: Vec<u8>,
    /// Where the value came from that this site has just been passed with.
    hint: Option<(u32, Place)>,
    /// The sites at which a checksum has been seen to match.
    checksums: Vec<u32>,
    /// How many repairs the subject has had, if its goal is one.
    repairs: Option<u8>,
    last: Last,
    /// How many mutations the solver has made beyond its share.
    debt: usize,
    /// How many inputs there have been since the last with a new edge.
    pub dry_spell: usize,
}

impl Solver {
    /// Takes note of how the `last_input` did.
    pub fn review(&mut self, last_input: &[u8], rng: &mut Rng) {
        self.tries.resize(COUNTERS, 0);
        let is_new = campaign::take_discovery();
        self.dry_spell = if is_new { 0 } else { self.dry_spell + 1 };
        match std::mem::take(&mut self.last) {
            Last::Recorded => return self.set_goals(last_input, rng),
            Last::Tried(goal, place) if is_new => {
                self.tries[goal.counter] = 0;
                self.hint = Some((goal.site, place));
            }
            Last::Watched(repairs) => self.set_repair(last_input, repairs),
            _ => {}
        }
        if is_new && self.waiting.len() < MOST_WAITING {
            self.waiting.push(last_input.to_vec());
        }
        self.debt = self.debt.saturating_sub(1);
    }

    /// Decides what becomes of the comparisons of the input that has just been made.
    pub fn plan(&mut self, rng: &mut Rng) {
        let is_idle = self.goals.is_empty() && self.waiting.is_empty();
        if is_idle && matches!(self.last, Last::Mutation) && rng.usize(..RECORD_ODDS) == 0 {
            self.last = Last::Recorded;
        }
        let may_watch = self.goals.is_empty() && !self.checksums.is_empty();
        match (self.repairs.take(), self.last) {
            (Some(repairs), Last::Tried(..)) => {
                self.goals.clear();
                self.last = Last::Watched(repairs + 1);
            }
            (_, Last::Mutation) if may_watch && rng.usize(..WATCH_ODDS) == 0 => {
                self.last = Last::Watched(0)
            }
            _ => {}
        }
        match self.last {
            Last::Recorded => comparisons::plan(Mode::Record, MOST_RECORDED),
            Last::Watched(_) => comparisons::plan(Mode::RecordLarge, MOST_RECORDED),
            _ if campaign::wants_all_comparisons() => {}
            _ if rng.usize(..PASS_ON_ODDS) == 0 => comparisons::plan(Mode::PassOn, MOST_PASSED_ON),
            _ => comparisons::plan(Mode::Drop, 0),
        }
    }

    /// Makes a checksum that the `input` has failed the next goal.
    fn set_repair(&mut self, input: &[u8], repairs: u8) {
        comparisons::take(&mut self.recorded);
        let is_failed = |it: &Comparison| {
            self.checksums.contains(&it.site)
                && matches!(it.operands, Operands::Numbers(one, other, _) if one != other)
        };
        if let Some(Comparison {
            site, step, operands: Operands::Numbers(one, other, width), ..
        }) = self.recorded.drain(..).rfind(is_failed).filter(|_| repairs < MOST_REPAIRS)
        {
            input.clone_into(&mut self.subject);
            let goal = |operands| Goal { site, step, operands, counter: 0 };
            // Only one of the two is in the input.
            self.goals.extend(
                [Operands::Numbers(one, other, width), Operands::Numbers(other, one, width)]
                    .map(goal),
            );
            (self.repairs, self.debt) = (Some(repairs), 0);
        }
    }

    fn set_goals(&mut self, input: &[u8], rng: &mut Rng) {
        input.clone_into(&mut self.subject);
        self.hint = None;
        comparisons::take(&mut self.recorded);
        let Self { recorded, tries, goals, checksums, .. } = self;
        rng.shuffle(recorded);
        for Comparison { site, step, operands, is_constant } in recorded.drain(..) {
            let mut aim = |operands, wanted: u64, is_passed: bool| {
                let counter =
                    mix(site.into(), if is_constant { wanted } else { 0 }) as usize % COUNTERS;
                // What is not constant may be wanted at any value, so it is never done with.
                if is_passed && is_constant {
                    tries[counter] = PASSED;
                }
                let odds = 1 << (tries[counter] / TRIES_PER_HALVING).min(12);
                if !is_passed && tries[counter] != PASSED && rng.u32(..odds) == 0 {
                    goals.push(Goal { site, step, operands, counter });
                }
            };
            match operands {
                Operands::Numbers(one, other, _) if one == other && !is_constant => {
                    let is_wanted = checksums.len() < MOST_CHECKSUMS && !checksums.contains(&site);
                    checksums.extend((is_wanted && is_checksum(one, input)).then_some(site));
                }
                Operands::Numbers(one, other, width) => {
                    aim(operands, one, one == other);
                    if !is_constant {
                        aim(Operands::Numbers(other, one, width), 0, false);
                    }
                }
                Operands::Switch(cases, value, width) => {
                    for case in cases {
                        aim(Operands::Numbers(*case, value, width), *case, *case == value);
                    }
                }
                Operands::Texts(one, other) => {
                    let is_equal = one.bytes() == other.bytes();
                    aim(operands, one.hash(), is_equal);
                    if !is_constant {
                        aim(Operands::Texts(other, one), 0, is_equal);
                    }
                }
            }
        }
    }
}

/// Whether a `value` that the library has found equal to another looks random, and is in the `input` just once.
fn is_checksum(value: u64, input: &[u8]) -> bool {
    let value = value as u32;
    let is_it = |bytes: &&[u8]| **bytes == value.to_le_bytes() || **bytes == value.to_be_bytes();
    (9..24).contains(&value.count_ones()) && input.windows(4).filter(is_it).count() == 1
}

impl Mutator<'_> {
    /// Leaves the solver's next input in the draft, if it has one and it is its turn.
    pub(super) fn solve(&mut self) -> bool {
        let solver = &mut self.draft.solver;
        if solver.debt > 0 || solver.goals.is_empty() && solver.waiting.is_empty() {
            return false;
        }
        solver.debt += SHARE;
        if solver.goals.is_empty() {
            solver.subject = solver.waiting.pop().unwrap_or_default();
            solver.last = Last::Recorded;
        }
        let subject = std::mem::take(&mut solver.subject);
        self.load(&subject);
        self.draft.solver.subject = subject;
        while let Some(goal) = self.draft.solver.goals.pop() {
            let hint = self.draft.solver.hint.filter(|(site, _)| *site == goal.site);
            let patches = Patch::all_for(goal.operands, &mut self.rng);
            let applied = patches
                .into_iter()
                .flatten()
                .find_map(|patch| self.apply(&patch, goal.step, hint.map(|it| it.1)));
            if let Some(place) = applied {
                let solver = &mut self.draft.solver;
                if solver.tries[goal.counter] < PASSED - 1 {
                    solver.tries[goal.counter] += 1;
                }
                solver.last = Last::Tried(goal, place);
                return true;
            }
        }
        matches!(self.draft.solver.last, Last::Recorded)
    }
}
