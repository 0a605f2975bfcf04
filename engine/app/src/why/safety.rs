//! Which settings lie behind a verdict on a tool call, and which a new config has changed.

use clawtrail_schemas::events::{MessageReceived, PolicyLayer, SafetyRule, ToolVerdict};
use clawtrail_schemas::rpc::Setting;
use clawtrail_schemas::{AgentId, Event, ExternalId, Record};
use serde_json::Value;

use super::settings::{as_set, setting};

const LISTS: [&str; 5] =
    ["tools.profile", "tools.alsoAllow", "tools.allow", "tools.deny", "tools.byProvider"];
const EXEC_MODE: [&str; 3] = ["tools.exec.mode", "tools.exec.security", "tools.exec.ask"];
const ALLOWLIST: [&str; 2] = ["tools.exec.allowlist", "tools.exec.safeBins"];
const SANDBOX: [&str; 3] = ["sandbox.mode", "sandbox.backend", "tools.exec.host"];

pub(super) fn verdict(record: &Record) -> Option<&ToolVerdict> {
    match &record.event {
        Event::ToolStarted(started) => Some(&started.verdict),
        Event::ToolRefused(refused) => Some(&refused.verdict),
        Event::ToolFinished(finished) => finished.granted.as_ref().map(|it| &it.verdict),
        Event::ApprovalRequested(requested) => Some(&requested.verdict),
        _ => None,
    }
}

/// `message` is the one that set the work off, if it is known.
pub(super) fn behind(
    record: &Record,
    verdict: &ToolVerdict,
    message: Option<&MessageReceived>,
    config: &Value,
) -> Vec<Setting> {
    let agents = match verdict.layer {
        Some(PolicyLayer::Parent) => verdict.given.above.clone(),
        _ => Vec::from_iter(record.agent()),
    };
    let scopes = Scopes { config, agents };
    let owners = || vec![setting(config, &["commands", "ownerAllowFrom"])];
    let mut rules = match verdict.rule {
        SafetyRule::Permitted | SafetyRule::InsideWorkspace => scopes.written(&LISTS),
        SafetyRule::OwnerOnly | SafetyRule::OwnersFile => owners(),
        SafetyRule::NotInProfile => scopes.written(&["tools.profile", "tools.alsoAllow"]),
        SafetyRule::DenyList => scopes.lists(verdict.layer, "deny", message),
        SafetyRule::NotInAllowList => scopes.lists(verdict.layer, "allow", message),
        SafetyRule::OutsideWorkspace => scopes.or_unset(&["workspace"]),
        SafetyRule::ReadOnly => scopes.or_unset(&["sandbox.workspaceAccess"]),
        SafetyRule::ExecDenied | SafetyRule::ExecFull | SafetyRule::AlwaysAsk => {
            scopes.or_unset(&EXEC_MODE)
        }
        SafetyRule::Listed | SafetyRule::NotListed => {
            [scopes.or_unset(&EXEC_MODE), scopes.or_unset(&ALLOWLIST)].concat()
        }
        SafetyRule::Expired => vec![setting(config, &["clawtrail", "approvalExpirySeconds"])],
        SafetyRule::NoSandbox => scopes.or_unset(&SANDBOX),
        // A person decided these, or no setting can change them.
        SafetyRule::AllowedOnce
        | SafetyRule::AllowedAlways
        | SafetyRule::Denied
        | SafetyRule::Revoked
        | SafetyRule::Changed
        | SafetyRule::GatewayFile
        | SafetyRule::UnknownAgent => Vec::new(),
    };
    if matches!(&record.event, Event::ToolStarted(started) if started.place.is_some()) {
        rules.extend(scopes.written(&SANDBOX));
    }
    rules
}

/// The keys that a `policy.changed` names, as this config has them.
pub(super) fn named(keys: &[String], config: &Value) -> Vec<Setting> {
    let with_value =
        |key: &String| Setting { path: key.clone(), value: find(config, key).and_then(as_set) };
    keys.iter().map(with_value).collect()
}

/// A name in the path, such as a group's id, may itself hold dots.
fn find<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    value.as_object()?.iter().find_map(|(name, inner)| match path.strip_prefix(name.as_str())? {
        "" => Some(inner),
        rest => find(inner, rest.strip_prefix('.')?),
    })
}

/// The places where a key can stand: in each of these agents, and for all.
struct Scopes<'a> {
    config: &'a Value,
    agents: Vec<AgentId>,
}

impl Scopes<'_> {
    fn written(&self, keys: &[&str]) -> Vec<Setting> {
        let everywhere = |key: &&str| {
            let own = self.agents.iter().map(|agent| format!("agents.entries.{agent}.{key}"));
            Vec::from_iter(own.chain([for_all(key)]))
        };
        self.at(keys.iter().flat_map(everywhere).collect())
    }

    /// That none of them is set is the reason too, and the first is the one to set.
    fn or_unset(&self, keys: &[&str]) -> Vec<Setting> {
        match (self.written(keys), keys.first()) {
            (none, Some(key)) if none.is_empty() => {
                vec![Setting { path: for_all(key), value: None }]
            }
            (written, _) => written,
        }
    }

    fn lists(
        &self,
        layer: Option<PolicyLayer>,
        list: &str,
        message: Option<&MessageReceived>,
    ) -> Vec<Setting> {
        let [own, sandboxed, of_subagents] =
            ["tools", "tools.sandbox.tools", "tools.subagents.tools"]
                .map(|it| format!("{it}.{list}"));
        let (own, by_provider) = (own.as_str(), "tools.byProvider");
        match layer {
            Some(PolicyLayer::Global) => self.at(vec![own.to_owned(), by_provider.to_owned()]),
            Some(PolicyLayer::Agent) => {
                let mut written = self.written(&[own, by_provider]);
                written.retain(|setting| setting.path.starts_with("agents."));
                written
            }
            Some(PolicyLayer::Sandbox) => self.written(&[&sandboxed]),
            Some(PolicyLayer::Subagent) => self.written(&[&of_subagents]),
            Some(PolicyLayer::Group) => self.at(message.map(group_paths).unwrap_or_default()),
            Some(PolicyLayer::Parent) | None => {
                self.written(&[own, by_provider, &sandboxed, &of_subagents])
            }
        }
    }

    /// A logged config spells out every list, and only `safeBins` means something when empty.
    fn at(&self, paths: Vec<String>) -> Vec<Setting> {
        let mut settings = named(&paths, self.config);
        settings.retain(|Setting { path, value }| match value {
            Some(Value::Array(items)) => !items.is_empty() || path.ends_with("safeBins"),
            Some(Value::Object(keys)) => !keys.is_empty(),
            other => other.is_some(),
        });
        settings
    }
}

fn for_all(key: &str) -> String {
    if key.starts_with("tools.") { key.to_owned() } else { format!("agents.defaults.{key}") }
}

fn group_paths(message: &MessageReceived) -> Vec<String> {
    let (channel, within) = (format!("channels.{}", message.channel), message.within());
    let chats = [Some(message.reply_to().to), within.parent, Some(ExternalId::ANY)];
    let chats_in =
        |map: &str| Vec::from_iter(chats.iter().flatten().map(|id| format!("{map}.{id}")));

    let mut groups = [chats_in("groups"), chats_in("channels")].concat();
    for guild in within.guild.into_iter().flat_map(|id| [id, ExternalId::ANY]) {
        groups.extend(chats_in(&format!("guilds.{guild}.channels")));
        groups.push(format!("guilds.{guild}"));
    }
    let mut paths = Vec::new();
    for place in [format!("{channel}.accounts.{}", message.account_id), channel] {
        for group in &groups {
            let keys = ["topics", "tools", "toolsBySender"];
            paths.extend(keys.map(|key| format!("{place}.{group}.{key}")));
        }
    }
    paths
}
