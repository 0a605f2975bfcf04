//! What the config says of each model, worked out once.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use clawtrail_sdk::ModelRequest;
use clawtrail_sdk::schemas::config::{Compat, ProviderConfig};

pub(super) struct Models {
    listed: BTreeMap<String, Model>,
    unlisted: Model,
}

pub(crate) struct Model {
    pub compat: Compat,
    max_tokens: Option<u32>,
}

impl Models {
    pub fn new(config: &ProviderConfig) -> Self {
        let mut listed = BTreeMap::new();
        for model in &config.models {
            listed.entry(model.id.clone()).or_insert_with(|| Model {
                compat: model.compat.over(&config.compat),
                max_tokens: model.max_tokens.map(NonZeroU32::get),
            });
        }
        Self { listed, unlisted: Model { compat: config.compat.clone(), max_tokens: None } }
    }

    pub fn get(&self, name: &str) -> &Model {
        self.listed.get(name).unwrap_or(&self.unlisted)
    }
}

impl Model {
    /// Servers refuse a limit above the model's own, so the lower one counts.
    pub fn output_tokens_max(&self, request: ModelRequest<'_>) -> Option<u32> {
        request.output_tokens_max.into_iter().chain(self.max_tokens).min()
    }
}
