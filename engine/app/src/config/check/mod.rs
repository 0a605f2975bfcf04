//! Rules that a config must meet beyond its shape.

mod agents;
mod auth;
mod automation;
mod bindings;
mod channels;
mod groups;
mod models;
mod platforms;
mod plugins;
mod tool_lists;
mod tools;

pub(crate) use channels::{check_dm_policy, is_whatsapp_web};
pub(crate) use models::chosen_models;
pub(crate) use tool_lists::check_tool_lists;

use clawtrail_schemas::config::{Config, Nats, Session};

use super::{Fault, Key, Report};

/// The entry of `channels` that is no channel.
pub(crate) const DEFAULTS: &str = "defaults";

pub(super) fn check(config: &Config, report: &mut Report) {
    report.require(&Key::new("gateway"), &[]);
    agents::check(config, report);
    auth::check(&config.auth, report);
    models::check(config, report);
    bindings::check(config, report);
    channels::check(config, report);
    platforms::check(config, report);
    plugins::check(config, report);
    tools::check(config, report);
    automation::check(config, report);
    check_resets(&config.session, report);
    check_nats(&config.clawtrail.nats, report);
    check_runners(config, report);
}

fn check_resets(session: &Session, report: &mut Report) {
    let by_type = &session.reset_by_type;
    let fixed = [
        ("session.reset", &session.reset),
        ("session.resetByType.direct", &by_type.direct),
        ("session.resetByType.group", &by_type.group),
        ("session.resetByType.thread", &by_type.thread),
    ];
    let fixed = fixed.into_iter().filter_map(|(key, reset)| Some((Key::new(key), reset.as_ref()?)));
    let by_channel = Key::new("session.resetByChannel");
    let by_channel =
        session.reset_by_channel.iter().map(|(id, reset)| (by_channel.join(id), reset));
    for (key, reset) in fixed.chain(by_channel) {
        if reset.at_hour.is_some_and(|hour| hour > 23) {
            let fault = Fault::error("there is no such hour", "use 0 to 23, where 0 is midnight");
            report.add(&key.join("atHour"), fault);
        }
    }
}

fn check_runners(config: &Config, report: &mut Report) {
    let (runners, key) = (&config.clawtrail.runners, Key::new("clawtrail.runners"));
    for (index, agent) in runners.tools.iter().enumerate() {
        agents::check_in_roster(&config.agents, agent, &key.join("tools").join(index), report);
    }
    if runners.claim_seconds.get() < 2 {
        let fault = Fault::error("a runner that is well would lose its steps", "use 2 or more");
        report.add(&key.join("claimSeconds"), fault);
    }
}

fn check_nats(nats: &Nats, report: &mut Report) {
    if nats.replicas.get() > 5 {
        report.add(
            &Key::new("clawtrail.nats.replicas"),
            Fault::error("NATS would refuse it", "use 1, 3 or 5"),
        );
    }
    if (1..1 << 20).contains(&nats.max_bytes) {
        let fault = Fault::error(
            "one event may not fit in so few bytes",
            "use 1048576 or more, or 0 for no limit",
        );
        report.add(&Key::new("clawtrail.nats.maxBytes"), fault);
    }
    if !is_token(&nats.stream) {
        let cure = "use only letters, digits, `-` and `_`";
        report.add(&Key::new("clawtrail.nats.stream"), Fault::error("NATS would refuse it", cure));
    }
    if !nats.subject_prefix.split('.').all(is_token) || nats.subject_prefix.len() > 255 {
        let cure = "use words of letters, digits, `-` and `_`, joined by dots";
        let fault = Fault::error("NATS would refuse it", cure);
        report.add(&Key::new("clawtrail.nats.subjectPrefix"), fault);
    }
}

fn is_token(text: &str) -> bool {
    (1..=255).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}
