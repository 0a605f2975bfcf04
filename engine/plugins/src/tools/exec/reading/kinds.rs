//! Programs that run something they are given, known by their names.

use super::builtins::is_among;

const SHELLS: &str = "ash bash csh dash elvish fish hush ksh mksh nu posh pwsh rbash sh tcsh xonsh \
    yash zsh";

const WRAPPERS: &str = "at batch builtin bwrap caffeinate capsh chpst chronic chroot chrt command \
    cttyhack daemonize doas entr env exec faketime fakeroot firejail flock gdb gosu hyperfine \
    ionice linux ltrace newgrp nice nohup nsenter numactl parallel perf pkexec prlimit proot \
    proxychains rlwrap run run-parts runcon runuser screen script setarch setpriv setsid \
    setuidgid sg ssh start-stop-daemon stdbuf strace su su-exec sudo systemd-run taskset time \
    timeout tmux torsocks unbuffer unshare valgrind watch xargs";

const INTERPRETERS: &str = "bun deno lua luajit node nodejs perl php pypy python Rscript ruby \
    tclsh ts-node tsx";

/// One file that acts as whichever program it is called as.
const MULTI_CALL: [&str; 3] = ["busybox", "toybox", "coreutils"];

const FIND_ACTIONS: &str = "-exec -execdir -ok -okdir";

pub fn launches(name: &str, arguments: &[String], expands: bool) -> bool {
    if name == "find" {
        // A glob could match a file named `-exec`.
        return expands || arguments.iter().any(|word| is_among(word, FIND_ACTIONS));
    }
    let is_loader = name.starts_with("ld") && name.contains(".so");
    is_shell(name) || is_multi_call(name) || is_loader || is_among(unversioned(name), WRAPPERS)
}

pub fn is_shell(name: &str) -> bool {
    is_among(unversioned(name), SHELLS)
}

pub fn is_interpreter(name: &str) -> bool {
    is_among(unversioned(name), INTERPRETERS)
}

/// These take a script only after `-f`.
pub fn takes_script_by_option(name: &str) -> bool {
    is_among(name, "awk gawk mawk sed jq make")
}

pub fn is_multi_call(name: &str) -> bool {
    MULTI_CALL.iter().any(|program| name.starts_with(program))
}

fn unversioned(name: &str) -> &str {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit() || matches!(letter, '.' | '-'))
}
