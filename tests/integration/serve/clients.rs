//! The `awx` command, and a browser.

use serde_json::{Value, json};

use super::project::{project, wait_for};
use crate::support::operator::{Served, TOKEN};
use crate::support::process::{Server, await_port, free_port, program, wait_until};
use crate::support::{Folder, Ran, http};

#[test]
fn the_awx_command_lists_launches_monitors_and_prints() {
    let mut folder = project();
    let settings = folder.write("settings.yml", "workflows: {flow: {nodes: [{name: only, template: wait}]}}");
    let server = Served::start(&folder, &["--project", "project", "--settings", &settings]);
    folder.set("CONTROLLER_HOST", &server.url);
    folder.set("CONTROLLER_OAUTH_TOKEN", TOKEN);
    let awx = |words: &[&str]| Ran::of(&mut folder.command(program("awx"), words));
    let listed = awx(&["job_templates", "list", "--all"]).succeeds().json();
    assert!(server.get("job_templates/")["next"].is_string());
    assert_eq!(listed["results"].as_array().unwrap().len(), server.get("job_templates/")["count"]);
    awx(&["job_templates", "launch", "wait", "--monitor", "--interval", "1", "--extra_vars", "{\"word\": \".\"}"])
        .succeeds()
        .says("said .")
        .says("PLAY RECAP");
    let id = awx(&["jobs", "list", "--status", "successful"]).succeeds().json()["results"][0]["id"].to_string();
    awx(&["jobs", "stdout", &id]).succeeds().says("the end");
    awx(&["workflow_job_templates", "launch", "flow", "--monitor", "--interval=1", "--extra_vars={\"word\": \".\"}"])
        .succeeds()
        .says(" - wait ")
        .says("successful");
    awx(&["ping"]).succeeds().says("rackwright");
}

/// A headless Chromium that reaches only this machine.
struct Browser {
    session_url: String,
    _driver: Server,
}

impl Browser {
    fn start(folder: &Folder) -> Self {
        let port = free_port();
        let driver = Server::start(&["chromedriver", &format!("--port={port}")], &folder.path("driver.log"));
        await_port(port);
        let profile = format!("--user-data-dir={}", folder.path("profile").display());
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            &profile,
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        if nix::unistd::geteuid().is_root() {
            flags.push("--no-sandbox");
        }
        let options = json!({"binary": program("chromium"), "args": flags});
        let request = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": options}}});
        let sessions = format!("http://127.0.0.1:{port}/session");
        let reply = http::send("POST", &sessions, &[], request.to_string()).json();
        Self { session_url: format!("{sessions}/{}", reply["value"]["sessionId"].as_str().unwrap()), _driver: driver }
    }

    fn post(&self, path: &str, body: Value) -> Value {
        http::send("POST", &format!("{}/{path}", self.session_url), &[], body.to_string()).json()["value"].clone()
    }

    fn open(&self, url: &str) {
        self.post("url", json!({"url": url}));
    }

    fn run(&self, script: &str) -> Value {
        self.post("execute/sync", json!({"script": script, "args": []}))
    }

    fn await_text(&self, words: &str) {
        wait_until(words, || self.run("return document.body.innerText").as_str().unwrap().contains(words));
    }
}

impl Drop for Browser {
    /// Chromium would outlive its driver.
    fn drop(&mut self) {
        http::send("DELETE", &self.session_url, &[], "{}".to_owned());
    }
}

#[test]
fn the_page_shows_the_list_a_live_log_and_a_plan_as_text() {
    let folder = project();
    let server = Served::start(&folder, &["--project", "project"]);
    let browser = Browser::start(&folder);
    browser.open(&server.url.replace("//", &format!("//me:{TOKEN}@")));
    browser.await_text("No jobs yet");

    let markup = "<img src=x onerror=document.title=1>";
    server.launch_with("wait", wait_for(markup, markup));
    browser.await_text(&format!("subnet/a/{markup}"));
    browser.run("document.querySelector('td a').click()");
    browser.await_text(&format!("said {markup}"));
    folder.write(&format!("project/{markup}"), "");
    browser.await_text("PLAY RECAP");
    browser.await_text("successful");
    assert_eq!(browser.run("return document.images.length"), 0);

    let plan = server.launch_with("wait", json!({"job_type": "check", "extra_vars": {"word": "later"}}));
    browser.open(&format!("{}/jobs/{plan}", server.url));
    browser.await_text("The run will also wait for");
}
