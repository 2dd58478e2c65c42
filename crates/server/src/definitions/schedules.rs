//! A schedule's definition.

use rackwright_core::value::Value;

use super::entry::{Entry, entries};
use crate::settings::ScheduleChoice;

const KEYS: [&str; 7] = ["unified_job_template", "rrule", "enabled", "extra_data", "limit", "job_tags", "skip_tags"];

pub fn read(entry: &Entry) -> Result<ScheduleChoice, String> {
    entry.check_keys(&KEYS)?;
    Ok(ScheduleChoice {
        template: Some(entry.text("unified_job_template")),
        rrule: Some(entry.text("rrule")),
        enabled: entry.flag("enabled")?,
        extra_vars: entry.map("extra_data")?,
        selection: entry.selection(),
    })
}

/// For one that keeps AAP itself up to date.
pub fn why_needless(entry: &Entry, variables: &Value, prefix: &str) -> Option<&'static str> {
    let target = entry.text("unified_job_template");
    let is_among = |list: &str| entries(variables, list).iter().any(|other| other.name() == target);
    if target == format!("{prefix}-config-as-code") {
        Some("writes these definitions into AAP; the server reads them itself, at its start")
    } else if is_among("controller_projects") && !is_among("controller_templates") {
        Some("pulls the project from git into AAP; each job reads the folder of --project as it then is")
    } else {
        None
    }
}
