//! Who each account admits, and what channels do differently here.

use clawtrail_schemas::config::{ChannelConfig, Config, DmPolicy};
use clawtrail_schemas::{AccountId, ChannelId, ExternalId};

use super::agents::check_in_roster;
use super::{DEFAULTS, groups};
use crate::config::{Fault, Key, Report, spelling};

pub(super) fn check(config: &Config, report: &mut Report) {
    for (id, channel) in enabled_channels(config) {
        let key = Key::new("channels").join(id);
        check_names(config, channel, &key, report);
        for (account_key, account, in_force) in accounts(id, channel) {
            if let Some(own) = channel.accounts.get(&account) {
                check_names(config, own, &account_key, report);
            }
            if is_whatsapp_web(id, &in_force)
                && !report.has_gap(&key)
                && !report.has_gap(&account_key)
            {
                let fault = Fault::warning(
                    "nothing arrives from it: OpenClaw signs in to WhatsApp Web, which is another \
                     product than the Cloud API that clawtrail speaks",
                    "give it a phoneNumberId and an accessToken, as docs/whatsapp.md shows",
                );
                report.add(&account_key, fault);
            }
            groups::check_rivals(&in_force, &account_key, report);
            let is_whole =
                |key: &Key| !report.has_gap(key) && !report.has_gap(&key.join("allowFrom"));
            if is_whole(&key) && is_whole(&account_key) {
                check_dm_policy(&in_force, &account_key, report);
            }
        }
    }

    check_owners(config, report);
    check_defaults(config, report);
    for (channel, senders) in config.commands.allow_from.iter().flatten() {
        check_access_groups(config, senders, &Key::new("commands.allowFrom").join(channel), report);
    }
    if config.session.dm_scope.is_none() && enabled_channels(config).next().is_some() {
        let fault = Fault::warning(
            "it is unset, so only a sole owner's direct messages use the main session, and each \
             other sender has their own",
            r#"set it to "per-account-channel-peer" to keep all apart, or "main" to share one"#,
        );
        report.add(&Key::new("session.dmScope"), fault);
    }
}

pub(crate) fn is_whatsapp_web(channel: &ChannelId, account: &ChannelConfig) -> bool {
    let of_cloud_api = ["phoneNumberId", "accessToken"];
    channel.as_str() == "whatsapp"
        && !of_cloud_api.iter().any(|it| account.settings.contains_key(*it))
}

fn check_owners(config: &Config, report: &mut Report) {
    for entry in &config.commands.owner_allow_from {
        let prefix = entry.as_str().split_once(':').map(|(prefix, _)| prefix);
        if prefix.is_none_or(|prefix| prefix == "accessGroup") {
            let message = format!("{:?} makes nobody an owner", entry.as_str());
            let fault = Fault::warning(message, "write each owner as <channel>:<id>");
            report.add(&Key::new("commands.ownerAllowFrom"), fault);
        }
    }
}

/// A restriction here would look as if it held for every channel.
fn check_defaults(config: &Config, report: &mut Report) {
    let Some((_, defaults)) = config.channels.iter().find(|(id, _)| id.as_str() == DEFAULTS) else {
        return;
    };
    let restrictions = [
        ("enabled", defaults.enabled.is_some()),
        ("dmPolicy", defaults.dm_policy.is_some()),
        ("allowFrom", defaults.allow_from.is_some()),
        ("groupAllowFrom", defaults.group_allow_from.is_some()),
    ];
    let set = restrictions.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name);
    for name in set.chain(defaults.group_maps().map(|(name, _)| name)) {
        let fault =
            Fault::error("only groupPolicy can be set for all channels", "set it in each channel");
        report.add(&Key::new("channels").join(DEFAULTS).join(name), fault);
    }
}

pub(super) fn enabled_channels(
    config: &Config,
) -> impl Iterator<Item = (&ChannelId, &ChannelConfig)> {
    let channels = config.channels.iter();
    channels.filter(|(id, _)| id.as_str() != DEFAULTS && config.loads_channel(id))
}

/// The channel and each of its accounts, as written.
pub(super) fn sections<'a>(
    id: &ChannelId,
    channel: &'a ChannelConfig,
) -> Vec<(Key, &'a ChannelConfig)> {
    let key = Key::new("channels").join(id);
    let accounts = channel.accounts.iter().map(|(id, it)| (key.join("accounts").join(id), it));
    accounts.chain([(key.clone(), channel)]).collect()
}

/// Each enabled account with its key and the settings in force. With none listed, it is `default`.
pub(super) fn accounts(
    id: &ChannelId,
    channel: &ChannelConfig,
) -> Vec<(Key, AccountId, ChannelConfig)> {
    let key = Key::new("channels").join(id);
    if channel.accounts.is_empty() {
        return vec![(key, AccountId::DEFAULT, channel.clone())];
    }
    let describe = |account: &AccountId| {
        (key.join("accounts").join(account), account.clone(), channel.for_account(account))
    };
    let all = channel.accounts.keys().map(describe);
    all.filter(|(_, _, in_force)| in_force.enabled != Some(false)).collect()
}

pub(crate) fn check_dm_policy(account: &ChannelConfig, key: &Key, report: &mut Report) {
    let senders = account.allow_from.as_deref().unwrap_or_default();
    let fault = match account.dm_policy.unwrap_or_default() {
        DmPolicy::Open if !senders.iter().any(|entry| entry.as_str() == "*") => Fault::error(
            r#"dmPolicy "open" admits everyone"#,
            r#"confirm it with allowFrom: ["*"]"#,
        ),
        DmPolicy::Allowlist if senders.is_empty() => {
            Fault::error(r#"dmPolicy "allowlist" admits nobody"#, "list at least one sender's id")
        }
        _ => return,
    };
    report.add(&key.join("allowFrom"), fault);
}

/// The agents and access groups that a channel or an account names must exist.
fn check_names(config: &Config, channel: &ChannelConfig, key: &Key, report: &mut Report) {
    let lists = [("allowFrom", &channel.allow_from), ("groupAllowFrom", &channel.group_allow_from)];
    for (name, senders) in lists {
        check_access_groups(
            config,
            senders.as_deref().unwrap_or_default(),
            &key.join(name),
            report,
        );
    }
    for (key, group) in groups::all(channel, key) {
        if let Some(agent) = &group.agent_id {
            check_in_roster(&config.agents, agent, &key.join("agentId"), report);
        }
        for (key, senders) in groups::sender_lists(group, &key) {
            check_access_groups(config, senders, &key, report);
        }
    }
    groups::check_layout(channel, key, report);
}

fn check_access_groups(config: &Config, senders: &[ExternalId], key: &Key, report: &mut Report) {
    for (index, sender) in senders.iter().enumerate() {
        if let Some(name) = sender.as_str().trim().strip_prefix("accessGroup:")
            && !config.access_groups.contains_key(name)
        {
            let meant = spelling::meant(name, config.access_groups.keys().map(String::as_str));
            let cure = meant
                .map_or("add it to accessGroups".into(), |name| format!("did you mean {name:?}?"));
            let fault = Fault::error(format!("there is no access group {name:?}"), cure);
            report.add(&key.join(index), fault);
        }
    }
}
