//! The job page: a list, and each job's log or plan. Whatever came from a launch or a job is escaped here.

use axum::response::{Html, IntoResponse, Response};
use quick_xml::escape::escape;

use super::Result;
use super::store::{Job, Query, Store};

const PAGE_SIZE: i64 = 100;
const POLICY: &str =
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'";

pub fn script() -> Response {
    ([("content-type", "text/javascript")], include_str!("page.js")).into_response()
}

fn page(title: &str, is_live: bool, content: &str) -> Response {
    let (style, script) =
        (include_str!("page.css"), if is_live { r#"<script src="/page.js" defer></script>"# } else { "" });
    let html = format!(
        r#"<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{title} - rackwright</title>
        <style>{style}</style>{script}<header><a href="/">rackwright</a></header><main data-live="{is_live}"><h1>{title}</h1>{content}</main></html>"#
    );
    ([("content-security-policy", POLICY)], Html(html)).into_response()
}

fn status(job: &Job) -> String {
    format!(r#"<span class="status {0}">{0}</span>"#, job.status.word())
}

fn time(text: Option<&String>) -> String {
    text.and_then(|text| text.split('.').next()).unwrap_or_default().replace('T', " ")
}

pub fn list(store: &Store, before: Option<i64>) -> Result<Response> {
    let conditions = before.map(|id| ("id < ?".into(), id.to_string())).into_iter().collect();
    let jobs: Vec<Job> =
        store.select(&Query { conditions, order: "id DESC,".into(), limit: Some(PAGE_SIZE), offset: 0 })?;
    let rows = jobs.iter().map(|job| {
        let (id, name, plan) = (job.id, escape(&job.name), if job.job_type == "check" { " (plan)" } else { "" });
        let cells = [
            format!(r#"<a href="/jobs/{id}">{id}</a>"#),
            status(job),
            format!("{name}{plan}"),
            escape(&job.resource).into(),
            time(Some(&job.created)),
            escape(&job.result_traceback).into(),
        ];
        format!("<tr><td>{}</tr>", cells.join("<td>"))
    });
    let below = match jobs.last() {
        Some(last) if jobs.len() as i64 == PAGE_SIZE => format!(r#"<p><a href="/?before={}">Older jobs</a>"#, last.id),
        Some(_) => String::new(),
        None => "<p>No jobs yet.".into(),
    };
    let head = "<tr><th>Job<th>Status<th>Template<th>Resource<th>Launched (UTC)<th>Cause</tr>";
    Ok(page("Jobs", true, &format!("<table>{head}{}</table>{below}", rows.collect::<String>())))
}

pub fn job(store: &Store, job: &Job) -> Result<Response> {
    let facts = [
        ("Status", status(job)),
        ("Template", escape(&job.name).into()),
        ("Resource", escape(&job.resource).into()),
        ("Started (UTC)", time(job.started.as_ref())),
        ("Ended (UTC)", time(job.finished.as_ref())),
        ("Cause", escape(&job.result_traceback).into()),
        ("Result", escape(Some(&*job.artifacts).filter(|artifacts| *artifacts != "{}").unwrap_or_default()).into()),
    ];
    let facts: String = facts
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("<dt>{name}<dd>{value}"))
        .collect();
    let heading = if job.job_type == "check" { "Plan" } else { "Log" };
    Ok(page(
        &format!("Job {}", job.id),
        !job.status.has_ended(),
        &format!("<dl>{facts}</dl><h2>{heading}</h2>{}", log(&store.stdout(job.id)?)),
    ))
}

pub fn bare_log(coloured: &str) -> Response {
    page("Log", false, &log(coloured))
}

/// Each line keeps the terminal colour that it starts with.
fn log(coloured: &str) -> String {
    let lines = coloured.lines().map(|line| {
        let class = [("31", "failed"), ("32", "successful"), ("33", "running")]
            .into_iter()
            .find(|(code, _)| line.starts_with(&format!("\x1b[{code}m")));
        format!(
            "<span class=\"{}\">{}</span>\n",
            class.map_or("", |(_, class)| class),
            escape(anstream::adapter::strip_str(line).to_string())
        )
    });
    format!("<pre>{}</pre>", lines.collect::<String>())
}
