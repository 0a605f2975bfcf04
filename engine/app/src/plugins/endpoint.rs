//! What a provider's entry inherits from the preset of its name.

use clawtrail_plugins::providers::Preset;
use clawtrail_schemas::config::{ProviderConfig, Secret};
use url::Url;

use super::DEFAULT_API;

/// Whether it is called at one of the preset's own servers, where alone the preset's key may go.
pub(super) fn is_at_home(config: &ProviderConfig, preset: &Preset) -> bool {
    let Some(address) = &config.base_url else { return true };
    let origin = |address: &str| Url::parse(address).ok().map(|url| url.origin());
    preset.urls().any(|own| origin(own) == origin(address.expose()))
}

/// The protocol of an entry that names none.
pub(super) fn usual_api(config: &ProviderConfig, preset: Option<&'static Preset>) -> &'static str {
    let Some(preset) = preset else { return DEFAULT_API };
    let is_given = |url: &str| {
        config.base_url.as_ref().is_some_and(|given| given.expose().trim_end_matches('/') == url)
    };
    if let Some((api, _)) = preset.other_urls.iter().find(|(_, url)| is_given(url)) {
        return api;
    }
    match preset.api.as_deref() {
        // People give OpenAI's name to any compatible server, and few of those have Responses.
        Some("openai-responses") if !is_at_home(config, preset) => DEFAULT_API,
        own => own.unwrap_or(DEFAULT_API),
    }
}

pub(super) fn inherit(config: &mut ProviderConfig, preset: &Preset, api: &str) {
    let is_same_service = preset.local || is_at_home(config, preset);
    // Elsewhere, another protocol most likely means another server, with quirks of its own.
    if is_same_service || api == preset.api.as_deref().unwrap_or(DEFAULT_API) {
        config.compat = config.compat.over(&preset.compat);
    }
    config.context_window = config.context_window.or(preset.context_window);

    let usual = preset.url_for(api);
    config.base_url = match config.base_url.take() {
        None => Secret::new(usual),
        Some(given) if is_same_service => with_usual_path(&given, usual).or(Some(given)),
        given => given,
    };
}

/// People write only the host and port, as the server itself prints them.
fn with_usual_path(given: &Secret, usual: &str) -> Option<Secret> {
    let mut url = Url::parse(given.expose()).ok().filter(|url| url.path() == "/")?;
    url.set_path(Url::parse(usual).ok()?.path());
    Secret::new(url.as_str())
}
