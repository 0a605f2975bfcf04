//! The providers that a config may name without describing them. `presets.toml` is the table.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::LazyLock;

use clawtrail_sdk::schemas::config::Compat;
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Preset {
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The protocol. Unset, it is `openai-completions`.
    pub api: Option<String>,
    pub base_url: String,
    /// By protocol, its addresses for those that it serves somewhere else.
    #[serde(default)]
    pub other_urls: BTreeMap<String, String>,
    /// Where its key is usually kept. The first that is set counts.
    #[serde(default)]
    pub variables: Vec<String>,
    /// A server that people run themselves, which needs no key.
    #[serde(default)]
    pub local: bool,
    /// Given only where the server's default is small.
    pub context_window: Option<NonZeroU32>,
    #[serde(default)]
    pub compat: Compat,
    /// One to start with.
    pub model: Option<String>,
    /// The provider's own publication that gives the address.
    pub source: String,
}

#[derive(Deserialize)]
struct Table {
    preset: Vec<Preset>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("presets.toml")).expect("a test reads the table"));

impl Preset {
    /// In the order in which a starter config prefers them.
    pub fn all() -> &'static [Self] {
        &TABLE.preset
    }

    /// By its name or an alias, in any letter case.
    pub fn find(name: &str) -> Option<&'static Self> {
        let has_name = |preset: &&Self| preset.names().any(|own| own.eq_ignore_ascii_case(name));
        Self::all().iter().find(has_name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }

    pub fn urls(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.base_url).chain(self.other_urls.values()).map(String::as_str)
    }

    pub fn url_for(&self, api: &str) -> &str {
        self.other_urls.get(api).unwrap_or(&self.base_url)
    }
}
