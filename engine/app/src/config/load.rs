//! The steps from text to a typed config, each of which adds to the problems and carries on.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use clawtrail_plugins::providers::Preset;
use clawtrail_schemas::config::Secret;

use super::files::Files;
use super::problem::{ConfigError, Place, Problem};
use super::report::Report;
use super::resolve::Resolver;
use super::schema::Shape;
use super::secrets::Secrets;
use super::variables::{Lookup, Variables};
use super::{
    LoadedConfig, PresetKey, Source, deserialize, include, migrate, model_names, redaction, syntax,
};
use crate::secrets::KnownSecrets;

/// Whether these sections' references are needed depends on the plugins, or on the command.
const NEEDED_ON_DEMAND: [&str; 4] = ["channels", "models", "auth", "gateway"];

/// Fails only if no config can be made at all. Any other errors are in the result's report.
pub(super) fn load(
    text: &str,
    path: Option<&Path>,
    process: Lookup,
    files: &mut Files,
) -> Result<LoadedConfig, ConfigError> {
    let (mut problems, mut ignored) = (Vec::new(), Vec::new());
    let mut tree =
        syntax::parse(text, &path.map(Place::in_file).unwrap_or_default(), &mut problems);
    include::expand(&mut tree, path, files, &mut problems);
    // With a part unread, anything else that is said might be wrong.
    if problems.iter().any(Problem::is_error) {
        return Err(failure(problems));
    }
    tree.name_keys(String::new());
    migrate::migrate(&mut tree, &mut problems);

    // Also before the keys that are not ours are taken out: their secrets are as real.
    let mut known = KnownSecrets::default();
    redaction::gather_secrets("", &tree, &mut known);

    let folder = path.map_or(Path::new("."), include::folder_of);
    let mut variables = Variables::new(process);
    if path.is_some() {
        variables.add_dotenv(&folder.join(".env"), files, &mut problems);
    }
    if let Some(vars) = tree.get_mut("env").and_then(|env| env.take("vars")) {
        variables.add_config_vars(&vars, &mut problems);
    }
    let providers = tree.get_mut("secrets").and_then(|secrets| secrets.take("providers"));
    let secrets = Secrets { providers, folder, files };
    Resolver { variables: &variables, secrets, problems: &mut problems, ignored: &mut ignored }
        .visit(&mut tree, Shape::root());
    let needed = tree.entries().filter(|(name, _)| !NEEDED_ON_DEMAND.contains(&name.as_str()));
    problems.extend(needed.flat_map(|(_, section)| section.unresolved()));
    model_names::resolve(&mut tree, &mut problems);

    let Some(config) = deserialize::deserialize(&mut tree, &mut problems) else {
        return Err(failure(problems));
    };
    let preset_keys = preset_keys(&variables);
    redaction::gather_secrets("", &tree, &mut known);
    known.extend(&variables.into_secrets());
    Ok(LoadedConfig {
        logged: redaction::logged(&config, &tree),
        config: Arc::new(config),
        preset_keys,
        secrets: known,
        source: path.map(|path| Source { path: path.to_owned(), files: files.clone() }),
        report: Report::new(tree, problems, ignored),
    })
}

pub(super) fn failure(mut problems: Vec<Problem>) -> ConfigError {
    problems.retain(Problem::is_error);
    problems.sort();
    problems.dedup();
    ConfigError::Invalid(problems)
}

fn preset_keys(variables: &Variables) -> BTreeMap<&'static str, PresetKey> {
    let key_in = |variable: &'static String| {
        Some(PresetKey { variable, key: Secret::new(&variables.get(variable)?)? })
    };
    let key_of = |preset: &'static Preset| preset.variables.iter().find_map(key_in);
    Preset::all()
        .iter()
        .filter_map(|preset| Some((preset.name.as_str(), key_of(preset)?)))
        .collect()
}
