//! Users, groups and their SSH keys, through the host's `useradd` and its kin.

mod authorized_key;
mod database;
mod group;
mod user;
mod user_key;

pub use authorized_key::{AuthorizedKey, authorized_key};
pub use group::{Group, group};
pub use user::{User, user};
pub use user_key::UserKey;
