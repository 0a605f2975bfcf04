//! A server's process, with any that it has started.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process};

use crate::{cpu, until};

pub struct Process {
    command: Command,
    log: PathBuf,
    child: Option<Child>,
}

impl Process {
    /// Not yet started.
    pub fn new(command: Command, log: PathBuf) -> Self {
        Self { command, log, child: None }
    }

    /// Returns once `is_ready`. It is started again if the remains of the last one make it exit.
    pub async fn start(&mut self, mut is_ready: impl AsyncFnMut() -> bool) {
        let what =
            format!("{:?} to be ready; see {}", self.command.get_program(), self.log.display());
        until(&what, async || {
            if self.child.as_mut().is_none_or(|child| child.try_wait().unwrap().is_some()) {
                let log = || File::options().create(true).append(true).open(&self.log).unwrap();
                let command = self.command.stdin(Stdio::null()).stdout(log()).stderr(log());
                self.child =
                    Some(command.spawn().expect("the program is installed; run scripts/test"));
            }
            is_ready().await.then_some(())
        })
        .await
    }

    /// The parent first, so that a stopped one starts no more.
    pub fn signal(&self, signal: Signal) {
        let Some(parent) = self.child.as_ref().map(Child::id) else { return };
        send(parent, signal);
        cpu::children(parent).into_iter().for_each(|child| send(child, signal));
    }

    pub fn kill(&mut self) {
        let Some(mut child) = self.child.take() else { return };
        send(child.id(), Signal::STOP);
        cpu::children(child.id()).into_iter().for_each(|child| send(child, Signal::KILL));
        let _ = (child.kill(), child.wait());
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// It may have ended by itself meanwhile.
fn send(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal);
}

/// Postgres and PgBouncer refuse to run as root, so then the command and its folder go to their user.
pub fn hand_to_postgres(command: &mut Command, folder: &Path) {
    command.current_dir(folder);
    if geteuid().is_root() {
        let id = |flag| {
            let output = Command::new("id").args([flag, "postgres"]).output().unwrap().stdout;
            String::from_utf8(output).unwrap().trim().parse().expect("there is a user postgres")
        };
        command.uid(id("-u")).gid(id("-g"));
        assert!(
            Command::new("chown").args(["-R", "postgres:"]).arg(folder).status().unwrap().success()
        );
    }
}
