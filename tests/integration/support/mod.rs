//! What the tests share. Start at [`Folder`], which runs the binary, and [`site::Site`], which gives it a site.

pub mod attachment;
pub mod bare_metal;
pub mod browser;
pub mod cases;
pub mod chart;
pub mod dns;
mod folder;
pub mod host;
pub mod http;
pub mod kubernetes;
pub mod network_node;
pub mod operator;
pub mod parallel;
mod paths;
pub mod process;
mod ran;
pub mod shared_pool;
pub mod site;
pub mod task_names;
pub mod tasks;

pub use folder::Folder;
pub use paths::{BINARY, project};
pub use ran::Ran;
