//! Turning away an address that keeps offering wrong tokens.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;

const FAILURES_MAX: u32 = 20;
const WINDOW: Duration = Duration::from_secs(60);
const ADDRESSES_MAX: usize = 10_000;

/// By address: when its window ends, and its failures in it.
#[derive(Default)]
pub(in crate::gateway) struct Throttle(Mutex<HashMap<IpAddr, (Instant, u32)>>);

impl Throttle {
    /// How long it must wait, if it must. A right token waits too, or guessing could go on.
    pub fn wait_of(&self, address: IpAddr) -> Option<Duration> {
        let (ends, failures) = *self.windows().get(&network(address))?;
        ends.checked_duration_since(Instant::now()).filter(|_| failures >= FAILURES_MAX)
    }

    /// Notes a wrong token, and says how long the address must wait. A right one from loopback
    /// never does, or anyone could shut out all who come through the same proxy.
    pub fn judge(&self, address: IpAddr, is_right: bool) -> Option<Duration> {
        if is_right && address.to_canonical().is_loopback() {
            return None;
        }
        let wait = self.wait_of(address);
        if !is_right {
            self.note_failure(address);
        }
        wait
    }

    pub fn note_failure(&self, address: IpAddr) {
        let (now, mut windows) = (Instant::now(), self.windows());
        if windows.len() >= ADDRESSES_MAX {
            windows.clear();
        }
        let window = windows.entry(network(address)).or_insert((now, 0));
        *window = if window.0 <= now {
            (now + WINDOW, 1)
        } else {
            (window.0, window.1.saturating_add(1))
        };
    }

    fn windows(&self) -> MutexGuard<'_, HashMap<IpAddr, (Instant, u32)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One machine has a whole /64 to choose from.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn twenty_failures_shut_one_address_out_until_their_minute_is_over() {
        let (throttle, address) = (Throttle::default(), |text: &str| text.parse().unwrap());
        for _ in 0..FAILURES_MAX {
            assert_eq!(throttle.wait_of(address("2001:db8::1")), None);
            throttle.note_failure(address("2001:db8::1"));
        }
        assert_eq!(throttle.wait_of(address("2001:db8::2")), Some(WINDOW));
        assert_eq!(throttle.wait_of(address("2001:db8:1::1")), None);
        assert_eq!(throttle.judge(address("2001:db8::1"), true), Some(WINDOW));
        tokio::time::advance(WINDOW + Duration::from_millis(1)).await;
        assert_eq!(throttle.wait_of(address("2001:db8::1")), None);
    }
}
