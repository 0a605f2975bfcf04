//! No way out of the workspace, and none into the gateway's files.

use std::os::unix::net::UnixListener;

use clawtrail_sdk::schemas::events::SafetyRule::{GatewayFile, OutsideWorkspace};
use rustix::fs::{CWD, Mode, mkfifoat};

use crate::site::{Site, assert_fails};

#[tokio::test]
async fn no_spelling_and_no_link_leads_out() {
    let site = Site::new();
    site.link("up", "..");
    site.link("file", "../outside/secret");
    site.link("folder", site.outside());
    site.link("dangling", "../outside/new");
    site.link("deep/chain", "../file");
    site.link("mounted", "/workspace/../outside/secret");
    let absolute = site.outside().join("secret");
    let spelt = ["..", "../outside/secret", "a/../../outside", "~/x", absolute.to_str().unwrap()];
    let linked = ["up", "file", "folder/secret", "folder/a/b", "dangling", "deep/chain", "mounted"];
    for path in spelt.into_iter().chain(linked) {
        site.assert_all_refuse(path, OutsideWorkspace).await;
    }
    site.assert_outside_is_untouched();
}

#[tokio::test]
async fn links_that_stay_inside_work_and_stay_links() {
    let site = Site::new();
    site.link("near", "notes/a");
    site.link("far", site.path("notes/a"));
    site.link("mounted", "/workspace/notes/a");
    site.link("folder", "notes");
    for path in ["near", "far", "mounted", "folder/a", "/workspace/near"] {
        site.write(path, path).await.unwrap();
        assert_eq!(site.bytes("notes/a"), path.as_bytes());
        assert_eq!(site.read(path).await.unwrap(), path);
    }
    assert!(site.path("near").is_symlink());
}

#[tokio::test]
async fn the_workspace_itself_may_be_a_link() {
    let mut site = Site::new();
    site.put("real/a", "text");
    site.link("alias", "real");
    site.bounds.folder.push("alias");
    assert_eq!(site.read("a").await.unwrap(), "text");
}

#[tokio::test]
async fn the_gateways_files_are_off_limits_whether_or_not_they_exist() {
    let mut site = Site::new();
    site.put("real.json5", "secret");
    site.link("config.json5", "real.json5");
    site.link("alias", ".env");
    site.bounds.off_limits = ["config.json5", ".env", "state"].map(|name| site.path(name)).into();
    site.bounds.off_limits.push(site.outside().parent().unwrap().to_owned());

    for path in ["config.json5", "real.json5", ".env", "alias", "state", "state/a/b"] {
        site.assert_all_refuse(path, GatewayFile).await;
    }
    site.assert_all_refuse(".clawtrail-draft-0", GatewayFile).await;
    assert!(!site.path("state").exists());
    site.write("statement", "a folder that holds the workspace does not count").await.unwrap();
}

#[tokio::test]
async fn pipes_sockets_and_loops_fail_at_once() {
    let site = Site::new();
    mkfifoat(CWD, site.path("pipe"), Mode::RWXU).unwrap();
    let _listener = UnixListener::bind(site.path("socket")).unwrap();
    site.link("loop", "loop");
    for (path, why) in [("pipe", "regular file"), ("socket", "regular file"), ("loop", "circles")] {
        let [read, listed, edited, written] = site.every_tool(path).await;
        assert_fails(listed, "Nothing was done");
        [read, edited, written].into_iter().for_each(|output| assert_fails(output, why));
    }
}
