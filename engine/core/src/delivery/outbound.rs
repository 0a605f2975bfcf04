//! A message that is no reply: its address is worked out, and its recipient's session is told.

use clawtrail_schemas::events::{
    DeliveryPlanned, DeliverySuppressed, Overrides, PlanRequest, RouteRecorded, Suppression,
};
use clawtrail_schemas::{
    Address, ChannelId, Content, ExternalId, Origin, Peer, PeerKind, RouteContext, Seq, SessionKey,
};

use super::plan::{self, Plan};
use crate::rules::{with_plus, without_channel};
use crate::trail::{Draft, Trail, Why};
use crate::{Rules, admission, route};

pub(crate) struct Send<'a> {
    pub session: &'a SessionKey,
    pub why: Why,
    /// The turn that asks for it, if one does.
    pub origin: Option<&'a Origin>,
    pub key: Option<ExternalId>,
}

/// Returns its `delivery.planned`, or why nothing will be sent.
pub(crate) fn send(
    trail: &mut Trail,
    send: Send,
    overrides: Overrides,
    text: String,
) -> Result<Seq, String> {
    let Send { session, why, origin, key } = send;
    let request = PlanRequest {
        overrides,
        last_route: trail.session(session).last_route.clone().map(Overrides::from),
        turn_source: origin.map(|origin| origin.reply_to.clone().into()),
    };
    let rules = &trail.engine.rules;
    let Addressed { address, chat, is_denied, last_route_of } =
        address(rules, session, &request, origin)?;
    let request = Some(Box::new(request));
    if is_denied {
        let suppressed =
            DeliverySuppressed { address, chat, reason: Suppression::SendPolicy, request };
        trail.emit(Draft::caused(session, why, suppressed));
        return Err("Nothing was sent: session.sendPolicy denies it.".to_owned());
    }

    let planned = super::planned(trail, &address, chat, trail.next_seq(), &text);
    let draft = Draft::caused(session, why, DeliveryPlanned { request, key, ..planned });
    let id = super::enqueue(trail, draft.content(Content::Note { text }), &address);
    if let Some(recipient) = last_route_of {
        trail.emit(Draft::caused(&recipient, id, RouteRecorded { address }));
    }
    Ok(id)
}

pub(crate) struct Addressed {
    pub address: Address,
    pub chat: PeerKind,
    /// By the send policy.
    pub is_denied: bool,
    /// The recipient's own session, if this is to become its last route.
    pub last_route_of: Option<SessionKey>,
}

pub(crate) fn address(
    rules: &Rules,
    session: &SessionKey,
    request: &PlanRequest,
    origin: Option<&Origin>,
) -> Result<Addressed, String> {
    let (address, named_kind) = resolve(rules, request)?;
    let is_same_chat = |here: &Address| {
        (&here.channel, &here.account_id, &here.to)
            == (&address.channel, &address.account_id, &address.to)
    };
    let here = origin.filter(|origin| is_same_chat(&origin.reply_to));
    if here.is_none() && origin.is_some_and(|origin| !origin.owner) {
        return Err(
            "Nothing was sent: only an owner's request may message another chat.".to_owned()
        );
    }
    let is_last_route = request.last_route == Some(address.clone().into());
    let of_session = session.group_kind().filter(|_| is_last_route);
    let kind = named_kind.or(here.map(|origin| origin.chat)).or(of_session).unwrap_or_default();
    let (peer, context) = (Peer { kind, id: address.to.clone() }, RouteContext::default());
    let Address { channel, account_id: account, thread_id, .. } = &address;
    let recipient = route::Request {
        channel,
        account,
        peer: &peer,
        thread: thread_id.as_ref(),
        context: &context,
    };
    let is_elsewhere = request.overrides.to.is_some() && here.is_none();
    let recipient = if is_elsewhere {
        route::of_recipient(rules, &session.agent(), recipient)
    } else {
        session.clone()
    };
    let is_guest =
        recipient.is_main() && admission::is_guest(rules, &address, kind, Some(&address.to));
    let denies =
        |session| super::is_denied(&rules.config.session.send_policy, session, &address, kind);
    let is_denied = denies(session) || denies(&recipient);
    let last_route_of = (is_elsewhere && !is_guest).then_some(recipient);
    Ok(Addressed { address, chat: kind, is_denied, last_route_of })
}

/// The address, and the kind of chat if the target spelled one out.
fn resolve(rules: &Rules, request: &PlanRequest) -> Result<(Address, Option<PeerKind>), String> {
    let Plan { channel, to, account_id, thread_id, .. } = plan::decide(rules, request);
    if !rules.surroundings.channels.contains_key(&channel) {
        let known: Vec<_> = rules.surroundings.channels.keys().map(ChannelId::as_str).collect();
        return Err(match known[..] {
            [] => "Nothing was sent: no channel is set up. The config needs one.".to_owned(),
            _ => format!("Nothing was sent: `channel` must be one of {}.", known.join(", ")),
        });
    }
    let to = to.ok_or("Nothing was sent: there is no recipient. Give `to`.")?;
    let origin = plan::origin(rules, request)
        .filter(|origin| origin.channel.as_ref() == Some(&channel))
        .unwrap_or_default();
    let (kind, to) =
        if origin.to.as_ref() == Some(&to) { (None, to) } else { parse_target(&channel, &to)? };

    // A thread belongs to one chat, and is never sent to another.
    let origin = Some(origin).filter(|origin| origin.to.as_ref() == Some(&to));
    let thread_id = thread_id.filter(|_| origin.is_some() || request.overrides.thread_id.is_some());
    let account_id = account_id.or(origin.and_then(|origin| origin.account_id));
    let account_id = account_id.unwrap_or_else(|| rules.routes.default_account(&channel));
    Ok((Address { channel, account_id, to, thread_id }, kind))
}

pub(crate) fn parse_target(
    channel: &ChannelId,
    to: &ExternalId,
) -> Result<(Option<PeerKind>, ExternalId), String> {
    let target = without_channel(to.as_str(), channel).unwrap_or(to.as_str());
    let (prefix, rest) = target.split_once(':').unwrap_or(("", target));
    let (kind, id) = match prefix.to_ascii_lowercase().as_str() {
        "user" | "dm" => (Some(PeerKind::Direct), rest),
        "channel" | "conversation" | "thread" => (Some(PeerKind::Channel), rest),
        "group" | "room" => (Some(PeerKind::Group), rest),
        _ => (None, target),
    };
    let number = with_plus(id, channel);
    let id = number.as_deref().unwrap_or(id);
    Ok((kind, id.parse().map_err(|error| format!("Nothing was sent: in `to`, {error}."))?))
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    #[test]
    fn the_prefixes_of_a_target_give_its_kind_and_leave_its_id_as_written() {
        let channel = "telegram".parse().unwrap();
        let kinds = [
            ("", None),
            ("User:", Some(PeerKind::Direct)),
            ("channel:", Some(PeerKind::Channel)),
            ("ROOM:", Some(PeerKind::Group)),
        ];
        cases(1_000, |dice| {
            let text = dice.text(&["-100", ":topic:", "@Name"]);
            let Ok(id) = text.trim().parse::<ExternalId>() else { return };
            let (platform, (prefix, kind)) =
                (dice.pick(&["", "tg:", "Telegram:"]), dice.pick(&kinds));
            let to = format!("{platform}{prefix}{id}").parse().unwrap();
            assert_eq!(parse_target(&channel, &to), Ok((kind, id)));
        });
    }
}
