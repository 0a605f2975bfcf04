//! Finding an installed server program.

use std::env;
use std::path::PathBuf;

use super::ServerError;

pub(super) struct Program {
    pub name: &'static str,
    pub package: &'static str,
    pub path_variable: &'static str,
    pub url_variable: &'static str,
}

impl Program {
    /// The one that the user named; else every one on the path, then every one in `other_folders`.
    pub fn find(&self, other_folders: Vec<PathBuf>) -> Result<Vec<PathBuf>, ServerError> {
        let candidates: Vec<_> =
            match env::var_os(self.path_variable).filter(|path| !path.is_empty()) {
                Some(path) => vec![PathBuf::from(path)],
                None => {
                    let path = env::var_os("PATH").unwrap_or_default();
                    env::split_paths(&path)
                        .chain(other_folders)
                        .map(|folder| folder.join(self.name))
                        .collect()
                }
            };
        let found = candidates.into_iter().filter_map(|path| path.canonicalize().ok());
        let found: Vec<_> = found.filter(|path| path.is_file()).collect();
        if found.is_empty() { Err(self.missing()) } else { Ok(found) }
    }

    pub fn missing(&self) -> ServerError {
        let Self { name, package, path_variable, url_variable } = *self;
        ServerError::Missing { program: name, package, path_variable, url_variable }
    }
}
