//! The Debian package.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use clawtrail_replay_tests::binary;

const NOBODY: u32 = 65534;

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_package_carries_all_that_an_ordinary_user_needs_to_run_the_demo() {
    let folder = tempfile::tempdir().unwrap();
    let (root, home) = (folder.path().join("root"), folder.path().join("home"));
    let mut pack = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/deb"));
    pack.env("CLAWTRAIL_BINARY", binary()).env("DPKG_DEB_COMPRESSOR_TYPE", "none");
    let package = output_of(pack.arg(folder.path()));
    let dpkg = |action| {
        let mut command = Command::new("dpkg-deb");
        command.args([action, package.trim()]);
        command
    };
    let depends = output_of(dpkg("--field").arg("Depends"));
    assert!(
        ["libc6", "postgresql", "nats-server"].iter().all(|it| depends.contains(it)),
        "{depends}"
    );
    output_of(dpkg("--extract").arg(&root));
    for file in [
        "lib/systemd/system/clawtrail@.service",
        "usr/share/man/man1/clawtrail.1.gz",
        "usr/share/man/man1/clawtrail-sessions-trace.1.gz",
        "usr/share/zsh/vendor-completions/_clawtrail",
        "usr/share/fish/vendor_completions.d/clawtrail.fish",
        "usr/share/doc/clawtrail/copyright",
        "usr/share/doc/clawtrail/docs/guides/operators.md",
    ] {
        assert!(fs::metadata(root.join(file)).is_ok_and(|it| it.len() > 100), "{file}");
    }
    let complete = ". usr/share/bash-completion/completions/clawtrail; COMP_WORDS=(clawtrail subag); \
        COMP_CWORD=1; _clawtrail clawtrail subag clawtrail; echo ${COMPREPLY[@]}";
    assert_eq!(
        output_of(Command::new("bash").args(["-c", complete]).current_dir(&root)),
        "subagents\n"
    );

    fs::create_dir(&home).unwrap();
    let mut demo = Command::new(root.join("usr/bin/clawtrail"));
    demo.arg("demo").env_clear().env("HOME", &home).env("PATH", "/usr/bin:/bin").current_dir(&home);
    if rustix::process::geteuid().is_root() {
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        std::os::unix::fs::chown(&home, Some(NOBODY), Some(NOBODY)).unwrap();
        demo.uid(NOBODY).gid(NOBODY);
    }
    assert!(output_of(&mut demo).contains("after a crash"));
}
