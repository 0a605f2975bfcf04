//! Why there is no answer, for the person in the chat. They may be a stranger, so the names of
//! keys and the providers' own words stay in the log.

use clawtrail_schemas::Timestamp;
use clawtrail_schemas::events::{Attempt, FailureReason, FallbackSummaryError};

pub(crate) fn no_answer(error: &FallbackSummaryError, now: Timestamp) -> String {
    let by_model = error.attempts.chunk_by(|one, next| one.model == next.model);
    let lines: Vec<_> = by_model.map(|same| (&same[0].model, causes(same))).collect();
    let causes = match &lines[..] {
        [] => "this agent has no model. ".to_owned(),
        [(_, causes)] => format!("{causes}. "),
        several => {
            let each = several.iter().map(|(model, causes)| format!("- {model}: {causes}\n"));
            format!("no model is available.\n{}", each.collect::<String>())
        }
    };
    let cure = match (error.may_pass(), error.soonest_cooldown_expiry) {
        (true, Some(time)) => format!("Please try again {}.", when(time, now)),
        (true, None) => "Please try again later.".to_owned(),
        (false, Some(time)) => {
            format!("The operator needs to look into it. I can try again {}.", when(time, now))
        }
        (false, None) => "The operator needs to look into it.".to_owned(),
    };
    format!("I could not answer: {causes}{cure}")
}

fn causes(attempts: &[Attempt]) -> String {
    let mut causes = Vec::new();
    for cause in attempts.iter().map(cause) {
        if !causes.contains(&cause) {
            causes.push(cause);
        }
    }
    causes.join("; ")
}

fn cause(attempt: &Attempt) -> &'static str {
    use FailureReason::*;
    match attempt.reason {
        _ if attempt.profile.is_none() => "there is no key for the provider",
        Auth | AuthPermanent => "authentication failed, as the provider rejected the key",
        Billing => "the provider's account has a billing problem",
        RateLimit => "the provider's rate limit was reached",
        ModelNotFound => "the model was not found",
        ContextOverflow => "the conversation is too long for the model",
        Format | Unknown => "the provider refused the request",
        Timeout => "the model timed out",
        Overloaded => "the model is overloaded",
        ServerError => "the provider had a server error",
        Network => "the provider could not be reached",
        BadResponse => "the model gave no usable reply",
    }
}

fn when(time: Timestamp, now: Timestamp) -> String {
    let wait = match time.since(now).as_millis().div_ceil(1000) {
        ..=1 => "a second".to_owned(),
        seconds @ ..120 => format!("{seconds} seconds"),
        seconds @ ..7200 => format!("{} minutes", seconds.div_ceil(60)),
        seconds => format!("{} hours", seconds.div_ceil(3600)),
    };
    format!("in {wait}, at {}", time.to_utc().format("%H:%M:%S UTC"))
}
