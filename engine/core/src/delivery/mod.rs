//! Getting words out: whether, where, in how many parts, and until when to keep trying.

mod attempts;
pub mod chunk;
mod outbound;
pub mod plan;

pub(crate) use attempts::{abandon, advance, dismiss, done, retry};
pub(crate) use outbound::{Send, address, parse_target, send};

use clawtrail_schemas::config::{SendAction, SendPolicy, SendRule};
use clawtrail_schemas::events::{
    DeliveryPlanned, DeliverySuppressed, Dispatch, Split, Suppression,
};
use clawtrail_schemas::{Address, ChannelId, Content, Origin, PeerKind, Seq, SessionKey};

use crate::Rules;
use crate::trail::{Draft, Trail};

/// `text` is the event whose content is to go to whoever sent the message.
pub(crate) fn reply(
    trail: &mut Trail,
    session: &SessionKey,
    cause: Seq,
    origin: &Origin,
    text: Seq,
) {
    let address = &origin.reply_to;
    if is_denied(&trail.config().session.send_policy, session, address, origin.chat) {
        return suppress(trail, session, cause, origin, Suppression::SendPolicy);
    }
    let content = trail.content(text);
    let planned =
        planned(trail, address, origin.chat, text, content.as_deref().map_or("", Content::text));
    enqueue(trail, Draft::caused(session, cause, planned), address);
}

/// Words of the gateway's own, which no earlier event holds.
pub(crate) fn tell(
    trail: &mut Trail,
    session: &SessionKey,
    cause: Seq,
    origin: &Origin,
    text: &str,
) {
    let address = &origin.reply_to;
    if !is_denied(&trail.config().session.send_policy, session, address, origin.chat) {
        let draft = Draft::caused(
            session,
            cause,
            planned(trail, address, origin.chat, trail.next_seq(), text),
        );
        enqueue(trail, draft.content(Content::Note { text: text.to_owned() }), address);
    }
}

/// For someone who has no session. `text` is both the cause and the content.
pub(crate) fn notify(trail: &mut Trail, text: Seq, address: &Address) {
    let content = trail.content(text);
    let planned = planned(
        trail,
        address,
        PeerKind::Direct,
        text,
        content.as_deref().map_or("", Content::text),
    );
    enqueue(trail, Draft::new(text, planned), address);
}

pub(crate) fn is_silent(text: &str) -> bool {
    let bare = text.trim_matches(|c: char| c.is_whitespace() || c.is_ascii_punctuation());
    text.trim().is_empty() || bare.eq_ignore_ascii_case("NO_REPLY")
}

pub(crate) fn suppress(
    trail: &mut Trail,
    session: &SessionKey,
    cause: Seq,
    origin: &Origin,
    reason: Suppression,
) {
    let (address, chat) = (origin.reply_to.clone(), origin.chat);
    trail.emit(Draft::caused(
        session,
        cause,
        DeliverySuppressed { address, chat, reason, request: None },
    ));
}

pub(crate) fn is_denied(
    policy: &SendPolicy,
    session: &SessionKey,
    address: &Address,
    chat: PeerKind,
) -> bool {
    let applies = |SendRule { matches, .. }: &&SendRule| {
        let has_prefix = |prefix: &String| {
            [session.as_str(), session.rest()]
                .iter()
                .any(|key| key.starts_with(&prefix.trim().to_lowercase()))
        };
        matches.channel.as_ref().is_none_or(|channel| *channel == address.channel)
            && matches.chat_type.is_none_or(|kind| kind == chat)
            && matches.key_prefix.iter().chain(&matches.raw_key_prefix).all(has_prefix)
    };
    let denials = policy.rules.iter().filter(applies).map(|rule| rule.action == SendAction::Deny);
    address.channel != ChannelId::WEBCHAT
        && denials.max().unwrap_or(policy.default == SendAction::Deny)
}

pub(crate) fn text_limit(rules: &Rules, address: &Address) -> Option<u32> {
    let configured = rules.account(&address.channel, &address.account_id).text_chunk_limit;
    let of_platform =
        rules.surroundings.channels.get(&address.channel).and_then(|it| it.chunk_limit);
    configured.map(u32::from).into_iter().chain(of_platform).min()
}

/// `None` if it goes as it is.
pub(crate) fn split(words: &str, limit: u32) -> Option<Split> {
    let parts = chunk::split(words, limit).len() as u32;
    (parts > 1 || words.len() > limit as usize).then_some(Split { limit, parts })
}

fn planned(
    trail: &Trail,
    address: &Address,
    chat: PeerKind,
    text: Seq,
    words: &str,
) -> DeliveryPlanned {
    let split = text_limit(&trail.engine.rules, address).and_then(|limit| split(words, limit));
    let dispatch = match trail.state().deliveries.first_for(address) {
        _ if address.channel == ChannelId::WEBCHAT => Dispatch::Internal,
        Some(_) => Dispatch::Queued,
        None => Dispatch::Now,
    };
    DeliveryPlanned {
        address: address.clone(),
        chat,
        text,
        dispatch,
        split,
        request: None,
        key: None,
    }
}

fn enqueue(trail: &mut Trail, planned: Draft, address: &Address) -> Seq {
    let ahead = trail.state().deliveries.first_for(address);
    let id = trail.emit(planned);
    match ahead {
        // The person is writing again, so the way to them may well be open again.
        Some(ahead) => attempts::hurry(trail, ahead),
        None => attempts::send(trail, id),
    }
    id
}
