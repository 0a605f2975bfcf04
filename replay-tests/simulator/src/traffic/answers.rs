//! What people say to requests for approval: in time or late, and with the right to or without.

use clawtrail_core::{Command, Message, Operation, Source};
use clawtrail_schemas::events::Decision;
use clawtrail_schemas::{AccountId, ExternalId, Inbound, Peer, PeerKind};

use super::known::{Known, recent};
use crate::config::{CHANNELS, PEOPLE};
use crate::dice::Dice;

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
