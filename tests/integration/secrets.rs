//! Secrets reach no output, plan or stored job.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde_json::{Value, json};

use crate::support::cases::{Case, each_case};
use crate::support::operator::{Served, stored_by_server};
use crate::support::parallel::in_background;
use crate::support::site::{Parts, Site};
use crate::support::{Folder, Ran, project};

#[test]
fn a_secret_stays_hidden_through_templates_filters_commands_and_diffs() {
    let mut folder = Folder::new();
    folder.set("SERVICE_TOKEN", "token-from-the-environment");
    let tasks = r#"
        - debug: {msg: "Bearer {{ db_password }} for {{ lookup('env', 'SERVICE_TOKEN') }}, and the rest"}
        - debug:
            msg: "{{ [db_password | b64encode, db_password | upper, db_password[2:], {'a': db_password} | to_json,
                      pin_password ~ '!'] }}"
        - {shell: "echo {{ db_password }} >&2; exit 1", register: leaked, ignore_errors: true}
        - debug: {var: leaked}
        - copy: {content: "user: me\npassword: {{ db_password }}\n", dest: conf}
        - {uri: {url: "http://me:{{ db_password }}@127.0.0.1:1/", password: written-in-the-task}, ignore_errors: true}
        - {debug: {msg: "{{ item }}"}, loop: ["{{ db_password }}"]}
    "#;
    for format in ["--diff", "--json-events"] {
        let mut ran = folder
            .run_tasks(tasks, &["-vvv", format, "-e", "db_password=correct-horse pin_password=7Q"])
            .succeeds()
            .says("Bearer ******** for ********, and the rest");
        let encoded = STANDARD.encode("correct-horse");
        for secret in ["rrect-horse", "CORRECT-HORSE", &encoded, "token-from-the", "7Q!", "written-in-the-task"] {
            ran = ran.never_says(secret);
        }
    }
    assert_eq!(folder.read("conf"), "user: me\npassword: correct-horse\n");
}

#[test]
fn the_arguments_of_a_registered_loop_are_printed_only_when_asked_for_and_without_secrets() {
    let folder = Folder::new();
    let looped = r#"
        - uri: {url: "http://127.0.0.1:1/", method: POST, body: private-body, url_password: written-in-the-task}
          loop: [1]
          register: sent
          ignore_errors: true"#;
    let shown = format!("{looped}\n        - debug: {{var: sent}}");
    for format in ["--diff", "--json-events"] {
        folder.run_tasks(looped, &["-vvv", format]).succeeds().never_says("module_args");
        folder.run_tasks(&shown, &[format]).succeeds().says("module_args").never_says(r#"written-in-the-task""#);
    }
}

#[test]
fn secrets_of_everyday_names_and_shapes_are_hidden_in_a_run_and_in_a_served_job() {
    let given = json!({
        "db_password": 739_184_265, "admin_pwd": "/first-test-only", "db_secret": "second-test-only",
        "dsn": "postgres://app:third-test-only@db.example.com/app", "nested": {"pinPassword": 8_642_097},
        "lines": ["DB_PASSWORD=fifth-test-only", "host=a;password=sixth-test-only", "oci://image:v1@sha256:ab"],
        "env": [{"name": "DB_PASSWORD", "value": "fourth-test-only"}, {"name": "COLOUR", "value": "plain-blue"}],
    });
    let folder = Folder::new();
    let tasks = r#"
        - debug:
            msg: "{{ [db_password, db_password ~ '!', admin_pwd, db_secret, dsn, nested, lines, env, env[0].value] }}"
        - {command: "echo {{ db_password }} {{ dsn }}"}
        - assert: {that: db_password + 1 > db_password}
    "#;
    let mut seen = folder
        .run_tasks(tasks, &["-vvv", "-e", &given.to_string()])
        .succeeds()
        .says("plain-blue")
        .says("image:v1@")
        .output;
    let server = Served::start(&folder, &["--project", "."]);
    let id = server.launch_with("play", json!({"extra_vars": given}));
    seen += &[server.ends(id, "successful").to_string(), server.stdout(id), stored_by_server(&folder)].concat();
    for secret in ["739184265", "8642097", "-test-only"] {
        assert_eq!(seen.lines().find(|line| line.contains(secret)), None);
    }
}

#[test]
fn a_document_with_a_secret_shows_its_other_fields() {
    let tasks = r#"
        - debug:
            msg: "{{ ('{name: the-clusters-long-name, key: ' ~ (db_password | b64encode) ~ '}') | from_yaml }}"
    "#;
    Folder::new()
        .run_tasks(tasks, &["-e", "db_password=correct-horse"])
        .succeeds()
        .says("the-clusters-long-name")
        .never_says(&STANDARD_NO_PAD.encode("correct-horse"));
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    Ran::of(&mut site.step("plan", "hosted_cluster", &[]))
        .succeeds()
        .says("spec.platform.type: Agent")
        .says("data..dockerconfigjson: ********");
}

#[test]
fn vault_content_is_hidden_and_needs_its_password() {
    let folder = Folder::new();
    let case = project("tests/conformance/cases/vault-file-and-inline");
    let secrets = case.join("secrets.yml").display().to_string();
    let password = case.join("dummy-password.txt").display().to_string();
    let run =
        |more: &[&str]| folder.run_tasks("- debug: {var: bmc}", &[&["-e", &format!("@{secrets}")], more].concat());
    run(&["--vault-id", &format!("lab@{password}")]).succeeds().says("623").never_says("admin");
    run(&[]).exits(4).says("--vault-password-file");
    run(&["--vault-password-file", &folder.write("wrong", "wrong\r\n")])
        .exits(4)
        .says("no vault password that was given");
}

#[test]
fn no_log_hides_the_result_but_not_its_status() {
    Folder::new()
        .run_tasks("- {shell: echo private; exit 7, no_log: true}", &["-vvv"])
        .exits(2)
        .says("\"rc\": 7")
        .never_says("private");
}

#[test]
fn a_failed_no_log_request_still_gives_its_method_route_and_status() {
    let site = Site::new(Parts::Simulated);
    let request = r#"
        - uri:
            url: "{{ lookup('env', 'NETRIS_CONTROLLER_URL') }}/api/v2/nat?key=private"
            method: POST
            body: private
          no_log: true
    "#;
    site.folder.run_tasks(request, &[]).exits(2).says("POST /api/v2/nat: 401 Unauthorized").never_says("private");
    let object =
        "- {k8s: {kind: Secret, name: s, namespace: nowhere, definition: {stringData: {a: private}}}, no_log: true}";
    site.folder
        .run_tasks(object, &[])
        .exits(2)
        .says("POST /api/v1/namespaces/nowhere/secrets: 404 Not Found")
        .never_says("private");
}

/// The secret, and its Base64 wherever in a text it may start.
fn forms(secret: &str) -> Vec<String> {
    let encoded =
        (0..3).map(|skip| STANDARD_NO_PAD.encode(&secret.as_bytes()[skip..skip + (secret.len() - skip) / 3 * 3]));
    encoded.chain([secret.to_owned()]).collect()
}

/// Puts secrets where the order's readers do not expect them.
fn plant_secrets_in_order(site: &Site) {
    let applied = json!({"spec": {"pullSecret": site.order()["spec"]["pullSecret"]}}).to_string();
    let parameters = json!({"admin_password": "parameter-test-only"}).to_string();
    let patch = json!({
        "metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": applied}},
        "spec": {"templateParameters": parameters},
    });
    site.hub.patch(&site.resource_path("cluster"), patch);
}

/// All that a step shows as a plan, a check, a run, and a served job of each type.
fn shown_by(site: &Site, server: &Served, step: &str, is_forbidden: bool) -> String {
    let effect = if is_forbidden { json!({"status": 403}) } else { Value::Null };
    site.lab("PUT", "fault", json!({"effect": effect, "writes_only": true, "times": u32::MAX}));
    let ran = |verb: &str, more: &[&str]| Ran::of(&mut site.step(verb, step, more));
    let mut shown = ran("plan", &["-vvv", "--out", "saved.json"]).succeeds().output;
    shown += &site.folder.read("saved.json");
    // With `--check`, a task may fail for lack of what an earlier one would have made.
    let checked = ran("run", &["-vvv", "--check", "--json-events"]);
    assert!([0, 2].contains(&checked.code), "{}", checked.output);
    shown += &checked.output;
    shown += &ran("run", &["-vvv", "--diff"]).exits(if is_forbidden { 2 } else { 0 }).output;
    for (job_type, status) in [("check", "successful"), ("run", if is_forbidden { "failed" } else { "successful" })] {
        if let Some(id) = server.launch_step(site, step, job_type) {
            shown += &server.ends(id, status).to_string();
        }
    }
    shown
}

/// The hub's, and those of the guests that exist now.
fn cluster_tokens(site: &Site) -> Vec<String> {
    let mut kubeconfigs = vec![site.folder.read(site.folder.setting("KUBECONFIG"))];
    for secret in site.hub.list("/api/v1/secrets") {
        if let Some(encoded) = secret["data"]["kubeconfig"].as_str() {
            kubeconfigs.push(String::from_utf8(STANDARD.decode(encoded).unwrap()).unwrap());
        }
    }
    let token = |kubeconfig: &String| kubeconfig.split("token: ").nth(1).unwrap().lines().next().unwrap().to_owned();
    kubeconfigs.iter().map(token).collect()
}

fn shows_and_stores_no_secret(case: &Case) {
    let site = case.site(Parts::Simulated);
    plant_secrets_in_order(&site);
    let server = Served::start(&site.folder, &[]);
    let known =
        ["bGFiOm9ubHktcHVsbC1zZWNyZXQ", "parameter-test-only", "lab-only-image-key", "lab-token-", "connect.sid="];
    let mut secrets = Vec::from(known.map(String::from));
    for name in ["NETRIS_PASSWORD", "DNS_TSIG_SECRET", "NVIDIA_BMM_CLIENT_SECRET"] {
        secrets.push(site.folder.setting(name).to_owned());
    }
    let mut seen = String::new();
    for step in [case.make, case.remove] {
        for is_forbidden in [true, false] {
            seen += &shown_by(&site, &server, step, is_forbidden);
            secrets.extend(cluster_tokens(&site));
        }
    }
    seen += &stored_by_server(&site.folder);
    for form in secrets.iter().flat_map(|secret| forms(secret)) {
        let with_context = |at: usize| &seen[seen.floor_char_boundary(at.saturating_sub(200))..at + form.len()];
        assert_eq!(seen.find(&form).map(with_context), None);
    }
}

#[test]
fn no_role_shows_or_stores_a_secret_as_a_run_a_plan_or_a_served_job() {
    in_background(|| each_case(shows_and_stores_no_secret));
}
