//! `kubernetes.core`'s modules on a real API server.

use crate::support::Folder;
use crate::support::kubernetes::HUB;

/// Runs tasks whose Kubernetes modules default to a new namespace, and gives the writes that they sent.
fn run_in(namespace: &str, tasks: &str, more: &[&str]) -> Vec<String> {
    let mut folder = Folder::new();
    let (user, kubeconfig) = HUB.new_user();
    folder.set("KUBECONFIG", format!("missing:{}", folder.write("kubeconfig", kubeconfig.to_string())));
    HUB.api().put(&serde_json::json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
    let tasks = format!(
        "- module_defaults: {{group/k8s: {{namespace: {namespace}}}}}\n  block:{}",
        textwrap::indent(&textwrap::dedent(tasks), "    ")
    );
    folder
        .run_tasks(&tasks, more)
        .succeeds()
        .never_says("hunter2-in-a-secret")
        .never_says("aHVudGVyMi1pbi1hLXNlY3JldA");
    HUB.requests_of(&user)
        .into_iter()
        .filter(|request| !request.starts_with("GET") && !request.contains("dryRun"))
        .collect()
}

#[test]
fn creates_patches_replaces_and_deletes() {
    let tasks = r#"
        - {k8s: {kind: ConfigMap, name: a, definition: {data: {x: "1", y: "2"}}}, register: made}
        - {k8s: {kind: ConfigMap, name: a, definition: {data: {x: "1"}}}, register: same}
        - {k8s: {kind: ConfigMap, name: a, definition: "data: {x: '3'}"}, register: patched}
        - {k8s: {kind: ConfigMap, name: a, force: true, definition: {data: {z: "4"}}}, register: replaced}
        - {k8s: {kind: ConfigMap, name: b, state: patched, definition: {data: {x: "1"}}}, register: missing}
        - {k8s_json_patch: {kind: ConfigMap, name: a, patch: [{op: add, path: /data/w, value: "5"}]}, register: json}
        - {k8s: {kind: ConfigMap, name: a, state: absent, wait: true}, register: gone}
        - {k8s: {kind: ConfigMap, name: a, state: absent}, register: gone_again}
        - assert:
            that:
              - "[made, same, patched, replaced, missing, json, gone, gone_again] | map(attribute='changed')
                 == [true, false, true, true, false, true, true, false]"
              - "[made, patched, replaced, gone] | map(attribute='method')
                 == ['create', 'update', 'replace', 'delete']"
              - "patched.result.data == {'x': '3', 'y': '2'} and json.result.data == {'z': '4', 'w': '5'}"
    "#;
    let writes = run_in("modules-basic", tasks, &[]);
    assert_eq!(writes.len(), 5, "{writes:#?}");
}

#[test]
fn applies_on_either_side() {
    let tasks = r#"
        - k8s: {api_version: example.com/v1, kind: Widget, name: w, apply: true, definition: {spec: {a: 1, b: 2}}}
        - k8s: {api_version: example.com/v1, kind: Widget, name: w, definition: {spec: {other: 3}}}
        - k8s: {api_version: example.com/v1, kind: Widget, name: w, apply: true, definition: {spec: {a: 1}}}
          register: applied
        - k8s:
            kind: ConfigMap
            name: lock
            apply: true
            server_side_apply: {field_manager: "{{ item }}"}
            definition: {data: {holder: "{{ item }}"}}
          loop: [first, first, second]
          register: lock
          ignore_errors: true
        - k8s:
            kind: ConfigMap
            name: lock
            apply: true
            server_side_apply: {field_manager: third, force_conflicts: true}
            definition: {data: {holder: "third 🦀"}}
        - assert:
            that:
              - "applied.result.spec == {'a': 1, 'other': 3}"
              - lock.results | map(attribute='changed') == [true, false, false]
              - "'409' in lock.results[2].msg"
    "#;
    run_in("modules-apply", tasks, &[]);
}

#[test]
fn a_key_dropped_from_a_list_item_is_a_change() {
    let tasks = r#"
        - k8s: {api_version: rbac.authorization.k8s.io/v1, kind: Role, name: r, definition: {rules: ["{{ item }}"]}}
          loop:
            - {apiGroups: [""], resources: [pods], verbs: [get], resourceNames: [one]}
            - {apiGroups: [""], resources: [pods], verbs: [get]}
          register: roles
        - assert: {that: ["roles.results[1] is changed", "roles.results[1].result.rules[0].resourceNames is undefined"]}
    "#;
    run_in("modules-lists", tasks, &[]);
}

#[test]
fn selects_waits_and_hides_secrets() {
    let tasks = r#"
        - k8s:
            definition:
              - {kind: Secret, metadata: {name: a, labels: {team: red}}, stringData: {word: hunter2-in-a-secret}}
              - {kind: Secret, metadata: {name: b, labels: {team: blue}}}
              - {kind: ServiceAccount, metadata: {name: client}}
          register: made
        - k8s_info:
            kind: Secret
            label_selectors: [team=red]
            kubeconfig: "{{ lookup('file', 'kubeconfig') | from_yaml }}"
          register: red
        - debug: {msg: "{{ red.resources[0].data.word | b64decode }}"}
        - {k8s_info: {kind: Nothing}, register: unknown}
        - k8s_info: {kind: Secret, name: b, wait: true, wait_timeout: 1, wait_condition: {type: Ready}}
          register: late
          ignore_errors: true
        - osac.service.client_token: {service_account: client, namespace: modules-info, duration: 1h30m}
          register: issued
        - k8s: {kind: Secret, state: absent, label_selectors: [team=blue]}
        - {k8s_info: {kind: Secret}, register: left}
        - assert:
            that:
              - made.result.results | length == 3
              - red.resources[0].data.word | b64decode | length == 19
              - not unknown.api_found
              - "'b has no condition Ready' in late.msg"
              - issued.token.split('.') | length == 3
              - left.resources | map(attribute='metadata.name') == ['a']
    "#;
    run_in("modules-info", tasks, &["-vvv", "--diff"]);
}

#[test]
fn check_mode_writes_nothing() {
    let writes = run_in(
        "modules-check",
        "\n- {k8s: {kind: ConfigMap, name: a}, register: made}\n- assert: {that: made is changed}",
        &["--check"],
    );
    assert!(writes.is_empty(), "{writes:#?}");
}
