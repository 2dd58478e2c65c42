//! The arguments that all file modules share.

use rackwright_core::value::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use super::times::Time;

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Attributes {
    /// Octal, as `"0644"`, or symbolic, as `u=rw,go=r`.
    pub mode: Option<Value>,
    pub owner: Option<String>,
    pub group: Option<String>,
    /// The SELinux user. This and the next three take `_default` for the policy's.
    pub seuser: Option<String>,
    pub serole: Option<String>,
    pub setype: Option<String>,
    pub selevel: Option<String>,
    /// Flags as `chattr` takes them, such as `+i`.
    #[serde(alias = "attr")]
    pub attributes: Option<String>,
    /// Overwrite a file that cannot be replaced atomically, such as a mounted one.
    #[serde(default)]
    pub unsafe_writes: bool,
    #[serde(skip)]
    pub accessed: Time,
    #[serde(skip)]
    pub modified: Time,
}

impl Attributes {
    /// The parts of the SELinux context, in its order.
    pub fn context(&self) -> [Option<&str>; 4] {
        [&self.seuser, &self.serole, &self.setype, &self.selevel].map(Option::as_deref)
    }

    pub fn has_labels(&self) -> bool {
        self.attributes.is_some() || self.context().iter().any(Option::is_some)
    }
}
