//! What decisions go by: the config, indexed once, and what the plugins say about themselves.

use std::collections::BTreeMap;
use std::sync::Arc;

use clawtrail_schemas::config::{ChannelConfig, Config, ModelChoice};
use clawtrail_schemas::{
    AccountId, AgentId, ChannelId, ExternalId, ModelRef, ProfileId, SessionKey, to_json, tokens,
};
use foldhash::HashMap;
use regex::{Regex, RegexBuilder};

use crate::prompt::{Audience, Role};
use crate::route::Table;
use crate::safety::{self, Allowlists};
use crate::{ChannelRule, ProfileRule, Surroundings, ToolRule};

#[derive(Debug, Clone)]
pub struct Rules {
    pub(crate) config: Arc<Config>,
    /// The config as it goes into the log.
    pub(crate) logged_config: serde_json::Value,
    pub(crate) surroundings: Surroundings,
    pub(crate) routes: Table,
    pub(crate) allowlists: Allowlists,
    /// Unset, it is the host's.
    pub(crate) time_zone: Option<chrono_tz::Tz>,
    accounts: HashMap<ChannelId, Accounts>,
    no_channel: ChannelConfig,
    mentions: HashMap<AgentId, Vec<Regex>>,
}

#[derive(Debug, Clone)]
struct Accounts {
    listed: HashMap<AccountId, ChannelConfig>,
    others: ChannelConfig,
}

impl Rules {
    pub fn new(
        config: Arc<Config>,
        logged_config: serde_json::Value,
        surroundings: Surroundings,
    ) -> Self {
        let defaults = config.channels.iter().find(|(id, _)| id.as_str() == "defaults");
        let group_policy = defaults.and_then(|(_, defaults)| defaults.group_policy);
        let accounts = config.channels.iter().map(|(id, channel)| {
            let others = ChannelConfig {
                group_policy: channel.group_policy.or(group_policy),
                ..channel.clone()
            };
            let listed = channel
                .accounts
                .keys()
                .map(|account| (account.clone(), others.for_account(account)));
            (id.clone(), Accounts { listed: listed.collect(), others })
        });
        Self {
            accounts: accounts.collect(),
            no_channel: ChannelConfig::default(),
            mentions: config
                .agents
                .roster()
                .map(|agent| (agent.clone(), mention_patterns(&config, &agent)))
                .collect(),
            routes: Table::new(&config),
            allowlists: Allowlists::new(&config),
            time_zone: config
                .agents
                .defaults
                .user_timezone
                .as_ref()
                .and_then(|name| name.trim().parse().ok()),
            config,
            logged_config,
            surroundings,
        }
    }

    /// Enough to decide again what the log has decided, and too little to run a gateway.
    pub fn as_logged(config: Arc<Config>, channels: BTreeMap<ChannelId, ChannelRule>) -> Self {
        Self::new(
            config,
            serde_json::Value::Null,
            Surroundings { channels, ..Surroundings::default() },
        )
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The settings in force for an account.
    pub(crate) fn account(&self, channel: &ChannelId, account: &AccountId) -> &ChannelConfig {
        let accounts = self.accounts.get(channel);
        accounts.map_or(&self.no_channel, |accounts| {
            accounts.listed.get(account).unwrap_or(&accounts.others)
        })
    }

    /// The one that models are told the time in.
    pub(crate) fn user_zone(&self) -> chrono_tz::Tz {
        self.time_zone.unwrap_or(self.host_zone())
    }

    pub(crate) fn host_zone(&self) -> chrono_tz::Tz {
        self.surroundings.time_zone.unwrap_or(chrono_tz::UTC)
    }

    /// What its plugin says of it, if it has one.
    pub(crate) fn channel(&self, channel: &ChannelId) -> ChannelRule {
        self.surroundings.channels.get(channel).copied().unwrap_or_default()
    }

    pub(crate) fn has_exact_ids(&self, channel: &ChannelId) -> bool {
        self.channel(channel).exact_ids
    }

    /// Whether an entry of a list, with or without its channel in front, names this id.
    pub(crate) fn names(&self, entry: &ExternalId, channel: &ChannelId, id: &ExternalId) -> bool {
        let is_id = |text: &str| {
            if self.has_exact_ids(channel) {
                text == id.as_str()
            } else {
                text.trim().eq_ignore_ascii_case(id.as_str().trim())
            }
        };
        let entry = without_channel(entry.as_str(), channel).unwrap_or(entry.as_str());
        is_id(entry) || with_plus(entry, channel).is_some_and(|number| is_id(&number))
    }

    /// An entry with no channel would make an owner of whoever has that id anywhere, so it names nobody.
    pub(crate) fn is_owner(&self, channel: &ChannelId, sender: &ExternalId) -> bool {
        let owners = self.config.commands.owner_allow_from.iter();
        let is_sender = |id: &str| id.parse().is_ok_and(|id: ExternalId| id == *sender);
        owners
            .filter_map(|entry| without_channel(entry.as_str(), channel))
            .any(|id| is_sender(id) || with_plus(id, channel).is_some_and(|it| is_sender(&it)))
    }

    pub(crate) fn is_mentioned(&self, agent: &AgentId, text: &str) -> bool {
        self.mentions.get(agent).into_iter().flatten().any(|pattern| pattern.is_match(text))
    }

    /// Only a model that the config names can be chosen from a chat or by another model.
    pub(crate) fn find_model(&self, text: &str) -> Option<ModelRef> {
        let wanted: ModelRef = text.parse().ok()?;
        let agents = &self.config.agents;
        let of_agents =
            agents.entries.values().flat_map(|agent| [&agent.model, &agent.subagents.model]);
        let mut chosen =
            of_agents.chain([&agents.defaults.model, &agents.defaults.subagents.model]).flatten();

        let is_in = |choice: &ModelChoice| {
            choice.primary == wanted || choice.fallbacks.iter().flatten().any(|it| *it == wanted)
        };
        let is_for_errands = self.config.errand_models().any(|model| *model == wanted);
        let is_described = self.config.models.describe(&wanted).is_some();
        (chosen.any(is_in) || is_for_errands || is_described).then_some(wanted)
    }

    /// None if the provider cannot be called.
    pub(crate) fn profiles(&self, provider: &str) -> &[ProfileRule] {
        self.surroundings.providers.get(provider).map_or(&[], |provider| &provider.profiles)
    }

    pub(crate) fn profile(&self, id: &ProfileId) -> Option<&ProfileRule> {
        let providers = self.surroundings.providers.values();
        providers.flat_map(|provider| &provider.profiles).find(|profile| profile.id == *id)
    }

    /// In tokens, if it is known.
    pub(crate) fn window(&self, model: &ModelRef) -> Option<u32> {
        let provider = self.surroundings.providers.get(model.provider());
        self.config.models.window(model, provider.and_then(|provider| provider.context_window))
    }

    /// The agents whose prompt leaves their model little room, with its size and that window.
    pub fn crowded_agents(&self) -> impl Iterator<Item = (AgentId, u32, u32)> {
        self.config.agents.roster().filter_map(|agent| {
            let window = self.window(self.config.agents.model(&agent)?)?;
            let role = Role::of(&SessionKey::main(&agent), 0, true, self);
            let audience = Audience { agent: Some(agent.clone()), role, group: Vec::new() };
            let prompt = audience.recipe(self).prompt(self);
            let tokens = tokens::estimate(&to_json(&prompt));
            (tokens > window / 2).then_some((agent, tokens, window))
        })
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&ToolRule> {
        let name = safety::policy::installed_name(name);
        self.surroundings.tools.iter().find(|tool| tool.definition.name == name)
    }
}

/// What follows `<channel>:`. People write `tg:` for Telegram.
pub fn without_channel<'a>(entry: &'a str, channel: &ChannelId) -> Option<&'a str> {
    let (prefix, id) = entry.trim().split_once(':')?;
    let prefix = if prefix.eq_ignore_ascii_case("tg") { "telegram" } else { prefix };
    prefix.eq_ignore_ascii_case(channel.as_str()).then_some(id)
}

/// A WhatsApp number that is written as Meta's API does, in the form that the channel gives it.
pub(crate) fn with_plus(id: &str, channel: &ChannelId) -> Option<String> {
    let is_number = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit());
    (channel.as_str() == "whatsapp" && is_number).then(|| format!("+{id}"))
}

/// The config check reports a pattern that does not compile.
fn mention_patterns(config: &Config, agent: &AgentId) -> Vec<Regex> {
    let entry = config.agents.entries.get(agent);
    let own = entry.and_then(|entry| entry.group_chat.mention_patterns.clone());
    let name = entry
        .and_then(|entry| entry.identity.name.as_deref())
        .filter(|name| !name.trim().is_empty());
    // Chinese and Japanese have no spaces around a name.
    let from_name = || {
        name.map(|name| vec![format!("(^|[^a-z0-9]){}($|[^a-z0-9])", regex::escape(name.trim()))])
    };
    let patterns =
        own.or_else(|| config.messages.group_chat.mention_patterns.clone()).or_else(from_name);
    let compile = |pattern: String| RegexBuilder::new(&pattern).case_insensitive(true).build().ok();
    patterns.into_iter().flatten().filter_map(compile).collect()
}
