//! Which agent and session a message belongs to.

use std::fmt::{self, Display, Write};

use clawtrail_schemas::config::DmScope;
use clawtrail_schemas::events::{DropReason, MatchedBy};
use clawtrail_schemas::{AccountId, AgentId, ChannelId, ExternalId, Inbound, PeerKind, SessionKey};

use crate::Rules;

pub(crate) struct Route {
    pub session: SessionKey,
    pub matched_by: MatchedBy,
    pub dm_scope: Option<DmScope>,
}

pub(crate) fn from_channel(
    rules: &Rules,
    channel: &ChannelId,
    account: &AccountId,
    inbound: &Inbound,
) -> Route {
    let exact = rules.exact_id_channels.contains(channel);
    let (kind, peer) = (inbound.peer.kind, KeyPart { id: &inbound.peer.id, exact });
    let dm_scope =
        (kind == PeerKind::Direct).then_some(rules.config.session.dm_scope.unwrap_or_default());
    let chat = match dm_scope {
        Some(DmScope::Main) => "main".to_owned(),
        Some(DmScope::PerPeer) => format!("direct:{peer}"),
        Some(DmScope::PerChannelPeer) | None => format!("{channel}:{kind}:{peer}"),
        Some(DmScope::PerAccountChannelPeer) => format!("{channel}:{account}:direct:{peer}"),
    };
    let agent = &AgentId::MAIN;
    let session = match &inbound.thread_id {
        Some(id) => SessionKey::new(agent, format_args!("{chat}:thread:{}", KeyPart { id, exact })),
        None => SessionKey::new(agent, chat),
    };
    Route { session, matched_by: MatchedBy::Default, dm_scope }
}

pub(crate) fn from_rpc(session: Option<&SessionKey>) -> Result<Route, DropReason> {
    let (session, matched_by) = match session {
        Some(key) if key.agent() != AgentId::MAIN => return Err(DropReason::UnknownAgent),
        Some(key) if key.is_subagent() => return Err(DropReason::SubagentSession),
        Some(key) => (key.clone(), MatchedBy::Explicit),
        None => (SessionKey::main(&AgentId::MAIN), MatchedBy::Default),
    };
    Ok(Route { session, matched_by, dm_scope: None })
}

/// An outside id as it appears in a key. Keys fold case, so an `exact` id is escaped instead:
/// two people must never share a session by accident.
struct KeyPart<'a> {
    id: &'a ExternalId,
    exact: bool,
}

impl Display for KeyPart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.exact {
            return f.write_str(&self.id.as_str().trim().to_lowercase());
        }
        self.id.as_str().bytes().try_for_each(|byte| match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'@' | b'+' => {
                f.write_char(byte.into())
            }
            _ => write!(f, "%{byte:02x}"),
        })
    }
}
