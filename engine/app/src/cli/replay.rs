//! `clawtrail replay`

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clawtrail_core::replay::{Difference, Replayer};
use clawtrail_schemas::{Seq, to_json};
use indexmap::IndexMap;

use super::Verdict;
use super::context::Context;
use super::progress::Progress;
use super::source::FromArg;
use super::terminal::say;
use crate::describe::count;
use crate::history::{History, RawContent, Row, Scan};
use crate::log::LogError;
use crate::{Error, config};

const EXAMPLES_MAX: usize = 5;
const NEEDS_ALL: &str = "a what-if needs every event, and this export is filtered; use a whole one";

#[derive(clap::Args)]
#[command(after_help = "Exits 1 if any decision differs.")]
pub(super) struct Args {
    /// Show which past decisions this config would change
    #[arg(long, value_name = "CONFIG")]
    with: Option<PathBuf>,
    #[command(flatten)]
    from: FromArg,
    /// Print JSON, with every difference
    #[arg(long)]
    json: bool,
}

/// The differences that one cause brings about.
#[derive(Default)]
struct Group {
    count: u64,
    examples: Vec<Seq>,
    builds: Vec<String>,
}

pub(super) async fn run(context: &Context, args: Args) -> Result<Verdict, Error> {
    let what_if = args.with.as_deref().map(config::read_leniently).transpose()?.map(Arc::new);
    let source = args.from.open(context).await?;
    let mut replayer = Replayer::new(|json: &String| serde_json::from_str(json).ok(), what_if);
    let mut progress = Progress::new("replaying", source.length_hint().await);
    let (mut found, mut groups) = (Vec::new(), IndexMap::<String, Group>::new());
    // There may be more differences than memory holds, so JSON has them before the counts.
    let mut out = io::BufWriter::new(io::stdout());
    let mut before_next = r#"{"differences":["#;

    let scanning = source.scan_rows(Scan::default(), |row| {
        let event = match row {
            Row::Event(event) => event,
            Row::Damaged(problem) => return Err(LogError::Damaged(problem).into()),
            _ if args.with.is_some() => return Err(Error::Command(NEEDS_ALL.to_owned())),
            Row::Start(_) | Row::StandIn { .. } => return Ok(()),
        };
        progress.reach(event.seq);
        let text = match event.content {
            RawContent::Present { json, .. } => Some(json.to_owned()),
            _ => None,
        };
        replayer.take(event.record()?, text, &mut found);
        for difference in found.drain(..) {
            if args.json {
                write!(
                    out,
                    "{}{}",
                    std::mem::replace(&mut before_next, ","),
                    to_json(&difference)
                )?;
            }
            add(&mut groups, difference);
        }
        Ok::<_, Error>(())
    });
    scanning.await?;
    drop(progress);

    let Replayer { checked, skipped, .. } = replayer;
    if args.json {
        let opening = if groups.is_empty() { before_next } else { "" };
        writeln!(out, r#"{opening}],"checked":{checked},"skipped":{skipped}}}"#)?;
        out.flush()?;
    } else {
        show(&mut groups, checked, skipped, args.with.is_some())?;
    }
    Ok(groups.is_empty().into())
}

fn add(groups: &mut IndexMap<String, Group>, Difference { seq, build, cause, .. }: Difference) {
    let group = groups.entry(cause).or_default();
    group.count += 1;
    if group.examples.len() < EXAMPLES_MAX {
        group.examples.push(seq);
    }
    if !group.builds.contains(&build) {
        group.builds.push(build);
    }
}

fn show(
    groups: &mut IndexMap<String, Group>,
    checked: u64,
    skipped: u64,
    is_what_if: bool,
) -> io::Result<()> {
    let (decisions, differing) =
        (count(checked, "decision", "decisions"), groups.values().map(|it| it.count).sum::<u64>());
    say(match (is_what_if, differing) {
        (false, 0) => format!("Decided {decisions} again, and found no difference."),
        (false, _) => format!("Decided {decisions} again, and {differing} came out differently:"),
        (true, 0) => format!("That config would change none of {decisions}."),
        (true, _) => format!("That config would change {differing} of {decisions}:"),
    })?;
    groups.sort_by(|_, one, _, other| other.count.cmp(&one.count));
    for (cause, Group { count, examples, builds }) in groups.iter() {
        let examples: Vec<_> = examples.iter().map(Seq::to_string).collect();
        let more = if *count > examples.len() as u64 { ", …" } else { "" };
        let by = if is_what_if {
            String::new()
        } else {
            format!("; first decided by build {}", builds.join(", "))
        };
        say(format!("\n{count:>8}  {cause}\n{:>8}  at {}{more}{by}", "", examples.join(", ")))?;
    }
    if let Some(first) = groups.values().find_map(|group| group.examples.first()) {
        say(format!("\n`clawtrail why {first}` shows how one was first decided."))?;
    }
    if skipped > 0 {
        let skipped = count(skipped, "decision", "decisions");
        say(format!(
            "Skipped {skipped} for want of content that is erased, or is not yours to read."
        ))?;
    }
    Ok(())
}
