//! One instance of a channel's plugin for each of its accounts.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use clawtrail_core::ChannelRule;
use clawtrail_schemas::config::{ChannelConfig, Config};
use clawtrail_schemas::{AccountId, ChannelId, Digest, to_json};
use clawtrail_sdk::{Channel, SetupError};

use super::{Catalog, Factory, refusal};
use crate::channels::Station;
use crate::config::{DEFAULTS, Fault, Key, Report, check_dm_policy, is_whatsapp_web, spelling};

pub(crate) enum Accounts {
    /// The config lists none, so every id has the channel's own settings.
    Any(Arc<Station>),
    Listed(BTreeMap<AccountId, Arc<Station>>),
}

impl Accounts {
    pub fn get(&self, account: &AccountId) -> Option<&Arc<Station>> {
        match self {
            Self::Any(station) => Some(station),
            Self::Listed(accounts) => accounts.get(account),
        }
    }

    pub fn signed_in_as(&self, login: Digest) -> Option<(&AccountId, &Arc<Station>)> {
        let Self::Listed(accounts) = self else { return None };
        accounts.iter().find(|(_, station)| station.platform.login == Some(login))
    }

    /// Those that keep a connection, each with the fingerprint of its settings.
    pub fn connections(&self) -> impl Iterator<Item = (&AccountId, Digest)> {
        let listed = match self {
            Self::Any(_) => None,
            Self::Listed(accounts) => Some(accounts),
        };
        let connecting = listed.into_iter().flatten().filter(|(_, it)| it.platform.login.is_some());
        connecting.map(|(account, station)| (account, station.fingerprint))
    }

    pub fn rule(&self) -> ChannelRule {
        let platforms: Vec<_> = match self {
            Self::Any(station) => vec![station.platform],
            Self::Listed(accounts) => accounts.values().map(|station| station.platform).collect(),
        };
        let all = || platforms.iter();
        ChannelRule {
            exact_ids: all().any(|it| !it.ignores_case),
            chunk_limit: all().filter_map(|it| it.text_limit).min(),
            counts_entities: all().any(|it| it.counts_entities),
            repeats_show: all().any(|it| !it.deduplicates),
            shows_typing: all().any(|it| it.typing_interval.is_some()),
            debounce_ms: all().filter_map(|it| it.debounce_ms).max(),
        }
    }
}

pub(super) struct Maker {
    make: Factory<ChannelConfig, dyn Channel>,
    /// By account and fingerprint, so that a reload keeps what a plugin has learnt.
    made: Mutex<HashMap<(AccountId, Digest), Weak<Station>>>,
}

impl Maker {
    pub fn new(make: Factory<ChannelConfig, dyn Channel>) -> Self {
        Self { make, made: Mutex::default() }
    }

    fn station(&self, id: &AccountId, config: &ChannelConfig) -> Result<Arc<Station>, SetupError> {
        let fingerprint = Digest::of(to_json(&config.settings).as_bytes());
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        let place = made.entry((id.clone(), fingerprint)).or_default();
        let station = match place.upgrade() {
            Some(station) => station,
            None => Arc::new(Station::new((self.make)(config)?, fingerprint)),
        };
        *place = Arc::downgrade(&station);
        Ok(station)
    }
}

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
        } else if !config.loads_channel(id) {
            continue;
        } else if let Some(maker) = catalog.channels.get(id.as_str()) {
            let made = SetUp { maker, id, channel, key, report }.accounts();
            channels.extend(made.map(|made| (id.clone(), made)));
        } else if let Some(meant) = spelling::meant(id.as_str(), on_offer) {
            let suggestion = format!("did you mean `{meant}`?");
            report.add(&key, Fault::error("there is no such channel", suggestion));
        } else {
            report.ignore(&key);
        }
    }
    channels
}

struct SetUp<'a> {
    maker: &'a Maker,
    id: &'a ChannelId,
    channel: &'a ChannelConfig,
    key: Key,
    report: &'a mut Report,
}

impl SetUp<'_> {
    fn accounts(&mut self) -> Option<Accounts> {
        let (channel, key, default) = (self.channel, self.key.clone(), AccountId::DEFAULT);
        self.report.require(&key, &["accounts"]);
        if channel.accounts.is_empty() {
            let station = self.station(&default, channel, &key)?;
            return Some(match station.platform.login {
                Some(_) => Accounts::Listed([(default, station)].into()),
                None => Accounts::Any(station),
            });
        }
        let mut accounts = BTreeMap::new();
        for account in channel.accounts.keys() {
            let (in_force, own_key) =
                (channel.for_account(account), key.join("accounts").join(account));
            if in_force.enabled == Some(false) {
                continue;
            }
            self.report.require(&own_key, &[]);
            let Some(station) = self.station(account, &in_force, &own_key) else { continue };
            if let Some(other) = with_same_login(&accounts, &station) {
                let message = format!(
                    "it signs in as the account {other} does, and each would take the other's messages"
                );
                self.report.add(&own_key, Fault::error(message, "give it credentials of its own"));
            }
            accounts.insert(account.clone(), station);
        }
        // The channel's own settings may be only what its accounts share, and then make no account.
        let shared = channel.for_account(&default);
        if !channel.accounts.contains_key(&default)
            && let Ok(station) = self.maker.station(&default, &shared)
            && with_same_login(&accounts, &station).is_none()
            && !self.is_login_disabled(&station)
        {
            check_dm_policy(&shared, &key, self.report);
            accounts.insert(default, station);
        }
        self.check_webhook_addresses(accounts.keys().collect());
        (!accounts.is_empty()).then_some(Accounts::Listed(accounts))
    }

    /// The address says which account a request is for, so a shared one would mix their messages.
    fn check_webhook_addresses(&mut self, mut accounts: Vec<&AccountId>) {
        // An unlisted `default` comes first, as it has no section to be blamed in.
        accounts.sort_by_key(|account| self.channel.accounts.contains_key(*account));
        let mut taken = Vec::new();
        for account in accounts {
            let mut in_force = self.channel.for_account(account);
            let url = in_force.settings.remove("webhookUrl").filter(|url| !url.is_null());
            let Some(url) = url else { continue };
            if let Some((other, _)) = taken.iter().find(|(_, theirs)| *theirs == url) {
                let path = format!("/channels/{}/{account}", self.id);
                let fault = Fault::error(
                    format!("the account {other} has the same webhookUrl"),
                    format!("give it a webhookUrl of its own, which leads to {path}"),
                );
                self.report.add(&self.key.join("accounts").join(account), fault);
            }
            taken.push((account, url));
        }
    }

    /// Whether a disabled account signs in as `shared` does, or may.
    fn is_login_disabled(&mut self, shared: &Station) -> bool {
        let Some(login) = shared.platform.login else { return false };
        let channel = self.channel;
        let mut disabled = channel.accounts.iter().filter(|(_, own)| own.enabled == Some(false));
        disabled.any(|(id, _)| match self.maker.station(id, &channel.for_account(id)) {
            Ok(station) => station.platform.login == Some(login),
            Err(_) => {
                let fault = Fault::warning(
                    "its settings are faulty, so it may be the channel's own bot, and no `default` \
                     account is made",
                    "correct or remove it, or list `default` under `accounts`",
                );
                self.report.add(&self.key.join("accounts").join(id), fault);
                true
            }
        })
    }

    fn station(
        &mut self,
        id: &AccountId,
        config: &ChannelConfig,
        key: &Key,
    ) -> Option<Arc<Station>> {
        let has_gap = self.report.has_gap(&self.key) || self.report.has_gap(key);
        if has_gap || is_whatsapp_web(self.id, config) {
            return None;
        }
        let mut blame = |error: SetupError| {
            // A plugin's message starts with the setting that it is about, if there is one.
            let first_word = error.0.split([':', ' ']).next();
            let setting = first_word.filter(|word| config.settings.contains_key(*word));
            self.report.add(&setting.map_or(key.clone(), |name| key.join(name)), refusal(&error));
        };
        let station = self.maker.station(id, config).map_err(&mut blame).ok()?;
        if let Some(known) = station.platform.settings {
            self.sort_out_unknown(config, known, key);
        }
        Some(station)
    }

    fn sort_out_unknown(&mut self, config: &ChannelConfig, known: &[&'static str], key: &Key) {
        for name in config.settings.keys().filter(|name| !known.contains(&name.as_str())) {
            let key =
                if self.channel.settings.contains_key(name) { &self.key } else { key }.join(name);
            match spelling::meant(name, known.iter().copied()) {
                Some(meant) => {
                    let suggestion = format!("did you mean `{meant}`?");
                    self.report.add(&key, Fault::error("there is no such key", suggestion));
                }
                None => self.report.ignore(&key),
            }
        }
    }
}

fn with_same_login<'a>(
    accounts: &'a BTreeMap<AccountId, Arc<Station>>,
    station: &Station,
) -> Option<&'a AccountId> {
    let login = station.platform.login?;
    accounts.iter().find(|(_, other)| other.platform.login == Some(login)).map(|(id, _)| id)
}
