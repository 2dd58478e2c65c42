//! Warnings, progress and request logs: text on standard error, or JSON lines on standard output.

use parking_lot::Mutex;
use rackwright_core::value::secret;
use serde_json::json;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::report;

/// `-v` adds retries, and `-vvv` every request. Libraries stay silent: their logs can hold credentials.
pub fn start(verbosity: u8, as_json: bool) {
    let own_level = match verbosity {
        0 => Level::WARN,
        1 | 2 => Level::INFO,
        _ => Level::DEBUG,
    };
    // A target is a prefix, so the first covers every crate of the workspace.
    let filter = Targets::new()
        .with_target("rackwright", own_level)
        .with_target("progress", Level::INFO)
        .with_target("event", Level::INFO);
    let printer = ToReport { as_json, printed: Mutex::new(0) };
    tracing_subscriber::registry().with(printer.with_filter(filter)).init();
}

struct ToReport {
    as_json: bool,
    /// JSON lines are numbered, so that a reader of a rotated log can tell which it has had, and which are lost.
    printed: Mutex<u64>,
}

impl<S: Subscriber> Layer<S> for ToReport {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = Message(String::new());
        event.record(&mut message);
        let Message(message) = message;
        let level = *event.metadata().level();
        if !self.as_json {
            report::err(&as_text(level, &message));
        } else if event.metadata().target() == "event" {
            // `report::emit` has made it JSON, and hidden its secrets.
            self.print_numbered(level, &message);
        } else {
            let text = as_text(level, &message);
            let object = json!({"event": "log", "message": secret::redact(&message), "stdout": secret::redact(&text)});
            self.print_numbered(level, &object.to_string());
        }
    }
}

impl ToReport {
    fn print_numbered(&self, level: Level, json_object: &str) {
        // Held while the line is printed, so that the numbers come in order.
        let mut printed = self.printed.lock();
        *printed += 1;
        let now = jiff::Timestamp::now();
        let rest = json_object.trim_start_matches('{');
        report::data(&format!(r#"{{"timestamp":"{now:.3}","level":"{level}","line":{printed},{rest}"#));
    }
}

fn as_text(level: Level, message: &str) -> String {
    match level {
        Level::ERROR | Level::WARN => report::warning_text(message),
        _ => format!("  {message}"),
    }
}

struct Message(String);

impl Visit for Message {
    fn record_debug(&mut self, _: &Field, value: &dyn std::fmt::Debug) {
        self.0 = format!("{value:?}");
    }
}
