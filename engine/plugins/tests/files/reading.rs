//! `read` and `ls`.

use std::fs::File;
use std::os::unix::fs::FileExt;

use clawtrail_plugins::tools::files::{Ls, Read};
use serde_json::json;

use crate::site::{Site, assert_fails, utf16};

#[tokio::test]
async fn a_window_says_how_to_read_on() {
    let site = Site::new();
    site.put("a", "one\ntwo\nthree\n");
    let window = |offset: u64, limit: u64| {
        site.call(Read, json!({ "path": "a", "offset": offset, "limit": limit }))
    };
    assert_eq!(window(2, 1).await.unwrap(), "two\n\n[Lines 2 to 2. Read on with offset 3.]");
    assert_eq!(window(2, 2).await.unwrap(), "two\nthree\n");
    assert_eq!(window(0, 0).await.unwrap(), "one\ntwo\nthree\n");
    assert_fails(window(4, 1).await, "has only 3 lines");
    assert_fails(window(u64::MAX, u64::MAX).await, "has only 3 lines");
}

#[tokio::test]
async fn following_the_offsets_gives_the_whole_of_a_long_file() {
    let site = Site::new();
    let whole: String = (0..30_000).map(|number| format!("línea {number}\n")).collect();
    site.put("long", &whole);
    let (mut gathered, mut offset) = (String::new(), 1);
    loop {
        let page = site.call(Read, json!({ "path": "long", "offset": offset })).await.unwrap();
        assert!(page.len() < 65 * 1024);
        let Some((lines, note)) = page.split_once("\n[Lines") else {
            return assert_eq!(gathered + &page, whole);
        };
        gathered.push_str(lines);
        offset = note.trim_end_matches(".]").rsplit(' ').next().unwrap().parse().unwrap();
    }
}

#[tokio::test]
async fn a_line_of_a_gigabyte_is_cut_between_characters_and_the_next_is_shown() {
    let site = Site::new();
    site.put("huge", "小".repeat(20_000));
    let file = File::options().write(true).open(site.path("huge")).unwrap();
    file.write_all_at(b"\nlast", 1 << 30).unwrap();
    let shown = site.read("huge").await.unwrap();
    assert_eq!(shown.trim_start_matches('小'), "[Line 1 is cut at 32768 bytes.]\nlast");
}

#[tokio::test]
async fn every_way_of_saving_reads_the_same() {
    let site = Site::new();
    let windows = "Café\r\n😀\r\n";
    let marked = format!("\u{feff}{windows}").into_bytes();
    let wide = [u16::to_le_bytes, u16::to_be_bytes].map(|order| utf16(windows, order));
    for saved in [windows.into(), marked].into_iter().chain(wide) {
        site.put("a", saved);
        assert_eq!(site.read("a").await.unwrap(), "Café\n😀\n");
    }
}

#[tokio::test]
async fn what_is_not_text_is_named_as_such() {
    let site = Site::new();
    site.put("image", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    site.put("latin", b"caf\xe9");
    site.put("empty", "");
    assert_fails(site.read("image").await, "is binary");
    assert!(site.read("latin").await.unwrap().starts_with("caf\u{fffd}\n[The file is not UTF-8"));
    assert_eq!(site.read("empty").await.unwrap(), "[The file is empty.]");
}

#[tokio::test]
async fn a_mistake_says_what_to_do() {
    let site = Site::new();
    site.put("folder/file", "");
    assert_fails(site.call(Read, json!({ "file_path": "a" })).await, "missing field `path`");
    assert_fails(site.call(Read, json!({ "path": "a", "offset": -1 })).await, "-1");
    assert_fails(site.read("absent").await, "does not exist");
    assert_fails(site.read("folder").await, "is a folder");
    assert_fails(site.read("").await, "is a folder");
    assert_fails(site.ls("folder/file").await, "treats a file as a folder");
    assert_fails(site.read("a\0b").await, "no NUL");
    assert_fails(site.read(&"a/".repeat(5000)).await, "at most 4096 bytes");
}

#[tokio::test]
async fn a_listing_is_sorted_marked_and_capped() {
    let site = Site::new();
    assert_eq!(site.call(Ls, json!({})).await.unwrap(), "[The folder is empty.]");
    assert!(!site.bounds.folder.exists());

    (0..1200).for_each(|number| site.put(&format!("many/{number:04}"), ""));
    site.put("two\nlines", "");
    site.put(".clawtrail-draft-0", "");
    site.link("alias", "many");
    assert_eq!(site.ls(".").await.unwrap(), "\"two\\nlines\"\nalias (link)\nmany/");
    let listed = site.ls("alias").await.unwrap();
    assert!(listed.ends_with("0999\n[Only the first 1000 of 1200 entries are shown.]"));
}
