//! The bytes of all the requests that are being read or handled at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// So much of each is not counted, so that an ordinary message always gets in.
const FREE_BYTES: usize = 16 * 1024;
const BYTES_MAX: usize = 96 * 1024 * 1024;
/// Large requests stop sooner, and so leave room for the rest.
const LARGE_BYTES: usize = 1024 * 1024;
const BYTES_MAX_WITH_LARGE: usize = 66 * 1024 * 1024;

#[derive(Clone, Default)]
pub(in crate::gateway) struct Budget(Arc<AtomicUsize>);

/// One request's. It is given back when dropped.
pub(in crate::gateway) struct Share {
    budget: Budget,
    bytes: usize,
}

impl Budget {
    pub fn share(&self) -> Share {
        Share { budget: self.clone(), bytes: 0 }
    }
}

impl Share {
    /// Whether there is room for a request of this size.
    #[must_use]
    pub fn grow_to(&mut self, size: usize) -> bool {
        let more = size.saturating_sub(FREE_BYTES).saturating_sub(self.bytes);
        let most = if size > LARGE_BYTES { BYTES_MAX_WITH_LARGE } else { BYTES_MAX };
        let take = |used: usize| used.checked_add(more).filter(|used| *used <= most);
        let has_room = more == 0
            || self.budget.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok();
        self.bytes += if has_room { more } else { 0 };
        has_room
    }

    pub fn give_back(&mut self) {
        if self.bytes > 0 {
            self.budget.0.fetch_sub(std::mem::take(&mut self.bytes), Ordering::Relaxed);
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.give_back();
    }
}
