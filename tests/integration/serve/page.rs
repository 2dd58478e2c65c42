//! The page, in Chromium.

use serde_json::json;

use super::project::{project, wait_for};
use super::users::{LAUNCHER, REVIEWER, start_with_users};
use crate::support::Folder;
use crate::support::browser::{Browser, ENTER, TAB};
use crate::support::operator::Served;

const MARKUP: &str = "<img src=x onerror=document.title=1>";
const FITS: &str = "return document.documentElement.scrollWidth <= document.documentElement.clientWidth";

const FAIL: &str = "\
- hosts: localhost
  gather_facts: false
  tasks:
    - {name: Harmless, command: 'false', ignore_errors: true}
    - {debug: {}, loop: '{{ range(100) | list }}'}
    - {name: Decisive, shell: exit 3}
";

const WRITE: &str = "\
- hosts: localhost
  gather_facts: false
  tasks:
    - copy: {dest: '{{ playbook_dir }}/out', content: '{{ word }}'}
";

fn log_in(folder: &Folder, server: &Served, token: &str) -> Browser {
    let browser = Browser::start(folder);
    browser.open(&server.url.replace("//", &format!("//me:{token}@")));
    browser
}

#[test]
fn a_running_job_is_followed_canceled_and_run_again_and_a_dead_server_shows() {
    let folder = project();
    let mut server = start_with_users(&folder, json!({}), &["--project", "project"]);
    let browser = log_in(&folder, &server, LAUNCHER);
    browser.await_text("No jobs yet");

    browser.press("/half typed");
    let first = server.launch_with("wait", wait_for(MARKUP, MARKUP));
    let second = server.launch_with("wait", wait_for(MARKUP, MARKUP));
    browser.await_text(&format!("It waits for job {first}"));
    assert_eq!(browser.run("return document.activeElement.value"), "half typed");
    assert!(browser.text_of(&format!("#job-{second}")).contains(&format!("subnet/a/{MARKUP}")));

    assert_eq!(server.cancel(second), 202);

    browser.click(&format!("#job-{first} a.title"));
    browser.await_text(&format!("said {MARKUP}"));
    browser.run("getSelection().selectAllChildren(document.querySelector('h1'))");
    browser.click("#cancel button");
    browser.confirm();
    browser.await_text(", by launcher");
    browser.await_true("document.getElementById('again') !== null");
    assert_eq!(browser.run("return getSelection().toString().trim()"), "wait");

    browser.click("#again button");
    browser.confirm();
    browser.await_true(&format!("location.pathname === '/jobs/{}'", second + 1));
    browser.await_text("Now:");
    folder.write(&format!("project/{MARKUP}"), "");
    browser.await_text("PLAY RECAP");
    assert_eq!(browser.run("return document.images.length"), 0);

    browser.open(&server.url);
    server.restart_after(|| browser.await_text("The server cannot be reached"));
    browser.await_true("document.getElementById('offline').hidden");

    let plan = server.launch_with("wait", json!({"job_type": "check", "extra_vars": {"word": "later"}}));
    browser.open(&format!("{}/jobs/{plan}", server.url));
    browser.await_text("The run will also wait for");
}

#[test]
fn a_failure_leads_with_its_cause_and_the_list_is_filtered_and_paged_on_a_phone() {
    let folder = project();
    folder.write("project/fail.yml", FAIL);
    let settings = json!({"workflows": {"flow": {"nodes": [
        {"name": "try", "template": "fail", "success": ["praise"], "failure": ["mend"]},
        {"name": "praise", "template": "wait"},
        {"name": "mend", "template": "wait"},
    ]}}});
    let server = start_with_users(&folder, settings, &["--project", "project"]);
    let failed = server.launch_with("fail", wait_for(".", &"long".repeat(60)));
    server.ends(failed, "failed");
    let others: Vec<u64> = (0..55).map(|_| server.launch_with("wait", wait_for(".", "one"))).collect();
    server.ends(others[54], "successful");
    let browser = log_in(&folder, &server, LAUNCHER);
    let rows = || browser.run("return document.querySelectorAll('#jobs li').length");

    browser.set_width(360);
    assert_eq!(rows(), 50);
    browser.click("#older");
    browser.await_text("longlong");
    assert_eq!(rows(), 6);
    assert_eq!(browser.run("return document.getElementById('older') === null"), true);
    assert_eq!(browser.run(FITS), true);
    browser.click("#status-failed");
    browser.await_true("document.querySelectorAll('#jobs li').length === 1");
    browser.set_width(1280);
    assert_eq!(browser.run("return document.querySelector('.why').getBoundingClientRect().right < 1280"), true);
    browser.press(&format!("/nothing-like-it{ENTER}"));
    browser.await_text("No job matches");
    browser.open(&format!("{}/?status=broken", server.url));
    browser.await_text("No such status");

    browser.set_width(360);
    browser.open(&format!("{}/jobs/{failed}", server.url));
    let outcome = browser.text_of("#outcome");
    assert!(["Decisive", "fail.yml:6", "3"].iter().all(|words| outcome.contains(words)), "{outcome}");
    assert!(!outcome.contains("Harmless") && !outcome.contains('{'), "{outcome}");
    assert_eq!(browser.run("return document.querySelectorAll('#log .survived').length > 0"), true);
    assert_eq!(browser.run(FITS), true);

    let run = server.launch_workflow("flow", json!({"word": "."}));
    browser.open(&format!("{}/jobs/{run}", server.url));
    browser.await_true("document.querySelector('#workflow .good') !== null");
    let steps = browser.text_of("#workflow");
    assert!(["after try fails", "not run"].iter().all(|words| steps.contains(words)), "{steps}");
    assert_eq!(browser.run(FITS), true);
}

#[test]
fn a_reviewer_reads_a_plan_and_approves_it_by_keyboard() {
    let folder = Folder::new();
    folder.write("project/write.yml", WRITE);
    folder.write("project/out", "the old text");
    let settings = json!({"templates": {"write": {"approval": "destructive"}}});
    let server = start_with_users(&folder, settings, &["--project", "project"]);
    let id = server.launch_with("write", json!({"extra_vars": {"word": MARKUP}}));
    let browser = log_in(&folder, &server, REVIEWER);
    browser.click("#status-review");
    browser.click(".jobs a.title");
    browser.await_text("It waits for a reviewer");
    let plan = browser.text_of("#plan");
    assert!(plan.contains("the old text") && plan.contains(MARKUP), "{plan}");

    while browser.run("return document.activeElement.name") != "comment" {
        browser.press(TAB);
    }
    browser.press(&format!("looks right{ENTER}"));
    assert_eq!(server.job(id)["approval"]["state"], "waiting");
    browser.press(&format!("{TAB}{ENTER}"));
    browser.await_text("approved by reviewer");
    browser.await_text("successful");
    assert_eq!(server.job(id)["approval"]["comment"], "looks right");
    let done = browser.text_of("#changes");
    assert!(done.contains("project/out") && done.contains(MARKUP), "{done}");
    assert_eq!(browser.run("return document.images.length"), 0);
}
