//! Plans as data. A [`Plan`] is gathered from a dry run's events and holds no secret. A [`Promise`] holds a run to one.

mod danger;
mod gather;
mod model;
mod outline;
mod paths;
mod promise;
#[cfg(test)]
mod promise_tests;

pub use model::{FORMAT_VERSION, Field, Origin, Plan, Planned, Remark, RemarkKind};
pub use promise::Promise;
