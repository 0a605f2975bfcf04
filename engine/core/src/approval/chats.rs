//! Requests for approval in chats: who is asked, in what words, and who may say `/approve`.

use std::time::Duration;

use clawtrail_schemas::config::{ApprovalChatMode, ApprovalChats, ApprovalTarget};
use clawtrail_schemas::events::Decision;
use clawtrail_schemas::{
    Actor, Address, AgentId, ApprovalId, ChannelId, CommandLine, Origin, PeerKind, Seq, SessionKey,
    visible,
};
use regex::Regex;

use super::Answer;
use crate::trail::Trail;
use crate::{Permission, Rules, delivery};

const USAGE: &str = "Write /approve <id> allow-once, allow-always or deny.";

pub(super) fn question(
    id: &ApprovalId,
    agent: &AgentId,
    origin: &Origin,
    command: &CommandLine,
    patience: Duration,
) -> String {
    let shown = format!("{}$ {}", visible(&command.workdir), visible(&command.text));
    // In a fence, no platform takes any of it for markup. Some end one at any three backticks.
    let shown = shown.replace("``", r"`\u{60}");
    let (place, minutes) = (command.place, patience.as_secs().div_ceil(60));
    let (sender, served) =
        if origin.owner { ("an owner", "owners") } else { ("someone who is no owner", "anyone") };
    let chat: String = visible(origin.reply_to.to.as_str()).replace('`', "'");
    let channel = &origin.reply_to.channel;
    format!(
        "For {sender}, in the chat `{chat}` on {channel}, the agent {agent} asks to run this {place}:\n\
         ```\n{shown}\n```\n\
         An approver may answer within {minutes} min. \"Always\" lets {served} run this very command.\n\
         /approve {id} allow-once\n/approve {id} allow-always\n/approve {id} deny"
    )
}

pub(super) fn ask(
    trail: &mut Trail,
    session: &SessionKey,
    (request, id): (Seq, &ApprovalId),
    from: &Origin,
    text: &str,
) {
    let (rules, agent) = (&trail.engine.rules, session.agent());
    let (filter, key) = (&rules.config.approvals.exec.session_filter, session.as_str());
    let fits = |it: &String| key.contains(it) || Regex::new(it).is_ok_and(|it| it.is_match(key));
    if !filter.is_empty() && !filter.iter().any(fits) {
        return;
    }
    let own = settings(rules, &agent)
        .filter(|chats| chats.mode != ApprovalChatMode::Targets)
        .filter(|_| from.reply_to.channel != ChannelId::WEBCHAT)
        .map(|_| (from.reply_to.clone(), from.chat));
    let mut chats = Vec::from_iter(own);
    for (address, chat) in targets(rules, &agent) {
        if chats.iter().all(|(earlier, _)| *earlier != address) {
            chats.push((address, chat));
        }
    }
    for (reply_to, chat) in chats {
        let to = Origin { reply_to, chat, ..from.clone() };
        delivery::ask(trail, session, request, &to, text, Some(id.clone()));
    }
}

/// `None` if this agent's requests go to no chat.
fn settings<'a>(rules: &'a Rules, agent: &AgentId) -> Option<&'a ApprovalChats> {
    let chats = &rules.config.approvals.exec;
    let is_covered = chats.agent_filter.is_empty() || chats.agent_filter.contains(agent);
    (chats.enabled && is_covered).then_some(chats)
}

fn targets(rules: &Rules, agent: &AgentId) -> Vec<(Address, PeerKind)> {
    let chats = settings(rules, agent).filter(|chats| chats.mode != ApprovalChatMode::Session);
    let locate = |ApprovalTarget { channel, to, account_id, thread_id }: &ApprovalTarget| {
        rules.surroundings.channels.get(channel)?;
        let (chat, to) = delivery::parse_target(channel, to).ok()?;
        let account_id =
            account_id.clone().unwrap_or_else(|| rules.routes.default_account(channel));
        let (channel, thread_id) = (channel.clone(), thread_id.clone());
        Some((Address { channel, account_id, to, thread_id }, chat.unwrap_or_default()))
    };
    chats.into_iter().flat_map(|chats| &chats.targets).filter_map(locate).collect()
}

/// What follows `/approve`. With no decision it is `allow-once`.
pub(crate) fn parse_answer(text: &str) -> Option<(ApprovalId, Decision)> {
    let (id, decision) = text.trim().split_once(char::is_whitespace).unwrap_or((text, "once"));
    Some((id.parse().ok()?, decision.parse().ok()?))
}

/// Returns what to say to whoever answered.
pub(crate) fn answer_in_chat(
    trail: &mut Trail,
    origin: &Origin,
    by: Actor,
    answer: Option<(ApprovalId, Decision)>,
) -> String {
    let Some((id, decision)) = answer else { return USAGE.to_owned() };
    if !may_answer(trail, origin, &by, &id) {
        return "Nothing was decided: only an owner or a named approver may answer.".to_owned();
    }
    match (super::resolve(trail, Answer { id, decision, by, message: Some(origin) }), decision) {
        (Ok(_), Decision::AllowOnce) => "Allowed, this once.".to_owned(),
        (Ok(_), Decision::AllowAlways) => "Allowed, now and whenever it is the same.".to_owned(),
        (Ok(_), Decision::Deny) => "Denied. It will not run.".to_owned(),
        (Err(why), _) => format!("Nothing was changed: {why}."),
    }
}

fn may_answer(trail: &Trail, origin: &Origin, by: &Actor, id: &ApprovalId) -> bool {
    let (rules, state) = (&trail.engine.rules, trail.state());
    if let Some(token) = by.token() {
        let name = token.as_str().parse();
        return name.is_ok_and(|name| Permission::APPROVE.check(&name, &state.tokens).is_ok());
    }
    let here = &origin.reply_to;
    let is_sender = |(target, chat): &(Address, PeerKind)| {
        (origin.chat, *chat) == (PeerKind::Direct, PeerKind::Direct)
            && (&target.channel, &target.account_id) == (&here.channel, &here.account_id)
            && matches!(by, Actor::Sender(sender) if rules.names(&target.to, &here.channel, sender))
    };
    let is_named_for = |agent: AgentId| targets(rules, &agent).iter().any(is_sender);
    origin.owner
        || match state.approvals.pending.get(id) {
            Some(pending) => is_named_for(pending.session.agent()),
            // There is nothing to decide, and any approver may be told why.
            None => rules.config.agents.roster().any(is_named_for),
        }
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    #[test]
    fn an_answer_is_the_same_however_it_is_typed_and_a_stray_word_voids_it() {
        let decisions = [
            ("", Decision::AllowOnce),
            ("allow always", Decision::AllowAlways),
            ("no", Decision::Deny),
        ];
        cases(300, |dice| {
            let (word, decision) = dice.pick(&decisions);
            let text = format!("{} {}", dice.retyped("k7x2"), dice.retyped(word));
            assert_eq!(parse_answer(&text), Some(("k7x2".parse().unwrap(), decision)));
            assert_eq!(parse_answer(&format!("{text} not{}", dice.text(&[]))), None);
        });
    }
}
