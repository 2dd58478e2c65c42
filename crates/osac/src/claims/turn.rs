//! Jobs on one machine claim in turn. That only spares them conflicts: safety rests on the registry's version alone.

use std::fs::File;
use std::time::Duration;

use rackwright_ansible::modules::{Mode, ModuleCall, Result};
use rackwright_core::runtime;

/// The file to lock. The server names one to the jobs that it runs itself.
const FILE_VARIABLE: &str = "RACKWRIGHT_TURN_FILE";
/// After this, a job goes on without its turn, so that one which hangs holds up no other.
const PATIENCE: Duration = Duration::from_secs(5);

/// It ends when it is dropped, or with its process.
pub struct Turn {
    _locked: Option<File>,
}

impl Turn {
    pub fn take(call: &ModuleCall<'_>) -> Result<Self> {
        let path = call.templar.surroundings.environment.first(&[FILE_VARIABLE]);
        let Some(path) = path.filter(|_| call.mode == Mode::Apply) else { return Ok(Self { _locked: None }) };
        let lock = move || File::options().append(true).create(true).open(path).ok().filter(|file| file.lock().is_ok());
        let locked = runtime::wait(async { tokio::time::timeout(PATIENCE, tokio::task::spawn_blocking(lock)).await })?;
        Ok(Self { _locked: locked.ok().and_then(|joined| joined.ok().flatten()) })
    }
}
