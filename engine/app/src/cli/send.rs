//! `clawtrail send`

use clawtrail_schemas::ExternalId;
use clawtrail_schemas::events::TurnOutcome;
use tokio::io::AsyncReadExt;

use super::context::{Context, GatewayArg};
use super::conversation::{Conversation, News};
use super::{Verdict, terminal};
use crate::Error;

#[derive(clap::Args)]
#[command(after_help = "Waits for the final answer, after any subagents have reported.\n\n\
    Example:\n  clawtrail send \"What is the capital of France?\"")]
pub(super) struct Args {
    /// The message, or - to read it from standard input
    text: String,
    /// A session key, or a short name for one [default: the main session]
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
    /// An idempotency key: sending it again returns the first answer, and starts nothing
    #[arg(long)]
    key: Option<ExternalId>,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gateway: GatewayArg,
}

pub(super) async fn run(context: &Context, mut args: Args) -> Result<Verdict, Error> {
    if args.text == "-" {
        args.text.clear();
        tokio::io::stdin().read_to_string(&mut args.text).await?;
    }
    let mut conversation =
        Conversation::open(context.endpoint(&args.gateway), args.session).await?;
    conversation.say(args.text, args.key)?;
    let reply = loop {
        match conversation.next().await? {
            News::Reply(reply) if reply.settled => break reply,
            News::Reply(interim) if interim.text.is_empty() => {}
            News::Reply(interim) => terminal::remark(&interim.text),
            News::Rejoined => terminal::remark(
                "(this key was sent before, so this is the answer to that message)",
            ),
            News::Refused(error) => return Err(error.into()),
            News::Disconnected => {
                terminal::remark("(lost the gateway; waiting for it to come back)")
            }
            News::Tokens(_) | News::Retrying | News::Tool(_) => {}
        }
    };
    if args.json {
        terminal::say_json(&reply)?
    } else {
        terminal::say(&reply.text)?
    }
    Ok((reply.outcome == TurnOutcome::Completed).into())
}
