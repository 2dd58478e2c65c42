//! apt's lists of what its sources offer.

use rackwright_core::runtime::{self, seconds};

use super::transaction::note_new_sources;
use crate::modules::node::object::perform;
use crate::modules::node::program::{Program, failure_of};
use crate::modules::{Mode, ModuleCall, Result};

/// In seconds since 1970, by the host's clock.
const TIMES: &str = "date +%s
stat -c %Y /var/lib/apt/periodic/update-success-stamp /var/lib/apt/lists 2> /dev/null || :";

pub struct Lists {
    pub updated_at: i64,
    pub have_changed: bool,
    age: i64,
}

/// How often an update is tried, and the longest pause in seconds between two tries.
pub struct Retries {
    pub count: u32,
    pub longest_pause: f64,
}

impl Lists {
    pub fn read(call: &ModuleCall<'_>) -> Result<Self> {
        let times = Program::script(TIMES).text(call)?;
        let mut times = times.lines().filter_map(|line| line.parse::<i64>().ok());
        let now = times.next().unwrap_or_default();
        let updated_at = times.next().unwrap_or_default();
        Ok(Self { updated_at, have_changed: false, age: now - updated_at })
    }

    /// Updates them, unless they are younger than `valid_seconds`.
    pub fn refreshed(self, call: &ModuleCall<'_>, valid_seconds: i64, retries: &Retries) -> Result<Self> {
        if valid_seconds > 0 && self.age < valid_seconds {
            return Ok(self);
        }
        perform(call, "apt-get update", || update(call, retries))?;
        note_new_sources(call);
        let now = Self::read(call)?;
        Ok(Self { have_changed: call.mode != Mode::Apply || now.updated_at != self.updated_at, ..now })
    }
}

fn update(call: &ModuleCall<'_>, retries: &Retries) -> Result<()> {
    let mut tries = 0;
    loop {
        let output = Program::new("apt-get").args(["update", "-q"]).output(call)?;
        // apt-get only warns of a source that it cannot reach.
        if output.status == 0 && !output.stderr_text().contains("Failed to fetch") {
            return Ok(());
        }
        tries += 1;
        if tries >= retries.count {
            return Err(
                format!("Failed to update apt cache after {tries} retries: {}", failure_of(&output).message).into()
            );
        }
        runtime::sleep(seconds(f64::from(tries - 1).exp2().min(retries.longest_pause)))?;
    }
}
