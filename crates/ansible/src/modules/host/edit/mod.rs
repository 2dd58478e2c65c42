//! Editing lines and blocks of a text file.

mod block;
mod line;
mod replace;
mod text_file;

pub use block::{Block, blockinfile};
pub use line::{Line, lineinfile};
pub use replace::{Replace, replace};
pub use text_file::Edited;
