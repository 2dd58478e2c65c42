//! Running one of our PowerShell scripts on the task's host.

use rackwright_core::value::Value;

use crate::connection::powershell;
use crate::modules::{ModuleCall, Result};

pub fn invoke(call: &ModuleCall<'_>, script: &'static str, argument: impl Into<Value>) -> Result<Value> {
    let connection = (call.host.connect)()?;
    Ok(powershell::invoke(&*connection, script, argument.into())?)
}
