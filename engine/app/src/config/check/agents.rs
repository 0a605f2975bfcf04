//! The roster, its models and its mention patterns.

use chrono_tz::{TZ_VARIANTS, Tz};
use clawtrail_schemas::AgentId;
use clawtrail_schemas::config::{Agents, Config};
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
    if let Some(zone) = &agents.defaults.user_timezone {
        check_time_zone(zone, &Key::new("agents.defaults.userTimezone"), report);
    }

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

pub(super) fn check_time_zone(written: &str, key: &Key, report: &mut Report) {
    if written.parse::<Tz>().is_ok() {
        return;
    }
    let zones = || TZ_VARIANTS.iter().map(|zone| zone.name());
    let city = |zone: &str| zone.rsplit('/').next().unwrap_or(zone).replace(' ', "_");
    let of_same_city = zones().find(|zone| city(zone).eq_ignore_ascii_case(&city(written)));
    // One slip away from an offset or an abbreviation is another time altogether.
    let misspelt = || spelling::meant(written, zones()).filter(|_| written.contains('/'));
    let cure = match of_same_city.or_else(misspelt) {
        Some(zone) => format!("did you mean {zone:?}?"),
        None => r#"use an IANA name, like "Europe/Lisbon" or "UTC""#.to_owned(),
    };
    let fault = Fault::error("there is no such time zone", cure);
    report.add(key, fault);
}

fn check_patterns(patterns: Option<&[String]>, group_chat: &Key, report: &mut Report) {
    for (index, pattern) in patterns.into_iter().flatten().enumerate() {
        if let Err(error) = RegexBuilder::new(pattern).case_insensitive(true).build() {
            report.add(&group_chat.join("mentionPatterns").join(index), bad_expression(&error));
        }
    }
}

pub(super) fn bad_expression(error: &regex::Error) -> Fault {
    // The lines before the last draw the pattern and point into it.
    let error = error.to_string();
    let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
    Fault::error(
        format!("this is not a regular expression: {why}"),
        r"put \\ before a sign that is meant literally, and use no look-around",
    )
}

pub(super) fn entry(id: &AgentId) -> Key {
    Key::new("agents.entries").join(id)
}
