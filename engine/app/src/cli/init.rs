//! `clawtrail init`

use clawtrail_plugins::providers::Preset;

use super::Verdict;
use super::context::Context;
use super::terminal::{program, say};
use crate::Error;
use crate::settings::write_private;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Replace the config if there is one
    #[arg(long)]
    force: bool,
}

const NO_KEY: &str = r#"  // `scripted/echo` only repeats what it is told. For a real model, describe its server here
  // and set the model below to "local/small".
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

pub(super) fn run(context: &Context, args: &Args) -> Result<Verdict, Error> {
    let path = context.config_path.display();
    if context.config_path.exists() && !args.force {
        return Err(Error::Command(format!(
            "{path} exists, and was left as it is. Edit it, or pass --force to replace it"
        )));
    }
    let is_set =
        |variable: &&String| std::env::var(variable).is_ok_and(|key| !key.trim().is_empty());
    let start = Preset::all().iter().find_map(|preset| {
        let model = format!("{}/{}", preset.name, preset.model.as_ref()?);
        Some((model, preset.variables.iter().find(is_set)?))
    });
    let models = start.as_ref().map_or(NO_KEY.to_owned(), |(model, variable)| {
        format!("  // Its key is read from {variable}.\n  agents: {{ defaults: {{ model: {model:?} }} }},\n")
    });
    write_private(
        &context.config_path,
        &format!("// The clawtrail config, in JSON5.\n{{\n{models}{WEBHOOK}}}\n"),
    )?;

    say(format!("Wrote {path}."))?;
    say(match start {
        Some((model, variable)) => {
            format!("It uses {model}, and reads the key from {variable} at each start.")
        }
        None => "It uses scripted/echo, since no provider's key is set.".to_owned(),
    })?;
    say(format!("Next, run `{0} serve`, and in another terminal `{0} chat`.", program()))?;
    Ok(Verdict::Yes)
}
