//! A Podman with its own settings, storage and one image, so that tests need no registry and
//! touch nobody's containers. It uses only `std`, so any test can include it with `#[path]`.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Holds busybox and nothing else.
pub const IMAGE: &str = "localhost/clawtrail-test:latest";

/// Chosen to work inside CI's own containers and small virtual machines too.
const SETTINGS: &str = r#"
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[network]
network_config_dir = "HERE/networks"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "HERE/tmp"
"#;

const STORAGE: &str = r#"
[storage]
driver = "vfs"
graphroot = "HERE/storage"
runroot = "HERE/run"
"#;

pub struct Podman {
    folder: PathBuf,
}

impl Podman {
    /// Podman wants `folder` to have a short path.
    pub fn create(folder: &Path) -> Self {
        let programs = folder.join("image/bin");
        fs::create_dir_all(&programs).unwrap();
        for (name, text) in [("containers.conf", SETTINGS), ("storage.conf", STORAGE)] {
            fs::write(folder.join(name), text.replace("HERE", folder.to_str().unwrap())).unwrap();
        }

        fs::copy("/bin/busybox", programs.join("busybox")).expect("run `scripts/needs test`");
        let names = output_of(Command::new("/bin/busybox").arg("--list"));
        for name in names.lines().filter(|name| *name != "busybox") {
            symlink("busybox", programs.join(name)).unwrap();
        }
        output_of(
            Command::new("tar").args("-cf image.tar -C image .".split(' ')).current_dir(folder),
        );

        let podman = Self { folder: folder.to_owned() };
        podman.run(&["import", folder.join("image.tar").to_str().unwrap(), IMAGE]);
        podman
    }

    /// A gateway that has these uses this Podman.
    pub fn variables(folder: &Path) -> [(OsString, OsString); 2] {
        [("CONTAINERS_CONF", "containers.conf"), ("CONTAINERS_STORAGE_CONF", "storage.conf")]
            .map(|(name, file)| (name.into(), folder.join(file).into()))
    }

    pub fn containers(&self) -> usize {
        self.run(&["ps", "--all", "--quiet"]).lines().count()
    }

    fn run(&self, arguments: &[&str]) -> String {
        output_of(&mut self.command(arguments))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("podman");
        command.args(arguments).envs(Self::variables(&self.folder));
        command
    }
}

impl Drop for Podman {
    fn drop(&mut self) {
        let _ = self.command(&["rm", "--all", "--force"]).output();
    }
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().expect("run `scripts/needs test`");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
