//! Runs a command so that nothing of it is left afterwards.
//!
//! Two small shell scripts stand around it. The outer one stays on the host and watches a
//! lifeline: a pipe that only the gateway holds open, and that the kernel closes even after
//! `kill -9`. The inner one runs where the command does, and says when it has got that far.

use std::ffi::OsString;
use std::path::PathBuf;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdin, Command};
use tokio::time::timeout;

use super::environment::{Environment, quoted};
use super::output::{Capture, Ending, Finished};
use super::view::View;

pub const SHELL: &str = "/bin/sh";

/// Carries the command's variables inwards, since arguments show in a process list.
pub const SETUP_VARIABLE: &str = "CLAWTRAIL_SETUP";

/// The last `exit` keeps this shell alive as the parent that bubblewrap dies with. The gateway
/// would not do, since there the parent is a thread.
const OUTER: &str = r#"
exec 3<&0 </dev/null
{ trap '' HUP INT TERM TTIN TTOU; read -r _ <&3; eval "$1"; kill -KILL 0; } >/dev/null 2>&1 &
shift
"$@" 3<&-
exit
"#;

/// The byte that it prints tells a sandbox's failure from the command's. Printing it fails if
/// the gateway has already let go. The last `exit` keeps the command from being a container's
/// first process, which ignores signals.
const INNER: &str = r#"
eval "$CLAWTRAIL_SETUP"
unset CLAWTRAIL_SETUP OLDPWD
printf . || exit
exec 2>&1
/bin/sh -c -- "$1"
exit
"#;

/// From this exit code up, an engine's client may have ended while its container has not.
const ENGINE_FAILURE: i32 = 125;

const REMOVAL_WAIT: Duration = Duration::from_secs(10);

/// On the host, a process that has left its group can hold the output open for ever.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(500);

pub struct Job {
    pub command: String,
    pub view: View,
    /// As the command sees it.
    pub workdir: PathBuf,
    pub environment: Environment,
    pub timeout: Duration,
}

/// How to start a shell in the place where a command is to run.
pub struct Launch {
    /// A program and its arguments, to which the shell's own arguments are added.
    pub shell: Vec<OsString>,
    /// For that program, not for the command.
    pub variables: Vec<(OsString, OsString)>,
    /// Shell text to run inside, before the command.
    pub setup: String,
    /// Shell text that ends the command from the host, where killing its group would not.
    pub removal: Option<String>,
}

impl Launch {
    pub fn on_host() -> Self {
        Self { shell: vec![SHELL.into()], variables: vec![], setup: String::new(), removal: None }
    }
}

/// An error means that the command never started, and says why.
pub async fn run(launch: Launch, job: &Job) -> Result<Finished, String> {
    let mut child = spawn(&launch, job).map_err(|error| error.to_string())?;
    let mut lifeline = Lifeline::of(&mut child, launch.removal.is_some());
    let mut stdout = child.stdout.take().expect("it is piped");
    let stderr = child.stderr.take().expect("it is piped");

    let mut has_started = false;
    let mut output = Capture::default();
    let mut complaints = Capture::default();
    let ending = {
        let read_output = async {
            has_started = stdout.read_u8().await.is_ok();
            output.fill_from(stdout).await;
        };
        let read_both = async { tokio::join!(read_output, complaints.fill_from(stderr)) };
        let mut reading = pin!(read_both);
        let mut waiting = pin!(wait(&mut child, &mut lifeline, job.timeout));
        tokio::select! {
            _ = &mut reading => waiting.await,
            ending = &mut waiting => {
                let _ = timeout(LAST_OUTPUT_WAIT, reading).await;
                ending
            }
        }
    };

    let complaints = complaints.into_text().trim().to_owned();
    if !has_started && matches!(ending, Ending::Exited(_)) {
        return Err(if complaints.is_empty() { ending.describe() } else { complaints });
    }
    Ok(Finished { output: output.into_text(), ending, complaints })
}

fn spawn(launch: &Launch, job: &Job) -> std::io::Result<Child> {
    let workdir = quoted(&job.workdir.to_string_lossy());
    let setup = format!("{}\ncd {workdir} || exit\n{}", launch.setup, job.environment.exports());
    Command::new(SHELL)
        .args(["-c", OUTER, "sh", launch.removal.as_deref().unwrap_or_default()])
        .args(&launch.shell)
        .args(["-c", INNER, "sh", &job.command])
        .env_clear()
        .envs(launch.variables.iter().cloned())
        .env(SETUP_VARIABLE, setup)
        .current_dir("/")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
}

async fn wait(child: &mut Child, lifeline: &mut Lifeline, limit: Duration) -> Ending {
    match timeout(limit, child.wait()).await {
        Ok(Ok(status)) => {
            lifeline.needs_removal &= status.code().is_none_or(|code| code >= ENGINE_FAILURE);
            lifeline.cut();
            Ending::Exited(status)
        }
        Ok(Err(error)) => Ending::Unknown(error),
        Err(_) => {
            lifeline.cut();
            let _ = timeout(REMOVAL_WAIT, child.wait()).await;
            Ending::TimedOut(limit)
        }
    }
}

struct Lifeline {
    pipe: Option<ChildStdin>,
    group: Option<Pid>,
    /// The watcher has work to do first, and then kills the group itself.
    needs_removal: bool,
}

impl Lifeline {
    fn of(child: &mut Child, needs_removal: bool) -> Self {
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Self { pipe: child.stdin.take(), group, needs_removal }
    }

    fn cut(&mut self) {
        if let Some(group) = self.group.take().filter(|_| !self.needs_removal) {
            let _ = kill_process_group(group, Signal::KILL);
        }
        self.pipe = None;
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        self.cut();
    }
}
