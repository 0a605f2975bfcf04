//! What a platform has told us about an id.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use clawtrail_sdk::schemas::ExternalId;

const ENTRIES_MAX: usize = 10_000;

/// Emptied when it is full, since every entry can be asked for again.
pub(super) struct Cache<T>(Mutex<HashMap<ExternalId, T>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Cache<T> {
    pub fn get(&self, id: &ExternalId) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(id).cloned()
    }

    pub fn put(&self, id: &ExternalId, value: T) {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= ENTRIES_MAX {
            entries.clear();
        }
        entries.insert(id.clone(), value);
    }

    pub fn forget(&self, id: &ExternalId) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(id);
    }
}
