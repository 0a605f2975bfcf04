//! Tells what a command line would run, without running any of it.

mod builtins;
mod kinds;
mod locate;
mod scripts;
mod spelling;
mod syntax;

use clawtrail_sdk::schemas::{CommandLine, Program};

use self::syntax::Simple;
use super::process::Job;

pub fn read(job: &Job) -> CommandLine {
    let plain = syntax::plain_commands(&job.command);
    let words = match &plain {
        Some(commands) => commands.iter().map(|command| command.words.clone()).collect(),
        None => scripts::guess_commands(&job.command),
    };
    let describe = |command| program(command, job);
    CommandLine {
        text: job.command.clone(),
        workdir: job.workdir.to_string_lossy().into_owned(),
        place: job.view.place,
        programs: plain.and_then(|commands| commands.into_iter().map(describe).collect()),
        files: scripts::digest(&words, job),
    }
}

fn program(command: Simple, job: &Job) -> Option<Program> {
    let (name, arguments) = command.words.split_first()?;
    if builtins::changes_the_shell(name, arguments, command.expands) {
        return None;
    }
    let names = locate::names_of(name, &job.workdir, job);
    Some(Program {
        name: name.clone(),
        path: locate::path_of(name, job).and_then(|path| path.to_str().map(str::to_owned)),
        arguments: arguments.to_vec(),
        expands: command.expands,
        launches: names.iter().any(|name| kinds::launches(name, arguments, command.expands)),
    })
}
