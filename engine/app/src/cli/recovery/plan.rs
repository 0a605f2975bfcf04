//! What a start would do: the writer's own first round, decided and thrown away.

use std::time::Duration;

use clawtrail_core::{Command, Engine, Operation, Start};
use clawtrail_schemas::events::LiveWork;
use clawtrail_schemas::rpc::EventSummary;
use clawtrail_schemas::{Event, Seq, TokenName};
use serde::Serialize;

use crate::cli::context::Context;
use crate::describe;
use crate::log::{Log, Rebuilt};
use crate::plugins::Catalog;
use crate::reload::InForce;
use crate::servers::Server;
use crate::{Error, clock, relay};

const STREAM_WAIT: Duration = Duration::from_secs(3);

#[derive(Serialize)]
pub(super) struct Plan {
    head: Seq,
    found: LiveWork,
    /// A gateway is running, so this is as if it crashed now.
    running: bool,
    /// The events that it would record. Their positions are not yet taken.
    start: Vec<EventSummary>,
    /// Set if it would stay paused: what `resume` would then record.
    #[serde(skip_serializing_if = "Option::is_none")]
    resume: Option<Vec<EventSummary>>,
}

impl Plan {
    pub async fn make(context: &Context, log: &Log) -> Result<Self, Error> {
        let (settings, catalog) = (&context.settings, Catalog::built_in(&context.settings));
        let rules = InForce::set_up(&catalog, context.config()?, &settings.state_dir)?.rules();
        let nats = &rules.config().clawtrail.nats;
        let server = Server::nats(settings, nats).await?;
        let restored = relay::find_restore(server.url(), nats, log, STREAM_WAIT).await;
        let Rebuilt { state, snapshot: base } = log.rebuild().await?;
        let (head, found, running) = (state.head, state.live_work(), log.has_writer().await?);

        let mut engine = Engine::new(rules, state);
        let start = Command::Start(Start { base, restored, ..Start::default() });
        let resume = Command::Operate(TokenName::OPERATOR, Operation::Resume);
        // One batch, since what the start records is not there to be read back.
        let cold = log.read_cold(&engine.needs(&[start.clone(), resume.clone()])).await?;
        let decided = engine.decide(vec![start, resume], cold, clock::moment(clock::now()));
        let records = decided.entries.iter().map(|entry| &entry.record);
        let records: Vec<_> =
            records.filter(|it| !matches!(it.event, Event::GatewayStarted(_))).collect();
        let mut parts = records.split(|record| matches!(record.event, Event::GatewayResumed(_)));
        let mut part =
            || parts.next().map(|part| part.iter().copied().map(describe::summary).collect());
        Ok(Self { head, found, running, start: part().unwrap_or_default(), resume: part() })
    }

    pub fn lines(&self) -> Vec<String> {
        let line = |when: &str, EventSummary { session, summary, .. }: &EventSummary| {
            let session = session.as_ref().map(|key| format!("{key}: ")).unwrap_or_default();
            format!("{when:<9} {session}{summary}")
        };
        let mut lines =
            vec![format!("found     {}, at event {}", describe::live_work(&self.found), self.head)];
        lines
            .extend(self.running.then(|| {
                "note      a gateway is running; this is as if it crashed now".to_owned()
            }));
        lines.extend(self.start.iter().map(|event| line("at start", event)));
        lines.extend(self.resume.iter().flatten().map(|event| line("on resume", event)));
        lines
    }
}
