//! The flags of `cron add` and `cron edit`, which are OpenClaw's.

use clap::ArgGroup;
use clawtrail_schemas::events::Wake;
use clawtrail_schemas::rpc::{
    DeliveryMode, DeliveryRequest, JobRequest, PayloadKind, PayloadRequest, ScheduleRequest,
};
use clawtrail_schemas::{AccountId, AgentId, ChannelId, ExternalId, Pattern, Span};

use crate::operations::by_json_name;

const RECIPIENT: [&str; 5] = ["announce", "channel", "to", "account", "thread_id"];

#[derive(clap::Args)]
#[command(group(ArgGroup::new("when").args(["at", "every", "cron"]).required(true)))]
#[command(group(ArgGroup::new("what").args(["message", "system_event"]).required(true)))]
pub(crate) struct NewJob {
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// What to call it [default: the start of the message]
    #[arg(long)]
    name: Option<String>,
    /// Once: a time, in UTC unless it has an offset or there is --tz, or a wait such as 20m
    #[arg(long, value_name = "WHEN", conflicts_with_all = ["every", "cron"])]
    at: Option<Pattern>,
    /// At an interval, such as 90s, 30m or 1d
    #[arg(long, value_name = "INTERVAL", conflicts_with_all = ["cron", "tz"])]
    every: Option<Span>,
    /// By five fields, from the minute to the weekday, or by six with the second first
    #[arg(long, value_name = "EXPRESSION")]
    cron: Option<String>,
    /// An IANA name [default: agents.defaults.userTimezone, or else the gateway's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Fire up to so much later [default: 5m for an hourly job on the hour, or else none]
    #[arg(long, value_name = "SPAN", conflicts_with_all = ["at", "every"])]
    stagger: Option<Span>,
    /// No stagger
    #[arg(long, conflicts_with_all = ["stagger", "at", "every"])]
    exact: bool,
    /// What the agent is to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// The same as --message, with the main session as the default
    #[arg(long, value_name = "TEXT", conflicts_with = "message", allow_hyphen_values = true)]
    system_event: Option<String>,
    /// Who does it [default: the default agent]
    #[arg(long, value_name = "ID")]
    agent: Option<AgentId>,
    /// isolated, main or session:KEY [default: isolated, which begins afresh each time]
    #[arg(long)]
    session: Option<String>,
    /// In the main session: now, or next-heartbeat [default: now]
    #[arg(long, value_name = "MODE", value_parser = by_json_name::<Wake>)]
    wake: Option<Wake>,
    /// One that the config names
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// For each turn [default: agents.defaults.timeoutSeconds]
    #[arg(long, value_name = "SECONDS")]
    timeout_seconds: Option<u32>,
    /// Send the reply to a chat, which is the default
    #[arg(long)]
    announce: bool,
    /// Where the reply goes [default: last, the chat that last wrote to the main session]
    #[arg(long)]
    channel: Option<ChannelId>,
    /// A person's or a chat's id
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    to: Option<Pattern>,
    /// The account that sends the reply
    #[arg(long, value_name = "ID")]
    account: Option<AccountId>,
    /// A thread of that chat
    #[arg(long, value_name = "ID")]
    thread_id: Option<ExternalId>,
    /// POST the result to this address instead
    #[arg(long, value_name = "URL", conflicts_with_all = RECIPIENT)]
    webhook: Option<Pattern>,
    /// Send the reply nowhere
    #[arg(long, conflicts_with_all = RECIPIENT, conflicts_with = "webhook")]
    no_deliver: bool,
    /// Disable a job with --at after its run, and do not remove it
    #[arg(long)]
    keep_after_run: bool,
    #[arg(long, conflicts_with = "keep_after_run", hide = true)]
    delete_after_run: bool,
    /// Do not let it fire
    #[arg(long, alias = "disabled")]
    disable: bool,
    #[arg(long, conflicts_with = "disable", hide = true)]
    enable: bool,
}

impl NewJob {
    pub fn into_request(self) -> JobRequest {
        self.flags.into_request()
    }
}

impl Flags {
    pub fn into_request(self) -> JobRequest {
        let stagger = self.stagger.map(|span| u32::try_from(span.millis()).unwrap_or(u32::MAX));
        let schedule = ScheduleRequest {
            at: self.at,
            every_ms: self.every.map(Span::millis),
            expr: self.cron,
            tz: self.tz,
            stagger_ms: stagger.or(self.exact.then_some(0)),
            ..ScheduleRequest::default()
        };
        let payload = PayloadRequest {
            kind: self.system_event.is_some().then_some(PayloadKind::SystemEvent),
            message: self.message.or(self.system_event),
            model: self.model,
            timeout_seconds: self.timeout_seconds,
        };
        let modes = [
            (self.announce || self.to.is_some(), DeliveryMode::Announce),
            (self.webhook.is_some(), DeliveryMode::Webhook),
            (self.no_deliver, DeliveryMode::None),
        ];
        let delivery = DeliveryRequest {
            mode: modes.into_iter().find_map(|(is_chosen, mode)| is_chosen.then_some(mode)),
            channel: self.channel,
            to: self.to.or(self.webhook),
            account_id: self.account,
            thread_id: self.thread_id,
            best_effort: None,
        };
        JobRequest {
            name: self.name,
            enabled: either(self.enable, self.disable),
            agent_id: self.agent,
            schedule: unless_empty(schedule),
            session_target: self.session,
            wake_mode: self.wake,
            payload: unless_empty(payload),
            delivery: unless_empty(delivery),
            delete_after_run: either(self.delete_after_run, self.keep_after_run),
            ..JobRequest::default()
        }
    }
}

fn either(yes: bool, no: bool) -> Option<bool> {
    (yes || no).then_some(yes)
}

fn unless_empty<T: Default + PartialEq>(part: T) -> Option<T> {
    (part != T::default()).then_some(part)
}
