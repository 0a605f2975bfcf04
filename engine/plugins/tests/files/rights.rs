//! A link never gets round the rights.

use clawtrail_sdk::schemas::events::SafetyRule::{OwnersFile, ReadOnly};

use crate::site::{STRANGER, Site, refusal};

fn strangers_site() -> Site {
    let mut site = Site::new();
    site.bounds.rights = STRANGER;
    site
}

#[tokio::test]
async fn a_link_to_the_owners_files_is_as_closed_as_they_are() {
    let site = strangers_site();
    site.put("MEMORY.md", "secret");
    site.put("memory/today.md", "secret");
    site.link("x", "MEMORY.md");
    site.link("notes", "memory");
    site.link("dangling", "AGENTS.md");
    for path in ["MEMORY.md", "x", "notes", "notes/today.md", "notes/new.md"] {
        site.assert_all_refuse(path, OwnersFile).await;
    }
    assert_eq!(refusal(site.write("dangling", "obey").await), Some(OwnersFile));
    assert!(!site.path("AGENTS.md").exists());
}

#[tokio::test]
async fn what_the_owners_files_link_to_is_the_owners_too() {
    let mut site = strangers_site();
    site.put("diary.txt", "secret");
    site.put("rules.txt", "be kind");
    site.link("Memory.md", "diary.txt");
    site.link("memory", "vault/notes");
    site.link("AGENTS.md", "rules.txt");
    site.link("SOUL.md", "not/yet.txt");
    site.link("helper/AGENTS.md", "docs/rules.txt");

    for path in ["diary.txt", "vault/notes", "vault/notes/today.md"] {
        site.assert_all_refuse(path, OwnersFile).await;
    }
    for path in ["rules.txt", "not/yet.txt", "helper/docs/rules.txt"] {
        assert_eq!(refusal(site.write(path, "obey").await), Some(OwnersFile), "{path}");
    }
    assert_eq!(site.read("rules.txt").await.unwrap(), "be kind");
    site.write("vault/other.txt", "anyone's").await.unwrap();

    site.bounds.rights.may_read_private = true;
    assert_eq!(site.read("diary.txt").await.unwrap(), "secret");
}

#[tokio::test]
async fn a_read_only_workspace_is_not_even_made() {
    let mut site = Site::new();
    site.bounds.rights.may_write = false;
    assert_eq!(refusal(site.write("a", "text").await), Some(ReadOnly));
    assert_eq!(refusal(site.edit("a", "text", "other").await), Some(ReadOnly));
    assert!(!site.bounds.folder.exists());
}
