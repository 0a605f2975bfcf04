//! Counting the bytes of a WebSocket frame as they come, since the library shows only whole frames.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::budget::{Budget, Share};

#[derive(Clone)]
pub(in crate::gateway) struct Meter(Arc<Mutex<Reading>>);

struct Reading {
    /// Unset while the connection speaks HTTP, whose bodies are counted as they are read.
    bytes_max: Option<usize>,
    bytes: usize,
    share: Share,
}

impl Meter {
    pub fn new(budget: &Budget) -> Self {
        Self(Arc::new(Mutex::new(Reading { bytes_max: None, bytes: 0, share: budget.share() })))
    }

    /// Counts afresh, for a frame of at most this size.
    pub fn expect(&self, bytes_max: usize) {
        let mut reading = self.reading();
        (reading.bytes_max, reading.bytes) = (Some(bytes_max), 0);
        reading.share.give_back();
    }

    /// It may come between the pieces of a frame, so the count goes on, without it.
    pub fn pass_over_ping(&self, payload: &[u8]) {
        const HEADER_BYTES: usize = 6;
        let mut reading = self.reading();
        reading.bytes = reading.bytes.saturating_sub(HEADER_BYTES + payload.len());
    }

    fn count(&self, more: usize) -> io::Result<()> {
        let mut reading = self.reading();
        let Some(bytes_max) = reading.bytes_max else { return Ok(()) };
        let bytes = reading.bytes + more;
        reading.bytes = bytes;
        if bytes > bytes_max {
            Err(io::Error::other(format!("it is over {bytes_max} bytes; send less")))
        } else if reading.share.grow_to(bytes) {
            Ok(())
        } else {
            Err(io::Error::other("too many large requests are being read; send it again shortly"))
        }
    }

    fn reading(&self) -> MutexGuard<'_, Reading> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(in crate::gateway) struct Metered(pub TcpStream, pub Meter);

impl AsyncRead for Metered {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.0).poll_read(context, buffer))?;
        let counted = self.1.count(buffer.filled().len() - before);
        Poll::Ready(counted.inspect_err(|_| buffer.set_filled(before)))
    }
}

impl AsyncWrite for Metered {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
