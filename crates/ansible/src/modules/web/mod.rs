//! HTTP requests that the author wrote.

mod endpoint;
mod forms;
mod get_url;
mod known_api;
mod netrc;
mod replies;
mod uri;

use endpoint::Endpoint;
pub(crate) use known_api::KNOWN_APIS;
pub use known_api::{KnownApi, KnownRoute};

use super::host::Attributes;
use super::{Foresight, Module, arguments};

pub static MODULES: &[Module] = &[
    Module {
        names: &["ansible.builtin.uri"],
        arguments: &[arguments::<uri::Uri>(), arguments::<Endpoint>(), arguments::<Attributes>()],
        foresight: Foresight::None,
        run: uri::uri,
    },
    Module {
        names: &["ansible.builtin.get_url"],
        arguments: &[arguments::<get_url::GetUrl>(), arguments::<Endpoint>(), arguments::<Attributes>()],
        foresight: Foresight::Exact,
        run: get_url::get_url,
    },
];
