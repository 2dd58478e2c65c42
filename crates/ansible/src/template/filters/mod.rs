//! Every filter of Jinja and ansible-core, and some of other collections.

mod crypt;
mod documents;
mod encoding;
mod general;
mod json_query;
mod layout;
mod lists;
mod maps;
mod numbers;
mod paths;
mod pretty;
mod random;
mod text;
mod urls;
mod wrap;

use std::sync::OnceLock;

pub use crypt::{Recipe, new_salt, password_hash};
pub use encoding::decoded;
pub use lists::{flatten, members_at, product, zip};
pub use maps::to_items;
pub use numbers::bytes_in;
pub use paths::matching_files;
pub use random::{random_text, seeded_text};
pub use urls::Url;

use super::function::{self, Function};
use super::{Result, dates, network};

/// The program's own filters.
pub(crate) static ADDED: OnceLock<&[Function]> = OnceLock::new();

pub static BUILT_IN: [&[Function]; 12] = [
    general::FILTERS,
    text::FILTERS,
    lists::FILTERS,
    maps::FILTERS,
    numbers::FILTERS,
    documents::FILTERS,
    encoding::FILTERS,
    urls::FILTERS,
    paths::FILTERS,
    random::FILTERS,
    dates::FILTERS,
    network::FILTERS,
];

pub fn find(name: &str) -> Result<&'static Function> {
    function::find("filter", BUILT_IN.iter().chain(ADDED.get()).copied(), name)
}
