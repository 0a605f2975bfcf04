//! `clawtrail demo`: a real gateway delegates, is killed, and answers all the same.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use clawtrail_schemas::config::Nats;
use clawtrail_schemas::{AgentId, SessionKey};
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

use super::context::{Context, GatewayArg};
use super::conversation::{Conversation, News};
use super::terminal::{self, quote, say};
use super::{Verdict, report};
use crate::error::AtPath;
use crate::history::History;
use crate::log::Log;
use crate::operations::{WhyQuery, recovery};
use crate::servers::{self, Server};
use crate::settings::write_private;
use crate::{Error, Settings};

const CONFIG: &str = "{ agents: { defaults: { model: \"scripted/delegate-slowly\" } } }\n";
const QUESTION: &str = "Count the crabs on the beach.";
/// The demo must never touch a real gateway's log, or answer its messages from a script.
const OPERATOR_VARIABLES: [&str; 4] =
    ["CLAWTRAIL_DATABASE_URL", "CLAWTRAIL_NATS_URL", "CLAWTRAIL_TOKEN", "CLAWTRAIL_GATEWAY"];

pub(super) async fn run(outer: &Context) -> Result<Verdict, Error> {
    let state_dir = outer.settings.state_dir.path();
    let is_unused =
        std::fs::read_dir(state_dir).map_or(true, |mut entries| entries.next().is_none());
    let folder = if outer.state_dir_was_given && is_unused {
        state_dir.to_owned()
    } else {
        state_dir.join("demo")
    };
    let context = Context {
        settings: Settings::private(&folder),
        config_path: folder.join("demo.json5"),
        state_dir_was_given: true,
    };
    write_private(&context.config_path, CONFIG)?;

    let interrupted = terminal::interrupted()?;
    say("1. Starting Postgres, NATS and a gateway.")?;
    // Holding the servers here means that they stop when the demo does, however it ends.
    let nats = Nats::default();
    let (postgres, nats) =
        tokio::join!(Server::postgres(&context.settings), Server::nats(&context.settings, &nats));
    let _servers = (postgres?, nats?);
    tokio::select! {
        told = tell_story(&context) => told?,
        () = interrupted => return Ok(Verdict::No),
    }
    suggest_commands(&folder)?;
    Ok(Verdict::Yes)
}

async fn tell_story(context: &Context) -> Result<(), Error> {
    let mut gateway = start_gateway(context).await?;
    let mut conversation =
        Conversation::open(context.endpoint(&GatewayArg::default()), None).await?;

    say("\n2. Asking for something. The agent hands it to a subagent.")?;
    say(format!("   you:   {QUESTION}"))?;
    conversation.say(QUESTION.to_owned(), None)?;
    show_next_reply(&mut conversation).await?;

    say("\n3. Killing the gateway while the subagent is working.")?;
    say(format!("   kill -9 {}", gateway.id().unwrap_or_default()))?;
    gateway.kill().await?;

    say("\n4. Starting it again. It replays the log, and carries on.")?;
    let mut gateway = start_gateway(context).await?;
    let (log, _server) = servers::open_log(&context.settings).await?;
    show_recovery(&log).await?;

    say("\n5. The answer arrives, with nothing lost and nothing done twice.")?;
    show_next_reply(&mut conversation).await?;

    if let Some(pid) = gateway.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        kill_process(pid, Signal::TERM).map_err(std::io::Error::from)?;
    }
    gateway.wait().await?;

    say("\n6. With the gateway down, asking the log why that answer was given.")?;
    show_why(&log).await
}

async fn start_gateway(context: &Context) -> Result<Child, Error> {
    let folder = context.settings.state_dir.path();
    let log_path = folder.join("gateway.log");
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["serve", "--listen", "127.0.0.1:0", "--state-dir"]).arg(folder);
    command.arg("--config").arg(&context.config_path);
    for variable in OPERATOR_VARIABLES {
        command.env_remove(variable);
    }
    let log = std::fs::File::create(&log_path).at(&log_path)?;
    let mut gateway = command.stdin(Stdio::null()).stderr(log).kill_on_drop(true).spawn()?;

    let endpoint = context.endpoint(&GatewayArg::default());
    // The address file may still name the last run's port, so only a real answer counts.
    while context.settings.state_dir.address().is_none() || endpoint.connect().await.is_err() {
        if gateway.try_wait()?.is_some() {
            let said = std::fs::read_to_string(&log_path).unwrap_or_default();
            return Err(Error::Command(format!(
                "the demo's gateway did not start. It said:\n{}",
                said.trim()
            )));
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(gateway)
}

async fn show_next_reply(conversation: &mut Conversation) -> Result<(), Error> {
    loop {
        match conversation.next().await? {
            News::Reply(reply) => return Ok(say(format!("   agent: {}", reply.text))?),
            News::Refused(error) => return Err(error.into()),
            _ => {}
        }
    }
}

async fn show_recovery(log: &Log) -> Result<(), Error> {
    let lines = report::recovery::lines(&recovery::last(log).await?);
    Ok(lines.iter().try_for_each(|line| say(format!("   {line}")))?)
}

async fn show_why(log: &Log) -> Result<(), Error> {
    let answers = log.latest_in(&SessionKey::main(&AgentId::MAIN), "delivery.planned", 1).await?;
    let seq = answers.first().map_or(0, |answer| answer.seq.0);
    say(format!("   {} why {seq}\n", terminal::program()))?;
    let lines = report::why::lines(&WhyQuery { seq }.answer(log).await?);
    Ok(lines.iter().try_for_each(|line| say(format!("   {line}").trim_end()))?)
}

fn suggest_commands(folder: &Path) -> Result<(), Error> {
    let set = OPERATOR_VARIABLES.iter().filter(|name| std::env::var_os(name).is_some());
    let unset: String = set.map(|name| format!("env -u {name} ")).collect();
    let (program, folder) = (terminal::program(), quote(&folder.to_string_lossy()));

    say("\nEvery step is an event in the log, which you can read with no gateway running:")?;
    for command in ["console", "events", "events --type spawn --json", "state --at 20", "recovery"]
    {
        say(format!("  {unset}{program} --state-dir {folder} {command}"))?;
    }
    Ok(say(format!("\nTo run your own gateway, begin with `{program} init`."))?)
}
