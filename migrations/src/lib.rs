//! The SQL of the log, as a crate so that every package carries it.

use sqlx::SqlStr;
use sqlx::migrate::{Migration, MigrationType, Migrator};

/// In order. A migration's version is its place in this list, from 1.
const MIGRATIONS: [(&str, &str); 4] = [
    ("log", include_str!("../sql/0001_log.sql")),
    ("views", include_str!("../sql/0002_views.sql")),
    ("reader", include_str!("../sql/0003_reader.sql")),
    ("channels", include_str!("../sql/0004_channels.sql")),
];

/// Everything that it creates, its own bookkeeping included, is in the schema `clawtrail`.
pub fn migrator() -> Migrator {
    let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
        Migration::new(version, name.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    });
    let mut migrator = Migrator::with_migrations(migrations.collect());
    migrator.create_schema("clawtrail");
    migrator.dangerous_set_table_name("clawtrail.migrations");
    migrator
}
