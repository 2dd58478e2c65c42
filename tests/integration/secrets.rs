use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::{Value, json};

use crate::support::cases::each_case;
use crate::support::operator::{Served, stored_by_server};
use crate::support::site::{Parts, Site};
use crate::support::{Folder, Ran, project};

#[test]
fn a_secret_stays_hidden_through_templates_filters_commands_and_diffs() {
    let mut folder = Folder::new();
    folder.set("SERVICE_TOKEN", "token-from-the-environment");
    let tasks = r#"
        - debug: {msg: "Bearer {{ db_password }} for {{ lookup('env', 'SERVICE_TOKEN') }}, and the rest"}
        - debug: {msg: "{{ [db_password | b64encode, db_password | upper, db_password[2:], {'a': db_password} | to_json, pin_password ~ '!'] }}"}
        - {shell: "echo {{ db_password }} >&2; exit 1", register: leaked, ignore_errors: true}
        - debug: {var: leaked}
        - copy: {content: "user: me\npassword: {{ db_password }}\n", dest: conf}
        - {uri: {url: "http://me:{{ db_password }}@127.0.0.1:1/", password: written-in-the-task}, ignore_errors: true}
        - {debug: {msg: "{{ item }}"}, loop: ["{{ db_password }}"]}
    "#;
    for format in ["--diff", "--json-events"] {
        let ran = folder
            .run_tasks(tasks, &["-vvv", format, "-e", "db_password=correct-horse pin_password=7Q"])
            .succeeds()
            .says("Bearer ******** for ********, and the rest");
        let encoded = base64::engine::general_purpose::STANDARD.encode("correct-horse");
        ["rrect-horse", "CORRECT-HORSE", &encoded, "token-from-the", "7Q!", "written-in-the-task"]
            .iter()
            .fold(ran, |ran, secret| ran.never_says(secret));
    }
    assert_eq!(folder.read("conf"), "user: me\npassword: correct-horse\n");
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
        - debug: {msg: "{{ [db_password, db_password ~ '!', admin_pwd, db_secret, dsn, nested, lines, env, env[0].value] }}"}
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
    let tasks = r#"- debug: {msg: "{{ ('{name: the-clusters-long-name, key: ' ~ (db_password | b64encode) ~ '}') | from_yaml }}"}"#;
    Folder::new()
        .run_tasks(tasks, &["-e", "db_password=correct-horse"])
        .says("the-clusters-long-name")
        .never_says(&STANDARD_NO_PAD.encode("correct-horse"));
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    Ran::of(&mut site.step("plan", "hosted_cluster", &[]))
        .says("spec.platform.type: Agent")
        .says("data..dockerconfigjson: ********");
}

#[test]
fn vault_content_is_hidden_and_needs_its_password() {
    let (folder, case) = (Folder::new(), project("tests/conformance/cases/vault-file-and-inline"));
    let [secrets, password] = ["secrets.yml", "dummy-password.txt"].map(|name| case.join(name).display().to_string());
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
    let request = r#"- {uri: {url: "{{ lookup('env', 'NETRIS_CONTROLLER_URL') }}/api/v2/nat?key=private", method: POST, body: private}, no_log: true}"#;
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

#[test]
fn no_role_shows_or_stores_a_secret_as_a_run_a_plan_or_a_served_job() {
    each_case(|case| {
        let site = case.site(Parts::Simulated);
        let applied = json!({"spec": {"pullSecret": site.order()["spec"]["pullSecret"]}}).to_string();
        let parameters = json!({"admin_password": "parameter-test-only"}).to_string();
        site.hub.patch(&site.resource_path("cluster"), json!({"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": applied}}, "spec": {"templateParameters": parameters}}));
        let (server, mut seen, mut secrets) = (Served::start(&site.folder, &[]), String::new(), Vec::new());
        for (step, effect) in [
            (case.make, json!({"status": 403})),
            (case.make, Value::Null),
            (case.remove, json!({"status": 403})),
            (case.remove, Value::Null),
        ] {
            site.lab("PUT", "fault", json!({"effect": effect, "writes_only": true, "times": u32::MAX}));
            for (verb, more) in [
                ("plan", &["-vvv", "--out", "saved.json"][..]),
                ("run", &["-vvv", "--check", "--json-events"]),
                ("run", &["-vvv", "--diff"]),
            ] {
                let ran = Ran::of(&mut site.step(verb, step, more));
                seen += &if more.contains(&"--diff") { ran.exits(if effect.is_null() { 0 } else { 2 }) } else { ran }
                    .output;
            }
            for (job_type, status) in
                [("check", "successful"), ("run", if effect.is_null() { "successful" } else { "failed" })]
            {
                seen.extend(server.launch_step(&site, step, job_type).map(|id| server.ends(id, status).to_string()));
            }
            seen += &site.folder.read("saved.json");
            let kubeconfigs = site.hub.list("/api/v1/secrets").into_iter().filter_map(|secret| {
                STANDARD_NO_PAD.decode(secret["data"]["kubeconfig"].as_str()?.trim_end_matches('=')).ok()
            });
            let kubeconfigs = kubeconfigs
                .map(|bytes| String::from_utf8(bytes).unwrap())
                .chain([site.folder.read(site.folder.setting("KUBECONFIG"))]);
            secrets.extend(
                kubeconfigs
                    .map(|kubeconfig| kubeconfig.split("token: ").nth(1).unwrap().lines().next().unwrap().to_owned()),
            );
        }
        seen += &stored_by_server(&site.folder);
        secrets.extend(
            ["NETRIS_PASSWORD", "DNS_TSIG_SECRET", "NVIDIA_BMM_CLIENT_SECRET"]
                .map(|name| site.folder.setting(name).to_owned()),
        );
        secrets.extend(
            ["bGFiOm9ubHktcHVsbC1zZWNyZXQ", "parameter-test-only", "lab-only-image-key", "lab-token-", "connect.sid="]
                .map(String::from),
        );
        for form in secrets.iter().flat_map(|secret| forms(secret)) {
            let around =
                seen.find(&form).map(|at| &seen[seen.floor_char_boundary(at.saturating_sub(200))..at + form.len()]);
            assert_eq!(around, None);
        }
    });
}
