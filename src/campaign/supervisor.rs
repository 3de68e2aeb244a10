//! Starts the fuzzer processes and gives them their turns.
//!
//! A process lives as long as it can, since a restart has to load the corpus again. Between its
//! turns it sleeps in the mutator.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::bandit::Bandit;
use super::child::Child;
use super::harness::Harness;
use super::shared::SharedBoard;
use super::tuning::{RARE_CRASH_RUNS, SLICE, SLICE_RUNS};
use super::{Options, focus};
use crate::project::{Target, TargetKind};
use crate::shared::board::{self, Number, Seat};
use crate::shared::variable;
use crate::triage::{Grade, Sampler, Triage};

/// How long a process gets to finish its input, or its crash report, at the end.
const GRACE: Duration = Duration::from_millis(300);
/// How often a harness may die on its corpus before that costs it time.
const FREE_STARTS: u32 = 3;

pub struct Supervisor<'a> {
    pub triage: &'a Triage<'a>,
    pub options: &'a Options,
    pub board: Arc<SharedBoard>,
    pub harnesses: Vec<Harness<'a>>,
    pub bandit: Bandit,
    /// By the id of each finding that was hit.
    pub grades: BTreeMap<String, Grade>,
    pub sampler: Sampler,
    /// The time spent on crashes, which is not the campaign's.
    pub grading: Duration,
    /// Once the run has come to its error paths, how many more deaths those may cost.
    pub deaths_left: Option<u32>,
    /// In the order of the board's seats.
    workers: Vec<Worker>,
}

struct Worker {
    harness: usize,
    process: Option<Process>,
    turn: Option<Turn>,
}

struct Process {
    child: Child,
    has_ended: Arc<AtomicBool>,
    mutations_at_start: u64,
    counts_hits: bool,
    /// Its seat's count of inputs, and when that last rose.
    progress: (u64, Instant),
    is_stuck: bool,
    _scratch: TempDir,
}

struct Turn {
    start: Instant,
    /// When it is asked to pause, if it has not been yet.
    end: Option<Instant>,
    found_edges: u64,
    found_features: u64,
    change_runs: u64,
}

/// A process that ended by itself.
pub struct Death {
    pub harness: usize,
    pub status: std::process::ExitStatus,
    pub log: String,
    pub was_loading: bool,
    /// We ended it, since not even its timeout had.
    pub was_stuck: bool,
    pub was_refused_memory: bool,
    /// From now on the runtime ends only the input.
    pub is_survivable: bool,
    /// An earlier input was left midway, which may have damaged the library's globals.
    pub has_abandoned: bool,
    pub mutations: u64,
}

impl<'a> Supervisor<'a> {
    pub fn new(
        triage: &'a Triage<'a>,
        targets: &[&'a Target],
        options: &'a Options,
    ) -> Result<Self> {
        let board = Arc::new(SharedBoard::new()?);
        board.ignores_leaks.set(options.leak_gap().is_some());
        board
            .profiles_values
            .set(options.libfuzzer_flags.iter().any(|it| it.contains("use_value_profile")));
        let mut workers = Vec::new();
        for (harness, target) in targets.iter().enumerate() {
            for _ in 0..processes(target, targets, options) {
                ensure!(
                    workers.len() < board::SEATS,
                    "too many fuzzers; name fewer, or lower --jobs"
                );
                let seat = &board.seats[workers.len()];
                seat.harness.set(harness as u64);
                seat.build.set(match target.kind {
                    TargetKind::Lazy => board::HOOKED,
                    TargetKind::Safe => board::WRAPPED,
                    _ => board::PLAIN,
                });
                workers.push(Worker { harness, process: None, turn: None });
            }
        }
        let mut bandit = Bandit::new(targets.iter().map(|target| target.kind));
        if let Some(focus) = &options.focus {
            focus.announce(&board, triage.model);
            (0..targets.len()).for_each(|it| bandit.weigh(it, focus.weight(targets[it], 0, 0.0)));
        } else if let Some(index) =
            targets.iter().position(|it| it.name == crate::project::PROPERTIES)
        {
            bandit.reserve(index, super::tuning::PROPERTIES_SHARE);
        }
        if let Some(index) = targets.iter().position(|it| it.kind == TargetKind::Safe) {
            bandit.reserve(index, super::tuning::SAFE_SHARE);
        }
        let harnesses = targets.iter().map(|target| Harness::new(triage.project, target, options));
        Ok(Self {
            triage,
            options,
            board,
            harnesses: harnesses.collect::<Result<_>>()?,
            bandit,
            grades: BTreeMap::new(),
            sampler: Sampler::default(),
            grading: Duration::ZERO,
            deaths_left: None,
            workers,
        })
    }

    pub fn seats(&self, harness: usize) -> impl Iterator<Item = &Seat> {
        let seated = self.workers.iter().zip(&self.board.seats);
        seated.filter(move |(worker, _)| worker.harness == harness).map(|(_, seat)| seat)
    }

    /// One of the board's numbers, over all processes of a harness.
    pub fn total(&self, harness: usize, number: fn(&Seat) -> &Number) -> u64 {
        self.seats(harness).map(|seat| number(seat).get()).sum()
    }

    /// How long a harness has run, with the turns under way.
    pub fn time(&self, harness: usize) -> Duration {
        let turns = self.running().filter(|it| it.harness == harness).flat_map(|it| &it.turn);
        self.harnesses[harness].time + turns.map(|turn| turn.start.elapsed()).sum()
    }

    /// Fills the free cores, sleeps until something happens or `deadline` comes, and deals with it.
    /// `runs_left` is how many more mutations a harness may make. False when nothing can run.
    pub fn step(
        &mut self,
        deadline: Option<Instant>,
        runs_left: impl Fn(&Self, usize) -> u64,
    ) -> Result<bool> {
        let rings = self.board.bell.count();
        while self.running().count() < self.options.jobs {
            let Some(worker) = self.next_worker(&runs_left) else { break };
            self.start_turn(worker, runs_left(self, self.workers[worker].harness))?;
        }
        if self.running().next().is_none() {
            return Ok(false);
        }
        let ends = self.running().filter_map(|worker| worker.turn.as_ref()?.end).chain(deadline);
        let sleep = ends.map(|end| end.saturating_duration_since(Instant::now())).min();
        if !(0..self.workers.len()).any(|worker| self.is_turn_over(worker)) {
            self.board.bell.wait(rings, sleep.unwrap_or(SLICE).min(SLICE));
        }
        self.collect()?;
        Ok(true)
    }

    /// Ends all processes between two inputs, so that no file is left half written.
    pub fn stop(&mut self) -> Result<()> {
        self.pause()?;
        // Killed together, they free their memory side by side.
        self.workers.iter().flat_map(|worker| &worker.process).for_each(|it| it.child.kill());
        self.workers.iter_mut().for_each(|worker| worker.process = None);
        Ok(())
    }

    /// Ends all turns, and the processes that do not finish their input in time.
    pub fn pause(&mut self) -> Result<()> {
        self.board.seats[..self.workers.len()].iter().for_each(Seat::end_turn);
        let deadline = Instant::now() + GRACE;
        loop {
            let rings = self.board.bell.count();
            self.collect()?;
            if self.running().next().is_none() || Instant::now() >= deadline {
                break;
            }
            self.board.bell.wait(rings, deadline.saturating_duration_since(Instant::now()));
        }
        for worker in 0..self.workers.len() {
            if self.workers[worker].turn.is_some() {
                self.close_turn(worker);
                self.workers[worker].process = None;
            }
        }
        Ok(())
    }

    fn running(&self) -> impl Iterator<Item = &Worker> {
        self.workers.iter().filter(|worker| worker.turn.is_some())
    }

    fn next_worker(&self, runs_left: &impl Fn(&Self, usize) -> u64) -> Option<usize> {
        let idle =
            |harness| self.workers.iter().position(|it| it.harness == harness && it.turn.is_none());
        let ready = (0..self.harnesses.len()).filter(|&harness| {
            self.harnesses[harness].failure.is_none()
                && idle(harness).is_some()
                && runs_left(self, harness) > 0
        });
        let running = |harness| self.running().filter(|it| it.harness == harness).count();
        idle(if self.options.runs.is_some() {
            ready.min_by_key(|&harness| self.total(harness, |seat| &seat.mutations))?
        } else {
            self.bandit.choose(ready.map(|harness| (harness, running(harness))))?
        })
    }

    fn start_turn(&mut self, index: usize, runs_left: u64) -> Result<()> {
        let start = Instant::now();
        let is_counted = self.options.runs.is_some();
        let total = |number| self.total(self.workers[index].harness, number);
        let (found_edges, mutations) =
            (total(|seat| &seat.found_edges), total(|seat| &seat.mutations));
        let seat = &self.board.seats[index];
        let harness = &mut self.harnesses[self.workers[index].harness];
        harness.note_progress(found_edges, mutations);
        self.workers[index].process.take_if(|process| process.counts_hits != harness.counts_hits);
        if focus::renew(seat) {
            self.workers[index].process = None;
        }
        harness.forgive(mutations);
        let model = self.triage.model;
        seat.switch_off(harness.switched_off().flat_map(|(call, is_strict)| {
            model.steps_of(call).into_iter().map(move |it| (it, is_strict))
        }));
        let tries_errors = self.deaths_left > Some(0) && harness.target.bears_failed_allocations();
        seat.may_fail_allocations.set(self.options.fail_allocations || tries_errors);
        seat.skips_first_inputs.set(harness.skips_first_inputs);
        self.workers[index].turn = Some(Turn {
            start,
            end: (!is_counted).then_some(start + SLICE),
            found_edges: seat.found_edges.get(),
            found_features: seat.found_features.get(),
            change_runs: seat.change_runs.get(),
        });
        let runs = if is_counted { runs_left.min(SLICE_RUNS) } else { runs_left };
        seat.start_turn(seat.mutations.get().saturating_add(runs));
        if self.workers[index].process.is_none() {
            self.workers[index].process = Some(self.spawn(index)?);
        }
        Ok(())
    }

    fn spawn(&mut self, index: usize) -> Result<Process> {
        let project = self.triage.project;
        let has_twins = self.seats(self.workers[index].harness).count() > 1;
        let harness = &mut self.harnesses[self.workers[index].harness];
        let seat = &self.board.seats[index];
        seat.is_fuzzing.set(false);
        seat.was_refused_memory.set(false);
        seat.will_survive.set(false);
        seat.has_abandoned.set(false);
        seat.has_crashed.set(!harness.crashes.is_empty());
        seat.own_edges.set(0);
        let mutations_at_start = seat.mutations.get();
        let scratch = TempDir::new_in(super::scratch_root(project));
        let scratch = scratch.context("cannot make a scratch folder")?;
        let command = harness
            .command(project, self.options, scratch.path(), has_twins)
            .env(variable::CAMPAIGN, format!("{}:{index}", self.board.descriptor()));
        harness.starts += 1;
        let has_ended = Arc::new(AtomicBool::new(false));
        let (board, ended) = (self.board.clone(), has_ended.clone());
        let on_end = move || {
            ended.store(true, Ordering::SeqCst);
            board.bell.ring();
        };
        let is_reproducible = self.options.runs.is_some();
        let child = Child::start(&command, self.board.descriptor(), is_reproducible, on_end)?;
        Ok(Process {
            child,
            has_ended,
            mutations_at_start,
            counts_hits: harness.counts_hits,
            progress: (0, Instant::now()),
            is_stuck: false,
            _scratch: scratch,
        })
    }

    fn has_died(&self, index: usize) -> bool {
        self.workers[index].process.as_ref().is_some_and(|it| it.has_ended.load(Ordering::SeqCst))
    }

    fn is_turn_over(&self, index: usize) -> bool {
        self.workers[index].turn.is_some()
            && (self.board.seats[index].is_paused() || self.has_died(index))
    }

    /// Ends the turns that are due, and sees to the processes that have paused or died.
    fn collect(&mut self) -> Result<()> {
        for index in 0..self.workers.len() {
            if self.is_turn_over(index) {
                self.close_turn(index);
                if self.has_died(index) {
                    self.bury(index)?;
                }
            } else if let Some(turn) = &mut self.workers[index].turn
                && turn.end.take_if(|end| *end <= Instant::now()).is_some()
            {
                self.board.seats[index].end_turn();
            } else {
                self.watch(index);
            }
        }
        Ok(())
    }

    /// Sees to it that an input which overruns its turn comes to an end.
    fn watch(&mut self, index: usize) {
        let Worker { turn: Some(turn), process: Some(process), .. } = &mut self.workers[index]
        else {
            return;
        };
        let seat = &self.board.seats[index];
        let inputs = seat.executions.get() + seat.mutations.get();
        if inputs != process.progress.0 {
            process.progress = (inputs, Instant::now());
        }
        if process.progress.1.max(turn.start).elapsed() > self.options.longest_silence() {
            process.is_stuck = true;
            process.child.kill();
        } else if turn.start.elapsed() > Duration::from_secs(1) && seat.is_fuzzing.get() {
            process.child.check_timeout();
        }
    }

    fn close_turn(&mut self, index: usize) {
        let is_false_start = self.has_died(index) && !self.board.seats[index].is_fuzzing.get();
        let (worker, seat) = (&mut self.workers[index], &self.board.seats[index]);
        let Some(turn) = worker.turn.take() else { return };
        let (harness, time) = (&mut self.harnesses[worker.harness], turn.start.elapsed());
        // It has had no chance to find anything yet.
        if is_false_start && harness.time.is_zero() && harness.starts <= FREE_STARTS {
            return;
        }
        // The first turn loads the corpus, which says nothing of what the harness can find.
        let charged = if harness.time.is_zero() { time.min(SLICE) } else { time };
        harness.time += time;
        let started_at = worker.process.as_ref().map(|process| process.mutations_at_start);
        let has_lived =
            started_at.is_some_and(|start| seat.mutations.get() - start > RARE_CRASH_RUNS / 10);
        let edges = seat.found_edges.get() - turn.found_edges;
        // One that still finds new code pays for its restarts with its own time.
        if has_lived || edges > 0 && self.options.runs.is_none() {
            harness.vain_deaths = 0;
        }
        self.bandit.back_off(worker.harness, harness.vain_deaths.saturating_sub(1));
        let features = seat.found_features.get() - turn.found_features;
        if let Some(focus) = &self.options.focus {
            let rate = (seat.change_runs.get() - turn.change_runs) as f64 / time.as_secs_f64();
            self.bandit
                .weigh(worker.harness, focus.weight(harness.target, seat.nearest.get(), rate));
        }
        self.bandit.note_reach(worker.harness, seat.own_edges.get());
        self.bandit.record(worker.harness, charged.as_secs_f64(), edges, features);
    }

    fn bury(&mut self, index: usize) -> Result<()> {
        let Some(process) = self.workers[index].process.take() else { return Ok(()) };
        let (status, log) = process.child.wait()?;
        self.deaths_left = self.deaths_left.map(|left| left.saturating_sub(1));
        let harness = self.workers[index].harness;
        let seat = &self.board.seats[index];
        self.handle(&Death {
            harness,
            status,
            log,
            was_stuck: process.is_stuck,
            was_loading: !seat.is_fuzzing.get(),
            was_refused_memory: seat.was_refused_memory.get(),
            has_abandoned: seat.has_abandoned.get(),
            is_survivable: seat.will_survive.get(),
            mutations: self.total(harness, |seat| &seat.mutations),
        })
    }
}

/// How many processes a harness may have. With cores to spare it may take twice an even share,
/// which leaves the bandit a choice.
fn processes(target: &Target, targets: &[&Target], options: &Options) -> usize {
    let main = targets.iter().filter(|target| target.kind != TargetKind::Lazy).count();
    let peers = if main == 0 { targets.len() } else { main };
    if options.runs.is_some() || (main > 0 && target.kind == TargetKind::Lazy) {
        return 1;
    }
    (2 * options.jobs).div_ceil(peers).min(options.jobs)
}
