//! The JetStream work queue. It holds only tickets, so whatever becomes of it, it is filled again.

use std::collections::BTreeMap;
use std::time::Duration;

use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::stream::{Config, RetentionPolicy, StorageType};
use async_nats::jetstream::{self, Context};
use tokio::time::{sleep, timeout};

use super::{Desk, TICK};
use crate::nats::NatsError;
use crate::runner::wire::{Names, Queue};

/// Tickets that nobody has taken are made up anyway, so they need not pile up.
const TICKETS_MAX: i64 = 100_000;
const ACK_WAIT: Duration = Duration::from_secs(2);
const REQUEST_WAIT: Duration = Duration::from_secs(3);
/// With steps waiting and runners free for so many looks, the stream is taken to be broken.
const STILL_LOOKS_MAX: u32 = 8;

pub(super) async fn keep_filled(desk: &Desk) {
    let jetstream = jetstream::new(desk.steps.link.client.clone());
    // By queue that is known to exist, how many looks have found it standing still.
    let mut known = BTreeMap::new();
    loop {
        let mut problem = None;
        for queue in desk.queues() {
            let looking = timeout(REQUEST_WAIT, look(desk, &jetstream, &queue, &mut known)).await;
            problem = problem.or(looking.map_err(NatsError::jetstream).flatten().err());
        }
        desk.queue_problem.set(problem.map(|error| error.to_string()));
        sleep(TICK).await;
    }
}

async fn look(
    desk: &Desk,
    jetstream: &Context,
    queue: &Queue,
    known: &mut BTreeMap<Queue, u32>,
) -> Result<(), NatsError> {
    let names = &desk.steps.link.names;
    let (has_steps, is_still) = {
        let mut ledger = desk.ledger();
        let has_steps = ledger.waiting.get(queue).is_some_and(|steps| !steps.is_empty());
        (has_steps, !ledger.moving.remove(queue) && has_steps && ledger.is_wanted(queue))
    };
    match known.get_mut(queue) {
        Some(looks) if is_still && *looks >= STILL_LOOKS_MAX => {
            known.clear();
            tracing::warn!("the queue {queue} gives out no steps, so it is made again");
            jetstream.delete_stream(names.stream()).await.map_err(NatsError::jetstream)?;
        }
        Some(looks) => *looks = if is_still { *looks + 1 } else { 0 },
        None => {}
    }
    if known.contains_key(queue) && !has_steps && desk.queue_problem.get().is_none() {
        return Ok(());
    }
    known.entry(queue.clone()).or_default();
    let tickets = consumer(jetstream, names, queue).await?.cached_info().num_pending;
    let ledger = desk.ledger();
    let steps = ledger.waiting.get(queue).into_iter().flat_map(BTreeMap::keys);
    steps.skip(tickets as usize).for_each(|step| desk.send_ticket(queue, *step));
    Ok(())
}

/// Makes it, and its stream, if they are not there.
async fn consumer(
    jetstream: &Context,
    names: &Names,
    queue: &Queue,
) -> Result<PullConsumer, NatsError> {
    let stream = Config {
        name: names.stream(),
        subjects: vec![names.queue("*")],
        retention: RetentionPolicy::WorkQueue,
        // So that a full disk stops no step.
        storage: StorageType::Memory,
        max_messages: TICKETS_MAX,
        num_replicas: names.0.replicas.get().into(),
        ..Config::default()
    };
    let consumer = pull::Config {
        durable_name: Some(queue.to_string()),
        filter_subject: names.queue(queue),
        ack_wait: ACK_WAIT,
        ..pull::Config::default()
    };
    let stream = jetstream.get_or_create_stream(stream).await.map_err(NatsError::jetstream)?;
    stream.get_or_create_consumer(&queue.to_string(), consumer).await.map_err(NatsError::jetstream)
}
