//! The times that a path is to have.

use jiff::fmt::strtime;

use crate::connection::Command;
use crate::modules::{ModuleCall, Result};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Time {
    #[default]
    Preserved,
    Now,
    /// Seconds since 1970.
    At(i64),
}

impl Time {
    /// A date is read in the host's time zone.
    pub fn read(call: &ModuleCall<'_>, text: &str, format: &str) -> Result<Self> {
        match text {
            "preserve" => return Ok(Self::Preserved),
            "now" => return Ok(Self::Now),
            _ => {}
        }
        let fault = |why| format!("Error while obtaining timestamp for time {text} using format {format}: {why}");
        let parts = strtime::parse(format, text).map_err(fault)?;
        let local = parts.to_date().map_err(fault)?.to_datetime(parts.to_time().unwrap_or_default());
        let ask = Command::script(r#"exec date -d "$1" +%s"#, &[&local.strftime("%F %T").to_string()]);
        let seconds = call.host.script(ask)?.stdout_text();
        Ok(Self::At(seconds.trim().parse().map_err(|_| format!("the host's `date` cannot read {local}"))?))
    }

    pub fn for_script(self) -> String {
        match self {
            Self::Preserved => String::new(),
            Self::Now => "now".into(),
            Self::At(seconds) => seconds.to_string(),
        }
    }
}
