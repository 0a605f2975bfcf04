//! Pure folds of the log, one module a concept.
//!
//! A fold reads facts and never content, consults no config, and cannot fail. So neither an
//! erasure nor a change of rules can alter what the log says happened.
//!
//! [`State`] holds live work only and is what a snapshot saves. A [`Session`] outlives the
//! work in it, and is folded from its own events when it is needed.

mod conversations;
mod deliveries;
mod lanes;
mod pairing;
mod session;
mod state;
mod subagents;
mod turn;

pub use conversations::{BoundConversation, Conversations};
pub use deliveries::{Deliveries, Delivery, DeliveryStep};
pub use lanes::{Input, InputKind, Lanes, SessionLane};
pub use pairing::Pairing;
pub use session::{Session, Spawned};
pub use state::{FOLD_VERSION, State};
pub use subagents::{Run, SubagentRegistry};
pub use turn::{Calls, Step, Turn};
