//! A kind of object, and where the server keeps it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub const LEASE: (&str, &str) = ("coordination.k8s.io/v1", "Lease");
const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

#[derive(Clone)]
pub struct Kind {
    pub api_version: String,
    pub name: String,
    pub(super) plural: String,
    pub namespaced: bool,
}

impl Kind {
    /// Every server has these, so asking would only cost a request.
    pub(super) fn built_in(api_version: &str, name: &str) -> Option<Self> {
        let is_known = match api_version {
            "v1" => ["ConfigMap", "Namespace", "Node", "Pod", "Secret", "Service"].contains(&name),
            other => (other, name) == LEASE,
        };
        is_known.then(|| Self {
            api_version: api_version.to_owned(),
            name: name.to_owned(),
            plural: format!("{}s", name.to_lowercase()),
            namespaced: !["Namespace", "Node"].contains(&name),
        })
    }

    /// Empty for the core group.
    pub(super) fn group(&self) -> &str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    pub(super) fn version(&self) -> &str {
        self.api_version.rsplit_once('/').map_or(&self.api_version, |(_, version)| version)
    }

    pub(super) fn path_in(&self, namespace: Option<&str>) -> String {
        let scope = namespace.map(|namespace| format!("/namespaces/{}", segment(namespace))).unwrap_or_default();
        format!("{}{scope}/{}", group_path(&self.api_version), self.plural)
    }
}

pub fn group_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", segment(group), segment(version)),
        None => format!("/api/{}", segment(api_version)),
    }
}

/// As one segment of a path.
pub fn segment(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, IN_SEGMENT)
}
