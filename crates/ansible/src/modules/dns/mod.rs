//! DNS records.

mod route53;
mod sets;

use rackwright_clients::dns::aws::Account;
pub use sets::{WantedSets, await_sync, shown};

use super::Foresight::Exact;
use super::{Module, arguments};

pub static MODULES: &[Module] = &[Module {
    names: &["amazon.aws.route53", "community.aws.route53", "route53"],
    arguments: &[arguments::<route53::Record>(), arguments::<Account>()],
    foresight: Exact,
    run: route53::route53,
}];
