//! The check that a plan is a promise.

use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::site::Site;

/// The test that every built-in role goes through: planning writes nothing, by the servers' own logs and by
/// `on_hosts`; the run then makes exactly the planned changes; and nothing is left to do. Gives their number.
#[track_caller]
pub fn keeps_its_promise(site: &Site, on_hosts: &dyn Fn() -> String, job: impl Fn(&str, &[&str]) -> Ran) -> usize {
    let before = on_hosts();
    let writes = site.writes_during(|| job("plan", &["--out", "saved.json"]).succeeds());
    assert!(writes.iter().all(|write| write.contains("dryRun=All")), "{writes:#?}");
    assert_eq!(on_hosts(), before);
    let saved = site.folder.read("saved.json");
    for secret in ["NETRIS_PASSWORD", "DNS_TSIG_SECRET"] {
        assert!(!saved.contains(site.folder.setting(secret)), "the saved plan holds {secret}");
    }
    let plan: Value = serde_json::from_str(&saved).unwrap();
    assert_eq!(plan["complete"], true, "{plan:#}");
    let planned = titles(&plan);

    let events = job("run", &["--plan", "saved.json", "--json-events"]).succeeds().stdout;
    let made: Vec<_> = events.lines().flat_map(|line| titles(&serde_json::from_str(line).unwrap())).collect();
    let is_foreseen = |(made, planned): (&Value, &Value)| {
        made == planned || (planned[2] == "(known after apply)" && made[1] == planned[1])
    };
    let is_as_planned = made.len() == planned.len() && made.iter().zip(&planned).all(is_foreseen);
    assert!(is_as_planned, "made {made:#?}, planned {planned:#?}");
    job("plan", &["--detailed-exitcode"]).succeeds().says("No changes.");
    planned.len()
}

/// The action, kind and name of each change in a plan or an event.
fn titles(holder: &Value) -> Vec<Value> {
    let changes = holder["changes"].as_array().into_iter().flatten();
    changes.map(|change| json!([change["action"], change["kind"], change["name"]])).collect()
}
