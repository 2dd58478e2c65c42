//! One task on one host.
//!
//! An [`Execution`] goes through the task's loop and condition. For each item, `attempts` repeats an `invocation` of
//! the module until its result will do.

mod arguments;
mod attempts;
mod bridged;
mod connection;
mod execution;
mod failed_task;
mod host_task;
mod invocation;
mod keywords;
mod learnt;
pub mod loops;
mod report;

pub use connection::connect;
pub use execution::{Done, Execution};
pub use failed_task::tell_rescue;
pub use host_task::{HostTask, tags_admit};
pub use keywords::Keywords;
pub use report::ReportExt;
