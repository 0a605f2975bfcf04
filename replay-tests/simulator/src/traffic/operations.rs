//! What operators, and their code, ask for.

use clawtrail_core::{Checkpoint, Copies, Erasure, Operation};
use clawtrail_schemas::events::{ErasedBy, Overrides, PairingOutcome, TokenIssued, TokenScope};
use clawtrail_schemas::{AgentId, Attachment, Digest, ExternalId, SpawnArguments, SpawnContext};

use super::known::{Known, recent};
use crate::config::{AGENTS, CHANNELS, connected_account};
use crate::dice::Dice;
use crate::log::Log;

pub const RECIPIENTS: [&str; 3] = ["ann", "user:bob", "group:team"];

pub fn draw(dice: &mut Dice, key: ExternalId, known: &Known, log: &Log) -> Operation {
    loop {
        if let Some(operation) = try_draw(dice, key.clone(), known, log) {
            return operation;
        }
    }
}

/// `None` if there is nothing yet for the drawn operation to name.
fn try_draw(dice: &mut Dice, key: ExternalId, known: &Known, log: &Log) -> Option<Operation> {
    let checkpoint = |dice: &mut Dice| {
        let (session, seq) = dice.any(recent(&known.checkpoints))?;
        let transcript = log.session(&session, seq.previous()).transcript.passages;
        Some(Checkpoint { session, seq, transcript })
    };
    Some(match dice.roll(0..=26) {
        0 => Operation::Stop(known.target(dice)),
        1 => Operation::Reset(known.target(dice)),
        2 | 3 => Operation::Kill(dice.any(recent(&known.runs))?.1),
        4 => Operation::Spawn { key, parent: known.target(dice), arguments: spawn_arguments(dice) },
        5 => {
            let parts = [dice.maybe(60, &CHANNELS), dice.maybe(60, &RECIPIENTS), None, None];
            let overrides = Overrides::parse(parts).expect("the drawn address is valid");
            Operation::Send { key, session: known.target(dice), overrides, text: words(dice) }
        }
        6 | 7 => Operation::RetryDelivery(dice.any(recent(&known.troubled_deliveries))?),
        8 => Operation::DismissDelivery(dice.any(recent(&known.troubled_deliveries))?),
        9 | 10 => Operation::ResolvePairing {
            code: dice.any(recent(&known.pairings))?.code,
            outcome: dice.pick(&[PairingOutcome::Approved, PairingOutcome::Dismissed]),
        },
        11 => Operation::Compact { session: known.target(dice), focus: String::new() },
        12 => Operation::Restore(checkpoint(dice)?),
        13 => Operation::Branch {
            checkpoint: checkpoint(dice)?,
            into: "agent:main:desk".parse().ok()?,
        },
        14 => Operation::ClearCooldown(dice.maybe(50, &["fake:a"]).map(|id| id.parse().unwrap())),
        15 => {
            let (parent, child) = dice.any(recent(&known.runs))?;
            let (sessions, copies) = match dice.percent(50) {
                true => (vec![parent, child], Vec::new()),
                false => {
                    let mut copies = Copies::default();
                    log.records_of(&parent)
                        .for_each(|record| copies.apply(record, |key| *key == child));
                    (vec![child], vec![(parent, copies.events)])
                }
            };
            Operation::Erase(Erasure { by: ErasedBy::Session, sessions, copies })
        }
        16 | 17 => Operation::IssueToken(TokenIssued {
            name: dice.pick(&["ci", "desk", "night", "operator"]).parse().ok()?,
            scopes: TokenScope::ALL.into_iter().filter(|_| dice.percent(60)).collect(),
            digest: Digest::of(key.as_str().as_bytes()),
        }),
        18 => Operation::RevokeToken(dice.any(&known.tokens)?),
        19 => Operation::StopChannel(connected_account().channel, None),
        20 | 21 => Operation::StartChannel(connected_account().channel, None),
        22 => {
            let sessions = vec![dice.any(recent(&known.jobs))?.session(&AgentId::MAIN)];
            Operation::Erase(Erasure {
                by: dice.pick(&[ErasedBy::Session, ErasedBy::Age]),
                sessions,
                copies: Vec::new(),
            })
        }
        23 => Operation::Resolve(dice.maybe(80, recent(&known.unresolved))),
        24 | 25 => Operation::RetryTurn(dice.any(recent(&known.unresolved))?),
        _ => Operation::RevokePairing(dice.any(&known.pairings)?.sender),
    })
}

pub fn spawn_arguments(dice: &mut Dice) -> SpawnArguments {
    let file = || Attachment { name: "notes.txt".to_owned(), content: "notes".to_owned() };
    SpawnArguments {
        task: if dice.percent(2) { " " } else { "look into it" }.to_owned(),
        agent_id: dice.maybe(20, &AGENTS).map(str::to_owned),
        label: None,
        model: dice.maybe(6, &["fake/large", "no/such"]).map(str::to_owned),
        run_timeout_seconds: dice.maybe(25, &[0, 2, 20]),
        context: dice.maybe(25, &[SpawnContext::Fork]),
        thread: dice.maybe(25, &[true]),
        attachments: dice.percent(4).then(|| vec![file()]),
        expects_completion_message: dice.maybe(20, &[false]),
    }
}

/// Some are long enough to be sent in parts.
pub fn words(dice: &mut Dice) -> String {
    let piece = dice.pick(&["Here & <there>. ", "A line 🦀\n", "```rust\nlet a = 1;\n```\n"]);
    piece.repeat(dice.pick(&[1, 1, 1, 12]))
}
