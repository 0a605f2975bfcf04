mod model;
pub mod platforms;
mod receiver;

pub use model::{
    Answer, Chat, ChatCall, ChatMessage, ChatTool, Dialect, Ending, FakeModel, Part, Protocol,
};
pub use receiver::{Delivered, FakeReceiver};

use std::net::SocketAddr;

use axum::serve::ListenerExt;
use tokio_util::task::AbortOnDropHandle;

/// Serves on a free loopback port until the handle is dropped.
async fn serve(routes: axum::Router) -> (SocketAddr, AbortOnDropHandle<()>) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(4096).unwrap();
    let address = listener.local_addr().unwrap();
    let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap());
    let routes = routes.layer(axum::extract::DefaultBodyLimit::disable()).into_make_service();
    (
        address,
        AbortOnDropHandle::new(tokio::spawn(async {
            axum::serve(listener, routes).await.unwrap()
        })),
    )
}
