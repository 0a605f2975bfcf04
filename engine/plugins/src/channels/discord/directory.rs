//! What we know of channels: which is each person's direct chat, and where each thread lives.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use clawtrail_sdk::schemas::step::SendError;
use clawtrail_sdk::schemas::{Address, ExternalId, PeerKind};

use super::events::ChannelInfo;
use super::rest::Rest;

const ENTRIES_MAX: usize = 10_000;

#[derive(Default)]
pub(super) struct Directory {
    direct_channels: Cache<ExternalId>,
    /// `None` for a channel that is no thread.
    parents: Cache<Option<ExternalId>>,
}

impl Directory {
    pub fn note_direct(&self, user: &ExternalId, channel: &ExternalId) {
        self.direct_channels.put(user, channel.clone());
    }

    pub fn note_channel(&self, channel: &ChannelInfo) {
        self.parents.put(&channel.id, channel.thread_parent());
    }

    /// A process that has resumed a session was never told of the guilds' channels.
    pub async fn parent_of(
        &self,
        rest: &Rest,
        id: &ExternalId,
    ) -> Result<Option<ExternalId>, SendError> {
        if let Some(parent) = self.parents.get(id) {
            return Ok(parent);
        }
        let channel = rest.channel(id).await?;
        self.note_channel(&channel);
        Ok(channel.thread_parent())
    }

    pub fn known_channel_for(&self, address: &Address, chat: PeerKind) -> Option<ExternalId> {
        match (&address.thread_id, chat) {
            (Some(thread), _) => Some(thread.clone()),
            (None, PeerKind::Direct) => self.direct_channels.get(&address.to),
            (None, PeerKind::Channel | PeerKind::Group) => Some(address.to.clone()),
        }
    }

    pub async fn channel_for(
        &self,
        rest: &Rest,
        address: &Address,
        chat: PeerKind,
    ) -> Result<ExternalId, SendError> {
        let id = address.thread_id.as_ref().unwrap_or(&address.to);
        if !id.as_str().bytes().all(|byte| byte.is_ascii_digit()) {
            let cure = "Discord's ids are numbers; write `user:<id>` or `channel:<id>`";
            return Err(SendError::rejected(cure));
        }
        if let Some(channel) = self.known_channel_for(address, chat) {
            return Ok(channel);
        }
        // That the chat is direct may be a guess, so an id that is no user's is tried as a channel's.
        let channel = rest.open_direct(id).await?.map_or_else(|| id.clone(), |opened| opened.id);
        self.note_direct(id, &channel);
        Ok(channel)
    }
}

/// Emptied when it is full, since every entry can be asked for again.
struct Cache<T>(Mutex<HashMap<ExternalId, T>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Cache<T> {
    fn get(&self, id: &ExternalId) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(id).cloned()
    }

    fn put(&self, id: &ExternalId, value: T) {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= ENTRIES_MAX {
            entries.clear();
        }
        entries.insert(id.clone(), value);
    }
}
