//! One measure, and its verdict.

use std::fmt;

pub(super) struct Row {
    pub measure: String,
    pub ours: String,
    pub beside: String,
    pub score: f64,
    pub target: Target,
}

/// Where the aim is below what must be reached, less is better.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub must: f64,
    pub aim: f64,
    pub unit: &'static str,
}

impl Target {
    pub const fn ratio(must: f64, aim: f64) -> Self {
        Self { must, aim, unit: "x" }
    }
}

impl Row {
    pub const HEADER: &str = "| Measure | clawtrail | Beside it | Ratio | Must | Aim | Reached |\n|---|--:|--:|--:|--:|--:|---|";

    /// For a figure that is held against no other.
    pub fn absolute(measure: &str, score: f64, target: Target) -> Self {
        let ours = format!("{}{}", rounded(score), target.unit);
        Self { measure: measure.to_owned(), ours, beside: String::new(), score, target }
    }

    pub fn reaches_must(&self) -> bool {
        self.reaches(self.target.must)
    }

    fn reaches(&self, bound: f64) -> bool {
        if self.target.aim > self.target.must { self.score >= bound } else { self.score <= bound }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { measure, ours, beside, score, target: Target { must, aim, unit } } = self;
        let ratio = if beside.is_empty() { String::new() } else { format!("{score:.2}{unit}") };
        let verdict = match (self.reaches(*must), self.reaches(*aim)) {
            (_, true) => "aim",
            (true, false) => "must",
            (false, false) => "MISSED",
        };
        let [must, aim] = [must, aim].map(|bound| rounded(*bound));
        write!(
            f,
            "| {measure} | {ours} | {beside} | {ratio} | {must}{unit} | {aim}{unit} | {verdict} |"
        )
    }
}

fn rounded(figure: f64) -> f64 {
    (figure * 100.0).round() / 100.0
}
