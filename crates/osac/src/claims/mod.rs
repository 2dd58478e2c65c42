//! Claims on addresses. No controller can reserve one, so a claim is a compare-and-swap entry in a ConfigMap.
//!
//! The rule is: claim, forward, check again, release last. [`Claimed`] carries its first three steps and
//! [`Registry::release`] the last. `ledger` has the entries, and `registry` stores them.

mod claimed;
mod ledger;
mod registry;
mod turn;

pub use claimed::Claimed;
pub use ledger::{ByPurpose, Ledger};
pub use registry::Registry;
