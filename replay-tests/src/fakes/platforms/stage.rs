//! What all the fakes have in common: what the bot has done, and the faults that a test calls for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::{Post, Room};

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    #[default]
    Up,
    /// Every call is answered with 503, and open lines are cut. Nothing is handed over.
    Down,
    /// Polls and sockets say nothing more, and stay open. Other calls work.
    Silent,
    /// Every call is refused for its credentials, in words that quote them, and open lines are cut.
    Revoked,
}

/// Where a send can be made to hang.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// It then has no effect.
    BeforePosting,
    /// It shows in the chat, and is never answered.
    AfterPosting,
}

#[derive(Default)]
pub struct Stage {
    condition: watch::Sender<Condition>,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    posts: Vec<Post>,
    typing: Vec<Room>,
    violations: Vec<String>,
    downloads: usize,
    lines_open: usize,
    lines_opened: usize,
    hang: Option<Step>,
    refusal: Option<Duration>,
    refused_until: HashMap<Room, Instant>,
}

/// A poll or a socket, for as long as it is kept.
pub struct OpenLine(Arc<Stage>);

/// For tests.
impl Stage {
    pub fn set(&self, condition: Condition) {
        self.condition.send_replace(condition);
    }

    pub fn hang_next_send(&self, step: Step) {
        self.record().hang = Some(step);
    }

    pub fn has_hung(&self) -> bool {
        self.record().hang.is_none()
    }

    pub fn rate_limit_next_send(&self, retry_after: Duration) {
        self.record().refusal = Some(retry_after);
    }

    pub fn posts(&self) -> Vec<Post> {
        self.record().posts.clone()
    }

    pub fn typing(&self) -> Vec<Room> {
        self.record().typing.clone()
    }

    pub fn violations(&self) -> Vec<String> {
        self.record().violations.clone()
    }

    pub fn downloads(&self) -> usize {
        self.record().downloads
    }

    /// How many are open now, and how many ever were.
    pub fn lines(&self) -> (usize, usize) {
        let record = self.record();
        (record.lines_open, record.lines_opened)
    }
}

/// For fakes.
impl Stage {
    pub fn condition(&self) -> Condition {
        *self.condition.borrow()
    }

    /// Resolves as soon as the condition passes the test, which may be at once.
    pub async fn until(&self, test: impl Fn(Condition) -> bool) -> Condition {
        *self.condition.subscribe().wait_for(|condition| test(*condition)).await.unwrap()
    }

    pub fn open_line(self: &Arc<Self>) -> OpenLine {
        let mut record = self.record();
        (record.lines_open, record.lines_opened) = (record.lines_open + 1, record.lines_opened + 1);
        OpenLine(self.clone())
    }

    /// First thing in a send. The error is how long the platform says to wait.
    pub async fn admit_send(&self, room: Room) -> Result<(), Duration> {
        self.hang_at(Step::BeforePosting).await;
        let (mut record, now) = (self.record(), Instant::now());
        if record.refused_until.get(&room).is_some_and(|time| *time > now) {
            record.violations.push("a send came before its rate limit had ended".to_owned());
        }
        let Some(wait) = record.refusal.take() else { return Ok(()) };
        record.refused_until.insert(room, now + wait);
        Err(wait)
    }

    /// Last thing in a send that is accepted.
    pub async fn post(&self, post: Post) {
        self.record().posts.push(post);
        self.hang_at(Step::AfterPosting).await;
    }

    pub fn note_typing(&self, room: Room) {
        self.record().typing.push(room);
    }

    pub fn note_download(&self) {
        self.record().downloads += 1;
    }

    /// For whatever the real platform would refuse or punish. The fake refuses it too.
    pub fn note_violation(&self, what: impl Into<String>) {
        self.record().violations.push(what.into());
    }

    async fn hang_at(&self, step: Step) {
        let is_due = self.record().hang.take_if(|hang| *hang == step).is_some();
        if is_due {
            std::future::pending().await
        }
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap()
    }
}

impl Drop for OpenLine {
    fn drop(&mut self) {
        self.0.record().lines_open -= 1;
    }
}
