//! Everything outside the engine: people, operators, and the runners of steps.

mod answers;
mod errands;
mod known;
mod messages;
mod operations;
mod results;
mod runners;

use clawtrail_core::{Command, Work};
use clawtrail_schemas::Record;

use self::known::Known;
use self::runners::Runners;
use crate::dice::Dice;
use crate::log::Log;

pub struct Traffic {
    known: Known,
    habits: Habits,
    in_flight: Vec<Work>,
    runners: Runners,
    /// Steps that have reported, were cancelled or were cut off, and may report all the same.
    over: Vec<Work>,
    requests: Vec<Command>,
    unacknowledged: Vec<Command>,
}

/// Each seed has its own mix, since an even one seldom builds a long queue or a deep tree.
/// All numbers but `people` are chances in a hundred.
struct Habits {
    people: usize,
    results: u32,
    operations: u32,
    errands: u32,
    chat_commands: u32,
    tool_calls: u32,
    failures: u32,
    /// No connection ever succeeds, until the faults are over.
    is_offline: bool,
}

impl Traffic {
    pub fn new(dice: &mut Dice) -> Self {
        let habits = Habits {
            people: dice.pick(&[1, 2, 5]),
            results: dice.pick(&[45, 70, 90]),
            operations: dice.pick(&[3, 15, 40]),
            errands: dice.pick(&[0, 0, 8, 30]),
            chat_commands: dice.pick(&[2, 10, 30]),
            tool_calls: dice.pick(&[25, 50, 75]),
            failures: dice.pick(&[2, 15, 40]),
            is_offline: dice.percent(10),
        };
        Self {
            known: Known::default(),
            habits,
            in_flight: Vec::new(),
            runners: Runners::default(),
            over: Vec::new(),
            requests: Vec::new(),
            unacknowledged: Vec::new(),
        }
    }

    pub fn next(&mut self, dice: &mut Dice, log: &Log) -> Command {
        if let Some(work) = dice.maybe(5, &self.over) {
            return results::draw(dice, &work, &self.known, &self.habits, log);
        }
        if let Some(repeat) = dice.maybe(4, &self.requests) {
            return repeat;
        }
        if dice.percent(30)
            && let Some(retry) = dice.take(&mut self.unacknowledged)
        {
            return retry;
        }
        if dice.percent(self.habits.results)
            && let Some(work) = dice.take(&mut self.in_flight)
        {
            let result = results::draw(dice, &work, &self.known, &self.habits, log);
            self.over.push(work);
            return result;
        }
        if let Some(command) = self.runners.draw(dice) {
            return command;
        }
        // A runner repeats its result until that is committed.
        if let Some(work) = dice.maybe(self.habits.results, &self.runners.claimed) {
            return results::draw(dice, &work, &self.known, &self.habits, log);
        }
        let key = (self.requests.len() as u64).into();
        let request = if let Some(answer) = answers::draw(dice, &key, &self.known) {
            answer
        } else if let Some(report) = answers::report(dice, &self.known, log) {
            report
        } else if dice.percent(self.habits.errands) {
            errands::draw(dice, &key, &self.known, &self.in_flight)
        } else if dice.percent(self.habits.operations) {
            Command::Operate(self.known.token(dice), operations::draw(dice, key, &self.known, log))
        } else {
            Command::Receive(messages::draw(dice, key, &self.known, &self.habits))
        };
        self.requests.push(request.clone());
        request
    }

    pub fn finish_everything(&mut self, log: &Log) -> Vec<Command> {
        let steps = self.in_flight.drain(..).chain(self.runners.claimed.drain(..));
        let mut commands: Vec<_> = steps.map(|work| results::success(&work, log)).collect();
        commands.extend(self.runners.claim_all().chain(self.unacknowledged.drain(..)));
        commands
    }

    pub fn notice(&mut self, record: &Record) {
        self.known.notice(record);
        self.over.extend(self.runners.notice(record));
    }

    pub fn start(&mut self, work: Work) {
        match work {
            Work::Cancel(step) => {
                self.over.extend(self.in_flight.extract_if(.., |work| work.step() == step));
                self.over.extend(self.runners.cancel(step));
            }
            Work::Queue(work) => self.runners.queued.push(*work),
            work => self.in_flight.push(work),
        }
    }

    pub fn lose_steps(&mut self) {
        self.over.append(&mut self.in_flight);
    }

    pub fn retry_later(&mut self, requests: Vec<Command>) {
        self.unacknowledged.extend(requests);
    }
}
