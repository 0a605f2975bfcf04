//! `auth`, as far as it can be judged without the stored keys.

use clawtrail_schemas::config::{Auth, AuthMode};

use crate::config::{Fault, Key, Report};

pub(super) fn check(auth: &Auth, report: &mut Report) {
    report.require(&Key::new("auth"), &["profiles"]);
    for (id, profile) in &auth.profiles {
        let key = Key::new("auth.profiles").join(id);
        // Whether its key is needed depends on whether its provider is in use.
        report.require(&key, &["key"]);
        if profile.mode == AuthMode::Oauth {
            let message = "clawtrail does not sign in with OAuth, so this profile is never used";
            report.add(&key, Fault::warning(message, "give its provider an API key"));
        }
    }
}
