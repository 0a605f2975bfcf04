//! `clawtrail prompt`

use std::io;

use clawtrail_schemas::request::Message;
use clawtrail_schemas::{ModelRef, Seq, SessionKey, ToolDefinition};
use serde::Serialize;

use super::Verdict;
use super::context::Context;
use super::source::FromArg;
use super::terminal::{remark, say, say_json};
use crate::Error;
use crate::history::PastRequest;

#[derive(clap::Args)]
#[command(after_help = "Exits 1 unless it is whole and matches its digests.")]
pub(super) struct Args {
    /// The position of a model call, or of its reply or failure
    seq: u64,
    #[command(flatten)]
    from: FromArg,
    /// Print JSON, with the tools' definitions and the images
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct View<'a> {
    seq: Seq,
    session_key: &'a SessionKey,
    model: &'a ModelRef,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    verified: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
    system: &'a str,
    tools: &'a [ToolDefinition],
    messages: Vec<Message<'a>>,
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let source = args.from.open(context).await?;
    let request = PastRequest::at(&source, Seq(args.seq)).await?.ok_or_else(|| {
        let cure = "`clawtrail events --type model.requested` lists those that are";
        Error::Command(format!("event {} is no model call; {cure}", args.seq))
    })?;
    let (prompt, problem) = (request.prompt(), problem(&request));
    let view = View {
        seq: request.seq,
        session_key: &request.session,
        model: &request.requested.model,
        max_tokens: request.requested.max_tokens,
        verified: problem.is_none(),
        problem,
        system: prompt.map_or("", |prompt| &prompt.system),
        tools: prompt.map_or(&[], |prompt| &prompt.tools),
        messages: request.messages(),
    };
    if args.json {
        say_json(&view)?
    } else {
        show(&view)?
    }
    Ok(view.verified.into())
}

fn problem(request: &PastRequest) -> Option<String> {
    let list = |seqs: &[Seq]| {
        let first: Vec<_> = seqs.iter().take(10).map(Seq::to_string).collect();
        first.join(", ") + if seqs.len() > first.len() { ", …" } else { "" }
    };
    if !request.altered.is_empty() {
        let altered = list(&request.altered);
        Some(format!(
            "the content of {altered} is not what was recorded, and is left out; run `clawtrail verify`"
        ))
    } else if !request.has_recorded_shape() {
        Some("this is not the request that was recorded; run `clawtrail verify`, and mind that a filtered export may lack part of the session".to_owned())
    } else if !request.missing.is_empty() {
        Some(format!(
            "it lacks the content of {}, which is erased or is not yours to read",
            list(&request.missing)
        ))
    } else {
        None
    }
}

fn show(view: &View) -> io::Result<()> {
    say(format!("Event {} asks {} in {}", view.seq, view.model, view.session_key))?;
    section("system", view.system)?;
    let tools: Vec<_> = view.tools.iter().map(|tool| tool.name.as_str()).collect();
    section("tools", &tools.join(", "))?;
    for message in &view.messages {
        let (role, extras): (_, Vec<String>) = match message {
            Message::User { images, .. } => {
                ("user", images.iter().map(|it| format!("[{}]", it.media_type)).collect())
            }
            Message::Assistant { calls, reasoning, .. } => {
                let thought = (!reasoning.is_empty()).then(|| "[with its reasoning]".to_owned());
                let calls =
                    calls.iter().map(|call| format!("[calls {} {}]", call.name, call.arguments));
                ("assistant", thought.into_iter().chain(calls).collect())
            }
            Message::Result { .. } => ("tool", Vec::new()),
        };
        section(role, [message.text(), &extras.join("\n")].join("\n").trim())?;
    }
    match &view.problem {
        Some(problem) => remark(&format!("\nNot verified: {problem}.")),
        None => remark("\nVerified: this is the request that was recorded."),
    }
    Ok(())
}

/// Indented, so that nobody's text can pass for a heading.
fn section(heading: &str, text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    say(format!("\n{heading}\n  {}", text.replace('\n', "\n  ")))
}
