//! A stranger gets a code, and an operator approves it.

use std::time::Duration;

use clawtrail_projections::State;
use clawtrail_schemas::events::{
    DropReason, PairedSender, PairingOutcome, PairingRequested, PairingResolved,
};
use clawtrail_schemas::{Address, Content, PeerKind, Seq, Timestamp};

use crate::delivery;
use crate::trail::{Draft, Trail, Why};

const CODE_LENGTH: usize = 8;
const VALID_FOR: Duration = Duration::from_secs(60 * 60);
const PENDING_MAX: usize = 3;

/// Why a stranger's message is dropped, and whether they are now to be sent a code.
pub(crate) fn judge(state: &State, now: Timestamp, stranger: &PairedSender) -> (DropReason, bool) {
    let pending = state.pairing.pending(now).map(|request| &request.sender);
    let pending: Vec<_> = pending
        .filter(|other| {
            (&other.channel, &other.account_id) == (&stranger.channel, &stranger.account_id)
        })
        .collect();
    match pending.contains(&stranger) {
        false if pending.len() >= PENDING_MAX => (DropReason::PairingQueueFull, false),
        has_code => (DropReason::PairingRequired, !has_code),
    }
}

pub(crate) fn request(trail: &mut Trail, cause: Seq, sender: PairedSender, address: &Address) {
    let code = trail.readable_code::<CODE_LENGTH>();
    let text = format!(
        "I do not know you yet. Your pairing code is {code}, good for an hour. \
         Ask my operator to run: clawtrail pairing approve {code}"
    );
    let requested = PairingRequested { code, sender, expires_at: trail.now + VALID_FOR };
    let seq = trail.emit(Draft::new(cause, requested).content(Content::Note { text }));
    delivery::notify(trail, seq, address, PeerKind::Direct, None);
}

pub(crate) fn resolve(
    trail: &mut Trail,
    why: Why,
    code: &str,
    outcome: PairingOutcome,
) -> Result<Seq, String> {
    let request = trail
        .state()
        .pairing
        .pending(trail.now)
        .find(|request| request.code.eq_ignore_ascii_case(code.trim()));
    let unknown = "no request has that code, or it has expired; `clawtrail pairing list` shows those that wait";
    let sender = request.ok_or(unknown)?.sender.clone();
    Ok(trail.emit(Draft::new(why, PairingResolved { sender, outcome })))
}

pub(crate) fn revoke(trail: &mut Trail, why: Why, sender: PairedSender) -> Result<Seq, String> {
    if !trail.state().pairing.approved.contains(&sender) {
        return Err(
            "that sender is not paired; `clawtrail pairing list` shows those who are".to_owned()
        );
    }
    Ok(trail.emit(Draft::new(why, PairingResolved { sender, outcome: PairingOutcome::Revoked })))
}
