//! The plugins on offer, and the instances that a config makes of them.

mod bounds;
mod chains;
mod channels;
mod endpoint;
pub(crate) mod profiles;
mod providers;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use clawtrail_core::{
    ChannelRule, ProviderRule, Rules, Surroundings, ToolRule, session_tool_names,
};
use clawtrail_plugins::Poster;
use clawtrail_plugins::channels::{Discord, Slack, Telegram, Webhook, WhatsApp};
use clawtrail_plugins::providers::{AnthropicMessages, OpenAiCompletions, OpenAiResponses};
use clawtrail_plugins::tools::{Exec, files};
use clawtrail_schemas::config::Config;
use clawtrail_schemas::config::{ChannelConfig, Hooks, ProviderConfig, Runners};
use clawtrail_schemas::{Account, ChannelId, ExternalId, ProfileId};
use clawtrail_sdk::{Channel, Credential, Provider, SetupError, Tool};

use self::bounds::Premises;
pub(crate) use self::chains::{Chain, Link, Purpose};
pub(crate) use self::channels::Accounts;
use self::channels::Maker;
use self::providers::Providers;
pub(crate) use self::providers::cure_for_unknown;
use crate::Settings;
use crate::config::{
    ConfigError, Fault, Key, LoadedConfig, Problem, Report, check_tool_lists, expectation,
};
use crate::gateway::{CronTool, GatewayTool};
use crate::key_store::StoredKeys;
use crate::workspace::Workspaces;

pub(crate) const DEFAULT_API: &str = "openai-completions";

type Factory<Section, Plugin> =
    Box<dyn Fn(&Section) -> Result<Arc<Plugin>, SetupError> + Send + Sync>;

pub(crate) struct Catalog {
    settings: Settings,
    /// By the `api` that selects them.
    providers: BTreeMap<String, Factory<ProviderConfig, dyn Provider>>,
    channels: BTreeMap<String, Maker>,
    tools: BTreeMap<String, Arc<dyn Tool>>,
}

pub(crate) struct Plugins {
    /// By the name that a model reference starts with.
    pub providers: BTreeMap<String, Arc<dyn Provider>>,
    /// Also of the providers that cannot be called.
    pub provider_rules: BTreeMap<String, ProviderRule>,
    /// The key of each profile that has one.
    pub credentials: HashMap<ProfileId, Credential>,
    pub chains: Vec<Chain>,
    pub channels: BTreeMap<ChannelId, Accounts>,
    pub tools: BTreeMap<String, Arc<dyn Tool>>,
    pub premises: Premises,
    pub hooks: Hooks,
    pub runners: Runners,
    pub poster: Poster,
    /// All that is to be said of the config, now that the plugins have seen it.
    pub report: Report,
}

impl Catalog {
    pub fn built_in(settings: &Settings) -> Self {
        let (providers, channels, tools) = Default::default();
        let mut catalog = Self { settings: settings.clone(), providers, channels, tools };
        catalog.add_provider(DEFAULT_API, OpenAiCompletions::new);
        catalog.add_provider("openai-responses", OpenAiResponses::new);
        catalog.add_provider("anthropic-messages", AnthropicMessages::new);
        catalog.add_channel("slack", Slack::new);
        catalog.add_channel("telegram", Telegram::new);
        catalog.add_channel("discord", Discord::new);
        catalog.add_channel("webhook", Webhook::new);
        catalog.add_channel("whatsapp", WhatsApp::new);
        catalog.add_tool(Exec::new(settings.state_dir.sandboxes()));
        catalog.add_tool(files::Read);
        catalog.add_tool(files::Write);
        catalog.add_tool(files::Edit);
        catalog.add_tool(files::Ls);
        catalog.add_tool(GatewayTool::unconnected());
        catalog.add_tool(CronTool::unconnected());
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
        let maker = Maker::new(Box::new(move |config| Ok(Arc::new(make(config)?))));
        self.channels.insert(name.to_owned(), maker);
    }

    pub fn add_tool(&mut self, tool: impl Tool + 'static) {
        self.tools.insert(tool.definition().name, Arc::new(tool));
    }

    pub fn set_up(
        &self,
        loaded: &LoadedConfig,
        stored: &StoredKeys,
    ) -> Result<Plugins, ConfigError> {
        let plugins = self.set_up_what_works(loaded, stored);
        plugins.report.fail_on_errors().map(|()| plugins)
    }

    /// Setting a plugin up calls nothing, so it is also how its settings are checked.
    pub fn set_up_what_works(&self, loaded: &LoadedConfig, stored: &StoredKeys) -> Plugins {
        let mut report = loaded.report.clone();
        let channels = channels::set_up(self, &loaded.config, &mut report);
        let providers = providers::set_up(self, loaded, stored, &mut report);
        let names = self.tools.keys().cloned().chain(session_tool_names().map(str::to_owned));
        check_tool_lists(&loaded.config, names, &mut report);
        let chains = chains::of(&loaded.config, &providers);
        let Providers { instances, rules, credentials, .. } = providers;
        let tools = self.tools.clone();
        Plugins {
            providers: instances,
            provider_rules: rules,
            credentials,
            chains,
            channels,
            tools,
            premises: Premises::new(loaded, &self.settings),
            hooks: loaded.config.hooks.clone(),
            runners: loaded.config.clawtrail.runners.clone(),
            poster: Poster::new(&loaded.config.cron),
            report,
        }
    }
}

impl Plugins {
    pub fn rules(&self, loaded: &LoadedConfig, workspaces: &Workspaces) -> Rules {
        let channels = self.channels.iter().map(|(id, accounts)| (id.clone(), accounts.rule()));
        let connections = self.channels.iter().flat_map(|(channel, accounts)| {
            accounts.connections().map(|(id, fingerprint)| {
                (Account { channel: channel.clone(), account_id: id.clone() }, fingerprint)
            })
        });
        let rule = |tool: &Arc<dyn Tool>| ToolRule {
            definition: tool.definition(),
            side_effects: tool.has_side_effects(),
            owner_only: tool.is_owner_only(),
            reach: tool.reach(),
        };
        let surroundings = Surroundings {
            channels: channels.collect(),
            connections: connections.collect(),
            tools: self.tools.values().map(rule).collect(),
            providers: self.provider_rules.clone(),
            host: host_name(),
            time_zone: crate::clock::time_zone(),
            workspaces: workspaces.files(),
            folders: self.premises.workspaces.clone(),
        };
        Rules::new(loaded.config.clone(), loaded.logged.clone(), surroundings)
    }

    /// Those of the config and of the workspaces, and what comes of the two together.
    pub fn problems(&self, loaded: &LoadedConfig, workspaces: &Workspaces) -> Vec<Problem> {
        let mut report = self.report.clone();
        for (agent, tokens, window) in self.rules(loaded, workspaces).crowded_agents() {
            let message = format!(
                "the prompt of {agent} takes about {tokens} of its model's {window} tokens, so little of a conversation fits"
            );
            let cure = "shorten its workspace files, or use a model with a larger contextWindow";
            report.add(&Key::new("agents"), Fault::warning(message, cure));
        }
        report.problems().into_iter().chain(workspaces.problems()).collect()
    }
}

pub(crate) fn host_name() -> Option<ExternalId> {
    rustix::system::uname().nodename().to_str().ok()?.parse().ok()
}

/// For deciding with no gateway, where no plugin can be set up since no secret is at hand.
pub(crate) fn offline_rules(config: Config) -> Rules {
    let webhook = (
        "webhook".parse().expect("it is a name"),
        ChannelRule { exact_ids: true, ..ChannelRule::default() },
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
