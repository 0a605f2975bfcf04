//! What the last start found and did, and what still waits for an operator.

use clawtrail_schemas::events::GatewayStarted;
use clawtrail_schemas::rpc::RecoveryView;

use super::{approvals, summary_line};
use crate::describe;

pub(in crate::cli) fn lines(recovery: &RecoveryView) -> Vec<String> {
    let GatewayStarted { build, after, snapshot, replayed, found, standby, .. } = &recovery.start;
    let (seq, at, after) =
        (recovery.seq, describe::local_time(recovery.at), describe::previous_run(*after));
    let source = match snapshot {
        Some(seq) => format!("after snapshot {seq}"),
        None if *standby => "after those that it had followed as a standby".to_owned(),
        None => "from the start of the log".to_owned(),
    };
    let mut lines = vec![
        format!("started   {at}, {after} (event {seq}, build {build})"),
        format!("replayed  {} {source}", describe::count(*replayed, "event", "events")),
        format!("found     {}", describe::live_work(found)),
    ];
    let labelled = |label: &'static str| move |item| format!("{label:<9} {}", summary_line(item));
    lines.extend(recovery.interrupted.iter().map(labelled("resumed")));
    lines.extend(recovery.kept.iter().map(labelled("kept")));
    let entries = recovery.approvals.iter().map(approvals::entry);
    lines.extend(entries.map(|it| format!("waiting   {}", it.replace('\n', "\n        "))));
    lines.extend(recovery.unresolved.items.iter().map(labelled("open")));
    let hints = [
        (
            recovery.unresolved.items.iter().any(|item| item.kind == "log.restored"),
            "Erase and revoke again whatever you had since the backup. A turn that was open in it may have finished already.",
        ),
        (recovery.unresolved.more, "There are more; see `clawtrail recovery list --limit N`."),
        (
            !recovery.unresolved.items.is_empty(),
            "Close each with `clawtrail recovery resolve EVENT`, or let a parked turn `retry`.",
        ),
        (
            recovery.paused,
            "The gateway is paused. `clawtrail recovery --plan` shows what `clawtrail resume` would do.",
        ),
    ];
    lines.extend(hints.into_iter().filter(|(holds, _)| *holds).map(|(_, hint)| hint.to_owned()));
    lines
}
