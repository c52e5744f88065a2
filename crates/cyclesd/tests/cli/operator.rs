//! Someone at a shell, with a server of their own.

use std::fs;
use std::process::Command;

use cyclesd_testkit::{Client, Plane, Value};
use tempfile::TempDir;

use crate::harness::{self, ADMIN_KEY, Process, Server};

pub const DOLLAR: i64 = 100_000_000;

pub struct Operator {
    pub server: Server,
    pub folder: TempDir,
}

impl Operator {
    pub async fn start() -> Self {
        Self::start_with(|_| {}).await
    }

    pub async fn start_with(adjust: impl FnOnce(&mut Command)) -> Self {
        let (folder, mut serve) = (TempDir::new().unwrap(), harness::serve());
        serve.env("LOG_LEVEL", "error");
        adjust(serve.env("CYCLES_DATA_DIR", folder.path().join("data")));
        Self { server: Server::start(&mut serve).await, folder }
    }

    /// With the tenant `acme`, which has $100. Also returns the holder of its key.
    pub async fn with_acme() -> (Self, Client) {
        let operator = Self::start().await;
        let agent = operator.api().provision("acme", 100 * DOLLAR).await;
        (operator, agent)
    }

    pub fn api(&self) -> &Client {
        &self.server.admin
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cyclesd"));
        self.configure(&mut command).args(line.split_whitespace());
        command
    }

    pub fn configure<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env_clear()
            .env("TZ", "UTC")
            .env("CYCLES_BASE_URL", self.api().url(Plane::Runtime))
            .env("CYCLES_ADMIN_URL", self.api().url(Plane::Admin))
            .env("ADMIN_API_KEY", ADMIN_KEY)
    }

    pub async fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line)).await
    }

    /// Runs a command that must succeed.
    pub async fn ok(&self, line: &str) -> Outcome {
        self.run(line).await.exits(0)
    }

    pub async fn json(&self, line: &str) -> Value {
        self.ok(&format!("{line} --json")).await.json()
    }

    /// `cyclesd apply` of a file with this text.
    pub fn applying(&self, text: &str, flags: &str) -> Command {
        let path = self.folder.path().join("budgets.toml");
        fs::write(&path, text).unwrap();
        let mut command = self.command(&format!("apply {flags}"));
        command.arg(path);
        command
    }

    pub async fn apply(&self, text: &str, flags: &str) -> Outcome {
        Outcome::of(&mut self.applying(text, flags)).await
    }

    /// Every write leaves one of these.
    pub async fn writes(&self) -> usize {
        let entries = self.json("audit").await;
        entries.as_array().unwrap().iter().filter(|it| it["status"].as_i64() < Some(300)).count()
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub async fn of(command: &mut Command) -> Self {
        let mut process = Process::spawn(command);
        let code = process.exit().await.code();
        Self { code, stdout: process.stdout(), stderr: process.stderr() }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Looks in both streams, and takes any run of spaces as one.
    pub fn has(&self, text: &str) -> bool {
        let words: Vec<_> =
            self.stdout.split_whitespace().chain(self.stderr.split_whitespace()).collect();
        words.join(" ").contains(text)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.has(text), "`{text}` is not in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.has(text), "`{text}` is in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
