//! The job page: a list, and each job's log or plan. Whatever came from a launch or a job is escaped here.

use axum::response::{Html, IntoResponse, Response};
use quick_xml::escape::escape;

use crate::error::Result;
use crate::store::{Job, Label, Query, Store};

const PAGE_SIZE: i64 = 100;
const POLICY: &str =
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'";

pub fn script() -> Response {
    ([("content-type", "text/javascript")], include_str!("page.js")).into_response()
}

fn page(title: &str, is_live: bool, content: &str) -> Response {
    let style = include_str!("page.css");
    let script = if is_live { r#"<script src="/page.js" defer></script>"# } else { "" };
    let html = format!(
        "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width\"><title>{title} - rackwright</title>\n        \
         <style>{style}</style>{script}<header><a href=\"/\">rackwright</a></header>\
         <main data-live=\"{is_live}\"><h1>{title}</h1>{content}</main></html>"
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
    let mut query = Query::default();
    if let Some(id) = before {
        query.require("id < ?", id);
    }
    query.order_by("id", true);
    query.limit = Some(PAGE_SIZE);
    let jobs: Vec<Job> = store.select(&query)?;
    let rows: String = jobs.iter().map(row).collect();
    let below = match jobs.last() {
        Some(last) if jobs.len() as i64 == PAGE_SIZE => format!(r#"<p><a href="/?before={}">Older jobs</a>"#, last.id),
        Some(_) => String::new(),
        None => "<p>No jobs yet.".into(),
    };
    let head = "<tr><th>Job<th>Status<th>Template<th>Resource<th>Launched (UTC)<th>Cause</tr>";
    Ok(page("Jobs", true, &format!("<table>{head}{rows}</table>{below}")))
}

fn row(job: &Job) -> String {
    let kind = if job.is_check() { " (plan)" } else { "" };
    let cells = [
        format!(r#"<a href="/jobs/{0}">{0}</a>"#, job.id),
        status(job),
        format!("{}{kind}", escape(&job.name)),
        escape(&job.resource).into(),
        time(Some(&job.created)),
        escape(&job.result_traceback).into(),
    ];
    format!("<tr><td>{}</tr>", cells.join("<td>"))
}

pub fn job(store: &Store, job: &Job) -> Result<Response> {
    let artifacts = if job.artifacts == "{}" { "" } else { &job.artifacts };
    let labels: Vec<Label> = store.select(&Query::labels_of_job(job.id))?;
    let labels: Vec<_> = labels.iter().map(|label| escape(&label.name)).collect();
    let facts = [
        ("Status", status(job)),
        ("Template", escape(&job.name).into()),
        ("Resource", escape(&job.resource).into()),
        ("Labels", labels.join(", ")),
        ("Started (UTC)", time(job.started.as_ref())),
        ("Ended (UTC)", time(job.finished.as_ref())),
        ("Cause", escape(&job.result_traceback).into()),
        ("Result", escape(artifacts).into()),
    ];
    let facts: String = facts
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("<dt>{name}<dd>{value}"))
        .collect();
    let heading = if job.is_check() { "Plan" } else { "Log" };
    let content = format!("<dl>{facts}</dl><h2>{heading}</h2>{}", log(&store.stdout(job.id)?));
    let is_live = !job.status.has_ended();
    Ok(page(&format!("Job {}", job.id), is_live, &content))
}

pub fn bare_log(coloured: &str) -> Response {
    page("Log", false, &log(coloured))
}

fn log(coloured: &str) -> String {
    let lines: String = coloured.lines().map(log_line).collect();
    format!("<pre>{lines}</pre>")
}

/// A line keeps the terminal colour that it starts with.
fn log_line(coloured: &str) -> String {
    let classes = [("\x1b[31m", "failed"), ("\x1b[32m", "successful"), ("\x1b[33m", "running")];
    let class = classes.into_iter().find(|(colour, _)| coloured.starts_with(colour)).map_or("", |(_, class)| class);
    let text = escape(anstream::adapter::strip_str(coloured).to_string());
    format!("<span class=\"{class}\">{text}</span>\n")
}
