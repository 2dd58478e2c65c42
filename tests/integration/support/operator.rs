//! A job server, and the calls that the OSAC operator makes to it.

use std::process::{Child, Command};

use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::folder::Folder;
use super::http::{self, Reply};
use super::paths::BINARY;
use super::process::{eventually, free_port, kill, wait_until};
use super::site::Site;
use super::task_names::role_of_task;

pub const TOKEN: &str = "operator-test-only";

pub struct Served {
    pub process: Child,
    command: Command,
    pub url: String,
}

impl Served {
    /// Its store is the folder `state`, and its log the file `serve.log`.
    pub fn start(folder: &Folder, more: &[&str]) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let log = std::fs::File::create(folder.path("serve.log")).unwrap();
        let mut command =
            folder.command(BINARY, &[&["serve", "--listen", &address, "--state-dir", "state"], more].concat());
        command.env("RACKWRIGHT_TOKEN", format!("{TOKEN}\n")).stdout(log.try_clone().unwrap()).stderr(log);
        let scheme = if more.contains(&"--tls-cert") { "https" } else { "http" };
        let mut served = Self { process: command.spawn().unwrap(), command, url: format!("{scheme}://{address}") };
        served.await_ready();
        served
    }

    fn await_ready(&mut self) {
        wait_until("the server", || {
            assert_eq!(self.process.try_wait().unwrap(), None, "the server has ended");
            self.readiness() == 200
        });
    }

    /// The status of `/readyz`.
    pub fn readiness(&self) -> u16 {
        http::send("GET", &format!("{}/readyz", self.url), &[], String::new()).status
    }

    /// With SIGKILL, if it still runs.
    pub fn restart(&mut self) {
        self.restart_after(|| {});
    }

    pub fn restart_after(&mut self, meanwhile: impl FnOnce()) {
        kill(&mut self.process);
        meanwhile();
        self.process = self.command.spawn().unwrap();
        self.await_ready();
    }

    pub fn terminate(&self) {
        signal::kill(Pid::from_raw(self.process.id() as i32), Signal::SIGTERM).unwrap();
    }

    pub fn call(&self, method: &str, path: &str, body: Value) -> Reply {
        self.call_as(TOKEN, method, path, body)
    }

    pub fn call_as(&self, token: &str, method: &str, path: &str, body: Value) -> Reply {
        let headers = [("authorization", &*format!("Bearer {token}")), ("content-type", "application/json")];
        let body = if body.is_null() { String::new() } else { body.to_string() };
        http::send(method, &format!("{}/api/controller/v2/{path}", self.url), &headers, body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, Value::Null).json()
    }

    #[track_caller]
    pub fn template(&self, name: &str) -> u64 {
        let found = self.get(&format!("job_templates/?name={name}"));
        assert_eq!(found["count"], 1);
        assert_eq!(found["results"][0]["name"], name);
        found["results"][0]["id"].as_u64().unwrap()
    }

    pub fn try_launch(&self, template: &str, body: Value) -> Reply {
        self.call("POST", &format!("job_templates/{}/launch/", self.template(template)), body)
    }

    #[track_caller]
    pub fn launch_with(&self, template: &str, body: Value) -> u64 {
        self.try_launch(template, body).json()["id"].as_u64().unwrap()
    }

    #[track_caller]
    pub fn launch(&self, template: &str, resource: &Value) -> u64 {
        self.launch_with(template, json!({"extra_vars": {"osac_job_vars": {"resource": resource}}}))
    }

    /// As the operator does it: among the job templates first.
    #[track_caller]
    pub fn launch_workflow(&self, name: &str, variables: Value) -> u64 {
        assert_eq!(self.get(&format!("job_templates/?name={name}"))["count"], 0);
        let id = &self.get(&format!("workflow_job_templates/?name={name}"))["results"][0]["id"];
        let path = format!("workflow_job_templates/{id}/launch/");
        self.call("POST", &path, json!({"extra_vars": variables})).json()["id"].as_u64().unwrap()
    }

    /// The job of a workflow's node, once it has one.
    #[track_caller]
    pub fn job_of_node(&self, run: u64, node: &str) -> u64 {
        let path = format!("workflow_jobs/{run}/workflow_nodes/?identifier={node}");
        eventually(node, || self.get(&path)["results"][0]["job"].as_u64())
    }

    /// Looks the label up, and makes it if it is missing.
    #[track_caller]
    pub fn ensure_label(&self, organization: &str, name: &str) -> u64 {
        let organization = &self.get(&format!("organizations/?name={}", encoded(organization)))["results"][0]["id"];
        let found = self.get(&format!("labels/?name={}&organization={organization}", encoded(name)));
        let label = match found["results"].as_array().unwrap().iter().find(|label| label["name"] == name) {
            Some(label) => label.clone(),
            None => self.call("POST", "labels/", json!({"name": name, "organization": organization})).json(),
        };
        label["id"].as_u64().unwrap()
    }

    /// The ids of the jobs that have a label of this name, the oldest first.
    #[track_caller]
    pub fn labelled(&self, name: &str) -> Vec<u64> {
        let page = self.get(&format!("jobs/?labels__name={}&order_by=id&page=1&page_size=200", encoded(name)));
        assert_eq!(page["next"], Value::Null);
        page["results"].as_array().unwrap().iter().map(|job| job["id"].as_u64().unwrap()).collect()
    }

    /// Launches the template that stands for a step of `Site::step`, if there is one.
    pub fn launch_step(&self, site: &Site, step: &str, job_type: &str) -> Option<u64> {
        if role_of_task(step).is_some() {
            return Some(self.launch_task_as(job_type, &site.task_input(step)));
        }
        let role = step.trim_start_matches('-');
        let name = match role {
            "hosted_cluster" | "cluster_infra" | "external_access" => return None,
            "network_attachment" => "osac-move-network-attachment".to_owned(),
            "attach" | "detach" => format!("osac-{role}-external-ip"),
            _ => {
                let verb = if role == step { "create" } else { "delete" };
                format!("osac-{verb}-{}", role.replace("cluster", "hosted_cluster").replace('_', "-"))
            }
        };
        let mut resource = site.hub.get(&site.resource_path(role));
        if role != step {
            resource["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
        }
        let body = json!({"job_type": job_type, "extra_vars": {"osac_job_vars": {"resource": resource}}});
        Some(self.launch_with(&name, body))
    }

    /// Fails on what the operator's decoder would fail on.
    #[track_caller]
    pub fn job(&self, id: u64) -> Value {
        let job = self.get(&format!("jobs/{id}/"));
        let is_time =
            |time: &Value| time.is_null() || time.as_str().is_some_and(|time| time.parse::<jiff::Timestamp>().is_ok());
        assert_eq!(job["id"], id, "{job}");
        assert!(job["extra_vars"].is_string(), "{job}");
        assert!(job["result_traceback"].is_string(), "{job}");
        assert!(job["job_explanation"].is_string(), "{job}");
        assert!(is_time(&job["started"]), "{job}");
        assert!(is_time(&job["finished"]), "{job}");
        job
    }

    #[track_caller]
    pub fn ends(&self, id: u64, status: &str) -> Value {
        let has_ended = |job: &Value| !["pending", "waiting", "running"].contains(&job["status"].as_str().unwrap());
        let job = eventually("the job's end", || Some(self.job(id)).filter(has_ended));
        assert_eq!(job["status"], status, "{job:#}\n{}", self.stdout(id));
        job
    }

    pub fn stdout(&self, id: u64) -> String {
        self.call("GET", &format!("jobs/{id}/stdout/?format=txt"), Value::Null).text
    }

    pub fn await_output(&self, id: u64, words: &str) {
        wait_until(words, || self.stdout(id).contains(words));
    }

    /// The job, once a plan of it waits for a reviewer.
    #[track_caller]
    pub fn awaits_review(&self, id: u64) -> Value {
        let has_planned = |job: &Value| job["approval"]["state"] == "waiting" || job["finished"].is_string();
        let job = eventually("the job's plan", || Some(self.job(id)).filter(has_planned));
        assert_eq!(job["status"], "pending", "{job:#}\n{}", self.stdout(id));
        job
    }

    pub fn metrics(&self) -> String {
        http::send("GET", &format!("{}/metrics", self.url), &[], String::new()).text
    }

    pub fn cancel(&self, id: u64) -> u16 {
        self.call("POST", &format!("jobs/{id}/cancel/"), Value::Null).status
    }
}

fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

impl Drop for Served {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

/// Every byte of the store and of the server's log.
pub fn stored_by_server(folder: &Folder) -> String {
    let store = std::fs::read_dir(folder.path("state")).unwrap().flatten().map(|file| file.path());
    let files = store.chain([folder.path("serve.log")]);
    files.map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()).collect()
}
