//! Runs the binary with an empty environment and keeps what it prints.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use cyclesd_testkit::Client;
use tempfile::TempDir;

use super::poll;

pub const ADMIN_KEY: &str = "test-admin-key-0123456789abcdef0123456789";

/// `cyclesd serve` on free ports, with [`ADMIN_KEY`] and no store chosen.
///
/// SIGXFSZ is ignored so that a file size limit fails writes as a full disk does.
pub fn serve() -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", r#"trap "" XFSZ; exec "$0" serve "$@""#, env!("CARGO_BIN_EXE_cyclesd")])
        .env_clear()
        .env("CYCLES_RUNTIME_ADDR", "127.0.0.1:0")
        .env("CYCLES_ADMIN_ADDR", "127.0.0.1:0")
        .env("WEBHOOK_SECRET_ENCRYPTION_KEY", "A".repeat(43) + "=")
        .env("ADMIN_API_KEY", ADMIN_KEY);
    command
}

/// Killed when dropped. A failing test prints its output.
pub struct Process {
    child: Child,
    /// The working directory, which also holds the output.
    folder: TempDir,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        let file = |name| File::create(folder.path().join(name)).unwrap();
        command.current_dir(&folder).stdin(Stdio::null());
        let child = command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap();
        Self { child, folder }
    }

    /// Runs a command that must succeed, and returns its stdout.
    pub async fn run(command: &mut Command) -> String {
        let mut process = Self::spawn(command);
        assert!(process.exit().await.success());
        process.stdout()
    }

    /// Runs a server that must refuse to start, and asserts that it gives `cause` as the reason.
    pub async fn refusal(command: &mut Command, cause: &str) -> Self {
        let mut process = Self::spawn(command);
        let status = process.exit().await;
        assert!(status.code().is_some_and(|code| code != 0), "{status}");
        assert!(process.stderr().contains(cause), "the refusal does not name `{cause}`");
        assert!(!process.stderr().contains("panicked"));
        process
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    pub fn has_printed(&self, text: &str) -> bool {
        self.stdout().contains(text) || self.stderr().contains(text)
    }

    /// Waits for a line of stdout that starts with `label`, and returns the rest of it.
    pub async fn announced(&mut self, label: &str) -> String {
        poll(label, async || {
            assert_eq!(self.child.try_wait().unwrap(), None, "exited before printing `{label}`");
            let stdout = self.stdout();
            let line = stdout.split_inclusive('\n').find_map(|line| line.strip_prefix(label))?;
            Some(line.strip_suffix('\n')?.to_owned())
        })
        .await
    }

    /// `name` is without its prefix: `TERM`, `STOP`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.id());
        assert!(Command::new("/bin/sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Sends SIGKILL, and asserts that nothing else had ended the process.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        assert_eq!(self.child.wait().unwrap().signal(), Some(9));
    }

    /// Sends SIGTERM, and asserts a clean exit.
    pub async fn terminate(&mut self) {
        self.signal("TERM");
        assert_eq!(self.exit().await.code(), Some(0));
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub async fn exit(&mut self) -> ExitStatus {
        poll("the process to exit", async || self.child.try_wait().unwrap()).await
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join(name)).unwrap()).into_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("-- process {} --\n{}{:.4000}", self.id(), self.stdout(), self.stderr());
        }
    }
}

pub struct Server {
    pub process: Process,
    /// A caller who presents [`ADMIN_KEY`].
    pub admin: Client,
}

impl Server {
    /// Spawns at once; the future ends when the server listens.
    pub fn start(command: &mut Command) -> impl Future<Output = Self> + use<> {
        let mut process = Process::spawn(command);
        async {
            let runtime_url = process.announced("Runtime API: ").await;
            let admin_url = process.announced("Admin API: ").await;
            Self { process, admin: Client::new(runtime_url, admin_url).with_admin_key(ADMIN_KEY) }
        }
    }
}
