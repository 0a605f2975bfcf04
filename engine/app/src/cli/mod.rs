//! The command line, one file a command. Exit 0 is yes, 1 is no, and 2 is an error.

mod auth;
mod chat;
mod config;
mod console;
mod context;
mod conversation;
mod decide;
mod demo;
mod doctor;
mod erase;
mod events;
mod export;
mod import;
mod init;
mod manual;
mod models;
mod operate;
mod progress;
mod prompt;
mod recovery;
mod replay;
mod reply;
mod report;
mod route;
mod runner;
mod schema;
mod send;
mod serve;
mod source;
mod state;
mod status;
mod terminal;
mod usage;
mod verify;
mod why;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::context::{Context, GlobalArgs};
use self::terminal::LogFormat;
use crate::Error;
use crate::operations::{
    Approvals, Channels, Cooldowns, Cron, Deliveries, Pairing, Sessions, Subagents, Tokens,
};

const ENVIRONMENT: &str = "\
Environment:
  CLAWTRAIL_TOKEN         The gateway's own token, or a client's named one. Unset, one is made and kept
                          in the state directory
  CLAWTRAIL_DATABASE_URL  Your Postgres. Unset, a private one runs in the state directory
  CLAWTRAIL_NATS_URL      Your NATS. Unset, a private one runs in the state directory
  CLAWTRAIL_SIGNING_KEY_FILE
                          The key that signs the log. Unset, one is made in the state directory

New here? Try `clawtrail demo`.";

/// Runs AI agents behind chat channels, and writes every decision to a log that it can replay.
#[derive(Parser)]
#[command(name = "clawtrail", version, after_help = ENVIRONMENT)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Delegate, crash and recover, with no keys or config
    Demo,
    /// Write a starter config, using a provider key from the environment if there is one
    Init(init::Args),
    /// Check a config, or print its JSON Schema
    Config(config::Args),
    /// Store, list and remove the keys of model providers
    Auth(auth::Args),
    /// Show each agent's models, or the providers that need no setting up
    Models(models::Args),
    /// Check that this machine and config can run a gateway
    Doctor(doctor::Args),
    /// Run the gateway
    Serve(serve::Args),
    /// Take model and tool steps off the gateway, through NATS
    Runner(runner::Args),
    /// Talk to an agent
    Chat(chat::Args),
    /// Send one message and print the answer
    Send(send::Args),
    /// Open the console in a browser
    Console(console::Args),
    /// Show health, relay lag, live work and resting keys
    Status(status::Args),
    /// Show what the last start found and did, and what waits for you
    Recovery(recovery::Args),
    /// Set a paused gateway to work
    Resume(recovery::ResumeArgs),
    /// List the log
    Events(events::Args),
    /// Show what led to an event, the rules that decided, and what came of it
    Why(why::Args),
    /// Show the live work as it stood at any moment
    State(state::Args),
    /// Write the log, or a part of it, as JSON Lines
    Export(export::Args),
    /// Show the request of a model call, rebuilt from the log and checked
    Prompt(prompt::Args),
    /// Decide everything in the log again, or see what another config would change
    Replay(replay::Args),
    /// Restore an empty database from an export
    Import(import::Args),
    /// Check that the log, or an export, is unaltered
    Verify(verify::Args),
    /// Erase what a person wrote, a session, or all that is old. The events stay
    Erase(erase::Args),
    /// List, show, trace, stop, reset, compact, restore and branch sessions
    Sessions(operate::Args<Sessions>),
    /// List, show, kill, spawn and wait for subagent runs
    Subagents(operate::Args<Subagents>),
    /// List, show, retry, dismiss and send outbound messages
    Deliveries(operate::Args<Deliveries>),
    /// List, show, approve and deny the commands that wait for a person
    Approvals(operate::Args<Approvals>),
    /// Admit strangers, or take an approval back
    Pairing(operate::Args<Pairing>),
    /// List, start and stop the connections to chat platforms
    Channels(operate::Args<Channels>),
    /// List, show and clear the rests of keys that have failed
    Cooldowns(operate::Args<Cooldowns>),
    /// Add, list, edit and run jobs that fire on a schedule
    #[command(alias = "automations")]
    Cron(operate::Args<Cron>),
    /// Add, list and revoke named tokens for the gateway
    Tokens(operate::Args<Tokens>),
    /// Add up model calls, tokens and cost
    Usage(usage::Args),
    /// Print the JSON Schema of events, or the AsyncAPI document
    #[command(subcommand)]
    Schema(schema::Document),
    /// Show where a made-up message would go, and why
    Route(route::Args),
    /// Make one decision for each JSON line of standard input, with no database
    Decide,
    /// Print the completion script for a shell
    Completions {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
    /// Print the help of every command as Markdown, or write it as man pages
    Manual(manual::Args),
}

/// The answer of a command that worked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Yes,
    No,
}

impl From<bool> for Verdict {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

fn command() -> clap::Command {
    Cli::command().mut_subcommands(|command| manual::with_examples(command, ""))
}

pub fn main() -> ExitCode {
    let parsed = Cli::from_arg_matches(&command().get_matches());
    let Cli { command, global } = parsed.unwrap_or_else(|error| error.exit());
    let format = global.log_format;
    terminal::log_to_stderr(format);
    match run(command, global) {
        Ok(Verdict::Yes) => ExitCode::SUCCESS,
        Ok(Verdict::No) => ExitCode::from(1),
        // Whoever was reading, such as `head`, has seen enough.
        Err(Error::Terminal(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) if format == LogFormat::Json => {
            tracing::error!("{error}");
            ExitCode::from(2)
        }
        Err(error) => {
            terminal::remark(&format!("error: {error}"));
            ExitCode::from(2)
        }
    }
}

fn run(command: Command, global: GlobalArgs) -> Result<Verdict, Error> {
    let context = Context::new(global)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let verdict = runtime.block_on(async {
        match command {
            Command::Route(args) => route::run(&context, &args),
            Command::Schema(document) => schema::run(&document),
            Command::Decide => decide::run(),
            Command::Completions { shell } => manual::completions(shell),
            Command::Manual(args) => manual::run(args),
            Command::Console(args) => console::run(&context, &args).await,
            Command::Demo => demo::run(&context).await,
            Command::Init(args) => init::run(&context, &args),
            Command::Config(args) => config::run(&context, args),
            Command::Auth(args) => auth::run(&context, args),
            Command::Models(args) => models::run(&context, &args),
            Command::Doctor(args) => doctor::run(&context, &args).await,
            Command::Serve(args) => serve::run(context, &args).await,
            Command::Chat(args) => chat::run(&context, args).await,
            Command::Send(args) => send::run(&context, args).await,
            Command::Status(args) => status::run(&context, &args).await,
            Command::Recovery(args) => recovery::run(&context, args).await,
            Command::Resume(args) => recovery::resume(&context, &args).await,
            Command::Runner(args) => runner::run(context, args).await,
            Command::Events(args) => events::run(&context, args).await,
            Command::Export(args) => export::run(&context, args).await,
            Command::Why(args) => why::run(&context, args).await,
            Command::State(args) => state::run(&context, args).await,
            Command::Prompt(args) => prompt::run(&context, args).await,
            Command::Replay(args) => replay::run(&context, args).await,
            Command::Import(args) => import::run(&context, args).await,
            Command::Verify(args) => verify::run(&context, args).await,
            Command::Erase(args) => erase::run(&context, args).await,
            Command::Sessions(args) => operate::run(&context, args).await,
            Command::Subagents(args) => operate::run(&context, args).await,
            Command::Deliveries(args) => operate::run(&context, args).await,
            Command::Cooldowns(args) => operate::run(&context, args).await,
            Command::Cron(args) => operate::run(&context, args).await,
            Command::Tokens(args) => operate::run(&context, args).await,
            Command::Usage(args) => usage::run(&context, args).await,
            Command::Approvals(args) => operate::run(&context, args).await,
            Command::Channels(args) => operate::run(&context, args).await,
            Command::Pairing(args) => operate::run(&context, args).await,
        }
    });
    // A read of the terminal cannot be cancelled, so it must not be waited for.
    runtime.shutdown_background();
    verdict
}
