//! A workflow in code: a draft, two reviews of it in parallel, and one message with all three.
//!
//! ```sh
//! CLAWTRAIL_TOKEN=... cargo run --example workflow -- 127.0.0.1:18789 launch-1 u1 "our launch"
//! ```
//!
//! It keeps no state. Each step has a key made from the job's name, and the gateway does a key's
//! work once. So whatever is killed, run it again: finished steps answer from the log.

use std::error::Error;
use std::process::ExitCode;

use clawtrail::client::Client;
use clawtrail::schemas::RunId;
use clawtrail::schemas::config::Secret;
use clawtrail::schemas::events::RunStatus;
use clawtrail::schemas::rpc::{Done, RunView};
use serde_json::json;

type Outcome<T> = Result<T, Box<dyn Error>>;

#[tokio::main]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run() -> Outcome<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [gateway, name, to, topic] = arguments.as_slice() else {
        return Err("usage: workflow HOST:PORT JOB RECIPIENT TOPIC".into());
    };
    let token = std::env::var("CLAWTRAIL_TOKEN").ok().and_then(|token| Secret::new(&token));
    let token = token.ok_or("set CLAWTRAIL_TOKEN to the gateway's token")?;
    let mut job = Job { client: Client::connect(gateway, &token).await?, name: name.clone() };

    let draft = job.spawn("draft", format!("Draft a short note about {topic}.")).await?;
    let draft = job.result(draft).await?;

    // Both start before either is waited for.
    let facts = job.spawn("facts", format!("Review the facts of this note:\n{draft}")).await?;
    let tone = job.spawn("tone", format!("Review the tone of this note:\n{draft}")).await?;
    let (facts, tone) = (job.result(facts).await?, job.result(tone).await?);

    let sent = job.send("send", to, format!("{draft}\n\nFacts: {facts}\nTone: {tone}")).await?;
    println!("delivery {}", sent.seq);
    Ok(())
}

struct Job {
    client: Client,
    name: String,
}

impl Job {
    async fn spawn(&mut self, step: &str, task: String) -> Outcome<RunId> {
        let params = json!({ "idempotencyKey": self.key(step), "label": step, "task": task });
        let done: Done = self.client.call("subagents.spawn", params).await?;
        Ok(done.run_id.ok_or("the gateway named no run")?)
    }

    async fn result(&mut self, id: RunId) -> Outcome<String> {
        loop {
            let run: RunView = self.client.call("subagents.wait", json!({ "runId": id })).await?;
            match run.status {
                RunStatus::Pending | RunStatus::Running => {}
                RunStatus::Complete => return Ok(run.result.unwrap_or_default()),
                RunStatus::Error | RunStatus::Killed => {
                    return Err(
                        format!("a step failed; see `clawtrail subagents show {id}`").into()
                    );
                }
            }
        }
    }

    async fn send(&mut self, step: &str, to: &str, message: String) -> Outcome<Done> {
        let key = self.key(step);
        let params =
            json!({ "idempotencyKey": key, "channel": "webhook", "to": to, "message": message });
        Ok(self.client.call("send", params).await?)
    }

    fn key(&self, step: &str) -> String {
        format!("{}/{step}", self.name)
    }
}
