//! Seeded awkward text, for the property tests of every parser.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const PIECES_MAX: usize = 10;

#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    "a", "Z", "0", "42", " ", "\t", "\n", "\r\n", "\0", "\u{1b}",
    "-", "_", ".", ",", ":", "/", "\\", "'", "\"", "`", "*", "$", "%", "#", "@", "=", "|", "~",
    "&", "<", ">", "(", ")", "[", "]", "{", "}",
    // Several bytes, two UTF-16 units, and letters whose other case has another length.
    "é", "漢", "🦀", "İ", "Ⱥ", "ß", "\u{212a}",
    // Drawn as nothing, or as a space.
    "\u{feff}", "\u{200b}", "\u{202e}", "\u{301}", "\u{a0}", "\u{2028}",
];

/// Checks a property once for each seed, and names the seed that breaks it.
pub fn cases(count: u64, mut check: impl FnMut(&mut Dice)) {
    for seed in 0..count {
        let mut dice = Dice(StdRng::seed_from_u64(seed));
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| check(&mut dice))) {
            eprintln!("the seed was {seed}");
            resume_unwind(panic);
        }
    }
}

pub struct Dice(StdRng);

impl Dice {
    pub fn within(&mut self, range: Range<usize>) -> usize {
        self.0.random_range(range)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).expect("there is something to pick")
    }

    /// A few of these pieces, and nothing else.
    pub fn join(&mut self, pieces: &[&str]) -> String {
        (0..self.within(0..PIECES_MAX)).map(|_| self.pick(pieces)).collect()
    }

    /// Mostly pieces that mean something to the parser, with awkward characters among them.
    pub fn text(&mut self, own: &[&str]) -> String {
        let length = self.within(0..PIECES_MAX);
        let piece = |_| {
            let is_own = !own.is_empty() && self.0.random_bool(0.7);
            self.pick(if is_own { own } else { AWKWARD })
        };
        (0..length).map(piece).collect()
    }

    /// Text of about this many bytes, to try both sides of a limit.
    pub fn text_near(&mut self, bytes: usize, own: &[&str]) -> String {
        let (start, end) = (self.text(own), self.text(own));
        let length = self.within(bytes.saturating_sub(4)..bytes + 4);
        let filling = "x".repeat(length.saturating_sub(start.len() + end.len()));
        [start, filling, end].concat()
    }

    /// As a person might type it: in any letter case, with space around it.
    pub fn retyped(&mut self, text: &str) -> String {
        let spaces = ["", "", " ", "  ", "\u{a0}"];
        let (before, after) = (self.pick(&spaces), self.pick(&spaces));
        let either_case =
            |letter: char| self.pick(&[letter.to_ascii_lowercase(), letter.to_ascii_uppercase()]);
        let letters: String = text.chars().map(either_case).collect();
        [before, &letters, after].concat()
    }

    /// As an editor might save it: perhaps with a byte-order mark, perhaps with CRLF.
    pub fn resaved(&mut self, text: &str) -> String {
        let (mark, line_end) = (self.pick(&["", "\u{feff}"]), self.pick(&["\n", "\r\n"]));
        format!("{mark}{}", text.replace('\n', line_end))
    }

    /// With a few bytes in one place left out, or put in, or both.
    pub fn damaged(&mut self, text: &str) -> String {
        let start = text.floor_char_boundary(self.within(0..text.len() + 1));
        let end = text.floor_char_boundary(start + self.within(0..4));
        let piece = self.pick(AWKWARD);
        [&text[..start], self.pick(&["", piece]), &text[end..]].concat()
    }

    /// As a network might deliver them: cut anywhere, even inside a character.
    pub fn packets(&mut self, mut bytes: &[u8]) -> Vec<Vec<u8>> {
        let (mut packets, longest) = (Vec::new(), self.pick(&[2, 16, 300]));
        while !bytes.is_empty() {
            let (packet, rest) = bytes.split_at(self.within(1..longest + 1).min(bytes.len()));
            packets.push(packet.to_vec());
            bytes = rest;
        }
        packets
    }
}
