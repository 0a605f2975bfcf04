//! A value that a reload or a commit replaces. Work that has taken the old one keeps it to the end.

use std::sync::Arc;

use clawtrail_schemas::config::Secret;
use tokio::sync::watch;

pub(crate) struct Current<T>(watch::Sender<Arc<T>>);

impl<T> Current<T> {
    pub fn new(value: T) -> Self {
        Self::shared(Arc::new(value))
    }

    pub fn shared(value: Arc<T>) -> Self {
        Self(watch::Sender::new(value))
    }

    pub fn get(&self) -> Arc<T> {
        self.0.borrow().clone()
    }

    pub fn set(&self, value: impl Into<Arc<T>>) {
        self.0.send_replace(value.into());
    }

    /// No other change comes between the reading and the writing.
    pub fn change(&self, change: impl FnOnce(&T) -> T) {
        self.0.send_modify(|value| *value = Arc::new(change(value)));
    }

    /// Resolves as soon as the value passes the test, which may be at once.
    pub async fn until(&self, test: impl Fn(&T) -> bool) {
        let _ = self.0.subscribe().wait_for(|value| test(value)).await;
    }
}

impl<T> Clone for Current<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl Current<Secret> {
    pub fn matches(&self, offered: &str) -> bool {
        self.get().matches(offered)
    }
}
