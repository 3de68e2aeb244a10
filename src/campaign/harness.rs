//! One harness in a campaign: how it is started, and what its crashes have taught us to avoid.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Options;
use super::inputs::Inputs;
use super::tuning::{
    self, DRY_SPELL_RUNS, HANGS_TO_SWITCH_OFF, RARE_CRASH_RUNS, REPEATS_TO_SWITCH_OFF,
    SWITCH_OFF_RUNS, SWITCH_OFF_TIME,
};
use crate::builder;
use crate::process::Command;
use crate::project::{Project, Target, TargetKind};
use crate::sanitizer::Purpose;
use crate::shared::variable::{RECALL, SURVIVE_EXIT};
use crate::store::files_in;
use crate::triage::Grade;

pub struct Harness<'a> {
    pub target: &'a Target,
    pub inputs: Inputs,
    longest_input: u64,
    pub time: Duration,
    pub starts: u32,
    /// Crashes by the id of their finding.
    pub crashes: BTreeMap<String, u64>,
    /// Known crashes in close succession that we could do nothing about.
    pub vain_deaths: u32,
    /// Deaths in a row before the first mutation that we could do nothing about.
    pub failed_starts: u32,
    /// Whether libFuzzer looks for leaks too, among the blocks that the runtime does not track.
    pub libfuzzer_finds_leaks: bool,
    /// Whether the library's `exit` only ends the input.
    pub survives_exit: bool,
    pub skips_first_inputs: bool,
    /// Whether an input of its corpus has crashed.
    pub has_set_aside: bool,
    pub has_died_silently: bool,
    /// The grade of its crash on the empty input.
    pub empty_input_crash: Option<Grade>,
    /// Why it cannot be run any more.
    pub failure: Option<String>,
    /// Whether libFuzzer also keeps inputs that only reach known edges more often.
    pub counts_hits: bool,
    /// How many edges it had found, and its count of mutations at the last of them.
    last_find: (u64, u64),
    /// By function.
    switches: BTreeMap<String, Switch>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Offence {
    /// It is bound to happen again.
    Certain,
    Hang,
    Crash,
}

#[derive(Default)]
struct Switch {
    repeats: u32,
    /// The harness's count of mutations at the last repeat.
    last_repeat: u64,
    is_off: bool,
    /// Until then, a constructor is still called in the ways that have worked, since other calls need its objects.
    is_strict: bool,
    /// It crashed while strictly off: the harness cannot do without it, as with its entry function or a destructor.
    is_useless: bool,
    times_off: u32,
    on_again: Option<Due>,
}

/// Under `--runs` nothing may depend on the clock.
#[derive(Clone, Copy)]
enum Due {
    At(Instant),
    After { mutations: u64 },
}

impl<'a> Harness<'a> {
    pub fn new(project: &Project, target: &'a Target, options: &Options) -> Result<Self> {
        let inputs = Inputs::open(project, &target.name, options.focus.is_some())?;
        let sizes = files_in(&inputs.corpus).into_iter().map(|(_, size)| size);
        Ok(Self {
            target,
            longest_input: sizes.max().unwrap_or(0),
            inputs,
            time: Duration::ZERO,
            starts: 0,
            crashes: BTreeMap::new(),
            vain_deaths: 0,
            failed_starts: 0,
            libfuzzer_finds_leaks: target.kind != TargetKind::Safe,
            survives_exit: false,
            skips_first_inputs: false,
            has_set_aside: false,
            has_died_silently: false,
            empty_input_crash: None,
            failure: None,
            counts_hits: options.focus.is_some(),
            last_find: (0, 0),
            switches: BTreeMap::new(),
        })
    }

    /// `has_twins` is whether other processes write to the same corpus.
    pub fn command(
        &self,
        project: &Project,
        options: &Options,
        scratch: &Path,
        has_twins: bool,
    ) -> Command {
        let binary = builder::binary(project, options.variant, &self.target.name);
        let dictionary = project.dictionary(&self.target.name);
        // A restart with the same seed would walk into the same crash. To libFuzzer, 0 means any seed.
        let seed = options.seed.wrapping_add(self.starts.wrapping_mul(0x9e37_79b9));
        let command = Purpose::Fuzzing.apply(builder::harness_command(&binary, scratch));
        // An input that is not run teaches libFuzzer no comparisons, so which they are must not depend on the clock.
        let recalls = options.runs.is_none() && options.focus.is_none();
        // A port changes without the harness, and each input must be compared with it again.
        let recalls = recalls
            && !builder::binary(project, builder::Variant::Address, builder::port::LIBRARY)
                .exists();
        let command = if recalls { command.env(RECALL, builder::recall(&binary)) } else { command };
        if self.survives_exit { command.env(SURVIVE_EXIT, "1") } else { command }
            .args(tuning::libfuzzer_flags(self.longest_input, tuning::timeout(options.time)))
            .arg(format!("-seed={}", if seed == 0 { u32::MAX } else { seed }))
            .arg(format!("-use_counters={}", u8::from(self.counts_hits)))
            // Slow inputs are chosen less often, unless the run must not depend on the clock.
            .arg(format!("-entropic_scale_per_exec_time={}", u8::from(options.runs.is_none())))
            .arg(format!("-reload={}", u8::from(has_twins)))
            .arg(format!("-detect_leaks={}", u8::from(self.libfuzzer_finds_leaks)))
            .arg(format!("-artifact_prefix={}/", self.inputs.incoming.display()))
            .args(dictionary.exists().then(|| format!("-dict={}", dictionary.display())))
            // Why it does not start may be on the stderr that we otherwise discard.
            .args((self.failed_starts > 0).then_some("-close_fd_mask=1"))
            .args(&options.libfuzzer_flags)
            .arg(&self.inputs.corpus)
    }

    /// Switches off the function behind a crash if it is due, and says whether it did.
    /// `mutations` is the harness's count so far.
    pub fn avoid(
        &mut self,
        function: String,
        offence: Offence,
        mutations: u64,
        options: &Options,
    ) -> bool {
        let switch = self.switches.entry(function).or_default();
        let enough = match offence {
            Offence::Certain => 1,
            Offence::Hang => HANGS_TO_SWITCH_OFF,
            Offence::Crash => REPEATS_TO_SWITCH_OFF,
        };
        if mutations - switch.last_repeat > RARE_CRASH_RUNS && switch.times_off == 0 {
            switch.repeats = 0;
        }
        switch.repeats += 1;
        switch.last_repeat = mutations;
        if switch.is_off {
            switch.is_useless |= switch.is_strict;
            return !std::mem::replace(&mut switch.is_strict, true);
        }
        if switch.repeats < enough {
            return false;
        }
        // Never for good: a worse bug may lie behind this crash.
        let factor = 1 << switch.times_off.min(10);
        switch.on_again = Some(match options.runs {
            Some(_) => Due::After { mutations: mutations + SWITCH_OFF_RUNS * u64::from(factor) },
            None => Due::At(Instant::now() + SWITCH_OFF_TIME * factor),
        });
        (switch.is_off, switch.is_strict) = (true, offence == Offence::Certain);
        switch.times_off += 1;
        true
    }

    /// Turns to hit counts once new edges have dried up. Until then they would only swamp the corpus.
    pub fn note_progress(&mut self, found_edges: u64, mutations: u64) {
        if found_edges > self.last_find.0 {
            self.last_find = (found_edges, mutations);
        }
        self.counts_hits |= mutations - self.last_find.1 > DRY_SPELL_RUNS.max(mutations / 2);
    }

    /// Switches on the functions whose pause is over.
    pub fn forgive(&mut self, mutations: u64) {
        let is_over = |due: &mut Due| match *due {
            Due::At(time) => time <= Instant::now(),
            Due::After { mutations: count } => count <= mutations,
        };
        for switch in self.switches.values_mut() {
            if switch.on_again.take_if(is_over).is_some() {
                switch.is_off = false;
            }
        }
    }

    /// Each with whether that is strict.
    pub fn switched_off(&self) -> impl Iterator<Item = (&str, bool)> {
        let off = self.switches.iter().filter(|(_, switch)| switch.is_off);
        off.map(|(name, switch)| (name.as_str(), switch.is_strict))
    }

    pub fn ever_switched_off(&self) -> BTreeSet<String> {
        let switched =
            self.switches.iter().filter(|(_, switch)| switch.times_off > 0 && !switch.is_useless);
        switched.map(|(name, _)| name.clone()).collect()
    }
}
