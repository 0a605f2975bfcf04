//! Putting load on clawtrail, by each of its interfaces, and on its peers.

pub mod load;
pub mod over_http;
pub mod over_rpc;
pub mod peer;
pub mod single;

use clap::ValueEnum;

use self::load::Outcome;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Workload {
    Turn,
    Delegation,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Subject {
    /// Steps in process, with a WebSocket for each client
    Rpc,
    /// Steps in process, with all clients on one WebSocket
    RpcShared,
    /// The webhook channel in and out, and a model server
    Http,
    Restate,
    Dbos,
    /// It needs `temporal` on the path
    Temporal,
}

#[derive(Debug, Clone, Copy)]
pub struct Run {
    pub workload: Workload,
    pub subject: Subject,
    pub clients: u16,
    pub seconds: u64,
}

impl Run {
    /// The subjects take turns, so that a slow spell of the machine falls on all alike.
    pub fn grid(
        workloads: &[Workload],
        subjects: &[Subject],
        clients: &[u16],
        seconds: u64,
    ) -> Vec<Self> {
        let mut runs = Vec::new();
        for &workload in workloads {
            for &clients in clients {
                runs.extend(subjects.iter().map(|&subject| Self {
                    workload,
                    subject,
                    clients,
                    seconds,
                }));
            }
        }
        runs
    }
}

/// Prints a line for each.
pub async fn run_each(runs: Vec<Run>) -> Vec<(Run, Outcome)> {
    let mut results = Vec::new();
    for run in runs {
        let outcome = match run.subject {
            Subject::Rpc | Subject::RpcShared => over_rpc::run(run).await,
            Subject::Http => over_http::run(run).await,
            Subject::Restate | Subject::Dbos | Subject::Temporal => peer::load(run),
        };
        let (workload, subject, clients) = (name(run.workload), name(run.subject), run.clients);
        let Outcome { per_second, p50_ms, p99_ms, remarks } = &outcome;
        println!(
            "{workload:<10} {subject:<10} {clients:>4} clients {per_second:>7.0}/s  \
             p50 {p50_ms:>6.2} ms  p99 {p99_ms:>6.2} ms  {remarks}"
        );
        results.push((run, outcome));
    }
    results
}

pub fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().unwrap().get_name().to_owned()
}
