//! Why a socket has ended, and whether its session lives on.

use clawtrail_sdk::schemas::events::ConnectionFailure::{self, Credentials, Settings, Unavailable};
use clawtrail_sdk::schemas::step::ConnectionError;

use super::rest::TOKEN_CURE;

pub(super) struct Ending {
    pub error: ConnectionError,
    pub ends_session: bool,
}

impl Ending {
    pub fn resumable(reason: ConnectionFailure, detail: impl Into<String>) -> Self {
        Self { error: ConnectionError::new(reason, detail), ends_session: false }
    }

    pub fn session_lost(cause: &str) -> Self {
        let detail = format!("{cause}; messages are lost until a new session has begun");
        Self { error: ConnectionError::unavailable(detail), ends_session: true }
    }

    pub fn closed_with(code: u16) -> Self {
        let closed = format!("Discord closed the connection with code {code}");
        let (reason, cure) = match code {
            4003 | 4007 | 4009 => return Self::session_lost(&closed),
            4004 => (Credentials, TOKEN_CURE),
            4010 | 4011 => (Settings, "the bot is in too many servers for one connection"),
            4012 | 4013 => {
                (Settings, "it refuses our API version or intents, so upgrade clawtrail")
            }
            4014 => (
                Settings,
                "turn on Message Content Intent on the Bot page of the Developer Portal, \
                 then run `clawtrail channels start discord`",
            ),
            _ => return Self::resumable(Unavailable, closed),
        };
        Self::resumable(reason, format!("{closed}; {cure}"))
    }
}
