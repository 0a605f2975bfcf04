//! The models that each agent would try, as `clawtrail models` and `models.list` show them.

use clawtrail_schemas::config::{Config, ModelChoice, UNKNOWN_WINDOW};
use clawtrail_schemas::{AgentId, ModelRef};
use serde::Serialize;

use super::providers::Providers;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Chain {
    /// The summariser is every agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentId>,
    pub purpose: Purpose,
    /// The primary first.
    pub models: Vec<Link>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Purpose {
    Turns,
    Subagents,
    Compaction,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Link {
    pub model: ModelRef,
    pub provider: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<String>,
    pub context_window: u32,
    /// Those that `auth.order` leaves out do not count.
    pub keys: usize,
    /// It has a key, or needs none.
    pub callable: bool,
}

pub(super) fn of(config: &Config, providers: &Providers) -> Vec<Chain> {
    let agents = &config.agents;
    let chain = |agent: Option<&AgentId>, purpose, models: Vec<ModelRef>| {
        let models = models.into_iter().map(|model| link(model, config, providers)).collect();
        Chain { agent: agent.cloned(), purpose, models }
    };
    let mut chains = Vec::new();
    for agent in agents.roster() {
        let own = agents.entries.get(&agent).and_then(|entry| entry.subagents.model.as_ref());
        let for_subagents = own.or(agents.defaults.subagents.model.as_ref());
        for (purpose, choice) in
            [(Purpose::Turns, agents.choice(&agent)), (Purpose::Subagents, for_subagents)]
        {
            if let Some(ModelChoice { primary, fallbacks }) = choice {
                let models = config.models.chain(primary, fallbacks.as_deref());
                chains.push(chain(Some(&agent), purpose, models));
            }
        }
    }
    let summariser = agents.defaults.compaction.model.clone();
    chains.extend(summariser.map(|model| chain(None, Purpose::Compaction, vec![model])));
    chains
}

fn link(model: ModelRef, config: &Config, providers: &Providers) -> Link {
    let provider = model.provider().to_owned();
    let (rule, order) = (providers.rules.get(&provider), config.auth.order.get(&provider));
    let profiles = rule.into_iter().flat_map(|rule| &rule.profiles).map(|profile| &profile.id);
    let usable: Vec<_> = profiles.filter(|id| order.is_none_or(|ids| ids.contains(id))).collect();
    let window = config.models.window(&model, rule.and_then(|rule| rule.context_window));
    Link {
        api: providers.apis.get(&provider).cloned(),
        context_window: window.unwrap_or(UNKNOWN_WINDOW),
        keys: usable.iter().filter(|id| providers.credentials.contains_key(**id)).count(),
        callable: !usable.is_empty(),
        model,
        provider,
    }
}
