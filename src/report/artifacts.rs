//! What a run hands back to whoever launched it.

use std::collections::BTreeMap;

use rackwright_core::event::{Report, Status};
use rackwright_core::value::{Map, Value, json, merge_deep, secret};

use super::shown_result::shown_result;

/// The operator needs these also from a task with `no_log`, and they are meant for tenants to read.
const NEVER_CENSORED: [&str; 2] = ["osac_result", "osac_error"];

#[derive(Default)]
pub struct Artifacts {
    pub shown: Map,
    /// The same with nothing hidden, for the next job of a workflow.
    pub with_secrets: Map,
    /// Only ever printed.
    of_hosts: BTreeMap<String, Map>,
}

impl Artifacts {
    /// As Ansible's statistics for the whole run: those of single hosts are no artifacts.
    pub fn take_in(&mut self, report: &Report) {
        let Some(stats) = report.result.get("ansible_stats").filter(|_| is_success(report)) else { return };
        let mut data = shown_result(report)["ansible_stats"]["data"].as_map().cloned().unwrap_or_default();
        let aggregates = stats["aggregate"].truthy();
        if stats["per_host"].truthy() {
            return record(self.of_hosts.entry(report.host.clone()).or_default(), data, aggregates);
        }
        for key in NEVER_CENSORED {
            data.extend(stats["data"].get(key).map(|value| (key.into(), secret::hide(value))));
        }
        record(&mut self.shown, data, aggregates);
        record(&mut self.with_secrets, stats["data"].as_map().cloned().unwrap_or_default(), aggregates);
    }

    /// What the setting `show_custom_stats` prints after the recap.
    pub fn as_custom_stats(&self) -> Option<String> {
        let style = json::Style { indent: None, ..json::Style::pretty() };
        let of_hosts = self.of_hosts.iter().map(|(host, stats)| (host.as_str(), stats));
        let lines: Vec<_> = of_hosts
            .chain([("RUN", &self.shown)])
            .filter(|(_, stats)| !stats.is_empty())
            .map(|(owner, stats)| format!("\t{owner}: {}", style.write(&stats.clone().into())))
            .collect();
        (!lines.is_empty()).then(|| format!("CUSTOM STATS:\n{}", lines.join("\n")))
    }
}

fn record(artifacts: &mut Map, data: Map, aggregates: bool) {
    for (key, value) in data {
        let earlier = artifacts.get(&key).filter(|_| aggregates);
        let value = earlier.map_or(value.clone(), |earlier| added(earlier, &value));
        artifacts.insert(key, value);
    }
}

fn is_success(report: &Report) -> bool {
    matches!(report.status, Status::Ok | Status::Changed)
}

/// A value of another type than the earlier one is dropped, as in Ansible.
fn added(earlier: &Value, more: &Value) -> Value {
    match (earlier, more) {
        (Value::Map(earlier), Value::Map(more)) => {
            let mut merged = Map::clone(earlier);
            merge_deep(&mut merged, more);
            merged.into()
        }
        (Value::List(_), Value::List(_)) => earlier.listed().into_iter().chain(more.listed()).collect(),
        (Value::Int(earlier), Value::Int(more)) => Value::Int(earlier.saturating_add(*more)),
        (Value::Float(earlier), Value::Float(more)) => Value::Float(earlier + more),
        (Value::Text(_), Value::Text(_)) => format!("{earlier}{more}").into(),
        _ => earlier.clone(),
    }
}
