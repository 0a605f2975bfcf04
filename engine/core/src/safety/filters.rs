//! `safeBins`: filters that are harmless for as long as they read only their input.

use clawtrail_schemas::Program;

/// An option that is not listed may name a file.
struct Filter {
    name: &'static str,
    switches: &'static str,
    /// Options that take a value.
    valued: &'static str,
    /// Whether its other arguments are something else than files.
    takes_operands: bool,
}

const fn filter(name: &'static str, switches: &'static str, valued: &'static str) -> Filter {
    Filter { name, switches, valued, takes_operands: false }
}

const COUNTS: &str = "-c -n --bytes --lines";

const FILTERS: [Filter; 6] = [
    filter(
        "cut",
        "-n -s -z --complement --only-delimited",
        "-b -c -d -f --bytes --characters --delimiter --fields --output-delimiter",
    ),
    filter("uniq", "-c -d -i -u -z --count --ignore-case --repeated --unique", "-f -s -w"),
    filter("head", "-q -v -z -0 -1 -2 -3 -4 -5 -6 -7 -8 -9", COUNTS),
    filter("tail", "-q -v -z -0 -1 -2 -3 -4 -5 -6 -7 -8 -9", COUNTS),
    filter("wc", "-c -l -L -m -w --bytes --chars --lines --words", ""),
    Filter { takes_operands: true, ..filter("tr", "-c -C -d -s -t --delete", "") },
];

/// A filter that the config adds, whose options are unknown, passes only with no arguments.
pub(super) fn is_safe(configured: Option<&[String]>, program: &Program) -> bool {
    let known = FILTERS.iter().find(|filter| filter.name == program.name);
    let is_listed = configured.map_or(known.is_some(), |names| names.contains(&program.name));
    let is_plain = !program.name.contains('/') && !program.expands && !program.launches;
    let arguments = &program.arguments;
    is_listed && is_plain && known.map_or(arguments.is_empty(), |it| it.names_no_file(arguments))
}

impl Filter {
    fn names_no_file(&self, arguments: &[String]) -> bool {
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            match self.wants_value_after(argument) {
                Some(true) => drop(arguments.next()),
                Some(false) => {}
                None => return false,
            }
        }
        true
    }

    /// `None` if the argument is not known to be safe.
    fn wants_value_after(&self, argument: &str) -> Option<bool> {
        let is_in = |list: &str, option: &str| list.split_whitespace().any(|it| it == option);
        if argument.starts_with("--") {
            return match argument.split_once('=') {
                Some((option, _)) => is_in(self.valued, option).then_some(false),
                None if is_in(self.valued, argument) => Some(true),
                None => is_in(self.switches, argument).then_some(false),
            };
        }
        let Some(letters) = argument.strip_prefix('-') else {
            return self.takes_operands.then_some(false);
        };
        for (at, letter) in letters.char_indices() {
            let option = format!("-{letter}");
            if is_in(self.valued, &option) {
                // In `head -5c FILE` the letter is a unit, and takes no value.
                let follows_digit = letters[..at].contains(|it: char| it.is_ascii_digit());
                return Some(at + 1 == letters.len() && !follows_digit);
            }
            is_in(self.switches, &option).then_some(())?;
        }
        Some(false)
    }
}
