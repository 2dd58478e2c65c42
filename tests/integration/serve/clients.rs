//! The `awx` command.

use super::project::project;
use crate::support::Ran;
use crate::support::operator::{Served, TOKEN};
use crate::support::process::program;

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
