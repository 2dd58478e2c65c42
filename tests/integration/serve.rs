//! The job API, with jobs as local processes.

use serde_json::{Value, json};

use crate::support::host::sh;
use crate::support::operator::{Served, TOKEN, stored_by_server};
use crate::support::process::{Server, await_port, eventually, free_port, program};
use crate::support::site::{Parts, Site};
use crate::support::{BINARY, Folder, Ran, http};

const PULL_SECRET: &str = "bGFiOm9ubHktcHVsbC1zZWNyZXQ";

/// A project whose playbook `wait` says a word, and ends when the file of that name exists.
fn project() -> Folder {
    let folder = Folder::new();
    let tasks =
        r#"[{debug: {msg: "said {{ word }}"}}, {wait_for: {path: "{{ word }}", sleep: 0}}, {debug: {msg: the end}}]"#;
    folder.write("project/wait.yml", format!("- {{hosts: localhost, gather_facts: false, tasks: {tasks}}}"));
    let tasks = r#"[{debug: {msg: "{{ text }} {{ awx_job_id }} {{ lookup('env', 'GREETING') }} {{ lookup('env', 'RACKWRIGHT_TOKEN') }}."}}, {fail: {msg: "no {{ admin_password }}"}, when: admin_password is defined}]"#;
    folder.write(
        "project/playbook_osac_create_subnet.yml",
        format!("- {{hosts: localhost, gather_facts: false, tasks: {tasks}}}"),
    );
    folder
}

fn wait_for(word: &str, resource: &str) -> Value {
    json!({"extra_vars": {"word": word, "osac_job_vars": {"resource": {"kind": "Subnet", "metadata": {"namespace": "a", "name": resource}}}}})
}

fn children_of(server: &Served) -> Vec<String> {
    let tasks = std::fs::read_dir(format!("/proc/{}/task", server.process.id())).unwrap().flatten();
    tasks
        .flat_map(|task| {
            std::fs::read_to_string(task.path().join("children"))
                .unwrap_or_default()
                .split_whitespace()
                .map(str::to_owned)
                .collect::<Vec<_>>()
        })
        .collect()
}

#[test]
fn the_operator_creates_cancels_and_deletes_through_a_crash() {
    let site = Site::empty(Parts::Real, "netris", |_, _| {});
    let mut server = Served::start(&site.folder, &[]);
    let (create, delete, order) = ("osac-create-hosted-cluster", "osac-delete-hosted-cluster", site.order());
    let lease =
        || site.hub.get(&format!("/apis/coordination.k8s.io/v1/namespaces/osac/leases/cluster-{}-lock", site.cluster));
    assert_eq!(server.get("job_templates/?name=osac-create-nothing")["count"], 0);
    assert_eq!(server.get("workflow_job_templates/?name=osac-create-nothing")["results"], json!([]));
    assert_eq!([server.call("POST", "job_templates/7/launch/", json!({})).status, server.cancel(7)], [404, 404]);

    let canceled = site.hang_at("GET /api/v2/server-cluster/", || server.launch(create, &order));
    assert_eq!(lease()["metadata"]["labels"]["osac.openshift.io/aap-job-id"], format!("job-{canceled}"));
    assert_eq!(
        (server.get(&format!("jobs/{canceled}/cancel/")), server.cancel(canceled)),
        (json!({"can_cancel": true}), 202)
    );
    server.ends(canceled, "canceled");
    assert_eq!((lease(), server.cancel(canceled), children_of(&server).len()), (Value::Null, 405, 0));

    // Its process is in the middle of a write, and so will not stop by itself.
    let (interrupted, template) =
        (site.hang_at("POST /api/v2/nat", || server.launch(create, &order)), server.template(create));
    let (queued, process) = (server.launch(create, &order), children_of(&server).pop().unwrap());
    server.restart();
    assert!(server.ends(interrupted, "error")["result_traceback"].as_str().unwrap().contains("the server stopped"));
    assert!(std::fs::read_to_string(format!("/proc/{process}/stat")).ok().is_none_or(|stat| stat.contains(") Z ")));
    server.ends(queued, "error");
    assert_eq!((server.template(create), &server.job(canceled)["status"]), (template, &json!("canceled")));

    let (made, duplicate) = (server.launch(create, &order), server.launch(create, &order));
    assert!(made > queued && server.ends(made, "successful")["artifacts"]["ready_nodes"] == 2);
    assert!(
        server.ends(duplicate, "successful")["started"].as_str() >= server.job(made)["finished"].as_str()
            && server.stdout(duplicate).contains("changed=0")
    );
    assert_eq!(site.vips(), json!(["10.20.0.15", "192.168.101.28"]));

    let plan = server.launch_step(&site, "-cluster", "check").unwrap();
    server.ends(plan, "successful");
    assert!(server.stdout(plan).contains("- NAT rule") && site.rules().len() == 4);
    server.ends(server.launch(delete, &site.order()), "successful");
    assert_eq!((site.rules().len(), site.claims().len()), (0, 0));
    assert!(
        !stored_by_server(&site.folder).contains(PULL_SECRET) && !server.get("jobs/").to_string().contains(PULL_SECRET)
    );
}

#[test]
fn one_resources_jobs_run_in_order_and_others_side_by_side_up_to_the_limits() {
    let folder = project();
    let mut server = Served::start(&folder, &["--project", "project", "--max-jobs", "2", "--max-queue", "3"]);
    let jobs = [("a", "one"), ("b", "one"), ("c", "two"), ("d", "three"), ("e", "four")]
        .map(|(word, resource)| server.launch_with("wait", wait_for(word, resource)));
    let statuses = |server: &Served| jobs.map(|id| server.job(id)["status"].as_str().unwrap().to_owned()).join(" ");
    [0, 2].iter().for_each(|at| server.await_output(jobs[*at], "said"));
    assert_eq!(
        (statuses(&server), server.try_launch("wait", wait_for("f", "five")).status),
        ("running pending running pending pending".into(), 429)
    );
    assert_eq!(server.cancel(jobs[3]), 202);
    folder.write("project/a", "");
    server.await_output(jobs[1], "said b");
    assert_eq!(statuses(&server), "successful running running canceled pending");
    let metrics = http::send("GET", &format!("{}/metrics", server.url), &[], String::new()).text;
    assert!(metrics.contains("rackwright_jobs{status=\"running\"} 2"), "{metrics}");

    // A job that waits, and has no secret, survives.
    server.restart();
    server.await_output(jobs[4], "said e");
    server.terminate();
    eventually("the drain", || {
        (http::send("GET", &format!("{}/readyz", server.url), &[], String::new()).status == 503).then_some(())
    });
    assert_eq!(server.try_launch("wait", wait_for("f", "five")).status, 503);
    folder.write("project/e", "");
    assert!(server.process.wait().unwrap().success());
    server.restart();
    assert_eq!(statuses(&server), "successful error error canceled successful");
    let listed = server.get("jobs/?status__in=error,canceled&order_by=-id&page_size=2");
    assert_eq!((&listed["count"], &listed["results"][0]["id"]), (&json!(3), &json!(jobs[3])));
    assert_eq!(
        server.get(listed["next"].as_str().unwrap().trim_start_matches("/api/controller/v2/"))["results"][0]["id"],
        jobs[1]
    );
    assert_eq!(server.call("GET", "jobs/?order_by=1;drop", Value::Null).status, 400);
}

#[test]
fn a_drain_ends_at_its_deadline_and_old_jobs_go_without_giving_up_their_ids() {
    let folder = project();
    let mut server = Served::start(&folder, &["--project", "project", "--drain-seconds", "0"]);
    let id = server.launch_with("wait", wait_for("never", "one"));
    server.await_output(id, "said");
    server.terminate();
    server.process.wait().unwrap();
    server.restart();
    server.ends(id, "error");
    drop(server);
    let server = Served::start(&folder, &["--project", "project", "--retention-days", "0.000000001"]);
    assert_eq!(
        (
            server.call("GET", &format!("jobs/{id}/"), Value::Null).status,
            server.launch_with("wait", wait_for(".", "one"))
        ),
        (404, id + 1)
    );
}

#[test]
fn the_settings_choose_each_templates_runner_and_variables_stay_text() {
    let folder = project();
    let templates = json!({
        "osac-create-subnet": {"runner": "project", "environment": {"GREETING": "hello"}},
        "by-ansible": {"runner": "ansible", "playbook": "playbook_osac_create_subnet.yml", "environment": {"GREETING": "hello", "LC_ALL": "C.UTF-8"}},
    });
    let server = Served::start(
        &folder,
        &[
            "--project",
            "project",
            "--settings",
            &folder.write("settings.yml", format!("\u{feff}version: 1\r\ntemplates: {templates}\r\n")),
        ],
    );
    for template in ["osac-create-subnet", "by-ansible"] {
        let id = server.launch_with(template, json!({"extra_vars": {"text": "{{ lookup('pipe', 'touch templated') }}", "other": ["é\u{1F600}\n\"", {"a": 1.5}, null]}}));
        server.ends(id, "successful");
        assert!(
            server.stdout(id).contains(&format!("{{{{ lookup('pipe', 'touch templated') }}}} {id} hello .")),
            "{}",
            server.stdout(id)
        );
        let id = server.launch_with(template, json!({"extra_vars": "text: a\nadmin_password: hunter2-hunter2"}));
        let cause = server.ends(id, "failed")["result_traceback"].as_str().unwrap().to_owned();
        assert!(cause.contains("fail") && cause.contains("no ********") && !cause.contains('\n'), "{cause}");
    }
    assert!(!folder.path("project/templated").exists() && !stored_by_server(&folder).contains("hunter2"));
    assert_eq!(
        server.get("job_templates/?name=osac-delete-subnet")["results"][0]["playbook"],
        "rackwright.osac.subnet"
    );
}

#[test]
fn a_launch_that_no_built_in_role_covers_goes_to_the_projects_playbook() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let play = "- {hosts: localhost, gather_facts: false, tasks: [{debug: {msg: the project ran}}]}";
    for template in ["subnet", "security_group", "hosted_cluster"] {
        site.folder.write(&format!("project/playbook_osac_create_{template}.yml"), play);
    }
    site.run_all(&["virtual_network"]);
    let server = Served::start(&site.folder, &["--project", "project"]);
    let by_project = |template: &str, resource: &Value| {
        let id = server.launch(template, resource);
        server.ends(id, "successful");
        server.stdout(id).contains("the project ran")
    };
    let with_strategy = |role: &str, strategy: &str| {
        let mut resource = site.hub.get(&site.resource_path(role));
        resource["metadata"]["annotations"]["osac.openshift.io/implementation-strategy"] = json!(strategy);
        resource
    };
    assert!(!by_project("osac-create-subnet", &with_strategy("subnet", "netris")));
    assert!(by_project("osac-create-subnet", &with_strategy("subnet", "cudn_net")));
    assert!(by_project("osac-create-security-group", &with_strategy("security_group", "network_policy")));
    let mut order = site.order();
    let variables = json!({"network_steps_collection": "agentless_net.steps", "osac_job_vars": {"resource": order}});
    server.await_output(
        server.launch_with("osac-create-hosted-cluster", json!({"extra_vars": variables})),
        "the project ran",
    );
    order["spec"]["templateID"] = json!("osac.templates.ocp_virt");
    assert!(by_project("osac-create-hosted-cluster", &order));
}

#[test]
fn a_local_job_gets_only_its_groups_environment_and_leaves_no_lease() {
    let mut site = Site::new(Parts::Simulated);
    let lease = r#"{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: osac, name: left, labels: {osac.openshift.io/aap-job-id: "job-{{ awx_job_id }}"}}}"#;
    let tasks =
        format!("- k8s: {{definition: {lease}}}\n- {{command: env, register: out}}\n- debug: {{var: out.stdout}}");
    site.folder.playbook(&tasks);
    site.folder.set("POD_NAMESPACE", "osac");
    site.folder.set("RACKWRIGHT_GROUP_OWN_COLOUR", "plain-blue");
    site.folder.set("RACKWRIGHT_GROUP_OTHER_SHAPE", "plain-round");
    let settings =
        site.folder.write("settings", "groups: [{name: own, templates: ['pl*']}, {name: other, templates: ['*']}]");
    let server = Served::start(&site.folder, &["--project", ".", "--settings", &settings]);
    let id = server.launch_with("play", json!({}));
    server.ends(id, "successful");
    let output = server.stdout(id);
    assert!(
        output.contains("COLOUR=plain-blue") && !output.contains("_COLOUR") && !output.contains("plain-round"),
        "{output}"
    );
    assert!(site.hub.list("/apis/coordination.k8s.io/v1/namespaces/osac/leases").is_empty());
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
    let tasks = "- wait_for: {path: go, sleep: 0}\n- {debug: {}, loop: [1, 2, 3]}\n- file: {path: done, state: touch}";
    folder.playbook(tasks);
    let server = Served::start(&folder, &["--project", "."]);
    let readiness = || http::send("GET", &format!("{}/readyz", server.url), &[], String::new()).status;
    let id = server.launch_with("play", json!({}));
    server.await_output(id, "wait_for");
    std::fs::write(folder.path("state/filler"), vec![0; 2 << 20]).unwrap_err();
    folder.write("go", "");
    eventually("the job's last task", || folder.path("done").exists().then_some(()));
    eventually("the server to notice", || (readiness() == 503).then_some(()));
    std::fs::remove_file(folder.path("state/filler")).unwrap();
    server.ends(id, "successful");
    assert_eq!((server.stdout(id).matches("Hello world!").count(), readiness()), (3, 200));
}

#[test]
fn it_is_safe_to_expose() {
    let folder = project();
    let refuses = |more: &[&str], words: &str| {
        Ran::of(
            folder.command(BINARY, &[&["serve", "--state-dir", "state"], more].concat()).env("RACKWRIGHT_TOKEN", TOKEN),
        )
        .exits(1)
        .says(words)
    };
    folder.rackwright(&["serve", "--state-dir", "state"]).exits(1).says("set RACKWRIGHT_TOKEN");
    refuses(
        &["--settings", &folder.write("a.yml", "templates: {osac-create-subnt: {}}")],
        "Did you mean `osac-create-subnet`?",
    );
    refuses(&["--settings", &folder.write("a.yml", "version: 2\nnew: 1")], "has version 2");
    refuses(&["--tls-cert", "a.yml", "--tls-key", "a.yml"], "for TLS");
    sh(&format!(
        "cd {}; openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert",
        folder.path("").display()
    ));
    let server = Served::start(&folder, &["--tls-cert", "cert", "--tls-key", "key"]);
    refuses(&[], "another server is using it");

    let _silent_client = std::net::TcpStream::connect(server.url.trim_start_matches("https://")).unwrap();
    let status = |path: &str, authorization: &str| {
        http::send("GET", &format!("{}{path}", server.url), &[("authorization", authorization)], String::new()).status
    };
    for path in ["/api/v2/jobs/", "/api/controller/v2/job_templates/", "/api/v2/jobs/1/stdout/", "/", "/jobs/1"] {
        assert_eq!(
            ["", "Bearer ", "Bearer operator-test-onl", TOKEN].map(|given| status(path, given)),
            [401; 4],
            "{path}"
        );
    }
    assert_eq!(["/api/v2/ping/", "/api/", "/healthz"].map(|path| status(path, "")), [200; 3]);
    assert_eq!(status("/api/v2/jobs/", &format!("Bearer {TOKEN}")), 200);
    let bodies = [
        json!({"extra_vars": {"a": "b".repeat(1 << 20)}}),
        json!([]),
        json!({"extra_vars": [1]}),
        json!({"job_type": "scan"}),
        json!({"limit": "a"}),
    ];
    assert_eq!(bodies.map(|body| server.try_launch("osac-create-subnet", body).status), [413, 400, 400, 400, 400]);
    assert_eq!(server.get("jobs/")["count"], 0);
    let launched = server.try_launch("osac-create-subnet", json!({}));
    assert_eq!(
        (launched.status, launched.headers["location"].to_str().unwrap()),
        (201, &*format!("/api/controller/v2/jobs/{}/", launched.json()["job"]))
    );

    drop(server);
    rusqlite::Connection::open(folder.path("state/jobs.db")).unwrap().execute_batch("PRAGMA user_version = 2").unwrap();
    refuses(&[], "has version 2");
}

#[test]
fn the_awx_command_lists_launches_monitors_and_prints() {
    let mut folder = project();
    let server = Served::start(&folder, &["--project", "project"]);
    folder.set("CONTROLLER_HOST", &server.url);
    folder.set("CONTROLLER_OAUTH_TOKEN", TOKEN);
    let awx = |words: &[&str]| Ran::of(&mut folder.command(program("awx"), words));
    assert_eq!(awx(&["job_templates", "list", "--all"]).succeeds().json()["results"].as_array().unwrap().len(), 23);
    awx(&["job_templates", "launch", "wait", "--monitor", "--interval", "1", "--extra_vars", "{\"word\": \".\"}"])
        .succeeds()
        .says("said .")
        .says("PLAY RECAP");
    let id = awx(&["jobs", "list", "--status", "successful"]).succeeds().json()["results"][0]["id"].to_string();
    awx(&["jobs", "stdout", &id]).succeeds().says("the end");
    awx(&["ping"]).succeeds().says("rackwright");
}

#[test]
fn the_page_shows_the_list_a_live_log_and_a_plan_as_text() {
    let (folder, port) = (project(), free_port());
    let server = Served::start(&folder, &["--project", "project"]);
    let _driver = Server::start(&["chromedriver", &format!("--port={port}")], &folder.path("driver.log"));
    await_port(port);
    let quiet = [
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
    ];
    let mut flags: Vec<_> = quiet
        .into_iter()
        .chain(nix::unistd::geteuid().is_root().then_some("no-sandbox"))
        .map(|flag| format!("--{flag}"))
        .collect();
    flags.extend([
        format!("--user-data-dir={}", folder.path("profile").display()),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into(),
    ]);
    let drive = |method: &str, path: &str, body: Value| {
        http::send(method, &format!("http://127.0.0.1:{port}/session{path}"), &[], body.to_string()).json()["value"]
            .clone()
    };
    let session = drive(
        "POST",
        "",
        json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"binary": program("chromium"), "args": flags}}}}),
    );
    let session = format!("/{}", session["sessionId"].as_str().unwrap());
    let browse = std::panic::AssertUnwindSafe(|| {
        let script =
            |script: &str| drive("POST", &format!("{session}/execute/sync"), json!({"script": script, "args": []}));
        let shows = |words: &str| {
            eventually(words, || {
                script("return document.body.innerText").as_str().unwrap().contains(words).then_some(())
            })
        };
        let markup = "<img src=x onerror=document.title=1>";
        drive("POST", &format!("{session}/url"), json!({"url": server.url.replace("//", &format!("//me:{TOKEN}@"))}));
        shows("No jobs yet");
        server.launch_with("wait", wait_for(markup, markup));
        shows(&format!("subnet/a/{markup}"));
        script("document.querySelector('td a').click()");
        shows(&format!("said {markup}"));
        folder.write(&format!("project/{markup}"), "");
        shows("PLAY RECAP");
        shows("successful");
        assert_eq!(script("return document.images.length"), 0);
        let plan = server.launch_with("wait", json!({"job_type": "check", "extra_vars": {"word": "later"}}));
        drive("POST", &format!("{session}/url"), json!({"url": format!("{}/jobs/{plan}", server.url)}));
        shows("The run will also wait for");
    });
    let outcome = std::panic::catch_unwind(browse);
    drive("DELETE", &session, json!({}));
    outcome.unwrap();
}

#[test]
fn two_hundred_attach_jobs_at_once_all_succeed_in_little_memory() {
    let site = Site::described(Parts::Simulated, |site, _| {
        site["netris"]["subnets"][0]["prefix"] = json!("203.0.113.0/24");
        site["hub"].as_array_mut().unwrap().extend((10..210).map(|number| {
            let metadata = json!({"namespace": "osac", "name": format!("ip-{number}"), "annotations": {"osac.openshift.io/allocated-address": format!("203.0.113.{number}")}});
            json!({"apiVersion": "osac.openshift.io/v1alpha1", "kind": "ExternalIP", "metadata": metadata})
        }));
    });
    let (server, attachment) = (Served::start(&site.folder, &[]), site.hub.get(&site.resource_path("attach")));
    let launch = |number: u32| {
        let mut own = attachment.clone();
        own["metadata"]["name"] = json!(format!("shop-{number}"));
        own["metadata"]["annotations"]["osac.openshift.io/externalip-name"] = json!(format!("ip-{number}"));
        server.launch("osac-attach-external-ip", &own)
    };
    let mut jobs: Vec<_> = std::thread::scope(|scope| {
        (10..210)
            .map(|number| scope.spawn(move || launch(number)))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    jobs.sort();
    jobs.iter().for_each(|id| drop(server.ends(*id, "successful")));
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let peak_kb: u32 = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(site.rules().len() == 200 && peak_kb < 100_000, "{peak_kb} kB");
}
