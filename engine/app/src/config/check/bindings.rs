//! Bindings that can never match, and accounts that need one.

use std::collections::BTreeSet;

use clawtrail_core::route::{default_account, default_agent};
use clawtrail_schemas::config::{Binding, BindingKind, BindingMatch, Config};
use clawtrail_schemas::{AccountId, ChannelId, Pattern};
use foldhash::HashSet;

use super::agents::check_in_roster;
use super::channels::{accounts, enabled_channels};
use crate::config::{Fault, Key, Report, spelling};

pub(super) fn check(config: &Config, report: &mut Report) {
    let mut seen = HashSet::default();
    for (index, binding) in config.bindings.iter().enumerate() {
        let key = Key::new("bindings").join(index);
        check_in_roster(&config.agents, &binding.agent_id, &key.join("agentId"), report);
        let is_repeat = !seen.insert(signature(binding));
        let repeat = || is_repeat.then(|| never("an earlier one has the same match", "remove one"));
        let key = key.join("match");
        if !report.has_gap(&key)
            && let Some(fault) = obstacle(config, binding).or_else(repeat)
        {
            report.add(&key, fault);
        }
    }
    for (id, channel) in enabled_channels(config) {
        for (key, account, _) in accounts(id, channel) {
            if let Some(fault) = lack_of_binding(config, id, &account) {
                report.add(&key, fault);
            }
        }
    }
}

fn never(why: &str, cure: &str) -> Fault {
    Fault::warning(format!("this binding can never match, because {why}"), cure)
}

fn obstacle(config: &Config, binding: &Binding) -> Option<Fault> {
    let matches = &binding.matches;
    match &matches.peer {
        Some(peer) if peer.id.as_str().trim().is_empty() => {
            return Some(never("its peer id is blank", r#"give an id, or "*" for all"#));
        }
        None if binding.kind == BindingKind::Acp => {
            return Some(never("an acp binding pins one conversation", "give it a peer"));
        }
        _ => {}
    }
    if matches.channel == ChannelId::WEBCHAT {
        return None;
    }
    let Some(channel) = config.channels.get(&matches.channel) else {
        let name = matches.channel.as_str();
        let meant = spelling::meant(name, config.channels.keys().map(ChannelId::as_str));
        let cure = meant.map_or("add it to channels".into(), |id| format!("did you mean {id:?}?"));
        return Some(never(&format!("there is no channel {name:?}"), &cure));
    };
    let account = matches.account()?;
    // A channel's own settings can make a `default` account beside those that it lists.
    let is_implied = account == AccountId::DEFAULT && !channel.settings.is_empty();
    if channel.accounts.is_empty() || channel.accounts.contains_key(&account) || is_implied {
        return None;
    }
    let choices = channel.accounts.keys().map(AccountId::as_str).chain(["*"]);
    let why = format!("its channel has no account {:?}", account.as_str());
    Some(never(&why, &spelling::choose_from(account.as_str(), choices)))
}

/// Equal for two bindings that match the same messages.
fn signature(binding: &Binding) -> impl Eq + std::hash::Hash {
    fn trimmed(pattern: &Pattern) -> &str {
        pattern.as_str().trim()
    }
    let BindingMatch { channel, peer, guild_id, team_id, roles, .. } = &binding.matches;
    (
        binding.kind == BindingKind::Acp,
        channel,
        binding.matches.account(),
        peer.as_ref().map(|peer| (peer.kind, trimmed(&peer.id))),
        [guild_id, team_id].map(|id| id.as_ref().map(trimmed)),
        roles.iter().map(trimmed).collect::<BTreeSet<_>>(),
    )
}

fn lack_of_binding(config: &Config, id: &ChannelId, account: &AccountId) -> Option<Fault> {
    let covers = |binding: &Binding| {
        binding.matches.channel == *id && binding.matches.account().is_none_or(|to| to == *account)
    };
    if config.bindings.iter().any(covers) {
        return None;
    }
    // An agent that is marked as the default takes every Telegram account as if it were bound.
    let entries = &config.agents.entries;
    let is_bound_by_marker = entries.len() > 1 && entries.values().any(|agent| agent.default);
    let outcome = if default_agent(config).is_none() {
        "there is no default agent, so its messages are dropped"
    } else if id.as_str() == "telegram" && !is_bound_by_marker && !is_default(config, id, account) {
        "it is not the default account, so its group messages are dropped"
    } else {
        return None;
    };
    let cure = format!(r#"add one with match: {{ channel: "{id}", accountId: "{account}" }}"#);
    Some(Fault::warning(format!("no binding covers this account and {outcome}"), cure))
}

fn is_default(config: &Config, channel: &ChannelId, account: &AccountId) -> bool {
    let agent = default_agent(config).map(|(agent, _)| agent);
    default_account(config, channel, agent.as_ref()).is_none_or(|default| default == *account)
}
