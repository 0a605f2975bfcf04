//! What comes back of requests for approval and of sent messages: in time or late, and from anyone.

use clawtrail_core::{Command, Message, Operation, Report, Source};
use clawtrail_schemas::events::{Decision, DeliveryStatus};
use clawtrail_schemas::{AccountId, ExternalId, Inbound, Peer, PeerKind};

use super::known::{Known, recent};
use crate::config::{CHANNELS, PEOPLE};
use crate::dice::Dice;
use crate::log::Log;

pub fn draw(dice: &mut Dice, key: &ExternalId, known: &Known) -> Option<Command> {
    let id = dice.maybe(30, recent(&known.approvals))?;
    let word = dice.pick(&["allow-once", "allow-always", "deny"]);
    let decision: Decision = word.parse().unwrap();
    Some(match dice.roll(0..=9) {
        0 | 1 => Command::Operate(known.token(dice), Operation::RevokeApproval(id)),
        2..7 => Command::Operate(known.token(dice), Operation::ResolveApproval { id, decision }),
        _ => {
            let peer = Peer { kind: PeerKind::Direct, id: dice.pick(&PEOPLE).parse().unwrap() };
            let channel = dice.pick(&CHANNELS).parse().unwrap();
            Command::Receive(Message {
                source: Source::Channel { channel, account: AccountId::DEFAULT },
                inbound: Inbound::new(key.clone(), peer, format!("/approve {id} {word}")),
            })
        }
    })
}

pub fn report(dice: &mut Dice, known: &Known, log: &Log) -> Option<Command> {
    let (sent, plan) = dice.maybe(8, recent(&known.tracked))?;
    let status = dice.pick(&[DeliveryStatus::Delivered, DeliveryStatus::Failed]);
    let report = Report::of(&log.get(sent)?.record, &log.get(plan)?.record, status, None)?;
    Some(Command::Report(Box::new(report)))
}
