//! Spawning a subagent, for a model's tool call and for a caller's code alike.

mod rule;

pub use rule::Allowance;

use std::time::Duration;

use clawtrail_schemas::config::Attachments;
use clawtrail_schemas::events::{ModelBy, SpawnGranted, SpawnRefused, SubagentRegistered};
use clawtrail_schemas::{
    AgentId, Content, ExternalId, ModelRef, Origin, Passage, PeerKind, RunId, Seq, SessionKey,
};
use clawtrail_schemas::{Attachment, SpawnArguments, SpawnContext};
use serde_json::json;

use crate::trail::{Draft, Trail, Why};
use crate::{conversation, model};

/// A longer context is not worth copying, and the child starts without it.
const FORK_TOKENS_MAX: u32 = 100_000;
const FORK_ENTRIES_MAX: usize = 2_000;

pub(crate) struct Spawn<'a> {
    pub parent: &'a SessionKey,
    pub why: Why,
    pub origin: Origin,
    pub key: Option<ExternalId>,
    pub arguments: SpawnArguments,
}

pub(crate) struct Granted {
    pub seq: Seq,
    pub run: RunId,
    pub child: SessionKey,
}

pub(crate) struct Refused {
    /// Absent if the arguments were wrong, so that nothing was decided.
    pub seq: Option<Seq>,
    pub explanation: String,
}

pub(crate) fn spawn(
    trail: &mut Trail,
    Spawn { parent, why, origin, key, arguments }: Spawn,
) -> Result<Granted, Refused> {
    let invalid = |problem: String| Refused {
        seq: None,
        explanation: format!("Nothing was started: {problem}."),
    };
    let asked_model = check(trail, parent, &origin, &arguments).map_err(invalid)?;
    let (requester, config) = (parent.agent(), trail.config_version());
    let target = arguments
        .agent_id
        .as_deref()
        .filter(|id| !id.trim().is_empty())
        .and_then(|id| id.parse().ok());

    let (subagents, allowance) =
        (&trail.state().subagents, Allowance::of(trail.config(), &requester));
    let active = subagents.children(parent).filter(|(_, run)| run.is_active()).count() as u32;
    let request = allowance.request(
        target,
        trail.session(parent).depth(),
        active,
        subagents.spawns_for(origin.message),
    );
    if let Err(reason) = allowance.decide(&request) {
        let allowed_agent_ids = allowance.agents();
        let said = json!({ "status": "refused", "reason": reason, "error": rule::explain(reason), "allowedAgentIds": allowed_agent_ids });
        let seq = trail.emit(Draft::caused(
            parent,
            why,
            SpawnRefused { request, reason, allowed_agent_ids, config },
        ));
        return Err(Refused { seq: Some(seq), explanation: said.to_string() });
    }

    let agent = request.target_agent_id.clone().unwrap_or(requester);
    let no_model = || invalid(format!("the agent {agent} has no model"));
    let (model, model_by) =
        choose_model(trail, parent, &agent, asked_model).ok_or_else(no_model)?;
    let (run, depth) = (RunId(trail.next_id()), request.depth + 1);
    let child = SessionKey::subagent(&agent, depth, run);
    let defaults = &trail.config().agents.defaults;
    let timeout = arguments
        .run_timeout_seconds
        .filter(|seconds| *seconds > 0)
        .unwrap_or(defaults.subagents.run_timeout_seconds);
    let own_workspace =
        trail.config().agents.entries.get(&agent).and_then(|entry| entry.workspace.clone());
    let workspace = own_workspace.or_else(|| defaults.workspace.clone());
    let registered = SubagentRegistered {
        run,
        parent: parent.clone(),
        depth,
        model,
        model_by,
        deadline: (timeout > 0).then(|| trail.now + Duration::from_secs(timeout.into())),
        forked: if arguments.context == Some(SpawnContext::Fork) {
            fork(trail, parent)
        } else {
            Vec::new()
        },
        quiet: key.is_some() || arguments.expects_completion_message == Some(false),
        source: why.event(),
        origin: origin.clone(),
        above: agents_above(trail, parent, &agent),
    };

    let seq = trail.emit(Draft::caused(
        parent,
        why,
        SpawnGranted { request, child: child.clone(), key, config },
    ));
    let text = with_attachments(arguments.task, arguments.attachments.unwrap_or_default());
    trail.emit(Draft::caused(&child, seq, registered).content(Content::Task {
        text,
        label: arguments.label,
        workspace,
    }));
    if arguments.thread == Some(true) {
        conversation::bind(trail, &child, seq, &origin.reply_to);
    }
    Ok(Granted { seq, run, child })
}

fn agents_above(trail: &Trail, parent: &SessionKey, child: &AgentId) -> Vec<AgentId> {
    let all = trail.session(parent).above().iter().cloned().chain([parent.agent()]);
    all.filter(|agent| agent != child).collect()
}

/// Returns the model that was asked for, if any.
fn check(
    trail: &Trail,
    parent: &SessionKey,
    origin: &Origin,
    arguments: &SpawnArguments,
) -> Result<Option<ModelRef>, String> {
    if arguments.task.trim().is_empty() {
        return Err("`task` is blank; say what the subagent should do".to_owned());
    }
    let may_bind =
        trail.config().session.thread_bindings.enabled && origin.waiting_chat().is_some();
    // A whole group is too much for just anyone to hand over.
    let is_theirs =
        origin.owner || origin.chat == PeerKind::Direct || origin.reply_to.thread_id.is_some();
    if arguments.thread == Some(true) && !(may_bind && is_theirs) {
        return Err("this conversation cannot be bound; leave `thread` out".to_owned());
    }
    let is_other = |id: &str| !id.trim().is_empty() && id.parse() != Ok(parent.agent());
    if arguments.context == Some(SpawnContext::Fork)
        && arguments.agent_id.as_deref().is_some_and(is_other)
    {
        return Err("another agent may not read this conversation; leave `context` out".to_owned());
    }
    check_attachments(
        &trail.config().attachments(&parent.agent()),
        arguments.attachments.as_deref().unwrap_or_default(),
    )?;
    let asked = arguments.model.as_deref().filter(|model| !model.trim().is_empty());
    let unknown = || "the config names no such model; leave `model` out".to_owned();
    asked.map(|model| trail.engine.rules.find_model(model).ok_or_else(unknown)).transpose()
}

fn check_attachments(limits: &Attachments, files: &[Attachment]) -> Result<(), String> {
    let Attachments { enabled, max_files, max_file_bytes, max_total_bytes } = *limits;
    let sizes = || files.iter().map(|file| file.content.len());
    if !enabled && !files.is_empty() {
        Err("attachments are turned off; put what is needed in `task`".to_owned())
    } else if files.len() > max_files as usize
        || sizes().any(|size| size > max_file_bytes as usize)
        || sizes().sum::<usize>() > max_total_bytes as usize
    {
        Err(format!(
            "attach at most {max_files} files, of {max_file_bytes} bytes each and {max_total_bytes} in all"
        ))
    } else {
        Ok(())
    }
}

fn with_attachments(mut task: String, files: Vec<Attachment>) -> String {
    for Attachment { name, content } in files {
        task.push_str(&format!("\n\n[Attached file {name:?}]\n{content}"));
    }
    task
}

fn choose_model(
    trail: &Trail,
    parent: &SessionKey,
    agent: &AgentId,
    asked: Option<ModelRef>,
) -> Option<(ModelRef, ModelBy)> {
    let agents = &trail.config().agents;
    let of_target = agents.entries.get(agent).and_then(|entry| entry.subagents.model.as_ref());
    let is_same_agent = *agent == parent.agent();
    let candidates = [
        (asked.as_ref(), ModelBy::Argument),
        (of_target.map(|choice| &choice.primary), ModelBy::AgentSubagents),
        (
            agents.defaults.subagents.model.as_ref().map(|choice| &choice.primary),
            ModelBy::DefaultSubagents,
        ),
        (model::primary(trail, parent).filter(|_| is_same_agent), ModelBy::Parent),
        (agents.model(agent), ModelBy::TargetAgent),
    ];
    candidates.into_iter().find_map(|(model, by)| Some((model?.clone(), by)))
}

/// The parent's transcript, short of any reply whose calls are still open.
fn fork(trail: &Trail, parent: &SessionKey) -> Vec<Passage> {
    let transcript = &trail.session(parent).transcript;
    let entries = transcript.with_content().count();
    if transcript.projected_tokens(0) > FORK_TOKENS_MAX || entries > FORK_ENTRIES_MAX {
        return Vec::new();
    }
    let open =
        trail.state().lanes.turn(parent).and_then(|turn| turn.calls()).map(|calls| calls.reply);
    transcript.with_content().take_while(|passage| Some(passage.seq) != open).cloned().collect()
}
