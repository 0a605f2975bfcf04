//! `models`: the providers, and the models that each serves.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Compat, Secret};
use crate::ModelRef;
use crate::json::is_default;

/// What is assumed of a model whose window nobody gives, in tokens.
pub const UNKNOWN_WINDOW: u32 = 200_000;

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Models {
    pub providers: BTreeMap<String, ProviderConfig>,
}

impl Models {
    pub fn provider(&self, name: &str) -> Option<&ProviderConfig> {
        let found = self.providers.iter().find(|(written, _)| written.eq_ignore_ascii_case(name));
        found.map(|(_, provider)| provider)
    }

    pub fn describe(&self, model: &ModelRef) -> Option<&ModelConfig> {
        self.provider(model.provider())?.models.iter().find(|listed| listed.id == model.model())
    }

    /// In tokens, if it is known. `usual` is what its provider's preset says.
    pub fn window(&self, model: &ModelRef, usual: Option<u32>) -> Option<u32> {
        let own = self.describe(model).and_then(|described| described.context_window);
        own.or_else(|| self.provider(model.provider())?.context_window).map(u32::from).or(usual)
    }

    /// `primary`, and then each model to try when those before it fail. None comes twice.
    pub fn chain(&self, primary: &ModelRef, fallbacks: Option<&[ModelRef]>) -> Vec<ModelRef> {
        let (mut chain, mut next) = (Vec::new(), vec![primary.clone()]);
        next.splice(0..0, fallbacks.into_iter().flatten().rev().cloned());
        while let Some(model) = next.pop() {
            if chain.contains(&model) {
                continue;
            }
            let own = self.describe(&model).filter(|_| fallbacks.is_none());
            let own = own.into_iter().flat_map(|described| &described.fallback);
            next.extend(own.rev().filter_map(|fallback| fallback.of(model.provider())));
            chain.push(model);
        }
        chain
    }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderConfig {
    /// The protocol, which selects the plugin. Unset, it is `openai-completions`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<String>,
    /// A secret because an address can hold credentials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<Secret>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key: Option<Secret>,
    pub headers: BTreeMap<String, Secret>,
    /// How long it may be silent before a call has failed. Unset, it is 300.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<NonZeroU32>,
    /// Of those of its models that do not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_window: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "is_default")]
    pub compat: Compat,
    pub models: Vec<ModelConfig>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelConfig {
    pub id: String,
    /// In tokens. Unset, it counts as 200,000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_window: Option<NonZeroU32>,
    /// The longest reply to ask for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<NonZeroU32>,
    /// What it can read. If this is set and lacks `image`, it is shown none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Prices>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub compat: Compat,
    /// The models to try when it fails.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fallback: Vec<Fallback>,
}

/// For a million tokens, in a currency of your choice.
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    /// Unset, it is the price of input.
    pub cache_read: Option<f64>,
    /// Unset, it is the price of input.
    pub cache_write: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Fallback {
    pub id: String,
    /// Unset, it is that of the model which it stands in for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
}

impl Fallback {
    pub fn of(&self, provider: &str) -> Option<ModelRef> {
        format!("{}/{}", self.provider.as_deref().unwrap_or(provider), self.id).parse().ok()
    }
}
