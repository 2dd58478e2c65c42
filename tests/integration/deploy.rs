//! The chart, the example Job and the Kubernetes executor, on a real API server with the real Job controller.

use serde_json::{Value, json};

use crate::support::cases::each_case;
use crate::support::chart::{Deployed, await_turn, become_account, install, objects_of_job, pod_of, render};
use crate::support::host::{Host, Namespace, Setup};
use crate::support::operator::stored_by_server;
use crate::support::process::{eventually, wait_until};
use crate::support::site::{Parts, Site};
use crate::support::{Ran, project};

const CREATE: &str = "osac-create-hosted-cluster";

#[test]
fn every_role_passes_with_only_the_charts_rights() {
    each_case(|case| {
        let site = case.site(Parts::Real);
        install(&site, &json!({"metallb": case.backend == "metallb-l2", "executor": "local", "tlsSecret": "tls"}));
        become_account(&site, "job");
        Ran::of(&mut site.step("plan", case.make, &[])).succeeds();
        site.run_all(&[case.make, case.make, case.remove]);
        site.folder.run_tasks("- k8s_info: {kind: ConfigMap, namespace: default}", &[]).exits(2).says("403 Forbidden");
    });
}

#[test]
fn jobs_run_as_kubernetes_jobs_and_outlive_their_server() {
    let _turn = await_turn();
    let mut site = Site::empty(Parts::Real, "netris", |_, _| {});
    let name = site.cluster.clone();
    let templates = json!({"osac-create-subnet": {"environment": {"NETRIS_SITE_ID": "$(POD_NAME)"}}});
    let mut deployed = Deployed::start(&mut site, json!({"settings": {"templates": templates}}));
    let server = &mut deployed.server;
    let order = site.order();
    let objects = |id: u64| objects_of_job(&site, id);

    let canceled = site.hang_at("GET /api/v2/server-cluster/", || server.launch(CREATE, &order));
    server.await_output(canceled, "Choose the Agents");
    for object in objects(canceled).map(|object| object.to_string()) {
        assert!(object.contains("vars.json"), "{object}");
        assert!(!object.contains("registry.example.com"), "{object}");
    }
    assert_eq!(server.cancel(canceled), 202);
    server.ends(canceled, "canceled");
    assert!(
        site.hub.get(&format!("/apis/coordination.k8s.io/v1/namespaces/osac/leases/cluster-{name}-lock")).is_null()
    );

    let body = json!({"extra_vars": {"netris_timeout": 3, "osac_job_vars": {"resource": order}}});
    let survivor = site.hang_at("GET /api/v2/nat", || server.launch_with(CREATE, body));
    server.restart();
    assert_eq!(server.ends(survivor, "successful")["artifacts"]["ready_nodes"], 2);
    assert_eq!(["PLAY [cluster]", "PLAY RECAP"].map(|words| server.stdout(survivor).matches(words).count()), [1, 1]);
    wait_until("the Jobs to go", || [canceled, survivor].map(objects).concat().iter().all(Value::is_null));
    let failed = server.ends(server.launch_step(&site, "subnet", "run").unwrap(), "failed");
    assert!(failed["result_traceback"].as_str().unwrap().contains("$(POD_NAME)"), "{failed:#}");
    assert!(!stored_by_server(&site.folder).contains("bGFiOm9ubHktcHVsbC1zZWNyZXQ"));
    the_example_job_succeeds_and_logs_json(&site);
}

fn the_example_job_succeeds_and_logs_json(site: &Site) {
    let name = &site.cluster;
    let text = std::fs::read_to_string(project("deploy/job.yaml")).unwrap();
    let text = text.replace("demo", name).replace("rackwright-job", &format!("{name}-job"));
    let mut example: Value = serde_yaml::from_str(&text).unwrap();
    example["metadata"]["namespace"] = json!("osac");
    example["spec"]["template"]["spec"]["nodeName"] = json!(format!("node-{name}"));
    site.hub.put(&example);

    let end_of = |pod: &Value| pod["status"]["containerStatuses"][0]["state"]["terminated"].clone();
    let pods = format!("/api/v1/pods?labelSelector=job-name=external-access-{name}");
    let pod = eventually("the example", || site.hub.list(&pods).into_iter().find(|pod| end_of(pod).is_object()));
    assert_eq!(end_of(&pod)["message"], "successful: {}");
    let log = site.folder.read(&format!("{}/log", pod["metadata"]["name"].as_str().unwrap()));
    assert!(log.lines().count() > 10, "{log}");
    let has_time = |line: &str| serde_json::from_str::<Value>(line).is_ok_and(|line| line["timestamp"].is_string());
    assert!(log.lines().all(has_time), "{log}");
}

#[test]
fn nothing_of_a_job_is_lost_to_a_rotated_log_a_full_store_or_a_silent_kubelet() {
    let _turn = await_turn();
    let mut site = Site::empty(Parts::Real, "netris", |_, _| {});
    let mut deployed = Deployed::start(&mut site, json!({}));
    let server = &mut deployed.server;
    let alter_store = |statement: &str| {
        rusqlite::Connection::open(site.folder.path("state/jobs.db")).unwrap().execute_batch(statement).unwrap();
    };
    server.restart_after(|| {
        alter_store("CREATE TRIGGER full BEFORE UPDATE OF finished ON jobs BEGIN SELECT RAISE(FAIL, 'no room'); END")
    });

    let body = json!({"extra_vars": {"netris_timeout": 3, "osac_job_vars": {"resource": site.order()}}});
    let id = site.hang_at("GET /api/v2/server-cluster/", || server.launch_with(CREATE, body));
    server.await_output(id, "Choose the Agents");
    let pod = pod_of(&site, &format!("rackwright-job-{id}"))["metadata"]["name"].as_str().unwrap().to_owned();
    let log = || site.folder.read(&format!("{pod}/log"));
    site.folder.write(&format!("{pod}/rotated"), log().len().to_string());

    wait_until("the end", || site.folder.read("serve.log").contains("cannot store the end"));
    assert!(objects_of_job(&site, id)[0].is_object());
    server.restart_after(|| alter_store("DROP TRIGGER full"));
    assert_eq!(server.ends(id, "successful")["artifacts"]["ready_nodes"], 2);
    assert_eq!(server.stdout(id).matches("TASK [").count(), log().matches("TASK [").count());

    site.folder.write("no-logs", "");
    let check = server.launch_step(&site, "virtual_network", "check").unwrap();
    assert!(server.ends(check, "error")["result_traceback"].as_str().unwrap().contains("its plan could not be read"));
}

#[test]
fn each_job_gets_its_own_instance_group_as_from_aap() {
    let _turn = await_turn();
    let mut site = Site::empty(Parts::Real, "netris", |_, _| {});
    let remote = format!("{}-remote", site.cluster);
    let metadata = json!({"namespace": "osac", "name": remote});
    site.hub
        .put(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"kubeconfig": "{}"}}));
    let deployed = Deployed::start(&mut site, json!({"remoteCluster": {"secretName": remote}}));
    let container_of = |step: &str| {
        let id = deployed.server.launch_step(&site, step, "check").unwrap();
        deployed.server.ends(id, "successful");
        pod_of(&site, &format!("rackwright-job-{id}"))["spec"]["containers"][0].to_string()
    };
    let marks = ["cluster-fulfillment-ig", "network-fulfillment-ig", "OSAC_REMOTE_CLUSTER_KUBECONFIG"];
    let marks_of = |step: &str| {
        let container = container_of(step);
        marks.map(|mark| container.contains(mark))
    };
    assert_eq!(marks_of("cluster"), [true, false, false]);
    assert_eq!(marks_of("virtual_network"), [false, true, true]);

    let local = render(&site, &json!({"executor": "local"}));
    let deployment = local.iter().find(|object| object["kind"] == "Deployment").unwrap();
    let sources = deployment["spec"]["template"]["spec"]["containers"][0]["envFrom"].as_array().unwrap();
    let groups_with = |secret: &str| {
        let own = sources.iter().filter(|source| source["secretRef"]["name"] == secret);
        own.map(|source| source["prefix"].as_str().unwrap().trim_start_matches("RACKWRIGHT_GROUP_")).collect::<String>()
    };
    let secrets = ["storage-operations-ig", "compute-instance-operations-ig", "bare-metal-fulfillment-ig"];
    assert_eq!(secrets.map(groups_with), ["COMPUTE_STORAGE_", "COMPUTE_", "BAREMETAL_"]);
}

#[test]
fn the_chart_makes_grows_and_deletes_a_cluster_whose_hosts_run_real_nmstate() {
    let _turn = await_turn();
    let namespaces = [(); 3].map(|()| Namespace::new());
    let fabric = Namespace::apart("f");
    fabric.sh("ip link add vnet type bridge; ip address add 10.40.0.254/24 dev vnet; ip link set vnet up");
    for (number, namespace) in namespaces.iter().enumerate() {
        fabric.sh(&format!("ip link add p{number} master vnet up type veth peer name eth1 netns {}", namespace.name));
    }
    let mut site = Site::empty(Parts::Real, "netris", |site, _| {
        site["netris"]["cluster_templates"][0]["vnets"][0]["ipv4Gateway"] = json!("10.40.0.254/24");
        let agents = site["hub"].as_array_mut().unwrap().iter_mut().filter(|object| object["kind"] == "Agent");
        for (agent, namespace) in agents.zip(&namespaces) {
            agent["status"]["inventory"]["interfaces"][0]["ipV4Addresses"] =
                json!([format!("{}.2/24", namespace.subnet)]);
        }
    });
    let _hosts = namespaces.each_ref().map(|namespace| {
        let setup =
            Setup { namespace: Some(namespace), with_network_manager: true, port: Some(22), ..Setup::default() };
        Host::start_with(&site.folder, setup)
    });
    site.folder.set("NMSTATE_CONFIG_APPLY_LIVE", true);
    site.folder.set("SERVER_SSH_KEY", site.folder.read("id"));
    let deployed = Deployed::start(&mut site, json!({}));
    let run = |template: &str| deployed.server.ends(deployed.server.launch(template, &site.order()), "successful");
    let ways_out = || {
        let way = "ip route get 192.0.2.99 | grep -o 'via 10.* src [0-9.]*' || true";
        namespaces.each_ref().map(|namespace| namespace.sh(way).trim().to_owned())
    };
    let through_vnet = |host: u8| format!("via 10.40.0.254 dev eth1 src 10.40.0.{host}");

    run(CREATE);
    assert_eq!(ways_out(), [through_vnet(1), through_vnet(2), String::new()]);
    let requests = json!([{"resourceClass": "fc430", "numberOfNodes": 3}]);
    site.hub.patch(&site.resource_path("cluster"), json!({"spec": {"nodeRequests": requests}}));
    assert_eq!(run(CREATE)["artifacts"]["ready_nodes"], 3);
    assert_eq!(ways_out(), [1, 2, 3].map(through_vnet));
    assert_eq!(site.vips(), json!(["10.20.0.15", "10.40.0.28"]));
    assert!(site.rules().iter().any(|rule| rule.contains(":443 10.40.0.28:443")));

    run("osac-delete-hosted-cluster");
    assert_eq!(site.rules().len(), 0);
    assert_eq!(site.claims().len(), 0);
    assert_eq!(site.names_in("netris", "server-cluster").len(), 0);
}

#[test]
fn the_chart_takes_values_that_lack_its_newer_keys_or_replace_its_lists() {
    let site = Site::new(Parts::Simulated);
    let values = json!({
        "executor": "local",
        "groups": null,
        "configAsCodeSecret": null,
        "ssh": null,
        "remoteCluster": null,
        "envFrom": [{"secretRef": {"name": "mine"}}],
        "settings": {"kubernetes": {"pod": {"volumes": [{"name": "tmp", "emptyDir": {}}]}}},
    });
    let objects = render(&site, &values);
    let deployment = objects.iter().find(|object| object["kind"] == "Deployment").unwrap();
    assert_eq!(deployment["spec"]["template"]["spec"]["containers"][0]["envFrom"], values["envFrom"]);
    let text = objects.iter().find_map(|object| object["data"]["settings.yml"].as_str()).unwrap();
    let settings: Value = serde_yaml::from_str(text).unwrap();
    let volumes = settings["kubernetes"]["pod"]["volumes"].as_array().unwrap();
    let mounts = settings["kubernetes"]["container"]["volumeMounts"].as_array().unwrap();
    assert_eq!(mounts.len(), 3);
    assert!(mounts.iter().all(|mount| volumes.iter().any(|volume| volume["name"] == mount["name"])));
}
