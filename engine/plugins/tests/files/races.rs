//! Calls that meet each other, or something that changes the files under them.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use futures_util::future::join_all;
use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::site::{SECRET, STRANGER, Site};

/// Of each outcome, so that the race is known to have been run from both sides.
const OUTCOMES_MIN: usize = 200;

/// Exchanges the two names as fast as it can, until the returned value is dropped.
fn keep_swapping(one: PathBuf, other: PathBuf) -> Arc<()> {
    let running = Arc::new(());
    let watched = Arc::downgrade(&running);
    thread::spawn(move || {
        while watched.strong_count() > 0 {
            let _ = renameat_with(CWD, &one, CWD, &other, RenameFlags::EXCHANGE);
        }
    });
    running
}

async fn race(site: &Site, path: &str) {
    let _swapping = keep_swapping(site.path("honest"), site.path("link"));
    let (mut done, mut stopped) = (0, 0);
    while done < OUTCOMES_MIN || stopped < OUTCOMES_MIN {
        let outputs = site.every_tool(path).await;
        assert!(!format!("{outputs:?}").contains(SECRET));
        match outputs[0] {
            Ok(_) => done += 1,
            Err(_) => stopped += 1,
        }
    }
}

#[tokio::test]
async fn a_folder_swapped_for_a_link_never_leads_out() {
    let site = Site::new();
    site.put("honest/secret", "harmless");
    site.link("link", "../outside");
    race(&site, "honest/secret").await;
    site.assert_outside_is_untouched();
}

#[tokio::test]
async fn a_folder_swapped_for_a_link_never_leads_to_the_owners_notes() {
    let mut site = Site::new();
    site.bounds.rights = STRANGER;
    site.put("memory/today.md", SECRET);
    site.put("honest/today.md", "harmless");
    site.link("link", "memory");
    race(&site, "honest/today.md").await;
    assert_eq!(site.bytes("memory/today.md"), SECRET.as_bytes());
}

#[tokio::test]
async fn a_file_swapped_for_a_link_is_never_read_through() {
    let site = Site::new();
    site.put("honest", "harmless");
    site.link("link", "../outside/secret");
    let _swapping = keep_swapping(site.path("honest"), site.path("link"));
    let (mut done, mut stopped) = (0, 0);
    while done < OUTCOMES_MIN || stopped < OUTCOMES_MIN {
        match site.read("honest").await {
            Ok(text) if text == "harmless" => done += 1,
            Ok(text) => panic!("it read {text:?}"),
            Err(_) => stopped += 1,
        }
    }
}

#[tokio::test]
async fn edits_at_once_by_any_name_lose_nothing() {
    let site = Site::new();
    let lines = |word: &str| (0..64).map(|n| format!("{word} {n}\n")).collect::<Vec<_>>();
    let (before, after) = (lines("todo"), lines("done"));
    site.put("list", before.concat());
    site.link("alias", "list");
    let changes = before.iter().zip(&after).zip(["list", "alias"].into_iter().cycle());
    let outputs = join_all(changes.map(|((old, new), path)| site.edit(path, old, new))).await;
    assert!(outputs.iter().all(Result::is_ok), "{outputs:?}");
    assert_eq!(site.bytes("list"), after.concat().as_bytes());
}

#[tokio::test]
async fn a_reader_never_sees_half_a_write() {
    let site = Site::new();
    let versions = ["a", "b"].map(|letter| format!("{letter}\n").repeat(20_000));
    site.put("file", &versions[0]);
    for version in versions.iter().cycle().take(100) {
        let (written, seen) = tokio::join!(site.write("file", version), site.read("file"));
        written.unwrap();
        assert!(versions.contains(&seen.unwrap()));
    }
}
