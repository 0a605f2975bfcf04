//! A Postgres with the database `trail`, whose owner `app` is no superuser.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use clawtrail::log::Log;
use clawtrail::schemas::config::Secret;
use clawtrail::servers::postgres_program;
use sqlx::Executor;

use super::{Process, fresh_address, hand_to_postgres};

pub struct Postgres {
    pub address: SocketAddr,
    pub process: Process,
    folder: tempfile::TempDir,
}

impl Postgres {
    pub const PASSWORD: &str = "database-password-6e1f";

    pub async fn start() -> Self {
        Self::start_with(|_| String::new()).await
    }

    /// `prepare` may change the data folder, and returns further settings.
    pub async fn start_with(prepare: impl FnOnce(&Path) -> String) -> Self {
        let (folder, address) = (tempfile::tempdir().unwrap(), fresh_address());
        let (data, program) = (folder.path().join("data"), postgres_program().unwrap());
        let mut initdb = Command::new(program.with_file_name("initdb"));
        initdb.args([
            "--username=admin",
            "--auth=trust",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
            "-D",
        ]);
        hand_to_postgres(initdb.arg(&data), folder.path());
        assert!(initdb.output().unwrap().status.success());

        let access = "host all admin all trust\nhost trail app all scram-sha-256\n";
        fs::write(data.join("pg_hba.conf"), access).unwrap();
        let (host, port, more) = (address.ip(), address.port(), prepare(&data));
        let settings = format!(
            "listen_addresses = '{host}'\nport = {port}\nunix_socket_directories = ''\n{more}"
        );
        fs::write(data.join("postgresql.auto.conf"), settings).unwrap();
        let mut server = Command::new(program);
        hand_to_postgres(server.arg("-D").arg(&data), folder.path());

        let mut this =
            Self { address, process: Process::new(server, folder.path().join("log")), folder };
        this.revive().await;
        let admin = this.connect_as_admin("postgres").await.unwrap();
        let role = format!("CREATE ROLE app LOGIN PASSWORD '{}'", Self::PASSWORD);
        admin.pool().execute(sqlx::AssertSqlSafe(role)).await.unwrap();
        admin.pool().execute("CREATE DATABASE trail OWNER app").await.unwrap();
        admin.close().await;
        this
    }

    /// For the gateway, by way of this address.
    pub fn url(via: SocketAddr) -> String {
        format!("postgres://app:{}@{via}/trail", Self::PASSWORD)
    }

    pub async fn revive(&mut self) {
        let url = self.admin_url("postgres");
        self.process.start(async || Log::connect(&url).await.is_ok()).await;
    }

    pub async fn as_admin(&self) -> Log {
        self.connect_as_admin("trail").await.unwrap()
    }

    /// Kills it, and copies its files.
    pub async fn back_up(&mut self) {
        self.process.kill();
        let copy =
            Command::new("cp").arg("-a").args([self.path("data"), self.path("backup")]).status();
        assert!(copy.unwrap().success());
        self.revive().await;
    }

    pub async fn restore(&mut self) {
        self.process.kill();
        fs::rename(self.path("data"), self.path("lost")).unwrap();
        fs::rename(self.path("backup"), self.path("data")).unwrap();
        self.revive().await;
    }

    async fn connect_as_admin(&self, database: &str) -> Option<Log> {
        Log::connect(&self.admin_url(database)).await.ok()
    }

    fn admin_url(&self, database: &str) -> Secret {
        Secret::new(&format!("postgres://admin@{}/{database}?sslmode=disable", self.address))
            .unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}
