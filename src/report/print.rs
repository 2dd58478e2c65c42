//! The ways out of the process.

use std::io::Write;

use rackwright_core::value::secret;

/// A reader that has gone away, as `head` does, is no reason to stop halfway through a change.
pub fn out(text: &str) {
    writeln!(anstream::stdout().lock(), "{}", secret::redact(text)).ok();
}

pub fn err(text: &str) {
    writeln!(anstream::stderr().lock(), "{}", secret::redact(text)).ok();
}

/// For output that is data and holds no secret, or that the user asked for secrets and all.
pub fn data(text: &str) {
    writeln!(std::io::stdout().lock(), "{text}").ok();
}

pub fn warning(message: &str) {
    tracing::warn!("{message}");
}
