//! The plugins on offer, and the instances that a config makes of them.

mod channels;
mod providers;

use std::collections::BTreeMap;
use std::sync::Arc;

use clawtrail_core::{ChannelRule, Rules, Surroundings, ToolRule};
use clawtrail_plugins::channels::Webhook;
use clawtrail_plugins::providers::OpenAiCompletions;
use clawtrail_schemas::ChannelId;
use clawtrail_schemas::config::Config;
use clawtrail_schemas::config::{ChannelConfig, ProviderConfig};
use clawtrail_sdk::{Channel, Provider, SetupError, Tool};

use self::channels::Accounts;
use crate::config::{ConfigError, Fault, LoadedConfig, Report, expectation};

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
    pub channels: BTreeMap<ChannelId, Accounts>,
    pub tools: BTreeMap<String, Arc<dyn Tool>>,
    /// All that is to be said of the config, now that the plugins have seen it.
    pub report: Report,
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
        let plugins = self.set_up_what_works(loaded);
        plugins.report.fail_on_errors().map(|()| plugins)
    }

    /// Setting a plugin up calls nothing, so it is also how its settings are checked.
    pub fn check(&self, loaded: &LoadedConfig) -> Report {
        self.set_up_what_works(loaded).report
    }

    fn set_up_what_works(&self, loaded: &LoadedConfig) -> Plugins {
        let mut report = loaded.report.clone();
        let channels = channels::set_up(self, &loaded.config, &mut report);
        let providers = providers::set_up(self, loaded, &mut report);
        Plugins { providers, channels, tools: self.tools.clone(), report }
    }
}

impl Plugins {
    pub fn rules(&self, loaded: &LoadedConfig) -> Rules {
        let channels = self.channels.iter().map(|(id, accounts)| (id.clone(), accounts.rule()));
        let rule = |tool: &Arc<dyn Tool>| ToolRule {
            definition: tool.definition(),
            side_effects: tool.has_side_effects(),
        };
        let surroundings = Surroundings {
            channels: channels.collect(),
            tools: self.tools.values().map(rule).collect(),
            ..Surroundings::default()
        };
        Rules::new(loaded.config.clone(), loaded.logged.clone(), surroundings)
    }
}

/// For deciding with no gateway, where no plugin can be set up since no secret is at hand.
pub(crate) fn offline_rules(config: Config) -> Rules {
    let webhook = (
        "webhook".parse().expect("it is a name"),
        ChannelRule { exact_ids: true, chunk_limit: None },
    );
    let surroundings = Surroundings { channels: [webhook].into(), ..Surroundings::default() };
    Rules::new(Arc::new(config), serde_json::Value::Null, surroundings)
}

fn refusal(SetupError(problem): &SetupError) -> Fault {
    if let Some(expected) = expectation(problem) {
        return Fault::error("this is the wrong kind of value", format!("write {expected}"));
    }
    let (message, suggestion) = problem.split_once("; ").unwrap_or((problem, "see docs/config.md"));
    Fault::error(message, suggestion)
}
