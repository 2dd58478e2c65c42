//! The Python process that has ansible-core loaded, and its idle lanes.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rackwright_core::value::json::Json;
use rackwright_core::value::{Map, Value};
use rackwright_core::{Environment, runtime};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, ChildStdout, Command};

use super::error::Error;
use super::interpreter;
use super::lane::{Breakdown, Lane, Reach, within};
use super::message::rubbish;
use crate::connection::Attached;

const PATIENCE_SETTING: &str = "RACKWRIGHT_PYTHON_TIMEOUT";
const DEFAULT_PATIENCE: Duration = Duration::from_secs(600);
const LONGEST_START: Duration = Duration::from_secs(60);
const LONGEST_GREETING: u64 = 200;
/// What a dying process has written may be read a moment after its end is.
const TIME_FOR_LAST_WORDS: Duration = Duration::from_millis(50);
const LONGEST_LAST_WORDS: usize = 1000;
/// A socket's whole path must fit in 104 bytes.
const LONGEST_TEMPORARY_PATH: usize = 45;

macro_rules! shim {
    ($($name:literal),*) => {
        [
            ("__main__.py", include_str!("python/__main__.py")),
            $((concat!("rackwright_shim/", $name), include_str!(concat!("python/rackwright_shim/", $name)))),*
        ]
    };
}

const SHIM: &[(&str, &str)] = &shim!(
    "__init__.py",
    "action.py",
    "connection.py",
    "foresight.py",
    "guard.py",
    "inventory.py",
    "job.py",
    "lane.py",
    "link.py",
    "payload.py",
    "plugins.py",
    "resident.py",
    "results.py",
    "templating.py",
    "values.py",
    "variables.py",
    "worker.py"
);

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Greeting {
    Ready,
    Lacking(String),
}

/// The fields are dropped in this order.
pub struct Worker {
    idle: Mutex<Vec<Lane>>,
    process: Mutex<Attached>,
    folder: Folder,
    /// The end of what it and its lanes have printed.
    last_words: Arc<Mutex<Vec<u8>>>,
    patience: Duration,
    is_broken: AtomicBool,
}

impl Worker {
    /// On the first Python that will do.
    pub fn start(environment: &Environment, settings: &Map) -> Result<Self, Error> {
        let patience = patience_in(environment).map_err(Error::NoPython)?;
        let mut refusals = Vec::new();
        for python in interpreter::candidates(environment).map_err(Error::NoPython)? {
            match Self::start_on(&python, environment, settings, patience) {
                Ok(worker) => return Ok(worker),
                Err(Breakdown::Python(deed)) => refusals.push(format!("{} {deed}", python.display())),
                Err(Breakdown::Ours(error)) => return Err(error),
            }
        }
        Err(Error::NoPython(refusals.join(", and ")))
    }

    fn start_on(
        python: &Path,
        environment: &Environment,
        settings: &Map,
        patience: Duration,
    ) -> Result<Self, Breakdown> {
        let cannot_start = |error: io::Error| Breakdown::Python(format!("cannot be started: {error}"));
        let folder = Folder::with_shim().map_err(cannot_start)?;
        let mut command = command(python, &folder.0, environment, settings);
        let mut child = runtime::wait(async { command.spawn() })?.map_err(cannot_start)?;
        let last_words = Arc::default();
        runtime::handle().spawn(keep_last_words(child.stderr.take(), Arc::clone(&last_words)));
        let stdout = child.stdout.take();
        let process = Mutex::new(Attached(child));
        let worker = Self { idle: Mutex::default(), process, folder, last_words, patience, is_broken: false.into() };
        match within(patience.min(LONGEST_START), greeting_on(stdout)) {
            Ok(Greeting::Ready) => Ok(worker),
            Ok(Greeting::Lacking(lack)) => Err(Breakdown::Python(lack)),
            Err(Breakdown::Python(deed)) => Err(Breakdown::Python(worker.with_last_words(&deed))),
            Err(ours) => Err(ours),
        }
    }

    pub fn is_usable(&self) -> bool {
        !self.is_broken.load(Ordering::Relaxed) && matches!(self.process.lock().0.try_wait(), Ok(None))
    }

    pub fn request(&self, request: &Json, reach: &Reach<'_>) -> Result<Json, Error> {
        let conversation = self.lane().and_then(|mut lane| {
            let outcome = lane.converse(request, reach, self.patience)?;
            if !lane.is_spent {
                self.idle.lock().push(lane);
            }
            Ok(outcome)
        });
        conversation.unwrap_or_else(|breakdown| match breakdown {
            Breakdown::Python(deed) => Err(Error::Failed(format!("the Python worker {}", self.with_last_words(&deed)))),
            Breakdown::Ours(error) => Err(error),
        })
    }

    fn lane(&self) -> Result<Lane, Breakdown> {
        let idle = std::iter::from_fn(|| self.idle.lock().pop()).find(Lane::is_waiting);
        let open = || Lane::open(&self.folder.0.join("socket"), self.patience.min(LONGEST_START));
        idle.map_or_else(open, Ok).inspect_err(|_| self.is_broken.store(true, Ordering::Relaxed))
    }

    fn with_last_words(&self, deed: &str) -> String {
        runtime::sleep(TIME_FOR_LAST_WORDS).ok();
        let words = std::mem::take(&mut *self.last_words.lock());
        match String::from_utf8_lossy(&words).trim() {
            "" => deed.to_owned(),
            words => format!("{deed}. It last printed: {words}"),
        }
    }
}

fn patience_in(environment: &Environment) -> Result<Duration, String> {
    let Some(written) = environment.first(&[PATIENCE_SETTING]) else { return Ok(DEFAULT_PATIENCE) };
    match written.parse() {
        Ok(seconds) if seconds > 0.0 => Ok(runtime::seconds(seconds)),
        _ => Err(format!("{PATIENCE_SETTING} must be a number of seconds above 0, not {written:?}")),
    }
}

fn command(python: &Path, folder: &Path, environment: &Environment, settings: &Map) -> Command {
    let setting = |name: &str| Value::from(settings.get(name)).listed().iter().map(Value::to_string).collect();
    let mut command = Command::new(python);
    command.arg(folder).env_clear().envs(&environment.0).process_group(0);
    command.env("ANSIBLE_LOCAL_TEMP", folder).env("ANSIBLE_NOCOLOR", "1").env_remove("ANSIBLE_FORCE_COLOR");
    // Its log would have the secrets that ours hides.
    command.env("ANSIBLE_LOG_PATH", "/dev/null");
    for (variable, name) in [("ANSIBLE_CONFIG", "CONFIG_FILE"), ("ANSIBLE_COLLECTIONS_PATH", "COLLECTIONS_PATHS")] {
        let paths: Vec<String> = setting(name);
        if !paths.is_empty() {
            command.env(variable, paths.join(":"));
        }
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

async fn greeting_on(stdout: Option<ChildStdout>) -> io::Result<Greeting> {
    let mut line = Vec::new();
    let mut start = BufReader::new(stdout.ok_or(io::ErrorKind::BrokenPipe)?).take(LONGEST_GREETING);
    if start.read_until(b'\n', &mut line).await? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    serde_json::from_slice(&line).map_err(|_| rubbish(&line))
}

/// Whole lines only, since part of a secret would not be known for one.
async fn keep_last_words(stderr: Option<ChildStderr>, kept: Arc<Mutex<Vec<u8>>>) {
    let Some(mut stderr) = stderr else { return };
    let mut chunk = [0; 4096];
    while let Ok(size @ 1..) = stderr.read(&mut chunk).await {
        let mut kept = kept.lock();
        kept.extend_from_slice(&chunk[..size]);
        while kept.len() > LONGEST_LAST_WORDS {
            let first_line = kept.iter().position(|byte| *byte == b'\n').map_or(kept.len(), |end| end + 1);
            kept.drain(..first_line);
        }
    }
}

/// Only our user can enter it. It holds the shim, the socket and Ansible's temporary files.
struct Folder(PathBuf);

impl Folder {
    fn with_shim() -> io::Result<Self> {
        let usual = Some(std::env::temp_dir()).filter(|path| path.as_os_str().len() <= LONGEST_TEMPORARY_PATH);
        let path = usual.unwrap_or("/tmp".into()).join(format!("rackwright-{}", uuid::Uuid::new_v4().simple()));
        DirBuilder::new().mode(0o700).create(&path)?;
        let folder = Self(path);
        std::fs::create_dir(folder.0.join("rackwright_shim"))?;
        for (name, source) in SHIM {
            std::fs::write(folder.0.join(name), source)?;
        }
        Ok(folder)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.0).ok();
    }
}
