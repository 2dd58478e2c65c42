//! The queue and its store.

use serde_json::{Value, json};

use super::project::{project, wait_for};
use crate::support::host::sh;
use crate::support::operator::Served;
use crate::support::parallel::{await_room_for_a_crowd, in_background, side_by_side};
use crate::support::process::wait_until;
use crate::support::site::{Parts, Site};

#[test]
fn one_resources_jobs_run_in_order_and_others_side_by_side_up_to_the_limits() {
    let folder = project();
    let mut server = Served::start(&folder, &["--project", "project", "--max-jobs", "2", "--max-queue", "3"]);
    let jobs = [("a", "one"), ("b", "one"), ("c", "two"), ("d", "three"), ("e", "four")]
        .map(|(word, resource)| server.launch_with("wait", wait_for(word, resource)));
    let statuses = |server: &Served| jobs.map(|id| server.job(id)["status"].as_str().unwrap().to_owned()).join(" ");
    server.await_output(jobs[0], "said");
    server.await_output(jobs[2], "said");
    assert_eq!(statuses(&server), "running pending running pending pending");
    assert_eq!(server.try_launch("wait", wait_for("f", "five")).status, 429);
    assert_eq!(server.cancel(jobs[3]), 202);
    folder.write("project/a", "");
    server.await_output(jobs[1], "said b");
    assert_eq!(statuses(&server), "successful running running canceled pending");
    let metrics = server.metrics();
    assert!(metrics.contains("rackwright_jobs{status=\"running\"} 2"), "{metrics}");

    // A job that waits, and has no secret, survives.
    server.restart();
    server.await_output(jobs[4], "said e");
    server.terminate();
    wait_until("the drain", || server.readiness() == 503);
    assert_eq!(server.try_launch("wait", wait_for("f", "five")).status, 503);
    folder.write("project/e", "");
    assert!(server.process.wait().unwrap().success());
    server.restart();
    assert_eq!(statuses(&server), "successful error error canceled successful");
    let listed = server.get("jobs/?status__in=error,canceled&order_by=-id&page_size=2");
    assert_eq!(listed["count"], 3);
    assert_eq!(listed["results"][0]["id"], json!(jobs[3]));
    let next_page = listed["next"].as_str().unwrap().trim_start_matches("/api/controller/v2/");
    assert_eq!(server.get(next_page)["results"][0]["id"], jobs[1]);
    assert_eq!(server.call("GET", "jobs/?order_by=1;drop", Value::Null).status, 400);
}

#[test]
fn a_drain_ends_at_its_deadline_and_old_jobs_go_without_giving_up_their_ids() {
    let folder = project();
    let mut server = Served::start(&folder, &["--project", "project", "--drain-seconds", "0"]);
    let id = server.launch_with("wait", wait_for("never", "one"));
    server.await_output(id, "said");
    server.terminate();
    assert!(server.process.wait().unwrap().success());
    server.restart();
    server.ends(id, "error");
    drop(server);
    let server = Served::start(&folder, &["--project", "project", "--retention-days", "0.000000001"]);
    assert_eq!(server.call("GET", &format!("jobs/{id}/"), Value::Null).status, 404);
    assert_eq!(server.launch_with("wait", wait_for(".", "one")), id + 1);
}

#[test]
fn a_job_past_its_time_limit_fails_in_the_words_that_the_operator_retries() {
    let folder = project();
    let settings = folder.write("settings.yml", "templates: {wait: {timeout: 1}}");
    let server = Served::start(&folder, &["--project", "project", "--settings", &settings]);
    let id = server.launch_with("wait", wait_for("never", "one"));
    assert_eq!(server.ends(id, "failed")["job_explanation"], "Job terminated due to timeout");
}

#[test]
fn two_hundred_attach_jobs_at_once_all_succeed_in_little_memory() {
    let site = Site::described(Parts::Simulated, |site, _| {
        site["netris"]["subnets"][0]["prefix"] = json!("203.0.113.0/24");
        site["hub"].as_array_mut().unwrap().extend((10..210).map(|number| {
            let metadata = json!({
                "namespace": "osac",
                "name": format!("ip-{number}"),
                "annotations": {"osac.openshift.io/allocated-address": format!("203.0.113.{number}")},
            });
            json!({"apiVersion": "osac.openshift.io/v1alpha1", "kind": "ExternalIP", "metadata": metadata})
        }));
    });
    let attachment = site.hub.get(&site.resource_path("attach"));
    let _room = await_room_for_a_crowd();
    let server = in_background(|| Served::start(&site.folder, &[]));
    let launch = |number: &u32| {
        let mut own = attachment.clone();
        own["metadata"]["name"] = json!(format!("shop-{number}"));
        own["metadata"]["annotations"]["osac.openshift.io/externalip-name"] = json!(format!("ip-{number}"));
        server.launch("osac-attach-external-ip", &own)
    };
    let numbers: Vec<_> = (10..210).collect();
    let mut jobs = side_by_side(&numbers, numbers.len(), launch);
    jobs.sort();
    for id in jobs {
        server.ends(id, "successful");
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let peak_kb: u32 = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert_eq!(site.rules().len(), 200);
    assert!(peak_kb < 100_000, "{peak_kb} kB");
}

/// A small file system, which goes when this does.
struct SmallDisk(String);

impl Drop for SmallDisk {
    fn drop(&mut self) {
        sh(&format!("umount --lazy {}", self.0));
    }
}

#[test]
fn a_full_store_stops_no_running_job_and_the_server_says_that_it_is_not_ready() {
    let folder = project();
    let state = SmallDisk(folder.path("state").display().to_string());
    sh(&format!("mkdir {0}; mount -t tmpfs -o size=2m none {0}", state.0));
    let tasks = "
        - wait_for: {path: go, sleep: 0.1}
        - {debug: {}, loop: [1, 2, 3]}
        - file: {path: done, state: touch}
    ";
    folder.playbook(tasks);
    let server = Served::start(&folder, &["--project", "."]);
    let id = server.launch_with("play", json!({}));
    server.await_output(id, "wait_for");
    std::fs::write(folder.path("state/filler"), vec![0; 2 << 20]).unwrap_err();
    folder.write("go", "");
    wait_until("the job's last task", || folder.path("done").exists());
    wait_until("the server to notice", || server.readiness() == 503);
    std::fs::remove_file(folder.path("state/filler")).unwrap();
    server.ends(id, "successful");
    assert_eq!(server.stdout(id).matches("Hello world!").count(), 3);
    assert_eq!(server.readiness(), 200);
}
