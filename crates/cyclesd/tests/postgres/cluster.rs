//! A private PostgreSQL cluster on loopback, which its test may stop and crash.

use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempDir;
use tokio_postgres::{Client, NoTls};

pub const PASSWORD: &str = "database-password-7c41e9";

pub struct Cluster {
    folder: TempDir,
    programs: PathBuf,
    /// The user and group of `postgres` when the tests run as root, which PostgreSQL refuses to be.
    owner: Option<(u32, u32)>,
    pub addr: SocketAddr,
}

impl Cluster {
    pub fn start() -> Self {
        Self::start_with(&[], &[])
    }

    /// Starts with extra lines in `postgresql.conf` and extra files, by name, beside it.
    pub fn start_with(settings: &[&str], files: &[(&str, &str)]) -> Self {
        let cluster = Self::empty();
        cluster.write("password", PASSWORD);
        let initdb = "-D data -U cyclesd --pwfile=password -A scram-sha-256 -E UTF8 --no-sync";
        run(cluster.program("initdb").args(initdb.split(' ')));
        cluster.configure(settings);
        for (name, text) in files {
            cluster.write(&format!("data/{name}"), text);
        }
        cluster.resume();
        cluster
    }

    /// A standby for which this cluster's commits wait from now on.
    pub fn start_standby(&self) -> Self {
        let standby = Self::empty();
        let copy = ["-D", "data", "-R", "--checkpoint=fast", "--no-sync", "-d", &self.url()];
        run(standby.program("pg_basebackup").args(copy));
        standby.configure(&[]);
        standby.resume();
        self.set("synchronous_standby_names", "*");
        standby
    }

    fn empty() -> Self {
        let id = |args: &[&str]| run(Command::new("id").args(args)).parse::<u32>().unwrap();
        let cluster = Self {
            folder: TempDir::new().unwrap(),
            programs: run(Command::new("pg_config").arg("--bindir")).into(),
            owner: (id(&["-u"]) == 0).then(|| (id(&["-u", "postgres"]), id(&["-g", "postgres"]))),
            addr: unused_addr(),
        };
        cluster.hand_over("");
        cluster
    }

    fn configure(&self, settings: &[&str]) {
        let listen = format!("listen_addresses = '127.0.0.1'\nport = {}", self.addr.port());
        let conf = [&[&listen, "unix_socket_directories = ''"], settings].concat().join("\n");
        self.write("data/postgresql.conf", &conf);
    }

    /// Open connections take the new value a moment later.
    pub fn set(&self, setting: &str, value: &str) {
        self.sql(&format!("ALTER SYSTEM SET {setting} = '{value}'"));
        self.sql("SELECT pg_reload_conf()");
    }

    pub fn promote(&self) {
        assert_eq!(self.sql("SELECT pg_promote()"), "t");
    }

    /// Restarts as a standby that has no primary to follow.
    pub fn demote(&self) {
        self.stop();
        self.write("data/standby.signal", "");
        self.resume();
    }

    pub fn url(&self) -> String {
        url(self.addr, "sslmode=disable")
    }

    pub fn stop(&self) {
        run(&mut self.shutdown("fast"));
    }

    /// Ends every process without a checkpoint, so that the next start replays the WAL.
    pub fn crash(&self) {
        run(&mut self.shutdown("immediate"));
    }

    pub fn resume(&self) {
        let started = self.program("pg_ctl").args(["start", "-D", "data", "-l", "log"]).output();
        assert!(started.unwrap().status.success(), "{}", self.log());
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    /// The statement's rows, one a line.
    pub fn sql(&self, statement: &str) -> String {
        run(self.program("psql").args(["-XAt", "-c", statement, &self.url()]))
    }

    /// A connection of the test's own, to hold a transaction open.
    pub async fn connect(&self) -> Client {
        let (client, connection) = tokio_postgres::connect(&self.url(), NoTls).await.unwrap();
        tokio::spawn(connection);
        client
    }

    fn shutdown(&self, mode: &str) -> Command {
        let mut command = self.program("pg_ctl");
        command.args(["stop", "-D", "data", "-m", mode]);
        command
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.programs.join(name));
        command.env_clear().current_dir(&self.folder);
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        command
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
        self.hand_over(name);
    }

    fn hand_over(&self, name: &str) {
        let (user, group) = self.owner.unzip();
        chown(self.folder.path().join(name), user, group).unwrap();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.shutdown("immediate").output();
    }
}

pub fn url(host_and_port: impl std::fmt::Display, options: &str) -> String {
    format!("postgres://cyclesd:{PASSWORD}@{host_and_port}/postgres?{options}")
}

/// Picks below the ephemeral ports, so that no other socket takes it while the cluster is down.
fn unused_addr() -> SocketAddr {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let bind = |_| {
        let offset = std::process::id() % 100 * 100 + NEXT.fetch_add(1, Ordering::Relaxed);
        TcpListener::bind((Ipv4Addr::LOCALHOST, 20_000 + offset as u16)).ok()?.local_addr().ok()
    };
    (0..100).find_map(bind).expect("no free port")
}

pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
