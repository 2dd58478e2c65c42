//! A run that is held to a saved plan.

use serde_json::json;

use crate::support::site::{Parts, Site, dnat};
use crate::support::{Folder, Ran};

#[test]
fn a_plan_that_has_gone_stale_is_refused_before_any_write() {
    let site = Site::new(Parts::Simulated);
    Ran::of(&mut site.step("plan", "external_access", &["--out", "saved.json", "--detailed-exitcode"])).exits(2);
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
    let ran = Ran::of(&mut site.step("plan", "external_access", &["--out", "saved.json"]))
        .succeeds()
        .says("Plan: 14 to create, 1 to update");
    ran.says("target: (known after apply)")
        .says("api-endpoint: (known after apply)")
        .says("now: it has no load-balancer address");
    site.set_api_ingress(json!([{"ip": "10.20.0.77"}]));
    site.hub.patch(&hosted, json!({"status": {"kubeconfig": {"name": format!("{}-admin-kubeconfig", site.cluster)}}}));
    site.run("external_access", &["--plan", "saved.json"]).succeeds();
    assert_eq!(site.vips()[0], "10.20.0.77");
}

#[test]
fn the_run_refuses_a_change_that_the_plan_could_not_tell() {
    let folder = Folder::new();
    let tasks = "
        - {command: echo surprise, register: name}
        - {file: {path: '{{ name.stdout }}', state: touch}, ignore_errors: true}
    ";
    let playbook = folder.playbook(tasks);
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
    let refused = run("- {name: Look, command: 'rm -r {{ word.stdout }}'}");
    assert!([1, 2].contains(&refused.code), "{}", refused.output);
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
