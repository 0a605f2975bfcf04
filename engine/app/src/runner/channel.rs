//! The steps that a channel's plugin carries out.

use std::sync::Arc;

use clawtrail_core::delivery::chunk;
use clawtrail_core::{Connection, Sending};
use clawtrail_schemas::step::{ConnectionError, SendError, Sent};
use clawtrail_schemas::{AccountId, Address, ApprovalId, ChannelId, Content, PeerKind};
use clawtrail_sdk::{Button, Outbound};

use super::Steps;
use crate::channels::{AccountInbox, Station, hold_connection};

const LOG_IS_DOWN: &str = "it was closed, because nothing that came could have been recorded";
const NOT_CONFIGURED: &str = "its account is not configured";

impl Steps {
    pub(super) async fn send(&self, sending: &Sending) -> Result<Sent, SendError> {
        let Sending { address, key, .. } = sending;
        let content = self.fetch(&[sending.text]).await;
        let content = content.map_err(|error| SendError::rejected(error.to_string()))?.pop();
        let content =
            content.flatten().ok_or_else(|| SendError::rejected("its text has been erased"))?;
        if let Content::Post { url, text } = &*content {
            return self.executor.plugins.get().poster.post(url, key, text).await;
        }
        let station = self.station(&address.channel, &address.account_id);
        let station = station.ok_or_else(|| SendError::unavailable(NOT_CONFIGURED))?;

        let part =
            |(index, limit)| chunk::split(content.text(), limit).into_iter().nth(index as usize);
        let part = sending.part.and_then(part);
        let text = part.as_deref().unwrap_or(content.text());
        let buttons = &sending.approval.as_ref().map(buttons).unwrap_or_default();
        station
            .send(Outbound { idempotency_key: key, address, chat: sending.chat, text, buttons })
            .await
    }

    pub(super) async fn connect(&self, connection: &Connection) -> ConnectionError {
        let account = connection.account.clone();
        let Some(station) = &self.station(&account.channel, &account.account_id) else {
            return ConnectionError::unavailable(NOT_CONFIGURED);
        };
        let (writer, log) = (&self.writer, self.contents.log());
        let mut progress = writer.watch_progress();
        tokio::select! {
            error = hold_connection(connection, AccountInbox { account, station, writer, log }) => error,
            // Another gateway may be taking over, and would get only some of the messages.
            _ = progress.wait_for(|it| it.log_is_down) => ConnectionError::unavailable(LOG_IS_DOWN),
        }
    }

    pub async fn with_typing<T>(
        &self,
        chat: Option<&(Address, PeerKind)>,
        work: impl Future<Output = T>,
    ) -> T {
        let station = chat.and_then(|(to, _)| self.station(&to.channel, &to.account_id));
        let Some((station, (address, chat))) = station.zip(chat) else { return work.await };
        tokio::select! {
            biased;
            never = station.keep_typing(address, *chat) => match never {},
            outcome = work => outcome,
        }
    }

    fn station(&self, channel: &ChannelId, account: &AccountId) -> Option<Arc<Station>> {
        self.executor.plugins.get().channels.get(channel)?.get(account).cloned()
    }
}

fn buttons(id: &ApprovalId) -> Vec<Button> {
    let choices =
        [("Allow once", "allow-once"), ("Always allow", "allow-always"), ("Deny", "deny")];
    let button = |(label, decision)| Button { label, command: format!("/approve {id} {decision}") };
    choices.map(button).into()
}
