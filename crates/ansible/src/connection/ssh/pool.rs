//! The open sessions. One is shared by all that use the same target, a bastion above all.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;

use super::login::PrivateKeys;
use super::session::Session;
use super::target::{Route, Target};
use super::trouble::Trouble;

/// It stays locked while its session is opened, so that others wait for that one.
type Slot = Arc<tokio::sync::Mutex<Option<Arc<Session>>>>;

#[derive(Default)]
pub struct Sessions {
    slots: Mutex<HashMap<Target, Slot>>,
    keys: PrivateKeys,
}

impl Sessions {
    pub(super) fn forget(&self, target: &Target) {
        self.slots.lock().remove(target);
    }

    /// The future is boxed because a bastion's session is got in the same way.
    pub(super) fn get<'a>(&'a self, target: &'a Target) -> BoxFuture<'a, Result<Arc<Session>, Trouble>> {
        Box::pin(async move {
            let slot = self.slots.lock().entry(target.clone()).or_default().clone();
            let mut slot = slot.lock().await;
            if let Some(open) = slot.as_ref().filter(|session| !session.is_closed()) {
                return Ok(open.clone());
            }
            let session = self.open(target).await?;
            Ok(slot.insert(Arc::new(session)).clone())
        })
    }

    async fn open(&self, target: &Target) -> Result<Session, Trouble> {
        let bastion = match &target.route {
            Route::Jump(bastion) => match self.get(bastion).await {
                Ok(session) => Some(session),
                Err(trouble) => return Err(Trouble::Said(format!("the bastion {}: {trouble}", bastion.host))),
            },
            Route::Direct | Route::Command(_) => None,
        };
        let keys = self.keys.of(target);
        match tokio::time::timeout(target.connect_timeout, Session::open(target, bastion, &keys)).await {
            Ok(opened) => opened,
            Err(_) => Err(Trouble::Said(format!("no login within {}s", target.connect_timeout.as_secs()))),
        }
    }
}
