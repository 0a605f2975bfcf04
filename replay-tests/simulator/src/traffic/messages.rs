//! What people and RPC clients write.

use clawtrail_core::{Message, Source};
use clawtrail_schemas::{ExternalId, Image, Inbound, Peer, PeerKind};

use super::Habits;
use super::known::Known;
use crate::config::{CHANNELS, GROUPS, PEOPLE};
use crate::dice::Dice;

const CHAT_COMMANDS: [&str; 10] = [
    "/compact",
    "/compact the plan",
    "/stop",
    "/stop@claw_bot",
    "/status",
    "/new",
    "/reset and start on this",
    "/new fake/small",
    "/new fake/large hello",
    "/session unbind",
];

pub fn draw(dice: &mut Dice, key: ExternalId, known: &Known, habits: &Habits) -> Message {
    let command = dice.maybe(habits.chat_commands, &CHAT_COMMANDS);
    let text = command.unwrap_or_else(|| dice.pick(&["hello", "Claw, look at this"])).to_owned();
    if dice.percent(12) {
        return Message::from_rpc(known.token(dice), known.target(dice), key, text);
    }

    let sender: ExternalId = dice.pick(&PEOPLE[..habits.people]).parse().unwrap();
    let peer = match dice.maybe(20, &GROUPS) {
        Some(group) => Peer { kind: PeerKind::Group, id: group.parse().unwrap() },
        None => Peer { kind: PeerKind::Direct, id: sender.clone() },
    };
    let inbound = Inbound {
        sender_id: Some(sender),
        thread_id: dice.maybe(8, &[7_u64]).map(ExternalId::from),
        images: Vec::from_iter(dice.percent(2).then(picture)),
        mentioned: dice.percent(40),
        ..Inbound::new(key, peer, text)
    };
    let channel = dice.maybe(40, &CHANNELS).unwrap_or(CHANNELS[0]).parse().unwrap();
    let account = if dice.percent(8) { "work" } else { "default" }.parse().unwrap();
    Message { source: Source::Channel { channel, account }, inbound }
}

fn picture() -> Image {
    Image { media_type: "image/png".to_owned(), data: "AAAA".to_owned() }
}
