//! `clawtrail manual` and `completions`, and the examples in every command's help.

use std::path::PathBuf;

use clap::{Arg, Command};
use clap_complete::Shell;

use super::Verdict;
use super::terminal::{say, show};
use crate::Error;

/// One command line a line, without the program's name.
const EXAMPLES: &str = include_str!("examples.txt");

#[derive(clap::Args)]
pub(super) struct Args {
    /// Write a man page for each command into this folder, and print nothing
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
}

pub(super) fn run(Args { man }: Args) -> Result<Verdict, Error> {
    let root = super::command();
    match man {
        Some(folder) => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(root, &folder))
            .map_err(|error| {
                let folder = folder.display();
                Error::Command(format!("cannot write to {folder}: {error}. Name another folder"))
            })?,
        None => say(format!(
            "# Commands\n\n`clawtrail manual` prints this page. Exit 0 is yes, 1 is no, and 2 is an error.\n\n{}",
            sections(&root, "clawtrail").join("\n\n")
        ))?,
    }
    Ok(Verdict::Yes)
}

pub(super) fn completions(shell: Shell) -> Result<Verdict, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::command(), "clawtrail", &mut script);
    show(&String::from_utf8_lossy(&script))?;
    Ok(Verdict::Yes)
}

/// A command shows its own examples, and those of the commands below it.
pub(super) fn with_examples(command: Command, parent: &str) -> Command {
    let path = format!("{parent} {}", command.get_name());
    let examples = examples_of(path.trim()).map(|line| format!("  clawtrail {line}"));
    let notes = command.get_after_help().map(|notes| format!("{notes}\n\n")).unwrap_or_default();
    let help = format!("{notes}Examples:\n{}", Vec::from_iter(examples).join("\n"));
    command.after_help(help).mut_subcommands(|verb| with_examples(verb, &path))
}

fn examples_of(path: &str) -> impl Iterator<Item = &'static str> {
    let ends_a_word = |rest: &str| rest.is_empty() || rest.starts_with(' ');
    EXAMPLES.lines().filter(move |line| line.strip_prefix(path).is_some_and(ends_a_word))
}

fn sections(command: &Command, path: &str) -> Vec<String> {
    let level = "#".repeat(path.split(' ').count().max(2));
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    let mut parts = vec![format!("{level} `{path}`"), format!("{}.", about.trim_end_matches('.'))];
    let rows = command.get_arguments().filter(|arg| !arg.is_hide_set()).map(row);
    let rows = String::from_iter(rows);
    parts.extend((!rows.is_empty()).then(|| format!("| Argument | Meaning |\n|---|---|{rows}")));
    if !command.has_subcommands() || !command.is_subcommand_required_set() || path == "clawtrail" {
        parts.extend(command.get_after_help().map(|notes| format!("```text\n{notes}\n```")));
    }
    for below in command.get_subcommands() {
        parts.extend(sections(below, &format!("{path} {}", below.get_name())));
    }
    parts
}

fn row(arg: &Arg) -> String {
    let value = arg.get_value_names().and_then(<[_]>::first).map(ToString::to_string);
    let name = match (arg.get_long(), value.unwrap_or_default()) {
        (Some(flag), value) if arg.get_action().takes_values() => format!("--{flag} {value}"),
        (Some(flag), _) => format!("--{flag}"),
        (None, value) => value,
    };
    let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let default = arg.get_default_values().first().filter(|_| !arg.is_hide_default_value_set());
    let default = default.map(|it| format!(" [default: {}]", it.display()));
    format!("\n| `{name}` | {}{} |", help.replace('|', "\\|"), default.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_below(command: &Command, path: &str) -> Vec<(String, Command)> {
        let with_those_below = |below: &Command| {
            let path = format!("{path} {}", below.get_name());
            [vec![(path.clone(), below.clone())], all_below(below, &path)].concat()
        };
        command.get_subcommands().flat_map(with_those_below).collect()
    }

    #[test]
    fn every_command_shows_an_example_and_explains_each_argument() {
        for (path, command) in all_below(&crate::cli::command(), "clawtrail") {
            assert!(command.get_after_help().unwrap().to_string().contains(&path), "{path}");
            for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
                assert!(arg.get_help().is_some(), "{path}: {}", arg.get_id());
            }
        }
    }

    #[test]
    fn every_example_is_a_valid_command_line() {
        for example in EXAMPLES.lines() {
            let words = shlex::split(&format!("clawtrail {example}")).unwrap();
            let words = words.into_iter().take_while(|word| word != "<" && word != ">");
            // A key's file is read while the line is parsed.
            let key = "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a";
            let words =
                words.map(|word| if word.ends_with(".pub") { key.to_owned() } else { word });
            if let Err(error) = crate::cli::command().try_get_matches_from(words) {
                panic!("{example}: {error}");
            }
        }
    }
}
