//! The pages: the list of jobs, each job, and the audit. maud escapes whatever came from a launch, a job or a site.
//!
//! Each page is whole without its script. `page.js` keeps it current in place, follows the log, and sends its forms.

mod audit;
mod changes;
mod frame;
mod job;
mod list;
mod log;
mod outcome;
mod review;
mod trace;
mod workflow;

use axum::response::{IntoResponse, Response};

pub use self::audit::audit;
pub use self::frame::Visit;
pub use self::job::job;
pub use self::list::{Filter, list};
pub use self::log::{LogShown, bare_log, more_log};

pub fn script() -> Response {
    ([("content-type", "text/javascript")], include_str!("page.js")).into_response()
}
