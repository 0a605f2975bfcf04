//! Plays the writer: read, decide, commit, and only then acknowledge and start work.
//!
//! The real writer sends a failed batch again until it lands or the process dies. So a commit is
//! either acknowledged, however late, or followed by a crash, whether or not it landed.

use std::time::Duration;

use clawtrail_core::cron::JobAction;
use clawtrail_core::{Command, Decided, Engine, Moment, Operation, Rules, Start, Unsigned};
use clawtrail_projections::State;
use clawtrail_schemas::events::{LogRestored, LogSigned, PublicKey};
use clawtrail_schemas::rpc::JobRequest;
use clawtrail_schemas::{Entry, Timestamp, TokenName};
use serde_json::Value;

use crate::checker::Checker;
use crate::dice::Dice;
use crate::log::Log;
use crate::traffic::Traffic;
use crate::{Sabotage, config};

const BEGINNING_MS: i64 = 1_800_000_000_000;
const HOUR_MS: u32 = 60 * 60 * 1000;
/// Far more than any run needs to finish its work once the faults stop.
const CALM_ROUNDS_MAX: u32 = 5_000;

#[derive(Clone, Copy, PartialEq)]
enum Commit {
    Acknowledged,
    LandsBeforeCrash,
    LostInCrash,
}

pub struct World {
    dice: Dice,
    now: Timestamp,
    utc_offset_seconds: i32,
    /// The config file, which a restart reads whether or not its reload was committed.
    config: Value,
    engine: Engine,
    unsigned: Unsigned,
    log: Log,
    /// How long the log was before the latest commit.
    before_commit: usize,
    traffic: Traffic,
    checker: Checker,
    /// How many commits in a hundred end in a crash.
    crash_rate: u32,
    sabotage: Option<Sabotage>,
}

impl World {
    pub fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let mut dice = Dice::new(seed);
        let config = config::draw(&mut dice);
        Self {
            now: Timestamp::from_millis(BEGINNING_MS),
            utc_offset_seconds: dice.pick(&[0, -8 * 3600, 19_800]),
            engine: Engine::new(rules(&config, sabotage), State::default()),
            config,
            unsigned: Unsigned::default(),
            log: Log::default(),
            before_commit: 0,
            traffic: Traffic::new(&mut dice),
            checker: Checker::default(),
            crash_rate: dice.pick(&[0, 1, 3, 10]),
            sabotage,
            dice,
        }
    }

    pub fn into_log(self) -> Vec<Entry> {
        self.log.entries
    }

    pub fn run(&mut self) {
        self.restart();
        let rounds = if self.dice.percent(3) { 600 } else { self.dice.roll(20..=120) };
        for _ in 0..rounds {
            self.make_a_move();
        }
        self.calm_down();
        self.checker.all_work_has_ended(self.engine.state(), &self.log);
        self.log.check_replay();
    }

    fn make_a_move(&mut self) {
        match self.dice.roll(0..=99) {
            0 => self.restart(),
            1 => {
                self.attempt(vec![Command::Stop]);
                self.restart();
            }
            2 => self.reload(),
            3 => self.jump_clock(),
            4..10 => {
                self.pass_up_to(40_000);
                self.round(Vec::new());
            }
            16 if self.crash_rate > 0 => (0..self.dice.roll(2..=8)).for_each(|_| self.restart()),
            17..37 if self.engine.state().paused.is_some() => {
                self.round(vec![by_operator(Operation::Resume)])
            }
            10..16 => self.log.save_snapshot(self.engine.state()),
            _ => {
                // Behind a slow commit, time passes and commands pile up.
                let (millis, commands) = if self.dice.percent(12) { (8_000, 16) } else { (200, 3) };
                self.pass_up_to(millis);
                let commands = (0..self.dice.roll(1..=commands))
                    .map(|_| self.traffic.next(&mut self.dice, &self.log))
                    .collect();
                self.round(commands);
            }
        }
    }

    fn pass_up_to(&mut self, millis: u32) {
        self.now = self.now + Duration::from_millis(self.dice.roll(0..=millis).into());
    }

    fn jump_clock(&mut self) {
        let reach = self.dice.pick(&[60_000, HOUR_MS, 30 * HOUR_MS, 200 * HOUR_MS]);
        let direction = self.dice.pick(&[1, 1, 1, -1]);
        let jump = direction * i64::from(self.dice.roll(0..=reach));
        self.now = Timestamp::from_millis(self.now.millis() + jump);
    }

    fn reload(&mut self) {
        let edit = if self.dice.percent(75) {
            self.config = config::draw(&mut self.dice);
            Ok(Box::new(rules(&self.config, self.sabotage)))
        } else {
            Err("the edit is not valid".to_owned())
        };
        self.round(vec![Command::Reconfigure(edit)]);
    }

    /// No more faults: callers repeat what was never acknowledged, and every step succeeds.
    fn calm_down(&mut self) {
        self.crash_rate = 0;
        let calmed = config::calmed(&self.config);
        if calmed != self.config {
            self.round(vec![Command::Reconfigure(Ok(rules(&calmed, self.sabotage).into()))]);
        }
        for _ in 0..CALM_ROUNDS_MAX {
            let mut commands = self.traffic.finish_everything(&self.log);
            commands.extend(self.remove_idle_jobs());
            commands.extend(self.let_go_on());
            if commands.is_empty() {
                let Some(deadline) = self.engine.next_deadline() else { return };
                self.now = self.now.max(deadline);
            }
            self.round(commands);
        }
        panic!("work goes on for ever");
    }

    fn let_go_on(&self) -> impl Iterator<Item = Command> {
        let state = self.engine.state();
        let mut parked =
            Vec::from_iter(state.lanes.turns().filter_map(|(_, turn)| turn.crashes.parked));
        parked.sort_unstable();
        let retries = parked.into_iter().map(Operation::RetryTurn);
        retries.chain(state.paused.map(|_| Operation::Resume)).map(by_operator)
    }

    /// Only once its run has ended, so that a run which never does is noticed.
    fn remove_idle_jobs(&self) -> impl Iterator<Item = Command> {
        let jobs = self.engine.state().jobs.iter();
        let idle = jobs.filter(|job| !job.runs_once() && !job.id.is_heartbeat());
        idle.filter_map(|job| {
            let off = JobRequest { enabled: Some(false), ..JobRequest::default() };
            let action = match (&job.run, job.disabled) {
                (None, _) => JobAction::Remove(job.id.clone()),
                (Some(_), None) => JobAction::Edit(job.id.clone(), off.into()),
                (Some(_), Some(_)) => return None,
            };
            Some(by_operator(Operation::Job(action)))
        })
    }

    fn round(&mut self, commands: Vec<Command>) {
        if self.attempt(commands) != Commit::Acknowledged {
            self.restart();
        }
    }

    /// Loses all that is in memory. The start's own commit may end in a crash too.
    fn restart(&mut self) {
        loop {
            self.traffic.lose_steps();
            let downtime = self.dice.pick(&[100, 100, 10_000, HOUR_MS]);
            self.pass_up_to(downtime);
            if self.sabotage == Some(Sabotage::DropCommittedBatch) {
                self.log.entries.truncate(self.before_commit);
            }
            let (mut state, snapshot) = self.log.recover(self.dice.percent(80));
            if let Some(sabotage) = self.sabotage {
                sabotage.spoil_recovery(&mut state);
            }
            self.checker.recovered(&state, &self.log);
            // Nothing is really lost, but the start decides as if it were.
            let restored = LogRestored {
                lost_through: state.head.next(),
                shared_through: state.head,
                stream: None,
            };
            let start = Command::Start(Start {
                build: "simulated".to_owned(),
                base: snapshot,
                standby: false,
                paused: self.dice.percent(4),
                restored: Some(restored).filter(|_| state.head.0 > 0 && self.dice.percent(3)),
            });
            self.engine = Engine::new(rules(&self.config, self.sabotage), state);
            if self.attempt(vec![start]) == Commit::Acknowledged {
                return;
            }
        }
    }

    fn attempt(&mut self, mut commands: Vec<Command>) -> Commit {
        use Command::{Claim, Hook, Operate, Receive, Reconfigure, Report, Start, Stop, UseJobs};
        let is_request = |it: &&Command| {
            matches!(
                it,
                Receive(_) | Operate(..) | Report(_) | Hook(_) | UseJobs { .. } | Claim(..)
            )
        };
        let requests: Vec<_> = commands.iter().filter(is_request).cloned().collect();
        let State { head: before, at, paused, .. } = *self.engine.state();
        let looks_at_jobs =
            paused.is_none() && !matches!(commands[..], [Start(_) | Stop | Reconfigure(_)]);
        self.engine.add_due(&mut commands, self.now);
        let Decided { entries, receipts, work, sessions, .. } = self.decide(commands);
        let commit = match self.dice.percent(self.crash_rate) {
            true => self.dice.pick(&[Commit::LandsBeforeCrash, Commit::LostInCrash]),
            false => Commit::Acknowledged,
        };
        if commit != Commit::LostInCrash {
            self.commit(entries);
        }
        if commit != Commit::Acknowledged {
            self.traffic.retry_later(requests);
            return commit;
        }

        sessions.into_iter().for_each(|(key, session)| self.log.save_session(key, &session));
        assert_eq!(requests.len(), receipts.len(), "a request has no receipt");
        for (request, receipt) in requests.iter().zip(&receipts) {
            self.checker.acknowledged(request, receipt, &self.log);
        }
        for work in work {
            self.checker.started(&work, &self.log);
            self.traffic.start(work);
        }
        self.checker.round_is_over();
        if looks_at_jobs {
            self.checker.no_job_is_overdue(before, self.now.max(at));
        }
        commit
    }

    fn decide(&mut self, commands: Vec<Command>) -> Decided {
        let mut cold = self.log.read_cold(self.engine.needs(&commands));
        if let Some(sabotage) = self.sabotage {
            sabotage.spoil_cold(&mut cold);
        }
        let moment = Moment {
            now: self.now,
            utc_offset_seconds: self.utc_offset_seconds,
            entropy: self.dice.entropy(),
        };
        let mut decided = self.engine.decide(commands, cold, moment);
        self.sign_if_due(&mut decided, moment);
        if let Some(sabotage) = self.sabotage {
            sabotage.spoil_decided(&mut decided);
        }
        decided
    }

    /// The simulated log has no hashes, so the signature is a blank.
    fn sign_if_due(&mut self, decided: &mut Decided, moment: Moment) {
        let State { head, at, .. } = *self.engine.state();
        let note = |unsigned: &mut Unsigned, entries: &[Entry]| {
            entries.iter().for_each(|it| unsigned.note(it.record.event.kind(), it.record.at))
        };
        note(&mut self.unsigned, &decided.entries);
        if !self.unsigned.is_due(moment.now.max(at)) {
            return;
        }
        let first = self.log.entries.iter().chain(&decided.entries).next();
        let signed = LogSigned {
            log: first.expect("an empty log is never due").record.id,
            head,
            head_hash: Default::default(),
            public_key: PublicKey([0; 32]),
            signature: [0; 64],
        };
        let moment = Moment { entropy: !moment.entropy, ..moment };
        let more = self.engine.decide(vec![Command::Sign(signed)], Default::default(), moment);
        note(&mut self.unsigned, &more.entries);
        decided.append(more);
    }

    fn commit(&mut self, entries: Vec<Entry>) {
        self.before_commit = self.log.entries.len();
        for entry in entries {
            let entry = self.log.append(entry);
            self.checker.committed(entry);
            self.traffic.notice(&entry.record);
        }
        self.checker.commit_is_whole(self.engine.state());
    }
}

fn by_operator(operation: Operation) -> Command {
    Command::Operate(TokenName::OPERATOR, operation)
}

fn rules(logged: &Value, sabotage: Option<Sabotage>) -> Rules {
    let mut in_force = logged.clone();
    if let Some(sabotage) = sabotage {
        sabotage.spoil_config(&mut in_force);
    }
    config::rules(&in_force, logged)
}
