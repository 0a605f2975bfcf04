//! Codes that are each traded for a token once, so that no token is in a link or a browser's history.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use clawtrail_schemas::config::Secret;
use tokio::time::Instant;

use crate::settings::random_secret;

const LIFETIME: Duration = Duration::from_secs(300);
const LINKS_MAX: usize = 64;

#[derive(Default)]
pub(crate) struct Links(Mutex<VecDeque<Link>>);

struct Link {
    code: Secret,
    token: Secret,
    made: Instant,
}

impl Links {
    /// Returns the code. Past the limit, the oldest link stops working.
    pub fn add(&self, token: Secret) -> String {
        let (mut links, code) = (self.fresh(), random_secret());
        links.truncate(LINKS_MAX - 1);
        links.push_front(Link { code: code.clone(), token, made: Instant::now() });
        code.expose().to_owned()
    }

    pub fn redeem(&self, code: &str) -> Option<Secret> {
        let mut links = self.fresh();
        let index = links.iter().position(|link| link.code.matches(code))?;
        links.remove(index).map(|link| link.token)
    }

    fn fresh(&self) -> MutexGuard<'_, VecDeque<Link>> {
        let mut links = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        links.retain(|link| link.made.elapsed() < LIFETIME);
        links
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_link_works_once_and_for_five_minutes() {
        let (links, token) = (Links::default(), random_secret());
        let [used, late] = [(); 2].map(|()| links.add(token.clone()));
        assert!(links.redeem(&used).unwrap().matches(token.expose()));
        assert!(links.redeem(&used).is_none() && links.redeem("").is_none());
        tokio::time::advance(LIFETIME).await;
        assert!(links.redeem(&late).is_none());
    }
}
