//! What launches jobs with no client asking: workflows' next nodes, and schedules.
//!
//! One thread does it all. It keeps nothing that the store lacks, so after a restart it simply goes on.

mod artifacts;
mod run;
mod timetable;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rackwright_core::runtime;
pub use run::{graph_of, launch};
use timetable::Timetable;

use crate::error::Result;
use crate::queue::Queue;

/// The clock may be set, and a full queue may empty, with nobody saying so.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub fn start(queue: &Arc<Queue>) -> Result<()> {
    let mut timetable = Timetable::resume(queue, Timestamp::now())?;
    let queue = queue.clone();
    runtime::spawn(move || {
        loop {
            timetable.launch_due(&queue, Timestamp::now());
            if let Err(error) = run::advance_all(&queue) {
                tracing::warn!("cannot read the workflows: {error}");
            }
            let progress = async { tokio::time::timeout(LONGEST_PAUSE, queue.progress.notified()).await };
            runtime::handle().block_on(progress).ok();
        }
    })?;
    Ok(())
}
