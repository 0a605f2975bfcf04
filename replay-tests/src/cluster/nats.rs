//! One NATS server with JetStream, alone or in a cluster.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use clawtrail::servers::nats_program;
use tokio::net::TcpStream;

use super::{Process, fresh_address};

pub struct Nats {
    pub address: SocketAddr,
    pub process: Process,
    folder: tempfile::TempDir,
}

impl Nats {
    /// `settings` are further lines of its config.
    pub async fn start(settings: &str) -> Self {
        let (folder, address) = (tempfile::tempdir().unwrap(), fresh_address());
        let (config, store) = (folder.path().join("server.conf"), folder.path().join("store"));
        let own = format!("listen: \"{address}\"\nserver_name: n{}\n", address.port());
        fs::write(&config, format!("{own}jetstream {{ store_dir: {store:?} }}\n{settings}"))
            .unwrap();
        let mut server = Command::new(nats_program().unwrap());
        server.arg("--config").arg(config);
        let mut this =
            Self { address, process: Process::new(server, folder.path().join("log")), folder };
        this.revive().await;
        this
    }

    pub fn url(&self) -> String {
        format!("nats://{}", self.address)
    }

    pub fn store(&self) -> PathBuf {
        self.folder.path().join("store")
    }

    pub async fn revive(&mut self) {
        let address = self.address;
        self.process.start(async || TcpStream::connect(address).await.is_ok()).await;
    }
}
