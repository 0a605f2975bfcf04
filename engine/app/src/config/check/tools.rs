//! `tools` and `approvals`, but for the entries of lists, which depend on the plugins.

use clawtrail_core::safety::{argument_pattern, program_pattern};
use clawtrail_schemas::ChannelId;
use clawtrail_schemas::config::{
    AllowedProgram, ApprovalChatMode, Config, Exec, ExecHost, ExecMode, Tools,
};

use super::agents::{bad_expression, check_in_roster, entry};
use super::channels::enabled_channels;
use crate::config::{Fault, Key, Report};

pub(super) fn check(config: &Config, report: &mut Report) {
    for (key, tools) in scopes(config) {
        check_scope(tools, &key, report);
        check_exec(&tools.exec, &key.join("exec"), report);
    }
    check_approvals(config, report);
}

/// The top-level `tools`, and each agent's.
pub(super) fn scopes(config: &Config) -> impl Iterator<Item = (Key, &Tools)> {
    let agents = config.agents.entries.iter();
    let own = agents.map(|(id, agent)| (entry(id).join("tools"), &agent.tools));
    own.chain([(Key::new("tools"), &config.tools)])
}

fn check_scope(tools: &Tools, key: &Key, report: &mut Report) {
    if !tools.allow.is_empty() && !tools.also_allow.is_empty() {
        let cure = "list every tool in `allow`, or use `profile` with `alsoAllow`";
        report.add(&key.join("alsoAllow"), Fault::error("it cannot stand beside `allow`", cure));
    }
    if !tools.by_provider.is_empty() {
        let fault = Fault::warning(
            "each entry's lists hold for every provider, since a turn may fall back to any",
            "move them to `allow` and `deny`, or give that model an agent of its own",
        );
        report.add(&key.join("byProvider"), fault);
    }
    if !tools.tools_by_sender.is_empty() {
        let cure =
            "move them to `allow` and `deny`, or bind those senders to an agent of their own";
        report.add(
            &key.join("toolsBySender"),
            Fault::warning("each entry's lists hold for every sender", cure),
        );
    }
    if tools.fs.workspace_only == Some(false) {
        let cure = "remove it, and keep what the agent needs in its workspace";
        let fault = Fault::warning("file tools never leave the workspace", cure);
        report.add(&key.join("fs").join("workspaceOnly"), fault);
    }
}

fn check_exec(exec: &Exec, key: &Key, report: &mut Report) {
    if exec.mode.is_some() && (exec.security.is_some() || exec.ask.is_some()) {
        let message = "it cannot stand beside `security` or `ask`, the older way to say the same";
        report.add(&key.join("mode"), Fault::error(message, "keep `mode`, or the other two"));
    }
    if exec.mode == Some(ExecMode::Auto) {
        let message = "no model reviews a command: a person is asked about any that is not listed";
        report.add(&key.join("mode"), Fault::warning(message, r#"write "ask""#));
    }
    if exec.host == Some(ExecHost::Node) {
        let message = "there are no nodes, so commands run in the sandbox";
        report.add(&key.join("host"), Fault::warning(message, r#"write "sandbox""#));
    }
    for (index, program) in exec.allowlist.iter().enumerate() {
        check_program(program, &key.join("allowlist").join(index), report);
    }
}

fn check_program(program: &AllowedProgram, key: &Key, report: &mut Report) {
    if let Err(why) = program_pattern(&program.pattern) {
        let cure = r#"write a name like "rg", or a path like "/usr/bin/*""#;
        report.add(&key.join("pattern"), Fault::error(format!("this is not a glob: {why}"), cure));
    }
    if let Some(Err(error)) = program.arg_pattern.as_deref().map(argument_pattern) {
        report.add(&key.join("argPattern"), bad_expression(&error));
    }
}

fn check_approvals(config: &Config, report: &mut Report) {
    let (chats, key) = (&config.approvals.exec, Key::new("approvals.exec"));
    if !chats.enabled {
        return;
    }
    for (index, agent) in chats.agent_filter.iter().enumerate() {
        check_in_roster(&config.agents, agent, &key.join("agentFilter").join(index), report);
    }
    if chats.mode == ApprovalChatMode::Targets && chats.targets.is_empty() {
        let fault = Fault::warning("no chat is told of a request", "list one in `targets`");
        report.add(&key.join("mode"), fault);
    }
    for (index, target) in chats.targets.iter().enumerate() {
        let channel = &target.channel;
        let is_configured = enabled_channels(config).any(|(id, _)| id == channel);
        if !is_configured && *channel != ChannelId::WEBCHAT {
            let message = format!("no request reaches it: channels.{channel} is not set up");
            let fault = Fault::warning(message, "set that channel up, or name another");
            report.add(&key.join("targets").join(index).join("channel"), fault);
        }
    }
}
