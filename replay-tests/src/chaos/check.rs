//! The checker. It knows only what the clients, the receiver, the consumer and the log have seen.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use clawtrail::log::Stored;
use clawtrail::schemas::Event;
use clawtrail::schemas::events::{LiveWork, ToolOutcome};
use tokio::time::sleep;

use super::consumer::Consumer;
use super::fleet::Fleet;
use super::traffic::{Seen, Traffic};

/// For all work to end once the faults have.
const CALM_WAIT: Duration = Duration::from_secs(120);

pub(super) async fn all(
    fleet: &mut Fleet,
    traffic: &Traffic,
    consumer: &Consumer,
) -> (Vec<(&'static str, u64)>, Vec<String>) {
    let mut violations = fleet.quitters();
    violations.extend(settle(fleet, consumer).await.err());
    let site = &fleet.gateways[0];
    for command in ["verify", "replay"] {
        let said = site.run(&[command]).await;
        violations
            .extend((said.code != 0).then(|| format!("{command} says: {}{}", said.out, said.err)));
    }
    let events = site.events().await;
    let effects = std::fs::read_to_string(fleet.effects_file()).unwrap_or_default();
    let (seen, read) = (traffic.seen.lock().unwrap(), consumer.bodies.lock().unwrap());
    violations.extend(judge(&events, &seen, &effects, &read));

    let count = |is_it: fn(&Event) -> bool| {
        events.iter().filter(|it| is_it(&it.record.event)).count() as u64
    };
    let keys: BTreeSet<_> = seen.delivered.iter().map(|it| &it.key).collect();
    let figures = vec![
        ("messages acknowledged", seen.acknowledged.len() as u64),
        ("longest wait for an acknowledgement, in ms", seen.longest_wait.as_millis() as u64),
        ("events", events.len() as u64),
        ("changes of writer", count(|it| matches!(it, Event::GatewayStarted(_))) - 1),
        ("replies", keys.len() as u64),
        ("replies repeated under their key", (seen.delivered.len() - keys.len()) as u64),
        ("side effects", effects.lines().count() as u64),
        ("outcomes recorded as unknown", count(|it| has_outcome(it, ToolOutcome::Unknown))),
        ("claims lapsed", count(|it| matches!(it, Event::StepLapsed(_)))),
        ("model calls repeated", count(|it| matches!(it, Event::ModelInterrupted(_)))),
    ];
    (figures, violations)
}

async fn settle(fleet: &Fleet, consumer: &Consumer) -> Result<(), String> {
    let (began, mut last) = (Instant::now(), None);
    while began.elapsed() < CALM_WAIT {
        if let Some(gateway) = fleet.active().await {
            let status = gateway.status().await;
            let read = consumer.bodies.lock().unwrap().len() as u64;
            if status.live == Some(LiveWork::default()) && read >= status.head.0 {
                return Ok(());
            }
            last = Some((status, read));
        }
        sleep(Duration::from_millis(200)).await;
    }
    Err(format!("it did not come to rest; its status and the consumer's place: {last:?}"))
}

fn has_outcome(event: &Event, outcome: ToolOutcome) -> bool {
    matches!(event, Event::ToolFinished(finished) if finished.outcome == outcome)
}

fn judge(events: &[Stored], seen: &Seen, effects: &str, read: &[String]) -> Vec<String> {
    let mut violations = Vec::new();
    let mut keys = BTreeMap::<_, BTreeSet<_>>::new();
    for delivered in &seen.delivered {
        keys.entry(delivered.text.as_str()).or_default().insert(&delivered.key);
    }
    let twice = keys.iter().filter(|(_, keys)| keys.len() > 1);
    violations.extend(twice.map(|(text, keys)| format!("{text:?} came under {keys:?}")));

    let mut runs = HashMap::<_, u32>::new();
    effects.lines().for_each(|line| *runs.entry(line).or_default() += 1);
    let repeated = runs.iter().filter(|(_, count)| **count > 1);
    violations
        .extend(repeated.map(|(text, count)| format!("{text:?} had its effect {count} times")));

    let outcomes = outcomes_by_message(events);
    for (text, seq) in &seen.acknowledged {
        let logged = events.get(*seq as usize - 1).map(|event| &event.record.event);
        if !matches!(logged, Some(Event::MessageReceived(it)) if it.message_id.as_str() == text) {
            violations.push(format!("{text:?} was acknowledged as {seq}, which is {logged:?}"));
        }
        if !keys.contains_key(format!("final: {text}").as_str()) {
            violations.push(format!("{text:?} (event {seq}) was acknowledged, and never answered"));
        }
        let is_accounted_for =
            runs.contains_key(text.as_str()) || outcomes.get(seq) == Some(&ToolOutcome::Unknown);
        if text.starts_with("act") && !is_accounted_for {
            violations.push(format!(
                "{text:?} (event {seq}) had no effect, and the log does not doubt that"
            ));
        }
    }

    let differs = (0..events.len().max(read.len()))
        .find(|at| events.get(*at).map(Stored::json).as_ref() != read.get(*at));
    violations.extend(
        differs.map(|at| format!("for event {}, the consumer has {:?}", at + 1, read.get(at))),
    );
    violations
}

/// Of the last tool call in the turn that each message began.
fn outcomes_by_message(events: &[Stored]) -> HashMap<u64, ToolOutcome> {
    let (mut running, mut outcomes) = (HashMap::new(), HashMap::new());
    for Stored { record, .. } in events {
        match &record.event {
            Event::TurnStarted(_) => _ = running.insert(&record.session, record.cause.unwrap().0),
            Event::ToolFinished(finished) => {
                _ = outcomes.insert(running[&record.session], finished.outcome)
            }
            _ => {}
        }
    }
    outcomes
}

/// That the checker can fail: each of these is what one broken promise would leave behind.
pub fn notices_each_broken_promise() -> Vec<String> {
    let reply = |key: &str| crate::fakes::Delivered {
        key: key.into(),
        account_id: "default".into(),
        to: "u".into(),
        thread_id: None,
        text: "final: say 1.".into(),
    };
    let acknowledged = [("act 2.".to_owned(), 1)].into();
    let seen = Seen { acknowledged, delivered: vec![reply("a"), reply("b")], ..Seen::default() };
    judge(&[], &seen, "act 3.\nact 3.\n", &["{}".to_owned()])
}
