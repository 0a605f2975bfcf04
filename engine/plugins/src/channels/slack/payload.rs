//! What envelopes hold, as far as we read it.

use clawtrail_sdk::schemas::ExternalId;
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Callback {
    pub team_id: Option<ExternalId>,
    /// In a channel that workspaces share, this names ours and `team_id` may name the sender's.
    #[serde(default)]
    pub authorizations: Vec<Authorization>,
    pub event: Event,
}

#[derive(Deserialize)]
pub(super) struct Authorization {
    pub team_id: Option<ExternalId>,
}

#[derive(Deserialize)]
pub(super) struct Event {
    #[serde(rename = "type")]
    kind: String,
    subtype: Option<String>,
    bot_id: Option<String>,
    edited: Option<serde::de::IgnoredAny>,
    pub user: ExternalId,
    pub channel: ExternalId,
    /// An `app_mention` has none.
    pub channel_type: Option<String>,
    pub ts: ExternalId,
    pub thread_ts: Option<ExternalId>,
    parent_user_id: Option<ExternalId>,
    /// In place of `parent_user_id`, on a reply that is also sent to the channel.
    root: Option<Root>,
    #[serde(default)]
    pub text: String,
    #[serde(default)]
    pub files: Vec<File>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
}

#[derive(Deserialize)]
struct Root {
    user: Option<ExternalId>,
}

#[derive(Deserialize)]
pub(super) struct File {
    pub name: Option<String>,
    pub mimetype: Option<String>,
    pub size: Option<u64>,
    pub url_private: Option<String>,
    #[serde(default)]
    pub is_external: bool,
}

#[derive(Deserialize)]
pub(super) struct Attachment {
    /// It is a message that was forwarded, and not the preview of a link.
    #[serde(default)]
    pub is_share: bool,
    pub text: Option<String>,
}

impl Event {
    /// An edit that adds a mention comes as an `app_mention` with no subtype.
    pub fn is_new_message_of_a_person(&self) -> bool {
        let subtype = self.subtype.as_deref();
        matches!(self.kind.as_str(), "message" | "app_mention")
            && matches!(subtype, None | Some("file_share" | "thread_broadcast" | "me_message"))
            && self.edited.is_none()
            && self.bot_id.is_none()
            && self.user.as_str() != "USLACKBOT"
    }

    pub fn thread_starter(&self) -> Option<&ExternalId> {
        self.parent_user_id.as_ref().or_else(|| self.root.as_ref()?.user.as_ref())
    }
}

#[derive(Deserialize)]
pub(super) struct SlashCommand {
    pub team_id: Option<ExternalId>,
    pub channel_id: ExternalId,
    pub user_id: ExternalId,
    pub trigger_id: String,
    pub command: String,
    #[serde(default)]
    pub text: String,
}

#[derive(Deserialize)]
pub(super) struct Press {
    pub team: Option<Named>,
    pub channel: Named,
    pub user: Named,
    pub message: Pressed,
    pub actions: [Action; 1],
}

#[derive(Deserialize)]
pub(super) struct Named {
    pub id: ExternalId,
}

#[derive(Deserialize)]
pub(super) struct Pressed {
    pub ts: ExternalId,
    pub thread_ts: Option<ExternalId>,
}

#[derive(Deserialize)]
pub(super) struct Action {
    pub action_ts: String,
    pub value: String,
}
