//! The lines of `status` about what holds work up: a pause, a lane, the runners, an operator.

use clawtrail_schemas::events::code;
use clawtrail_schemas::rpc::{LaneView, RunnersStatus, Status};

use super::state::turn_line;
use crate::clock;
use crate::describe::{count, local_time, span};

/// As long as a model may be silent.
const STUCK_AFTER_MS: u64 = 5 * 60 * 1000;

pub(in crate::cli) fn lines(status: &Status) -> Vec<String> {
    let Some(workload) = &status.workload else { return Vec::new() };
    let paused = workload.paused_since.map(local_time);
    let mut lines = Vec::from_iter(paused.map(|since| {
        format!("paused   since {since}; see `clawtrail recovery --plan`, then `clawtrail resume`")
    }));
    lines.extend(workload.lanes.iter().filter_map(lane));
    if workload.longest_wait_ms >= 1000 {
        lines.push(format!(
            "queue    the oldest input has waited {}",
            span(workload.longest_wait_ms)
        ));
    }
    lines.extend(status.runners.as_ref().map(runners));
    if workload.unresolved > 0 {
        let open = count(
            workload.unresolved,
            "parked turn or unknown outcome",
            "parked turns or unknown outcomes",
        );
        lines.push(format!("open     {open}; see `clawtrail recovery`"));
    }
    lines
}

fn lane(
    LaneView { lane, running, width, still_ms, session_key, turn }: &LaneView,
) -> Option<String> {
    let (session, turn) = (session_key.as_ref()?, turn_line(turn.as_ref()?, clock::now()));
    let label = if *still_ms >= STUCK_AFTER_MS { "STUCK" } else { "lane" };
    let (lane, still) = (code(lane), span(*still_ms));
    Some(format!(
        "{label:<8} {lane} uses {running} of {width} slots; still for {still} is {session}: {turn}"
    ))
}

fn runners(RunnersStatus { alive, queued, claimed, problem }: &RunnersStatus) -> String {
    let cure = (*alive == 0).then_some("start one with `clawtrail runner`");
    let remark = problem.as_deref().or(cure).map(|it| format!("; {it}")).unwrap_or_default();
    format!(
        "runners  {alive} alive, with {}; {queued} queued{remark}",
        count(*claimed, "step", "steps")
    )
}
