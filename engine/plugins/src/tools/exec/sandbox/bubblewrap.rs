//! The arguments for bubblewrap, which shows a command the host's programs and nothing else.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clawtrail_sdk::schemas::workspace::MOUNT;

use super::covers::Covers;
use super::limits::{Limits, SHARED_MEMORY_BYTES, TEMPORARY_FOLDERS};
use crate::tools::exec::process::{Job, Launch, SHELL};
use crate::tools::exec::view::SYSTEM_PATHS;

/// Without `--cap-drop`, a gateway that runs as root would pass its capabilities on.
const ISOLATION: &str = "--unshare-all --unshare-user --disable-userns --cap-drop ALL \
    --new-session --die-with-parent --hostname sandbox --proc /proc --dev /dev";

pub fn launch(
    program: &Path,
    job: &Job,
    covers: &Covers,
    hidden: &[PathBuf],
    limits: &Limits,
) -> Launch {
    let mut line = Line(vec![program.into()]);
    line.0.extend(ISOLATION.split(' ').map(OsString::from));
    line.show_system();
    for path in hidden {
        line.hide(path);
    }
    for (folder, bytes) in TEMPORARY_FOLDERS.into_iter().chain([("/dev/shm", SHARED_MEMORY_BYTES)])
    {
        line.add("--size", [bytes.to_string()]);
        line.add("--tmpfs", [folder]);
    }

    let bind = if covers.is_folder_writable { "--bind" } else { "--ro-bind" };
    line.add(bind, [&job.view.folder, Path::new(MOUNT)]);
    for cover in &covers.mounts {
        line.add("--ro-bind", [&cover.source, &cover.target]);
    }
    // `/proc` too, where root needs no capability to change the kernel's settings.
    for folder in ["/proc", "/dev", "/"] {
        line.add("--remount-ro", [folder]);
    }
    line.add("--", [SHELL]);
    Launch { shell: line.0, variables: Vec::new(), setup: ulimits(limits, job), removal: None }
}

/// Memory is limited as data, not as address space, of which Node.js reserves far more than it
/// uses. Dash spells the limit on processes `-p`. One fails only if it is lower already.
fn ulimits(limits: &Limits, job: &Job) -> String {
    let memory_kib = limits.memory_bytes / 1024;
    let cpu_seconds = (limits.cpus * job.timeout.as_secs_f64()).ceil() as u32;
    let processes = limits.processes;
    format!(
        "{{ ulimit -c 0; ulimit -d {memory_kib}; ulimit -t {cpu_seconds}; \
         ulimit -u {processes} || ulimit -p {processes}; }} 2>/dev/null"
    )
}

struct Line(Vec<OsString>);

impl Line {
    fn add(&mut self, option: &str, values: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.0.push(option.into());
        self.0.extend(values.into_iter().map(|value| value.as_ref().to_owned()));
    }

    fn show_system(&mut self) {
        for path in SYSTEM_PATHS.map(Path::new) {
            match path.read_link() {
                Ok(target) => self.add("--symlink", [&target, path]),
                Err(_) => self.add("--ro-bind-try", [path, path]),
            }
        }
    }

    fn hide(&mut self, path: &Path) {
        if path.is_dir() {
            self.add("--tmpfs", [path]);
            self.add("--remount-ro", [path]);
        } else {
            self.add("--ro-bind", [Path::new("/dev/null"), path]);
        }
    }
}
