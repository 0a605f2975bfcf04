//! A table of times: a row for each thing done, and a column for each size.

use std::fmt;
use std::time::Duration;

use crate::drive::single::millis;

/// The last size is ten times the one before. This leaves room for noise and colder caches.
const GROWTH_MAX: f64 = 20.0;

pub(super) struct Grid {
    input: &'static str,
    sizes: [usize; 3],
    rows: Vec<(String, Vec<Duration>)>,
}

impl Grid {
    pub fn new(input: &'static str, sizes: [usize; 3]) -> Self {
        assert_eq!(sizes[1] * 10, sizes[2]);
        Self { input, sizes, rows: Vec::new() }
    }

    pub fn sizes(&self) -> [usize; 3] {
        self.sizes
    }

    /// For the next size that this row lacks.
    pub fn note(&mut self, row: &str, time: Duration) {
        match self.rows.iter_mut().find(|(name, _)| name == row) {
            Some((_, times)) => times.push(time),
            None => self.rows.push((row.to_owned(), vec![time])),
        }
    }

    pub fn is_in_proportion(&self) -> bool {
        self.rows.iter().all(|(_, times)| growth(times) <= GROWTH_MAX)
    }
}

fn growth(times: &[Duration]) -> f64 {
    times[2].div_duration_f64(times[1])
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (input, [small, middle, large]) = (self.input, self.sizes);
        writeln!(
            f,
            "| Milliseconds, by {input} | {small} | {middle} | {large} | The last step |\n|---|--:|--:|--:|--:|"
        )?;
        for (row, times) in &self.rows {
            write!(f, "| {row} |")?;
            times.iter().try_for_each(|time| write!(f, " {:.1} |", millis(*time)))?;
            let mark = if growth(times) > GROWTH_MAX { " TOO STEEP" } else { "" };
            writeln!(f, " {:.1}x{mark} |", growth(times))?;
        }
        Ok(())
    }
}
