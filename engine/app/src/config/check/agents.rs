//! The roster, its models and its mention patterns.

use clawtrail_schemas::config::{Agents, Config, Ownership};
use clawtrail_schemas::{AgentId, ModelRef};
use regex::RegexBuilder;

use crate::config::{Fault, Key, Report, spelling};

pub(super) fn check(config: &Config, report: &mut Report) {
    let agents = &config.agents;
    if let Some(agent) = &agents.defaults.system_agent.agent_id {
        check_in_roster(agents, agent, &Key::new("agents.defaults.systemAgent.agentId"), report);
    }
    let mut marked = agents.entries.iter().filter(|(_, agent)| agent.default);
    if let Some((first, _)) = marked.next() {
        for (id, _) in marked {
            let message = format!("{:?} is the default agent too", first.as_str());
            report.add(&entry(id).join("default"), Fault::error(message, "mark only one"));
        }
    }
    check_each_has_a_model(agents, report);

    let shared = &config.messages.group_chat.mention_patterns;
    check_patterns(shared.as_deref(), &Key::new("messages.groupChat"), report);
    for (id, agent) in &agents.entries {
        let own = agent.group_chat.mention_patterns.as_deref();
        check_patterns(own, &entry(id).join("groupChat"), report);
    }
}

pub(super) fn check_in_roster(agents: &Agents, agent: &AgentId, key: &Key, report: &mut Report) {
    if !agents.has(agent) && !report.has_gap(&Key::new("agents.entries")) {
        let roster: Vec<_> = agents.roster().collect();
        let suggestion = spelling::choose_from(agent.as_str(), roster.iter().map(AgentId::as_str));
        report
            .add(key, Fault::error(format!("there is no agent {:?}", agent.as_str()), suggestion));
    }
}

pub(super) fn has_default(agents: &Agents) -> bool {
    let is_explicit = agents.ownership == Some(Ownership::Explicit);
    agents.entries.len() <= 1
        || agents.entries.values().any(|agent| agent.default)
        || (is_explicit && agents.defaults.system_agent.agent_id.is_some())
}

/// Every model that an agent or its subagents are given, with its key.
pub(crate) fn chosen_models(agents: &Agents) -> Vec<(Key, &ModelRef)> {
    let defaults = &agents.defaults;
    let shared = (Key::new("agents.defaults"), &defaults.model, &defaults.subagents.model);
    let own =
        agents.entries.iter().map(|(id, agent)| (entry(id), &agent.model, &agent.subagents.model));
    let choices = own.chain([shared]).flat_map(|(key, model, for_subagents)| {
        [(key.join("model"), model), (key.join("subagents").join("model"), for_subagents)]
    });
    choices.filter_map(|(key, choice)| Some((key, &choice.as_ref()?.primary))).collect()
}

fn check_each_has_a_model(agents: &Agents, report: &mut Report) {
    let lacks_one =
        |id: &AgentId| agents.model(id).is_none() && !report.has_gap(&entry(id).join("model"));
    let lacking: Vec<_> = agents.roster().filter(lacks_one).map(|id| id.to_string()).collect();
    if !lacking.is_empty() {
        let message = format!("it is missing, which leaves no model for {}", lacking.join(", "));
        let fault = Fault::error(message, r#"set it to "provider/model""#);
        report.add(&Key::new("agents.defaults.model"), fault);
    }
}

fn check_patterns(patterns: Option<&[String]>, group_chat: &Key, report: &mut Report) {
    for (index, pattern) in patterns.into_iter().flatten().enumerate() {
        if let Err(error) = RegexBuilder::new(pattern).case_insensitive(true).build() {
            // The lines before the last draw the pattern and point into it.
            let error = error.to_string();
            let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            let fault = Fault::error(
                format!("this is not a regular expression: {why}"),
                r"put \\ before a sign that is meant literally, and use no look-around",
            );
            report.add(&group_chat.join("mentionPatterns").join(index), fault);
        }
    }
}

fn entry(id: &AgentId) -> Key {
    Key::new("agents.entries").join(id)
}
