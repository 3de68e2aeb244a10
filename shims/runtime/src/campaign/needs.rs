//! How much of something it takes to get deep into the library.

/// Inputs are ranked by how often `UNIT` must be doubled to hold what they took. Those that took none come first.
const RANKS: usize = 12;

/// The most edges that an input of each rank has run.
#[derive(Default)]
pub struct Needs<const UNIT: usize>([usize; RANKS]);

impl<const UNIT: usize> Needs<UNIT> {
    pub fn note(&mut self, taken: usize, edges: usize) {
        if let Some(rank) = (0..RANKS).find(|rank| taken <= Self::amount(*rank)) {
            self.0[rank] = self.0[rank].max(edges);
        }
    }

    /// The least with which an input has gone nearly as deep as any.
    pub fn enough(&self) -> usize {
        let deepest = self.0.into_iter().max().unwrap_or(0);
        Self::amount(self.0.iter().position(|depth| 5 * depth >= 4 * deepest).unwrap_or(0))
    }

    fn amount(rank: usize) -> usize {
        if rank == 0 { 0 } else { UNIT << rank }
    }
}
