//! One `llama-server`, which is killed when it is dropped.

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};

use clawtrail_replay_tests::{MODEL_KEY, until};

use crate::Options;

pub const WINDOW: u32 = 2048;

pub struct Llama {
    pub address: SocketAddr,
    process: Child,
}

impl Llama {
    /// Returns once the model is loaded.
    pub async fn start(options: &Options, name: &str) -> Self {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
        let log_path = options.output.join(format!("{name}.log"));
        let log = File::create(&log_path).unwrap();
        let process = Command::new(&options.server)
            .arg("--model")
            .arg(&options.model)
            .args(["--host", &address.ip().to_string(), "--port", &address.port().to_string()])
            .args(["--ctx-size", &WINDOW.to_string(), "--parallel", "1"])
            .args(["--jinja", "--api-key", MODEL_KEY])
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", options.server.display()));

        let mut server = Self { address, process };
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        until("llama-server to load the model", async || {
            let has_exited = server.process.try_wait().unwrap().is_some();
            assert!(!has_exited, "llama-server exited; see {}", log_path.display());
            let health = http.get(format!("http://{address}/health")).send().await.ok()?;
            health.status().is_success().then_some(())
        })
        .await;
        server
    }
}

impl Drop for Llama {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
