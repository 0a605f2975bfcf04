//! From a request's path and body to what it asks for.

use std::num::NonZeroU32;

use axum::http::StatusCode;
use clawtrail_core::{Hook, HookSession};
use clawtrail_schemas::config::{HookAction, HookMapping, HookMatch, Hooks};
use clawtrail_schemas::events::{Overrides, Wake};
use clawtrail_schemas::{AccountId, AgentId, ChannelId, Digest, ExternalId, Pattern};
use clawtrail_sdk::HttpRequest;
use serde::Deserialize;
use serde_json::Value;

use super::template::Sources;
use crate::gateway::http::Refusal;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WakeBody {
    text: String,
    mode: Option<Wake>,
    agent_id: Option<AgentId>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AgentBody {
    message: String,
    name: Option<String>,
    agent_id: Option<AgentId>,
    session_key: Option<String>,
    deliver: Option<bool>,
    channel: Option<ChannelId>,
    to: Option<ExternalId>,
    account_id: Option<AccountId>,
    model: Option<String>,
    timeout_seconds: Option<NonZeroU32>,
}

pub(super) fn read(hooks: &Hooks, path: &str, request: &HttpRequest) -> Result<Hook, Refusal> {
    // Windows tools put a byte-order mark at the start of a JSON file.
    let body = request.body().strip_prefix("\u{feff}".as_bytes()).unwrap_or(request.body());
    let body = if body.trim_ascii().is_empty() { b"{}" } else { body };
    let payload: Value =
        serde_json::from_slice(body).map_err(|error| bad(format!("{error}; send UTF-8 JSON")))?;
    let sources = Sources { path, request, payload: &payload };
    let hook = match path {
        "wake" => wake(&payload),
        "agent" => agent(&payload),
        _ => mapped(find_mapping(hooks, path, &payload)?, &sources),
    };
    let hook = hook.map_err(bad)?;
    let text = hooks.token.iter().fold(hook.text.clone(), |text, token| token.scrub(&text));
    Ok(Hook { key: key(&sources), text, ..hook })
}

/// With another body, the same key is another request.
fn key(Sources { path, request, payload }: &Sources) -> Option<Digest> {
    let header = request.headers().get("idempotency-key").map(|value| Digest::of(value.as_bytes()));
    let in_body = || match payload.get("idempotencyKey")? {
        Value::Null => None,
        Value::String(text) => Some(Digest::of(text.as_bytes())),
        other => Some(Digest::of(other.to_string().as_bytes())),
    };
    let key = header.or_else(in_body)?;
    let query = request.uri().query().unwrap_or_default();
    Some(Digest::of_parts(&[path, query, key.hex().as_str(), &payload.to_string()]))
}

fn bad(problem: String) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, format!("nothing was accepted: {problem}"))
}

fn plain(
    name: &str,
    text: String,
    agent: Option<AgentId>,
    session: HookSession,
) -> Result<Hook, String> {
    if text.trim().is_empty() {
        return Err(
            "its text is blank; send some, or the fields that the mapping's template names"
                .to_owned(),
        );
    }
    let name = name.parse().map_err(|error| format!("in its path, {error}"))?;
    let delivery = Some(Overrides::default());
    Ok(Hook { name, key: None, text, agent, session, delivery, model: None, timeout_seconds: None })
}

fn wake(payload: &Value) -> Result<Hook, String> {
    let example = r#"{"text": "The import has finished."}"#;
    let WakeBody { text, mode, agent_id } = WakeBody::deserialize(payload)
        .map_err(|error| format!("{error}; send JSON like {example}"))?;
    plain("wake", text, agent_id, HookSession::Main(mode.unwrap_or_default()))
}

fn agent(payload: &Value) -> Result<Hook, String> {
    let example = r#"{"message": "Summarise this: …"}"#;
    let body = AgentBody::deserialize(payload)
        .map_err(|error| format!("{error}; send JSON like {example}"))?;
    let session = body.session_key.map_or(HookSession::Own, HookSession::Requested);
    let mut hook = plain("agent", body.message, body.agent_id, session)?;
    if let Some(name) = body.name {
        hook.text = format!("{name}: {}", hook.text);
    }
    let AgentBody { channel, to, account_id, .. } = body;
    Ok(Hook {
        delivery: body.deliver.unwrap_or(true).then_some(Overrides {
            channel,
            to,
            account_id,
            thread_id: None,
        }),
        model: body.model,
        timeout_seconds: body.timeout_seconds.map(u32::from),
        ..hook
    })
}

fn find_mapping<'a>(
    hooks: &'a Hooks,
    path: &str,
    payload: &Value,
) -> Result<&'a HookMapping, Refusal> {
    let fits = |mapping: &&HookMapping| {
        let HookMatch { path: wanted, source } = &mapping.matches;
        wanted.as_ref().is_none_or(|wanted| wanted.trim().trim_matches('/') == path)
            && source.as_ref().is_none_or(|source| payload["source"] == **source)
    };
    hooks.mappings.iter().find(fits).filter(|_| !path.is_empty()).ok_or_else(|| {
        let problem = "nothing was accepted, because no mapping fits; use wake or agent, or add one to hooks.mappings";
        Refusal(StatusCode::NOT_FOUND, problem.to_owned())
    })
}

fn mapped(mapping: &HookMapping, sources: &Sources) -> Result<Hook, String> {
    let session = match (mapping.action, &mapping.session_key) {
        (HookAction::Wake, _) => HookSession::Main(mapping.wake_mode),
        (HookAction::Agent, None) => HookSession::Own,
        (HookAction::Agent, Some(key)) if mapping.lets_caller_choose_session() => {
            HookSession::Requested(sources.render(key))
        }
        (HookAction::Agent, Some(key)) => HookSession::Configured(sources.render(key)),
    };
    let name = mapping.id.as_ref().map_or(sources.path, ExternalId::as_str);
    let text = sources.render(mapping.template().unwrap_or_default());
    let to = mapping.to.as_ref().map(Pattern::as_str).map(|to| sources.render(to).trim().parse());
    let to = to.transpose().map_err(|error| format!("in the mapping's `to`, {error}"))?;
    let (channel, account_id) = (mapping.channel.clone(), mapping.account_id.clone());
    Ok(Hook {
        delivery: mapping.deliver.unwrap_or(true).then_some(Overrides {
            channel,
            to,
            account_id,
            thread_id: None,
        }),
        model: mapping.model.as_ref().map(ToString::to_string),
        timeout_seconds: mapping.timeout_seconds.map(u32::from),
        ..plain(name, text, mapping.agent_id.clone(), session)?
    })
}
