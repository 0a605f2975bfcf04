//! What a standby on another machine needs that is not in Postgres.

use super::Check;
use crate::cli::context::Context;
use crate::config::LoadedConfig;
use crate::key_store::StoredKeys;
use crate::workspace::Workspaces;

pub(super) fn check(
    context: &Context,
    loaded: &LoadedConfig,
    stored: Option<&StoredKeys>,
) -> Check {
    let (settings, config) = (&context.settings, &loaded.config);
    let state = &settings.state_dir;
    let mut needs = Vec::new();
    if settings.database_url.is_none() || settings.nats_url.is_none() {
        needs.push(
            "servers that both can reach, in CLAWTRAIL_DATABASE_URL and CLAWTRAIL_NATS_URL"
                .to_owned(),
        );
    }
    let files =
        loaded.source.iter().flat_map(|source| source.files.paths()).filter(|it| it.exists());
    let files: Vec<_> = files.map(|path| path.display().to_string()).collect();
    needs.push(format!("the config and the variables that it names: {}", files.join(", ")));
    let mut presets: Vec<_> = loaded.preset_keys.values().map(|it| it.variable).collect();
    presets.sort_unstable();
    needs.extend((!presets.is_empty()).then(|| format!("the keys in {}", presets.join(", "))));
    if stored.is_some_and(|stored| !stored.profiles.is_empty()) {
        needs.push(format!("the stored keys: {}", state.keys().display()));
    }
    match (&settings.token, &config.gateway.auth.token) {
        (Some(_), _) => needs.push("the same CLAWTRAIL_TOKEN".to_owned()),
        (None, None) => {
            needs.push(format!("the gateway's token: {}", state.token_file().display()))
        }
        (None, Some(_)) => {}
    }
    let key = settings.signing_key();
    needs.push(format!("the signing key, or it signs with a new one: {}", key.display()));
    let workspaces = Workspaces::read(loaded, state);
    let folders = workspaces
        .by_agent()
        .map(|(agent, folder, _)| format!("the workspace of {agent}: {}", folder.display()));
    needs.extend(folders);
    let detail = format!("on another machine it would need:\n- {}", needs.join("\n- "));
    Check { check: "standby", ok: true, warning: false, detail }
}
