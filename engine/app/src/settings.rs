//! Where things are: the state directory, and any servers that the operator runs.

use std::fs;
use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use clawtrail_schemas::config::Secret;

use crate::error::{AtPath, FileError};

#[derive(Debug, Clone)]
pub struct Settings {
    pub state_dir: StateDir,
    /// Overrides `gateway.auth.token`. With neither, one is made and kept in the state directory.
    pub token: Option<Secret>,
    /// Unset, a private Postgres runs in the state directory.
    pub database_url: Option<Secret>,
    /// Unset, a private NATS runs in the state directory.
    pub nats_url: Option<Secret>,
    /// Holds the key that signs the log. Unset, one is made and kept in the state directory.
    pub signing_key_file: Option<PathBuf>,
}

impl Settings {
    /// Private servers, and a token of its own making.
    pub fn private(state_dir: impl AsRef<Path>) -> Self {
        Self {
            state_dir: StateDir::new(state_dir),
            token: None,
            database_url: None,
            nats_url: None,
            signing_key_file: None,
        }
    }

    pub fn signing_key(&self) -> PathBuf {
        self.signing_key_file.clone().unwrap_or_else(|| self.state_dir.0.join("signing.key"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StateDir(PathBuf);

impl StateDir {
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self(std::path::absolute(&path).unwrap_or_else(|_| path.as_ref().to_owned()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn default_config(&self) -> PathBuf {
        self.0.join("clawtrail.json5")
    }

    /// The keys that `clawtrail auth add` stores.
    pub fn keys(&self) -> PathBuf {
        self.0.join("auth.json")
    }

    /// The default agent's, unless the config names another.
    pub fn workspace(&self) -> PathBuf {
        self.0.join("workspace")
    }

    /// The folders that stand in for workspaces that a sandbox hides.
    pub fn scratch(&self) -> PathBuf {
        self.0.join("scratch")
    }

    /// What the `exec` tool keeps of the containers that it has started.
    pub fn sandboxes(&self) -> PathBuf {
        self.0.join("sandboxes")
    }

    /// The page that leads a browser to the console.
    pub(crate) fn console_link(&self) -> PathBuf {
        self.0.join("console.html")
    }

    /// Itself, and all in it that is the gateway's own.
    pub(crate) fn own_paths(&self) -> Vec<PathBuf> {
        let named = [
            self.default_config(),
            self.keys(),
            self.console_link(),
            self.postgres(),
            self.nats(),
            self.sandboxes(),
            self.token_file(),
        ];
        let others = ["address", ".env"].map(|name| self.0.join(name));
        named.into_iter().chain(others).chain([self.0.clone()]).collect()
    }

    pub fn postgres(&self) -> PathBuf {
        self.0.join("postgres")
    }

    pub fn nats(&self) -> PathBuf {
        self.0.join("nats")
    }

    pub(crate) fn token_file(&self) -> PathBuf {
        self.0.join("token")
    }

    pub fn token(&self) -> Option<Secret> {
        Secret::new(&fs::read_to_string(self.token_file()).ok()?)
    }

    pub(crate) fn token_or_new(&self) -> Result<Secret, FileError> {
        if let Some(token) = self.token() {
            return Ok(token);
        }
        let token = random_secret();
        write_private(&self.token_file(), token.expose())?;
        Ok(token)
    }

    /// Where the last gateway that used this directory listened.
    pub fn address(&self) -> Option<SocketAddr> {
        fs::read_to_string(self.0.join("address")).ok()?.trim().parse().ok()
    }

    pub(crate) fn save_address(&self, address: SocketAddr) -> Result<(), FileError> {
        write_private(&self.0.join("address"), &address.to_string())
    }
}

pub(crate) fn random_hex() -> String {
    const_hex::encode(rand::random::<[u8; 16]>())
}

pub(crate) fn random_secret() -> Secret {
    Secret::new(&random_hex()).expect("hex digits are not blank")
}

pub(crate) fn create_private_dir(path: &Path) -> Result<(), FileError> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path).at(path)
}

/// Replaces the file whole or not at all, readable by its owner alone.
pub(crate) fn write_private(path: &Path, text: &str) -> Result<(), FileError> {
    let folder = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    create_private_dir(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder).at(folder)?;
    file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_data()).at(path)?;
    file.persist(path).map_err(|failed| failed.error).at(path)?;
    // Without this, a power cut could bring the old file back.
    fs::File::open(folder).and_then(|folder| folder.sync_all()).at(folder)
}
