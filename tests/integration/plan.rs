use serde_json::{Value, json};

use crate::support::cases::each_case;
use crate::support::site::{Parts, Site, dnat, on_both_sites};
use crate::support::{BINARY, Folder, Ran, project};

/// The test that every built-in role goes through: planning writes nothing, by the servers' own logs and by
/// `on_hosts`; the run then makes exactly the planned changes; and nothing is left to do. Gives their number.
#[track_caller]
pub fn keeps_its_promise(site: &Site, on_hosts: &dyn Fn() -> String, job: impl Fn(&str, &[&str]) -> Ran) -> usize {
    let before = on_hosts();
    let writes = site.writes_during(|| job("plan", &["--out", "saved.json"]).succeeds());
    assert!(writes.iter().all(|write| write.contains("dryRun=All")), "{writes:#?}");
    assert_eq!(on_hosts(), before);
    let saved = site.folder.read("saved.json");
    assert!(
        !saved.contains(site.folder.setting("NETRIS_PASSWORD"))
            && !saved.contains(site.folder.setting("DNS_TSIG_SECRET"))
    );
    let plan: Value = serde_json::from_str(&saved).unwrap();
    assert_eq!(plan["complete"], true, "{plan:#}");

    let titles = |holder: &Value| {
        holder["changes"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|change| json!([change["action"], change["kind"], change["name"]]))
            .collect::<Vec<_>>()
    };
    let events = job("run", &["--plan", "saved.json", "--json-events"]).succeeds().stdout;
    let (made, planned) = (
        events.lines().flat_map(|line| titles(&serde_json::from_str(line).unwrap())).collect::<Vec<_>>(),
        titles(&plan),
    );
    let is_foreseen = |(made, planned): (&Value, &Value)| {
        made == planned || (planned[2] == "(known after apply)" && made[1] == planned[1])
    };
    assert!(
        made.len() == planned.len() && made.iter().zip(&planned).all(is_foreseen),
        "made {made:#?}, planned {planned:#?}"
    );
    job("plan", &["--detailed-exitcode"]).succeeds().says("No changes.");
    titles(&plan).len()
}

fn promised(site: &Site, role: &str, settings: &str) -> usize {
    let name = if role == "external_access" { &site.cluster } else { &site.attachment };
    keeps_its_promise(site, &String::new, |verb, more| {
        Ran::of(&mut site.job(verb, role, name, &[&["-e", settings], more].concat()))
    })
}

fn plan(site: &Site, more: &[&str]) -> Ran {
    Ran::of(&mut site.job("plan", "external_access", &site.cluster, more))
}

on_both_sites!(
    external_access_keeps_its_promise,
    attach_and_detach_keep_their_promise,
    later_reads_see_planned_writes,
    every_role_keeps_its_promise
);

fn external_access_keeps_its_promise(parts: Parts) {
    let site = Site::new(parts);
    let converge = |state: &str| promised(&site, "external_access", &format!("external_access_state={state}"));
    assert_eq!([converge("absent"), converge("present"), converge("present")], [0, 15, 0]);
    site.set_api_ingress(json!([{"ip": "10.20.0.99"}]));
    site.netris("DELETE", "/api/v2/nat/2", Value::Null).json();
    assert_eq!(converge("present"), 3);
    site.netris("DELETE", "/api/v2/nat/3", Value::Null).json();
    assert_eq!([converge("absent"), converge("present"), converge("absent"), converge("absent")], [6, 7, 7, 0]);
    let with_ci = |state: &str| {
        promised(&site, "external_access", &format!("network_steps_collection=ci.steps external_access_state={state}"))
    };
    assert_eq!([with_ci("present"), with_ci("present"), with_ci("absent")], [2, 0, 2]);
}

fn attach_and_detach_keep_their_promise(parts: Parts) {
    let site = Site::new(parts);
    let drift = || {
        site.netris(
            "PUT",
            &format!("/api/v2/nat/{}", site.netris_list("nat")[0]["id"]),
            dnat(&format!("{}-dnat", site.attachment), "", "203.0.113.9", 22),
        )
        .json()
    };
    assert_eq!(["detach", "attach", "attach"].map(|role| promised(&site, role, "a=b")), [0, 1, 0]);
    drift();
    assert_eq!(["attach", "detach", "attach"].map(|role| promised(&site, role, "a=b")), [1, 1, 1]);
    drift();
    assert_eq!(["detach", "detach"].map(|role| promised(&site, role, "a=b")), [1, 0]);
}

fn later_reads_see_planned_writes(parts: Parts) {
    let site = Site::new(parts);
    let playbook = site.folder.playbook(r#"
        - k8s: {kind: Namespace, name: "{{ space }}"}
        - k8s: {kind: ConfigMap, name: a, namespace: "{{ space }}", definition: {metadata: {labels: {x: y}}, data: {n: "1"}}}
        - k8s: {kind: ConfigMap, name: a, namespace: "{{ space }}", definition: {data: {n: "2"}}}
        - {k8s_info: {kind: ConfigMap, namespace: "{{ space }}", label_selectors: [x=y]}, register: maps}
        - {k8s: {kind: Secret, name: s, namespace: "{{ space }}", definition: {stringData: {word: open-sesame-twice}}}, no_log: true}
        - copy: {content: "a\n", dest: made}
        - lineinfile: {path: made, line: b}
        - {slurp: {src: made}, register: made}
        - uri:
            url: "{{ lookup('env', 'NETRIS_CONTROLLER_URL') }}/api/auth"
            method: POST
            body_format: json
            body: {user: netris, password: "{{ lookup('env', 'NETRIS_PASSWORD') }}", auth_scheme_id: 1}
          register: login
        - module_defaults:
            uri: {url: "{{ lookup('env', 'NETRIS_CONTROLLER_URL') }}/api/v2/nat", headers: {Cookie: "{{ login.cookies_string }}"}}
          block:
            - {uri: {method: POST, body_format: json, body: "{{ rule }}"}, no_log: true}
            - {uri: {}, register: rules}
        - assert:
            that:
              - maps.resources[0].data.n == '2' and made.content | b64decode == 'a\nb\n'
              - rules.json.data[0].action.value == 'DNAT' and rules.json.data[0].destinationAddress == '203.0.113.9'
    "#);
    let variables =
        json!({"space": format!("new-{}", site.cluster), "rule": dnat("by-hand", "", "203.0.113.9", 22)}).to_string();
    let job = |verb: &str, more: &[&str]| site.folder.rackwright(&[&[verb, playbook, "-e", &variables], more].concat());
    let writes = site.writes_during(|| {
        let ran =
            job("plan", &["--out", "saved.json"]).succeeds().never_says("open-sesame").never_says("The run will also");
        ran.says("+ NAT rule by-hand")
            .says("public: 203.0.113.9:22")
            .says("data.n: 1 -> 2")
            .says("stringData.word: ********")
            .says("  +b")
    });
    assert!(
        writes.iter().all(|write| write.contains("dryRun=All")) && !site.folder.path("made").exists(),
        "{writes:#?}"
    );
    job("run", &["--plan", "saved.json"]).succeeds();
    assert_eq!(site.rules().len(), 1);
}

fn every_role_keeps_its_promise(parts: Parts) {
    each_case(|case| {
        let site = case.site(parts);
        let changes = [case.make, case.make, case.remove, case.remove]
            .map(|step| keeps_its_promise(&site, &String::new, |verb, more| Ran::of(&mut site.step(verb, step, more))));
        assert!(changes.map(|count| count > 0) == [true, false, true, false], "{changes:?}");
    });
}

#[test]
fn a_plan_that_has_gone_stale_is_refused_before_any_write() {
    let site = Site::new(Parts::Simulated);
    plan(&site, &["--out", "saved.json", "--detailed-exitcode"]).exits(2);
    site.netris("POST", "/api/v2/nat", dnat("quicker", "", "203.0.113.3", 22)).json();
    let writes = site.writes_during(|| {
        site.run("external_access", &["--plan", "saved.json"])
            .exits(1)
            .says("nothing was changed")
            .says("sets public to \"203.0.113.4:6443\"")
    });
    assert!(writes.iter().all(|write| write.contains("dryRun=All")), "{writes:#?}");
    site.folder
        .write("saved.json", site.folder.read("saved.json").replace("\"format_version\": 1", "\"format_version\": 2"));
    site.run("external_access", &["--plan", "saved.json"]).exits(1).says("has format 2");
}

#[test]
fn what_does_not_exist_yet_is_known_after_apply_and_may_then_be_anything() {
    let site = Site::new(Parts::Simulated);
    let hosted =
        format!("/apis/hypershift.openshift.io/v1beta1/namespaces/osac-{0}/hostedclusters/{0}/status", site.cluster);
    site.set_api_ingress(json!(null));
    site.hub.patch(&hosted, json!({"status": null}));
    let ran = plan(&site, &["--out", "saved.json"]).succeeds().says("Plan: 14 to create, 1 to update");
    ran.says("target: (known after apply)")
        .says("api-endpoint: (known after apply)")
        .says("now: it has no load-balancer address");
    site.set_api_ingress(json!([{"ip": "10.20.0.77"}]));
    site.hub.patch(&hosted, json!({"status": {"kubeconfig": {"name": format!("{}-admin-kubeconfig", site.cluster)}}}));
    site.run("external_access", &["--plan", "saved.json"]).succeeds();
    assert_eq!(site.vips()[0], "10.20.0.77");
}

#[test]
fn commands_are_listed_and_what_depends_on_them_may_run() {
    let folder = Folder::new();
    folder.write(
        "nested.yml",
        "- {hosts: localhost, gather_facts: false, tasks: [{copy: {content: '{{ word }}', dest: nested}}]}",
    );
    let playbook = folder.playbook(
        r#"
        - {shell: touch ran; echo 1, changed_when: false, register: probe}
        - {command: echo forced, check_mode: false, register: forced}
        - set_fact: {found: "{{ probe.stdout | default('x') | int + 1 }}", piped: "{{ lookup('pipe', 'touch piped') }}"}
        - {copy: {content: "{{ forced.stdout }}", dest: maybe}, when: found == 2}
        - {fail: {msg: too many}, when: found > 2}
        - command: echo {{ found }}
        - {file: {path: "{{ item }}", state: touch}, loop: "{{ probe.stdout_lines }}"}
        - {wait_for: {path: never, timeout: 3600}}
        - command: ansible-playbook nested.yml -e word=inner
        - uri: {url: "http://127.0.0.1:1/hook", method: DELETE}
    "#,
    );
    let ran = folder
        .rackwright(&["run", "--dry-run", playbook])
        .succeeds()
        .says("! command touch ran; echo 1")
        .says("! lookup touch piped")
        .says("content: forced");
    let ran = ran
        .says("may run: that waits on the command `touch ran; echo 1`")
        .says("a check that can fail with: too many")
        .says("written: echo {{ found }}");
    ran.says("These tasks really ran")
        .says("never (now: never is not there)")
        .says("content: inner")
        .says("! request DELETE")
        .says("INCOMPLETE plan");
    assert!(["ran", "piped", "maybe", "nested"].iter().all(|name| !folder.path(name).exists()));
    let plan = folder.rackwright(&["plan", playbook, "--format", "json"]).json();
    let holes: Vec<_> = plan["notes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|note| note["kind"] == "hole")
        .map(|note| note["origin"]["task"].clone())
        .collect();
    assert_eq!((&plan["format_version"], holes), (&json!(1), vec![json!("file")]));
}

#[test]
fn the_run_refuses_a_change_that_the_plan_could_not_tell() {
    let folder = Folder::new();
    let playbook = folder.playbook("- {command: echo surprise, register: name}\n- {file: {path: '{{ name.stdout }}', state: touch}, ignore_errors: true}");
    folder.rackwright(&["plan", playbook, "--out", "saved.json"]).succeeds();
    folder.rackwright(&["run", playbook, "--plan", "saved.json"]).exits(2).says("the reviewed plan does not hold it");
    assert!(!folder.path("surprise").exists());
    folder
        .rackwright(&["plan", folder.playbook("- fail: {msg: broken}"), "--detailed-exitcode"])
        .exits(1)
        .says("broken")
        .says("INCOMPLETE");
    folder.rackwright(&["run", playbook, "--out", "x"]).exits(1).says("belong to `plan`");
}

#[test]
fn a_saved_plan_goes_by_what_is_done_and_allows_each_thing_once() {
    let folder = Folder::new();
    let ask = "- {command: echo kept, register: word}";
    let save = |tasks: &str| {
        folder.rackwright(&["plan", folder.playbook(&format!("{ask}\n{tasks}")), "--out", "saved"]).succeeds()
    };
    let run = |tasks: &str| folder.run_tasks(&format!("{ask}\n{tasks}"), &["--plan", "saved"]);

    let named_late = "- {name: 'Write {{ word.stdout }}', copy: {dest: kept, content: x}}";
    save(named_late);
    run(named_late).succeeds();

    save("- {name: Look, command: 'ls {{ word.stdout }}'}");
    assert_ne!(run("- {name: Look, command: 'rm -r {{ word.stdout }}'}").code, 0);
    assert!(folder.path("kept").exists());

    let departures = [
        ("{command: '{{ verb }} {{ word.stdout }}', vars: {verb: ls}}", "ls", "rm -r"),
        ("{command: '{{ line }}', vars: {line: 'ls {{ word.stdout }}'}}", "ls", "rm -r"),
        ("{command: '{{ item }} {{ word.stdout }}', loop: [ls]}", "ls", "rm -r"),
        ("{command: 'ls {{ word.stdout }}', args: {}}", "{}", "{chdir: /}"),
    ];
    for (task, planned, other) in departures {
        save(&format!("- {task}"));
        run(&format!("- {task}")).succeeds();
        run(&format!("- {}", task.replace(planned, other))).exits(1).says("nothing was changed");
    }

    let secret_later = "- command: echo some-text\n- {command: 'echo {{ db_secret }}', vars: {db_secret: some-text}}";
    save(secret_later);
    run(secret_later).succeeds();

    folder.write("add.yml", "- shell: echo x >> tally");
    let repeated = "- include_tasks: add.yml\n- {include_tasks: add.yml, loop: '{{ word.stdout | list }}'}";
    save(repeated);
    run(repeated).exits(2).says("the reviewed plan");
    assert_eq!(folder.read("tally"), "x\n");
}

#[test]
fn a_captured_site_plans_like_the_live_one_and_holds_no_secret() {
    let site = Site::new(Parts::Real);
    site.hub.patch(
        &site.osac_path("clusterorders", &site.cluster),
        json!({"spec": {"pullSecret": "pull-me-secretly", "templateParameters": "{\"k\": \"parameter-secret\"}"}}),
    );
    site.publish().succeeds();
    site.set_api_ingress(json!([{"ip": "10.20.0.99"}]));
    let captured = site.folder.rackwright(&["lab", "capture"]).succeeds().stdout;
    assert!(
        ["pull-me", "parameter-secret", "token", site.folder.setting("DNS_TSIG_SECRET")]
            .iter()
            .all(|secret| !captured.contains(secret)),
        "{captured}"
    );
    let fields = |ran: Ran| {
        ran.succeeds().json()["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|change| json!([change["name"], change["fields"]]))
            .collect::<Vec<_>>()
    };
    let reviewer = Folder::new();
    let arguments = site.job(
        "plan",
        "external_access",
        &site.cluster,
        &[
            "-e",
            &format!("ip_registry_namespace={}", site.registry),
            "--format",
            "json",
            "--site",
            &reviewer.write("site.yml", captured),
        ],
    );
    let offline = fields(Ran::of(reviewer.command(BINARY, &[]).args(arguments.get_args())));
    assert_eq!((offline.len(), &offline), (2, &fields(plan(&site, &["--format", "json"]))));
}

#[test]
fn markdown_has_a_diagram_and_the_readme_shows_a_real_plan() {
    let site = project("inventories/demo-site.yml").display().to_string();
    let plan = |role: &str, resource: &str, format: &str| {
        Folder::new()
            .rackwright(&["plan", role, "--site", &site, "--resource", resource, "-n", "osac", "--format", format])
            .succeeds()
    };
    let markdown = plan("external_access", "clusterorder/demo", "markdown")
        .says("```mermaid")
        .says("```diff")
        .says("! ClusterOrder osac/demo");
    markdown
        .says("n0[\"203.0.113.3\"] --> n1[\"10.20.0.15:6443\"]")
        .says("[\"api.demo.clusters.example.com\"] --> n0[\"203.0.113.3\"]");
    let readme = std::fs::read_to_string(project("README.md")).unwrap();
    for line in plan("attach", "externalipattachment/shop", "text").stdout.lines() {
        assert!(readme.contains(line.split("  on http").next().unwrap()), "the README's plan lacks {line:?}");
    }
}
