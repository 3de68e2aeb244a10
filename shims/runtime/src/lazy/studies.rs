//! What the mutator knows of the inputs that it is given, and which of them it goes on from.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;

use super::choices::Choices;
use super::image::MAGIC;
use super::input::Input;

const MOST_STUDIES: usize = 2048;

#[derive(Default)]
pub struct Studies {
    /// The corpus's inputs, each run once with its comparisons watched.
    pub known: Vec<Choices>,
    positions: BTreeMap<u64, usize>,
    /// For each kind of value, the inputs that read it.
    readers: Vec<Vec<usize>>,
    kinds: BTreeMap<usize, usize>,
    /// What the last mutation started from: a known input, or else `between`.
    start: Option<usize>,
    between: Choices,
}

fn digest(payload: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    payload.hash(&mut hasher);
    hasher.finish()
}

impl Studies {
    fn add(&mut self, payload: &[u8], mut choices: Choices) {
        if self.known.len() == MOST_STUDIES {
            *self = Self::default();
        }
        if payload.starts_with(&MAGIC) {
            choices.image = Some(payload.to_vec());
        }
        let position = self.known.len();
        for choice in &choices.made {
            let kind = *self.kinds.entry(choice.kind()).or_insert(self.readers.len());
            self.readers.resize(self.kinds.len(), Vec::new());
            if self.readers[kind].last() != Some(&position) {
                self.readers[kind].push(position);
            }
        }
        self.positions.insert(digest(payload), position);
        self.known.push(choices);
    }

    /// Chooses what to mutate for `payload`, after the `last` input. `false` if it must be studied first.
    pub fn choose(&mut self, payload: &[u8], last: &mut Input, rng: &mut Rng) -> bool {
        if last.choices.image.is_some() {
            self.add(&last.bytes, last.choices.clone());
            last.choices.image = None;
        }
        if let Some(&position) = self.positions.get(&digest(payload)) {
            self.start = self.rare_reader(rng).filter(|_| rng.u8(..4) > 0).or(Some(position));
        } else if last.bytes != payload || !payload.starts_with(&MAGIC) {
            return false;
        } else if 4 * last.choices.made.len() >= 3 * self.chosen().made.len() {
            // libFuzzer piles mutations on each other. One that read much less broke a check, and is taken back.
            self.start = None;
            self.between.made.clone_from(&last.choices.made);
            self.between.image = Some(payload.to_vec());
        }
        true
    }

    /// Most of a corpus fails some early check. The few inputs that get further read what no others do.
    fn rare_reader(&self, rng: &mut Rng) -> Option<usize> {
        let kinds = (0..3).filter_map(|_| rng.choice(&self.readers));
        let rarest = kinds.min_by_key(|readers| readers.len())?;
        rng.choice(rarest).copied()
    }

    pub fn chosen(&self) -> &Choices {
        self.start.map_or(&self.between, |position| &self.known[position])
    }
}
