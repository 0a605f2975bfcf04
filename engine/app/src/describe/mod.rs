//! Events and counts, as sentences.

mod channel;
mod cron;
mod delivery;
mod door;
mod model;
mod safety;
mod words;
mod work;

pub(crate) use cron::{schedule, skip_reason};
pub(crate) use door::route_step;
pub(crate) use model::{identifier_counts, passed_over};
pub(crate) use safety::ground;
pub(crate) use words::quoted;
pub(crate) use words::{start_of, summaries, words};

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::Local;
use clawtrail_schemas::events::{
    CooldownContinued, CooldownReset, GatewayStarted, LiveWork, PreviousRun, TokenScope, code,
};
use clawtrail_schemas::rpc::EventSummary;
use clawtrail_schemas::{Actor, Address, Event, Record, Seq, Timestamp};

const LISTED_EVENTS_MAX: usize = 5;

/// It needs no content, and names no time of day, so it is the same for every reader.
pub(crate) fn event(record: &Record) -> String {
    // A message's sentence names its sender already.
    let is_message = matches!(record.event, Event::MessageReceived(_) | Event::MessageDropped(_));
    match &record.actor {
        Some(Actor::Token(name)) if !is_message => format!("{}, by {name}", what_happened(record)),
        _ => what_happened(record),
    }
}

pub(crate) fn summary(record: &Record) -> EventSummary {
    let (kind, session) = (record.event.kind().to_owned(), record.session.clone());
    EventSummary {
        seq: record.seq,
        at: record.at,
        kind,
        session,
        summary: event(record),
        words: None,
    }
}

fn what_happened(record: &Record) -> String {
    let at = record.at;
    match &record.event {
        Event::LogCreated(_) => format!("log {} begins", record.id),
        Event::LogSigned(signed) => {
            format!("signed through event {} by the key {:.12}", signed.head, signed.public_key)
        }
        Event::ConfigLoaded(_) => format!("a new config is recorded, as config {}", record.seq),
        Event::ConfigApplied(applied) => format!("config {} is now in force", applied.config),
        Event::ConfigRejected(rejected) => {
            format!("an edit is refused, and config {} stays in force", rejected.config)
        }
        Event::PolicyChanged(changed) => {
            let keys = changed.keys.join(", ");
            format!("the config file changes what tools may do: {keys}")
        }
        Event::PromptDefined(_) => "a new system prompt is recorded".to_owned(),
        Event::GatewayStarted(started) => format!("the gateway {}", start(started)),
        Event::GatewayStopped(_) => "the gateway stopped in good order".to_owned(),
        Event::GatewayPaused(_) => {
            "the gateway is paused: it records input, and does not act".to_owned()
        }
        Event::GatewayResumed(_) => "the gateway goes to work".to_owned(),
        Event::LogRestored(it) => format!(
            "the log was restored from a backup: it had reached event {}, and all after {} is lost",
            it.lost_through, it.shared_through
        ),
        Event::RecoveryResolved(resolved) => format!("event {} has been dealt with", resolved.item),
        Event::TokenIssued(issued) => format!("{} may {}", issued.name, scopes(&issued.scopes)),
        Event::TokenRevoked(revoked) => format!("{} is revoked", revoked.name),

        Event::ChannelStarted(started) => channel::started(started),
        Event::ChannelConnecting(connecting) => channel::connecting(connecting),
        Event::ChannelConnected(it) => {
            let how = if it.revived { "revived" } else { "connected" };
            format!("{} is {how}, as {}", it.account, it.identity)
        }
        Event::ChannelDisconnected(lost) => channel::disconnected(lost, at),
        Event::ChannelFailed(failed) => channel::failed(failed, at),
        Event::ChannelStopped(it) if it.removed => format!("{} has left the config", it.account),
        Event::ChannelStopped(it) => format!("{} is stopped", it.account),
        Event::OffsetSaved(it) => format!("{} notes where to resume", it.account),
        Event::OffsetReset(it) => {
            format!(
                "the offset of {} is reset, as it is now {} and was {}",
                it.account, it.identity, it.previous
            )
        }

        Event::MessageReceived(received) => door::received(record, received),
        Event::MessageDropped(dropped) => door::dropped(record, dropped),
        Event::MessageForwarded(forwarded) => {
            format!("words from event {} join the queue", forwarded.source)
        }
        Event::CommandHandled(handled) => {
            format!("the {} command is answered", code(&handled.command))
        }
        Event::CronAdded(added) => cron::defined(added, "added"),
        Event::CronUpdated(updated) => cron::defined(&updated.0, "edited"),
        Event::CronFired(fired) => cron::fired(fired),
        Event::CronSkipped(skipped) => cron::skipped(skipped),
        Event::CronFinished(finished) => cron::finished(finished),
        Event::CronDisabled(it) => format!("job {} is disabled, as {}", it.job, it.reason),
        Event::CronRemoved(removed) => format!("job {} is removed", removed.job),
        Event::HookReceived(_) => format!("{} is called", cron::hook(record)),
        Event::HookRefused(it) => format!("{} is refused: {}", cron::hook(record), it.reason),
        Event::ErrandQueued(errand) => cron::errand(errand),
        Event::PairingRequested(request) => {
            format!("{} may pair with code {}", request.sender.sender_id, request.code)
        }
        Event::PairingResolved(resolved) => {
            format!("the pairing of {} is {}", resolved.sender.sender_id, code(&resolved.outcome))
        }
        Event::RouteDecided(route) => door::routed(record, route),
        Event::RouteRecorded(recorded) => {
            format!("the session's last route is now {}", address(&recorded.address))
        }
        Event::ConversationBound(bound) => {
            format!("messages from {} now come to this session", address(&bound.address))
        }
        Event::ConversationUnbound(unbound) => {
            let why = if unbound.expired { ", as the binding has expired" } else { "" };
            format!("messages from {} no longer come here{why}", address(&unbound.address))
        }

        Event::SessionStopped(stopped) => work::stopped(stopped),
        Event::SessionReset(reset) => work::reset(reset),
        Event::SessionErased(erased) => {
            format!("the session's content is erased (chosen by {})", code(&erased.by))
        }
        Event::ContentErased(erased) => {
            let copies = events(erased.events.iter().copied());
            format!("the content of {copies} is erased (chosen by {})", code(&erased.by))
        }
        Event::TurnStarted(started) => work::turn_started(record, started),
        Event::TurnSteered(_) => format!("the running turn also reads {}", work::read_by(record)),
        Event::TurnParked(it) => format!(
            "the turn is parked, as it has met {} crashes with no progress, the last {} of them alone",
            it.crashes, it.alone
        ),
        Event::TurnResumed(_) => "the parked turn may try again".to_owned(),
        Event::StepClaimed(claimed) => format!("runner {} takes the step", claimed.runner),
        Event::StepLapsed(it) if it.declined => {
            format!("runner {} leaves the step undone", it.runner)
        }
        Event::StepLapsed(it) => {
            format!("runner {} has fallen silent, and loses the step", it.runner)
        }
        Event::TurnEnded(ended) => work::turn_ended(record, ended),
        Event::ToolProposed(proposed) => format!("the command for {} is read", proposed.tool),
        Event::ToolRefused(refused) => {
            format!("the tool {} is refused, as {}", refused.tool, safety::ground(&refused.verdict))
        }
        Event::ApprovalRequested(asked) => {
            format!(
                "request {} waits for approval, as {}",
                asked.id,
                safety::ground(&asked.verdict)
            )
        }
        Event::ApprovalResolved(resolved) => safety::resolved(record, resolved),
        Event::ApprovalRevoked(revoked) => {
            format!("what request {} allowed must ask again", revoked.id)
        }
        Event::ToolStarted(started) => safety::started(started),
        Event::ToolFinished(finished) => safety::finished(finished),
        Event::SpawnGranted(granted) => {
            format!("a subagent is spawned, as agent {}", granted.child.agent())
        }
        Event::SpawnRefused(refused) => work::spawn_refused(refused),
        Event::SubagentRegistered(registered) => {
            format!("the subagent, on {}, gets its task", registered.model)
        }
        Event::SubagentEnded(ended) => work::run_ended(ended),
        Event::AnnounceQueued(_) => "a subagent's report joins the queue".to_owned(),
        Event::AnnounceSkipped(_) => "a subagent's end needs no report".to_owned(),

        Event::ModelRequested(requested) => model::requested(requested),
        Event::ModelResponded(responded) => model::responded(responded),
        Event::ModelFailed(failed) => model::failed(failed, at),
        Event::ModelInterrupted(_) => "the restart cut the model call off".to_owned(),
        Event::CooldownStarted(started) => model::rests(started, at),
        Event::CooldownContinued(CooldownContinued(rest)) => {
            format!("it failed again, so {}", model::rests(rest, at))
        }
        Event::CooldownProbed(probed) => {
            format!("key {} is tried, although it rests", probed.profile)
        }
        Event::CooldownEnded(ended) => {
            format!("key {} is free, as {}", ended.profile, model::cooldown_end(ended.by))
        }
        Event::CooldownReset(CooldownReset(reset)) => {
            let why = model::cooldown_end(reset.by);
            format!("the failures of key {} are forgotten, as {why}", reset.profile)
        }
        Event::FallbackStarted(started) => {
            format!("{} stands in for {}", started.model, started.primary)
        }
        Event::FallbackEnded(ended) => format!("{} answers again", ended.model),
        Event::ContextShortened(shortened) => {
            let entries = events(shortened.entries.iter().copied());
            format!("models now see only {} tokens of {entries}", shortened.tokens)
        }
        Event::CompactionRequested(_) => "a compaction joins the queue".to_owned(),
        Event::CompactionStarted(started) => model::compacting(started),
        Event::CompactionCompleted(completed) => model::compacted(completed),
        Event::CompactionFailed(failed) => {
            let next = if failed.will_retry { "tried again" } else { "given up" };
            format!("the compaction is undone, as {}, and is {next}", failed.reason)
        }
        Event::CompactionRestored(restored) => {
            format!("the context goes back to checkpoint {}", restored.checkpoint)
        }
        Event::CompactionBranched(branched) => {
            format!(
                "the session begins from checkpoint {} of {}",
                branched.checkpoint, branched.from
            )
        }

        Event::DeliverySuppressed(suppressed) => delivery::suppressed(suppressed),
        Event::DeliveryPlanned(planned) => delivery::planned(record, planned),
        Event::DeliveryStarted(started) => {
            format!("delivery {} is being sent, attempt {}", started.delivery, started.attempt)
        }
        Event::DeliverySent(sent) => delivery::sent(sent),
        Event::DeliveryReported(it) => {
            let upshot = if it.undelivered.is_some() { ", so it is dead" } else { "" };
            format!("the platform reports delivery {} as {}{upshot}", it.delivery, code(&it.status))
        }
        Event::DeliveryInterrupted(cut) if cut.possible_duplicate => {
            format!(
                "delivery {} may have arrived, and is sent once more, perhaps as a duplicate",
                cut.delivery
            )
        }
        Event::DeliveryFailed(failed) => delivery::failed(failed, at),
        Event::DeliveryInterrupted(cut) => {
            format!(
                "delivery {} may or may not have arrived, and is sent again under its key",
                cut.delivery
            )
        }
        Event::DeliveryExpired(expired) => {
            format!("delivery {} waited too long, and is given up", expired.delivery)
        }
        Event::DeliveryRetried(retried) => format!("delivery {} is revived", retried.delivery),
        Event::DeliveryDismissed(dismissed) => {
            format!("delivery {} is dismissed", dismissed.delivery)
        }
    }
}

pub(crate) fn start(started: &GatewayStarted) -> String {
    let replayed = count(started.replayed, "event", "events");
    format!(
        "{} {}; replayed {replayed} and found {}",
        if started.standby { "took over" } else { "started" },
        previous_run(started.after),
        live_work(&started.found)
    )
}

pub(crate) fn previous_run(previous: PreviousRun) -> &'static str {
    match previous {
        PreviousRun::None => "on a new log",
        PreviousRun::Stop => "after a clean stop",
        PreviousRun::Crash => "after a crash",
    }
}

pub(crate) fn live_work(work: &LiveWork) -> String {
    let kinds = [
        (work.queued_messages, "queued message", "queued messages"),
        (work.turns, "open turn", "open turns"),
        (work.model_calls, "model call in flight", "model calls in flight"),
        (work.tool_calls, "tool call in flight", "tool calls in flight"),
        (work.approvals, "command awaiting approval", "commands awaiting approval"),
        (work.pending_subagents, "pending subagent", "pending subagents"),
        (work.running_subagents, "running subagent", "running subagents"),
        (work.unannounced_results, "unannounced result", "unannounced results"),
        (work.waiting_deliveries, "waiting delivery", "waiting deliveries"),
        (work.sends, "send in flight", "sends in flight"),
    ];
    let present = kinds.into_iter().filter(|(number, ..)| *number > 0);
    let phrases: Vec<_> = present.map(|(number, one, many)| count(number, one, many)).collect();
    if phrases.is_empty() { "no unfinished work".to_owned() } else { phrases.join(", ") }
}

pub(crate) fn scopes(scopes: &BTreeSet<TokenScope>) -> String {
    scopes.iter().map(code).collect::<Vec<_>>().join(", ")
}

pub(crate) fn count(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// Rounded up to a second, and in at most two units.
pub(crate) fn span(millis: u64) -> String {
    match millis.div_ceil(1000) {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

/// As exactly as is of interest at its size.
pub(crate) fn duration(duration: Duration) -> String {
    match duration.as_millis() as u64 {
        millis @ ..1000 => format!("{millis} ms"),
        millis @ ..60_000 if millis % 1000 != 0 => format!("{:.2} s", duration.as_secs_f64()),
        millis => span(millis),
    }
}

pub(crate) fn local_time(time: Timestamp) -> String {
    time.to_utc().with_timezone(&Local).format("%Y-%m-%d %H:%M:%S%.3f").to_string()
}

/// Such as `event 7` or `events 7, 8`.
fn events(seqs: impl IntoIterator<Item = Seq>) -> String {
    let seqs: Vec<_> = seqs.into_iter().map(|seq| seq.to_string()).collect();
    match seqs.len() {
        1 => format!("event {}", seqs.concat()),
        ..=LISTED_EVENTS_MAX => format!("events {}", seqs.join(", ")),
        many => format!("{many} events"),
    }
}

pub(crate) fn address(address: &Address) -> String {
    let thread =
        address.thread_id.as_ref().map(|id| format!(" in thread {id}")).unwrap_or_default();
    format!("{} on {}/{}{thread}", address.to, address.channel, address.account_id)
}
