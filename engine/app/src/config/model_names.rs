//! The short ways to write a model or a provider, each replaced by the one full name.

use std::collections::BTreeMap;

use clawtrail_plugins::providers::Preset;
use clawtrail_schemas::ModelRef;
use clawtrail_schemas::config::Models;
use serde_json::Value;

use super::problem::{Fault, Problem};
use super::spelling;
use super::tree::{Content, Node};

struct Names {
    /// By described provider, in lower case: the ids of the models that it lists.
    listed: BTreeMap<String, Vec<String>>,
    /// By alias, in lower case: the model.
    aliases: BTreeMap<String, String>,
}

pub(super) fn resolve(root: &mut Node, problems: &mut Vec<Problem>) {
    if let Some(providers) = root.at_mut("models.providers") {
        // Such as `llama.cpp`, which no model's name could start with.
        let is_unusable = |name: &str| format!("{name}/model").parse::<ModelRef>().is_err();
        rename_keys(providers, |name| {
            Some(Preset::find(name).filter(|_| is_unusable(name))?.name.clone())
        });
    }
    let mut names = Names { listed: listed_models(root), aliases: BTreeMap::new() };
    if let Some(models) = root.at_mut("agents.defaults").and_then(|node| node.take("models")) {
        names.learn_aliases(&models, problems);
    }

    if let Some(defaults) = root.at_mut("agents.defaults") {
        names.resolve_agent(defaults, problems);
    }
    for agent in root.children_at("agents.entries") {
        names.resolve_agent(agent, problems);
    }
    for provider in root.children_at("models.providers") {
        let own = model_ids(provider);
        let models = provider.children_at("models").into_iter();
        for fallback in models.flat_map(|model| model.children_at("fallback")) {
            names.resolve_fallback(fallback, &own);
        }
    }
    for profile in root.children_at("auth.profiles") {
        names.resolve_provider(profile);
    }
    if let Some(order) = root.at_mut("auth.order") {
        rename_keys(order, |name| Some(names.provider(name)));
    }
}

/// The full name of a provider that is described or has a preset.
pub(crate) fn provider_named(written: &str, models: &Models) -> Option<String> {
    let described = models.provider(written).map(|_| written.to_lowercase());
    described.or_else(|| Some(Preset::find(written)?.name.clone()))
}

impl Names {
    fn learn_aliases(&mut self, models: &Node, problems: &mut Vec<Problem>) {
        let mut aliases = BTreeMap::new();
        for (written, entry) in models.entries() {
            let Some(node) = entry.get("alias") else { continue };
            let alias = node.text().unwrap_or_default().trim().to_lowercase();
            if alias.is_empty() {
                continue;
            }
            let model = self.model(written).unwrap_or_else(|_| written.clone());
            if let Some(other) = aliases.insert(alias, model) {
                let fault =
                    Fault::error(format!("{other} has this alias too"), "change one of them");
                problems.push(fault.at(&node.place));
            }
        }
        self.aliases = aliases;
    }

    fn resolve_agent(&self, agent: &mut Node, problems: &mut Vec<Problem>) {
        for path in ["model", "subagents.model", "compaction.model"] {
            let Some(choice) = agent.at_mut(path) else { continue };
            self.resolve_model(choice, problems);
            if let Some(primary) = choice.get_mut("primary") {
                self.resolve_model(primary, problems);
            }
            for fallback in choice.children_at("fallbacks") {
                self.resolve_model(fallback, problems);
            }
        }
    }

    fn resolve_model(&self, node: &mut Node, problems: &mut Vec<Problem>) {
        let Some(written) = node.text() else { return };
        match self.model(written) {
            Ok(model) if model == written => {}
            Ok(model) => set_text(node, model),
            Err(fault) => {
                problems.push(fault.at(&node.place));
                node.content = Content::Refused;
            }
        }
    }

    /// An id with no provider is of the same provider, so only an alias can lead to another.
    fn resolve_fallback(&self, fallback: &mut Node, own_models: &[String]) {
        if fallback.get("provider").is_some() {
            return self.resolve_provider(fallback);
        }
        let id = fallback.get("id").and_then(Node::text).unwrap_or_default();
        let model = self.aliases.get(&id.trim().to_lowercase());
        let model = model.filter(|_| !own_models.iter().any(|own| own == id));
        let Some((provider, id)) = model.and_then(|model| model.split_once('/')) else { return };
        let place = fallback.place.clone();
        let Some(entries) = fallback.entries_mut() else { return };
        for (name, text) in [("provider", provider), ("id", id)] {
            let content = Content::Scalar(text.into());
            entries.insert(name.to_owned(), Node { place: place.clone(), content });
        }
    }

    fn resolve_provider(&self, holder: &mut Node) {
        if let Some(node) = holder.get_mut("provider")
            && let Some(written) = node.text()
        {
            set_text(node, self.provider(written));
        }
    }

    /// Text that is none of the short forms comes back as it is, for the later checks to judge.
    fn model(&self, written: &str) -> Result<String, Fault> {
        let text = written.trim();
        if let Some(model) = self.aliases.get(&text.to_lowercase()) {
            return Ok(model.clone());
        }
        if let Some((provider, model)) = text.split_once('/')
            && (self.is_described(provider) || Preset::find(provider).is_some())
        {
            return Ok(format!("{}/{model}", self.provider(provider)));
        }
        let listing = self.listed.iter().filter(|(_, ids)| ids.iter().any(|id| id == text));
        let models: Vec<_> = listing.map(|(provider, _)| format!("{provider}/{text}")).collect();
        match models.as_slice() {
            [model] => Ok(model.clone()),
            [] if text.contains('/') => Ok(written.to_owned()),
            [] => Err(self.unknown(text)),
            several => {
                let cure = format!("write {}", several.join(" or "));
                Err(Fault::error("more than one provider lists this model", cure))
            }
        }
    }

    fn unknown(&self, written: &str) -> Fault {
        let short_names = self.aliases.keys().chain(self.listed.values().flatten());
        let cure = match spelling::meant(written, short_names.map(String::as_str)) {
            Some(meant) => format!("did you mean {meant:?}?"),
            None => r#"write it as "provider/model""#.to_owned(),
        };
        Fault::error("this is no alias, and no provider lists a model of this id", cure)
    }

    fn provider(&self, written: &str) -> String {
        let preset = Preset::find(written.trim()).filter(|_| !self.is_described(written.trim()));
        preset.map_or_else(|| written.trim().to_lowercase(), |preset| preset.name.clone())
    }

    fn is_described(&self, provider: &str) -> bool {
        self.listed.contains_key(&provider.to_lowercase())
    }
}

fn listed_models(root: &Node) -> BTreeMap<String, Vec<String>> {
    let providers = root.get("models").and_then(|models| models.get("providers"));
    let providers = providers.into_iter().flat_map(Node::entries);
    providers.map(|(name, provider)| (name.to_lowercase(), model_ids(provider))).collect()
}

fn model_ids(provider: &Node) -> Vec<String> {
    let models = provider.get("models").into_iter().flat_map(Node::items);
    models.filter_map(|model| model.get("id")?.text()).map(str::to_owned).collect()
}

fn set_text(node: &mut Node, text: String) {
    node.content = Content::Scalar(Value::String(text));
}

/// A key keeps its name if the new one is taken.
fn rename_keys(map: &mut Node, new_name: impl Fn(&str) -> Option<String>) {
    let Some(entries) = map.entries_mut() else { return };
    for old in entries.keys().cloned().collect::<Vec<_>>() {
        if let Some(new) = new_name(&old).filter(|new| !entries.contains_key(new))
            && let Some(node) = entries.shift_remove(&old)
        {
            entries.insert(new, node);
        }
    }
}
