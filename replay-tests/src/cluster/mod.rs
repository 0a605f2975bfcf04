//! Servers as an operator would run them, on TCP, and the means to kill, freeze and cut them off.

mod cable;
mod nats;
mod postgres;
mod process;

pub use cable::{Cable, Plug};
pub use nats::Nats;
pub use postgres::Postgres;
pub use process::{Process, hand_to_postgres};

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicU16, Ordering};

/// One that nothing else has, so that a server can come back on it. Each process has its own hosts.
pub fn fresh_address() -> SocketAddr {
    static PORTS: AtomicU16 = AtomicU16::new(10_000);
    let [.., high, low] = std::process::id().to_be_bytes();
    (Ipv4Addr::new(127, high, low, 254), PORTS.fetch_add(1, Ordering::Relaxed)).into()
}
