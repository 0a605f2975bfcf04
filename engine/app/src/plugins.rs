//! The plugins on offer, and the instances that a config makes of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use clawtrail_core::{Rules, ToolRule};
use clawtrail_plugins::channels::Webhook;
use clawtrail_plugins::providers::{OpenAiCompletions, Scripted};
use clawtrail_schemas::ChannelId;
use clawtrail_schemas::config::{ChannelConfig, Config, ProviderConfig};
use clawtrail_sdk::{Channel, Provider, SetupError, Tool};

use crate::config::{ConfigError, LoadedConfig};

const DEFAULT_API: &str = "openai-completions";

type Factory<Settings, Plugin> =
    Box<dyn Fn(&Settings) -> Result<Arc<Plugin>, SetupError> + Send + Sync>;

pub(crate) struct Catalog {
    /// By the `api` that selects them.
    providers: BTreeMap<String, Factory<ProviderConfig, dyn Provider>>,
    channels: BTreeMap<String, Factory<ChannelConfig, dyn Channel>>,
    tools: BTreeMap<String, Arc<dyn Tool>>,
}

pub(crate) struct Plugins {
    /// By the name that a model reference starts with.
    pub providers: BTreeMap<String, Arc<dyn Provider>>,
    pub channels: BTreeMap<ChannelId, Arc<dyn Channel>>,
    pub tools: BTreeMap<String, Arc<dyn Tool>>,
    /// The config's keys that nothing acts on.
    pub ignored: Vec<String>,
}

impl Catalog {
    pub fn built_in() -> Self {
        let (providers, channels, tools) = Default::default();
        let mut catalog = Self { providers, channels, tools };
        catalog.add_provider(DEFAULT_API, OpenAiCompletions::new);
        catalog.add_channel("webhook", Webhook::new);
        catalog
    }

    pub fn add_provider<P: Provider + 'static>(
        &mut self,
        api: &str,
        make: impl Fn(&ProviderConfig) -> Result<P, SetupError> + Send + Sync + 'static,
    ) {
        self.providers.insert(api.to_owned(), Box::new(move |config| Ok(Arc::new(make(config)?))));
    }

    pub fn add_channel<C: Channel + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(&ChannelConfig) -> Result<C, SetupError> + Send + Sync + 'static,
    ) {
        self.channels.insert(name.to_owned(), Box::new(move |config| Ok(Arc::new(make(config)?))));
    }

    pub fn add_tool(&mut self, tool: impl Tool + 'static) {
        self.tools.insert(tool.definition().name, Arc::new(tool));
    }

    pub fn set_up(&self, loaded: &LoadedConfig) -> Result<Plugins, ConfigError> {
        let mut ignored = loaded.ignored.clone();
        let mut channels = BTreeMap::new();
        for (id, config) in &loaded.config.channels {
            let key = format!("channels.{id}");
            match self.channels.get(id.as_str()) {
                Some(make) => {
                    let channel =
                        make(config).map_err(|problem| ConfigError::invalid(key, problem))?;
                    channels.insert(id.clone(), channel);
                }
                None => ignored.push(key),
            }
        }
        let providers = self.set_up_providers(&loaded.config)?;
        Ok(Plugins { providers, channels, tools: self.tools.clone(), ignored })
    }

    fn set_up_providers(
        &self,
        config: &Config,
    ) -> Result<BTreeMap<String, Arc<dyn Provider>>, ConfigError> {
        let mut providers = BTreeMap::<_, Arc<dyn Provider>>::new();
        providers.insert("scripted".to_owned(), Arc::new(Scripted));
        for (name, provider) in &config.models.providers {
            let invalid =
                |problem| ConfigError::invalid(format!("models.providers.{name}"), problem);
            let api = provider.api.as_deref().unwrap_or(DEFAULT_API);
            let unknown =
                || invalid(format!("the api {api:?} is unknown; use {}", names(&self.providers)));
            let make = self.providers.get(api).ok_or_else(unknown)?;
            providers
                .insert(name.to_lowercase(), make(provider).map_err(|problem| invalid(problem.0))?);
        }

        let missing = || ConfigError::invalid("agents.defaults.model", "it is missing");
        let model = &config.agents.defaults.model.as_ref().ok_or_else(missing)?.primary;
        let problem = match providers.get(model.provider()) {
            Some(provider) if provider.serves(model.model()) => return Ok(providers),
            Some(_) => format!("its provider has no model {:?}; see docs/config.md", model.model()),
            None => format!(
                "there is no provider {:?}; add it to models.providers, or use {}",
                model.provider(),
                names(&providers)
            ),
        };
        Err(ConfigError::invalid("agents.defaults.model", problem))
    }
}

impl Plugins {
    pub fn rules(&self, loaded: &LoadedConfig) -> Rules {
        let exact = self.channels.iter().filter(|(_, channel)| channel.has_exact_ids());
        let tools = self.tools.values();
        Rules {
            config: loaded.config.clone(),
            logged_config: loaded.logged.clone(),
            exact_id_channels: exact.map(|(id, _)| id.clone()).collect(),
            tools: tools
                .map(|tool| ToolRule {
                    definition: tool.definition(),
                    side_effects: tool.has_side_effects(),
                })
                .collect(),
        }
    }
}

fn names<T>(map: &BTreeMap<String, T>) -> String {
    map.keys().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(" or ")
}
