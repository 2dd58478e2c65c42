//! OSAC's task contract: a job whose input names a `task` and a `manager`, and that answers with artifacts alone.
//!
//! [`route`] decides what runs a task. `request` reads its fields through [`Task`]. `result` and [`error_artifact`]
//! answer it. A job that names no task is of an older contract, and none of this applies to it.

mod error;
mod field;
mod result;
mod routing;
mod stored;
mod task;

pub use error::{error_artifact, note_launch};
pub(crate) use field::{Field, Snapshot};
use rackwright_ansible::modules::Foresight::ReadOnly;
use rackwright_ansible::modules::{Module, arguments};
pub(crate) use routing::NETRIS;
pub use routing::{Route, names_another_manager, route};
pub use stored::stored_input;
pub(crate) use task::Task;

/// The variable that holds a job's input.
const INPUT: &str = "osac_job_vars";

pub(crate) static MODULES: &[Module] = &[Module {
    names: &["rackwright.osac.job_result"],
    arguments: &[arguments::<result::JobResult>()],
    foresight: ReadOnly,
    run: result::job_result,
}];
