//! Making a plugin from its part of the config.

use clawtrail_schemas::config::ChannelConfig;
use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;

/// What is wrong with a plugin's settings and how to mend it. It must not quote a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub String);

/// Reads the keys of a channel's config that are the plugin's own.
pub fn parse_settings<T: DeserializeOwned>(config: &ChannelConfig) -> Result<T, SetupError> {
    let settings = config.settings.iter().map(|(key, value)| (key.as_str(), value));
    serde_path_to_error::deserialize(MapDeserializer::<_, serde_json::Error>::new(settings))
        .map_err(|error| SetupError(error.to_string()))
}
