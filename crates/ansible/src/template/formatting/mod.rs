//! Python's two ways to put values into text: `%` and `str.format`.

mod braces;
mod field;
mod percent;

pub use braces::str_format;
pub use percent::printf;
