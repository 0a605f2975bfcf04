//! Long polling.
//!
//! An offset makes Telegram discard every update below it, and ids can start again lower: with
//! another bot's token, or after a quiet week. So none is stored. Each is sent once, straight after
//! its updates are committed, and the log knows an update that comes again.

use std::convert::Infallible;
use std::time::Duration;

use clawtrail_sdk::Line;
use clawtrail_sdk::schemas::step::ConnectionError;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep_until};

use super::update::{Me, Update};
use super::{Telegram, arrival};

const WAIT_MAX: Duration = Duration::from_secs(25);
/// A server that answers at once with nothing must not be asked in a tight loop.
const IDLE_INTERVAL_MIN: Duration = Duration::from_millis(200);

#[derive(Serialize)]
struct Query {
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<i64>,
    timeout: u64,
    allowed_updates: &'static [&'static str],
}

/// All that is needed to get past an update that cannot be decoded.
#[derive(Deserialize)]
struct Numbered {
    update_id: i64,
}

pub(super) async fn run(
    telegram: &Telegram,
    me: &Me,
    line: &dyn Line,
) -> Result<Infallible, ConnectionError> {
    telegram.api.tell("deleteWebhook", &json!({ "drop_pending_updates": false })).await?;
    // Only a poll shows that polling works, so the first does not wait for news.
    let mut query = Query { offset: None, timeout: 0, allowed_updates: Update::KINDS };
    let mut batch: Vec<Box<RawValue>> = telegram.api.poll(&query).await?;
    line.connected(me.id.into());
    query.timeout = wait_seconds(line.stall_limit());
    loop {
        for update in batch.iter().filter_map(|raw| serde_json::from_str(raw.get()).ok()) {
            if let Some(arrival) = arrival::of(&update, me) {
                line.take(arrival).await;
            }
            telegram.answer_press(&update);
        }
        query.offset = offset_after(&batch);

        let began = Instant::now();
        batch = telegram.api.poll(&query).await?;
        line.alive();
        if offset_after(&batch).is_none() {
            sleep_until(began + IDLE_INTERVAL_MIN).await;
        }
    }
}

fn offset_after(batch: &[Box<RawValue>]) -> Option<i64> {
    let numbered = batch.iter().filter_map(|raw| serde_json::from_str::<Numbered>(raw.get()).ok());
    numbered.map(|it| it.update_id.saturating_add(1)).max()
}

/// Under half of the limit, so that a poll that is merely slow is no stall.
fn wait_seconds(stall_limit: Duration) -> u64 {
    (stall_limit / 2).saturating_sub(Duration::from_millis(1)).min(WAIT_MAX).as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poll_ends_well_before_it_would_count_as_a_stall() {
        let waits = [0, 2, 3, 50, 60, 600].map(|limit| wait_seconds(Duration::from_secs(limit)));
        assert_eq!(waits, [0, 0, 1, 24, 25, 25]);
    }
}
