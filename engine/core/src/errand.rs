//! What jobs, heartbeats and hooks share: a place in a session's queue, and a way out for the reply.

use clawtrail_projections::Turn;
use clawtrail_schemas::events::{ErrandQueued, Overrides, PlanRequest, Suppression, Wake};
use clawtrail_schemas::{
    Address, Content, ErrandKind, JobId, Origin, PeerKind, Seq, SessionKey, TokenName,
};

use crate::delivery;
use crate::trail::{Draft, Trail};

const ALL_WELL: &str = "HEARTBEAT_OK";
/// So much beside the token is a pleasantry, and no news.
const ALL_WELL_CHARS_MAX: usize = 300;
/// Any more are read at once, and not kept for the heartbeat.
const DEFERRED_MAX: usize = 100;

pub(crate) struct Request<'a> {
    pub session: &'a SessionKey,
    pub cause: Seq,
    pub job: Option<JobId>,
    /// Its `message` is filled in here.
    pub origin: Origin,
    pub wake: Wake,
    pub text: String,
    /// The deferred errands that are read with it.
    pub reads: Vec<Seq>,
}

pub(crate) fn queue(trail: &mut Trail, request: Request) {
    let Request { session, cause, job, origin, wake, text, reads } = request;
    let deferred = wake == Wake::NextHeartbeat && may_defer(trail, session, &origin);
    let origin = Origin { message: trail.next_seq(), ..origin };
    let draft = Draft::caused(session, cause, ErrandQueued { origin, job, deferred });
    trail.emit(draft.inputs(reads).content(Content::Errand { text }));
}

/// Only if a heartbeat will come for it. That turn would not be under a group's tool lists.
fn may_defer(trail: &Trail, session: &SessionKey, origin: &Origin) -> bool {
    let heartbeat = trail.state().jobs.get(&JobId::heartbeat(&session.agent()));
    session.is_main()
        && origin.chat == PeerKind::Direct
        && trail.config().cron.enabled
        && heartbeat.is_some_and(|job| job.next_at.is_some() && job.deferred.len() < DEFERRED_MAX)
}

/// Where a reply that goes to no chat stays, for RPC clients to read.
pub(crate) fn nowhere() -> (Address, PeerKind) {
    (Address::of_token(TokenName::OPERATOR), PeerKind::Direct)
}

/// What `wanted` leaves open is taken from the maker's chat, or else from the last route: the
/// session's, or that of its agent's main session. Both must be in memory.
pub(crate) fn destination(
    trail: &Trail,
    session: &SessionKey,
    maker: Option<&Origin>,
    wanted: &Overrides,
) -> Option<(Address, PeerKind)> {
    let route_of = |key: &SessionKey| trail.engine.sessions.get(key)?.last_route.clone();
    let last_route = route_of(session).or_else(|| route_of(&SessionKey::main(&session.agent())));
    let asks_for_last = wanted.channel.as_ref().is_some_and(|channel| channel.is_last());
    let request = PlanRequest {
        overrides: wanted.clone(),
        last_route: last_route.map(Overrides::from),
        turn_source: maker.filter(|_| !asks_for_last).map(|maker| maker.reply_to.clone().into()),
    };
    let found = delivery::address(&trail.engine.rules, session, &request, maker).ok()?;
    // A denial that holds for this session is recorded with the reply. The recipient's would not be.
    let policy = &trail.config().session.send_policy;
    let is_seen_to =
        !found.is_denied || delivery::is_denied(policy, session, &found.address, found.chat);
    is_seen_to.then_some((found.address, found.chat))
}

/// `ended` is the turn's end, which is also `text` if the turn failed.
pub(crate) fn reply(
    trail: &mut Trail,
    session: &SessionKey,
    ended: Seq,
    origin: &Origin,
    text: Seq,
) {
    let (kind, to, content) = (origin.errand_kind(), origin.answered(), trail.content(text));
    let news = content.as_deref().and_then(|content| beside_all_well(content.text()));
    match (kind, news) {
        (Some(ErrandKind::Job | ErrandKind::Heartbeat), _) if text == ended => {
            delivery::suppress(trail, session, ended, &to, Suppression::JobFailed)
        }
        (Some(ErrandKind::Heartbeat), Some(news)) if delivery::is_allowed(trail, session, &to) => {
            delivery::tell(trail, session, ended, &to, news)
        }
        _ => delivery::reply(trail, session, ended, &to, text),
    }
}

pub(crate) fn is_all_well(turn: &Turn, reply: &str) -> bool {
    is_heartbeat(turn)
        && beside_all_well(reply).is_some_and(|rest| rest.chars().count() <= ALL_WELL_CHARS_MAX)
}

/// For a turn with no reply. A day of heartbeats that found nothing would crowd out the conversation.
pub(crate) fn is_not_worth_keeping(trail: &Trail, session: &SessionKey, turn: &Turn) -> bool {
    const PROMPT_TIME_AND_REPLY: usize = 3;
    let transcript = &trail.session(session).transcript;
    is_heartbeat(turn)
        && transcript.passages.len() == transcript.before_turn + PROMPT_TIME_AND_REPLY
}

fn is_heartbeat(turn: &Turn) -> bool {
    turn.lane.is_top_level() && turn.origin.errand_kind() == Some(ErrandKind::Heartbeat)
}

/// The rest of a reply that starts or ends with the token, perhaps in bold or with a full stop.
fn beside_all_well(reply: &str) -> Option<&str> {
    let is_trimming = |it: char| it.is_whitespace() || matches!(it, '*' | '`' | '.' | '!' | ':');
    let after = reply.trim_start_matches(is_trimming).strip_prefix(ALL_WELL);
    let before = reply.trim_end_matches(is_trimming).strip_suffix(ALL_WELL);
    let after = after.map(|rest| rest.trim_start_matches(is_trimming).trim_end());
    after.or(before.map(|rest| rest.trim_end_matches(['*', '`']).trim()))
}
