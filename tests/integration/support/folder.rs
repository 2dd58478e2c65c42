//! A folder to run commands in.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::paths::BINARY;
use super::process::common_environment;
use super::ran::Ran;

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
        command.envs(common_environment()).env("HOME", self.dir.path()).envs(self.environment.clone());
        command
    }

    pub fn rackwright(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(BINARY, arguments))
    }

    /// Runs the binary through a link with the name of one of Ansible's programs.
    pub fn under_name(&self, name: &str, arguments: &[&str]) -> Ran {
        if !self.path(name).exists() {
            std::os::unix::fs::symlink(BINARY, self.path(name)).unwrap();
        }
        Ran::of(&mut self.command(self.path(name), arguments))
    }

    /// Writes `play.yml` with these tasks for localhost, and gives its name.
    pub fn playbook(&self, tasks: &str) -> &'static str {
        self.playbook_on("localhost", tasks)
    }

    pub fn playbook_on(&self, hosts: &str, tasks: &str) -> &'static str {
        let tasks = textwrap::indent(textwrap::dedent(tasks).trim_start_matches('\n'), "    ");
        self.write("play.yml", format!("- hosts: {hosts}\n  gather_facts: false\n  tasks:\n{tasks}"));
        "play.yml"
    }

    pub fn run_tasks(&self, tasks: &str, more: &[&str]) -> Ran {
        self.rackwright(&[&["run", self.playbook(tasks)], more].concat())
    }
}
