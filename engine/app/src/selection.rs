//! Choosing events, with the same flags wherever the log is listed.

use std::collections::BTreeSet;

use clawtrail_core::{Person, Rules};
use clawtrail_schemas::{AgentId, Event, Record, Seq, SessionKey};

use crate::Error;
use crate::config::spelling::choose_from;
use crate::descent::Descent;
use crate::history::History;
use crate::log::{Filter, LogError, Stored};
use crate::operations::When;

#[derive(clap::Args)]
pub(crate) struct SelectionArgs {
    /// Only types that start with this, such as `delivery` or `turn.ended`
    #[arg(long = "type", value_name = "PREFIX", value_parser = known_prefix)]
    type_prefix: Option<String>,
    /// Only this agent's sessions
    #[arg(long, value_name = "ID")]
    agent: Option<AgentId>,
    /// Only this session: a key, or a short name for one
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
    /// Only this person's messages and all that came of them: an id, `channel:id` or a linked name
    #[arg(long, value_name = "WHO", allow_negative_numbers = true)]
    person: Option<String>,
    /// From this point on
    #[arg(long, value_name = "T")]
    since: Option<When>,
    /// Up to and including this point
    #[arg(long, value_name = "T")]
    until: Option<When>,
}

/// Every event that `filter` reads must pass through `matcher`, in order.
pub(crate) struct Selection {
    pub filter: Filter,
    pub matcher: Matcher,
}

/// It judges alone, so it may also be shown more than the filter reads, or the whole log.
pub(crate) struct Matcher {
    wanted: Filter,
    person: Option<PersonalTrail>,
}

struct PersonalTrail {
    person: Person,
    rules: Rules,
    descent: Descent,
}

impl SelectionArgs {
    pub fn is_everything(&self) -> bool {
        matches!(
            self,
            Self {
                type_prefix: None,
                agent: None,
                session: None,
                person: None,
                since: None,
                until: None
            }
        )
    }

    /// A name that the log does not know is an error: an empty list would look like proof.
    pub async fn resolve(&self, log: &impl History) -> Result<Selection, Error> {
        let selection = self.resolve_unchecked(log).await?;
        match selection.unknown_name(log).await? {
            Some(problem) => Err(Error::Command(problem)),
            None => Ok(selection),
        }
    }

    /// Links between ids are in the config, which is content.
    pub async fn caveat(&self, log: &impl History) -> Result<Option<&'static str>, LogError> {
        if self.person.is_none() {
            return Ok(None);
        }
        let config = log.config_periods().await?.pop().map(|period| period.config);
        let is_blind = log.contents(config.as_slice()).await?.is_empty();
        Ok(is_blind.then_some(
            "the config cannot be read here, so ids linked to this one are not followed",
        ))
    }

    /// For a reader who waits for an agent or a session that may be yet to come.
    pub async fn resolve_unchecked(&self, log: &impl History) -> Result<Selection, Error> {
        let mut wanted =
            filter(&self.type_prefix, &self.agent, &self.session).map_err(Error::Command)?;
        if let Some(since) = self.since {
            wanted.after = since.position_before(log).await?;
        }
        if let Some(until) = self.until {
            wanted.until = until.last_position(log).await?;
        }
        let (filter, person) = match &self.person {
            // What is wanted may descend from events of any earlier time, type or session.
            Some(typed) => (
                Filter { until: wanted.until, ..Filter::default() },
                Some(PersonalTrail::find(log, typed).await?),
            ),
            None => (wanted.clone(), None),
        };
        Ok(Selection { filter, matcher: Matcher { wanted, person } })
    }
}

impl Selection {
    /// A page may be empty. `None` at the end.
    pub async fn next_page(&mut self, log: &impl History) -> Result<Option<Vec<Stored>>, LogError> {
        let Some(mut events) = log.next_page(&mut self.filter).await? else { return Ok(None) };
        events.retain(|event| self.matcher.matches(&event.record));
        Ok(Some(events))
    }

    /// What is wrong, if it names an agent or a session that the log has never seen.
    pub async fn unknown_name(&self, log: &impl History) -> Result<Option<String>, LogError> {
        let Some(session) = &self.matcher.wanted.session else {
            let Some(agent) = &self.matcher.wanted.agent else { return Ok(None) };
            return unknown_agent(log, agent).await;
        };
        if let Some(agent) = self.matcher.wanted.agent.as_ref().filter(|it| **it != session.agent())
        {
            return Ok(Some(format!("{session} is no session of {agent}; leave --agent out")));
        }
        unknown_session(log, session).await
    }
}

impl Matcher {
    /// Of an event that it has been shown, whatever the other flags say. `None` without `--person`.
    pub fn is_the_persons(&self, seq: Seq) -> Option<bool> {
        self.person.as_ref().map(|person| person.descent.contains(seq))
    }

    pub fn matches(&mut self, record: &Record) -> bool {
        let Filter { after, until, session, type_prefix, agent, .. } = &self.wanted;
        // First, since it must see every event.
        self.person.as_mut().is_none_or(|person| person.takes(record))
            && (after.next()..=*until).contains(&record.seq)
            && (session.is_none() || *session == record.session)
            && type_prefix.as_ref().is_none_or(|prefix| record.event.kind().starts_with(prefix))
            && (agent.is_none() || *agent == record.agent())
    }
}

impl PersonalTrail {
    async fn find(log: &impl History, typed: &str) -> Result<Self, Error> {
        let person = log.person(typed).await?.map_err(Error::Command)?;
        Ok(Self { person, rules: log.latest_rules().await?, descent: Descent::default() })
    }

    fn takes(&mut self, record: &Record) -> bool {
        let named = match &record.event {
            Event::PairingResolved(resolved) => {
                Some((resolved.sender.channel.clone(), resolved.sender.sender_id.clone()))
            }
            _ => Person::sender_of(record),
        };
        let is_theirs = match named {
            Some(sender) => self.person.goes_by(&self.rules, &sender),
            None => self.descent.goes_on_with(record),
        };
        if is_theirs {
            self.descent.add(record);
        }
        // Their `/approve` decided it, but what follows is still someone else's work.
        let is_their_answer = matches!(record.event, Event::ApprovalResolved(_))
            && record.inputs.iter().any(|input| self.descent.contains(*input));
        is_theirs || is_their_answer
    }
}

async fn unknown_session(
    log: &impl History,
    session: &SessionKey,
) -> Result<Option<String>, LogError> {
    let mut own = Filter { session: Some(session.clone()), ..Filter::default() };
    while let Some(events) = log.next_page(&mut own).await? {
        if !events.is_empty() {
            return Ok(None);
        }
    }
    Ok(Some(format!(
        "the log has no session {session}; `clawtrail sessions list` shows those it has"
    )))
}

/// One that has since left the config is known by its events.
async fn unknown_agent(log: &impl History, agent: &AgentId) -> Result<Option<String>, LogError> {
    let mut known: BTreeSet<_> = log.latest_rules().await?.config().agents.roster().collect();
    let mut all = Filter::default();
    while !known.contains(agent) {
        let Some(events) = log.next_page(&mut all).await? else {
            let advice = choose_from(agent.as_str(), known.iter().map(AgentId::as_str));
            return Ok(Some(format!("the log has no agent {agent}; {advice}")));
        };
        known.extend(events.iter().filter_map(|event| event.record.agent()));
    }
    Ok(None)
}

/// From the params `type`, `agentId` and `sessionKey`.
pub(crate) fn filter(
    type_prefix: &Option<String>,
    agent: &Option<AgentId>,
    session: &Option<String>,
) -> Result<Filter, String> {
    let owner = agent.clone().unwrap_or(AgentId::MAIN);
    Ok(Filter {
        agent: agent.clone(),
        type_prefix: type_prefix.as_deref().map(known_prefix).transpose()?,
        session: session.as_deref().map(|typed| session_key(typed, &owner)).transpose()?,
        ..Filter::default()
    })
}

/// Folding the case of a webhook peer would show another person's messages.
pub(crate) fn session_key(text: &str, owner: &AgentId) -> Result<SessionKey, String> {
    let peer = text.split_once(":webhook:").map_or("", |(_, peer)| peer);
    if peer.contains(char::is_uppercase) {
        return Err(
            "a webhook id is percent-encoded in its key (`A` is `%41`); copy the key from `events`"
                .to_owned(),
        );
    }
    SessionKey::from_key_or_name(text, owner)
        .map_err(|error| format!("that names no session: {error}"))
}

/// A typo would otherwise look like proof that nothing happened.
pub(crate) fn known_prefix(text: &str) -> Result<String, String> {
    let prefix = text.trim().to_lowercase();
    if Event::KINDS.iter().any(|kind| kind.starts_with(&prefix)) {
        return Ok(prefix);
    }
    Err(format!("no type starts with that; they are {}", Event::KINDS.join(", ")))
}
