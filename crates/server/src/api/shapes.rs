//! Templates, jobs, labels and events in AWX's JSON.

use rackwright_core::value::json::Json;
use serde_json::json;
use uuid::Uuid;

use crate::error::Result;
use crate::organizations::Organization;
use crate::settings::Runner;
use crate::store::{Event, Job, Label, Origin, Query, Review, ReviewState, Status, Store};
use crate::template::Template;

const LONGEST_SHOWN_STDOUT: usize = 1024;
const MOST_LABELS_IN_A_SUMMARY: usize = 10;

fn parsed(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_default()
}

pub fn root(base: &str) -> Json {
    let names = [
        "ping",
        "jobs",
        "job_templates",
        "workflow_jobs",
        "workflow_job_templates",
        "unified_jobs",
        "schedules",
        "organizations",
        "labels",
        "me",
    ];
    names.into_iter().map(|name| (name, format!("{base}/{name}/"))).collect()
}

pub fn ping() -> Json {
    json!({
        "ha": false,
        "version": env!("CARGO_PKG_VERSION"),
        "active_node": "rackwright",
        "install_uuid": Uuid::nil().to_string(),
        "instances": [],
        "instance_groups": [],
    })
}

/// The `awx` command makes its flags from these.
pub fn options(path: &str) -> Json {
    let text = json!({"type": "string", "filterable": true});
    let actions = if path.ends_with("/launch") {
        let job_type = json!({"type": "choice", "choices": [["run", "Run"], ["check", "Check"]]});
        json!({"POST": {
            "extra_vars": {"type": "json"},
            "job_type": job_type,
            "labels": {"type": "list_of_ids"},
            "limit": {"type": "string"},
            "job_tags": {"type": "string"},
            "skip_tags": {"type": "string"},
        }})
    } else if path == "/labels" {
        let fields = json!({
            "name": {"type": "string", "required": true},
            "organization": {"type": "id", "required": true},
        });
        json!({"GET": {"name": text, "organization": {"type": "id", "filterable": true}}, "POST": fields})
    } else if matches!(path.split('/').nth(1), Some("jobs" | "workflow_jobs" | "unified_jobs")) {
        json!({"GET": {"name": text, "status": text, "job_type": text, "resource": text}})
    } else {
        json!({"GET": {"name": text}})
    };
    json!({"actions": actions})
}

pub fn launch_needs() -> Json {
    json!({
        "can_start_without_user_input": true,
        "ask_variables_on_launch": true,
        "ask_job_type_on_launch": true,
        "ask_labels_on_launch": true,
        "passwords_needed_to_start": [],
        "variables_needed_to_start": [],
    })
}

pub fn template(base: &str, template: &Template) -> Json {
    let url = format!("{base}/job_templates/{}/", template.id);
    let description = match template.runner {
        Runner::BuiltIn => "A built-in role",
        Runner::Project => "A playbook of the project",
        Runner::Ansible => "A playbook of the project, run by ansible-playbook",
    };
    let takes = |field| template.runner != Runner::BuiltIn && !template.definition.fixed_fields.contains(&field);
    json!({
        "id": template.id,
        "type": "job_template",
        "url": url,
        "related": {
            "launch": format!("{url}launch/"),
            "jobs": format!("{url}jobs/"),
            "schedules": format!("{url}schedules/"),
        },
        "summary_fields": {},
        "name": template.name,
        "description": description,
        "job_type": "run",
        "playbook": template.target,
        "ask_variables_on_launch": !template.definition.ignores_variables,
        "ask_job_type_on_launch": true,
        "ask_labels_on_launch": true,
        "ask_limit_on_launch": takes("limit"),
        "ask_tags_on_launch": takes("job_tags"),
        "ask_skip_tags_on_launch": takes("skip_tags"),
        "approval": template.approval(),
        "allow_simultaneous": template.is_simultaneous(),
    })
}

pub fn organization(base: &str, organization: &Organization) -> Json {
    json!({
        "id": organization.id,
        "type": "organization",
        "url": format!("{base}/organizations/{}/", organization.id),
        "related": {},
        "summary_fields": {},
        "name": organization.name,
        "description": "",
    })
}

pub fn label(base: &str, label: &Label) -> Json {
    json!({
        "id": label.id,
        "type": "label",
        "url": format!("{base}/labels/{}/", label.id),
        "related": {"organization": format!("{base}/organizations/{}/", label.organization)},
        "summary_fields": {},
        "created": label.created,
        "modified": label.created,
        "name": label.name,
        "organization": label.organization,
    })
}

fn summary_of_labels(labels: &[Label]) -> Json {
    let first = labels.iter().take(MOST_LABELS_IN_A_SUMMARY);
    let results: Json = first.map(|label| json!({"id": label.id, "name": label.name})).collect();
    json!({"count": labels.len(), "results": results})
}

pub fn type_of(job: &Job) -> &'static str {
    if job.is_workflow() { "workflow_job" } else { "job" }
}

pub fn url_of(base: &str, job: &Job) -> String {
    format!("{base}/{}s/{}/", type_of(job), job.id)
}

/// Or a workflow's run.
pub fn job(base: &str, job: &Job, store: &Store) -> Result<Json> {
    let url = url_of(base, job);
    let template_field = format!("{}_template", type_of(job));
    let mut related = json!({
        "stdout": format!("{base}/jobs/{}/stdout/", job.id),
        "job_events": format!("{base}/jobs/{}/job_events/", job.id),
        "cancel": format!("{url}cancel/"),
        "relaunch": format!("{url}relaunch/"),
        "labels": format!("{url}labels/"),
        &template_field: format!("{base}/{template_field}s/{}/", job.job_template),
    });
    if job.is_workflow() {
        related["workflow_nodes"] = format!("{url}workflow_nodes/").into();
    }
    let mut summary = json!({
        &template_field: {"id": job.job_template, "name": job.name},
        "labels": summary_of_labels(&store.select(&Query::labels_of_job(job.id))?),
    });
    let launch_type = match job.origin() {
        Origin::Client => "manual",
        Origin::Workflow { run, node } => {
            related["source_workflow_job"] = format!("{base}/workflow_jobs/{run}/").into();
            summary["source_workflow_job"] = json!({"id": run, "node": node});
            "workflow"
        }
        Origin::Schedule(name) => {
            summary["schedule"] = json!({"name": name});
            "scheduled"
        }
    };
    // Older operators show the traceback on their resource, and newer ones the explanation.
    let reviewed = store.last_review(job.id)?;
    let in_state = |state| reviewed.as_ref().filter(|review| review.state == state);
    let explanation = match (job.status, in_state(ReviewState::Waiting)) {
        (Status::Error | Status::Failed, _) => job.result_traceback.clone(),
        (_, Some(waiting)) => format!("Waiting for a reviewer. {}", waiting.reason),
        _ => String::new(),
    };
    let named = |name: &str| Some(name.to_owned()).filter(|name| !name.is_empty());
    Ok(json!({
        "id": job.id,
        "type": type_of(job),
        "url": url,
        "related": related,
        "summary_fields": summary,
        "name": job.name,
        template_field: job.job_template,
        "unified_job_template": job.job_template,
        "job_type": job.job_type,
        "launch_type": launch_type,
        "limit": job.host_limit,
        "job_tags": job.job_tags,
        "skip_tags": job.skip_tags,
        "resource": job.resource,
        "status": job.status.word(),
        "failed": job.status.has_ended() && job.status != Status::Successful,
        "created": job.created,
        "started": job.started,
        "finished": job.finished,
        "canceled_on": job.canceled_on,
        "launched_by": named(&job.launched_by).map(|name| json!({"type": "user", "name": name})),
        "canceled_by": named(&job.canceled_by),
        "approved_by": in_state(ReviewState::Approved).map(|review| &review.decided_by),
        "denied_by": in_state(ReviewState::Denied).and_then(|review| named(&review.decided_by)),
        "approval": reviewed.as_ref().map(review),
        "elapsed": job.elapsed().as_millis() as f64 / 1000.0,
        "job_explanation": explanation,
        "result_traceback": job.result_traceback,
        "extra_vars": job.extra_vars,
        "artifacts": parsed(&job.artifacts),
        "event_processing_finished": job.status.has_ended(),
    }))
}

/// Without its plan, which `jobs/ID/plan/` has.
fn review(review: &Review) -> Json {
    json!({
        "id": review.id,
        "state": review.state.word(),
        "reason": review.reason,
        "expires": review.expires,
        "decided": review.decided,
        "decided_by": review.decided_by,
        "comment": review.comment,
    })
}

pub fn event(event: &Event, is_whole: bool) -> Json {
    let stdout = if is_whole { event.stdout.clone() } else { shortened(&event.stdout) };
    let (role, task) = event.task.split_once(" : ").unwrap_or(("", &event.task));
    json!({
        "id": event.id,
        "type": "job_event",
        "job": event.job,
        "created": event.created,
        "event": event.event,
        "counter": event.counter,
        "uuid": Uuid::from_u64_pair(event.job.unsigned_abs(), event.counter.unsigned_abs()).to_string(),
        "parent_uuid": "",
        "event_data": parsed(&event.event_data),
        "failed": event.failed,
        "changed": event.changed,
        "host_name": event.host_name,
        "play": event.play,
        "task": task,
        "role": role,
        "stdout": stdout,
        "start_line": event.start_line,
        "end_line": event.end_line,
    })
}

fn shortened(stdout: &str) -> String {
    if stdout.chars().nth(LONGEST_SHOWN_STDOUT).is_none() {
        return stdout.to_owned();
    }
    let start: String = stdout.chars().take(LONGEST_SHOWN_STDOUT - 1).collect();
    format!("{start}\u{2026}")
}
