//! A sign of life that is not logged, so that alerting can tell a quiet gateway from a dead one.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use clawtrail_schemas::rpc::{Pulse, Status};
use clawtrail_schemas::to_json;

use super::Shared;
use crate::{clock, nats, plugins};

const INTERVAL: Duration = Duration::from_secs(5);

pub(super) async fn keep_up(shared: Arc<Shared>, address: SocketAddr) {
    let link = &shared.steps.link;
    let subject = format!("{}.status", link.names.0.subject_prefix);
    loop {
        tokio::time::sleep(INTERVAL).await;
        let Status { health, standby, head, relay, live, workload, .. } = shared.status().await;
        let pulse = Pulse {
            at: clock::now(),
            host: plugins::host_name(),
            address: address.to_string(),
            build: env!("CARGO_PKG_VERSION").to_owned(),
            ready: health.ok,
            standby,
            paused: workload.as_ref().is_some_and(|it| it.paused_since.is_some()),
            head,
            relay_lag: relay.map(|relay| relay.lag),
            unresolved: workload.map(|it| it.unresolved),
            live,
        };
        nats::send_if_connected(&link.client, subject.clone(), to_json(&pulse).into()).await;
    }
}
