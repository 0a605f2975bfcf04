//! `clawtrail init`

use std::ffi::OsString;
use std::fs;

use clawtrail_plugins::providers::Preset;
use clawtrail_schemas::workspace::INSTRUCTIONS;

use super::Verdict;
use super::context::Context;
use super::terminal::{program, say};
use crate::Error;
use crate::config::LoadedConfig;
use crate::plugins::profiles::{KeySource, Keyring};
use crate::settings::write_private;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Replace the config if there is one
    #[arg(long)]
    force: bool,
}

const NO_KEY: &str = r#"  // `scripted/echo` only repeats what it is told. For a real model, name one below, such as
  // "ollama/qwen3:8b", or describe a server of your own here and name "local/small".
  // models: {
  //   providers: {
  //     local: { baseUrl: "http://127.0.0.1:8080/v1", api: "openai-completions", apiKey: "${KEY}" },
  //   },
  // },
  agents: { defaults: { model: "scripted/echo" } },
"#;

const WEBHOOK: &str = r#"
  // To connect another system, with messages in by POST /channels/webhook/default:
  // channels: {
  //   webhook: {
  //     token: "${HOOK_TOKEN}",
  //     deliverTo: "http://127.0.0.1:9000/out",
  //     dmPolicy: "allowlist",
  //     allowFrom: ["u1"],
  //   },
  // },
"#;

const STARTER_INSTRUCTIONS: &str = "\
# How to work

- Answer in the language that you were asked in, and keep to the point.
- Say so when you do not know something, or could not do it.
- Ask before you do anything that cannot be undone.
";

pub(super) fn run(context: &Context, args: &Args) -> Result<Verdict, Error> {
    let path = context.config_path.display();
    if context.config_path.exists() && !args.force {
        return Err(Error::Command(format!(
            "{path} exists, and was left as it is. Edit it, or pass --force to replace it"
        )));
    }
    let blank = LoadedConfig::blank(&context.config_path)?;
    let keyring = Keyring { loaded: &blank, stored: &context.stored_keys()? };
    let start = Preset::all().iter().find_map(|preset| start_with(preset, keyring));
    let models = start.as_ref().map_or(NO_KEY.to_owned(), Start::config);
    write_private(
        &context.config_path,
        &format!("// The clawtrail config, in JSON5.\n{{\n{models}{WEBHOOK}}}\n"),
    )?;
    say(format!("Wrote {path}."))?;

    let program = program();
    say(match start {
        Some(Start { model, key }) => format!("It uses {model}, with the key {key}."),
        None => format!(
            "It uses scripted/echo, which only repeats what it is told. For a real model, pick a \
             provider\nfrom `{program} models providers`, run `{program} auth add PROVIDER`, and \
             set the model in the config."
        ),
    })?;
    write_instructions(context)?;
    say(format!("Next, run `{program} serve`, and in another terminal `{program} chat`."))?;
    Ok(Verdict::Yes)
}

/// A model that has a key.
struct Start {
    model: String,
    /// Where the key is, in words.
    key: String,
}

impl Start {
    fn config(&self) -> String {
        let Self { model, key } = self;
        let agents = format!("agents: {{ defaults: {{ model: {model:?} }} }},");
        format!("  // It uses the key {key}.\n  {agents}\n")
    }
}

fn start_with(preset: &Preset, keyring: Keyring) -> Option<Start> {
    let model = format!("{}/{}", preset.name, preset.model.as_ref()?);
    let profile = keyring.profiles(&preset.name).into_iter().find(|profile| profile.key.is_ok())?;
    let key = match profile.source {
        Some(KeySource::Variable(name)) => format!("in the variable {name}"),
        _ => format!("that is stored as {}", profile.id),
    };
    Some(Start { model, key })
}

/// Even `--force` leaves instructions that someone has written.
fn write_instructions(context: &Context) -> Result<(), Error> {
    let folder = context.settings.state_dir.workspace();
    let is_instructions = |name: OsString| name.eq_ignore_ascii_case(INSTRUCTIONS);
    let mut entries = fs::read_dir(&folder).into_iter().flatten().flatten();
    if entries.any(|entry| is_instructions(entry.file_name())) {
        return Ok(());
    }
    let path = folder.join(INSTRUCTIONS);
    write_private(&path, STARTER_INSTRUCTIONS)?;
    Ok(say(format!("Wrote {}. Edit it to tell your agent how to work.", path.display()))?)
}
