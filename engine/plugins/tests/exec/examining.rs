//! What the gateway is told of a command before it runs.

use std::os::unix::fs::symlink;

use clawtrail_sdk::schemas::Program;

use crate::rig::{Rig, write_program};

async fn first_program(rig: &Rig, line: &str) -> Program {
    rig.examine(line).await.programs.unwrap_or_else(|| panic!("{line} is not plain")).remove(0)
}

#[tokio::test]
async fn a_plain_line_gives_every_program_with_its_arguments() {
    let rig = Rig::host();
    let table: [(&str, &[&[&str]]); 8] = [
        ("a; b && c || d | e\n\nf;", &[&["a"], &["b"], &["c"], &["d"], &["e"], &["f"]]),
        (r#"'a' "b c" d\ e '' '$(f); g'"#, &[&["a", "b c", "d e", "", "$(f); g"]]),
        (r#"a "\$b \" \\ \c" é"#, &[&["a", r#"$b " \ \c"#, "é"]]),
        ("a 2>&1 >/dev/null b </dev/null", &[&["a", "b"]]),
        (
            "git show HEAD~1 a#b key=value if",
            &[&["git", "show", "HEAD~1", "a#b", "key=value", "if"]],
        ),
        (r"find -exec a {} \;", &[&["find", "-exec", "a", "{}", ";"]]),
        (r"printf '%s\n' a", &[&["printf", r"%s\n", "a"]]),
        ("a &&\nb", &[&["a"], &["b"]]),
    ];
    for (line, expected) in table {
        let programs = rig.examine(line).await.programs.expect(line).into_iter();
        let words = programs.map(|program| [vec![program.name], program.arguments].concat());
        assert_eq!(words.collect::<Vec<_>>(), expected, "{line}");
    }
}

#[tokio::test]
async fn any_other_line_gives_no_programs() {
    let rig = Rig::host();
    #[rustfmt::skip]
    let table = [
        "a $(b)", "a `b`", r#"a "$(b)""#, "a $B", "a ${B}", "a $((1))", "a $'b'", "a <(b)",
        "A=1 a", "A=1", "A+=1 a", "a ~", "a b=~", "a {b,c}", "a* b", "[a] b", "a # b",
        "a >b", "a >>b", "a <b", "a &>/dev/null", "a >&b", "a 3>&1", "a 02>&1",
        "a 2>&1>/dev/null", "a 99999999999>&1",
        ">/dev/null a", "a <<B\nB", "a <<<b", "a &", "a & b", "a |& b", "! a", "time a",
        "(a)", "{ a; }", "a() { b; }", "if a; then b; fi", "a; while b; do c; done", "[[ a ]]",
        "cd a", "'cd' a", r"\export A", "eval a", ". a", "alias a=b", "exec a", "command a",
        "trap a 0", "read a", "set -a", "hash -p a b", "%1",
        "printf -v A b", "printf %n PATH", "printf %5ln PATH", "printf *", "test -v a", "test *",
        "a 'b", "a &&", "a ;; b", "; a", "a \\\nb", "a\rb", "a\u{a0}b", "a \\",
    ];
    for line in table {
        assert_eq!(rig.examine(line).await.programs, None, "{line}");
    }
}

#[tokio::test]
async fn absurd_lines_neither_overflow_nor_stall_the_parser() {
    let rig = Rig::host();
    for unit in ["$(", "(", "{ ", "if ", "a;if ", "! ", "a[", "\"${a:-", "a|", "a&&", "env ", "../"]
    {
        rig.examine(&unit.repeat(65_000 / unit.len())).await;
    }
    for unit in ["a[", "'['", "\"[\"", r"\[", "[]", r"[\]", "[']'", "=", "{}"] {
        rig.examine(&format!("a b[{}", unit.repeat(65_000 / unit.len()))).await;
    }
}

#[tokio::test]
async fn globs_and_launchers_are_marked() {
    let rig = Rig::bubblewrap();
    symlink("/bin/sh", rig.file("innocent")).unwrap();
    symlink("/bin/busybox", rig.file("ls")).unwrap();
    for (line, expands) in [("ls *.md", true), ("ls a=[bc]", true), (r#"ls '*' "?" \["#, false)] {
        assert_eq!(first_program(&rig, line).await.expands, expands, "{line}");
    }
    for line in
        ["sh a", "/bin/env a", "busybox a", "xargs", "find -exec a +", "find *", "./innocent"]
    {
        assert!(first_program(&rig, line).await.launches, "{line}");
    }
    for line in ["ls sh", "find -name a", "./ls"] {
        assert!(!first_program(&rig, line).await.launches, "{line}");
    }
}

#[tokio::test]
async fn a_path_is_the_file_that_the_command_would_reach() {
    let rig = Rig::bubblewrap();
    rig.write("a/b/c/file", "");
    write_program(&rig.file("planted"), "");
    symlink("a/b/c", rig.file("deep")).unwrap();
    symlink("/usr/bin", rig.file("system")).unwrap();
    for (name, path) in [
        ("cat", Some("/usr/bin/cat")),
        ("/usr//bin/./cat", Some("/usr/bin/cat")),
        ("planted", None),
        ("./planted", Some("/workspace/planted")),
        ("/usr/bin/../../workspace/planted", Some("/workspace/planted")),
        ("deep/../../usr/bin/cat", Some("/workspace/a/usr/bin/cat")),
        ("system/cat", None),
        ("/proc/self/cwd/../../../usr/bin/cat", None),
    ] {
        assert_eq!(first_program(&rig, name).await.path.as_deref(), path, "{name}");
    }
}

#[tokio::test]
async fn an_edit_to_a_script_changes_the_line_and_one_to_data_does_not() {
    for rig in [Rig::host(), Rig::bubblewrap()] {
        rig.write("sub/log", "");
        write_program(&rig.file("sub/x"), "");
        symlink("sub/x", rig.file("link")).unwrap();
        for line in [
            "sub/x sub/log",
            "./link",
            "sh -e sub/x sub/log",
            "python3 -u sub/x sub/log",
            "awk -f sub/x sub/log",
            "timeout 5 env A=1 sub/x sub/log",
            "bash -lc 'wc sub/log; sh sub/x'",
            "cd sub && A=$B ./x >>log",
            "echo $(sh <sub/x)",
            ". sub/x",
        ] {
            let before = rig.examine(line).await;
            rig.write("sub/log", line);
            assert_eq!(rig.examine(line).await, before);
            rig.write("sub/x", line);
            assert_ne!(rig.examine(line).await, before);
        }
        symlink("/bin/cat", rig.file("tool")).unwrap();
        let before = rig.examine("./tool").await;
        std::fs::remove_file(rig.file("tool")).unwrap();
        symlink("/bin/rm", rig.file("tool")).unwrap();
        assert_ne!(rig.examine("./tool").await, before);

        for line in ["wc sub/log", "python3 -m json.tool sub/log", "/bin/cat sub/log"] {
            assert_eq!(rig.examine(line).await.files, None, "{line}");
        }
    }
}
