//! Rules that a config must meet beyond its shape.

use clawtrail_schemas::ChannelId;
use clawtrail_schemas::config::{ChannelConfig, Config, DmPolicy};

use super::ConfigError;

pub(super) fn check(config: &Config) -> Result<(), ConfigError> {
    config.channels.iter().try_for_each(|(id, channel)| check_channel(id, channel))?;

    let nats = &config.clawtrail.nats;
    if !is_token(&nats.stream) {
        return Err(ConfigError::invalid(
            "clawtrail.nats.stream",
            "use only letters, digits, `-` and `_`",
        ));
    }
    if !nats.subject_prefix.split('.').all(is_token) || nats.subject_prefix.len() > 255 {
        let cure = "use words of letters, digits, `-` and `_`, joined by dots";
        return Err(ConfigError::invalid("clawtrail.nats.subjectPrefix", cure));
    }
    Ok(())
}

fn check_channel(id: &ChannelId, channel: &ChannelConfig) -> Result<(), ConfigError> {
    let admits_all = channel.allow_from.iter().flatten().any(|entry| entry.as_str() == "*");
    let problem = match channel.dm_policy.unwrap_or_default() {
        DmPolicy::Open if !admits_all => {
            r#"dmPolicy "open" admits everyone; confirm it with allowFrom: ["*"]"#
        }
        DmPolicy::Allowlist if channel.allow_from.as_ref().is_none_or(Vec::is_empty) => {
            "list at least one sender's id"
        }
        _ => return Ok(()),
    };
    Err(ConfigError::invalid(format_args!("channels.{id}.allowFrom"), problem))
}

fn is_token(text: &str) -> bool {
    (1..=255).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}
