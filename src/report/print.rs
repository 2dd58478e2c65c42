//! The ways out of the process.

use std::io::Write;

use rackwright_core::status_line;
use rackwright_core::value::secret;

/// A reader that has gone away, as `head` does, is no reason to stop halfway through a change.
pub fn out(text: &str) {
    let _terminal = status_line::clear();
    writeln!(anstream::stdout().lock(), "{}", secret::redact(text)).ok();
}

pub fn err(text: &str) {
    let _terminal = status_line::clear();
    writeln!(anstream::stderr().lock(), "{}", secret::redact(text)).ok();
}

/// For output that is data and holds no secret, or that the user asked for secrets and all.
pub fn data(text: &str) {
    let _terminal = status_line::clear();
    writeln!(std::io::stdout().lock(), "{text}").ok();
}

pub fn warning(message: &str) {
    tracing::warn!("{message}");
}
