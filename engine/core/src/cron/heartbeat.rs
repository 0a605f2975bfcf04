//! A heartbeat is a job that the config defines.

use std::time::Duration;

use clawtrail_projections::Job;
use clawtrail_schemas::config::{ActiveHours, Heartbeat};
use clawtrail_schemas::events::{
    CronAdded, CronRemoved, CronUpdated, Hours, JobDelivery, JobSpec, Maker, Overrides, Schedule,
    Wake,
};
use clawtrail_schemas::{
    Actor, AgentId, ChannelId, Event, ExternalId, JobId, Seq, SessionKey, Span,
};

use super::schedule::{self, Slots};
use crate::rules::without_channel;
use crate::trail::{Draft, Trail};
use crate::{Rules, errand};

const EVERY: Span = Span(Duration::from_mins(30));
const PROMPT: &str = "If your workspace has a HEARTBEAT.md, read it and follow it. If nothing \
    needs the user's attention, reply HEARTBEAT_OK and nothing else.";

/// After a start or a reload, whose event is `cause`.
pub(crate) fn follow_config(trail: &mut Trail, cause: Seq) {
    let mut agents: Vec<_> = trail.config().agents.roster().collect();
    agents.extend(trail.state().jobs.iter().filter_map(|job| job.id.heartbeat_of()));
    agents.iter().for_each(|agent| follow(trail, agent, cause));
}

pub(super) fn follow(trail: &mut Trail, agent: &AgentId, cause: Seq) {
    let id = JobId::heartbeat(agent);
    let (home, job) = (id.session(agent), trail.state().jobs.get(&id));
    let event: Event = match (wanted(trail, agent, job), job) {
        (None, None) => return,
        // It stays for one more turn, which reads what was accepted for it.
        (None, Some(job)) if !job.deferred.is_empty() && trail.config().agents.has(agent) => return,
        (None, Some(_)) => CronRemoved { job: id }.into(),
        (Some(spec), Some(job)) if spec == job.spec && job.disabled.is_none() => return,
        (Some(spec), job) => {
            let kept = job.filter(|job| job.spec.schedule == spec.schedule);
            let kept = kept.filter(|job| job.spec.active_hours == spec.active_hours);
            let next_at = kept.and_then(|job| job.next_at);
            let next_at = next_at.or_else(|| Slots::new(&id, &spec.schedule).after(trail.now));
            let defined =
                CronAdded { job: id, spec: spec.into(), enabled: true, next_at, source: None };
            if job.is_some() { CronUpdated(defined).into() } else { defined.into() }
        }
    };
    trail.emit(Draft::caused(&home, cause, event));
}

fn wanted(trail: &Trail, agent: &AgentId, job: Option<&Job>) -> Option<JobSpec> {
    let config = trail.config();
    let heartbeat = config.agents.heartbeat(agent).filter(|_| config.cron.enabled)?;
    let every_ms = Some(heartbeat.every.unwrap_or(EVERY).millis()).filter(|ms| *ms > 0)?;
    let schedule = match job.map(|job| &job.spec.schedule) {
        Some(same @ Schedule::Every { every_ms: old, .. }) if *old == every_ms => same.clone(),
        _ => Schedule::Every { every_ms, anchor: trail.now },
    };
    let (address, chat) = errand::nowhere();
    Some(JobSpec {
        schedule,
        session_key: match heartbeat.isolated_session {
            Some(true) => JobId::heartbeat(agent).session(agent),
            _ => SessionKey::main(agent),
        },
        wake_mode: Wake::Now,
        delivery: delivery(&heartbeat),
        timeout_seconds: heartbeat.timeout_seconds.map(u32::from),
        keep_after_run: false,
        active_hours: heartbeat.active_hours.map(|it| hours(&trail.engine.rules, it)),
        model: heartbeat.model,
        maker: Maker { by: Actor::ConfigFile, address, chat, within: Default::default() },
    })
}

fn delivery(heartbeat: &Heartbeat) -> JobDelivery {
    let Heartbeat { target: channel, to, account_id, .. } = heartbeat.clone();
    match channel.as_ref().map(ChannelId::as_str) {
        None | Some("owner") => JobDelivery::Owner,
        Some("none") => JobDelivery::None,
        Some(_) => JobDelivery::Announce(Overrides { channel, to, account_id, thread_id: None }),
    }
}

fn hours(rules: &Rules, ActiveHours { start, end, timezone }: ActiveHours) -> Hours {
    let name = timezone.unwrap_or_default();
    let zone = match schedule::zone(&name) {
        Ok(zone) => zone,
        Err(_) if name.trim().eq_ignore_ascii_case("local") => rules.host_zone(),
        Err(_) => rules.user_zone(),
    };
    Hours { start, end, tz: zone.name().to_owned() }
}

/// The one that an owner last wrote from, or else the first that the config lists.
pub(super) fn owners_chat(trail: &Trail, agent: &AgentId) -> Option<Overrides> {
    let rules = &trail.engine.rules;
    let main = trail.engine.sessions.get(&SessionKey::main(agent));
    let last = main.and_then(|session| session.last_route.clone());
    let chat_of = |entry: &ExternalId| {
        rules.surroundings.channels.keys().find_map(|channel| {
            let to = without_channel(entry.as_str(), channel).filter(|id| *id != "*")?.parse().ok();
            Some(Overrides { channel: Some(channel.clone()), to, ..Overrides::default() })
        })
    };
    let listed = || rules.config.commands.owner_allow_from.iter().find_map(chat_of);
    last.filter(|it| rules.is_owner(&it.channel, &it.to)).map(Overrides::from).or_else(listed)
}

pub(super) fn text(trail: &Trail, agent: &AgentId, has_deferred: bool) -> String {
    let own = trail.config().agents.heartbeat(agent).and_then(|heartbeat| heartbeat.prompt);
    let more = if has_deferred { " What has come in since the last one follows." } else { "" };
    format!(
        "[A periodic check, and no message from the user.{more}]\n{}",
        own.as_deref().unwrap_or(PROMPT)
    )
}
