//! Users as the hub knows them: a TokenReview says who, and a SubjectAccessReview what they may do.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rackwright_clients::Gate;
use rackwright_clients::kubernetes::{Cluster, Collection, Credentials};
use rackwright_core::Environment;
use rackwright_core::value::{Value, map};

use super::user::{Right, User, digest_of};
use crate::error::{Error, Result};

/// No such resource is stored. It is only what a Role names.
const GROUP: &str = "rackwright.osac.openshift.io";
const RESOURCE: &str = "jobs";
const VERBS: [(Right, &str); 3] = [(Right::View, "get"), (Right::Launch, "create"), (Right::Approve, "approve")];
/// The page asks every second. A right that is taken away lasts this much longer.
const ANSWER_HOLDS_FOR: Duration = Duration::from_secs(10);

pub struct Reviews {
    of_tokens: Collection,
    of_access: Collection,
    namespace: String,
    /// By the token's digest.
    answers: Mutex<HashMap<String, (Instant, User)>>,
}

impl Reviews {
    pub fn connect(namespace: Option<String>, environment: &Environment) -> Result<Self> {
        let needs = || Error::Setting("users.kubernetes needs kubernetes.namespace or POD_NAMESPACE".into());
        let namespace = namespace.ok_or_else(needs)?;
        let hub = Cluster::connect(&Credentials::default(), environment, &Gate::new(true).impatient(), None)?;
        Ok(Self {
            of_tokens: hub.collection("authentication.k8s.io/v1", "TokenReview", None)?,
            of_access: hub.collection("authorization.k8s.io/v1", "SubjectAccessReview", None)?,
            namespace,
            answers: Mutex::default(),
        })
    }

    pub fn identify(&self, token: &str) -> Result<Option<User>> {
        let digest = digest_of(token);
        self.answers.lock().retain(|_, (given, _)| given.elapsed() < ANSWER_HOLDS_FOR);
        if let Some((_, user)) = self.answers.lock().get(&digest) {
            return Ok(Some(user.clone()));
        }
        let verdict = self.of_tokens.review(&map! { "spec" => map! { "token" => token } }.into())?;
        if !verdict["authenticated"].truthy() {
            return Ok(None);
        }
        let mut user = User { name: verdict["user"]["username"].to_string(), rights: Vec::new() };
        for (right, verb) in VERBS {
            user.rights.extend(self.allows(&verdict["user"], verb)?.then_some(right));
        }
        self.answers.lock().insert(digest, (Instant::now(), user.clone()));
        Ok(Some(user))
    }

    fn allows(&self, user: &Value, verb: &str) -> Result<bool> {
        let spec = map! {
            "user" => &user["username"],
            "uid" => &user["uid"],
            "groups" => &user["groups"],
            "extra" => &user["extra"],
            "resourceAttributes" => map! {
                "namespace" => &self.namespace,
                "group" => GROUP,
                "resource" => RESOURCE,
                "verb" => verb,
            },
        };
        Ok(self.of_access.review(&map! { "spec" => spec }.into())?["allowed"].truthy())
    }
}
