//! Content by position, through a bounded cache. State names content and never holds it.

use std::sync::Arc;

use clawtrail_schemas::{Content, Seq};
use quick_cache::Weighter;
use quick_cache::sync::Cache;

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

pub(crate) struct Contents {
    log: Log,
    cache: Cache<Seq, Arc<Content>, ByWeight, foldhash::fast::RandomState>,
}

impl Contents {
    pub fn new(log: Log) -> Self {
        let options = quick_cache::OptionsBuilder::new()
            .estimated_items_capacity((CACHE_BYTES_MAX / TYPICAL_BYTES) as usize)
            .weight_capacity(CACHE_BYTES_MAX)
            .shards(1)
            // A reply is next read a whole turn later, so new entries need room to wait.
            .hot_allocation(0.5)
            .build()
            .expect("both capacities are set");
        Self {
            log,
            cache: Cache::with_options(options, ByWeight, Default::default(), Default::default()),
        }
    }

    pub fn remember(&self, contents: Vec<(Seq, Arc<Content>)>) {
        for (seq, content) in contents {
            self.cache.insert(seq, content);
        }
    }

    /// In the order asked for, without any that has been erased.
    pub async fn get(&self, seqs: &[Seq]) -> Result<Vec<Arc<Content>>, LogError> {
        let mut found: Vec<_> = seqs.iter().map(|seq| self.cache.get(seq)).collect();
        let misses = seqs.iter().zip(&found).filter(|(_, content)| content.is_none());
        let misses: Vec<_> = misses.map(|(seq, _)| *seq).collect();
        if !misses.is_empty() {
            let fetched = self.log.contents(&misses).await?;
            for (seq, content) in
                seqs.iter().zip(&mut found).filter(|(_, content)| content.is_none())
            {
                *content = fetched.get(seq).cloned();
            }
            self.remember(fetched.into_iter().collect());
        }
        Ok(found.into_iter().flatten().collect())
    }
}
