//! The manual: its commands work as they are written, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use clawtrail_replay_tests::{Site, binary};
use tokio::process::Command;

use crate::operations::text;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The page's `sh` blocks as one script. A line's comment says if it stays running, or exits 1.
fn script_of(page: &str) -> String {
    let page = fs::read_to_string(root().join(page)).unwrap();
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let step = |line: &str| match line.split_once("  # ").unwrap_or((line, "")) {
        (command, remark) if remark.contains("leave it running") => format!(
            "out=$(mktemp); {} >$out 2>&1 & \
             until grep -qE 'http://|\"seq\"' $out; do kill -0 $! || {{ cat $out; exit 1; }}; sleep .05; done",
            command.trim_end_matches([' ', '&'])
        ),
        (command, remark) if remark.contains("exits 1") => {
            format!("code=0; {command} || code=$?; test $code = 1")
        }
        (command, _) => command.to_owned(),
    };
    Vec::from_iter(blocks.flat_map(str::lines).map(step)).join("\n")
}

/// In a new home, and with a network and processes of its own, since it uses the default port.
async fn follow(page: &str) -> String {
    let home = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(root().join("engine"), home.path().join("engine")).unwrap();
    let (ours, python) = (binary().with_file_name(""), root().join(".venv/bin"));
    let path =
        format!("{}:{}:{}", ours.display(), python.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bwrap");
    shell.args(["--dev-bind", "/", "/", "--proc", "/proc", "--unshare-net", "--unshare-pid"]);
    shell.args([
        "--unshare-ipc",
        "--die-with-parent",
        "timeout",
        "120",
        "bash",
        "-exc",
        &script_of(page),
    ]);
    shell.env_clear().env("HOME", home.path()).env("PATH", path).current_dir(&home);
    shell.env("DOCKER_HOST", format!("unix://{}/no-docker", home.path().display()));
    let output = shell.output().await.unwrap();
    let [said, trace] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{said}\n{trace}");
    said
}

#[tokio::test]
async fn the_readmes_commands_run_as_written() {
    assert!(follow("README.md").await.contains("You said: Hello"));
}

#[tokio::test]
async fn the_auditors_guide_runs_as_written() {
    assert!(follow("docs/guides/auditors.md").await.contains("spawn refused (agent_id_required)"));
}

#[tokio::test]
async fn the_operators_guide_runs_as_written() {
    assert!(follow("docs/guides/operators.md").await.contains("after a crash"));
}

#[tokio::test]
async fn the_consumers_guide_runs_as_written() {
    assert!(follow("docs/guides/consumers.md").await.contains(r#""type":"turn.ended""#));
}

#[tokio::test]
async fn the_reference_of_commands_has_not_drifted() {
    let printed = text(&Site::scripted("echo"), &["manual"]).await;
    let kept = fs::read_to_string(root().join("docs/commands.md")).unwrap();
    assert!(printed == kept, "docs/commands.md is out of date; run scripts/generate");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_and_every_page_is_linked() {
    let files = |folder| fs::read_dir(root().join(folder)).unwrap().map(|it| it.unwrap().path());
    let all = ["", "docs", "docs/guides"].into_iter().flat_map(files);
    let pages = Vec::from_iter(all.filter(|path| path.extension().is_some_and(|it| it == "md")));
    let mut linked: Vec<PathBuf> = vec![root().join("README.md")];
    for page in &pages {
        for rest in fs::read_to_string(page).unwrap().split("](").skip(1) {
            let link = rest.split_once(')').unwrap().0;
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            if link.starts_with("http") {
                continue;
            }
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{page:?}: {link}");
            assert!(
                anchor.is_empty() || anchors(&target).contains(&anchor.to_owned()),
                "{page:?}: {link}"
            );
            linked.push(target.canonicalize().unwrap());
        }
    }
    pages.iter().for_each(|page| assert!(linked.contains(page), "nothing links to {page:?}"));
}

fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    fs::read_to_string(page).unwrap().lines().filter(|it| it.starts_with('#')).map(anchor).collect()
}
