//! Why a command could not do its work.

use rackwright_ansible::playbook::{Problem, ProblemKind};

use super::exit;
use crate::report;

pub struct Stopped(pub Vec<Problem>);

/// A command gives its exit code.
pub type Result<T = u8> = std::result::Result<T, Stopped>;

impl Stopped {
    pub fn because(message: impl ToString) -> Self {
        Problem::missing(message, None).into()
    }

    /// Prints the problems, and gives the exit code.
    pub fn report(&self) -> u8 {
        report::err(&self.text());
        self.code()
    }

    pub fn text(&self) -> String {
        let explain = |problem: &Problem| report::explain(&problem.message, problem.position.as_slice(), 1);
        self.0.iter().map(explain).collect::<Vec<_>>().join("\n")
    }

    pub fn code(&self) -> u8 {
        if self.0.iter().all(|problem| problem.kind == ProblemKind::Missing) { exit::ERROR } else { exit::CANNOT_RUN }
    }
}

impl From<Problem> for Stopped {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl From<std::io::Error> for Stopped {
    fn from(error: std::io::Error) -> Self {
        Self::because(error)
    }
}

/// In one line, without the source.
pub fn with_position(problem: &Problem) -> String {
    match &problem.position {
        Some(position) => format!("{position}: {problem}"),
        None => problem.to_string(),
    }
}
