//! The arguments for Docker and Podman: one container for each command.

use std::num::NonZero;
use std::path::Path;

use clawtrail_sdk::schemas::workspace::MOUNT;
use ulid::Ulid;

use super::covers::Covers;
use super::engine::{Engine, EngineKind};
use super::limits::{Limits, SHARED_MEMORY_BYTES, TEMPORARY_FOLDERS};
use crate::tools::exec::environment::quoted;
use crate::tools::exec::process::{Job, Launch, SETUP_VARIABLE, SHELL};

/// With a log driver, endless output would fill the engine's disk.
const ISOLATION: &str = "run --rm --pull=never --read-only --cap-drop=ALL --hostname=sandbox \
    --security-opt=no-new-privileges --log-driver=none --stop-timeout=0 --no-healthcheck";

/// Docker copies these, passwords and all, from its client's settings unless they are given.
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "ftp_proxy", "all_proxy"];

pub fn launch(
    engine: &Engine,
    image: &str,
    user: &[String],
    job: &Job,
    covers: &Covers,
    limits: &Limits,
) -> Launch {
    let name = format!("clawtrail-{}", Ulid::generate());
    let mut line: Vec<String> = ISOLATION.split(' ').map(str::to_owned).collect();
    line.extend(own_options(engine.kind));
    line.extend_from_slice(user);
    line.extend(limit_options(limits));
    line.push(bind(&job.view.folder, Path::new(MOUNT), covers.is_folder_writable));
    line.extend(covers.mounts.iter().map(|cover| bind(&cover.source, &cover.target, false)));
    line.extend([
        format!("--name={name}"),
        format!("--label={}", engine.label()),
        format!("--env={SETUP_VARIABLE}"),
        format!("--workdir={MOUNT}"),
        format!("--entrypoint={SHELL}"),
        "--".to_owned(),
        image.to_owned(),
    ]);

    let program = engine.program.clone().into_os_string();
    Launch {
        shell: [program].into_iter().chain(line.into_iter().map(Into::into)).collect(),
        variables: engine.variables.clone(),
        setup: String::new(),
        removal: Some(removal(&engine.program, &name)),
    }
}

fn own_options(kind: EngineKind) -> Vec<String> {
    match kind {
        EngineKind::Podman => vec!["--http-proxy=false".into(), "--read-only-tmpfs=false".into()],
        EngineKind::Docker => (PROXY_VARIABLES.into_iter())
            .flat_map(|name| [format!("--env={name}="), format!("--env={}=", name.to_uppercase())])
            .collect(),
    }
}

fn limit_options(limits: &Limits) -> Vec<String> {
    // Docker refuses a limit above the number that there are.
    let cpus_present = std::thread::available_parallelism().map_or(1, NonZero::get);
    let mut options = vec![
        format!("--network={}", limits.network),
        format!("--memory={}", limits.memory_bytes),
        format!("--memory-swap={}", limits.memory_bytes),
        format!("--cpus={}", limits.cpus.min(cpus_present as f64)),
        format!("--pids-limit={}", limits.processes),
        format!("--shm-size={SHARED_MEMORY_BYTES}"),
    ];
    let tmpfs = |(folder, bytes)| format!("--tmpfs={folder}:rw,exec,mode=1777,size={bytes}");
    options.extend(TEMPORARY_FOLDERS.map(tmpfs));
    options
}

/// The option is a line of CSV, in which a comma in a path would start a field.
fn bind(source: &Path, target: &Path, is_writable: bool) -> String {
    let field = |path: &Path| path.to_string_lossy().replace('"', "\"\"");
    let access = if is_writable { "" } else { ",readonly" };
    format!("--mount=type=bind,\"source={}\",\"target={}\"{access}", field(source), field(target))
}

/// A container outlives its client. While the client lives it may be about to make one, so the
/// last removal comes after the shell that waits for the client has gone.
fn removal(program: &Path, name: &str) -> String {
    let remove = format!("{} rm --force --volumes {name}", quoted(&program.to_string_lossy()));
    format!(
        "tries=0; while [ $((tries += 1)) -le 30 ] && kill -0 $$; do {remove}; sleep 1; done; {remove}"
    )
}
