//! What the end of a job's process means for the job.

use rackwright_core::value::{json, secret};

use crate::executor::End;
use crate::log::JobResult;
use crate::store::Status;

/// The exit code of a run that a signal stopped.
const STOPPED: i32 = 99;
/// AWX's words. The operator retries a failed job that has them.
const TIMED_OUT: &str = "Job terminated due to timeout";

/// What is known of a job besides how its process ended.
pub struct Circumstances {
    pub is_canceled: bool,
    pub has_timed_out: bool,
    /// The job itself has said why it failed.
    pub has_cause: bool,
    /// It is a check job, and no plan was in its log.
    pub lacks_its_plan: bool,
    /// Its launcher needs its artifacts, and the line that has them was not read.
    pub lacks_its_artifacts: bool,
}

pub struct Verdict {
    pub status: Status,
    /// `None` leaves the cause that the job itself gave.
    pub cause: Option<String>,
}

impl Verdict {
    pub fn of(end: &End, job: &Circumstances) -> Self {
        match end {
            End::Exited(0, _) if job.lacks_its_plan => {
                Self::error("the job has ended, but its plan could not be read from its log")
            }
            End::Exited(0, _) if !job.lacks_its_artifacts => Self { status: Status::Successful, cause: None },
            _ if job.is_canceled => Self { status: Status::Canceled, cause: Some(String::new()) },
            _ if job.has_timed_out => Self { status: Status::Failed, cause: Some(TIMED_OUT.into()) },
            End::Exited(STOPPED, _) => {
                Self::error("the job was stopped: by a signal, by its server's shutdown, or as it lost its lease")
            }
            End::Exited(0..=4, message) if job.lacks_its_artifacts => {
                let message = message.as_deref().unwrap_or_default();
                Self::error(format!("the job has ended, but its artifacts could not be read from its log. {message}"))
            }
            End::Exited(..) if job.has_cause => Self { status: Status::Failed, cause: None },
            End::Exited(1..=4, Some(message)) => Self { status: Status::Failed, cause: Some(message.clone()) },
            End::Exited(code, message) => {
                let message = message.as_deref().unwrap_or_default();
                Self::error(format!("the job's process ended with the code {code} {message}"))
            }
            End::Lost(why) => Self::error(secret::redact(why)),
        }
    }

    /// For a job whose process only planned, and that has not gone on to its review.
    pub fn of_unused_plan(is_canceled: bool) -> Self {
        if is_canceled {
            return Self { status: Status::Canceled, cause: Some(String::new()) };
        }
        Self::error("the job needs approval, and has made no plan that could be read")
    }

    fn error(cause: impl Into<String>) -> Self {
        Self { status: Status::Error, cause: Some(cause.into()) }
    }
}

/// A Pod's termination message has the artifacts too, for when its log is out of reach.
pub fn result_in_message(end: &End) -> Option<JobResult> {
    let End::Exited(0, Some(message)) = end else { return None };
    let artifacts = message.strip_prefix("successful: ").filter(|text| json::parse(text).is_ok())?;
    Some(JobResult {
        cause: String::new(),
        artifacts: artifacts.to_owned(),
        sealed_artifacts: None,
        has_left_its_plan: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_whose_artifacts_are_lost_is_an_error_which_the_operator_retries() {
        let status = |code: i32, lacks_its_artifacts: bool| {
            let job = Circumstances {
                is_canceled: false,
                has_timed_out: false,
                has_cause: false,
                lacks_its_plan: false,
                lacks_its_artifacts,
            };
            Verdict::of(&End::Exited(code, Some("Netris is busy".into())), &job).status
        };
        assert_eq!([status(0, false), status(2, false)], [Status::Successful, Status::Failed]);
        assert_eq!([status(0, true), status(2, true)], [Status::Error, Status::Error]);
    }
}
