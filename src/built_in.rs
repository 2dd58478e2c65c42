//! What this program adds to general Ansible: OSAC's modules, filters and inventory, and the roles and templates.

use include_dir::include_dir;
use rackwright_core::files::{self, BuiltIn};

static FILES: BuiltIn = BuiltIn {
    collection: rackwright_osac::COLLECTION,
    roles: include_dir!("$CARGO_MANIFEST_DIR/roles"),
    templates: include_dir!("$CARGO_MANIFEST_DIR/templates"),
};

pub fn install() {
    files::mount(&FILES);
    rackwright_osac::EXTENSION.install();
}

/// The lab's site for `demo`, and for `lab` when it is given none.
pub const DEMO_SITE: &str = include_str!("../inventories/demo-site.yml");
/// The site on which `demo` runs the whole cluster job.
pub const CLUSTER_SITE: &str = include_str!("../inventories/cluster-site.yml");
