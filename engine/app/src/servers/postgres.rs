//! The private Postgres. It listens only on a socket in a folder that no other user can enter.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, chown};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use clawtrail_schemas::config::Secret;
use rustix::io::{FdFlags, fcntl_setfd};

use super::ServerError;
use super::private::{Kind, Launcher};
use super::program::Program;
use crate::error::{AtPath, FileError};
use crate::settings::{create_private_dir, random_hex, write_private};

const PROGRAM: Program = Program {
    name: "postgres",
    package: "postgresql",
    path_variable: "CLAWTRAIL_POSTGRES",
    url_variable: "CLAWTRAIL_DATABASE_URL",
};
const INITDB: [&str; 4] = ["--username=clawtrail", "--auth=trust", "--encoding=UTF8", "--locale=C"];
/// A small `max_wal_size` keeps crash recovery short, and reuses files sooner than it makes new ones.
const SETTINGS: [&str; 5] = [
    "checkpoint_warning=0",
    "listen_addresses=",
    "port=5432",
    "max_wal_size=256MB",
    "log_checkpoints=off",
];

pub(super) struct PrivatePostgres;

/// The `postgres` that a new log would use.
pub fn program() -> Result<PathBuf, ServerError> {
    installed()?.into_iter().next().ok_or_else(|| PROGRAM.missing())
}

pub(super) fn data_folder(folder: &Path) -> PathBuf {
    folder.join("data")
}

impl Kind for PrivatePostgres {
    fn name(&self) -> &'static str {
        "Postgres"
    }

    fn start(&self, folder: &Path, launcher: &Launcher) -> Result<Child, ServerError> {
        let data = data_folder(folder);
        if !data.exists() {
            create_cluster(&data, launcher)?;
        }
        let owner = Owner::of(&data)?;
        let sockets = create_socket_folder(folder, owner)?;
        forget_dead_server(&self.pid_file(folder), &sockets);
        let (mut command, _open) = command_on(&program_for(&data)?, &data, owner)?;
        command
            .arg("-k")
            .arg(sockets)
            .args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]));
        launcher.spawn(&mut command)
    }

    fn url_if_ready(&self, folder: &Path) -> Option<Secret> {
        let status = fs::read_to_string(self.pid_file(folder)).ok()?;
        status.lines().nth(7).filter(|status| status.trim() == "ready")?;
        // A killed server leaves its file saying "ready".
        let sockets = socket_folder(folder)?;
        UnixStream::connect(sockets.join(".s.PGSQL.5432")).ok()?;
        let host = sockets.display();
        Secret::new(&format!(
            "postgres:///postgres?user=clawtrail&port=5432&sslmode=disable&host={host}"
        ))
    }

    fn pid_file(&self, folder: &Path) -> PathBuf {
        data_folder(folder).join("postmaster.pid")
    }

    fn tidy_after_stop(&self, folder: &Path) {
        let _ = socket_folder(folder).map(fs::remove_dir);
    }
}

/// Postgres will not start while a killed predecessor's process id is still in use, as it is by a
/// zombie or after a reboot. We hold `alive.lock`, so a server that used our socket is dead. One
/// that was started by hand is not ours to judge.
fn forget_dead_server(pid_file: &Path, sockets: &Path) {
    let status = fs::read_to_string(pid_file).unwrap_or_default();
    if status.lines().nth(4).map(Path::new) == Some(sockets) {
        let _ = fs::remove_file(pid_file);
    }
    let _ = fs::remove_file(sockets.join(".s.PGSQL.5432.lock"));
}

/// Built aside and then renamed, so that a kill cannot leave half a cluster.
fn create_cluster(data: &Path, launcher: &Launcher) -> Result<(), ServerError> {
    let initdb = program()?.with_file_name("initdb");
    let (draft, owner) = (data.with_extension("new"), Owner::for_new_cluster()?);
    let _ = fs::remove_dir_all(&draft);
    create_private_dir(&draft)?;
    chown(&draft, Some(owner.uid), Some(owner.gid)).at(&draft)?;
    let (mut command, _open) = command_on(&initdb, &draft, owner)?;
    launcher.run(command.args(INITDB))?;
    Ok(fs::rename(&draft, data).at(data)?)
}

/// Postgres refuses to run as root, and its own user may be unable to walk to the state directory
/// (`/root` is closed to it). So under root it inherits the folder already open. The file
/// returned must stay open until the command is spawned.
fn command_on(
    program: &Path,
    data: &Path,
    owner: Owner,
) -> Result<(Command, Option<File>), FileError> {
    let mut command = Command::new(program);
    if !rustix::process::geteuid().is_root() {
        command.arg("-D").arg(data);
        return Ok((command, None));
    }
    let open = File::open(data).at(data)?;
    fcntl_setfd(&open, FdFlags::empty()).map_err(Into::into).at(data)?;
    command
        .uid(owner.uid)
        .gid(owner.gid)
        .arg("-D")
        .arg(format!("/proc/self/fd/{}", open.as_raw_fd()));
    Ok((command, Some(open)))
}

/// A socket's path is limited to about 100 bytes, so it cannot be in the state directory.
fn socket_folder(folder: &Path) -> Option<PathBuf> {
    let name = fs::read_to_string(folder.join("socket-name")).ok()?;
    Some(Path::new("/tmp").join(name.trim()))
}

fn create_socket_folder(folder: &Path, owner: Owner) -> Result<PathBuf, FileError> {
    let make = |path: &Path| {
        fs::DirBuilder::new().mode(0o700).create(path)?;
        chown(path, Some(owner.uid), Some(owner.gid))
    };
    // Keeping the name keeps the address, but anyone may have taken it while it was free.
    if let Some(path) = socket_folder(folder) {
        let is_ours = |found: fs::Metadata| {
            found.is_dir() && found.uid() == owner.uid && found.mode() & 0o077 == 0
        };
        if make(&path).is_ok() || fs::symlink_metadata(&path).is_ok_and(is_ours) {
            return Ok(path);
        }
    }
    let name = format!("clawtrail-{}", random_hex());
    let path = Path::new("/tmp").join(&name);
    make(&path).at(&path)?;
    write_private(&folder.join("socket-name"), &name)?;
    Ok(path)
}

/// Only the major version that made a cluster can open it.
fn program_for(data: &Path) -> Result<PathBuf, ServerError> {
    let version = fs::read_to_string(data.join("PG_VERSION")).at(data)?.trim().to_owned();
    let fits = |program: &PathBuf| {
        let banner = output_of(Command::new(program).arg("--version")).unwrap_or_default();
        banner.split(|c: char| !c.is_ascii_digit()).find(|number| !number.is_empty())
            == Some(&version)
    };
    let found = installed()?.into_iter().find(fits);
    found.ok_or_else(|| ServerError::WrongVersion { folder: data.to_owned(), version })
}

/// Debian keeps the server's programs off the path, in a folder for each version.
fn installed() -> Result<Vec<PathBuf>, ServerError> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut folders: Vec<_> = versions.map(|version| version.path().join("bin")).collect();
    folders.sort_by(|a, b| b.cmp(a));
    PROGRAM.find(folders)
}

#[derive(Clone, Copy)]
struct Owner {
    uid: u32,
    gid: u32,
}

impl Owner {
    fn of(data: &Path) -> Result<Self, FileError> {
        fs::metadata(data).map(|found| Self { uid: found.uid(), gid: found.gid() }).at(data)
    }

    fn for_new_cluster() -> Result<Self, ServerError> {
        let (uid, gid) = (rustix::process::geteuid(), rustix::process::getegid());
        if !uid.is_root() {
            return Ok(Self { uid: uid.as_raw(), gid: gid.as_raw() });
        }
        let id = |flag, user| output_of(Command::new("id").args([flag, user]))?.trim().parse().ok();
        let look_up = |user| Some(Self { uid: id("-u", user)?, gid: id("-g", user)? });
        ["postgres", "nobody"].into_iter().find_map(look_up).ok_or(ServerError::NoUser)
    }
}

fn output_of(command: &mut Command) -> Option<String> {
    String::from_utf8(command.output().ok()?.stdout).ok()
}
