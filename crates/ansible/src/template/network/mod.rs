//! The address filters and tests of `ansible.utils`.

mod address;
mod filters;
mod jinja_tests;
mod mac;
mod query;
mod standard;
mod subnets;

pub use filters::FILTERS;
pub use jinja_tests::TESTS;
