//! `clawtrail events`

use std::io::{self, Write};
use std::time::Duration;

use clawtrail_schemas::{AgentId, Event, Seq, SessionKey};

use super::context::Context;
use super::{Verdict, describe, terminal};
use crate::log::{Filter, Log, Stored};
use crate::operations::When;
use crate::{Error, servers};

const EXAMPLE: &str = "Example:\n  clawtrail events --type spawn --since 2h";
const FOLLOW_POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(after_help = format!("{}\n\n{EXAMPLE}", When::HELP))]
pub(super) struct Args {
    /// Only types that start with this, such as `delivery` or `turn.ended`
    #[arg(long = "type", value_name = "PREFIX", value_parser = known_prefix)]
    type_prefix: Option<String>,
    /// Only this session: a key, or a short name for one
    #[arg(long, value_name = "KEY", value_parser = session_key)]
    session: Option<SessionKey>,
    /// From this point on
    #[arg(long, value_name = "T")]
    since: Option<When>,
    /// Up to and including this point
    #[arg(long, value_name = "T")]
    until: Option<When>,
    /// Keep printing events as they are committed
    #[arg(long, short, conflicts_with = "until")]
    follow: bool,
    /// Print JSON Lines, in the form that NATS carries: facts, and no content
    #[arg(long)]
    json: bool,
}

/// Folding the case of a webhook peer would show another person's messages.
fn session_key(text: &str) -> Result<SessionKey, String> {
    let peer = text.split_once(":webhook:").map_or("", |(_, peer)| peer);
    if peer.contains(char::is_uppercase) {
        return Err(
            "a webhook id is percent-encoded in its key (`A` is `%41`); copy the key from `events`"
                .to_owned(),
        );
    }
    SessionKey::from_key_or_name(text, &AgentId::MAIN).map_err(|error| error.to_string())
}

/// A typo would otherwise look like proof that nothing happened.
fn known_prefix(text: &str) -> Result<String, String> {
    let prefix = text.trim().to_lowercase();
    if Event::KINDS.iter().any(|kind| kind.starts_with(&prefix)) {
        return Ok(prefix);
    }
    Err(format!("no type starts with that; they are {}", Event::KINDS.join(", ")))
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let interrupted = terminal::interrupted()?;
    let (log, _server) = servers::open_log(&context.settings).await?;
    tokio::select! {
        listed = list(&log, args) => listed?,
        () = interrupted => {}
    }
    Ok(Verdict::Yes)
}

async fn list(log: &Log, args: Args) -> Result<(), Error> {
    let Args { type_prefix, session, since, until, follow, json } = args;
    let mut filter = Filter { type_prefix, session, ..Filter::default() };
    if let Some(since) = since {
        filter.after = since.position_before(log).await?;
    }
    let end = match until {
        Some(until) => until.last_position(log).await?,
        None => Seq::END,
    };
    loop {
        filter.until = end.min(log.head().await?.seq);
        while let Some(events) = log.next_page(&mut filter).await? {
            let lines = if json {
                events.iter().map(Stored::json).collect()
            } else {
                sentences(log, &events).await?
            };
            let mut stdout = io::BufWriter::new(io::stdout().lock());
            lines.iter().try_for_each(|line| writeln!(stdout, "{line}"))?;
            stdout.flush()?;
        }
        if !follow {
            return Ok(());
        }
        // What matched nothing need not be scanned again.
        filter.after = filter.after.max(filter.until);
        tokio::time::sleep(FOLLOW_POLL).await;
    }
}

async fn sentences(log: &Log, events: &[Stored]) -> Result<Vec<String>, Error> {
    let seqs: Vec<_> = events.iter().map(|event| event.record.seq).collect();
    let contents = log.contents(&seqs).await?;
    let line = |Stored { record, .. }: &Stored| {
        let (seq, at, kind) = (record.seq, describe::local_time(record.at), record.event.kind());
        let session = record.session.as_ref().map(|key| format!("[{key}] ")).unwrap_or_default();
        let excerpt =
            contents.get(&seq).map(|content| describe::excerpt(content)).unwrap_or_default();
        let line =
            format!("{seq:>6}  {at}  {kind:<20}  {session}{}{excerpt}", describe::event(record));
        terminal::escape(&line).into_owned()
    };
    Ok(events.iter().map(line).collect())
}
