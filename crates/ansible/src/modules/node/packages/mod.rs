//! Packages, through the host's `apt-get` or `dnf`. The manager's own dry run tells what a task will change.

mod apt;
mod apt_lists;
mod dnf;
mod dnf_output;
mod dpkg;
mod facts;
mod package;
mod transaction;
mod yum_repository;

pub use apt::{Apt, apt};
pub use dnf::{Dnf, dnf};
pub use facts::{PackageFacts, package_facts};
pub use package::{Package, package};
pub use yum_repository::{RepositoryOptions, YumRepository, yum_repository};
