//! One installation: a state directory, a config, and the `clawtrail` processes that use them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use async_nats::ConnectOptions;
use clawtrail::Settings;
use clawtrail::client::Client;
use clawtrail::log::{Filter, Log, Stored};
use clawtrail::schemas::config::{Nats, Secret};
use clawtrail::schemas::events::LiveWork;
use clawtrail::schemas::rpc::Status;
use clawtrail::servers::{Server, open_log};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::cluster::fresh_address;
use crate::{PATIENCE, template, until};

pub const TOKEN: &str = "gateway-token-8f3a";
pub const HOOK_TOKEN: &str = "hook-token-51c9";
pub const MODEL_KEY: &str = "sk-model-key-77d2";

pub struct Site {
    /// It stays the same across restarts, and no other site has it.
    pub address: SocketAddr,
    /// Written out at each start.
    pub config: Value,
    pub variables: BTreeMap<&'static str, String>,
    pub http: reqwest::Client,
    gateway: Option<Child>,
    folder: tempfile::TempDir,
}

/// How a command ended.
#[derive(Debug)]
pub struct Said {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Site {
    /// With the `scripted` provider and no channel.
    pub fn scripted(model: &str) -> Self {
        let variables =
            [("CLAWTRAIL_TOKEN", TOKEN), ("HOOK_TOKEN", HOOK_TOKEN), ("KEY", MODEL_KEY)];
        let limits = json!({ "maxConcurrent": 1024 });
        let defaults = json!({ "model": format!("scripted/{model}"), "maxConcurrent": 1024, "subagents": limits });
        Self {
            address: fresh_address(),
            config: json!({ "agents": { "defaults": defaults } }),
            variables: variables.map(|(name, value)| (name, value.to_owned())).into(),
            http: reqwest::Client::builder().no_proxy().timeout(PATIENCE).build().unwrap(),
            gateway: None,
            folder: tempfile::tempdir().unwrap(),
        }
    }

    /// With a model server, and the webhook channel open to all.
    pub fn wired(model: SocketAddr, receiver: SocketAddr) -> Self {
        let mut site = Self::scripted("echo");
        site.config["agents"]["defaults"]["model"] = "local/small".into();
        site.config["models"]["providers"]["local"] = json!({
            "baseUrl": format!("http://{model}/v1"), "api": "openai-completions", "apiKey": "${KEY}",
            "models": [{ "id": "small", "contextWindow": 32000 }],
        });
        site.config["channels"]["webhook"] = json!({
            "token": "${HOOK_TOKEN}", "deliverTo": format!("http://{receiver}/out"),
            "dmPolicy": "open", "allowFrom": ["*"],
        });
        site
    }

    pub fn state_dir(&self) -> PathBuf {
        self.folder.path().join("state")
    }

    pub fn settings(&self) -> Settings {
        let url = |name| Secret::new(self.variables.get(name)?);
        Settings {
            database_url: url("CLAWTRAIL_DATABASE_URL"),
            nats_url: url("CLAWTRAIL_NATS_URL"),
            ..Settings::private(self.state_dir())
        }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let config = self.folder.path().join("config.json5");
        fs::write(&config, self.config.to_string()).unwrap();
        let is_inherited =
            |name: &str| matches!(name, "PATH" | "CLAWTRAIL_POSTGRES" | "CLAWTRAIL_NATS_SERVER");
        let mut command = Command::new(binary());
        command.env_clear().envs(std::env::vars().filter(|(name, _)| is_inherited(name)));
        command.env("CLAWTRAIL_STATE_DIR", self.state_dir()).env("CLAWTRAIL_CONFIG", config);
        // So that no test reaches this machine's own Docker.
        command.env("DOCKER_HOST", format!("unix://{}/no-docker", self.folder.path().display()));
        command.envs(&self.variables).args(arguments).stdin(Stdio::null());
        command
    }

    pub async fn run(&self, arguments: &[&str]) -> Said {
        self.run_with_input(arguments, "").await
    }

    pub async fn run_with_input(&self, arguments: &[&str], input: &str) -> Said {
        let mut command = tokio::process::Command::from(self.command(arguments));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        let output = tokio::time::timeout(PATIENCE, child.wait_with_output()).await;
        let output = output.unwrap_or_else(|_| panic!("{arguments:?} did not end")).unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Said {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    /// The same config and variables, as on another machine.
    pub fn twin(&self) -> Self {
        let mut twin = Self::scripted("echo");
        (twin.config, twin.variables) = (self.config.clone(), self.variables.clone());
        twin
    }

    /// As on another machine: it has a workspace of its own, and no way to Postgres.
    pub fn runner(&self, flags: &[&str]) -> Self {
        let mut runner = self.twin();
        runner.variables.insert("CLAWTRAIL_NATS_URL", self.nats_url());
        runner.variables.insert("CLAWTRAIL_POSTGRES", "/no/such/program".into());
        runner.launch(&[&["runner"], flags].concat());
        runner
    }

    pub fn nats_url(&self) -> String {
        let private = || fs::read_to_string(self.state_dir().join("nats/url")).unwrap();
        self.variables.get("CLAWTRAIL_NATS_URL").cloned().unwrap_or_else(private)
    }

    pub async fn jetstream(&self) -> async_nats::jetstream::Context {
        let server: async_nats::ServerAddr = self.nats_url().parse().unwrap();
        let options = server.username().map(|token| ConnectOptions::with_token(token.to_owned()));
        async_nats::jetstream::new(options.unwrap_or_default().connect(server).await.unwrap())
    }

    /// Returns once the gateway is ready.
    pub async fn start(&mut self) {
        if !self.variables.contains_key("CLAWTRAIL_DATABASE_URL") {
            template::copy_into(&self.settings().state_dir.postgres());
        }
        self.launch_gateway(&[]);
        self.wait_until_ready().await;
    }

    pub fn launch_gateway(&mut self, flags: &[&str]) {
        self.launch(&[&["serve", "--listen", &self.address.to_string()], flags].concat());
    }

    /// A gateway or a runner, of which a site has one at a time.
    pub fn launch(&mut self, arguments: &[&str]) {
        let log = File::options().create(true).append(true).open(self.process_log_path()).unwrap();
        self.gateway = Some(self.command(arguments).stderr(log).spawn().unwrap());
    }

    pub async fn wait_until_ready(&mut self) {
        until("the gateway to be ready", async || {
            assert!(self.exit_code().is_none(), "the gateway exited:\n{}", self.process_log());
            self.is_ready().await.then_some(())
        })
        .await;
    }

    pub fn signal(&self, which: Signal) {
        signal(self.pid(), which);
    }

    pub async fn is_ready(&self) -> bool {
        self.http
            .get(self.url("/readyz"))
            .send()
            .await
            .is_ok_and(|response| response.status() == 200)
    }

    pub fn pid(&self) -> u32 {
        self.gateway.as_ref().unwrap().id()
    }

    /// `Some` once the gateway has exited by itself.
    pub fn exit_code(&mut self) -> Option<i32> {
        self.gateway.as_mut()?.try_wait().unwrap().map(|status| status.code().unwrap_or(-1))
    }

    pub fn kill(&mut self) {
        if let Some(mut gateway) = self.gateway.take() {
            gateway.kill().unwrap();
            gateway.wait().unwrap();
        }
    }

    /// SIGTERM, which must end in a clean exit.
    pub async fn stop(&mut self) {
        signal(self.pid(), Signal::TERM);
        let code = until("the gateway to stop", async || self.exit_code()).await;
        assert_eq!(code, 0, "{}", self.process_log());
        self.gateway = None;
    }

    /// The private Postgres and NATS, where they are running.
    pub fn server_pids(&self) -> [Option<u32>; 2] {
        ["postgres/data/postmaster.pid", "nats/server.pid"].map(|file| {
            let pid = fs::read_to_string(self.state_dir().join(file))
                .ok()?
                .lines()
                .next()?
                .parse()
                .ok()?;
            let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
            (!status.contains("(zombie)")).then_some(pid)
        })
    }

    pub fn signal_server(&self, index: usize, which: Signal) {
        signal(self.server_pids()[index].expect("the server is running"), which);
    }

    pub fn process_log(&self) -> String {
        fs::read_to_string(self.process_log_path()).unwrap_or_default()
    }

    fn process_log_path(&self) -> PathBuf {
        self.folder.path().join("gateway.log")
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub async fn rpc(&self) -> Client {
        Client::connect(&self.address.to_string(), &Secret::new(TOKEN).unwrap()).await.unwrap()
    }

    pub async fn status(&self) -> Status {
        self.rpc().await.call("status", ()).await.unwrap()
    }

    /// Returns once no work is live and the stream has every event.
    pub async fn settle(&self) -> Status {
        let is_settled = |status: &Status| {
            status.live == Some(LiveWork::default())
                && status.relay.as_ref().is_some_and(|relay| relay.lag == 0)
        };
        until("all work to end", async || Some(self.status().await).filter(is_settled)).await
    }

    /// Keep the server for as long as the log is used.
    pub async fn log(&self) -> (Log, Server) {
        open_log(&self.settings()).await.unwrap()
    }

    pub async fn events(&self) -> Vec<Stored> {
        let ((log, _server), mut all, mut events) =
            (self.log().await, Filter::default(), Vec::new());
        while let Some(page) = log.next_page(&mut all).await.unwrap() {
            events.extend(page);
        }
        log.close().await;
        events
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("The gateway's log:\n{}", self.process_log());
        }
        // Being the last to use a private server is what stops it.
        let (settings, [postgres, nats]) =
            (Settings::private(self.state_dir()), self.server_pids());
        let stop_servers = async move {
            if postgres.is_some() {
                drop(Server::postgres(&settings).await);
            }
            if nats.is_some() {
                drop(Server::nats(&settings, &Nats::default()).await);
            }
        };
        crate::block_on(stop_servers);
    }
}

fn signal(pid: u32, which: Signal) {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), which).unwrap();
}

/// One of `engine/app/examples`, as built.
pub fn example(name: &str) -> PathBuf {
    binary().with_file_name("examples").join(name)
}

/// Cargo puts it beside the benchmark, and one folder above the tests.
pub fn binary() -> PathBuf {
    if let Some(chosen) = std::env::var_os("CLAWTRAIL_BINARY") {
        return chosen.into();
    }
    let this = std::env::current_exe().unwrap();
    let beside = |folder: &Path| Some(folder.join("clawtrail")).filter(|path| path.is_file());
    this.ancestors()
        .skip(1)
        .take(2)
        .find_map(beside)
        .expect("clawtrail is not built; run scripts/test")
}
