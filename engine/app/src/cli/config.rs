//! `clawtrail config`

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Verdict;
use super::context::Context;
use super::terminal::{say, say_json};
use crate::Error;
use crate::config::{ConfigError, Files, LoadedConfig, Problem, json_schema};
use crate::plugins::Catalog;
use crate::workspace::Workspaces;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Report every error and warning in a config, and the keys that have no effect
    #[command(after_help = "Calls nothing. Exits 0 if the config can be served, and 1 if not.")]
    Check {
        /// The config to check [default: the config that `serve` would use]
        file: Option<PathBuf>,
        /// Print one JSON object: {"ok", "problems", "ignored"}
        #[arg(long)]
        json: bool,
    },
    /// Print the JSON Schema, which gives editors completion
    Schema,
}

#[derive(Serialize)]
struct Findings {
    ok: bool,
    problems: Vec<Problem>,
    ignored: Vec<String>,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let Verb::Check { file, json } = args.verb else {
        say(format!("{:#}", json_schema()))?;
        return Ok(Verdict::Yes);
    };
    let path = file.as_ref().unwrap_or(&context.config_path);
    let findings = check(context, path)?;
    if json {
        say_json(&findings)?
    } else {
        show(path, &findings)?
    }
    Ok(findings.ok.into())
}

fn check(context: &Context, path: &Path) -> Result<Findings, Error> {
    let (problems, ignored) = match LoadedConfig::examine(path, &mut Files::default()) {
        Ok(loaded) => {
            let plugins = Catalog::built_in(&context.settings)
                .set_up_what_works(&loaded, &context.stored_keys()?);
            let workspaces = Workspaces::read(&loaded, &context.settings.state_dir);
            (plugins.problems(&loaded, &workspaces), plugins.report.ignored().to_vec())
        }
        Err(ConfigError::Invalid(problems)) => (problems, Vec::new()),
        Err(unread) => return Err(unread.into()),
    };
    Ok(Findings { ok: !problems.iter().any(Problem::is_error), problems, ignored })
}

fn show(path: &Path, findings: &Findings) -> std::io::Result<()> {
    let Findings { ok, problems, ignored } = findings;
    for problem in problems {
        say(format!("{}: {problem}", if problem.is_error() { "error" } else { "warning" }))?;
    }
    if !ignored.is_empty() {
        say(format!("ignored: {}", ignored.join(", ")))?;
    }
    let errors = problems.iter().filter(|problem| problem.is_error()).count();
    let warnings = problems.len() - errors;
    let verdict = if *ok { "can be served" } else { "cannot be served" };
    say(format!("{} {verdict} (errors: {errors}, warnings: {warnings})", path.display()))
}
