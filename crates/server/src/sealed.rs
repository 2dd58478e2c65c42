//! Secrets that have to outlive a server, or pass from one job of a workflow to the next. They are in Ansible Vault's
//! format, under a password that is not in the store.

use rackwright_core::value::secret::{self, Secret};
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Map, Value, json, map};
use uuid::Uuid;

use crate::error::{Error, Result};

/// The variable in which a job of a workflow gets its [`Handover`].
const HANDOVER: &str = "rackwright_handover";

pub fn seal(value: &Value, password: &Secret) -> Result<String> {
    let salt = [Uuid::new_v4().into_bytes(), Uuid::new_v4().into_bytes()].concat();
    let sealed = Vault::encrypt(password, &salt, value.to_json().to_string().as_bytes());
    sealed.ok_or_else(|| Error::Setting("cannot encrypt a job's secrets".into()))
}

/// `None` if it was sealed under another password.
pub fn open(sealed: &str, password: &Secret) -> Option<Value> {
    let text = Vault { passwords: vec![password.clone()] }.decrypt_text(sealed).ok()?;
    json::parse(&text).ok()
}

/// What a job needs to take secrets from the jobs before it, and to leave some for those after it.
pub struct Handover {
    /// For its artifacts, which travel in its log.
    pub(crate) password: Secret,
    /// The variables that were secret in an earlier job, whatever their names say.
    pub(crate) secret_names: Vec<String>,
}

impl Handover {
    pub(crate) fn put_into(&self, variables: &mut Map) {
        let own = map! { "password" => self.password.expose(), "secret_names" => self.secret_names.clone() };
        variables.insert(HANDOVER.into(), own.into());
    }

    /// Takes it out of a job's variables, and marks those that it names as secret.
    pub fn take_from(variables: &mut Map) -> Option<Self> {
        let handover = Self::remove_from(variables)?;
        for name in &handover.secret_names {
            if let Some(value) = variables.get_mut(name.as_str()) {
                let is_text = value.as_str().is_some();
                let shortest = if is_text { secret::SHORTEST_REMEMBERED } else { secret::SHORTEST_REMEMBERED_PART };
                *value = secret::mark_and_remember(value, shortest);
            }
        }
        Some(handover)
    }

    fn remove_from(variables: &mut Map) -> Option<Self> {
        let own = variables.shift_remove(HANDOVER)?;
        Some(Self {
            password: own["password"].as_str()?.to_owned().into(),
            secret_names: own["secret_names"].listed().iter().map(Value::to_string).collect(),
        })
    }

    pub fn seal(&self, artifacts: &Value) -> Option<String> {
        seal(artifacts, &self.password).ok()
    }
}

/// A launch's variables as they may be stored and shown.
pub fn shown(launched: &Value) -> Value {
    let mut variables = launched.as_map().cloned().unwrap_or_default();
    for name in Handover::remove_from(&mut variables).map(|handover| handover.secret_names).unwrap_or_default() {
        variables.insert(name.into(), secret::HIDDEN.into());
    }
    secret::without_secrets(&variables.into())
}
