//! Events as people and programs read them. Nothing is printed but through here, so that secrets stay hidden.

mod artifacts;
mod audit;
mod complaints;
mod fields;
mod host_results;
mod json_lines;
mod plan_markdown;
mod plan_text;
mod print;
mod progress;
mod shown_result;
mod style;
mod summary;
mod task_lines;
mod terminal;
mod trace;

pub use audit::{audit_as_markdown, audit_as_text};
pub use complaints::{explain, warning_text};
pub use host_results::HostResults;
pub use json_lines::{emit, emit_with_sealed_artifacts, json_event};
pub use plan_markdown::plan_as_markdown;
pub use plan_text::plan_as_text;
pub use print::{data, err, out, warning};
pub use progress::Progress;
pub use style::paint;
pub use summary::Summary;
pub use terminal::Terminal;
pub use trace::trace_as_text;
