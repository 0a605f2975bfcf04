//! Pure folds of the log, one module a concept.
//!
//! A fold reads facts and never content, consults no config, and cannot fail. So neither an
//! erasure nor a change of rules can alter what the log says happened.
//!
//! [`State`] holds live work only and is what a snapshot saves. A [`Session`] outlives the
//! work in it, and is folded from its own events when it is needed.

mod approvals;
mod channels;
mod conversations;
mod cooldowns;
mod crashes;
mod deliveries;
mod doubts;
mod holder;
mod job;
mod jobs;
mod lanes;
mod pairing;
mod session;
mod squeeze;
mod state;
mod subagents;
mod tokens;
mod transcript;
mod tries;
mod turn;

pub use approvals::{Approvals, PendingApproval, StandingApproval};
pub use channels::{Channels, Health};
pub use conversations::{BoundConversation, Conversations};
pub use cooldowns::{Cooldown, Cooldowns, Probe};
pub use crashes::Crashes;
pub use deliveries::{Deliveries, Delivery, DeliveryStep};
pub use doubts::Doubts;
pub use holder::{Claim, Holder};
pub use job::{Job, JobRun, RunEnding};
pub use jobs::Jobs;
pub use lanes::{Input, InputKind, Lanes, SessionLane};
pub use pairing::Pairing;
pub use session::{FailedCompactions, Session, Spawned};
pub use squeeze::{Compacting, Squeeze};
pub use state::{FOLD_VERSION, Pause, State};
pub use subagents::{Run, SubagentRegistry};
pub use tokens::{Token, Tokens};
pub use transcript::Transcript;
pub use tries::Tries;
pub use turn::{Approval, Asked, Calls, Step, Turn};
