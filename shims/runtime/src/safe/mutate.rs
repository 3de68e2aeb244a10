//! Changes a sequence of calls. A new call comes with those that make its objects.

use std::any::TypeId;
use std::sync::OnceLock;

use fastrand::Rng;

use super::Step;
use super::arguments::{Origin, Parameter, Passing};
use super::values::{
    Form, LAST_OUTPUT, NEGATED, ONLY_CAPACITY, PAST_LAST_LENGTH, PAYLOAD, REPEATED,
};
use crate::campaign;
use crate::input::{self, Call, DROP, Field, Input};

const MOST_CALLS: usize = 24;
/// How many makers deep a new call's objects may be.
const DEEPEST: usize = 5;
/// How much one mutation may add to some bytes.
const GROWTH: usize = 32;

/// The types that each step takes and gives.
struct Types {
    step: &'static Step,
    takes: Vec<TypeId>,
    /// Those that it borrows only for the call.
    lent: Vec<TypeId>,
    gives: Vec<TypeId>,
}

#[derive(Clone)]
struct Drafted {
    step: u32,
    fields: Vec<(u8, Vec<u8>)>,
}

struct Draft {
    steps: &'static [Types],
    payload: Vec<u8>,
    calls: Vec<Drafted>,
    rng: Rng,
}

/// libFuzzer's custom mutator. `data` has room for `max_size` bytes.
pub fn mutate(
    steps: &'static [&'static Step],
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
) -> usize {
    static TYPES: OnceLock<Vec<Types>> = OnceLock::new();
    campaign::between_inputs();
    let input = Input::parse(&data[..size]);
    let drafted = |call: Call| Drafted {
        step: call.step,
        fields: call.each_field().map(|it| (it.choice, it.bytes.to_vec())).collect(),
    };
    let mut draft = Draft {
        steps: TYPES.get_or_init(|| steps.iter().copied().map(Types::of).collect()),
        payload: input.payload.to_vec(),
        calls: input.calls().map(drafted).collect(),
        rng: Rng::with_seed(seed.into()),
    };
    let mut message = Vec::new();
    if draft.rng.u8(..8) == 0 && campaign::receive(&mut message) {
        draft.take_in(Input::parse(&message).longest_field());
    } else {
        (0..draft.rng.u8(1..=3)).for_each(|_| draft.change());
    }
    let encoded = draft.encode();
    if encoded.len() > max_size {
        return size.min(max_size);
    }
    data[..encoded.len()].copy_from_slice(&encoded);
    encoded.len()
}

impl Types {
    fn of(step: &'static Step) -> Self {
        let taken = |(_, parameter): &(_, Parameter)| match parameter.origin {
            Origin::Object(ty) => Some(ty()),
            Origin::Data { .. } => None,
        };
        let lent = step
            .parameters
            .iter()
            .filter(|it| matches!(it.1.passing, Passing::Borrowed { is_kept: false, .. }));
        let (lent, mut gives) = (lent.filter_map(taken).collect(), Vec::new());
        (step.gives)(&mut gives);
        Self { step, takes: step.parameters.iter().filter_map(taken).collect(), lent, gives }
    }
}

impl Draft {
    fn change(&mut self) {
        let count = self.calls.len();
        let at = self.rng.usize(..count.max(1));
        match self.rng.u8(..100) {
            _ if count == 0 => self.add_call(),
            0..=1 => {
                self.calls.clear();
                self.add_call();
            }
            2..=24 => self.add_call(),
            25..=34 => _ = self.disturb(),
            35..=39 => self.calls.insert(
                at + 1,
                Drafted { step: DROP, fields: vec![(self.rng.u8(..4), Vec::new())] },
            ),
            40..=49 => _ = self.calls.remove(at),
            50..=53 => self.calls.insert(self.rng.usize(at..=count), self.calls[at].clone()),
            54..=59 => mutate_bytes(&mut self.payload),
            _ => self.change_field(at),
        }
        self.calls.truncate(MOST_CALLS);
    }

    fn types(&self, step: u32) -> Option<&'static Types> {
        self.steps.iter().find(|it| it.step.id == step)
    }

    fn choose(&mut self, suits: impl Fn(&Types) -> bool) -> Option<&'static Types> {
        self.rng.choice(Vec::from_iter(self.steps.iter().filter(|it| suits(it))))
    }

    /// Mostly one that takes what an earlier call has given.
    fn add_call(&mut self) {
        let mut at = self.rng.usize(..=self.calls.len()).max(self.rng.usize(..=self.calls.len()));
        let earlier =
            self.rng.choice(&self.calls[..at]).map(|it| it.step).filter(|_| self.rng.u8(..4) > 0);
        let given = earlier.and_then(|it| self.types(it)).map_or(&[][..], |it| &it.gives);
        let follower = self.choose(|it| it.takes.iter().any(|ty| given.contains(ty)));
        if let Some(step) = follower.or_else(|| self.choose(|_| true)) {
            self.insert(step, &mut at, 0);
        }
    }

    /// The order that shows a missing lifetime, and that no new edge leads to: something is lent, then dropped or changed,
    /// and then what may depend on it is used.
    fn disturb(&mut self) -> Option<()> {
        let borrows = |it: &Types| !it.lent.is_empty() && it.takes.len() + it.gives.len() > 1;
        let latest = self.calls.iter().rposition(|it| self.types(it.step).is_some_and(borrows));
        let mut at = match latest.filter(|_| self.rng.bool()) {
            Some(known) => known + 1,
            None => {
                let (step, mut end) =
                    (self.choose(borrows)?, self.calls.len().min(MOST_CALLS - DEEPEST));
                self.insert(step, &mut end, 0);
                end
            }
        };
        let borrower = self.types(self.calls[at - 1].step)?;
        let lender = *self.rng.choice(&borrower.lent)?;
        match self.choose(|it| it.takes.first() == Some(&lender)).filter(|_| self.rng.bool()) {
            Some(change) => self.insert(change, &mut at, 0),
            None => {
                self.calls.insert(
                    at,
                    Drafted { step: DROP, fields: vec![(self.rng.u8(..3), Vec::new())] },
                );
                at += 1;
            }
        }
        let dependent = self.rng.choice(&borrower.gives).or(borrower.takes.first())?;
        let user = self.choose(|it| it.takes.contains(dependent))?;
        self.insert(user, &mut at, DEEPEST);
        Some(())
    }

    fn insert(&mut self, types: &'static Types, at: &mut usize, depth: usize) {
        for (position, ty) in types.takes.iter().enumerate().filter(|_| depth < DEEPEST) {
            let gives =
                |call: &&Drafted| self.types(call.step).is_some_and(|it| it.gives.contains(ty));
            let made = self.calls[..*at].iter().filter(gives).count();
            if made <= types.takes[..position].iter().filter(|it| *it == ty).count()
                || self.rng.u8(..8) == 0
            {
                let makers = [(); 2]
                    .map(|()| self.choose(|it| it.gives.contains(ty) && !it.takes.contains(ty)));
                // The deeper it is, the more a maker that needs little is preferred.
                let maker = makers.into_iter().flatten().min_by_key(|it| depth * it.takes.len());
                maker.into_iter().for_each(|it| self.insert(it, at, depth + 1));
            }
        }
        let fields = types.step.parameters.iter().map(|(_, it)| self.field(it.origin)).collect();
        self.calls.insert(*at, Drafted { step: types.step.id, fields });
        *at += 1;
    }

    fn field(&mut self, origin: Origin) -> (u8, Vec<u8>) {
        let rng = &mut self.rng;
        let (roll, size) = (rng.u8(..20), rng.u8(..32) << 3);
        match origin {
            Origin::Object(_) => (if roll < 14 { 0 } else { rng.u8(..4) }, Vec::new()),
            Origin::Data { form: Form::Number, .. } => match roll {
                0..=10 => (0, vec![rng.u8(..10)]),
                11..=13 => (0, vec![rng.u8(..)]),
                14 => (0, rng.u16(..).to_le_bytes().into()),
                15 => (0, rng.u64(..).to_le_bytes().into()),
                16 => (NEGATED, vec![rng.u8(..10)]),
                _ => (PAST_LAST_LENGTH, vec![rng.u8(..2)]),
            },
            Origin::Data { form: Form::Bytes, .. } => match roll {
                0..=1 => (0, Vec::new()),
                2..=10 => (0, (0..rng.usize(1..9)).map(|_| rng.alphanumeric() as u8).collect()),
                11..=12 => (PAYLOAD, Vec::new()),
                13..=15 => (LAST_OUTPUT, Vec::new()),
                16..=18 => (REPEATED | size, Vec::new()),
                _ => (ONLY_CAPACITY | size, Vec::new()),
            },
        }
    }

    fn change_field(&mut self, at: usize) {
        let parameters = self.types(self.calls[at].step).map_or(&[][..], |it| it.step.parameters);
        let Some(index) = self.rng.choice(0..parameters.len()) else { return };
        let origin = parameters[index].1.origin;
        let (fresh, keeps_bytes) = (self.field(origin), self.rng.u8(..4) > 0);
        self.calls[at].fields.resize(parameters.len(), Default::default());
        match (&mut self.calls[at].fields[index], origin) {
            ((choice, _), Origin::Data { form: Form::Bytes, .. })
                if keeps_bytes && *choice & 7 == PAYLOAD =>
            {
                mutate_bytes(&mut self.payload)
            }
            ((_, bytes), Origin::Data { form: Form::Bytes, .. }) if keeps_bytes => {
                mutate_bytes(bytes)
            }
            ((_, bytes), Origin::Data { .. }) if keeps_bytes && self.rng.bool() => {
                bytes.resize(bytes.len().max(4), 0);
                mutate_bytes(bytes);
                bytes.truncate(
                    bytes.iter().take(16).rposition(|it| *it != 0).map_or(0, |last| last + 1),
                );
            }
            (field, _) => *field = fresh,
        }
    }

    /// Gives a call the data with which another harness has reached new code.
    fn take_in(&mut self, data: &[u8]) {
        self.payload = data.to_vec();
        let takes_bytes =
            |it: &(_, Parameter)| matches!(it.1.origin, Origin::Data { form: Form::Bytes, .. });
        let Some(step) = self.choose(|it| it.step.parameters.iter().any(takes_bytes)) else {
            return;
        };
        let mut at = self.calls.len().min(MOST_CALLS / 2);
        self.insert(step, &mut at, 0);
        let index = step.step.parameters.iter().position(takes_bytes).unwrap_or_default();
        self.calls[at - 1].fields[index] = (PAYLOAD, Vec::new());
    }

    fn encode(&self) -> Vec<u8> {
        let fields = Vec::from_iter(self.calls.iter().map(|call| {
            let mut encoded = Vec::new();
            call.fields
                .iter()
                .for_each(|(choice, bytes)| Field { choice: *choice, bytes }.write(&mut encoded));
            encoded
        }));
        let mut bytes = Vec::new();
        input::write(
            &mut bytes,
            &self.payload,
            self.calls.iter().zip(&fields).map(|(call, fields)| Call { step: call.step, fields }),
        );
        bytes
    }
}

fn mutate_bytes(bytes: &mut Vec<u8>) {
    let size = bytes.len();
    bytes.resize(size + GROWTH, 0);
    let size = libfuzzer_sys::fuzzer_mutate(bytes, size, size + GROWTH);
    bytes.truncate(size);
}
