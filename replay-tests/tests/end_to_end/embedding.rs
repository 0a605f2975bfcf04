//! clawtrail as a library, with plugins that it did not ship with.

use std::sync::{Arc, Mutex};

use clawtrail::client::Client;
use clawtrail::config::LoadedConfig;
use clawtrail::schemas::ToolDefinition;
use clawtrail::schemas::request::Message;
use clawtrail::schemas::rpc::{RunResult, RunState};
use clawtrail::schemas::step::{ModelError, ModelReply, ToolOutput};
use clawtrail::sdk::{ModelRequest, Provider, TokenSink, Tool, ToolInvocation, async_trait};
use clawtrail::{Gateway, Settings};
use clawtrail_replay_tests::until;
use serde_json::json;

/// Calls the tool with the message as its arguments, and answers with the result.
struct Caller;

#[async_trait]
impl Provider for Caller {
    async fn complete(
        &self,
        request: ModelRequest<'_>,
        _: TokenSink<'_>,
    ) -> Result<ModelReply, ModelError> {
        assert!(request.prompt.tools.iter().any(|tool| tool.name == "stamp"));
        Ok(match request.latest().unwrap() {
            Message::User { text, .. } => ModelReply::call("stamp", text.to_string()),
            result => ModelReply::text(result.text()),
        })
    }
}

#[derive(Clone, Default)]
struct Stamp {
    calls: Arc<Mutex<Vec<String>>>,
}

#[async_trait]
impl Tool for Stamp {
    fn definition(&self) -> ToolDefinition {
        ToolDefinition {
            name: "stamp".into(),
            description: "Stamps.".into(),
            parameters: json!({ "type": "object" }),
        }
    }

    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput {
        self.calls.lock().unwrap().push(call.arguments.to_owned());
        match call.arguments {
            "hang" => std::future::pending().await,
            "panic" => panic!("on purpose"),
            other => Ok(format!("stamped {other}")),
        }
    }
}

async fn start(settings: &Settings, stamp: &Stamp) -> (Gateway, Client) {
    let config = r#"{ models: { providers: { mine: { api: "caller" } } }, agents: { defaults: { model: "mine/any" } } }"#;
    let builder =
        Gateway::builder(settings.clone(), LoadedConfig::parse(config, |_| None).unwrap());
    let builder = builder
        .listen(([127, 0, 0, 1], 0).into())
        .provider("caller", |_| Ok(Caller))
        .tool(stamp.clone());
    let gateway = builder.start().await.unwrap();
    let client = Client::connect(&gateway.address().to_string(), gateway.token()).await.unwrap();
    (gateway, client)
}

async fn send(client: &mut Client, text: &str) {
    client
        .call::<RunResult>("agent", json!({ "message": text, "idempotencyKey": text }))
        .await
        .unwrap();
}

async fn answer(client: &mut Client, run: &str) -> String {
    match client.call::<RunResult>("agent.wait", json!({ "runId": run })).await.unwrap().status {
        RunState::Ok(reply) => reply.text.into_owned(),
        other => panic!("{other:?}"),
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_tool_of_ones_own_runs_once_even_if_it_panics_or_is_cut_off() {
    let (folder, stamp) = (tempfile::tempdir().unwrap(), Stamp::default());
    let settings = Settings::private(folder.path());
    let (gateway, mut client) = start(&settings, &stamp).await;
    for text in ["this", "panic", "hang"] {
        send(&mut client, text).await;
    }
    assert_eq!(answer(&mut client, "this").await, "stamped this");
    assert_eq!(answer(&mut client, "panic").await, "the plugin panicked");
    until("the tool to start", async || (stamp.calls.lock().unwrap().len() == 3).then_some(()))
        .await;
    drop(gateway);

    let (gateway, mut client) = start(&settings, &stamp).await;
    assert!(answer(&mut client, "hang").await.contains("outcome unknown"));
    assert_eq!(*stamp.calls.lock().unwrap(), ["this", "panic", "hang"]);
    gateway.run_until(async {}).await.unwrap();
}
