//! How much of a model's window there is, and for what.

use clawtrail_projections::Turn;
use clawtrail_schemas::config::UNKNOWN_WINDOW;
use clawtrail_schemas::{ModelRef, Passage, SessionKey};

use crate::trail::Trail;

/// A smaller number in an error is something else.
const BELIEVABLE_WINDOW_MIN: u32 = 256;
/// Kept free for the reply: this, or a quarter of a small window.
const RESERVE_MAX: u32 = 20_000;
/// Less would hold nothing of use, however long the prompt is.
const ROOM_MIN: u32 = 192;
/// No model's limit on a reply is known to be lower.
const SUMMARISER_OUTPUT_MAX: u32 = 8_192;

#[derive(Debug, Clone)]
pub(crate) struct Budget {
    pub model: ModelRef,
    pub window: u32,
    /// The size of the request as things stand.
    pub projected: u32,
    /// How much of that is not the prompt.
    pub history: u32,
    pub is_exceeded: bool,
    /// In estimated tokens: for the whole transcript, and for each of the summary and the kept tail.
    pub room: u32,
    pub part_max: u32,
}

impl Budget {
    pub fn of(trail: &Trail, session: &SessionKey, turn: &Turn, model: &ModelRef) -> Self {
        let (transcript, prompt) =
            (&trail.session(session).transcript, trail.prompt(session).tokens);
        let (window, projected) = (window(trail, turn, model), transcript.projected_tokens(prompt));
        let limit = window - (window / 4).min(RESERVE_MAX);
        let history = Passage::total(&transcript.passages);

        // Where the provider counts more than we estimate, an estimated token takes more room.
        let estimated = prompt.saturating_add(history).max(projected / 4);
        let scaled = |tokens: u32| {
            (u64::from(tokens) * u64::from(estimated) / u64::from(projected.max(1))) as u32
        };
        let allowed = turn.squeeze.room.unwrap_or(u32::MAX);
        let room = scaled(limit).saturating_sub(prompt).min(allowed).max(ROOM_MIN);
        Self {
            model: model.clone(),
            window,
            projected,
            history: projected.saturating_sub(prompt),
            is_exceeded: projected >= limit || history > allowed,
            room,
            part_max: (room / 3).min(scaled(window) / 4),
        }
    }

    /// Some servers refuse a request whose input and longest reply together exceed the window.
    pub fn output_max(&self, configured: u32) -> u32 {
        let reserve = (self.window / 4).min(RESERVE_MAX);
        configured.min(self.window.saturating_sub(self.projected).max(reserve))
    }
}

pub(super) fn window(trail: &Trail, turn: &Turn, model: &ModelRef) -> u32 {
    let configured = trail.engine.rules.window(model).unwrap_or(UNKNOWN_WINDOW);
    let named = turn.window.as_ref().filter(|(named_by, _)| named_by == model);
    let named = named.filter(|(_, window)| *window >= BELIEVABLE_WINDOW_MIN);
    named.map_or(configured, |(_, window)| configured.min(*window))
}

/// More than a summary may take, since a model's reasoning counts against it too.
pub(crate) fn summariser_output_max(trail: &Trail, turn: &Turn, model: &ModelRef) -> u32 {
    let configured = trail.config().models.describe(model).and_then(|model| model.max_tokens);
    let limit = (window(trail, turn, model) / 4).clamp(1, SUMMARISER_OUTPUT_MAX);
    configured.map_or(limit, |configured| limit.min(configured.get()))
}

/// A first overflow may be a near miss. After a second, the real limit is anyone's guess.
pub(crate) fn room_after_overflow(trail: &Trail, session: &SessionKey, turn: &Turn) -> u32 {
    let passages = &trail.session(session).transcript.passages;
    match &turn.squeeze.compacting {
        Some(round) => {
            let read = passages.get(..round.cut.entries as usize).unwrap_or(passages);
            Passage::total(read).min(round.cut.read_tokens_max) / 2
        }
        None if turn.squeeze.overflows == 0 => Passage::total(passages) / 4 * 3,
        None => Passage::total(passages).min(turn.squeeze.room.unwrap_or(u32::MAX)) / 2,
    }
}
