//! Content by position, through a bounded cache. State names content and never holds it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clawtrail_schemas::{Content, Seq};
use quick_cache::Weighter;
use quick_cache::unsync::Cache;

use super::{Log, LogError};

const CACHE_BYTES_MAX: u64 = 64 * 1024 * 1024;
const TYPICAL_BYTES: u64 = 1024;

#[derive(Clone)]
struct ByWeight;

impl Weighter<Seq, Arc<Content>> for ByWeight {
    fn weight(&self, _: &Seq, content: &Arc<Content>) -> u64 {
        content.weight() as u64
    }
}

type ContentCache = Cache<Seq, Arc<Content>, ByWeight, foldhash::fast::RandomState>;

pub(crate) struct Contents {
    log: Log,
    /// One lock, taken once for a whole transcript.
    cache: Mutex<ContentCache>,
    /// How many there have been. It changes only under the lock.
    erasures: AtomicU64,
}

impl Contents {
    pub fn new(log: Log) -> Self {
        let options = quick_cache::OptionsBuilder::new()
            .estimated_items_capacity((CACHE_BYTES_MAX / TYPICAL_BYTES) as usize)
            .weight_capacity(CACHE_BYTES_MAX)
            // A reply is next read a whole turn later, so new entries need room to wait.
            .hot_allocation(0.5)
            .build()
            .expect("both capacities are set");
        let cache = Cache::with_options(options, ByWeight, Default::default(), Default::default());
        Self { log, cache: Mutex::new(cache), erasures: AtomicU64::new(0) }
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    pub fn remember(&self, contents: Vec<(Seq, Arc<Content>)>) {
        let mut cache = self.lock();
        for (seq, content) in contents {
            cache.insert(seq, content);
        }
    }

    /// After an erasure, which is too rare to be worth knowing what it took.
    pub fn forget_all(&self) {
        let mut cache = self.lock();
        self.erasures.fetch_add(1, Ordering::Relaxed);
        cache.clear();
    }

    /// In the order asked for, with `None` where there is none or it has been erased.
    pub async fn get(&self, seqs: &[Seq]) -> Result<Vec<Option<Arc<Content>>>, LogError> {
        let mut found: Vec<_> = {
            let cache = self.lock();
            seqs.iter().map(|seq| cache.get(seq).cloned()).collect()
        };
        let misses = seqs.iter().zip(&found).filter(|(_, content)| content.is_none());
        let misses: Vec<_> = misses.map(|(seq, _)| *seq).collect();
        if !misses.is_empty() {
            let erasures = self.erasures.load(Ordering::Relaxed);
            let fetched = self.log.contents(&misses).await?;
            for (seq, content) in
                seqs.iter().zip(&mut found).filter(|(_, content)| content.is_none())
            {
                *content = fetched.get(seq).cloned();
            }
            let mut cache = self.lock();
            if self.erasures.load(Ordering::Relaxed) == erasures {
                fetched.into_iter().for_each(|(seq, content)| cache.insert(seq, content));
            }
        }
        Ok(found)
    }

    fn lock(&self) -> MutexGuard<'_, ContentCache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
