//! Keeps identifiers exact when a model summarises a conversation.
//!
//! [`find`] lists those in the conversation, [`repair`] puts back those that the summary shortened
//! or mangled, and [`missing`] names the rest, for the caller to append.
//!
//! A false find costs a few tokens, while a false repair changes what the summary says. So finding
//! leans towards yes, and repairing towards no.

mod candidates;
mod find;
mod letters;
mod likeness;
mod presence;
mod repair;
mod shapes;
mod suspects;
mod unspaced;
mod vocabulary;
mod words;

pub use find::find;
pub use presence::missing;
pub use repair::{Repaired, repair};

/// Anything longer is data rather than a name.
const IDENTIFIER_BYTES_MAX: usize = 300;
