//! The models that a config chooses or describes, and how their conversations are compacted.

use std::num::NonZeroU32;

use clawtrail_schemas::ModelRef;
use clawtrail_schemas::config::{
    Agents, Compaction, Config, IdentifierPolicy, ModelChoice, ModelConfig, Prices,
};

use super::agents::entry;
use crate::config::{Fault, Key, Report};

/// Below this, the system prompt and the tools leave next to no room for a conversation.
const WINDOW_TOKENS_MIN: u32 = 2048;
/// No model costs this little for a million tokens, and every one does for a single token.
const PRICE_OF_ONE_TOKEN_MAX: f64 = 0.001;

pub(super) fn check(config: &Config, report: &mut Report) {
    check_compaction(&config.agents.defaults.compaction, report);
    for (name, provider) in &config.models.providers {
        let key = Key::new("models.providers").join(name);
        check_window(provider.context_window, &key, report);
    }
    for (key, provider, model) in described_models(config) {
        check_model(provider, model, &key, report);
    }
}

/// Every model that may be called without anyone asking for it, with its key.
pub(crate) fn chosen_models(config: &Config) -> Vec<(Key, ModelRef)> {
    let mut chosen = Vec::new();
    for (key, choice) in choices(&config.agents) {
        chosen.push((key.clone(), choice.primary.clone()));
        for (index, fallback) in choice.fallbacks.iter().flatten().enumerate() {
            chosen.push((key.join("fallbacks").join(index), fallback.clone()));
        }
    }
    chosen.extend(super::automation::models(config));
    let summariser = config.agents.defaults.compaction.model.clone();
    chosen.extend(summariser.map(|model| (Key::new("agents.defaults.compaction.model"), model)));
    for (key, provider, model) in described_models(config) {
        for (index, fallback) in model.fallback.iter().enumerate() {
            let key = key.join("fallback").join(index);
            chosen.extend(fallback.of(provider).map(|model| (key, model)));
        }
    }
    chosen
}

fn choices(agents: &Agents) -> impl Iterator<Item = (Key, &ModelChoice)> {
    let defaults = &agents.defaults;
    let shared = (Key::new("agents.defaults"), &defaults.model, &defaults.subagents.model);
    let own =
        agents.entries.iter().map(|(id, agent)| (entry(id), &agent.model, &agent.subagents.model));
    let choices = own.chain([shared]).flat_map(|(key, model, for_subagents)| {
        [(key.join("model"), model), (key.join("subagents").join("model"), for_subagents)]
    });
    choices.filter_map(|(key, choice)| Some((key, choice.as_ref()?)))
}

/// Each with its key and the name of its provider.
fn described_models(config: &Config) -> impl Iterator<Item = (Key, &str, &ModelConfig)> {
    config.models.providers.iter().flat_map(|(name, provider)| {
        let list = Key::new("models.providers").join(name).join("models");
        let models = provider.models.iter().enumerate();
        models.map(move |(index, model)| (list.join(index), name.as_str(), model))
    })
}

fn check_model(provider: &str, model: &ModelConfig, key: &Key, report: &mut Report) {
    check_window(model.context_window, key, report);
    if let Some(prices) = model.cost {
        check_prices(prices, &key.join("cost"), report);
    }
    for (index, fallback) in model.fallback.iter().enumerate() {
        if fallback.of(provider).is_none() {
            let cure = r#"write it like { id: "small" } or { provider: "local", id: "small" }"#;
            let fault = Fault::error("this does not name a model", cure);
            report.add(&key.join("fallback").join(index), fault);
        }
    }
}

fn check_window(window: Option<NonZeroU32>, holder: &Key, report: &mut Report) {
    if window.is_some_and(|tokens| tokens.get() < WINDOW_TOKENS_MIN) {
        let message = "it leaves hardly any room for a conversation";
        let fault = Fault::warning(message, "give it in tokens, such as 128000 for 128k");
        report.add(&holder.join("contextWindow"), fault);
    }
}

fn check_prices(prices: Prices, key: &Key, report: &mut Report) {
    let cure = "give the price of a million tokens, or 0 if they are free";
    for (name, price) in [
        ("input", prices.input),
        ("output", prices.output),
        ("cacheRead", prices.cache_read.unwrap_or_default()),
        ("cacheWrite", prices.cache_write.unwrap_or_default()),
    ] {
        if price < 0.0 {
            report.add(&key.join(name), Fault::error("a price cannot be negative", cure));
        } else if price > 0.0 && price < PRICE_OF_ONE_TOKEN_MAX {
            let fault = Fault::warning("this looks like the price of one token", cure);
            report.add(&key.join(name), fault);
        }
    }
}

fn check_compaction(compaction: &Compaction, report: &mut Report) {
    let key = Key::new("agents.defaults.compaction");
    let instructions = compaction.identifier_instructions.as_deref().unwrap_or_default();
    let is_custom = compaction.identifier_policy == IdentifierPolicy::Custom;
    if report.has_gap(&key) {
        return;
    }
    if is_custom && instructions.trim().is_empty() {
        let message = r#""custom" has no identifierInstructions to give the summariser"#;
        let fault = Fault::error(message, r#"add them, or use "strict""#);
        report.add(&key.join("identifierPolicy"), fault);
    } else if !is_custom && !instructions.trim().is_empty() {
        let fault = Fault::warning("they are not used", r#"set identifierPolicy to "custom""#);
        report.add(&key.join("identifierInstructions"), fault);
    }
}
