//! Copies of the store, and parts of a log.

use serde_json::{Value, json};

use super::project::{project, wait_for};
use crate::support::Folder;
use crate::support::operator::Served;

#[test]
fn a_running_servers_store_is_backed_up_and_restored_into_another_that_runs() {
    let folder = project();
    let server = Served::start(&folder, &["--project", "project"]);
    let label = server.ensure_label("osac", "kept");
    let ended = server.launch_with("wait", json!({"extra_vars": {"word": "."}, "labels": [label]}));
    let job = server.ends(ended, "successful");
    let running = server.launch_with("wait", wait_for("later", "one"));
    server.await_output(running, "said later");
    let backup = ["store", "backup", "copy.db", "--state-dir", "state"];
    folder.rackwright(&backup).succeeds().says("Saved 2 job(s)");
    folder.rackwright(&backup).exits(1).says("copy.db");
    folder.write("project/later", "");
    server.ends(running, "successful");

    let elsewhere = project();
    let other = Served::start(&elsewhere, &["--project", "project"]);
    let copy = folder.path("copy.db").display().to_string();
    let restore = |file: &str| elsewhere.rackwright(&["store", "restore", file, "--state-dir", "state"]);
    restore("project/wait.yml").exits(1).says("no job store");
    restore(&copy).succeeds().says("Restored 2 job(s)");
    restore(&copy).succeeds().says("Restored 0 job(s)");
    assert_eq!(other.job(ended), job);
    assert_eq!(other.stdout(ended), server.stdout(ended));
    assert_eq!(other.labelled("kept"), [ended]);
    other.ends(running, "error");
    assert!(other.launch_with("wait", wait_for(".", "one")) > running);
}

/// How many bytes the process has read so far, from files and sockets.
fn bytes_read_by(server: &Served) -> u64 {
    let counts = std::fs::read_to_string(format!("/proc/{}/io", server.process.id())).unwrap();
    counts.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
fn ten_lines_of_a_long_log_cost_ten_lines() {
    let folder = Folder::new();
    folder.playbook("- {debug: {msg: \"{{ 'word ' * 400 }}\"}, loop: '{{ range(2000) | list }}'}");
    let mut server = Served::start(&folder, &["--project", "."]);
    let id = server.launch_with("play", json!({}));
    server.ends(id, "successful");
    let whole = server.stdout(id);
    assert!(whole.len() > 4_000_000);
    // So that nothing is in SQLite's cache.
    server.restart();

    let before = bytes_read_by(&server);
    let part = server.call("GET", &format!("jobs/{id}/stdout/?start_line=3000&end_line=3010"), Value::Null).text;
    let read = bytes_read_by(&server) - before;
    assert_eq!(part.lines().collect::<Vec<_>>(), whole.lines().skip(3000).take(10).collect::<Vec<_>>());
    assert!(read < 200_000, "{read} bytes");
}
