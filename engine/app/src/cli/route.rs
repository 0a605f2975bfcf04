//! `clawtrail route`

use clawtrail_core::Rules;
use clawtrail_core::route::{self, NearMiss, Route};
use clawtrail_plugins::channels::{TelegramChat, TelegramChatType};
use clawtrail_schemas::events::{RouteStep, code};
use clawtrail_schemas::{
    AccountId, ChannelId, ExternalId, Inbound, Pattern, Peer, PeerKind, to_json,
};
use serde_json::json;

use super::Verdict;
use super::context::Context;
use super::terminal::{say, say_json};
use crate::decide::describe_route;
use crate::describe;
use crate::{Error, config, plugins};

#[derive(clap::Args)]
#[command(after_help = "Needs only the config, so a conversation bound at run time is not shown. \
    Exits 1 if the message would be dropped for want of a route.")]
pub(super) struct Args {
    /// The channel that it comes in on
    #[arg(long)]
    channel: ChannelId,
    /// The account that it comes to
    #[arg(long, default_value = "default")]
    account: AccountId,
    /// direct:ID, group:ID or channel:ID. A bare id is direct
    #[arg(long, value_parser = peer, allow_hyphen_values = true)]
    peer: Peer,
    /// The chat that a thread lives in
    #[arg(long, value_parser = peer, value_name = "PEER")]
    parent: Option<Peer>,
    /// A thread, or on Telegram a topic
    #[arg(long, visible_alias = "topic", value_name = "ID")]
    thread: Option<ExternalId>,
    /// Discord's server
    #[arg(long, value_name = "ID")]
    guild: Option<ExternalId>,
    /// Slack's workspace
    #[arg(long, value_name = "ID")]
    team: Option<ExternalId>,
    /// A role of the sender's; may be repeated
    #[arg(long = "role", value_name = "ID")]
    roles: Vec<Pattern>,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

fn peer(text: &str) -> Result<Peer, String> {
    let of_kind = |(kind, id): (&str, _)| {
        Some((serde_json::from_value(kind.to_lowercase().into()).ok()?, id))
    };
    let (kind, id) = text.split_once(':').and_then(of_kind).unwrap_or((PeerKind::Direct, text));
    id.parse().map(|id| Peer { kind, id }).map_err(|error| error.to_string())
}

pub(super) fn run(context: &Context, args: &Args) -> Result<Verdict, Error> {
    let rules = plugins::offline_rules(config::read_leniently(&context.config_path)?);
    let Inbound { peer, thread_id, context, .. } = &inbound(args)?;
    let request = route::Request {
        channel: &args.channel,
        account: &args.account,
        peer,
        thread: thread_id.as_ref(),
        context,
    };
    let outcome = route::decide(&rules, request, None);

    let steps = outcome.as_ref().map_or(&[][..], |route| &route.reasons.steps);
    let near_misses = route::near_misses(&rules, request, steps);

    match &outcome {
        Ok(route) if args.json => {
            say_json(&describe_route(route, json!({ "nearMisses": near_misses })))?
        }
        Err(reason) if args.json => {
            say_json(&json!({ "error": reason, "nearMisses": near_misses }))?
        }
        Ok(route) => print_route(&rules, route)?,
        Err(reason) => say(format!("dropped    {reason}"))?,
    }
    for NearMiss { binding, differs } in near_misses.iter().filter(|_| !args.json) {
        let why = differs.map_or("fits, but another comes first".to_owned(), |key| {
            format!("differs in {}", code(&key))
        });
        say(format!("near miss  bindings[{binding}] {}: {why}", summary(&rules, *binding)))?;
    }
    Ok(outcome.is_ok().into())
}

fn inbound(args: &Args) -> Result<Inbound, Error> {
    if args.channel.as_str() == "telegram" {
        let number = |id: &ExternalId| {
            let cure = || {
                Error::Command(format!(
                    "Telegram ids are numbers, and {id} is not; give a topic as --topic"
                ))
            };
            id.as_str().trim().parse::<i64>().map_err(|_| cure())
        };
        let is_private = args.peer.kind == PeerKind::Direct;
        let chat = TelegramChat {
            chat_id: number(&args.peer.id)?,
            chat_type: if is_private {
                TelegramChatType::Private
            } else {
                TelegramChatType::Supergroup
            },
            sender_id: None,
            thread_id: args.thread.as_ref().map(number).transpose()?,
            is_forum: args.thread.is_some(),
            bot_has_topics: true,
        };
        return Ok(chat.inbound(ExternalId::ANY, String::new()));
    }
    let mut inbound = Inbound::new(ExternalId::ANY, args.peer.clone(), String::new());
    inbound.thread_id = args.thread.clone();
    inbound.context.parent_peer = args.parent.clone();
    (inbound.context.guild_id, inbound.context.team_id) = (args.guild.clone(), args.team.clone());
    inbound.context.member_role_ids = args.roles.clone();
    Ok(inbound)
}

fn print_route(rules: &Rules, Route { session, reasons }: &Route) -> std::io::Result<()> {
    say(format!(
        "agent      {}\nsession    {session}\nmatched by {}",
        session.agent(),
        code(&reasons.matched_by)
    ))?;
    for (number, step) in (1..).zip(&reasons.steps) {
        let detail = match step {
            RouteStep::Binding(index) | RouteStep::ConfiguredBinding(index) => {
                format!(" {}", summary(rules, *index))
            }
            _ => String::new(),
        };
        say(format!("step {number}     {}{detail}", describe::route_step(step, reasons)))?;
    }
    Ok(())
}

fn summary(rules: &Rules, index: usize) -> String {
    let binding = &rules.config().bindings[index];
    let mut matches = json!(binding.matches);
    matches
        .as_object_mut()
        .into_iter()
        .for_each(|keys| keys.retain(|_, value| !value.is_null() && *value != json!([])));
    format!("({} for {})", binding.agent_id, to_json(&matches))
}
