//! What a tenant writes is never run, templated or taken as a path.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::support::cases::{Case, each_case, objects_of};
use crate::support::parallel::in_background;
use crate::support::site::{Parts, Site};
use crate::support::task_names::role_of_task;

const HOSTILE: &str =
    "x'\"; {{ lookup('pipe', 'touch struck') }} $(touch struck) `touch struck`\nkind: Evil\n../../evil?a=b#,c=d %2e é";

/// The paths of every text in the value.
fn texts(value: &Value, at: String) -> Vec<String> {
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, field)| texts(field, format!("{at}/{}", key.replace('/', "~1")))).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(index, item)| texts(item, format!("{at}/{index}"))).collect()
        }
        Value::String(_) => vec![at],
        _ => Vec::new(),
    }
}

/// The case's resource, once for each of its texts, with that one made hostile. Also gives the text's path.
fn hostile_resources(site: &Site, case: &Case) -> Vec<(String, Value)> {
    let mut resource = site.hub.get(&site.resource_path(case.make));
    if resource["kind"] == "ClusterOrder" {
        resource["spec"]["releaseImage"] = json!("example.com/a:1");
    }
    resource["spec"]["templateParameters"] = json!("");
    let paths = texts(&resource, String::new());
    assert!(paths.iter().any(|path| path == "/metadata/name"), "{paths:?}");
    let mut changes: Vec<_> = paths.into_iter().map(|path| (path, HOSTILE.to_owned())).collect();
    if case.backend == "nico" {
        for key in ["vpc_id", "vpc_prefix_id", "ip_block_id", "ssh_key_group_id"] {
            changes.push(("/spec/templateParameters".to_owned(), json!({key: HOSTILE}).to_string()));
        }
    }
    let changed = |(path, text): (String, String)| {
        let mut hostile = resource.clone();
        *hostile.pointer_mut(&path).unwrap() = json!(text);
        (path, hostile)
    };
    changes.into_iter().map(changed).collect()
}

/// The same for the whole `osac_job_vars`.
fn hostile_inputs(site: &Site, case: &Case) -> Vec<(String, Value)> {
    if role_of_task(case.make).is_none() {
        let as_input = |(path, resource): (String, Value)| (path, json!({"resource": resource}));
        return hostile_resources(site, case).into_iter().map(as_input).collect();
    }
    let input = site.task_input(case.make);
    let changed = |path: String| {
        let mut hostile = input.clone();
        *hostile.pointer_mut(&path).unwrap() = json!(HOSTILE);
        (path, hostile)
    };
    texts(&input, String::new()).into_iter().map(changed).collect()
}

fn keeps_it_text(case: &Case) {
    let mut site = case.site(Parts::Simulated);
    site.folder.set("RACKWRIGHT_RETRY_SECONDS", 0);
    let role = role_of_task(case.make).unwrap_or(case.make);
    for (path, input) in hostile_inputs(&site, case) {
        let waits = "external_access_wait_timeout=1 metallb_timeout=1";
        let variables = site.folder.write("vars.json", json!({"osac_job_vars": input}).to_string());
        let ran = site.folder.rackwright(&["run", role, "-e", waits, "--job-vars", &variables]);
        let is_refused_at_once = ran.code == 4 && (path == "/task" || path.starts_with("/manager/"));
        assert!([0, 2].contains(&ran.code) || is_refused_at_once, "{path}: {}", ran.output);
        assert!(!site.folder.path("struck").exists(), "{path}: {}", ran.output);
    }
    let is_stray = |request: &String| {
        let path = request.split('?').next().unwrap();
        path.contains("/evil") || request.contains("&a=b") || request.contains("?a=b")
    };
    assert_eq!(site.requests().into_iter().find(is_stray), None);
    assert_eq!(objects_of(&site).into_iter().find(|object| object.contains("\"kind\":\"Evil\"")), None);
}

#[test]
fn a_tenants_text_stays_text_in_every_field_of_every_resource() {
    in_background(|| each_case(keeps_it_text));
}

#[test]
fn an_ssh_keys_comment_reaches_its_secret_unchanged() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let key = format!(
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAILM+rvN+ot98qgEN796jTiQfZfG1KaT0PtFDJ/XFSqti {}",
        HOSTILE.replace('\n', " ")
    );
    site.hub.patch(&site.resource_path("cluster"), json!({"spec": {"sshPublicKey": key}}));
    site.run_all(&["hosted_cluster"]);
    let secret = site.hub.get(&format!("/api/v1/namespaces/osac-{0}/secrets/sshkey-cluster-{0}", site.cluster));
    assert_eq!(secret["data"]["id_rsa.pub"], BASE64.encode(key));
}
