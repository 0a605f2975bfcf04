//! One instance of a channel's plugin for each of its accounts.

use std::collections::BTreeMap;
use std::sync::Arc;

use clawtrail_core::ChannelRule;
use clawtrail_schemas::config::{ChannelConfig, Config};
use clawtrail_schemas::{AccountId, ChannelId};
use clawtrail_sdk::{Channel, SetupError};

use super::{Catalog, Factory, refusal};
use crate::config::{DEFAULTS, Fault, Key, Report, check_dm_policy, spelling};

pub(crate) enum Accounts {
    /// The config lists none, so every id has the channel's own settings.
    Any(Arc<dyn Channel>),
    Listed(BTreeMap<AccountId, Arc<dyn Channel>>),
}

impl Accounts {
    pub fn get(&self, account: &AccountId) -> Option<&Arc<dyn Channel>> {
        match self {
            Self::Any(channel) => Some(channel),
            Self::Listed(accounts) => accounts.get(account),
        }
    }

    pub fn rule(&self) -> ChannelRule {
        let instances: Vec<_> = match self {
            Self::Any(channel) => vec![channel],
            Self::Listed(accounts) => accounts.values().collect(),
        };
        ChannelRule {
            exact_ids: instances.iter().any(|channel| channel.has_exact_ids()),
            chunk_limit: instances.iter().filter_map(|channel| channel.text_limit()).min(),
        }
    }
}

type Make = Factory<ChannelConfig, dyn Channel>;

pub(super) fn set_up(
    catalog: &Catalog,
    config: &Config,
    report: &mut Report,
) -> BTreeMap<ChannelId, Accounts> {
    let mut channels = BTreeMap::new();
    for (id, channel) in &config.channels {
        let key = Key::new("channels").join(id);
        let on_offer = catalog.channels.keys().map(String::as_str);
        if id.as_str() == DEFAULTS {
            channel.settings.keys().for_each(|name| report.ignore(&key.join(name)));
            report.require(&key.join("groupPolicy"), &[]);
        } else if channel.enabled == Some(false) {
            continue;
        } else if let Some(make) = catalog.channels.get(id.as_str()) {
            channels.extend(accounts(make, channel, &key, report).map(|made| (id.clone(), made)));
        } else if let Some(meant) = spelling::meant(id.as_str(), on_offer) {
            let suggestion = format!("did you mean `{meant}`?");
            report.add(&key, Fault::error("there is no such channel", suggestion));
        } else {
            report.ignore(&key);
        }
    }
    channels
}

fn accounts(
    make: &Make,
    channel: &ChannelConfig,
    key: &Key,
    report: &mut Report,
) -> Option<Accounts> {
    report.require(key, &["accounts"]);
    if channel.accounts.is_empty() {
        return instance(make, channel, key, report).map(Accounts::Any);
    }
    let mut accounts = BTreeMap::new();
    for account in channel.accounts.keys() {
        let (in_force, own_key) =
            (channel.for_account(account), key.join("accounts").join(account));
        if in_force.enabled == Some(false) {
            continue;
        }
        report.require(&own_key, &[]);
        if !report.has_gap(key) {
            let made = instance(make, &in_force, &own_key, report);
            accounts.extend(made.map(|made| (account.clone(), made)));
        }
    }
    // The channel's own settings may be only what its accounts share, and then make no account.
    let shared = channel.for_account(&AccountId::DEFAULT);
    if !channel.accounts.contains_key(&AccountId::DEFAULT)
        && let Ok(made) = make(&shared)
    {
        check_dm_policy(&shared, key, report);
        accounts.insert(AccountId::DEFAULT, made);
    }
    Some(Accounts::Listed(accounts))
}

fn instance(
    make: &Make,
    settings: &ChannelConfig,
    key: &Key,
    report: &mut Report,
) -> Option<Arc<dyn Channel>> {
    if report.has_gap(key) {
        return None;
    }
    let mut blame = |error: &SetupError| {
        // A plugin's message starts with the setting that it is about, if there is one.
        let first_word = error.0.split([':', ' ']).next();
        let setting = first_word.filter(|word| settings.settings.contains_key(*word));
        report.add(&setting.map_or(key.clone(), |name| key.join(name)), refusal(error));
    };
    make(settings).map_err(|error| blame(&error)).ok()
}
