//! Who a token is, and what they may do.

mod file;
mod kubernetes;
mod user;

use std::path::PathBuf;

use rackwright_core::Environment;
use rackwright_core::value::secret::Secret;

use self::kubernetes::Reviews;
use self::user::is_same;
pub use self::user::{Right, User, digest_of};
use crate::error::Result;
use crate::settings::Settings;

/// Of whoever holds the server's one token.
const SHARED_NAME: &str = "the shared token";

pub struct Users {
    shared: Secret,
    file: Option<PathBuf>,
    kubernetes: Option<Reviews>,
}

impl Users {
    pub fn new(shared: Secret, settings: &Settings, environment: &Environment) -> Result<Self> {
        let sources = &settings.users;
        sources.file.as_deref().map(file::read).transpose()?;
        let namespace = settings.kubernetes.namespace.clone().or(environment.first(&["POD_NAMESPACE"]));
        let kubernetes = sources.kubernetes.then(|| Reviews::connect(namespace, environment)).transpose()?;
        Ok(Self { shared, file: sources.file.clone(), kubernetes })
    }

    /// The shared token cannot say who approved.
    pub fn can_have_reviewers(&self) -> bool {
        self.file.is_some() || self.kubernetes.is_some()
    }

    /// Needs neither the disk nor the hub.
    pub(crate) fn holder_of_shared(&self, token: &str) -> Option<User> {
        let is_shared = is_same(&digest_of(token), &digest_of(self.shared.expose()));
        is_shared.then(|| User { name: SHARED_NAME.into(), rights: vec![Right::Launch] })
    }

    /// The file is read each time, so a token that is taken out of it stops working at once.
    pub(crate) fn identify(&self, token: &str) -> Result<Option<User>> {
        let listed = self.file.as_deref().map(file::read).transpose()?.unwrap_or_default();
        let digest = digest_of(token);
        if let Some((_, user)) = listed.into_iter().find(|(own, _)| is_same(own, &digest)) {
            return Ok(Some(user));
        }
        self.kubernetes.as_ref().map_or(Ok(None), |reviews| reviews.identify(token))
    }
}
