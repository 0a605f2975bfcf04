//! `clawtrail init`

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

struct Starter {
    variable: &'static str,
    provider: &'static str,
    base_url: &'static str,
    model: &'static str,
}

/// The first whose variable is set wins. Each address speaks `openai-completions`.
const STARTERS: [Starter; 6] = [
    Starter {
        variable: "ANTHROPIC_API_KEY",
        provider: "anthropic",
        base_url: "https://api.anthropic.com/v1",
        model: "claude-sonnet-4-6",
    },
    Starter {
        variable: "OPENAI_API_KEY",
        provider: "openai",
        base_url: "https://api.openai.com/v1",
        model: "gpt-5.4-mini",
    },
    Starter {
        variable: "OPENROUTER_API_KEY",
        provider: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        model: "openrouter/auto",
    },
    Starter {
        variable: "GEMINI_API_KEY",
        provider: "google",
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        model: "gemini-flash-latest",
    },
    Starter {
        variable: "GROQ_API_KEY",
        provider: "groq",
        base_url: "https://api.groq.com/openai/v1",
        model: "openai/gpt-oss-120b",
    },
    Starter {
        variable: "MISTRAL_API_KEY",
        provider: "mistral",
        base_url: "https://api.mistral.ai/v1",
        model: "mistral-small-latest",
    },
];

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
    let is_set = |starter: &&Starter| {
        std::env::var(starter.variable).is_ok_and(|key| !key.trim().is_empty())
    };
    let starter = STARTERS.iter().find(is_set);
    let models = starter.map_or(NO_KEY.to_owned(), Starter::config);
    write_private(
        &context.config_path,
        &format!("// The clawtrail config, in JSON5.\n{{\n{models}{WEBHOOK}}}\n"),
    )?;

    say(format!("Wrote {path}."))?;
    say(match starter {
        Some(Starter { variable, provider, model, .. }) => {
            format!("It uses {provider}/{model}, and reads the key from {variable} at each start.")
        }
        None => {
            let variables = STARTERS.map(|starter| starter.variable).join(", ");
            format!(
                "It uses scripted/echo, since none of these is set: {variables}.\nFor a real model, edit it, or set one and run `init --force`."
            )
        }
    })?;
    say(format!("Next, run `{0} serve`, and in another terminal `{0} chat`.", program()))?;
    Ok(Verdict::Yes)
}

impl Starter {
    fn config(&self) -> String {
        let Self { variable, provider, base_url, model } = self;
        format!(
            r#"  models: {{
    providers: {{
      {provider}: {{
        baseUrl: "{base_url}",
        api: "openai-completions",
        apiKey: "${{{variable}}}",
      }},
    }},
  }},
  agents: {{ defaults: {{ model: "{provider}/{model}" }} }},
"#
        )
    }
}
