pub mod cases;
pub mod chart;
pub mod dns;
pub mod host;
pub mod http;
pub mod kubernetes;
pub mod operator;
pub mod process;
pub mod site;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const BINARY: &str = env!("CARGO_BIN_EXE_rackwright");

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A folder to run in, which is also `HOME`. Nothing of the test's own environment reaches the binary but `PATH`.
pub struct Folder {
    dir: tempfile::TempDir,
    pub environment: Vec<(String, String)>,
}

impl Folder {
    pub fn new() -> Self {
        Self { dir: tempfile::tempdir().unwrap(), environment: Vec::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self.path(name).display().to_string()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.environment.retain(|(own, _)| own != name);
        self.environment.push((name.into(), value.to_string()));
    }

    pub fn setting(&self, name: &str) -> &str {
        &self.environment.iter().find(|(own, _)| own == name).unwrap().1
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.dir.path()).stdin(Stdio::null()).env_clear();
        command.env("PATH", process::search_path()).env("HOME", self.dir.path()).envs(self.environment.clone());
        command
    }

    pub fn rackwright(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(BINARY, arguments))
    }

    /// Writes `play.yml` with these tasks for localhost, and gives its name.
    pub fn playbook(&self, tasks: &str) -> &'static str {
        self.playbook_on("localhost", tasks)
    }

    pub fn playbook_on(&self, hosts: &str, tasks: &str) -> &'static str {
        self.write(
            "play.yml",
            format!(
                "- hosts: {hosts}\n  gather_facts: false\n  tasks:\n{}",
                textwrap::indent(textwrap::dedent(tasks).trim_start_matches('\n'), "    ")
            ),
        );
        "play.yml"
    }

    pub fn run_tasks(&self, tasks: &str, more: &[&str]) -> Ran {
        self.rackwright(&[&["run", self.playbook(tasks)], more].concat())
    }
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    /// Standard output, then standard error.
    pub output: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            output: format!("{stdout}{}", String::from_utf8_lossy(&output.stderr)),
            stdout,
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.output);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.output.contains(words), "expected {words:?} in:\n{}", self.output);
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.output.contains(words), "did not expect {words:?} in:\n{}", self.output);
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.output))
    }
}
