//! Getting words out: whether, where, in how many parts, and until when to keep trying.

mod attempts;
pub mod chunk;
mod outbound;
pub mod plan;

pub(crate) use attempts::{abandon, account_is_back, advance, dismiss, done, doubt, report, retry};
pub(crate) use outbound::{Send, address, parse_target, send};

use clawtrail_schemas::config::{SendAction, SendPolicy, SendRule};
use clawtrail_schemas::events::{
    DeliveryPlanned, DeliverySuppressed, Dispatch, Split, Suppression, TextLimit,
};
use clawtrail_schemas::{
    Address, ApprovalId, ChannelId, Content, Origin, PeerKind, Seq, SessionKey,
};

use crate::Rules;
use crate::agenda::Subject;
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
    if !is_allowed(trail, session, origin) {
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
    ask(trail, session, cause, origin, text, None);
}

/// The same, perhaps with a request for approval that the words are about.
pub(crate) fn ask(
    trail: &mut Trail,
    session: &SessionKey,
    cause: Seq,
    origin: &Origin,
    text: &str,
    approval: Option<ApprovalId>,
) {
    let words = Content::Note { text: text.to_owned() };
    plan_own(trail, session, cause, (&origin.reply_to, origin.chat), words, approval);
}

/// Returns the plan, unless the send policy forbids it.
pub(crate) fn plan_own(
    trail: &mut Trail,
    session: &SessionKey,
    cause: Seq,
    (address, chat): (&Address, PeerKind),
    words: Content,
    approval: Option<ApprovalId>,
) -> Option<Seq> {
    if is_denied(&trail.config().session.send_policy, session, address, chat) {
        return None;
    }
    let planned = planned(trail, address, chat, trail.next_seq(), words.text());
    let draft = Draft::caused(session, cause, DeliveryPlanned { approval, ..planned });
    Some(enqueue(trail, draft.content(words), address))
}

/// For someone who has no session. With no words of its own, it sends the content of its cause.
pub(crate) fn notify(
    trail: &mut Trail,
    cause: Seq,
    address: &Address,
    chat: PeerKind,
    own: Option<&str>,
) {
    let (text, content) = (own.map_or(cause, |_| trail.next_seq()), trail.content(cause));
    let words = own.or(content.as_deref().map(Content::text)).unwrap_or_default();
    let draft = Draft::new(cause, planned(trail, address, chat, text, words));
    let draft = match own {
        Some(text) => draft.content(Content::Note { text: text.to_owned() }),
        None => draft,
    };
    enqueue(trail, draft, address);
}

/// Whether a reply to this message would go out now.
pub(crate) fn may_reply(trail: &Trail, session: &SessionKey, origin: &Origin) -> bool {
    is_allowed(trail, session, origin) && !attempts::is_held(trail, &origin.reply_to)
}

pub(crate) fn is_allowed(trail: &Trail, session: &SessionKey, origin: &Origin) -> bool {
    !is_denied(&trail.config().session.send_policy, session, &origin.reply_to, origin.chat)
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
        let has_prefix = |prefix: &String| session.has_prefix(prefix);
        matches.channel.as_ref().is_none_or(|channel| *channel == address.channel)
            && matches.chat_type.is_none_or(|kind| kind == chat)
            && matches.key_prefix.iter().chain(&matches.raw_key_prefix).all(has_prefix)
    };
    let denials = policy.rules.iter().filter(applies).map(|rule| rule.action == SendAction::Deny);
    address.channel != ChannelId::WEBCHAT
        && denials.max().unwrap_or(policy.default == SendAction::Deny)
}

pub(crate) fn text_limit(rules: &Rules, address: &Address) -> Option<TextLimit> {
    let configured = rules.account(&address.channel, &address.account_id).text_chunk_limit;
    let platform = rules.channel(&address.channel);
    let units = configured.map(u32::from).into_iter().chain(platform.chunk_limit).min()?;
    Some(TextLimit { units, entities: platform.counts_entities })
}

/// `None` if it goes as it is.
pub(crate) fn split(words: &str, limit: TextLimit) -> Option<Split> {
    let parts = chunk::split(words, limit).len() as u32;
    let split = Split { limit: limit.units, entities: limit.entities, parts };
    (parts > 1 || words.len() > limit.units as usize).then_some(split)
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
        None if attempts::is_held(trail, address) => Dispatch::Queued,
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
        approval: None,
    }
}

fn enqueue(trail: &mut Trail, planned: Draft, address: &Address) -> Seq {
    let ahead = trail.state().deliveries.first_for(address);
    let id = trail.emit(planned);
    match ahead {
        _ if attempts::is_held(trail, address) => trail.engine.agenda.wake(Subject::Delivery(id)),
        // The person is writing again, so the way to them may well be open again.
        Some(ahead) => attempts::hurry(trail, ahead),
        None => attempts::send(trail, id),
    }
    id
}
