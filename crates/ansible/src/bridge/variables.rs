//! What a plugin may ask about variables, and which secrets it has learnt by that.

use rackwright_core::value::json::Json;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Value, secret};
use serde::Deserialize;
use serde_json::json;

use super::error::Error;
use super::wire::encode;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Task,
    /// The task's variables on the host that it is delegated to.
    Delegate,
    /// An entry of `hostvars`.
    Host(String),
}

pub trait Scopes {
    fn variable(&self, scope: &Scope, name: &str, is_rendered: bool) -> Option<Value>;
    fn names(&self, scope: &Scope) -> Vec<String>;
    fn hosts(&self) -> Vec<String>;
    fn vault(&self) -> &Vault;
    /// Told of each value that crosses, since the plugin's result may be computed from it.
    fn note_read(&self, value: Value);
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    Value {
        scope: Scope,
        name: String,
        is_rendered: bool,
    },
    /// Which of these names are undefined.
    Undefined {
        scope: Scope,
        among: Vec<String>,
    },
    Names(Scope),
    Hosts,
    Decrypt,
}

pub fn answer(scopes: &dyn Scopes, question: Question, attached: Vec<u8>) -> Result<(Json, Vec<u8>), Error> {
    let answer = match question {
        Question::Value { scope, name, is_rendered } => match scopes.variable(&scope, &name, is_rendered) {
            Some(value) => {
                let encoded = encode(&value)?;
                scopes.note_read(secret::mark_by_name(&name, &value));
                json!({ "value": encoded })
            }
            None => Json::Null,
        },
        Question::Undefined { scope, among } => {
            among.into_iter().filter(|name| scopes.variable(&scope, name, false).is_none()).collect()
        }
        Question::Names(scope) => scopes.names(&scope).into(),
        Question::Hosts => scopes.hosts().into(),
        Question::Decrypt => match scopes.vault().open(attached) {
            Ok(plain) => {
                scopes.note_read(secret::mark(&(*String::from_utf8_lossy(&plain)).into()));
                return Ok((Json::Null, plain));
            }
            Err(error) => error.to_string().into(),
        },
    };
    Ok((answer, Vec::new()))
}
