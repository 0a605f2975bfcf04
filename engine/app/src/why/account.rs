//! The story of an account's event: one spell of trouble, from where it began to how it ended.
//!
//! Each of an account's events is caused by an earlier one, so its causes alone go back for months.

use clawtrail_schemas::{Account, Event, Seq};

use super::Events;
use super::walk::{EVENTS_READ_MAX, Story};
use crate::history::History;
use crate::log::{Filter, LogError};

pub(super) fn account_of(event: &Event) -> Option<&Account> {
    Some(match event {
        Event::ChannelStarted(it) => &it.account,
        Event::ChannelConnecting(it) => &it.account,
        Event::ChannelConnected(it) => &it.account,
        Event::ChannelDisconnected(it) => &it.account,
        Event::ChannelFailed(it) => &it.account,
        Event::ChannelStopped(it) => &it.account,
        Event::OffsetSaved(it) => &it.account,
        Event::OffsetReset(it) => &it.account,
        _ => return None,
    })
}

/// `chain` ends with the subject.
pub(super) async fn spell(
    log: &impl History,
    account: &Account,
    chain: Events,
) -> Result<Story, LogError> {
    let events = since_it_worked(chain);
    let mut story = Story { events: events.clone(), unfinished: false, truncated: false };
    // The first may be an attempt that succeeded, which no later event names.
    let ends = [events.values().next(), events.values().next_back()].into_iter().flatten();
    for record in ends.map(|it| &it.record).filter(|it| leads_on(&it.event)) {
        follow(log, account, record.seq, &mut story).await?;
    }
    Ok(story)
}

fn since_it_worked(chain: Events) -> Events {
    let (mut kept, mut was_first_failure) = (Events::new(), false);
    for (seq, stored) in chain.into_iter().rev() {
        let event = &stored.record.event;
        let worked = matches!(event, Event::ChannelConnected(_)) && !kept.is_empty();
        let is_beginning = was_first_failure || worked || account_of(event).is_none();
        was_first_failure = match event {
            Event::ChannelDisconnected(lost) => lost.failures == 1,
            Event::ChannelFailed(failed) => failed.failures == 1,
            _ => false,
        };
        kept.insert(seq, stored);
        if is_beginning {
            break;
        }
    }
    kept
}

fn leads_on(event: &Event) -> bool {
    matches!(
        event,
        Event::ChannelStarted(_)
            | Event::ChannelConnecting(_)
            | Event::ChannelDisconnected(_)
            | Event::OffsetReset(_)
    )
}

/// Adds the account's events after this one, until it is connected, failed or stopped.
async fn follow(
    log: &impl History,
    account: &Account,
    after: Seq,
    story: &mut Story,
) -> Result<(), LogError> {
    let mut later = Filter { type_prefix: Some("channel.".into()), ..Filter::within(None, after) };
    let mut read = 0;
    while let Some(page) = log.next_page(&mut later).await? {
        read += page.len();
        for stored in page {
            let event = &stored.record.event;
            if account_of(event) != Some(account) {
                continue;
            }
            let is_last = !leads_on(event);
            story.events.insert(stored.record.seq, stored);
            if is_last {
                return Ok(());
            }
        }
        if read >= EVENTS_READ_MAX {
            story.truncated = true;
            return Ok(());
        }
    }
    story.unfinished = true;
    Ok(())
}
