//! Jobs that operators and models define, and the callers of hooks.

use clawtrail_core::cron::JobAction;
use clawtrail_core::{Command, Hook, HookSession, Work};
use clawtrail_schemas::events::{Overrides, Wake};
use clawtrail_schemas::{Digest, ExternalId, JobId};
use serde_json::json;

use super::known::{Known, recent};
use super::operations::RECIPIENTS;
use crate::config::{AGENTS, CHANNELS, OWNERS_TOOL};
use crate::dice::Dice;

pub fn draw(dice: &mut Dice, key: &ExternalId, known: &Known, in_flight: &[Work]) -> Command {
    let owners_call = in_flight.iter().find_map(|work| match work {
        Work::RunTool(run) if run.call.name == OWNERS_TOOL => Some(run),
        _ => None,
    });
    match owners_call {
        Some(run) => {
            let (session, call) = (run.session.clone(), run.call.id.clone());
            Command::UseJobs { session, call, action: action(dice, key, known) }
        }
        None if dice.percent(40) => Command::Hook(hook(dice, key).into()),
        None => {
            let operation = clawtrail_core::Operation::Job(action(dice, key, known));
            Command::Operate(known.token(dice), operation)
        }
    }
}

fn action(dice: &mut Dice, key: &ExternalId, known: &Known) -> JobAction {
    let request = |fields| Box::new(serde_json::from_value(fields).expect("a drawn job is valid"));
    let Some(job) = dice.maybe(65, recent(&known.jobs)) else {
        let deliveries = [
            json!({ "channel": dice.pick(&CHANNELS), "to": dice.pick(&RECIPIENTS) }),
            json!({ "mode": "webhook", "to": "https://example.com/results" }),
            json!({ "mode": "none" }),
        ];
        let job = json!({
            "message": "look around",
            "schedule": schedule(dice),
            "agentId": dice.maybe(20, &AGENTS),
            "sessionTarget": dice.maybe(50, &["main", "main", "current", "session:desk"]),
            "wakeMode": dice.maybe(40, &["next-heartbeat"]),
            "payload": { "timeoutSeconds": dice.maybe(30, &[1, 10]), "model": dice.maybe(10, &["fake/large"]) },
            "delivery": dice.maybe(60, &deliveries),
            "deleteAfterRun": dice.percent(70),
        });
        return JobAction::Add(JobId::of_request("traffic", key.as_str()), request(job));
    };
    match dice.roll(0..=7) {
        0 => JobAction::Remove(job),
        1 | 2 => JobAction::Run(job),
        3 => JobAction::Edit(job, request(json!({ "schedule": schedule(dice) }))),
        4 | 5 => JobAction::Edit(job, request(json!({ "enabled": dice.percent(65) }))),
        _ => JobAction::Edit(job, request(json!({ "message": format!("look at {key}") }))),
    }
}

fn schedule(dice: &mut Dice) -> serde_json::Value {
    let expression = dice.pick(&["*/10 * * * * *", "* * * * *", "0 * * * *", "30 2 * * *"]);
    match dice.roll(0..=3) {
        0 => json!({ "at": dice.pick(&["0s", "5s", "2m"]) }),
        1 => json!({ "expr": expression, "tz": dice.pick(&["UTC", "Europe/Berlin"]) }),
        _ => json!({ "everyMs": dice.pick(&[1_000, 7_000, 60_000]) }),
    }
}

fn hook(dice: &mut Dice, key: &ExternalId) -> Hook {
    let sessions = [
        HookSession::Own,
        HookSession::Main(Wake::Now),
        HookSession::Main(Wake::NextHeartbeat),
        HookSession::Requested(dice.pick(&["hook:ci", "main"]).to_owned()),
    ];
    let parts = [dice.maybe(60, &CHANNELS), dice.maybe(40, &RECIPIENTS), None, None];
    Hook {
        name: "ci".parse().unwrap(),
        key: dice.percent(80).then(|| Digest::of(key.as_str().as_bytes())),
        text: "the build is red".to_owned(),
        agent: dice.maybe(20, &AGENTS).map(|agent| agent.parse().unwrap()),
        session: dice.pick(&sessions),
        delivery: Overrides::parse(parts).ok().filter(|_| dice.percent(85)),
        model: None,
        timeout_seconds: dice.maybe(20, &[5]),
    }
}
