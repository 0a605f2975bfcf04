//! Which of a provider's keys to try first.

use clawtrail_schemas::config::{Auth, AuthMode};
use clawtrail_schemas::events::Stats;
use clawtrail_schemas::{ProfileId, Timestamp};

use super::rule::{self, Rest};

#[derive(Debug, Clone, Copy)]
pub struct Profile<'a> {
    pub id: &'a ProfileId,
    pub mode: AuthMode,
    pub last_used: Option<Timestamp>,
    pub stats: Option<&'a Stats>,
}

/// Those that are ready come first. `model` is without its provider.
pub fn order<'a>(
    auth: &Auth,
    provider: &str,
    model: Option<&str>,
    mut profiles: Vec<Profile<'a>>,
    now: Timestamp,
) -> Vec<(Profile<'a>, Option<Rest>)> {
    let listed = auth.order.iter().find(|(name, _)| name.eq_ignore_ascii_case(provider));
    if let Some((_, ids)) = listed {
        let place = |profile: &Profile| ids.iter().position(|id| id == profile.id);
        profiles.retain(|profile| place(profile).is_some());
        profiles.sort_by_key(place);
    }
    let rest_of =
        |profile: &Profile| rule::rest(profile.stats.filter(|_| may_rest(provider))?, model, now);
    let mut ranked: Vec<_> = profiles.into_iter().map(|each| (each, rest_of(&each))).collect();
    ranked.sort_by_key(|(profile, rest)| match rest {
        Some(_) => (profile.stats.and_then(Stats::until), None),
        None if listed.is_some() => (None, None),
        None => (None, Some((profile.mode, profile.last_used.unwrap_or_default()))),
    });
    ranked
}

/// OpenRouter routes around failures itself, so one says little about the next call.
pub(super) fn may_rest(provider: &str) -> bool {
    provider != "openrouter"
}
