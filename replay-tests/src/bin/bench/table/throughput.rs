//! Throughput at each one's best concurrency, and the latency of one turn at a time.

use std::path::Path;

use super::plot;
use super::row::{Row, Target};
use crate::drive::Subject::{Dbos, Http, Restate, Rpc};
use crate::drive::Workload::{Delegation, Turn};
use crate::drive::{self, Run, Subject, Workload, name};

const SECONDS: u64 = 10;
const LIGHT: [u16; 2] = [1, 8];
const HEAVY: [u16; 3] = [64, 256, 1000];

pub(super) async fn rows(plot: Option<&Path>) -> Vec<Row> {
    let runs = [
        Run::grid(&[Turn], &[Restate, Dbos, Rpc, Http], &LIGHT, SECONDS / 2),
        Run::grid(&[Turn, Delegation], &[Restate, Rpc, Http], &HEAVY, SECONDS),
        Run::grid(&[Turn, Delegation], &[Dbos], &HEAVY[..1], SECONDS),
    ];
    let results = drive::run_each(runs.concat()).await;
    plot.into_iter().for_each(|path| plot::draw(path, &results));

    let of = |workload: Workload, subject: Subject| {
        results.iter().filter(move |(run, _)| (run.workload, run.subject) == (workload, subject))
    };
    let best =
        |workload, subject| of(workload, subject).map(|(_, it)| it.per_second).fold(0.0, f64::max);
    let mut rows = Vec::new();
    for (subject, how, target) in [
        (Rpc, "steps in process", Target::ratio(3.0, 5.0)),
        (Http, "real HTTP", Target::ratio(2.0, 3.0)),
    ] {
        for workload in [Turn, Delegation] {
            let [ours, restate, dbos] = [subject, Restate, Dbos].map(|it| best(workload, it));
            rows.push(Row {
                measure: format!("`{}` a second, {how}", name(workload)),
                ours: format!("{ours:.0}"),
                beside: format!("Restate {restate:.0}, DBOS {dbos:.0}"),
                score: ours / restate.max(dbos),
                target,
            });
        }
    }

    let alone = |subject| of(Turn, subject).find(|(run, _)| run.clients == 1).unwrap().1.p50_ms;
    let [in_process, over_http, restate, dbos] = [Rpc, Http, Restate, Dbos].map(alone);
    rows.push(Row {
        measure: "Median of one `turn` at a time".to_owned(),
        ours: format!("{in_process:.2} ms; over HTTP {over_http:.2}"),
        beside: format!("Restate {restate:.2}, DBOS {dbos:.2}"),
        score: in_process / restate.min(dbos),
        target: Target::ratio(0.5, 0.25),
    });
    rows
}
