//! Programs, servers that end with the test that started them, and waiting.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use super::paths::project;

const PATIENCE: Duration = Duration::from_secs(90);

pub fn search_path() -> String {
    let given = ["KUBEBUILDER_ASSETS", "PATH"].into_iter().filter_map(|name| std::env::var(name).ok());
    let installed =
        ["conda", "python", "cargo"].map(|tool| project(&format!(".tools/{tool}/bin")).display().to_string());
    given.chain(["/usr/sbin:/sbin".to_owned()]).chain(installed).collect::<Vec<_>>().join(":")
}

/// What every program that a test starts gets.
pub(super) fn common_environment() -> [(&'static str, String); 3] {
    [
        ("PATH", search_path()),
        // Each client of a simulated cluster loads the trusted authorities, and the system has hundreds.
        ("SSL_CERT_FILE", project("tests/stand-ins/authority.pem").display().to_string()),
        // The Kubernetes servers then trade memory for CPU time.
        ("GOGC", "300".to_owned()),
    ]
}

/// A test whose program is missing fails; it never skips.
pub fn program(name: &str) -> String {
    let found = std::env::split_paths(&search_path()).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not installed: run scripts/install-test-tools")).display().to_string()
}

/// Below the range that the system hands out, so that no connection takes the port before its server does.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    loop {
        let offset = std::process::id() * 211 + NEXT.fetch_add(1, Ordering::Relaxed);
        let port = (10_000 + offset % 20_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

pub struct Server(Child);

impl Server {
    /// The wrapper ends the server when its input closes, which it also does if the test process is killed.
    pub fn start(words: &[&str], log: &Path) -> Self {
        const WRAPPER: &str = r#""$@" < /dev/null & read -r _; kill -KILL $!; wait"#;
        let log = File::options().create(true).append(true).open(log).unwrap();
        // By its full path, or the whole test process would be forked to look it up.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WRAPPER, "sh", &program(words[0])]).args(&words[1..]).envs(common_environment());
        command.stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log);
        Self(command.spawn().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.wait().ok();
    }
}

/// Looks until there is something, ever less often, so that a long wait costs little.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep((started.elapsed() / 5).clamp(Duration::from_millis(5), Duration::from_millis(100)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

pub fn await_port(port: u16) {
    wait_until(&format!("port {port}"), || TcpStream::connect(("127.0.0.1", port)).is_ok());
}

/// With SIGKILL. Returns when the process is gone.
pub fn kill(process: &mut Child) {
    process.kill().unwrap();
    process.wait().unwrap();
}
