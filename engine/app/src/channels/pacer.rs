//! Keeping one account's sends as far apart as its platform asks.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use clawtrail_schemas::ExternalId;
use clawtrail_schemas::step::{SendError, Sent};
use foldhash::HashMap;
use tokio::sync::Mutex as Queue;
use tokio::time::{Instant, sleep_until};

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
}

impl Pacer {
    pub fn new(interval: Duration) -> Self {
        let now = Instant::now();
        Self { interval, account: now.into(), chats: Mutex::default(), held_until: now.into() }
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
        let chat = self.queue_of(chat);
        let mut chat = chat.lock().await;
        sleep_until(*chat).await;
        self.wait_for_account().await;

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

#[cfg(test)]
mod tests {
    use super::*;

    /// When each send began, in milliseconds from the first.
    async fn times(sends: Vec<(u64, Result<Sent, SendError>)>) -> Vec<u128> {
        let (pacer, began) = (Pacer::new(Duration::from_millis(10)), Instant::now());
        let send = async |(chat, outcome): (u64, _)| {
            let mut at = 0;
            let attempt = async {
                at = began.elapsed().as_millis();
                outcome
            };
            let _ = pacer.in_turn(&chat.into(), attempt).await;
            at
        };
        futures_util::future::join_all(sends.into_iter().map(send)).await
    }

    #[tokio::test(start_paused = true)]
    async fn a_chats_pause_holds_up_no_other_chat_and_an_accounts_holds_up_all() {
        let second = Duration::from_secs(1);
        let sent = || Ok(Sent { pause: second, ..Sent::default() });
        assert_eq!(times(vec![(1, sent()), (1, sent()), (2, sent())]).await, [0, 1000, 10]);

        let refused = SendError { is_account_wide: true, ..SendError::rate_limited(second, "") };
        assert_eq!(times(vec![(1, Err(refused)), (2, sent())]).await, [0, 1000]);
    }
}
