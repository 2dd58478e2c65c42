//! The NICo client and modules, against the simulator.

use serde_json::{Value, json};

use crate::support::process::eventually;
use crate::support::site::{Parts, Site};
use crate::support::{Ran, http};

const MANAGEMENT: &str = "33333333-3333-3333-3333-333333333333";
const PEERS: &str = "/apis/metallb.io/v1beta2/namespaces/metallb-system/bgppeers";

fn site_with(adjust: impl FnOnce(&mut Value)) -> Site {
    Site::empty(Parts::Simulated, "nico", |site, _| adjust(&mut site["nico"]))
}

fn strangers(count: usize) -> Value {
    (0..count).map(|number| json!({"id": format!("00000000-0000-0000-0000-{number:012}"), "name": format!("stranger-{number}"), "labels": {"cluster": "other"}})).collect()
}

fn nico(site: &Site, method: &str, path: &str, body: Value) -> http::Reply {
    let url = site.folder.setting("NVIDIA_BMM_API_URL");
    let granted = http::send(
        "POST",
        &format!("{url}/token"),
        &[],
        "grant_type=client_credentials&client_id=osac&client_secret=lab-only-client-secret".into(),
    )
    .json();
    http::send(
        method,
        &format!("{url}/v2/org/acme/nico/{path}"),
        &[("authorization", &format!("Bearer {}", granted["access_token"].as_str().unwrap()))],
        body.to_string(),
    )
}

#[test]
fn pages_through_long_lists_on_each_path_prefix() {
    for prefix in ["nico", "carbide", "forge"] {
        let site =
            site_with(|nico| (nico["path_prefix"], nico["objects"]["instance"]) = (json!(prefix), strangers(230)));
        site.run_all(&["cluster_infra"]);
        site.run("cluster_infra", &[]).succeeds().says("changed=0");
        assert_eq!(site.names_in("nico", "instance").len(), 232);
        site.run_all(&["-cluster_infra"]);
        assert_eq!(site.names_in("nico", "instance").len(), 230);
    }
}

#[test]
fn a_list_that_cannot_be_paged_is_never_taken_for_the_whole() {
    let behind_proxy = |count| {
        site_with(|nico| {
            (nico["path_prefix"], nico["behaviour"], nico["objects"]["instance"]) =
                (json!("forge"), json!({"refuse_queries": true}), strangers(count))
        })
    };
    behind_proxy(3).run_all(&["cluster_infra", "-cluster_infra"]);
    behind_proxy(25).run("cluster_infra", &[]).exits(2).says("gave only the first 20");
}

#[test]
fn an_instances_name_is_a_host_name() {
    let site = site_with(|_| {});
    let prefix = format!("nico_infra_instance_name_prefix=Rack_{}", "x".repeat(60));
    site.run("cluster_infra", &["-e", &prefix]).succeeds();
    site.run("cluster_infra", &["-e", &prefix]).succeeds().says("changed=0");
    let names = site.names_in("nico", "instance");
    let is_label = |name: &String| {
        name.len() <= 63 && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
    };
    assert!(names.len() == 2 && names[0] != names[1] && names.iter().all(is_label), "{names:?}");
}

#[test]
fn renews_its_token_through_the_sites_slow_reports() {
    let site = site_with(|nico| {
        (nico["clock_speed"], nico["behaviour"]) = (json!(0), json!({"token_seconds": 1, "secret_in_form_only": true}))
    });
    let tokens = || site.requests().iter().filter(|request| request.contains("POST /token 200")).count();
    let after =
        |seconds: u32| site.lab("POST", "clock", json!({"seconds": seconds}))["nico"]["instance"][1]["status"].clone();
    std::thread::scope(|scope| {
        scope.spawn(|| site.run("cluster_infra", &[]).succeeds().says("is Pending"));
        eventually("a third token", || (tokens() >= 3 && after(0) == "Pending").then_some(()));
        assert_eq!([after(184), after(180), after(180)], ["Pending", "Provisioning", "Ready"]);
    });
    // The record stays until things are really gone.
    let record = format!("/api/v1/namespaces/{}/configmaps/nico-infra-{}", site.registry, site.cluster);
    for left in ["is Terminating", "the VPC prefix", "the VPC osac-vpc"] {
        site.run("-cluster_infra", &["-e", "cluster_infra_timeout=0.2"]).exits(2).says("to be gone").says(left);
        assert_eq!(site.hub.get(&record)["data"]["vpc_created"], "True");
        after(180);
    }
    site.run_all(&["-cluster_infra"]);
    assert!(site.hub.get(&record).is_null());
}

#[test]
fn an_instance_in_error_fails_the_job_and_the_next_one_replaces_it() {
    let site = site_with(|nico| nico["behaviour"] = json!({"failing_instances": 1}));
    site.run("cluster_infra", &[]).exits(2).says("is Error (The machine failed its health check)");
    site.run_all(&["cluster_infra"]);
    assert_eq!(
        site.state()["nico"]["instance"]
            .as_array()
            .unwrap()
            .iter()
            .map(|instance| instance["status"].clone())
            .collect::<Vec<_>>(),
        ["Ready", "Ready"]
    );
}

#[test]
fn a_node_in_error_fails_the_job_and_is_kept() {
    let site = site_with(|nico| nico["behaviour"] = json!({"failing_instances": 1}));
    site.run("cluster_infra", &[]).exits(2);
    let instances = site.state()["nico"]["instance"].clone();
    let failed = instances.as_array().unwrap().iter().find(|instance| instance["status"] == "Error").unwrap();
    let labels =
        json!({"nico-instance-id": failed["id"], "agent-install.openshift.io/clusterdeployment-namespace": "osac"});
    site.hub.put(&json!({"apiVersion": "agent-install.openshift.io/v1beta1", "kind": "Agent", "metadata": {"namespace": site.registry, "name": "node", "labels": labels}, "spec": {}}));
    site.run("cluster_infra", &[]).exits(2).says("is Error").never_says("- instance");
}

#[test]
fn creates_that_the_server_takes_one_by_one_all_get_through() {
    let mut site = site_with(|_| {});
    site.folder.set("RACKWRIGHT_RETRY_SECONDS", 0.05);
    site.hub.patch(
        &site.resource_path("cluster"),
        json!({"spec": {"nodeRequests": [{"resourceClass": "fc430", "numberOfNodes": 3}]}}),
    );
    site.lab("PUT", "fault", json!({"effect": {"status": 500}, "matching": "POST /v2/org/acme/nico/instance", "each_once": true, "times": 9}));
    site.run_all(&["cluster_infra"]);
    assert_eq!(
        (site.names_in("nico", "instance").len(), &site.lab("GET", "fault", Value::Null)["struck"]),
        (3, &json!(3))
    );
}

#[test]
fn spares_a_vpc_that_it_did_not_make() {
    let site = site_with(|_| {});
    site.hub.patch(
        &site.resource_path("cluster"),
        json!({"spec": {"templateParameters": json!({"vpc_id": MANAGEMENT}).to_string()}}),
    );
    site.run_all(&["cluster_infra"]);
    assert_eq!(site.state()["nico"]["instance"][0]["vpcId"], MANAGEMENT);
    site.run_all(&["-cluster_infra"]);
    assert_eq!(["vpc", "vpc-prefix"].map(|kind| site.names_in("nico", kind).join(" ")), ["management", ""]);
}

#[test]
fn a_peers_asn_is_given_for_all_or_by_node_or_else_asked_for() {
    let site = site_with(|_| {});
    let asns = |settings: Value| {
        let writes = site.writes_during(|| site.run("cluster", &["-e", &settings.to_string()]).succeeds());
        let asns: Vec<_> = site
            .guest()
            .list(PEERS)
            .iter()
            .map(|peer| peer["spec"]["peerASN"].as_u64().unwrap().min(4_200_000_000))
            .collect();
        (asns, writes.iter().filter(|write| write.contains("POST /api/v1/namespaces/kube-system/pods")).count())
    };
    assert_eq!(asns(json!({"nico_peer_asn": 65001})), (vec![65001, 65001], 0));
    let first = site.guest().list("/api/v1/nodes")[0]["metadata"]["name"].as_str().unwrap().to_owned();
    let missing = format!("nico_metadata_url={}/nothing", site.folder.setting("NVIDIA_BMM_METADATA_URL"));
    site.run("cluster", &["-e", &missing]).exits(2).says("did not answer").says("404");
    assert_eq!(asns(json!({"nico_peer_asn": {&first: 7}})), (vec![7, 4_200_000_000], 1));
    assert_eq!(asns(json!({"nico_peer_asn": {&first: 7}})), (vec![7, 4_200_000_000], 0));
}

/// Uses every module once, under its `nvidia.bare_metal` name.
fn use_the_modules(site: &Site) -> Ran {
    let tasks = format!(
        r#"
        - environment: {{NVIDIA_BMM_API_PATH_PREFIX: nico}}
          vars: {{site: "{{{{ lookup('env', 'NVIDIA_BMM_SITE_ID') }}}}", block_id: "{{{{ lookup('env', 'NVIDIA_BMM_DEFAULT_IP_BLOCK_ID') }}}}", management: {MANAGEMENT}}}
          block:
{}"#,
        r#"
            - {nvidia.bare_metal.vpc: {name: blue, site_id: "{{ site }}", network_virtualization_type: FNN, labels: {keep_me: a}}, register: vpc}
            - {nvidia.bare_metal.vpc: {name: blue, site_id: "{{ site }}", description: changed, labels: {more: b}}, register: described}
            - {nvidia.bare_metal.vpc_prefix: {name: blue-hosts, vpc_id: "{{ vpc.resource.id }}", ip_block_id: "{{ block_id }}", prefix_length: 30}, register: prefix}
            - {nvidia.bare_metal.vpc_peering: {vpc1_id: "{{ vpc.resource.id }}", vpc2_id: "{{ management }}", site_id: "{{ site }}"}, loop: [1, 2], register: peered}
            - {nvidia.bare_metal.instance_type_info: {site_id: "{{ site }}"}, register: types}
            - nvidia.bare_metal.instance:
                name: blue-1
                tenant_id: "{{ vpc.resource.tenant_id }}"
                vpc_id: "{{ vpc.resource.id }}"
                instance_type_id: "{{ types.resources[0].id }}"
                ipxe_script: '#!ipxe'
                user_data: "hostname:   blue\n"
                ssh_key_group_ids: [""]
                interfaces: [{vpc_prefix_id: "{{ prefix.resource.id }}", is_physical: true}]
              register: instance
            - {nvidia.bare_metal.instance: {id: "{{ instance.resource.id }}", description: renamed, trigger_reboot: true}}
            - {nvidia.bare_metal.instance: {id: "{{ instance.resource.id }}", user_data: "hostname: blue"}, register: rewritten}
            - {nvidia.bare_metal.instance: {id: "{{ instance.resource.id }}", reboot_with_custom_ipxe: true}, register: refused, ignore_errors: true}
            - {nvidia.bare_metal.instance_info: {vpc_id: "{{ vpc.resource.id }}"}, register: listed}
            - assert:
                that:
                  - described.resource.labels.keep_me == 'a' and described is changed and described.resource.description == 'changed'
                  - prefix.resource.prefix == '10.50.0.0/30' and peered.results | map(attribute='changed') == [true, false]
                  - rewritten is not changed and refused is failed
                  - instance.resource.status == 'Ready' and listed.resources[0].interfaces[0].mac_address is string
            - nvidia.bare_metal.instance: {name: blue-1, state: absent}
            - nvidia.bare_metal.vpc_peering: {id: "{{ peered.results[0].resource.id }}", state: absent}
            - nvidia.bare_metal.vpc_prefix: {id: "{{ prefix.resource.id }}", state: absent}
            - nvidia.bare_metal.vpc: {name: blue, site_id: "{{ site }}", state: absent}
    "#
    );
    site.folder.run_tasks(&tasks, &[])
}

#[test]
fn answers_to_the_nvidia_modules_names_and_results() {
    let site = site_with(|_| {});
    use_the_modules(&site).succeeds();
    assert_eq!(site.names_in("nico", "vpc"), ["management"]);
}

#[test]
fn the_simulator_has_the_servers_errors() {
    let site = site_with(|nico| nico["clock_speed"] = json!(0));
    let duplicate =
        nico(&site, "POST", "vpc", json!({"name": "management", "siteId": site.folder.setting("NVIDIA_BMM_SITE_ID")}));
    assert!(duplicate.status == 409 && duplicate.text.contains(MANAGEMENT), "{duplicate:?}");
    assert_eq!(nico(&site, "GET", "vpc?pageSize=101", Value::Null).status, 400);
    let deleted = nico(&site, "DELETE", &format!("vpc/{MANAGEMENT}"), Value::Null);
    assert_eq!((deleted.status, serde_json::from_str::<Value>(&deleted.text).is_err()), (202, true));
    assert_eq!(nico(&site, "GET", &format!("vpc/{MANAGEMENT}"), Value::Null).json()["status"], "Deleting");
}

/// Where a value departs from an OpenAPI schema. Unlike the schema, it allows no field that is not described.
fn departures(spec: &Value, schema: &Value, value: &Value, at: &str) -> Vec<String> {
    let schema = schema["$ref"].as_str().map_or(schema, |reference| spec.pointer(&reference[1..]).unwrap());
    let is_of = |kind: &Value| match kind.as_str().unwrap() {
        "string" => {
            value.as_str().is_some_and(|text| schema["format"] != "uuid" || uuid::Uuid::parse_str(text).is_ok())
        }
        "integer" => value.is_i64(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => value.is_null(),
    };
    let fits = schema["type"]
        .as_array()
        .map_or_else(|| schema["type"].is_null() || is_of(&schema["type"]), |kinds| kinds.iter().any(is_of));
    if !fits || schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
        return vec![format!("{at} is {value}")];
    }
    let lacking = schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|key| value.get(key.as_str().unwrap()).is_none())
        .map(|key| format!("{at} lacks {key}"));
    let in_items = value.as_array().into_iter().flatten().flat_map(|item| departures(spec, &schema["items"], item, at));
    let in_fields = value.as_object().into_iter().flatten().flat_map(|(key, field)| {
        match schema["properties"].get(key).or(schema.get("additionalProperties")) {
            Some(inner) => departures(spec, inner, field, &format!("{at}.{key}")),
            None => vec![format!("{at}.{key} is not described")],
        }
    });
    lacking.chain(in_items).chain(in_fields).collect()
}

#[test]
#[ignore = "needs NVIDIA's OpenAPI file, named by RACKWRIGHT_TEST_NICO_OPENAPI"]
fn client_and_simulator_keep_to_the_openapi_file() {
    let spec: Value =
        serde_yaml::from_str(&std::fs::read_to_string(std::env::var("RACKWRIGHT_TEST_NICO_OPENAPI").unwrap()).unwrap())
            .unwrap();
    let mut site = site_with(|_| {});
    let (url, exchanges) = http::recording_proxy(site.folder.setting("NVIDIA_BMM_API_URL"));
    site.folder.set("NVIDIA_BMM_API_URL", url);
    site.run_all(&["cluster_infra", "-cluster_infra"]);
    use_the_modules(&site).succeeds();
    let (mut found, mut operations) = (Vec::new(), std::collections::BTreeSet::new());
    for (method, target, body, reply) in exchanges.lock().unwrap().iter() {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let is_id = |part: &str| uuid::Uuid::parse_str(part).is_ok() || part == "acme";
        let fits = |route: &str| {
            route.split('/').count() == path.split('/').count()
                && route
                    .split('/')
                    .zip(path.split('/'))
                    .all(|(own, part)| own == part || (own.starts_with('{') && is_id(part)))
        };
        let (route, methods) = spec["paths"]
            .as_object()
            .unwrap()
            .iter()
            .find(|(route, _)| fits(route))
            .unwrap_or_else(|| panic!("{path} is no route"));
        let (operation, label) = (&methods[method.to_lowercase()], format!("{method} {route}"));
        assert!(operation.is_object(), "{label} is no operation");
        let is_known = |name: &str| {
            operation["parameters"].as_array().into_iter().flatten().any(|parameter| parameter["name"] == name)
        };
        found.extend(
            url::form_urlencoded::parse(query.as_bytes())
                .filter(|(name, _)| !is_known(name))
                .map(|(name, _)| format!("{label} has no parameter {name}")),
        );
        let mut check = |holder: &Value, text: &str| {
            found.extend(departures(
                &spec,
                &holder["content"]["application/json"]["schema"],
                &serde_json::from_str(text).unwrap(),
                &label,
            ))
        };
        if !body.is_empty() {
            check(&operation["requestBody"], body);
        }
        if [200, 201].contains(&reply.status) {
            check(&operation["responses"][reply.status.to_string()], &reply.text);
        }
        operations.insert(label);
    }
    assert_eq!((found, operations.len() >= 18), (Vec::new(), true), "{operations:#?}");
}
