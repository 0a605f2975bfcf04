//! An account's health, as a line.

use clawtrail_schemas::events::{ChannelState, code};
use clawtrail_schemas::rpc::ChannelView;
use clawtrail_schemas::visible;

use crate::describe::local_time;

pub(in crate::cli) fn line(view: &ChannelView) -> String {
    let (account, state) = (view.account.to_string(), code(&view.state));
    let since = match view.state {
        ChannelState::Offline => "no gateway is running".to_owned(),
        _ => format!("since {}", local_time(view.since)),
    };
    let mut line = format!("{account:<20}  {state:<18}  {since}");
    line.extend(view.next_try_at.map(|time| format!(", next try {}", local_time(time))));
    line.extend(view.reason.map(|reason| format!("\n  {}", code(&reason))));
    line.extend(view.detail.as_ref().map(|detail| format!(": {}", visible(detail))));
    line
}
