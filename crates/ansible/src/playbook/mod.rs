//! Playbooks, roles and settings, read into a typed tree that knows where each part was written.
//!
//! `tree` has the types, and the [`Loader`] makes them from the files of a [`Library`].

mod library;
mod loader;
mod place;
mod problem;
mod settings;
mod tree;

pub use library::Library;
pub use loader::{Loader, RoleRequest};
pub use place::Place;
pub(crate) use place::find_vars_file;
pub use problem::{Problem, ProblemKind};
pub use settings::Settings;
pub use tree::{Action, Block, Inherited, Keyword, Loop, Meta, Play, Role, RoleOrigin, Step, Task};
