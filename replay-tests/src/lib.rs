//! What the end-to-end tests and the benchmark share: the real binary on real servers, and fakes
//! of the two things that would be hosted elsewhere, a model and a system that takes replies.

pub mod chaos;
pub mod cluster;
pub mod cpu;
pub mod fakes;
mod site;
mod template;

pub use site::{HOOK_TOKEN, MODEL_KEY, Said, Site, TOKEN, binary, example};

use std::time::Duration;

/// Far longer than anything should take, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until there is a value, and panics if that takes too long.
pub async fn until<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = std::time::Instant::now() + PATIENCE;
    loop {
        if let Some(value) = probe().await {
            return value;
        }
        assert!(std::time::Instant::now() < deadline, "timed out waiting for {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// On a thread of its own, so that it also works inside a runtime.
fn block_on(work: impl Future<Output = ()> + Send + 'static) {
    let runtime = || tokio::runtime::Builder::new_current_thread().build().unwrap();
    std::thread::spawn(move || runtime().block_on(work)).join().unwrap();
}
