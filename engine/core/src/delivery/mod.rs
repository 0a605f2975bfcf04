//! Getting words out: whether, where, in how many parts, and until when to keep trying.

mod attempts;
pub mod chunk;
mod outbound;
pub mod plan;

pub(crate) use attempts::{advance, dismiss, done, retry};
pub(crate) use outbound::{Send, send};

use clawtrail_schemas::config::{SendAction, SendPolicy, SendRule};
use clawtrail_schemas::events::{
    DeliveryPlanned, DeliverySuppressed, Dispatch, Split, Suppression,
};
use clawtrail_schemas::{Address, ChannelId, Content, Origin, PeerKind, Seq, SessionKey};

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
        let suppressed =
            DeliverySuppressed { address: address.clone(), reason: Suppression::SendPolicy };
        trail.emit(Draft::caused(session, cause, suppressed));
        return;
    }
    let content = trail.content(text);
    let planned = planned(trail, address, text, content.as_deref().map_or("", Content::text));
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
        let draft = Draft::caused(session, cause, planned(trail, address, trail.next_seq(), text));
        enqueue(trail, draft.content(Content::Note { text: text.to_owned() }), address);
    }
}

/// For someone who has no session. `text` is both the cause and the content.
pub(crate) fn notify(trail: &mut Trail, text: Seq, address: &Address) {
    let content = trail.content(text);
    let planned = planned(trail, address, text, content.as_deref().map_or("", Content::text));
    enqueue(trail, Draft::new(text, planned), address);
}

pub(crate) fn is_silent(text: &str) -> bool {
    let bare = text.trim_matches(|c: char| c.is_whitespace() || c.is_ascii_punctuation());
    text.trim().is_empty() || bare.eq_ignore_ascii_case("NO_REPLY")
}

pub(crate) fn note_silence(trail: &mut Trail, session: &SessionKey, cause: Seq, origin: &Origin) {
    let suppressed =
        DeliverySuppressed { address: origin.reply_to.clone(), reason: Suppression::Silent };
    trail.emit(Draft::caused(session, cause, suppressed));
}

fn is_denied(policy: &SendPolicy, session: &SessionKey, address: &Address, chat: PeerKind) -> bool {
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

fn planned(trail: &Trail, address: &Address, text: Seq, words: &str) -> DeliveryPlanned {
    let rules = &trail.engine.rules;
    let configured =
        rules.account(&address.channel, &address.account_id).text_chunk_limit.map(u32::from);
    let of_platform =
        rules.surroundings.channels.get(&address.channel).and_then(|channel| channel.chunk_limit);
    let limit = configured.into_iter().chain(of_platform).min();
    let split = limit.map(|limit| Split { limit, parts: chunk::split(words, limit).len() as u32 });
    let dispatch = match trail.state().deliveries.first_for(address) {
        _ if address.channel == ChannelId::WEBCHAT => Dispatch::Internal,
        Some(_) => Dispatch::Queued,
        None => Dispatch::Now,
    };
    let split = split.filter(|split| split.parts > 1 || words.len() > split.limit as usize);
    DeliveryPlanned { address: address.clone(), text, dispatch, split, request: None, key: None }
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
