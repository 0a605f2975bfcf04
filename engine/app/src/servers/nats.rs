//! The private NATS. It listens on loopback behind a token, and the file `url` holds both.

use std::fs;
use std::net::{Ipv4Addr, TcpStream};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use clawtrail_schemas::config::Secret;
use serde_json::json;

use super::ServerError;
use super::private::{Kind, Launcher};
use super::program::Program;
use crate::settings::{random_hex, write_private};

const PROGRAM: Program = Program {
    name: "nats-server",
    package: "nats-server",
    path_variable: "CLAWTRAIL_NATS_SERVER",
    url_variable: "CLAWTRAIL_NATS_URL",
};
/// Below the range that the system hands to outgoing connections, so a chosen port stays free.
const PORTS: std::ops::Range<u16> = 20_000..32_000;

pub(super) struct PrivateNats {
    pub port: Option<NonZeroU16>,
}

pub fn program() -> Result<PathBuf, ServerError> {
    // Debian puts it where an ordinary user's path does not reach.
    PROGRAM.find(vec!["/usr/sbin".into()])?.into_iter().next().ok_or_else(|| PROGRAM.missing())
}

impl Kind for PrivateNats {
    fn name(&self) -> &'static str {
        "NATS"
    }

    fn start(&self, folder: &Path, launcher: &Launcher) -> Result<Child, ServerError> {
        let program = program()?;
        let (token, last_port) = last_address(folder).unzip();
        let (token, port) = (token.unwrap_or_else(random_hex), self.choose_port(last_port)?);
        let config = json!({
            "listen": format!("127.0.0.1:{port}"),
            "authorization": { "token": token },
            "jetstream": { "store_dir": folder.to_string_lossy() },
            "pid_file": self.pid_file(folder).to_string_lossy(),
        });
        let config_path = folder.join("server.conf");
        write_private(&config_path, &format!("{config:#}"))?;
        write_private(&folder.join("url"), &format!("nats://{token}@127.0.0.1:{port}"))?;
        launcher.spawn(Command::new(program).arg("--config").arg(config_path))
    }

    fn url_if_ready(&self, folder: &Path) -> Option<Secret> {
        let (_, port) = last_address(folder)?;
        Secret::new(&fs::read_to_string(folder.join("url")).ok()?).filter(|_| is_listening(port))
    }

    fn pid_file(&self, folder: &Path) -> PathBuf {
        folder.join("server.pid")
    }
}

impl PrivateNats {
    /// Consumers know the port, so it changes only when the config says so.
    fn choose_port(&self, last: Option<u16>) -> Result<u16, ServerError> {
        // Not by binding: a process forked at that moment would hold the port a little longer.
        let is_free = |port: &u16| !is_listening(*port);
        let any_free =
            || std::iter::repeat_with(|| rand::random_range(PORTS)).take(100).find(is_free);
        let port = self.port.map(NonZeroU16::get).or(last).or_else(any_free).unwrap_or(PORTS.start);
        if is_free(&port) { Ok(port) } else { Err(ServerError::PortTaken(port)) }
    }
}

fn is_listening(port: u16) -> bool {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
}

/// The token and the port.
fn last_address(folder: &Path) -> Option<(String, u16)> {
    let url = fs::read_to_string(folder.join("url")).ok()?;
    let (token, port) = url.trim().strip_prefix("nats://")?.split_once("@127.0.0.1:")?;
    Some((token.to_owned(), port.parse().ok()?))
}
