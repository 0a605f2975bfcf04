//! `clawtrail send`

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clawtrail_schemas::ExternalId;
use clawtrail_schemas::upload::{IMAGE_BYTES_MAX, Upload};
use tokio::io::AsyncReadExt;

use super::context::{Context, GatewayArg};
use super::conversation::{Conversation, News};
use super::report::approvals;
use super::{Verdict, reply, terminal};
use crate::Error;

#[derive(clap::Args)]
#[command(after_help = "Waits for the final answer, after any subagents have reported.")]
pub(super) struct Args {
    /// The message, or - to read it from standard input
    #[arg(required_unless_present = "attach")]
    text: Option<String>,
    /// An image (PNG, JPEG, GIF or WebP) or a text file to send with it. Repeat it for more
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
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

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let uploads = args.attach.iter().map(|path| read_upload(path)).collect::<Result<_, _>>()?;
    let mut text = args.text.unwrap_or_default();
    if text == "-" {
        text.clear();
        tokio::io::stdin().read_to_string(&mut text).await?;
    }
    let mut conversation =
        Conversation::open(context.endpoint(&args.gateway), args.session).await?;
    conversation.say_with(text, uploads, args.key)?;
    let reply = loop {
        match conversation.next().await? {
            News::Reply(reply) if reply.settled => break reply,
            News::Reply(interim) if interim.text.is_empty() => {}
            News::Reply(interim) => terminal::remark(&interim.text),
            News::Rejoined => terminal::remark(
                "(this key was sent before, so this is the answer to that message)",
            ),
            News::Approval(id, preview) => {
                terminal::remark(&approvals::question(&id, &preview));
                terminal::remark(&approvals::how_to_answer(&id));
            }
            News::Refused(error) => return Err(error.into()),
            News::Disconnected => {
                terminal::remark("(lost the gateway; waiting for it to come back)")
            }
            News::Tokens(_) | News::Retrying | News::Tool(_) => {}
        }
    };
    Ok(reply::print(&reply, args.json)?)
}

fn read_upload(path: &Path) -> Result<Upload, Error> {
    let refuse = |problem: String| {
        Error::Command(format!("nothing was sent, because {} {problem}", path.display()))
    };
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(IMAGE_BYTES_MAX as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(format!("cannot be read: {error}. Check the path")))?;
    if bytes.len() > IMAGE_BYTES_MAX {
        return Err(refuse(format!("is over {IMAGE_BYTES_MAX} bytes; attach a smaller file")));
    }
    Ok(Upload::new(path.file_name().unwrap_or_default().to_string_lossy(), &bytes))
}
