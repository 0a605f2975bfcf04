//! `/new`, `/reset`, `/stop`, `/status`, `/compact`, `/approve` and `/session unbind`.

use clawtrail_schemas::events::{
    ChatCommand, CommandHandled, Decision, MessageForwarded, MessageReceived, ResetTrigger,
};
use clawtrail_schemas::{
    Actor, ApprovalId, Content, Inbound, ModelRef, Origin, PeerKind, SessionKey,
};

use crate::trail::{Draft, Trail};
use crate::{Rules, approval, compaction, conversation, delivery, session};

pub(crate) enum Parsed {
    Reset {
        model: Option<ModelRef>,
        first_message: String,
    },
    Stop,
    Status,
    Unbind,
    Compact {
        focus: String,
    },
    /// `None` if the rest is not an id and a decision.
    Approve(Option<(ApprovalId, Decision)>),
}

pub(crate) fn parse(rules: &Rules, message: &MessageReceived, text: &str) -> Option<Parsed> {
    let (word, rest) = first_word(text);
    // In a group, platforms add the bot's name: `/stop@my_bot`. It may be another bot's.
    let is_for_us = message.mentioned || message.peer.kind == PeerKind::Direct;
    let word = word
        .split_once('@')
        .filter(|_| is_for_us && word.starts_with('/'))
        .map_or(word, |(word, _bot)| word);
    let is = |name: &str| rules.config.commands.text && word.eq_ignore_ascii_case(name);
    if rules.config.session.reset_triggers.iter().any(|trigger| is(trigger.trim())) {
        let (maybe_model, after) = first_word(rest);
        let model = rules.find_model(maybe_model);
        let first_message = if model.is_some() { after } else { rest }.to_owned();
        return Some(Parsed::Reset { model, first_message });
    }
    match rest {
        _ if is("/stop") => Some(Parsed::Stop),
        focus if is("/compact") => Some(Parsed::Compact { focus: focus.to_owned() }),
        rest if is("/approve") => Some(Parsed::Approve(approval::parse_answer(rest))),
        "" if is("/status") => Some(Parsed::Status),
        rest if is("/session") && rest.eq_ignore_ascii_case("unbind") => Some(Parsed::Unbind),
        _ => None,
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

pub(crate) fn run(
    trail: &mut Trail,
    session: &SessionKey,
    origin: &Origin,
    by: Actor,
    command: Parsed,
    inbound: Inbound,
) {
    let message = origin.message;
    let (command, text) = match command {
        Parsed::Reset { model, first_message: text } => {
            session::stop_if_busy(trail, session, message.into());
            let reset =
                session::reset(trail, session, message.into(), ResetTrigger::Request, model);
            if !text.is_empty() || !inbound.images.is_empty() {
                let first_message = Content::Message {
                    text,
                    from: inbound.speaker().cloned(),
                    images: inbound.images,
                };
                let forwarded = MessageForwarded { origin: origin.clone(), source: message };
                trail.emit(Draft::caused(session, reset, forwarded).content(first_message));
                return;
            }
            (ChatCommand::Reset, "Starting afresh.".to_owned())
        }
        Parsed::Stop => match session::stop_if_busy(trail, session, message.into()) {
            None => (ChatCommand::Stop, "Nothing was running.".to_owned()),
            Some(0) => (ChatCommand::Stop, "Stopped.".to_owned()),
            Some(1) => (ChatCommand::Stop, "Stopped, with 1 subagent.".to_owned()),
            Some(killed) => (ChatCommand::Stop, format!("Stopped, with {killed} subagents.")),
        },
        Parsed::Status => (ChatCommand::Status, session::status(trail, session)),
        Parsed::Compact { focus } => {
            match compaction::request(trail, session, message.into(), origin.clone(), focus) {
                Ok(_) => return,
                Err(refusal) => (ChatCommand::Compact, refusal.to_owned()),
            }
        }
        Parsed::Approve(answer) => {
            (ChatCommand::Approve, approval::answer_in_chat(trail, origin, by, answer))
        }
        Parsed::Unbind => {
            let was_bound = conversation::unbind(trail, message, &origin.reply_to);
            let text = if was_bound {
                "This conversation is no longer bound to a subagent."
            } else {
                "This conversation was not bound."
            };
            (ChatCommand::Unbind, text.to_owned())
        }
    };
    let handled = trail.emit(
        Draft::caused(session, message, CommandHandled { command }).content(Content::Note { text }),
    );
    delivery::reply(trail, session, handled, origin, handled);
}
