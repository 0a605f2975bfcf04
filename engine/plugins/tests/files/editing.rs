//! `write` and `edit`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use clawtrail_plugins::tools::files::Edit;
use serde_json::json;

use crate::site::{Site, assert_fails, utf16};

#[tokio::test]
async fn a_write_makes_its_folders_and_leaves_nothing_else() {
    let site = Site::new();
    assert_eq!(site.write("a/b/c", "text").await.unwrap(), "Wrote 4 bytes to a/b/c.");
    assert_eq!(site.bytes("a/b/c"), b"text");
    assert_fails(site.write("a/b", "text").await, "is a folder");
    assert_fails(site.write("a/b/d/", "").await, "name a file");
    assert_eq!(site.path("a/b").read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn a_file_keeps_its_mode_and_a_read_only_one_its_contents() {
    let site = Site::new();
    site.put("a", "");
    for mode in [0o600, 0o777] {
        fs::set_permissions(site.path("a"), Permissions::from_mode(mode)).unwrap();
        site.write("a", "one").await.unwrap();
        site.edit("a", "one", "two").await.unwrap();
        assert_eq!(site.path("a").metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    fs::set_permissions(site.path("a"), Permissions::from_mode(0o444)).unwrap();
    assert_fails(site.write("a", "three").await, "read-only");
    assert_eq!(site.bytes("a"), b"two");
}

#[tokio::test]
async fn an_edit_needs_exactly_one_match() {
    let site = Site::new();
    site.put("a", "x x x\nééé\n");
    assert_fails(site.edit("a", "y", "z").await, "no match");
    assert_fails(site.edit("a", "x", "z").await, "3 matches");
    assert_fails(site.edit("a", "éé", "z").await, "2 matches");
    assert_fails(site.edit("a", "", "z").await, "oldText is empty");
    let aliased = json!({ "path": "a", "old_string": "ééé", "new_string": "" });
    assert_eq!(site.call(Edit, aliased).await.unwrap(), "Edited a at line 2.");
    assert_eq!(site.bytes("a"), b"x x x\n\n");
}

#[tokio::test]
async fn an_edit_written_with_lf_keeps_the_files_encoding_mark_and_line_ends() {
    let site = Site::new();
    let savers: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| text.replace("\r\n", "\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
    ];
    for save in savers {
        site.put("a", save("é\r\none\r\ntwo\r\n😀"));
        site.edit("a", "\none\ntwo\n", "\n1\n2\n3\n").await.unwrap();
        site.edit("a", "😀", "😀\r\nend").await.unwrap();
        assert_eq!(site.bytes("a"), save("é\r\n1\r\n2\r\n3\r\n😀\r\nend"));
    }
}

#[tokio::test]
async fn mixed_line_ends_stay_as_they_were() {
    let site = Site::new();
    site.put("a", "a\r\nb\nc\r\n");
    site.edit("a", "b", "b\nb").await.unwrap();
    site.edit("a", "c", "c\nc").await.unwrap();
    assert_eq!(site.bytes("a"), b"a\r\nb\nb\nc\r\nc\r\n");
}

#[tokio::test]
async fn what_cannot_be_saved_again_is_not_edited() {
    let site = Site::new();
    let files: [(&[u8], _); 3] =
        [(b"a caf\xe9", "not UTF-8"), (b"a\0\x01", "binary"), (b"\xff\xfea\0\0\xd8", "not UTF-8")];
    for (bytes, why) in files {
        site.put("file", bytes);
        assert_fails(site.edit("file", "a", "b").await, why);
        assert_eq!(site.bytes("file"), bytes);
    }
}

#[tokio::test]
async fn the_size_cap_is_stated() {
    let site = Site::new();
    let full = "x".repeat((8 << 20) - 1) + "y";
    site.write("full", &full).await.unwrap();
    assert_fails(site.edit("full", "y", "yy").await, "over 8 MiB");
    site.put("over", full.clone() + "z");
    assert_fails(site.edit("over", "yz", "").await, "over 8 MiB");
    assert_fails(site.write("new", &(full + "z")).await, "over 8 MiB");
}
