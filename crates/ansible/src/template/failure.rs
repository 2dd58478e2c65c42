//! A template fails with a [`Gap`], so that an undefined or unknown value and an error travel the same way.

use rackwright_core::value::{Gap, Value};

pub type Result<T = Value> = std::result::Result<T, Gap>;

/// Why `undef()` is undefined.
pub const NOT_OVERRIDDEN: &str = "Mandatory variable has not been overridden";

pub fn error(message: impl ToString) -> Gap {
    Gap::Error(message.to_string())
}
