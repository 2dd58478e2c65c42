//! A last line on the terminal that is written over, and makes way for whatever else is printed or asked.

use std::cell::Cell;
use std::io::Write;

use parking_lot::ReentrantMutex;

/// A process has one terminal, whatever its runs.
static IS_SHOWN: ReentrantMutex<Cell<bool>> = ReentrantMutex::new(Cell::new(false));

const ERASE: &str = "\r\x1b[K";
/// A line that wrapped could not be erased.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

/// Does nothing while something else has the terminal.
pub fn show(text: &str) {
    let Some(is_shown) = IS_SHOWN.try_lock() else { return };
    let text = text.replace(char::is_control, " ");
    std::io::stderr().write_all(format!("{ERASE}{NO_WRAP}{text}{WRAP}").as_bytes()).ok();
    is_shown.set(true);
}

/// Erases the line, and keeps the terminal to the caller until the result is dropped.
#[must_use]
pub fn clear() -> impl Sized {
    let is_shown = IS_SHOWN.lock();
    if is_shown.take() {
        std::io::stderr().write_all(ERASE.as_bytes()).ok();
    }
    is_shown
}
