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
use rackwright_core::value::Map;
pub use run::{graph_of, launch};
use timetable::Timetable;

use crate::error::Result;
use crate::inspection;
use crate::queue::{Launch, Queue};

/// The clock may be set, and a full queue may empty, with nobody saying so.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub fn start(queue: &Arc<Queue>) -> Result<()> {
    let mut timetable = Timetable::resume(queue, Timestamp::now())?;
    // So that the page and the gauges have something to show before the schedule's first time.
    if let Some(audit) = queue.template_named(inspection::AUDIT)
        && inspection::last_audit(&queue.store)?.is_none()
    {
        queue.launch(audit, &Launch { variables: Map::new().into(), ..Launch::default() })?.ok();
    }
    let queue = queue.clone();
    runtime::spawn(move || {
        loop {
            timetable.launch_due(&queue, Timestamp::now());
            if let Err(error) = queue.expire_reviews() {
                tracing::warn!("cannot end a job whose review has expired: {error}");
            }
            if let Err(error) = run::advance_all(&queue) {
                tracing::warn!("cannot read the workflows: {error}");
            }
            let progress = async { tokio::time::timeout(LONGEST_PAUSE, queue.progress.notified()).await };
            runtime::handle().block_on(progress).ok();
        }
    })?;
    Ok(())
}
