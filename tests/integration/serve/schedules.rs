//! Schedules, and their recurrence rules.

use serde_json::{Value, json};

use super::project::project;
use crate::support::Folder;
use crate::support::operator::Served;
use crate::support::process::{eventually, wait_until};

fn serve(folder: &Folder, schedules: Value, more: &[&str]) -> Served {
    let settings = folder.write("settings.yml", json!({"schedules": schedules}).to_string());
    Served::start(folder, &[&["--project", "project", "--settings", &settings], more].concat())
}

fn jobs_of(server: &Served, schedule: &str) -> Vec<u64> {
    let id = &server.get(&format!("schedules/?name={schedule}"))["results"][0]["id"];
    let jobs = server.get(&format!("schedules/{id}/jobs/"));
    jobs["results"].as_array().unwrap().iter().map(|job| job["id"].as_u64().unwrap()).collect()
}

#[test]
fn a_schedule_launches_its_template_and_not_while_the_last_run_goes_on() {
    let folder = project();
    let seconds: Vec<String> = (0..60).map(|second| second.to_string()).collect();
    let rrule = format!("DTSTART:20200101T000000Z RRULE:FREQ=MINUTELY;INTERVAL=1;BYSECOND={}", seconds.join(","));
    let schedule =
        |enabled| json!({"template": "wait", "rrule": rrule, "extra_vars": {"word": "go"}, "enabled": enabled});
    let server = serve(&folder, json!({"often": schedule(true), "off": schedule(false)}), &[]);
    let first = eventually("the first run", || jobs_of(&server, "often").pop());
    wait_until("a time to be passed over", || folder.read("serve.log").contains("often passes over a run"));
    assert_eq!(jobs_of(&server, "often"), [first]);

    folder.write("project/go", "");
    let first = server.ends(first, "successful");
    assert_eq!(first["launch_type"], "scheduled");
    let second = eventually("the second run", || jobs_of(&server, "often").get(1).copied());
    assert!(server.job(second)["created"].as_str() >= first["finished"].as_str());
    assert_eq!(jobs_of(&server, "off").len(), 0);
    assert_eq!(server.get("schedules/?name=off")["results"][0]["next_run"], Value::Null);
}

#[test]
fn all_the_times_that_a_server_has_missed_make_one_run() {
    let folder = project();
    let rrule = "DTSTART:20200101T000000Z RRULE:FREQ=MINUTELY;INTERVAL=10;UNTIL=20210101T000000Z";
    let schedules = json!({"past": {"template": "wait", "rrule": rrule, "extra_vars": {"word": "."}}});
    let go_back = || {
        let store = rusqlite::Connection::open(folder.path("state/jobs.db")).unwrap();
        assert_eq!(store.execute("UPDATE schedules SET handled_until = '2020-06-01T00:00:00Z'", []), Ok(1));
    };
    // A schedule that is due is launched before the server first answers a launch, or never.
    let runs_after_a_while = |server: &Served| {
        server.ends(server.launch_with("wait", json!({"extra_vars": {"word": "."}})), "successful");
        jobs_of(server, "past").len()
    };
    let mut server = serve(&folder, schedules.clone(), &[]);
    assert_eq!(runs_after_a_while(&server), 0);

    server.restart_after(go_back);
    server.ends(eventually("the run", || jobs_of(&server, "past").pop()), "successful");
    server.restart();
    assert_eq!(runs_after_a_while(&server), 1);

    drop(server);
    go_back();
    assert_eq!(runs_after_a_while(&serve(&folder, schedules, &["--no-schedules"])), 1);
}

/// The file has what dateutil, which AWX uses, gave for each rule. All start long after today.
#[test]
fn the_times_of_a_rule_are_those_of_dateutil() {
    let recorded = std::fs::read_to_string(crate::support::project("tests/recurrence/times.json")).unwrap();
    let recorded: serde_json::Map<String, Value> = serde_json::from_str(&recorded).unwrap();
    let schedules: Value = recorded.keys().map(|rule| (rule, json!({"template": "wait", "rrule": rule}))).collect();
    let folder = project();
    let settings = folder.write("settings.yml", json!({"schedules": schedules}).to_string());
    let words = ["templates", "--project=project", "--format=json", "--settings", &settings];
    let listed = folder.rackwright(&words).succeeds().json();
    let listed = listed["schedules"].as_array().unwrap();
    assert_eq!(listed.len(), recorded.len());
    for schedule in listed {
        let rule = schedule["name"].as_str().unwrap();
        assert_eq!(schedule["next_runs"], recorded[rule], "{rule}");
    }
}

#[test]
fn a_rule_that_aap_refuses_is_refused_with_the_cause() {
    let folder = project();
    for (rrule, words) in [
        ("RRULE:FREQ=DAILY;INTERVAL=1", "needs one DTSTART"),
        ("DTSTART:20300101T000000 RRULE:FREQ=DAILY;INTERVAL=1", "either a Z at its end or a TZID"),
        ("DTSTART;TZID=Mars/Olympus:20300101T000000 RRULE:FREQ=DAILY;INTERVAL=1", "no time zone Mars/Olympus"),
        ("DTSTART:20300101T000000Z RRULE:FREQ=DAILY", "needs an INTERVAL"),
        ("DTSTART:20300101T000000Z RRULE:FREQ=DAILY;INTERVAL=0", "INTERVAL must be from 1"),
        ("DTSTART:20300101T000000Z RRULE:FREQ=SECONDLY;INTERVAL=1", "FREQ must be"),
        ("DTSTART:20300101T000000Z RRULE:FREQ=DAILY;INTERVAL=1;COUNT=2;UNTIL=20310101T000000Z", "both COUNT and UNTIL"),
        ("DTSTART:20300101T000000Z RRULE:FREQ=DAILY;INTERVAL=1;BYHOUR=24", "BYHOUR cannot be 24"),
        ("DTSTART:20300101T000000Z RRULE:FREQ=DAILY;INTERVAL=1 RDATE:20300105T000000Z", "is no DTSTART, RRULE or"),
    ] {
        let settings = json!({"schedules": {"wrong": {"template": "wait", "rrule": rrule}}});
        let settings = folder.write("settings.yml", settings.to_string());
        folder.rackwright(&["templates", "--project=project", "--settings", &settings]).exits(1).says(words);
    }
}
