//! Servers that end with the test that started them.

use std::fs::File;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use super::project;

pub fn search_path() -> String {
    let given = ["KUBEBUILDER_ASSETS", "PATH"].into_iter().filter_map(|name| std::env::var(name).ok());
    let installed =
        ["conda", "python", "cargo"].map(|tool| project(&format!(".tools/{tool}/bin")).display().to_string());
    given.chain(["/usr/sbin:/sbin".to_owned()]).chain(installed).collect::<Vec<_>>().join(":")
}

/// A test whose program is missing fails; it never skips.
pub fn program(name: &str) -> String {
    let found = std::env::split_paths(&search_path()).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not installed: run scripts/install-test-tools")).display().to_string()
}

/// Below the range that the system hands out, so that no connection takes the port before its server does.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let candidates = std::iter::repeat_with(|| {
        (10_000 + (std::process::id() * 211 + NEXT.fetch_add(1, Ordering::Relaxed)) % 20_000) as u16
    });
    candidates.into_iter().find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

pub struct Server(Child);

impl Server {
    /// The wrapper ends the server when its input closes, which it also does if the test process is killed.
    pub fn start(words: &[&str], log: &Path) -> Self {
        let log = File::options().create(true).append(true).open(log).unwrap();
        let mut command = Command::new("sh");
        command
            .args(["-c", r#""$@" < /dev/null & read -r _; kill -KILL $!; wait"#, "sh", &program(words[0])])
            .args(&words[1..]);
        Self(
            command
                .env("PATH", search_path())
                .stdin(Stdio::piped())
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.wait().ok();
    }
}

#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn await_port(port: u16) {
    eventually(&format!("port {port}"), || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
}
