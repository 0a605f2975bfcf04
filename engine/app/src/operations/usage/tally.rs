//! Adding calls up.

use clawtrail_schemas::config::Prices;
use clawtrail_schemas::events::Usage;
use clawtrail_schemas::rpc::UsageFigures;

use super::calls::Call;

/// A price is for so many tokens.
const MILLION: f64 = 1e6;

#[derive(Default)]
pub(super) struct Tally {
    calls: u64,
    failed_calls: u64,
    unpriced_calls: u64,
    usage: Usage,
    /// Of the calls that have a price, if any has.
    cost_millionths: Option<f64>,
}

impl Tally {
    pub fn add(&mut self, call: &Call, prices: Option<Prices>) {
        self.calls += 1;
        self.failed_calls += u64::from(call.has_failed);
        self.usage += call.usage;
        match prices {
            Some(prices) => {
                *self.cost_millionths.get_or_insert(0.0) += cost_millionths(call.usage, prices);
            }
            None => self.unpriced_calls += u64::from(call.is_charged()),
        }
    }

    pub fn figures(&self) -> UsageFigures {
        let Usage { input, output, cached, cache_write } = self.usage;
        let sent = Usage { output: 0, ..self.usage }.total();
        let cost = self.cost_millionths.map(|millionths| millionths / MILLION);
        let is_whole = self.unpriced_calls == 0;
        UsageFigures {
            calls: self.calls,
            failed_calls: self.failed_calls,
            input,
            output,
            cache_read: cached,
            cache_write,
            cache_hit_rate: (sent > 0).then(|| cached as f64 / sent as f64),
            cost: is_whole.then(|| cost.unwrap_or(0.0)),
            cost_at_least: cost.filter(|_| !is_whole),
            unpriced_calls: self.unpriced_calls,
        }
    }
}

fn cost_millionths(usage: Usage, prices: Prices) -> f64 {
    let parts = [
        (usage.input, prices.input),
        (usage.output, prices.output),
        (usage.cached, prices.cache_read.unwrap_or(prices.input)),
        (usage.cache_write, prices.cache_write.unwrap_or(prices.input)),
    ];
    parts.into_iter().map(|(tokens, price)| tokens as f64 * price).sum()
}
