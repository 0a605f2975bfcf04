//! Taking tickets from one queue, and never more than can start at once.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream;
use async_nats::jetstream::consumer::PullConsumer;
use futures_util::StreamExt;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{Process, claim};
use crate::nats::NatsError;
use crate::runner::wire::Queue;

/// Short, since a server that dies takes with it the requests that wait there.
const PULL_WAIT: Duration = Duration::from_secs(1);
const RETRY_WAIT: Duration = Duration::from_millis(200);
/// Before that, a failure is most likely a change of leader, or a gateway that is just starting.
const FAILURES_BEFORE_WARNING: u32 = 25;

/// Returns once the process is stopping, and the steps from this queue are done.
pub(super) async fn serve(process: &Arc<Process>, (queue, places): &(Queue, Arc<Semaphore>)) {
    let mut puller = Puller { process, queue, places, steps: JoinSet::new(), failures: 0 };
    process.stopping.run_until_cancelled(puller.keep_pulling()).await;
    puller.steps.join_all().await;
}

struct Puller<'a> {
    process: &'a Arc<Process>,
    queue: &'a Queue,
    places: &'a Arc<Semaphore>,
    steps: JoinSet<()>,
    /// In a row.
    failures: u32,
}

impl Puller<'_> {
    async fn keep_pulling(&mut self) {
        loop {
            let Err(error) = self.pull_until_failure().await;
            self.failures += 1;
            if self.failures == FAILURES_BEFORE_WARNING {
                let queue = self.queue;
                tracing::warn!(
                    "the queue {queue} is not to be had ({error}). A gateway makes it once its config has runners"
                );
            }
            sleep(RETRY_WAIT).await;
        }
    }

    async fn pull_until_failure(&mut self) -> Result<std::convert::Infallible, NatsError> {
        let jetstream = jetstream::new(self.process.client.clone());
        let finding =
            jetstream.get_consumer_from_stream(self.queue.to_string(), self.process.names.stream());
        let found = timeout(PULL_WAIT * 2, finding).await.map_err(NatsError::jetstream)?;
        let consumer: PullConsumer = found.map_err(NatsError::jetstream)?;
        loop {
            drop(self.places.acquire().await);
            timeout(PULL_WAIT * 2, self.pull(&consumer)).await.map_err(NatsError::jetstream)??;
            if std::mem::take(&mut self.failures) >= FAILURES_BEFORE_WARNING {
                tracing::info!("the queue {} is there", self.queue);
            }
            while self.steps.try_join_next().is_some() {}
        }
    }

    /// Only this takes places, so those that are free now will be when the tickets come.
    async fn pull(&mut self, consumer: &PullConsumer) -> Result<(), NatsError> {
        let batch =
            consumer.batch().max_messages(self.places.available_permits()).expires(PULL_WAIT);
        let mut tickets = batch.messages().await.map_err(NatsError::jetstream)?;
        while let Some(ticket) = tickets.next().await {
            let ticket = ticket.map_err(NatsError::jetstream)?;
            let Ok(place) = self.places.clone().try_acquire_owned() else { continue };
            // At once, since the gateway makes up for a ticket that brings no claim.
            ticket.ack().await.map_err(NatsError::jetstream)?;
            let (process, queue) = (self.process.clone(), self.queue.clone());
            self.steps.spawn(async move {
                claim::see_through(&process, queue).await;
                drop(place);
            });
        }
        Ok(())
    }
}
