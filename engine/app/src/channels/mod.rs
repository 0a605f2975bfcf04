//! What is done alike for every channel's plugin: pacing its sends, watching its connection, and
//! taking in its messages. Whether and when to connect or send is the core's decision.

mod inbox;
mod line;
mod pacer;
mod report;

pub(crate) use inbox::AccountInbox;
pub(crate) use line::hold_connection;

use std::sync::Arc;
use std::time::Duration;

use clawtrail_schemas::events::SendFailure;
use clawtrail_schemas::step::{SendError, Sent};
use clawtrail_schemas::{Address, Digest, PeerKind};
use clawtrail_sdk::{Channel, Outbound, Platform};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use self::pacer::Pacer;

/// Bounds the sockets that an account's sends hold, so that one that hangs holds up no other.
const SENDS_MAX: usize = 256;
const SEND_TIMEOUT: Duration = Duration::from_secs(60);

/// One account's plugin. It outlasts a reload that leaves its settings as they are.
pub(crate) struct Station {
    pub plugin: Arc<dyn Channel>,
    pub platform: Platform,
    /// Of the plugin's own settings.
    pub fingerprint: Digest,
    pacer: Pacer,
    send_slots: Semaphore,
}

impl Station {
    pub fn new(plugin: Arc<dyn Channel>, fingerprint: Digest) -> Self {
        let platform = plugin.platform();
        let (pacer, send_slots) = (Pacer::new(platform.send_interval), Semaphore::new(SENDS_MAX));
        Self { plugin, platform, fingerprint, pacer, send_slots }
    }

    pub async fn send(&self, outbound: Outbound<'_>) -> Result<Sent, SendError> {
        let attempt = async {
            let late = |_| SendError::new(SendFailure::Unknown, "the channel did not answer");
            timeout(SEND_TIMEOUT, self.plugin.send(outbound)).await.map_err(late).flatten()
        };
        // An account that keeps no connection is the user's own system, which needs no pacing.
        if self.platform.login.is_none() {
            let _slot = self.send_slots.acquire().await;
            return attempt.await;
        }
        let _slot = self.send_slots.try_acquire().map_err(|_| self.pacer.hand_back())?;
        self.pacer.in_turn(&outbound.address.to, attempt).await
    }

    /// Never returns. A sign that has begun goes out even if the future is dropped.
    pub async fn keep_typing(&self, address: &Address, chat: PeerKind) -> std::convert::Infallible {
        let interval = self.platform.typing_interval.unwrap_or(Duration::MAX);
        loop {
            if !self.pacer.is_held() {
                let (plugin, address) = (self.plugin.clone(), address.clone());
                tokio::spawn(
                    async move { timeout(interval, plugin.show_typing(&address, chat)).await },
                );
            }
            sleep(interval).await;
        }
    }
}
