//! Pure folds of the log, one module a concept.
//!
//! A fold reads facts and never content, consults no config, and cannot fail. So neither an
//! erasure nor a change of rules can alter what the log says happened.
//!
//! [`State`] holds live work only and is what a snapshot saves. A [`Transcript`] outlives the
//! work in its session, and is folded from that session's own events when it is needed.

mod deliveries;
mod lanes;
mod state;
mod subagents;
mod transcript;
mod turn;

pub use deliveries::{Deliveries, Delivery, DeliveryStep};
pub use lanes::{Input, InputKind, Lanes, SessionLane};
pub use state::{FOLD_VERSION, State};
pub use subagents::{Run, SubagentRegistry};
pub use transcript::Transcript;
pub use turn::{Calls, Step, Turn};
