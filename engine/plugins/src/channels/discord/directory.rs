//! What we know of Discord's ids: each person's direct chat, each thread's parent, and the bot's
//! own role in each guild.

use clawtrail_sdk::schemas::events::SendFailure;
use clawtrail_sdk::schemas::step::SendError;
use clawtrail_sdk::schemas::{Address, ExternalId, PeerKind};

use super::events::{ChannelInfo, Guild, Role};
use super::rest::Rest;
use crate::channels::cache::Cache;

#[derive(Default)]
pub(super) struct Directory {
    direct_channels: Cache<ExternalId>,
    /// `None` for a channel that is no thread.
    parents: Cache<Option<ExternalId>>,
    /// `None` for a guild that has made none for the bot.
    own_roles: Cache<Option<ExternalId>>,
}

impl Directory {
    pub fn note_direct(&self, user: &ExternalId, channel: &ExternalId) {
        self.direct_channels.put(user, channel.clone());
    }

    pub fn note_guild(&self, guild: &Guild, bot: &ExternalId) {
        for channel in guild.channels.iter().chain(&guild.threads) {
            self.note_channel(channel);
        }
        match own_role_among(&guild.roles, bot) {
            Some(role) => self.own_roles.put(&guild.id, Some(role)),
            // A guild that the bot has just joined may have yet to make it.
            None => self.own_roles.forget(&guild.id),
        }
    }

    /// The role that Discord manages for the bot, which has the bot's name.
    pub async fn own_role_in(
        &self,
        rest: &Rest,
        guild: &ExternalId,
        bot: &ExternalId,
    ) -> Result<Option<ExternalId>, SendError> {
        if let Some(role) = self.own_roles.get(guild) {
            return Ok(role);
        }
        let role = match rest.roles(guild).await {
            Err(error) if error.reason == SendFailure::Rejected => None,
            roles => own_role_among(&roles?, bot),
        };
        self.own_roles.put(guild, role.clone());
        Ok(role)
    }

    fn note_channel(&self, channel: &ChannelInfo) {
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

fn own_role_among(roles: &[Role], bot: &ExternalId) -> Option<ExternalId> {
    roles.iter().find(|role| role.is_managed_for(bot)).map(|role| role.id.clone())
}
