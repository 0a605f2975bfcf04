//! Taking in one account's messages, with their files.

use std::time::Duration;

use clawtrail_core::{Message, Source};
use clawtrail_schemas::events::SendFailure;
use clawtrail_schemas::upload::{IMAGE_BYTES_MAX, UPLOADS_MAX};
use clawtrail_schemas::{Account, AccountId, Inbound};
use clawtrail_sdk::{Accepted, Arrival, Inbox, RemoteFile, StatusReport, SubmitError, async_trait};
use futures_util::future::join_all;

use super::{Station, report};
use crate::log::Log;
use crate::writer::WriterHandle;

/// Before each further try at a file. The account's later messages wait meanwhile.
const DOWNLOAD_WAITS: [Duration; 2] = [Duration::from_millis(400), Duration::from_secs(2)];

pub(crate) struct AccountInbox<'a> {
    pub account: Account,
    pub station: &'a Station,
    pub writer: &'a WriterHandle,
    pub log: &'a Log,
}

#[async_trait]
impl Inbox for AccountInbox<'_> {
    fn account(&self) -> &AccountId {
        &self.account.account_id
    }

    async fn submit(&self, inbound: Inbound) -> Result<Accepted, SubmitError> {
        self.writer.submit(self.message(inbound)).await
    }

    async fn take(&self, Arrival { mut message, files }: Arrival) -> Result<(), SubmitError> {
        if !files.is_empty() {
            self.attach(&mut message, &files).await?;
        }
        match self.submit(message).await {
            Err(error @ (SubmitError::Unconfirmed(_) | SubmitError::Busy)) => Err(error),
            _ => Ok(()),
        }
    }

    async fn report(&self, report: StatusReport) -> Result<(), SubmitError> {
        match report::look_up(self.log, &self.account, report).await {
            Ok(Some(report)) => self.writer.report(report).await.map(drop),
            Ok(None) => Ok(()),
            Err(_) => Err(SubmitError::Unconfirmed("its log cannot be read")),
        }
    }
}

impl AccountInbox<'_> {
    fn message(&self, inbound: Inbound) -> Message {
        let Account { channel, account_id: account } = self.account.clone();
        Message { source: Source::Channel { channel, account }, inbound }
    }

    /// A stranger must not be able to make the gateway fetch anything.
    async fn attach(&self, inbound: &mut Inbound, files: &[RemoteFile]) -> Result<(), SubmitError> {
        let message = self.message(inbound.clone());
        let is_admitted = self.writer.peek(move |engine| engine.would_admit(&message)).await;
        let is_admitted = is_admitted.ok_or(SubmitError::Unconfirmed("its log is not at hand"))?;
        let fetch = async |(index, file): (usize, &RemoteFile)| match index {
            _ if !is_admitted => Err("was not fetched".to_owned()),
            UPLOADS_MAX.. => Err(format!("comes after the first {UPLOADS_MAX}")),
            _ => self.download(file).await,
        };
        let fetched = join_all(files.iter().enumerate().map(fetch)).await;
        for (file, bytes) in files.iter().zip(fetched) {
            inbound.attach_or_note(file.name.as_deref(), bytes.as_deref().map_err(String::as_str));
        }
        Ok(())
    }

    /// The error is for the model, so it has none of the platform's words, which may quote a key.
    async fn download(&self, file: &RemoteFile) -> Result<Vec<u8>, String> {
        if file.bytes.is_some_and(|bytes| bytes > IMAGE_BYTES_MAX as u64) {
            return Err(format!("has over {IMAGE_BYTES_MAX} bytes"));
        }
        let mut waits = DOWNLOAD_WAITS.into_iter();
        loop {
            match (self.station.plugin.download(file).await, waits.next()) {
                (Ok(bytes), _) => return Ok(bytes),
                (Err(error), Some(wait)) if error.reason != SendFailure::Rejected => {
                    tokio::time::sleep(wait).await
                }
                (Err(_), _) => return Err("could not be fetched from the platform".to_owned()),
            }
        }
    }
}
