//! The only source of chance in a run.

use std::ops::RangeInclusive;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

pub struct Dice(StdRng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.roll(0..=99) < chance
    }

    pub fn roll(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0.random_range(range)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.any(choices).expect("there is something to pick")
    }

    pub fn any<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        choices.choose(&mut self.0).cloned()
    }

    /// One of the choices, so many times in a hundred.
    pub fn maybe<T: Clone>(&mut self, chance: u32, choices: &[T]) -> Option<T> {
        if self.percent(chance) { self.any(choices) } else { None }
    }

    pub fn take<T>(&mut self, from: &mut Vec<T>) -> Option<T> {
        (!from.is_empty()).then(|| from.swap_remove(self.0.random_range(0..from.len())))
    }

    pub fn entropy(&mut self) -> u128 {
        self.0.random()
    }
}
