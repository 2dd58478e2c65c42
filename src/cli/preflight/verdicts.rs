//! Saying of each task whether it is native, bridged or missing.

use std::cmp::Reverse;

use rackwright_ansible::engine::preflight::{Verdict, Way};

use crate::report::out;

/// In the order of the files. A task that was met more than once has its worst verdict.
pub fn distinct(mut verdicts: Vec<Verdict>) -> Vec<Verdict> {
    let place = |verdict: &Verdict| {
        let position = &verdict.position;
        (position.source.path.clone(), position.line, position.column, verdict.action.clone())
    };
    verdicts.sort_by_cached_key(|verdict| (place(verdict), Reverse(verdict.way)));
    verdicts.dedup_by(|later, first| {
        place(later) == place(first) && (later.action.is_some() || later.reasons == first.reasons)
    });
    verdicts
}

pub fn list(verdicts: &[Verdict], leaves_out_native: bool) -> std::io::Result<()> {
    let here = format!("{}/", std::env::current_dir()?.display());
    for verdict in verdicts.iter().filter(|verdict| verdict.way != Way::Native || !leaves_out_native) {
        let reasons = verdict.reasons.join(", ");
        let what = match &verdict.action {
            Some(action) if reasons.is_empty() => action.clone(),
            Some(action) => format!("{action} ({reasons})"),
            None => reasons,
        };
        let position = verdict.position.to_string();
        out(&format!("{}: {}: {what}", position.trim_start_matches(&here), verdict.way.name()));
    }
    Ok(())
}

pub fn summary(verdicts: &[Verdict]) -> String {
    let tasks = || verdicts.iter().filter(|verdict| verdict.action.is_some());
    let count = |way: Way| format!("{} {}", tasks().filter(|verdict| verdict.way == way).count(), way.name());
    format!("{} task(s): {}", tasks().count(), [Way::Native, Way::Bridged, Way::Missing].map(count).join(", "))
}
