//! Events and counts, as sentences.

mod model;

pub(super) use model::identifier_counts;

use std::collections::BTreeSet;

use chrono::Local;
use clawtrail_schemas::events::{
    CooldownContinued, CooldownReset, DefaultBy, Dispatch, GatewayStarted, LiveWork, PreviousRun,
    Purpose, RouteDecided, RouteStep, ScopeBy, TokenScope, code,
};
use clawtrail_schemas::{Actor, Address, Content, Event, Record, Timestamp};

const EXCERPT_CHARS_MAX: usize = 72;

pub(super) fn event(record: &Record) -> String {
    // A message's sentence names its sender already.
    let is_message = matches!(record.event, Event::MessageReceived(_) | Event::MessageDropped(_));
    match &record.actor {
        Some(Actor::Token(name)) if !is_message => format!("{}, by {name}", what_happened(record)),
        _ => what_happened(record),
    }
}

fn what_happened(record: &Record) -> String {
    let cause = record.cause.unwrap_or_default();
    match &record.event {
        Event::LogCreated(_) => format!("log {} begins", record.id),
        Event::LogSigned(signed) => {
            format!("signed through event {} by the key {:.12}", signed.head, signed.public_key)
        }
        Event::ConfigLoaded(loaded) => format!("new config {:.12}", loaded.digest),
        Event::ConfigApplied(applied) => format!("config {} is now in force", applied.config),
        Event::ConfigRejected(rejected) => format!("config {} stays in force", rejected.config),
        Event::PromptDefined(defined) => format!("new prompt {:.12}", defined.digest),
        Event::GatewayStarted(started) => start(started),
        Event::GatewayStopped(_) => "stopped in good order".to_owned(),
        Event::TokenIssued(issued) => format!("{} may {}", issued.name, scopes(&issued.scopes)),
        Event::TokenRevoked(revoked) => format!("{} is revoked", revoked.name),
        Event::MessageReceived(received) => {
            let aside = if received.handling.purpose == Purpose::NotMentioned {
                ", to no agent"
            } else {
                ""
            };
            format!("from {}{aside}", address(&received.reply_to()))
        }
        Event::MessageDropped(dropped) => {
            format!("from {}: {}", address(&dropped.message.reply_to()), dropped.reason)
        }
        Event::MessageForwarded(forwarded) => format!("words from event {} wait", forwarded.source),
        Event::CommandHandled(handled) => code(&handled.command),
        Event::PairingRequested(request) => {
            format!("{} may pair with code {}", request.sender.sender_id, request.code)
        }
        Event::PairingResolved(resolved) => {
            format!("{} is {}", resolved.sender.sender_id, code(&resolved.outcome))
        }
        Event::RouteDecided(route) => {
            let steps: String =
                route.steps.iter().map(|step| format!("; {}", route_step(step, route))).collect();
            format!("matched by {}{steps}", code(&route.matched_by))
        }
        Event::RouteRecorded(recorded) => {
            format!("its last route is {}", address(&recorded.address))
        }
        Event::ConversationBound(bound) => format!("takes over from {}", address(&bound.address)),
        Event::ConversationUnbound(unbound) => format!("lets go of {}", address(&unbound.address)),
        Event::SessionStopped(stopped) => {
            format!("stopped, with {}", count(stopped.killed.into(), "subagent", "subagents"))
        }
        Event::SessionReset(reset) => format!("starts afresh ({})", code(&reset.trigger)),
        Event::SessionErased(erased) => {
            format!("all of its content is erased (by {})", code(&erased.by))
        }
        Event::ContentErased(erased) => {
            format!(
                "the content of {} is erased (by {})",
                count(erased.events.len() as u64, "event", "events"),
                code(&erased.by)
            )
        }
        Event::TurnSteered(_) => format!("reads event {cause} in mid-turn"),
        Event::AnnounceSkipped(skipped) => format!("{} has nothing to announce", skipped.child),
        Event::DeliverySuppressed(kept) => {
            format!("nothing goes to {}: {}", address(&kept.address), code(&kept.reason))
        }
        Event::DeliveryExpired(expired) => {
            format!("delivery {} waited too long, and is dead", expired.delivery)
        }
        Event::DeliveryRetried(retried) => format!("delivery {} is revived", retried.delivery),
        Event::DeliveryDismissed(dismissed) => {
            format!("delivery {} is dismissed", dismissed.delivery)
        }
        Event::TurnStarted(started) => {
            let inputs: String =
                record.inputs.iter().map(|input| format!(" and {input}")).collect();
            format!("reads event {cause}{inputs} in the {} lane", code(&started.lane))
        }
        Event::TurnEnded(ended) => {
            format!("{} after {} ms", code(&ended.outcome), ended.duration_ms)
        }
        Event::ModelRequested(requested) => model::requested(requested),
        Event::ModelResponded(responded) if responded.summary => "summarises".to_owned(),
        Event::ModelResponded(responded) => match responded.calls {
            0 => "answers".to_owned(),
            calls => format!("makes {}", count(calls.into(), "tool call", "tool calls")),
        },
        Event::ModelFailed(failed) => model::failed(failed),
        Event::ModelInterrupted(_) => format!("model call {cause} was cut off, and is made again"),
        Event::CooldownStarted(started) => model::rests(started),
        Event::CooldownContinued(CooldownContinued(rest)) => {
            format!("failed again; {}", model::rests(rest))
        }
        Event::CooldownProbed(probed) => format!("tries {} although it rests", probed.profile),
        Event::CooldownEnded(ended) => {
            format!("{} is free, as {}", ended.profile, model::cooldown_end(ended.by))
        }
        Event::CooldownReset(CooldownReset(reset)) => format!(
            "{}'s failures are forgotten, as {}",
            reset.profile,
            model::cooldown_end(reset.by)
        ),
        Event::FallbackStarted(started) => {
            format!("{} stands in for {}", started.model, started.primary)
        }
        Event::FallbackEnded(ended) => format!("{} answers again", ended.model),
        Event::ContextShortened(shortened) => {
            let entries: Vec<_> = shortened.entries.iter().map(ToString::to_string).collect();
            format!("models see only {} tokens of {}", shortened.tokens, entries.join(", "))
        }
        Event::CompactionRequested(_) => "a compaction waits".to_owned(),
        Event::CompactionStarted(started) => {
            let (tokens, window) = (started.tokens_before, started.window);
            format!("checkpoint at {tokens} of {window} tokens ({})", code(&started.trigger))
        }
        Event::CompactionCompleted(completed) => model::compacted(completed),
        Event::CompactionFailed(failed) => {
            let next = if failed.will_retry { "tries again" } else { "gives up" };
            format!("back to checkpoint {}, as {}; {next}", failed.checkpoint, failed.reason)
        }
        Event::CompactionRestored(restored) => {
            format!("back to checkpoint {}", restored.checkpoint)
        }
        Event::CompactionBranched(branched) => {
            format!("begins from checkpoint {} of {}", branched.checkpoint, branched.from)
        }
        Event::ToolStarted(started) => format!("runs {}", started.tool),
        Event::ToolFinished(finished) => {
            format!("tool call's outcome: {}", code(&finished.outcome))
        }
        Event::SpawnGranted(granted) => format!("may start {}", granted.child),
        Event::SpawnRefused(refused) => format!("refused: {}", code(&refused.reason)),
        Event::SubagentRegistered(registered) => format!("works for {}", registered.parent),
        Event::SubagentEnded(ended) => {
            format!("{} after {} ms", code(&ended.status), ended.duration_ms)
        }
        Event::AnnounceQueued(_) => "a subagent's result waits".to_owned(),
        Event::DeliveryPlanned(planned) => {
            let how = match planned.dispatch {
                Dispatch::Now | Dispatch::Internal => "goes",
                Dispatch::Queued => "waits to go",
            };
            format!("reply {} {how} to {}", planned.text, address(&planned.address))
        }
        Event::DeliveryStarted(started) => {
            format!("delivery {}, attempt {}", started.delivery, started.attempt)
        }
        Event::DeliverySent(sent) => format!("delivery {} arrived", sent.delivery),
        Event::DeliveryFailed(failed) => {
            format!(
                "delivery {}: {}; {}",
                failed.delivery,
                code(&failed.reason),
                retry(failed.retry_at)
            )
        }
        Event::DeliveryInterrupted(cut) => {
            format!(
                "delivery {} may or may not have arrived, and is sent again under its key",
                cut.delivery
            )
        }
    }
}

pub(super) fn route_step(step: &RouteStep, route: &RouteDecided) -> String {
    match step {
        RouteStep::Binding(index) => format!("bindings[{index}] fits best"),
        RouteStep::Default(DefaultBy::Marked) => "the agent marked default takes it".to_owned(),
        RouteStep::Default(DefaultBy::SystemAgent) => "the system agent takes it".to_owned(),
        RouteStep::Default(DefaultBy::SoleAgent) => "the only agent takes it".to_owned(),
        RouteStep::ImpliedBinding => {
            "the agent marked default is bound to the whole channel".to_owned()
        }
        RouteStep::TopicAgent(agent) => format!("the topic names {agent}"),
        RouteStep::Scope(by) => {
            let why = match by {
                ScopeBy::Binding => "as the binding says",
                ScopeBy::Config => "as the config says",
                ScopeBy::SoleOwner => "for the sole owner",
                ScopeBy::SafeDefault => "since dmScope is unset",
                ScopeBy::UnboundAccount => "since the account is unbound and not the default",
            };
            format!("scope {}, {why}", route.dm_scope.as_ref().map_or("main".to_owned(), code))
        }
        RouteStep::IdentityLink(index) => format!("identity link {index} names the peer"),
        RouteStep::Thread => "the thread has its own session".to_owned(),
        RouteStep::ConfiguredBinding(index) => {
            format!("the conversation is pinned by bindings[{index}]")
        }
        RouteStep::ConversationBinding(seq) => format!("the conversation was bound by event {seq}"),
    }
}

pub(super) fn start(started: &GatewayStarted) -> String {
    let replayed = count(started.replayed, "event", "events");
    format!(
        "started {}; replayed {replayed} and found {}",
        previous_run(started.after),
        live_work(&started.found)
    )
}

pub(super) fn previous_run(previous: PreviousRun) -> &'static str {
    match previous {
        PreviousRun::None => "on a new log",
        PreviousRun::Stop => "after a clean stop",
        PreviousRun::Crash => "after a crash",
    }
}

pub(super) fn live_work(work: &LiveWork) -> String {
    let kinds = [
        (work.queued_messages, "queued message", "queued messages"),
        (work.turns, "open turn", "open turns"),
        (work.model_calls, "model call in flight", "model calls in flight"),
        (work.tool_calls, "tool call in flight", "tool calls in flight"),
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

/// The start of some content, on one line, to follow a sentence.
pub(super) fn excerpt(content: &Content) -> String {
    let names: Vec<_> = content.calls().iter().map(|call| call.name.as_str()).collect();
    let text = if names.is_empty() { content.text() } else { &names.join(", ") };
    let flat = text.trim().chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    let start: String = flat.take(EXCERPT_CHARS_MAX).collect();
    match (start.is_empty(), text.trim().chars().nth(EXCERPT_CHARS_MAX)) {
        (true, _) => String::new(),
        (false, None) => format!(": {start}"),
        (false, Some(_)) => format!(": {start}…"),
    }
}

pub(super) fn scopes(scopes: &BTreeSet<TokenScope>) -> String {
    scopes.iter().map(code).collect::<Vec<_>>().join(", ")
}

pub(super) fn count(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// Rounded up to a second, and in at most two units.
pub(super) fn span(millis: u64) -> String {
    match millis.div_ceil(1000) {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

pub(super) fn local_time(time: Timestamp) -> String {
    time.to_utc().with_timezone(&Local).format("%Y-%m-%d %H:%M:%S%.3f").to_string()
}

pub(super) fn address(address: &Address) -> String {
    let thread =
        address.thread_id.as_ref().map(|id| format!(" in thread {id}")).unwrap_or_default();
    format!("{} on {}/{}{thread}", address.to, address.channel, address.account_id)
}

fn retry(at: Option<Timestamp>) -> String {
    at.map_or("gives up".to_owned(), |at| format!("tries again at {}", local_time(at)))
}
