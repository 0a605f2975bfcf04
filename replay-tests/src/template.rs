//! An empty Postgres cluster to copy, since making one would be most of a short test.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use clawtrail::Settings;
use clawtrail::servers::{Server, postgres_program};

use crate::binary;

/// Kept beside the binary, for as long as Postgres is the same.
static TEMPLATE: LazyLock<PathBuf> = LazyLock::new(|| {
    let installed = fs::metadata(postgres_program().unwrap()).unwrap().ctime();
    let kept = binary().with_file_name(format!("empty-cluster-{installed}"));
    if !kept.exists() {
        let draft = tempfile::tempdir_in(kept.parent().unwrap()).unwrap();
        let settings = Settings::private(&draft);
        let data = settings.state_dir.postgres().join("data");
        crate::block_on(async move { drop(Server::postgres(&settings).await.unwrap()) });
        // Another process may have been quicker.
        let _ = fs::rename(data, &kept);
    }
    kept
});

/// Unless that folder has a cluster already.
pub fn copy_into(folder: &Path) {
    let data = folder.join("data");
    if !data.exists() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder).unwrap();
        assert!(Command::new("cp").arg("-a").args([&*TEMPLATE, &data]).status().unwrap().success());
    }
}
