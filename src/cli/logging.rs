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
    let own = [Level::WARN, Level::INFO, Level::INFO, Level::DEBUG][usize::from(verbosity.min(3))];
    let filter =
        Targets::new().with_target("rackwright", own).with_targets([("progress", Level::INFO), ("event", Level::INFO)]);
    tracing_subscriber::registry().with(ToReport { as_json, printed: Mutex::new(0) }.with_filter(filter)).init();
}

struct ToReport {
    as_json: bool,
    /// JSON lines are numbered, so that a reader of a rotated log can tell which it has had, and which are lost.
    printed: Mutex<u64>,
}

impl<S: Subscriber> Layer<S> for ToReport {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (mut message, level) = (Message(String::new()), *event.metadata().level());
        event.record(&mut message);
        let text = || if level <= Level::WARN { report::warning_text(&message.0) } else { format!("  {}", message.0) };
        if !self.as_json {
            return report::err(&text());
        }
        let object = match event.metadata().target() {
            "event" => message.0,
            _ => json!({"event": "log", "message": secret::redact(&message.0), "stdout": secret::redact(&text())})
                .to_string(),
        };
        // Held while the line is printed, so that the numbers come in order.
        let mut printed = self.printed.lock();
        *printed += 1;
        report::data(&format!(
            r#"{{"timestamp":"{:.3}","level":"{level}","line":{printed},{}"#,
            jiff::Timestamp::now(),
            object.trim_start_matches('{')
        ));
    }
}

struct Message(String);

impl Visit for Message {
    fn record_debug(&mut self, _: &Field, value: &dyn std::fmt::Debug) {
        self.0 = format!("{value:?}");
    }
}
