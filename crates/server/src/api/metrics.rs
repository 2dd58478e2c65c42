//! Gauges, in Prometheus's text format. They need no token, so they name no resource.

use jiff::Timestamp;
use rackwright_core::value::Value;

use crate::error::Result;
use crate::inspection;
use crate::queue::Queue;
use crate::store::{Job, Query, Status};

#[derive(Default)]
struct Gauges(String);

impl Gauges {
    /// Each sample is its labels, as [`label`] writes them, and its value.
    fn add(&mut self, name: &str, meaning: &str, samples: impl IntoIterator<Item = (String, impl ToString)>) {
        self.0 += &format!("# HELP rackwright_{name} {meaning}\n# TYPE rackwright_{name} gauge\n");
        for (labels, value) in samples {
            let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
            self.0 += &format!("rackwright_{name}{labels} {}\n", value.to_string());
        }
    }

    fn add_one(&mut self, name: &str, meaning: &str, value: impl ToString) {
        self.add(name, meaning, [(String::new(), value)]);
    }
}

fn label(name: &str, value: impl ToString) -> String {
    format!("{name}=\"{}\"", value.to_string().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

pub fn text(queue: &Queue) -> Result<String> {
    let mut gauges = Gauges::default();
    let mut by_status = Vec::new();
    for status in Status::ALL.map(Status::word) {
        by_status.push((label("status", status), queue.store.count::<Job>(&Query::of("status", status))?));
    }
    gauges.add("jobs", "The stored jobs, by status.", by_status);
    let mut waiting = Query::default();
    waiting.require_review_state("waiting");
    gauges.add_one("jobs_awaiting_review", "How many jobs wait for a reviewer.", queue.store.count::<Job>(&waiting)?);
    gauges.add_one("running_jobs_limit", "How many jobs may run side by side.", queue.options.most_running);
    gauges.add_one("pending_jobs_limit", "How many jobs may wait.", queue.options.most_waiting);
    if let Some(job) =
        inspection::last_audit(&queue.store)?.filter(|_| queue.template_named(inspection::AUDIT).is_some())
    {
        add_audit(&mut gauges, &job);
    }
    Ok(gauges.0)
}

fn add_audit(gauges: &mut Gauges, job: &Job) {
    let audit = inspection::result_of(job);
    let ended = job.finished.as_deref().and_then(|time| time.parse::<Timestamp>().ok()).unwrap_or_default();
    gauges.add_one("audit_timestamp_seconds", "When the last audit ended.", ended.as_second());
    let has_read_all = job.status == Status::Successful && !audit["counts"]["unread"].truthy();
    gauges.add_one("audit_success", "Whether the last audit read the whole site.", u8::from(has_read_all));
    let counts = audit["counts"].as_map().into_iter().flatten();
    gauges.add("audit_findings", "Its findings, by kind.", counts.map(|(kind, count)| (label("kind", kind), count)));
    let labels_of = |pool: &Value| {
        let cidrs = pool["cidrs"].listed().iter().map(Value::to_string).collect::<Vec<_>>().join(" ");
        [label("pool", &pool["name"]), label("backend", &pool["backend"]), label("cidrs", cidrs)].join(",")
    };
    for (field, meaning) in [("size", "How many addresses a pool has."), ("used", "In use."), ("free", "Left.")] {
        let samples = audit["pools"].listed().into_iter().map(|pool| (labels_of(&pool), pool[field].clone()));
        gauges.add(&format!("pool_addresses_{field}"), meaning, samples);
    }
}
