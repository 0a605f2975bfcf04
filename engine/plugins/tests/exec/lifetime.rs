//! However a command ends, nothing of it is left.

use std::path::Path;
use std::process::{Child, Command, Stdio};

use clawtrail_plugins::tools::Exec;
use clawtrail_sdk::Tool;
use clawtrail_sdk::schemas::Place;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use crate::podman::Podman;
use crate::rig::{Rig, in_each, processes, until};

in_each!([host, bubblewrap, podman]:
    children_end_with_the_command,
    nothing_outlives_the_timeout,
    nothing_outlives_a_dropped_future,
    nothing_outlives_a_killed_gateway,
);

/// Two children that a test can tell from all other processes.
struct Sleepers {
    sleep: String,
    command: String,
}

impl Sleepers {
    fn new(rig: &Rig) -> Self {
        let sleep = format!("sleep 120.{}", rand::random::<u32>());
        // On the host, a process that leaves its group is out of reach.
        let detach = if rig.place == Place::Host { "" } else { "setsid" };
        let children = format!("trap '' TERM HUP; {sleep} & {detach} {sleep} &");
        Self { command: format!("{children} until [ -e done ]; do sleep 0.05; done"), sleep }
    }

    fn count(&self) -> usize {
        processes().iter().filter(|(_, line)| *line == self.sleep).count()
    }

    async fn started(&self) {
        until("both children run", || self.count() == 2).await;
    }

    async fn gone(&self, rig: &Rig) {
        let is_ours = |(_, line): &(i32, String)| line.contains(&self.sleep);
        until("no process is left", || !processes().iter().any(is_ours)).await;
        assert_eq!(rig.podman.as_ref().map_or(0, Podman::containers), 0);
    }
}

async fn children_end_with_the_command(rig: Rig) {
    let sleepers = Sleepers::new(&rig);
    let (result, ()) = tokio::join!(rig.run(&sleepers.command), async {
        sleepers.started().await;
        rig.write("done", "");
    });
    result.unwrap();
    sleepers.gone(&rig).await;
}

async fn nothing_outlives_the_timeout(rig: Rig) {
    let sleepers = Sleepers::new(&rig);
    let command = format!("echo begun; {}", sleepers.command);
    // On a busy machine the first timeouts may come before the command has begun.
    for timeout in [0.05, 0.5, 2.0, 8.0] {
        let result = rig.run_with(json!({ "command": command, "timeout": timeout })).await;
        let text = result.unwrap_err().text;
        assert!(text.contains("timed out"), "{text}");
        sleepers.gone(&rig).await;
        if text.starts_with("begun\n") {
            return;
        }
    }
    panic!("the command never began");
}

async fn nothing_outlives_a_dropped_future(rig: Rig) {
    let sleepers = Sleepers::new(&rig);
    tokio::select! {
        result = rig.run(&sleepers.command) => panic!("it ended by itself: {result:?}"),
        () = sleepers.started() => {}
    }
    sleepers.gone(&rig).await;
}

async fn nothing_outlives_a_killed_gateway(rig: Rig) {
    let sleepers = Sleepers::new(&rig);
    let gateway = Gateway::start(&rig, &sleepers.command);
    sleepers.started().await;
    drop(gateway);
    sleepers.gone(&rig).await;
}

#[tokio::test]
async fn recovery_removes_the_containers_of_this_gateway_alone() {
    let rig = Rig::podman();
    let group_file = rig.root.join("group");
    let note_group = format!("[ $1 = run ] && echo $PPID >{}", group_file.display());
    rig.install_script("podman", &format!("{note_group}\nexec podman \"$@\""));
    let sleepers = Sleepers::new(&rig);
    let gateway = Gateway::start(&rig, &sleepers.command);
    sleepers.started().await;

    // As when a service manager kills the watcher along with the gateway.
    let group = std::fs::read_to_string(group_file).unwrap().trim().parse().unwrap();
    kill_process_group(Pid::from_raw(group).unwrap(), Signal::KILL).unwrap();
    drop(gateway);

    let path = ("PATH".into(), rig.root.join("programs").into());
    let variables = Podman::variables(&rig.root).into_iter().chain([path]);
    let other = Exec::with_variables(rig.root.join("other"), variables);
    other.sandbox_for(rig.bounds.sandbox.as_ref().unwrap()).await.unwrap();
    other.recover().await;
    assert_eq!(sleepers.count(), 2);

    rig.exec.recover().await;
    sleepers.gone(&rig).await;
}

/// This test program, run again as a process that is killed when this is dropped.
struct Gateway(Child);

const ORDERS: &str = "CLAWTRAIL_TEST_ORDERS";

impl Gateway {
    fn start(rig: &Rig, command: &str) -> Self {
        let mut program = Command::new(std::env::current_exe().unwrap());
        program.args(["--ignored", "act_as_a_gateway"]).stdout(Stdio::null());
        Self(
            program.env(ORDERS, json!([rig.root, rig.place, command]).to_string()).spawn().unwrap(),
        )
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[tokio::test]
#[ignore = "not a test: other tests start it in order to kill it"]
async fn act_as_a_gateway() {
    let Ok(orders) = std::env::var(ORDERS) else { return };
    let (root, place, command): (String, Place, String) = serde_json::from_str(&orders).unwrap();
    Rig::at(Path::new(&root), place).run(&command).await.unwrap();
}
