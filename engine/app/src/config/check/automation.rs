//! Heartbeats, hooks and `cron`.

use std::time::Duration;

use clawtrail_core::cron::schedule;
use clawtrail_core::route::default_agent;
use clawtrail_schemas::config::{Config, Heartbeat, HookAction, HookMapping};
use clawtrail_schemas::{ChannelId, ModelRef, SessionKey, Span};

use super::agents::{check_in_roster, check_time_zone, entry};
use crate::config::{Fault, Key, Report};

/// The first steps of the gateway's other routes.
const TAKEN_PATHS: [&str; 8] =
    ["", "channels", "console", "console-link", "healthz", "metrics", "readyz", "rpc"];
const TOKEN_BYTES_MIN: usize = 8;

pub(super) fn check(config: &Config, report: &mut Report) {
    heartbeats(config).for_each(|(key, it)| check_heartbeat(config, it, &key, report));
    if config.cron.enabled {
        report.require(&Key::new("cron"), &[]);
        let channel = config.cron.failure_alert.channel.as_ref();
        check_channel(config, channel, &Key::new("cron.failureAlert.channel"), report);
    }
    if config.hooks.enabled {
        check_hooks(config, report);
    }
}

/// Those of heartbeats, and of hooks that are on.
pub(super) fn models(config: &Config) -> impl Iterator<Item = (Key, ModelRef)> {
    let of_hooks =
        mappings(config).filter(|_| config.hooks.enabled).map(|(key, it)| (key, &it.model));
    let all = heartbeats(config).map(|(key, it)| (key, &it.model)).chain(of_hooks);
    all.filter_map(|(key, model)| Some((key.join("model"), model.clone()?)))
}

fn heartbeats(config: &Config) -> impl Iterator<Item = (Key, &Heartbeat)> {
    let own = config.agents.entries.iter().map(|(id, agent)| (entry(id), &agent.heartbeat));
    let all = own.chain([(Key::new("agents.defaults"), &config.agents.defaults.heartbeat)]);
    all.filter_map(|(key, heartbeat)| Some((key.join("heartbeat"), heartbeat.as_ref()?)))
}

fn mappings(config: &Config) -> impl Iterator<Item = (Key, &HookMapping)> {
    let mappings = config.hooks.mappings.iter().enumerate();
    mappings.map(|(index, mapping)| (Key::new("hooks.mappings").join(index), mapping))
}

fn check_heartbeat(config: &Config, heartbeat: &Heartbeat, key: &Key, report: &mut Report) {
    if heartbeat.every.is_some_and(|Span(every)| !every.is_zero() && every < Duration::from_secs(1))
    {
        report.add(
            &key.join("every"),
            Fault::error("this is too often", "use 1s or more, or 0m for never"),
        );
    }
    if !config.cron.enabled {
        report.add(
            key,
            Fault::warning("it never fires while cron.enabled is false", "remove one of the two"),
        );
    }
    if let Some(hours) = &heartbeat.active_hours {
        let key = key.join("activeHours");
        if hours.start == hours.end {
            let fault = Fault::error(
                "they end as they start, so it would never run",
                "for the whole day, remove them",
            );
            report.add(&key, fault);
        }
        let is_known = |name: &&String| {
            ["user", "local"].contains(&name.trim().to_lowercase().as_str())
                || schedule::zone(name).is_ok()
        };
        if let Some(name) = hours.timezone.as_ref().filter(|name| !is_known(name)) {
            check_time_zone(name, &key.join("timezone"), report);
        }
    }
    let target = heartbeat.target.as_ref().or(config
        .agents
        .defaults
        .heartbeat
        .as_ref()
        .and_then(|it| it.target.as_ref()));
    match target.map(ChannelId::as_str) {
        None | Some("owner") if heartbeat.to.is_some() => {
            report.add(&key.join("to"), Fault::error("it has no channel", "name one in `target`"));
        }
        None | Some("owner") if config.commands.owner_allow_from.is_empty() => {
            let cure =
                r#"list one in commands.ownerAllowFrom, or set target to "last" or a channel"#;
            report.add(key, Fault::warning("its replies go to an owner, and there is none", cure));
        }
        None | Some("owner" | "none") => {}
        Some(_) => check_channel(config, heartbeat.target.as_ref(), &key.join("target"), report),
    }
}

fn check_channel(config: &Config, channel: Option<&ChannelId>, key: &Key, report: &mut Report) {
    if channel.is_some_and(|id| !id.is_last() && !config.loads_channel(id)) {
        let fault = Fault::warning(
            "that channel is not set up, so nothing reaches it",
            "add it to `channels`",
        );
        report.add(key, fault);
    }
}

fn check_hooks(config: &Config, report: &mut Report) {
    let (hooks, key) = (&config.hooks, Key::new("hooks"));
    report.require(&key, &["mappings"]);
    if hooks.token.is_none() {
        let cure = r#"set it to a long random text, like "${HOOKS_TOKEN}""#;
        report.add(&key.join("token"), Fault::error("it is missing, and hooks need one", cure));
    }
    if hooks.token.as_ref().is_some_and(|token| token.expose().len() < TOKEN_BYTES_MIN) {
        let fault =
            Fault::warning("it is short enough to guess", "use one from `openssl rand -hex 16`");
        report.add(&key.join("token"), fault);
    }
    if let Some(session) =
        hooks.default_session_key.as_ref().and_then(|it| it.parse::<SessionKey>().ok())
    {
        check_in_roster(&config.agents, &session.agent(), &key.join("defaultSessionKey"), report);
    }
    let first_step = hooks.path.trim().trim_matches('/').split('/').next().unwrap_or_default();
    if TAKEN_PATHS.contains(&first_step) {
        report.add(
            &key.join("path"),
            Fault::error("the gateway uses that path itself", r#"use "/hooks""#),
        );
    }
    mappings(config).for_each(|(key, mapping)| check_mapping(config, mapping, &key, report));
}

fn check_mapping(config: &Config, mapping: &HookMapping, key: &Key, report: &mut Report) {
    report.require(key, &[]);
    if mapping.template().is_none_or(|text| text.trim().is_empty()) {
        let name =
            if mapping.action == HookAction::Wake { "textTemplate" } else { "messageTemplate" };
        let fault = Fault::error(
            "it is missing",
            r#"say what the agent is told, like "New issue: {{issue.title}}""#,
        );
        report.add(&key.join(name), fault);
    }
    let is_open = |text: &str| text.split("{{").skip(1).any(|rest| !rest.contains("}}"));
    if mapping.template().is_some_and(is_open) {
        report.add(key, Fault::warning("a {{ in its template is never closed", "end it with }}"));
    }
    if mapping.to.is_some() && mapping.channel.is_none() {
        let fault =
            Fault::warning("it is taken to be on the channel that last wrote", "add `channel`");
        report.add(&key.join("to"), fault);
    }
    if matches!(
        mapping.matches.path.as_deref().map(|it| it.trim().trim_matches('/')),
        Some("wake" | "agent")
    ) {
        report.add(
            &key.join("match").join("path"),
            Fault::error("that hook is built in", "choose another path"),
        );
    }
    if let Some(agent) = &mapping.agent_id {
        check_in_roster(&config.agents, agent, &key.join("agentId"), report);
    }
    match mapping.agent_id.clone().or(default_agent(config).map(|(agent, _)| agent)) {
        None => {
            report.add(&key.join("agentId"), Fault::error("there is no default agent", "name one"))
        }
        Some(agent) if config.agents.has(&agent) && !config.hooks.allows(&agent) => {
            let fault = Fault::error(
                format!("hooks may not reach {agent}"),
                "add it to hooks.allowedAgentIds",
            );
            report.add(&key.join("agentId"), fault);
        }
        Some(_) => {}
    }
    if mapping.lets_caller_choose_session() && !config.hooks.allow_request_session_key {
        let cure = r#"start it with "hook:", or set hooks.allowRequestSessionKey"#;
        report.add(&key.join("sessionKey"), Fault::error("a caller could name any session", cure));
    }
    check_channel(config, mapping.channel.as_ref(), &key.join("channel"), report);
}
