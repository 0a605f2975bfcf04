//! Keeping one account's sends as far apart as its platform asks.
//!
//! To the core, a send that waits here is in flight: it cannot be stopped, and a crash leaves it in
//! doubt. So one whose turn is not near is handed back, and the core keeps the wait.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use clawtrail_schemas::ExternalId;
use clawtrail_schemas::step::{SendError, Sent};
use foldhash::HashMap;
use tokio::sync::Mutex as Queue;
use tokio::time::{Instant, sleep_until, timeout_at};

/// A little over the second that most chats ask for between two messages.
const WAIT_MAX: Duration = Duration::from_millis(1250);
/// The core keeps a longer wait for the send that was refused. Others then ask again.
const HOLD_MAX: Duration = Duration::from_mins(10);
const CHATS_KEPT: usize = 1024;

/// Each queue is first come, first served, and holds the earliest time for the next send.
pub(super) struct Pacer {
    interval: Duration,
    account: Queue<Instant>,
    chats: Mutex<HashMap<ExternalId, Arc<Queue<Instant>>>>,
    /// After a refusal that holds for all chats.
    held_until: Mutex<Instant>,
    /// When the last send that found the account busy is to come back.
    last_return: Mutex<Instant>,
}

impl Pacer {
    pub fn new(interval: Duration) -> Self {
        let now = Instant::now();
        Self {
            interval,
            account: now.into(),
            chats: Mutex::default(),
            held_until: now.into(),
            last_return: now.into(),
        }
    }

    pub fn is_held(&self) -> bool {
        self.held_until() > Instant::now()
    }

    /// A chat's pause counts from the answer, so that no delay on the way can shorten it.
    pub async fn in_turn(
        &self,
        chat: &ExternalId,
        send: impl Future<Output = Result<Sent, SendError>>,
    ) -> Result<Sent, SendError> {
        let (chat, deadline) = (self.queue_of(chat), Instant::now() + WAIT_MAX);
        let mut chat = timeout_at(deadline, chat.lock()).await.map_err(|_| self.hand_back())?;
        if *chat > deadline {
            return Err(not_before(*chat));
        }
        if self.held_until() > deadline {
            return Err(self.hand_back());
        }
        sleep_until(*chat).await;
        timeout_at(deadline, self.wait_for_account()).await.map_err(|_| self.hand_back())?;

        let outcome = send.await;
        let pause = match &outcome {
            Ok(sent) => sent.pause,
            Err(error) => error.retry_after.unwrap_or_default(),
        };
        *chat = Instant::now() + pause.min(HOLD_MAX);
        if outcome.as_ref().is_err_and(|error| error.is_account_wide) {
            let mut held_until = self.held_until.lock().unwrap_or_else(PoisonError::into_inner);
            *held_until = (*chat).max(*held_until);
        }
        outcome
    }

    /// Each gets a time of its own, or a crowd would be handed back again and again.
    pub fn hand_back(&self) -> SendError {
        let earliest = self.held_until().max(Instant::now() + WAIT_MAX);
        let mut last = self.last_return.lock().unwrap_or_else(PoisonError::into_inner);
        *last = earliest.max(*last + self.interval);
        not_before(*last)
    }

    async fn wait_for_account(&self) {
        let mut next = self.account.lock().await;
        while let time = self.held_until().max(*next)
            && time > Instant::now()
        {
            sleep_until(time).await;
        }
        *next = Instant::now() + self.interval;
    }

    fn held_until(&self) -> Instant {
        *self.held_until.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn queue_of(&self, chat: &ExternalId) -> Arc<Queue<Instant>> {
        let mut chats = self.chats.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        // Only as the map would have to grow, so that the scans cost no more than the sends.
        if chats.len() >= CHATS_KEPT && chats.len() == chats.capacity() {
            chats.retain(|_, queue| {
                Arc::strong_count(queue) > 1 || queue.try_lock().is_ok_and(|next| *next > now)
            });
        }
        chats.entry(chat.clone()).or_insert_with(|| Arc::new(now.into())).clone()
    }
}

fn not_before(time: Instant) -> SendError {
    let wait = time.saturating_duration_since(Instant::now());
    SendError::rate_limited(wait, "nothing was sent yet, to keep within the platform's limits")
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// When each send began, or else is to come back, in milliseconds from the first.
    async fn times(sends: Vec<(u64, Result<Sent, SendError>)>) -> Vec<Result<u128, u128>> {
        let (pacer, began) = (Pacer::new(Duration::from_millis(20)), Instant::now());
        let send = async |(chat, outcome): (u64, _)| {
            let mut at = None;
            let attempt = async {
                at = Some(began.elapsed().as_millis());
                outcome
            };
            let outcome = pacer.in_turn(&chat.into(), attempt).await;
            at.ok_or_else(|| {
                (began.elapsed() + outcome.unwrap_err().retry_after.unwrap()).as_millis()
            })
        };
        futures_util::future::join_all(sends.into_iter().map(send)).await
    }

    fn sent(pause: Duration) -> Result<Sent, SendError> {
        Ok(Sent { pause, ..Sent::default() })
    }

    fn refused_for_all(wait: Duration) -> Result<Sent, SendError> {
        Err(SendError { is_account_wide: true, ..SendError::rate_limited(wait, "") })
    }

    #[tokio::test(start_paused = true)]
    async fn a_chats_pause_holds_up_no_other_chat_and_an_accounts_holds_up_all() {
        let sends = vec![(1, sent(SECOND)), (1, sent(SECOND)), (2, sent(SECOND))];
        assert_eq!(times(sends).await, [Ok(0), Ok(1000), Ok(20)]);
        let sends = vec![(1, refused_for_all(SECOND)), (2, sent(SECOND))];
        assert_eq!(times(sends).await, [Ok(0), Ok(1000)]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_send_whose_turn_is_not_near_is_handed_back_with_a_time_of_its_own() {
        let sends = vec![(1, sent(3 * SECOND)), (1, sent(SECOND))];
        assert_eq!(times(sends).await, [Ok(0), Err(3000)]);
        let sends = vec![(1, refused_for_all(30 * SECOND)), (2, sent(SECOND)), (3, sent(SECOND))];
        assert_eq!(times(sends).await, [Ok(0), Err(30_000), Err(30_020)]);

        let mut crowd = times((0..65).map(|chat| (chat, sent(SECOND))).collect()).await;
        crowd.sort();
        assert_eq!(crowd[62..], [Ok(1240), Err(2500), Err(2520)]);
    }
}
