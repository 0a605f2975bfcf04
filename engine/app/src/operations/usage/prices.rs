//! What a model cost at each point of the log, from the configs that the log holds.

use std::collections::hash_map::Entry;

use clawtrail_schemas::config::{Models, Prices};
use clawtrail_schemas::{Content, ModelRef, Seq};
use foldhash::HashMap;
use serde::Deserialize;

use crate::history::{ConfigPeriod, History};
use crate::log::{Log, LogError};

pub(super) struct PriceBook {
    periods: Vec<ConfigPeriod>,
    models_by_config: HashMap<Seq, Models>,
    /// From the latest config that prices the model, so that adding a price also prices the past.
    latest: HashMap<ModelRef, Option<Prices>>,
}

impl PriceBook {
    pub async fn read(log: &Log) -> Result<Self, LogError> {
        let periods = log.config_periods().await?;
        let mut models_by_config = HashMap::default();
        for ConfigPeriod { config, .. } in &periods {
            if let Entry::Vacant(unread) = models_by_config.entry(*config) {
                unread.insert(models(log, *config).await?);
            }
        }
        Ok(Self { periods, models_by_config, latest: HashMap::default() })
    }

    /// For a call that was made at the position `request`.
    pub fn prices(&mut self, model: &ModelRef, request: Seq) -> Option<Prices> {
        let priced_in = |period: &ConfigPeriod| {
            self.models_by_config.get(&period.config)?.describe(model)?.cost
        };
        let begun = self.periods.partition_point(|period| period.since < request);
        let in_force = self.periods[..begun].last().and_then(priced_in);
        let latest = || self.periods.iter().rev().find_map(priced_in);
        in_force.or_else(|| *self.latest.entry(model.clone()).or_insert_with(latest))
    }
}

/// A config that was erased, or that this build cannot read, prices nothing.
async fn models(log: &Log, config: Seq) -> Result<Models, LogError> {
    Ok(match log.contents(&[config]).await?.get(&config).map(AsRef::as_ref) {
        Some(Content::Config(logged)) => Models::deserialize(&logged["models"]).unwrap_or_default(),
        _ => Models::default(),
    })
}
