//! Accepting connections, up to a limit.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::serve::Listener;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;

use super::limits::{Budget, Meter, Metered};

/// For a request's headers, and again for its body. Longer than clients keep an idle connection.
pub(super) const SILENCE_MAX: Duration = Duration::from_secs(120);
const HEADER_BYTES_MAX: usize = 32 * 1024;
const TOO_MANY: &str =
    r#"{"error":"nothing was read, because too many connections are open; try again shortly"}"#;

/// The other end of a connection. A WebSocket keeps it, and so its place among the connections.
#[derive(Clone)]
pub(super) struct Peer {
    pub address: IpAddr,
    pub meter: Meter,
    _place: Arc<OwnedSemaphorePermit>,
}

/// Not `axum::serve`, which would keep a silent connection for ever.
pub(super) async fn serve(
    mut listener: TcpListener,
    routes: Router,
    budget: Budget,
    connections_max: usize,
) {
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(SILENCE_MAX).max_buf_size(HEADER_BYTES_MAX);
    let (places, mut connections) = (Arc::new(Semaphore::new(connections_max)), JoinSet::new());
    loop {
        let (socket, address) = Listener::accept(&mut listener).await;
        while connections.try_join_next().is_some() {}
        let Ok(place) = places.clone().try_acquire_owned() else {
            turn_away(socket);
            continue;
        };
        let _ = socket.set_nodelay(true);
        let peer =
            Peer { address: address.ip(), meter: Meter::new(&budget), _place: Arc::new(place) };
        let (socket, routes) =
            (Metered(socket, peer.meter.clone()), TowerToHyperService::new(routes.clone()));
        let service = service_fn(move |mut request: Request<_>| {
            request.extensions_mut().insert(peer.clone());
            routes.call(request)
        });
        connections.spawn(http.serve_connection(TokioIo::new(socket), service).with_upgrades());
    }
}

/// With no task and no wait, since there may be any number of these.
fn turn_away(socket: TcpStream) {
    use std::io::Write;
    let length = TOO_MANY.len();
    let head = "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\n";
    let answer = format!(
        "{head}content-type: application/json\r\ncontent-length: {length}\r\n\r\n{TOO_MANY}"
    );
    let _ = socket.into_std().and_then(|mut socket| socket.write(answer.as_bytes()));
}
