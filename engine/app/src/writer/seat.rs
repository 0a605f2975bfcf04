//! One gateway's turns as the writer and as a standby. All here outlasts a change between the two.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use clawtrail_core::{Engine, Rules, Start};
use clawtrail_projections::{State, Tokens};
use clawtrail_schemas::Seq;
use clawtrail_schemas::events::LogRestored;
use futures_util::future::join_all;

use super::handle::Role;
use super::standby::{self, Followed, Standby, Witnessed};
use super::{Intake, Signer, Writer, WriterHandle};
use crate::clock::Clock;
use crate::current::Current;
use crate::log::{Appender, Candidate, Log, LogError, Rebuilt, within_reason};
use crate::proof::SigningKey;
use crate::relay::RelayHandle;
use crate::runner::{Runner, Steps};
use crate::secrets::KnownSecrets;
use crate::{Error, Settings};

/// Long enough for the backend of a killed gateway to notice and exit.
const FIRST_LOCK_WAIT: Duration = Duration::from_secs(1);
/// For the stream to say whether the log was restored. Without that, the relay finds out later.
const STREAM_WAIT_AT_START: Duration = Duration::from_secs(3);
const STREAM_WAIT_AT_TAKEOVER: Duration = Duration::from_millis(700);
const TAKEOVER_RETRY_WAIT: Duration = Duration::from_millis(500);
const RELAY_STOP_WAIT: Duration = Duration::from_secs(2);

pub(crate) struct Seat {
    pub settings: Settings,
    pub address: SocketAddr,
    pub rules: Current<Rules>,
    /// As committed, for the gateway to admit clients by.
    pub tokens: Current<Tokens>,
    pub intake: Intake,
    pub steps: Arc<Steps>,
    pub relay: RelayHandle,
    /// Whether its first term as the writer is to begin with a pause.
    pub paused: bool,
}

pub(crate) struct Succession {
    seat: Seat,
    writer: Option<Writer>,
    /// The connection of a first try at the lock.
    candidate: Option<Candidate>,
    witnessed: Witnessed,
}

impl Succession {
    /// Returns once recovery is committed, or another gateway has turned out to be the writer.
    pub async fn begin(seat: Seat) -> Result<Self, Error> {
        let mut candidate = Candidate::open(seat.steps.log()).await?;
        let mut this =
            Self { seat, writer: None, candidate: None, witnessed: Witnessed::default() };
        if candidate.lock_within(FIRST_LOCK_WAIT).await? {
            this.writer = Some(this.take_over(candidate, None).await?);
        } else {
            this.candidate = Some(candidate);
            let Seat { settings: Settings { state_dir, .. }, address, paused, .. } = &this.seat;
            // The active gateway may share this directory, and then commands are for that one.
            if state_dir.address().is_none() {
                state_dir.save_address(*address)?;
            }
            if *paused {
                tracing::warn!("nothing is paused now: it will pause when this gateway takes over");
            }
        }
        Ok(this)
    }

    /// Returns after a stop, or at a fault that waiting cannot mend.
    pub async fn run(mut self) -> Result<(), Error> {
        loop {
            let Some(mut writer) = self.next_term().await? else { return Ok(()) };
            let outcome = writer.run(&mut self.seat).await;
            self.witnessed = self.witnessed.max(writer.committed);
            // The lock goes first, so that a standby need not wait for the relay.
            let Writer { relay, .. } = { writer };
            match outcome {
                Ok(()) => {
                    self.seat.intake.close();
                    self.seat.relay.reach(self.witnessed.seq, RELAY_STOP_WAIT).await;
                    drop(relay);
                    return Ok(());
                }
                Err(error) if error.ends_term() => tracing::warn!("standing down, because {error}"),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// `None` if it is told to stop first.
    async fn next_term(&mut self) -> Result<Option<Writer>, Error> {
        while self.writer.is_none() {
            self.seat.intake.take_role(Role::Standby);
            let Some((candidate, followed)) = self.stand_by().await? else { return Ok(None) };
            match self.take_over(candidate, Some(followed)).await {
                Ok(writer) => {
                    tracing::info!("this gateway has taken over, and is now the active one");
                    self.writer = Some(writer);
                }
                Err(Error::Log(error)) if error.may_pass() || error.ends_term() => {
                    note_trouble(&self.seat.steps.writer, Some(&error));
                    tokio::time::sleep(TAKEOVER_RETRY_WAIT).await;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(self.writer.take())
    }

    async fn stand_by(&mut self) -> Result<Option<(Candidate, Option<Followed>)>, LogError> {
        let Seat { intake, steps, tokens, paused, .. } = &mut self.seat;
        let mut was_paused = false;
        let (log, handle, witnessed) = (steps.log(), &steps.writer, &mut self.witnessed);
        let mut standby = Standby { log, candidate: self.candidate.take(), followed: None };
        let tell = |found: Result<&State, &LogError>| {
            note_trouble(handle, found.err());
            if let Ok(state) = found {
                *witnessed = Witnessed::of(state).max(*witnessed);
                handle.note_head(state.head);
                // A `resume` is meant for every gateway that was started with `--paused`.
                *paused &= !was_paused || state.paused.is_some();
                was_paused = state.paused.is_some();
                if *tokens.get() != state.tokens {
                    tokens.set(state.tokens.clone());
                }
            }
        };
        let candidate = tokio::select! {
            biased;
            () = intake.turn_all_away() => return Ok(None),
            candidate = standby.wait(tell) => candidate?,
        };
        Ok(Some((candidate, standby.followed)))
    }

    /// `standby` is set if it has been one, with what it has followed.
    async fn take_over(
        &mut self,
        candidate: Candidate,
        standby: Option<Option<Followed>>,
    ) -> Result<Writer, Error> {
        let Seat { settings, steps, relay, .. } = &self.seat;
        let log = steps.log();
        if standby.is_none() {
            relay.check_names_are_free().await?;
        } else if self.witnessed.seq > Seq::ZERO && is_empty(log).await? {
            return Err(LogError::Emptied(self.witnessed.seq).into());
        }
        let mut appender = Appender::open(log, candidate, steps.writer.trouble().clone()).await?;
        let is_new = appender.head().seq == Seq::ZERO;
        // On a first start this is most likely a typo. Later it is an outage, and work must go on.
        if is_new {
            relay.check_server().await?;
        }
        // Under the lock, so that two first starts cannot each make a key.
        let key = SigningKey::load_or_make(settings)?;
        let mut secrets = KnownSecrets::default();
        key.spellings().iter().for_each(|spelling| secrets.add(spelling));
        steps.executor.learn_secrets(secrets);

        let wait = if standby.is_some() { STREAM_WAIT_AT_TAKEOVER } else { STREAM_WAIT_AT_START };
        let (followed, plugins) = (standby.flatten(), steps.executor.plugins.get());
        let is_standby = followed.is_some();
        let preparing = async {
            // Under the lock, so that nothing of a gateway that is still active is cleared away.
            let clearing = join_all(plugins.tools.values().map(|tool| tool.recover()));
            tokio::join!(
                rebuild(steps, followed),
                Signer::new(key, log),
                relay.find_restore(wait),
                clearing
            )
        };
        let (rebuilt, signer, in_stream, _) = appender.during(preparing).await?;
        let Rebuilt { state, snapshot: base } = rebuilt?;
        let start = Start {
            build: env!("CARGO_PKG_VERSION").to_owned(),
            base,
            standby: is_standby,
            paused: self.seat.paused,
            restored: in_stream.or(self.missing_from(&state)).filter(|_| !is_new),
        };

        steps.contents.forget_all();
        settings.state_dir.save_address(self.seat.address)?;
        self.seat.tokens.set(state.tokens.clone());
        // No claim outlasts a restore.
        let with_claims = if start.restored.is_some() { &State::default() } else { &state };
        let (runner, clock) = (Runner::new(steps.clone(), with_claims), Clock::after(state.at));
        let engine = Engine::new(Rules::clone(&self.seat.rules.get()), state);
        let mut writer = Writer::new(engine, appender, signer?, runner, clock, relay.prepare());
        writer.start(&mut self.seat, start).await?;
        (self.seat.paused, self.witnessed) = (false, writer.committed);
        Ok(writer)
    }

    /// What this process has seen committed, if the log has lost it and has had no writer since.
    fn missing_from(&self, state: &State) -> Option<LogRestored> {
        let Witnessed { at, seq: lost_through } = self.witnessed;
        let restored = LogRestored { lost_through, shared_through: state.head, stream: None };
        (state.head < lost_through && state.at <= at).then_some(restored)
    }
}

async fn is_empty(log: &Log) -> Result<bool, LogError> {
    match within_reason(log.head()).await {
        Err(LogError::NoLog) => Ok(true),
        head => Ok(head?.seq == Seq::ZERO),
    }
}

async fn rebuild(steps: &Steps, followed: Option<Followed>) -> Result<Rebuilt, LogError> {
    let Some(followed) = followed else { return steps.log().rebuild_and_save_snapshots().await };
    let base = followed.state.head;
    let state = standby::follow(steps.log(), Some(followed), u64::MAX).await?.state;
    Ok(Rebuilt { snapshot: Some(base.min(state.head)), state })
}

fn note_trouble(handle: &WriterHandle, error: Option<&LogError>) {
    if let Some(error) = error.filter(|_| handle.trouble().get().is_none()) {
        tracing::warn!("{error}. The standby will go on trying");
    }
    handle.trouble().set(error.map(LogError::to_string));
}
