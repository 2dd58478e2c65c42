//! For the tables of modules.

use schemars::JsonSchema;
use serde::Deserialize;

/// Fails where the module that takes these arguments would fail before its first write.
#[derive(Deserialize, JsonSchema)]
pub struct Check {}

/// A module of the built-in collection that takes Kubernetes credentials.
macro_rules! on_the_hub {
    ($name:literal, [$($arguments:ty),+], $foresight:expr, $run:expr) => {
        Module {
            names: &[concat!("rackwright.osac.", $name)],
            arguments: &[$(arguments::<$arguments>(),)+ arguments::<Credentials>()],
            foresight: $foresight,
            run: $run,
        }
    };
}
pub(crate) use on_the_hub;
