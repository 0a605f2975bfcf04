//! The life of a private server, shared by every clawtrail process that uses its folder.
//!
//! Three file locks carry all the state, so no kill can leave any of it stale:
//! - `alive.lock` is the server's standard input, held for as long as any part of it lives;
//! - `users.lock` is shared by the processes that use it, and the last one out stops it;
//! - `control.lock` lets one process at a time start or stop it.

use std::fs::{self, File, TryLockError};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use clawtrail_schemas::config::Secret;
use rustix::process::{Pid, Signal, kill_process};

use super::ServerError;
use crate::error::{AtPath, FileError};
use crate::settings::create_private_dir;

const POLL: Duration = Duration::from_millis(5);
/// A killed server's remains can make the first tries fail.
const START_TRIES: u32 = 4;
const START_TRY_WAIT: Duration = Duration::from_millis(250);
/// Recovery after a crash can take this long on a slow disk.
const READY_WAIT: Duration = Duration::from_secs(600);
const STOP_WAIT: Duration = Duration::from_secs(30);

/// What differs from one kind of server to another.
pub(super) trait Kind: Send + Sync + 'static {
    fn name(&self) -> &'static str;
    fn start(&self, folder: &Path, launcher: &Launcher) -> Result<Child, ServerError>;
    /// Where it answers, once it does.
    fn url_if_ready(&self, folder: &Path) -> Option<Secret>;
    /// A file that starts with its process id.
    fn pid_file(&self, folder: &Path) -> PathBuf;
    fn tidy_after_stop(&self, _folder: &Path) {}
}

pub(super) struct Private {
    folder: PathBuf,
    kind: Box<dyn Kind>,
    users: File,
}

impl Private {
    /// Starts the server, or joins the one that is running.
    pub fn open(folder: PathBuf, kind: impl Kind) -> Result<(Self, Secret), ServerError> {
        create_private_dir(&folder)?;
        let control = take_control(&folder)?;
        let users = open_lock(&folder, "users.lock")?;
        users.lock_shared().at(&folder)?;
        let private = Self { folder, kind: Box::new(kind), users };
        let url = private.run_until_ready();
        drop(control);
        Ok((private, url?))
    }

    pub fn revive(&self) -> Result<(), ServerError> {
        let _control = take_control(&self.folder)?;
        if !self.is_alive()? {
            self.run_until_ready()?;
            tracing::warn!("the private {} had stopped, and was started again", self.kind.name());
        }
        Ok(())
    }

    fn run_until_ready(&self) -> Result<Secret, ServerError> {
        let (deadline, mut tries) = (Instant::now() + READY_WAIT, 0);
        while Instant::now() < deadline {
            if let Some(alive) = self.alive_lock_if_free()? {
                if tries == START_TRIES {
                    break;
                }
                thread::sleep(START_TRY_WAIT * tries);
                tries += 1;
                let launcher = Launcher { server: self.kind.name(), alive, log: self.log_path() };
                let mut child = self.kind.start(&self.folder, &launcher)?;
                thread::spawn(move || child.wait());
            } else if let Some(url) = self.kind.url_if_ready(&self.folder) {
                return Ok(url);
            }
            thread::sleep(POLL);
        }
        Err(did_not_start(self.kind.name(), self.log_path()))
    }

    fn is_alive(&self) -> Result<bool, FileError> {
        // Closing alone would not do: a process forked at that moment would keep the lock a while.
        let freed = self.alive_lock_if_free()?.map(|alive| alive.unlock());
        Ok(freed.transpose().at(&self.folder)?.is_none())
    }

    fn alive_lock_if_free(&self) -> Result<Option<File>, FileError> {
        let alive = open_lock(&self.folder, "alive.lock")?;
        match alive.try_lock() {
            Ok(()) => Ok(Some(alive)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(&self.folder),
        }
    }

    fn stop_if_last(&self) -> Result<(), FileError> {
        let _control = take_control(&self.folder)?;
        self.users.unlock().at(&self.folder)?;
        if open_lock(&self.folder, "users.lock")?.try_lock().is_err() {
            return Ok(());
        }
        if self.is_alive()?
            && let Some(pid) = self.pid()
        {
            // Both servers take this as a request for a prompt, clean stop.
            let _ = kill_process(pid, Signal::INT);
        }
        let deadline = Instant::now() + STOP_WAIT;
        while Instant::now() < deadline {
            if !self.is_alive()? {
                self.kind.tidy_after_stop(&self.folder);
                break;
            }
            thread::sleep(POLL);
        }
        Ok(())
    }

    fn pid(&self) -> Option<Pid> {
        let text = fs::read_to_string(self.kind.pid_file(&self.folder)).ok()?;
        Pid::from_raw(text.lines().next()?.trim().parse().ok().filter(|pid| *pid > 1)?)
    }

    fn log_path(&self) -> PathBuf {
        self.folder.join("server.log")
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        if let Err(error) = self.stop_if_last() {
            tracing::warn!("the private {} was left running: {error}", self.kind.name());
        }
    }
}

/// Runs a server's programs so that they hold its `alive.lock` and write to its log.
pub(super) struct Launcher {
    server: &'static str,
    alive: File,
    log: PathBuf,
}

impl Launcher {
    pub fn spawn(&self, command: &mut Command) -> Result<Child, ServerError> {
        let log = || File::options().create(true).append(true).open(&self.log).at(&self.log);
        command
            // Our environment holds keys that a server has no use for.
            .env_clear()
            .env("LC_ALL", "C")
            .current_dir("/")
            // Ctrl-C is for us. We stop the server once we have finished with it.
            .process_group(0)
            .stdin(self.alive.try_clone().at(&self.log)?)
            .stdout(log()?)
            .stderr(log()?)
            .spawn()
            .map_err(|source| ServerError::Spawn { program: command.get_program().into(), source })
    }

    pub fn run(&self, command: &mut Command) -> Result<(), ServerError> {
        let succeeded = self.spawn(command)?.wait().is_ok_and(|status| status.success());
        if succeeded { Ok(()) } else { Err(did_not_start(self.server, self.log.clone())) }
    }
}

fn did_not_start(server: &'static str, log: PathBuf) -> ServerError {
    let text = fs::read_to_string(&log).unwrap_or_default();
    let lines: Vec<_> = text.lines().collect();
    let tail = lines[lines.len().saturating_sub(4)..].join("\n");
    ServerError::DidNotStart { server, log, tail }
}

fn take_control(folder: &Path) -> Result<File, FileError> {
    let control = open_lock(folder, "control.lock")?;
    control.lock().at(folder)?;
    Ok(control)
}

fn open_lock(folder: &Path, name: &str) -> Result<File, FileError> {
    let path = folder.join(name);
    File::options().read(true).append(true).create(true).open(&path).at(&path)
}
