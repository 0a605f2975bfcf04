//! For random lines that are called plain, real shells run just what was said.

use std::fs;
use std::process::{Command, Stdio};

use clawtrail_sdk::schemas::Program;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::rig::{Rig, write_program};

const PLAIN_LINES: usize = 150;
const SHELLS: [&[&str]; 3] = [&["/bin/dash"], &["/bin/bash"], &["/bin/busybox", "ash"]];

/// Writes its name and arguments to a file of its own, since those in a pipe run together.
const RECORDER: &str = "#!/bin/sh\nprintf '%s\\0' \"${0##*/}\" \"$@\" >\"$RECORDS/$$\"\n";

#[rustfmt::skip]
const PIECES: &[&str] = &[
    " ", " ", " ", " ", "\t", "p", "q", "é", "1", "2", "-", "=", ":", ",", "!", "%", "^", "]", "+",
    "; p ", " && q ", "|p ", "\nq ", ";", "&", "|", "\n", "'", "\"", "\\", "''", "\"\"",
    "'a b'", "\"a; b\"", "'\\'", "\"\\\\\"", "\"\\a\"", "\"\\$\"", "\"'\"", "'\n'", "\"\n\"", "\\ ",
    "\\;", "\\'", "\\\n", "#", "~", "$", "`", "{}", "{", "}", "(", ")", "*", "[", "a=b",
    " 2>&1", ">&2", ">/dev/null", "</dev/null", ">", "<",
];

fn random_line(dice: &mut StdRng) -> String {
    let pieces = (0..dice.random_range(1..9)).map(|_| PIECES[dice.random_range(0..PIECES.len())]);
    format!("p {}", pieces.collect::<String>())
}

/// Not so after `||`, which would be skipped, nor with a glob or a program that is not there.
fn runs_in_full(line: &str, programs: &[Program]) -> bool {
    let is_recorded = |program: &Program| ["p", "q"].contains(&program.name.as_str());
    !line.contains("||") && programs.iter().all(|program| is_recorded(program) && !program.expands)
}

fn really_run(rig: &Rig, shell: &[&str], line: &str) -> Vec<String> {
    let records = tempfile::tempdir_in(&rig.root).unwrap();
    let mut command = Command::new(shell[0]);
    command.args(&shell[1..]).args(["-c", line]).current_dir(&rig.bounds.folder).env_clear();
    command.env("PATH", &rig.bounds.folder).env("RECORDS", records.path());
    command.stdin(Stdio::null()).output().unwrap();

    let files = fs::read_dir(records.path()).unwrap().flatten();
    let mut ran: Vec<_> = files.map(|file| fs::read_to_string(file.path()).unwrap()).collect();
    ran.sort();
    ran
}

#[tokio::test]
async fn dash_bash_and_ash_run_exactly_what_a_plain_line_is_said_to() {
    let rig = Rig::host();
    write_program(&rig.file("p"), RECORDER);
    write_program(&rig.file("q"), RECORDER);
    let record = |program: &Program| {
        let words = [&program.name].into_iter().chain(&program.arguments);
        words.map(|word| format!("{word}\0")).collect::<String>()
    };

    let mut dice = StdRng::seed_from_u64(1);
    let mut checked = 0;
    while checked < PLAIN_LINES {
        let line = random_line(&mut dice);
        let programs = rig.examine(&line).await.programs;
        let Some(programs) = programs.filter(|programs| runs_in_full(&line, programs)) else {
            continue;
        };
        let mut said: Vec<_> = programs.iter().map(record).collect();
        said.sort();
        for shell in SHELLS {
            assert_eq!(really_run(&rig, shell, &line), said, "{shell:?} on {line:?}");
        }
        checked += 1;
    }
}
