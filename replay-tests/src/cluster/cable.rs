//! A TCP relay that can go dead as a network does: nothing gets through, and nothing is closed.

use std::net::SocketAddr;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::fresh_address;

/// Joins one process to the network.
#[derive(Clone, Default)]
pub struct Plug(watch::Sender<Connection>);

#[derive(Clone, Copy, Default)]
struct Connection {
    is_cut: bool,
    /// What was opened before the latest of these stays dead for good.
    replacements: u32,
}

impl Plug {
    pub fn cut(&self) {
        self.0.send_modify(|it| it.is_cut = true);
    }

    /// What was held up now arrives.
    pub fn mend(&self) {
        self.0.send_modify(|it| it.is_cut = false);
    }

    /// As when another machine takes the address over: only new connections work.
    pub fn replace(&self) {
        self.0.send_modify(|it| {
            *it = Connection { is_cut: false, replacements: it.replacements + 1 }
        });
    }

    async fn until(&self, is_cut: bool, opened: u32) {
        let has_come = |it: &Connection| (it.is_cut || it.replacements != opened) == is_cut;
        let _ = self.0.subscribe().wait_for(has_come).await;
    }
}

pub struct Cable {
    pub address: SocketAddr,
    _relaying: AbortOnDropHandle<()>,
}

impl Cable {
    /// It carries nothing while either plug is out.
    pub async fn lay(to: SocketAddr, plugs: [&Plug; 2]) -> Self {
        let (address, plugs) = (fresh_address(), plugs.map(Plug::clone));
        let listener = TcpListener::bind(address).await.unwrap();
        let relaying = async move {
            let mut connections = JoinSet::new();
            while let Ok((near, _)) = listener.accept().await {
                connections.spawn(carry(near, to, plugs.clone()));
                while connections.try_join_next().is_some() {}
            }
        };
        Self { address, _relaying: AbortOnDropHandle::new(tokio::spawn(relaying)) }
    }
}

async fn carry(mut near: TcpStream, to: SocketAddr, [one, other]: [Plug; 2]) {
    let [first, second] = [&one, &other].map(|plug| plug.0.borrow().replacements);
    let mut copying = std::pin::pin!(async {
        let mut far = TcpStream::connect(to).await?;
        near.set_nodelay(true).and(far.set_nodelay(true))?;
        copy_bidirectional(&mut near, &mut far).await
    });
    loop {
        tokio::select! {
            biased;
            () = one.until(true, first) => one.until(false, first).await,
            () = other.until(true, second) => other.until(false, second).await,
            _ = &mut copying => return,
        }
    }
}
