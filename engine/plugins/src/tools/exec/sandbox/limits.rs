//! The settings of `sandbox.docker`, checked and with their defaults.

use clawtrail_sdk::schemas::config::Container;

use crate::tools::exec::environment::is_variable_name;

/// Each is writable, in memory, and gone when the command ends.
pub const TEMPORARY_FOLDERS: [(&str, u64); 3] =
    [("/tmp", 512 << 20), ("/var/tmp", 64 << 20), ("/run", 16 << 20)];
pub const SHARED_MEMORY_BYTES: u64 = 64 << 20;

/// Docker's own least.
const MEMORY_BYTES_MIN: u64 = 6 << 20;

pub struct Limits {
    pub network: String,
    pub memory_bytes: u64,
    pub cpus: f64,
    pub processes: u32,
}

impl Limits {
    /// The error names the setting to mend.
    pub fn of(settings: &Container) -> Result<Self, String> {
        let network = settings.network.as_deref().unwrap_or("none");
        if !is_own_network(network) {
            return Err(format!(
                "sandbox.docker.network is `{network}`, but a sandbox may not join the network of \
                 the host or of another container. Use `none`, `bridge` or a network's name."
            ));
        }
        if let Some(name) = settings.env.keys().find(|name| !is_variable_name(name)) {
            return Err(format!(
                "sandbox.docker.env has `{name}`, which cannot name a variable. Use letters, \
                 digits and underscores."
            ));
        }
        let memory_bytes =
            settings.memory.as_ref().map_or(Some(Container::MEMORY_BYTES), |size| size.bytes());
        let Some(memory_bytes) = memory_bytes.filter(|bytes| *bytes >= MEMORY_BYTES_MIN) else {
            return Err(
                "sandbox.docker.memory must be a size of `6m` or more, such as `1g`.".into()
            );
        };

        Ok(Self {
            network: network.to_owned(),
            memory_bytes,
            cpus: settings.cpus.filter(|cpus| *cpus > 0.0).unwrap_or(Container::CPUS),
            processes: settings
                .pids_limit
                .filter(|limit| *limit > 0)
                .unwrap_or(Container::PROCESSES),
        })
    }
}

/// Only a bare name passes: engines have several longer ways to spell another's network.
fn is_own_network(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_.-".contains(letter);
    !name.is_empty() && name.chars().all(is_plain) && !name.eq_ignore_ascii_case("host")
}
