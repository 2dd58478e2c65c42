//! Many hosts, many jobs and long runs.

use serde_json::json;

use crate::support::host::Host;
use crate::support::operator::Served;
use crate::support::parallel::await_room_for_a_crowd;
use crate::support::shared_pool::{external_ip_job, shared_pool};
use crate::support::site::Parts;
use crate::support::{BINARY, Folder, Ran};

#[test]
fn more_hosts_than_open_files_are_reached_and_most_stay_connected() {
    const HOSTS: usize = 70;
    let client = Folder::new();
    let host = Host::start(&client);
    // Each has settings of its own, so that they share no connection.
    let line = |number| format!("h{number} {} ansible_timeout={}\n", host.variables("core"), 100 + number);
    client.write("hosts", (0..HOSTS).map(line).collect::<String>());
    let playbook = client.playbook_on("all", "[{raw: 'true'}, {raw: 'true'}]");
    let words = ["--nofile=64", BINARY, "run", playbook, "-i", "hosts", "--private-key", "id", "-f", "4"];
    let ran = Ran::of(&mut client.command("prlimit", &words)).succeeds();
    assert_eq!(ran.stdout.matches("ok=2 ").count(), HOSTS);
    let logins = host.logins();
    assert!(logins > HOSTS && logins < 2 * HOSTS - 20, "{logins}");
}

#[test]
fn a_servers_jobs_claim_from_one_pool_without_conflicts() {
    const JOBS: usize = 20;
    let site = shared_pool(Parts::Simulated, "203.0.113.0/27", false);
    let _room = await_room_for_a_crowd();
    let server = Served::start(&site.folder, &[]);
    let launch = |number| {
        external_ip_job(&site, number);
        let name = format!("{}{number}", site.attachment);
        let is_it = |object: &&serde_json::Value| object["kind"] == "ExternalIP" && object["metadata"]["name"] == name;
        site.state()["hub"].as_array().unwrap().iter().find(is_it).unwrap().clone()
    };
    let resources: Vec<_> = (0..JOBS).map(launch).collect();
    let jobs: Vec<_> = resources.iter().map(|resource| server.launch("osac-create-external-ip", resource)).collect();
    for job in jobs {
        assert_eq!(server.ends(job, "successful")["failed"], json!(false));
    }
    assert_eq!(site.claims().len(), JOBS);
    let conflicts = site.requests().iter().filter(|request| request.ends_with(" 409")).count();
    assert!(conflicts < JOBS, "{conflicts}");
}

#[test]
fn a_long_run_shows_its_progress_on_a_terminal_only() {
    let folder = Folder::new();
    folder.write("hosts", "quick seconds=0\nslow seconds=4\n[all:vars]\nansible_connection=local");
    let playbook = folder.playbook_on("all", "- {name: Take a while, command: 'sleep {{ seconds }}'}");
    let line = format!("TERM=xterm {BINARY} run {playbook} -i hosts");
    let on_terminal = Ran::of(&mut folder.command("script", &["-qec", &line, "/dev/null"])).succeeds();
    let (_, after) = on_terminal.stdout.rsplit_once("1/2 hosts] Take a while").expect(&on_terminal.stdout);
    assert!(after.starts_with("\x1b[?7h\r\x1b[K"), "the line is not erased: {after:?}");
    Ran::of(&mut folder.command("sh", &["-c", &line])).succeeds().never_says("hosts]");
}
