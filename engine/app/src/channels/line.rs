//! Holding one connection open, and noticing when it has gone silent.

use std::convert::Infallible;
use std::time::Duration;

use clawtrail_core::{ChannelNews, Command, Connection};
use clawtrail_schemas::ExternalId;
use clawtrail_schemas::events::ConnectionFailure;
use clawtrail_schemas::step::ConnectionError;
use clawtrail_sdk::{Arrival, Inbox, Line, async_trait};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::AccountInbox;

const RESUBMIT_WAIT: Duration = Duration::from_millis(500);

struct OpenLine<'a> {
    connection: &'a Connection,
    inbox: AccountInbox<'a>,
    /// Changes with each sign of life. While it is above 0, the silence is of our own making.
    excuses: watch::Sender<u32>,
}

/// The connection is closed by the time that this returns, so the next never overlaps it.
pub(crate) async fn hold_connection(
    connection: &Connection,
    inbox: AccountInbox<'_>,
) -> ConnectionError {
    let plugin = &inbox.station.plugin;
    let line = OpenLine { connection, inbox, excuses: watch::Sender::new(0) };
    tokio::select! {
        Err(error) = plugin.connect(&line) => error,
        () = line.stalled() => {
            let seconds = connection.stall_limit.as_secs_f64();
            ConnectionError::new(ConnectionFailure::Stalled, format!("nothing was heard for {seconds} s"))
        }
    }
}

impl OpenLine<'_> {
    async fn stalled(&self) {
        let mut excuses = self.excuses.subscribe();
        while timeout(self.connection.stall_limit, excuses.changed()).await.is_ok()
            || *excuses.borrow() > 0
        {}
    }

    fn tell(&self, news: ChannelNews) {
        let Connection { account, step, .. } = self.connection;
        self.inbox.writer.hand_in(Command::Channel { account: account.clone(), step: *step, news });
    }

    async fn excused<T>(&self, work: impl Future<Output = T>) -> T {
        struct Excuse<'a>(&'a watch::Sender<u32>);

        impl Drop for Excuse<'_> {
            fn drop(&mut self) {
                self.0.send_modify(|count| *count -= 1);
            }
        }

        self.excuses.send_modify(|count| *count += 1);
        let _excuse = Excuse(&self.excuses);
        work.await
    }
}

#[async_trait]
impl Line for OpenLine<'_> {
    fn connected(&self, identity: ExternalId) {
        self.alive();
        self.tell(ChannelNews::Connected { identity });
    }

    fn alive(&self) {
        self.excuses.send_modify(|_| {});
    }

    fn stall_limit(&self) -> Duration {
        self.connection.stall_limit
    }

    /// An outage of the log is no fault of the connection's, so it is waited out.
    async fn take(&self, arrival: Arrival) {
        let taking = async {
            while self.inbox.take(arrival.clone()).await.is_err() {
                sleep(RESUBMIT_WAIT).await;
            }
        };
        self.excused(taking).await
    }

    fn offset(&self) -> Option<&str> {
        self.connection.offset.as_deref()
    }

    fn save_offset(&self, offset: String) {
        self.tell(ChannelNews::Offset(offset));
    }

    async fn rest(&self) -> Infallible {
        self.excused(std::future::pending()).await
    }
}
