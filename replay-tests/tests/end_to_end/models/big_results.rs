//! Tool results that do not fit. No built-in tool gives one, so the gateway is embedded here.

use clawtrail::config::LoadedConfig;
use clawtrail::schemas::ToolDefinition;
use clawtrail::schemas::config::Secret;
use clawtrail::schemas::step::ToolOutput;
use clawtrail::sdk::{Tool, ToolInvocation, async_trait};
use clawtrail::{Gateway, Settings};
use clawtrail_replay_tests::fakes::{Answer, Chat, Protocol};
use clawtrail_replay_tests::{Site, TOKEN};
use serde_json::{Value, json};

use super::setup::{WINDOW, text, words};
use crate::rig::{Rig, count};

const FIRST_LINE: &str = "The first line.";
const LAST_LINE: &str = "The last line.";
const MARK: &str = "truncated to fit the context";

struct Dump;

#[async_trait]
impl Tool for Dump {
    fn definition(&self) -> ToolDefinition {
        ToolDefinition {
            name: "dump".into(),
            description: "Returns so many words.".into(),
            parameters: json!({ "type": "object" }),
        }
    }

    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput {
        let arguments: Value = serde_json::from_str(call.arguments).unwrap();
        let count = arguments["words"].as_u64().unwrap() as usize;
        Ok(format!("{FIRST_LINE}\n{}\n{LAST_LINE}", words(count)))
    }
}

async fn embed(site: &Site) -> Gateway {
    let variable = |name: &str| site.variables.get(name).cloned();
    let config = LoadedConfig::parse(&site.config.to_string(), variable).unwrap();
    let settings = Settings { token: Secret::new(TOKEN), ..site.settings() };
    Gateway::builder(settings, config).listen(site.address).tool(Dump).start().await.unwrap()
}

fn script(chat: &Chat) -> Answer {
    let dump = |words: u64| ("dump", json!({ "words": words }).to_string());
    match chat.last() {
        "five megabytes" => Answer::Calls(vec![dump(1_000_000)]),
        // Each takes less than a third of the window.
        "four that add up" => Answer::Calls(vec![dump(WINDOW / 4); 4]),
        _ => text("ok"),
    }
}

async fn assert_results_are_shortened(rig: &Rig) {
    let gateway = embed(&rig.site).await;
    for (peer, message, results) in [("u1", "five megabytes", 1), ("u2", "four that add up", 4)] {
        for message in ["remember me", message, "thanks"] {
            assert_eq!(rig.ask(peer, message).await, ["ok"], "{message}");
        }
        let request = rig.last_request();
        assert_eq!(request.texts("user"), ["remember me", message, "thanks"]);
        assert_eq!(request.texts("tool").len(), results);
        for result in request.texts("tool") {
            assert!(result.starts_with(FIRST_LINE) && result.contains(MARK), "{result}");
            assert!(result.contains(LAST_LINE), "{result}");
        }
    }
    assert_eq!(count(&rig.site.events().await, "compaction.started"), 0);
    gateway.run_until(async {}).await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn f25_results_that_do_not_fit_are_shortened_and_marked_and_the_history_stays() {
    for protocol in Protocol::ALL {
        let rig = Rig::with_small_window(protocol, script).await;
        assert_results_are_shortened(&rig).await;
        assert_eq!(count(&rig.site.events().await, "model.failed"), 0, "{protocol:?}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn f25_the_same_holds_when_only_the_server_knows_the_window() {
    for protocol in Protocol::ALL {
        let rig = Rig::with_chain(protocol, &["local/small"], script).await;
        rig.model_server.set_window(WINDOW);
        assert_results_are_shortened(&rig).await;
    }
}
