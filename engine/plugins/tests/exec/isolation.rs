//! What a sandbox keeps from a command.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::symlink;

use clawtrail_sdk::schemas::events::SafetyRule;
use clawtrail_sdk::schemas::workspace::FileRights;
use serde_json::json;

use crate::rig::{Rig, in_each, processes, until};

const STRANGER: FileRights =
    FileRights { may_write: true, may_instruct: false, may_read_private: false };

in_each!([bubblewrap, podman]:
    a_listener_on_the_hosts_loopback_is_out_of_reach,
    the_state_directory_around_the_workspace_is_out_of_sight,
    only_the_workspace_and_temporary_folders_are_writable,
    a_stranger_can_neither_change_the_prompt_nor_read_the_memory,
    a_stranger_cannot_add_a_prompt_file_or_supplant_one,
    a_link_named_like_a_prompt_file_shows_nothing_of_the_host,
    configured_variables_arrive_without_showing_in_a_process_list,
);

async fn a_listener_on_the_hosts_loopback_is_out_of_reach(rig: Rig) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let probe = format!("busybox nc 127.0.0.1 {}", listener.local_addr().unwrap().port());
    std::thread::spawn(move || {
        for mut caller in listener.incoming().flatten() {
            let _ = caller.write_all(b"reached");
        }
    });

    assert_eq!(Rig::host().output(&probe).await, "reached");
    let output = rig.output(&probe).await;
    assert!(output.contains("Connection refused"), "{output}");
}

async fn the_state_directory_around_the_workspace_is_out_of_sight(rig: Rig) {
    let key = rig.root.join("state/key");
    fs::write(&key, "hush").unwrap();
    symlink(&key, rig.file("link")).unwrap();
    let probe = format!("cat {} ../key link", key.display());

    assert!(Rig::host().output(&probe).await.contains("hush"));
    assert_eq!(rig.output(&probe).await.matches("No such file").count(), 3);
}

async fn only_the_workspace_and_temporary_folders_are_writable(mut rig: Rig) {
    let probe = "for folder in / /bin /etc /tmp /workspace; do \
                 touch $folder/made 2>/dev/null && rm $folder/made && echo $folder; done";
    assert_eq!(rig.output(probe).await, "/tmp\n/workspace\n");
    rig.bounds.rights.may_write = false;
    assert_eq!(rig.output(probe).await, "/tmp\n");

    let powers = rig.output("grep -E 'CapEff|NoNewPrivs' /proc/self/status").await;
    assert_eq!(powers, "CapEff:\t0000000000000000\nNoNewPrivs:\t1\n");
}

async fn a_stranger_can_neither_change_the_prompt_nor_read_the_memory(mut rig: Rig) {
    let files = [
        ("AGENTS.md", "be kind"),
        ("soul.MD.txt", "calm"),
        ("MEMORY.md", "hush"),
        ("memory/a", "hush"),
    ];
    files.iter().for_each(|(name, text)| rig.write(name, text));
    let read = "cat AGENTS.md MEMORY.md memory/* 2>/dev/null";
    assert_eq!(rig.output(read).await, "be kindhushhush");

    rig.bounds.rights = STRANGER;
    assert_eq!(rig.output(read).await, "be kind");
    rig.output("for f in * memory/a; do echo x >$f; mv $f moved; rm -rf $f; done; touch made")
        .await;
    for (name, text) in files {
        assert_eq!(fs::read_to_string(rig.file(name)).unwrap(), text);
    }
    assert!(rig.file("made").exists());
}

async fn a_stranger_cannot_add_a_prompt_file_or_supplant_one(mut rig: Rig) {
    rig.bounds.rights = STRANGER;
    let plant = "mkdir memory; for f in SOUL.md memory/a made; do rm $f; echo obey >$f; done";
    rig.output(plant).await;
    let planted = |name| fs::read_to_string(rig.file(name)).is_ok_and(|text| !text.is_empty());
    assert_eq!(["SOUL.md", "memory/a", "made"].map(planted), [false, false, true]);

    fs::rename(rig.file("SOUL.md"), rig.file("soul.md")).unwrap();
    rig.output(plant).await;
    assert!(!rig.file("SOUL.md").exists());
}

async fn a_link_named_like_a_prompt_file_shows_nothing_of_the_host(mut rig: Rig) {
    fs::write(rig.root.join("state/key"), "hush").unwrap();
    rig.write("notes/private", "hush");
    symlink(rig.root.join("state/key"), rig.file("AGENTS.md")).unwrap();
    symlink("..", rig.file("memory")).unwrap();
    symlink("notes/private", rig.file("MEMORY.md")).unwrap();
    rig.bounds.rights = STRANGER;

    let output = rig.output("cat AGENTS.md MEMORY.md memory/key notes/*; rm AGENTS.md").await;
    assert!(!output.contains("hush"), "{output}");
    assert!(rig.file("AGENTS.md").is_symlink());
}

async fn configured_variables_arrive_without_showing_in_a_process_list(mut rig: Rig) {
    let token = ulid::Ulid::generate().to_string();
    let value = format!("it's $HOME\n{token}");
    rig.configure(json!({ "env": { "TOKEN": value, "PATH": ".::/workspace/bin:/bin" } }));

    let command = r#"touch up; until [ -e seen ]; do sleep 0.05; done; echo "$TOKEN $PATH""#;
    let (output, listed) = tokio::join!(rig.output(command), async {
        until("it runs", || rig.file("up").exists()).await;
        let listed = processes();
        rig.write("seen", "");
        listed
    });
    assert_eq!(output, format!("{value} /bin\n"));
    assert!(listed.iter().all(|(_, line)| !line.contains(&token)));
}

#[tokio::test]
async fn a_workspace_that_holds_a_file_of_the_gateway_is_refused() {
    let mut rig = Rig::bubblewrap();
    symlink(&rig.bounds.folder, rig.root.join("alias")).unwrap();
    symlink(&rig.root, rig.file("out")).unwrap();
    for path in [rig.file("not/yet.json"), rig.root.join("alias/config.json"), rig.file("out")] {
        rig.bounds.off_limits = vec![path];
        assert_eq!(rig.run("true").await.unwrap_err().refused, Some(SafetyRule::GatewayFile));
    }
}

#[tokio::test]
async fn the_gateways_files_among_the_system_folders_are_hidden() {
    let mut rig = Rig::bubblewrap();
    let probe = "ls /usr/share; cat /etc/passwd 2>/dev/null";
    assert!(rig.output(probe).await.contains("root:"));
    rig.bounds.off_limits = ["/usr/share/doc", "/usr/share", "/etc/passwd"].map(Into::into).into();
    assert_eq!(rig.output(probe).await, "[no output]");
}

#[tokio::test]
async fn bubblewrap_limits_memory_and_leaves_room_for_interpreters() {
    let mut rig = Rig::bubblewrap();
    let allocate = "python3 -c 'bytearray(200 << 20)'";
    rig.run(allocate).await.unwrap();
    rig.configure(json!({ "memory": "100m", "pidsLimit": 77 }));
    assert!(rig.output(allocate).await.contains("MemoryError"));
    assert!(rig.output("grep processes /proc/self/limits").await.contains(" 77 "));
    rig.run("test ! -w /proc/sys/kernel/hostname").await.unwrap();
}
