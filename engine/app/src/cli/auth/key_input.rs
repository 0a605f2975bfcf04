//! A key as people paste, pipe or save it. No message quotes any of it.

use std::io::{self, IsTerminal, Read};

use clawtrail_schemas::config::Secret;

const INPUT_BYTES_MAX: u64 = 16 * 1024;
/// What editors and web pages leave around copied text, beside white space.
const INVISIBLE: [char; 3] = ['\u{feff}', '\u{200b}', '\u{2060}'];
const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];

pub(super) fn from_stdin(provider: &str) -> Result<Secret, String> {
    let unreadable = |error: io::Error| format!("the key could not be read: {error}");
    if io::stdin().is_terminal() {
        let prompt = format!("Paste the key for {provider} (it is not shown): ");
        return parse(&rpassword::prompt_password(prompt).map_err(unreadable)?);
    }
    let mut bytes = Vec::new();
    io::stdin().take(INPUT_BYTES_MAX + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > INPUT_BYTES_MAX {
        return Err("the input is over 16 KiB; give only the key".to_owned());
    }
    // A byte-order mark takes precedence, which is how PowerShell's UTF-16 is read.
    parse(&encoding_rs::UTF_8.decode(&bytes).0)
}

pub(super) fn from_variable(name: &str) -> Result<Secret, String> {
    let unset = "that variable is not set; export it, and give --from-env its name, with no `$`";
    parse(&std::env::var(name).map_err(|_| unset)?)
}

fn parse(input: &str) -> Result<Secret, String> {
    let is_padding = |c: char| c.is_whitespace() || INVISIBLE.contains(&c);
    let lines = input.split(['\r', '\n']).map(|line| line.trim_matches(is_padding));
    let mut lines = lines.filter(|line| !line.is_empty());
    let line = lines.next().unwrap_or_default();
    if lines.next().is_some() {
        return Err("the input has more than one line; add one key at a time".to_owned());
    }
    let key = assigned_value(line).unwrap_or(line).trim_matches(QUOTES);
    let key = key.strip_prefix("Bearer ").unwrap_or(key).trim();
    if key.contains('\0') {
        return Err(
            "the input is UTF-16 with no byte-order mark, or binary; save it as UTF-8".into()
        );
    }
    if ["...", "…", "***"].iter().any(|gap| key.contains(gap)) {
        return Err("that is a key with a part hidden, as consoles show it; copy all of it".into());
    }
    if let Some(index) = key.chars().position(|c| !c.is_ascii_graphic()) {
        let place = index + 1;
        return Err(format!("character {place} is a space or is not ASCII; copy the key alone"));
    }
    Secret::new(key).ok_or_else(|| "no key was given; paste it, or pipe it in".to_owned())
}

/// From a line of a `.env` file or a shell. A key may itself end in `=`, so the name must be clear.
fn assigned_value(line: &str) -> Option<&str> {
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let name = name.trim();
    (name.ends_with("_KEY") || name.ends_with("_TOKEN")).then_some(value.trim())
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    #[test]
    fn a_key_is_the_same_however_it_was_copied() {
        cases(500, |dice| {
            let key = format!("sk-{}", dice.join(&["a", "Z", "9", "-", "_", "=", "/", "+"]));
            let name = dice.pick(&["", "API_KEY=", "export BOT_TOKEN = "]);
            let (quote, scheme) = (dice.pick(&["", "'", "\"", "”"]), dice.pick(&["", "Bearer "]));
            let padding = dice.join(&[" ", "\n", "\u{200b}", "\u{a0}"]);
            let copied =
                dice.resaved(&format!("{padding}{name}{quote}{scheme}{key}{quote}{padding}"));
            assert_eq!(parse(&copied).unwrap().expose(), key);
            if let Ok(other) = parse(&dice.damaged(&copied)) {
                assert!(other.expose().bytes().all(|byte| byte.is_ascii_graphic()));
            }
        });
    }
}
