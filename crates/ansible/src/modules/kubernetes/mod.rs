//! `kubernetes.core`'s modules.

mod access;
mod info;
mod json_patch;
mod k8s;
mod object;
mod readiness;
mod target;

pub use access::ClusterAccess;
pub use object::{Intent, Object};
use rackwright_clients::kubernetes::Credentials;
pub use readiness::condition_status;
use target::Target;

use super::Foresight::{Exact, ReadOnly};
use super::{Module, arguments};

pub static MODULES: &[Module] = &[
    Module {
        names: &["kubernetes.core.k8s", "k8s"],
        arguments: &[
            arguments::<k8s::K8s>(),
            arguments::<Target>(),
            arguments::<readiness::Wait>(),
            arguments::<Credentials>(),
        ],
        foresight: Exact,
        run: k8s::k8s,
    },
    Module {
        names: &["kubernetes.core.k8s_info", "k8s_info"],
        arguments: &[
            arguments::<info::Info>(),
            arguments::<Target>(),
            arguments::<readiness::Wait>(),
            arguments::<Credentials>(),
        ],
        foresight: ReadOnly,
        run: info::info,
    },
    Module {
        names: &["kubernetes.core.k8s_json_patch", "k8s_json_patch"],
        arguments: &[
            arguments::<json_patch::JsonPatch>(),
            arguments::<Target>(),
            arguments::<readiness::Wait>(),
            arguments::<Credentials>(),
        ],
        foresight: Exact,
        run: json_patch::json_patch,
    },
];
