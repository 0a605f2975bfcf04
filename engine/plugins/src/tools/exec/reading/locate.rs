//! Finds the file that a program's name leads to.

use std::path::{Component, Path, PathBuf};

use super::kinds;
use crate::tools::exec::process::Job;
use crate::tools::exec::view::is_executable;

/// Its folder has links resolved. The file keeps its own name, which is what an allowlist holds
/// (`python3`, not `python3.13`) and what busybox goes by.
pub fn path_of(name: &str, job: &Job) -> Option<PathBuf> {
    let written = as_found(name, &job.workdir, job)?;
    let path = job.view.resolve(written.parent()?)?.join(written.file_name()?);

    // By way of a link or `..`, a tool could send it elsewhere after it has been judged.
    let climbs = written.components().any(|part| part == Component::ParentDir);
    let is_steerable = climbs || job.view.holds(&written);
    (job.view.holds(&path) || !is_steerable).then_some(path)
}

/// The name that it is called by, and that of the file behind any links.
pub fn names_of(name: &str, workdir: &Path, job: &Job) -> Vec<String> {
    let file_name = |path: &Path| Some(path.file_name()?.to_str()?.to_owned());
    let file = as_found(name, workdir, job).and_then(|path| job.view.resolve(&path));
    let behind = file.and_then(|file| file_name(&file)).filter(|name| !kinds::is_multi_call(name));
    file_name(Path::new(name)).into_iter().chain(behind).collect()
}

fn as_found(name: &str, workdir: &Path, job: &Job) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(workdir.join(name));
    }
    let entries = job.environment.search_path.iter();
    entries.map(|entry| Path::new(entry).join(name)).find(|path| can_run(path, job))
}

pub fn can_run(seen: &Path, job: &Job) -> bool {
    let file = job.view.resolve(seen).and_then(|file| job.view.on_host(&file));
    file.is_some_and(|file| is_executable(&file))
}
