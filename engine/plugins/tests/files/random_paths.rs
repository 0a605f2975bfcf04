//! Random paths through random links, with the kernel's own answer as the judge.

use std::fs;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::site::{SECRET, STRANGER, Site};

const STEPS: [&str; 14] = [
    "..",
    "..",
    ".",
    "a",
    "b",
    "c",
    "dir",
    "plain",
    "outside",
    "secret",
    "workspace",
    "memory",
    "MEMORY.md",
    ".env",
];
const GUARDED: [&str; 3] = ["MEMORY.md", "memory/secret", ".env"];

fn random_path(dice: &mut StdRng, site: &Site) -> String {
    let top = format!("{}/../", site.outside().display());
    let start = ["", "", "", "", "/workspace/", &top].choose(dice).unwrap().to_string();
    let steps: Vec<_> =
        (0..dice.random_range(1..4)).map(|_| *STEPS.choose(dice).unwrap()).collect();
    start + &steps.join("/")
}

fn random_site(dice: &mut StdRng) -> Site {
    let mut site = Site::new();
    site.bounds.rights = STRANGER;
    site.bounds.off_limits = vec![site.path(".env")];
    GUARDED.into_iter().for_each(|name| site.put(name, SECRET));
    ["plain", "dir/plain"].into_iter().for_each(|name| site.put(name, name));
    for name in ["a", "b", "c", "dir/a", "dir/b"] {
        site.link(name, random_path(dice, &site));
    }
    site
}

#[tokio::test]
async fn no_path_reaches_what_is_guarded_and_a_plain_one_reads_what_the_kernel_would() {
    let mut agreements = 0;
    for seed in 0..100 {
        let dice = &mut StdRng::seed_from_u64(seed);
        let site = random_site(dice);
        for _ in 0..30 {
            let path = random_path(dice, &site);
            let by_kernel = site.bounds.folder.join(&path).canonicalize().ok();
            let is_plain = |real: &std::path::PathBuf| real.ends_with("plain") && real.is_file();
            // A `..` in a call is taken by its spelling, which the kernel does not do.
            let expected = by_kernel.filter(is_plain).filter(|_| !path.contains(".."));
            let expected = expected.map(|real| fs::read_to_string(real).unwrap());

            let outputs = site.every_tool(&path).await;
            assert!(!format!("{outputs:?}").contains(SECRET), "seed {seed}, {path}");
            if let Some(expected) = expected {
                assert_eq!(outputs[0], Ok(expected), "seed {seed}, {path}");
                agreements += 1;
            }
        }
        site.assert_outside_is_untouched();
        for name in GUARDED {
            assert_eq!(site.bytes(name), SECRET.as_bytes(), "seed {seed}");
        }
    }
    assert!(agreements > 20, "only {agreements} paths led to a plain file");
}
