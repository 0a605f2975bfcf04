//! What keeps clients, however many and whatever they send, from taking all the memory.

mod budget;
mod metered;
mod shape;
mod throttle;

pub(super) use budget::{Budget, Share};
pub(super) use metered::{Meter, Metered};
pub(super) use shape::check_shape;
pub(super) use throttle::Throttle;

/// Of a body or a frame: room for the longest message with every character escaped, and the most
/// images in base64.
pub(super) const BODY_BYTES_MAX: usize = 32 * 1024 * 1024;
