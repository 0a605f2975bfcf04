//! What `plugins` turns off, and what it would seem to and does not.

use std::collections::BTreeSet;

use clawtrail_schemas::config::Config;

use super::DEFAULTS;
use super::channels::enabled_channels;
use crate::config::{Fault, Key, Report, spelling};

pub(super) fn check(config: &Config, report: &mut Report) {
    let plugins = &config.plugins;
    for (id, channel) in config.channels.iter().filter(|(id, _)| id.as_str() != DEFAULTS) {
        if let Some(bar) = plugins.bar_to(id.as_str()).filter(|_| channel.enabled != Some(false)) {
            let message = format!("it is not loaded, because of {bar}");
            let cure = "change that, or say so here with `enabled: false`";
            report.add(&Key::new("channels").join(id), Fault::warning(message, cure));
        }
    }
    for (index, name) in plugins.deny.iter().enumerate() {
        check_spelling(config, name, &Key::new("plugins.deny").join(index), report);
    }
    for (name, entry) in &plugins.entries {
        let key = Key::new("plugins.entries").join(name);
        if entry.enabled == Some(false) {
            check_spelling(config, name, &key, report);
        }
        if !is_channel(config, name) {
            report.ignore(&key);
        }
    }
    check_providers(config, report);
}

fn is_channel(config: &Config, name: &str) -> bool {
    config.channels.keys().any(|id| id.as_str().eq_ignore_ascii_case(name.trim()))
}

fn check_spelling(config: &Config, name: &str, key: &Key, report: &mut Report) {
    let loaded = enabled_channels(config).map(|(id, _)| id.as_str());
    if let Some(meant) = spelling::meant(name, loaded).filter(|_| !is_channel(config, name)) {
        let message = format!("there is no channel {name:?}, so this turns nothing off");
        report.add(key, Fault::error(message, format!("did you mean {meant:?}?")));
    }
}

/// In OpenClaw a provider is a plugin too.
fn check_providers(config: &Config, report: &mut Report) {
    let chosen = config.agents.roster().filter_map(|agent| config.agents.model(&agent));
    let mut providers: BTreeSet<_> = chosen.map(|model| model.provider()).collect();
    providers.extend(config.models.providers.keys().map(String::as_str));
    for provider in providers {
        if let Some(ban) = config.plugins.ban_on(provider) {
            let message =
                format!("only channels are turned off here, so {provider} is still called");
            report.add(&Key::new(&ban), Fault::warning(message, "name none of its models"));
        }
    }
}
