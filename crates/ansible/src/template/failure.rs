//! A template fails with a [`Gap`], so that an undefined or unknown value and an error travel the same way.

use rackwright_core::value::{Gap, Value};

pub type Result<T = Value> = std::result::Result<T, Gap>;

pub fn error(message: impl ToString) -> Gap {
    Gap::Error(message.to_string())
}
