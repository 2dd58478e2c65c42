//! Many jobs at once on one pool, and tools that know no claims.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::site::{Parts, Site, dnat};

const JOBS: usize = 50;

fn at_once(commands: impl Iterator<Item = Command>) -> Vec<Ran> {
    std::thread::scope(|scope| {
        commands
            .map(|mut command| scope.spawn(move || Ran::of(&mut command)))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|job| job.join().unwrap())
            .collect()
    })
}

/// The demo's site with a pool that clusters and ExternalIPs share, and a guest that NICo's jobs can use too.
fn shared_pool(parts: Parts, pool: &str, refuses_overlap: bool) -> Site {
    let mut site = Site::described(parts, |site, _| {
        site["netris"]["subnets"] = json!([{"name": "public", "prefix": pool, "purpose": "nat"}]);
        site["netris"]["allocations"] = json!([{"name": "pool", "prefix": pool}]);
        site["netris"]["behaviour"] = json!({"refuse_competing_rules": refuses_overlap});
        let metadata = json!({"name": "worker", "labels": {"node-role.kubernetes.io/worker": ""}, "annotations": {"k8s.ovn.org/l3-gateway-config": r#"{"default": {"next-hop": "10.40.0.1"}}"#}});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"conditions": [{"type": "Ready", "status": "True"}]}});
        site["guests"][0]["objects"].as_array_mut().unwrap().push(node);
    });
    site.hub.put(&json!({"apiVersion": "osac.openshift.io/v1alpha1", "kind": "Tenant", "metadata": {"namespace": "osac", "name": "acme", "annotations": {"osac.openshift.io/bgp-asn": "65010"}}, "spec": {}}));
    site.folder.set("NVIDIA_BMM_INGRESS_CIDR", pool);
    site.folder.set("RACKWRIGHT_RETRY_SECONDS", 60);
    site
}

/// Another cluster that is up, and shares the first one's guest.
fn cluster_job(site: &Site, number: usize, backend: &str) -> Command {
    let (name, namespace) = (format!("{}{number}", site.cluster), format!("osac-{}", site.cluster));
    let objects = [
        json!({"apiVersion": "osac.openshift.io/v1alpha1", "kind": "ClusterOrder", "metadata": {"namespace": "osac", "name": name, "annotations": {"osac.openshift.io/tenant": "acme"}}, "spec": {"templateID": "ocp_small"}}),
        json!({"apiVersion": "hypershift.openshift.io/v1beta1", "kind": "HostedCluster", "metadata": {"namespace": namespace, "name": name}, "status": {"kubeconfig": {"name": format!("{}-admin-kubeconfig", site.cluster)}}}),
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": format!("{namespace}-{name}")}}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": format!("{namespace}-{name}"), "name": "kube-apiserver"},
               "spec": {"type": "LoadBalancer", "ports": [{"port": 6443}]}, "status": {"loadBalancer": {"ingress": [{"ip": "10.20.0.15"}]}}}),
    ];
    objects.iter().for_each(|object| site.hub.put(object));
    let settings = format!(
        "cluster_working_namespace={namespace} server_cluster_vpc_id=7 network_steps_collection={backend} nico_peer_asn=65001"
    );
    site.job("run", "external_access", &name, &["-e", &settings])
}

fn external_ip_job(site: &Site, number: usize) -> Command {
    let (name, annotations) = (
        format!("{}{number}", site.attachment),
        json!({"osac.openshift.io/implementation-strategy": "netris", "osac.openshift.io/externalippool-name": "pool"}),
    );
    site.hub.put(&json!({"apiVersion": "osac.openshift.io/v1alpha1", "kind": "ExternalIP", "metadata": {"namespace": "osac", "name": name, "annotations": annotations}, "spec": {"pool": "pool"}}));
    site.job("run", "external_ip", &name, &[])
}

/// Each public address in Netris with its holder, as a claim would say it.
fn held_in_netris(site: &Site) -> Vec<String> {
    let state = site.state();
    let of_rules = state["netris"]["nat"].as_array().unwrap().iter().map(|rule| {
        let name = site.plain(&rule["name"]);
        let parts: Vec<_> = name.split('-').collect();
        format!("{} cluster/{}/{}", site.plain(&rule["destinationAddress"]), parts[0], parts[1])
    });
    let reserved = state["netris"]["subnet"].as_array().unwrap().iter().skip(1).map(|subnet| {
        format!("{} externalip/{}/address", site.plain(&subnet["subnet"]["prefix"]), site.plain(&subnet["name"]))
    });
    of_rules.chain(reserved).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Gives how many jobs succeeded. The others must have failed for lack of an address, and hold none.
fn race_on_netris(parts: Parts, pool: &str, refuses_overlap: bool) -> usize {
    let site = shared_pool(parts, pool, refuses_overlap);
    let jobs: Vec<_> = (0..JOBS)
        .map(
            |number| {
                if number % 2 == 0 { cluster_job(&site, number, "netris") } else { external_ip_job(&site, number) }
            },
        )
        .collect();
    let (mut addresses, mut winners) = (0, 0);
    for (number, ran) in at_once(jobs.into_iter()).into_iter().enumerate() {
        match ran.code {
            0 => (addresses, winners) = (addresses + 2 - number % 2, winners + 1),
            _ => drop(ran.exits(2).says("no public address is free")),
        }
    }
    let mut claims = site.claims();
    claims.sort();
    assert_eq!((claims.len(), claims), (addresses, held_in_netris(&site)));
    winners
}

#[test]
fn fifty_jobs_share_a_netris_pool() {
    assert_eq!(
        [
            race_on_netris(Parts::Real, "203.0.113.0/25", false),
            race_on_netris(Parts::Simulated, "203.0.113.0/25", true)
        ],
        [JOBS; 2]
    );
}

#[test]
fn with_too_small_a_netris_pool_the_rest_fail_and_hold_nothing() {
    assert!((7..=14).contains(&race_on_netris(Parts::Simulated, "203.0.113.0/28", false)));
}

#[test]
fn fifty_jobs_share_nicos_ingress_network_or_fail_when_it_is_full() {
    for (parts, pool, room) in [(Parts::Real, "198.51.100.0/26", JOBS), (Parts::Simulated, "198.51.100.0/28", 14)] {
        let site = shared_pool(parts, pool, false);
        let jobs: Vec<_> = (0..JOBS).map(|number| cluster_job(&site, number, "nico")).collect();
        let mut annotated = serde_json::Map::new();
        for (number, ran) in at_once(jobs.into_iter()).into_iter().enumerate() {
            let name = format!("{}{number}", site.cluster);
            match site.hub.get(&site.osac_path("clusterorders", &name))["metadata"]["annotations"]["osac.openshift.io/ingress-endpoint"].as_str() {
                Some(address) => assert_eq!((ran.succeeds().code, annotated.insert(address.into(), name.into())), (0, None)),
                None => drop(ran.exits(2).says("no address is free")),
            }
        }
        let registry = site.hub.get(&format!("/api/v1/namespaces/{}/configmaps/nico-ip-registry", site.registry));
        assert_eq!((annotated.len(), Value::from(annotated)), (room, registry["data"].clone()));
    }
}

#[test]
fn a_create_against_a_delete_shares_no_address_and_either_rerun_converges() {
    let site = shared_pool(Parts::Simulated, "203.0.113.0/27", false);
    let removal = |mut job: Command| {
        job.args(["-e", "external_access_state=absent external_ip_state=absent"]);
        job
    };
    for round in 0..8 {
        let jobs = || [cluster_job(&site, 0, "netris"), external_ip_job(&site, 1)];
        let newcomer = external_ip_job(&site, 2 + round);
        at_once(jobs().into_iter().chain(jobs().map(removal)).chain([newcomer])).pop().unwrap().succeeds();
        let addresses: BTreeSet<_> =
            held_in_netris(&site).iter().map(|held| held.split(' ').next().unwrap().to_owned()).collect();
        assert_eq!(addresses.len(), held_in_netris(&site).len(), "{:#?}", held_in_netris(&site));
        let is_kept = round % 2 == 0;
        jobs().into_iter().for_each(|job| drop(Ran::of(&mut if is_kept { job } else { removal(job) }).succeeds()));
        assert_eq!(
            (site.claims().into_iter().collect::<BTreeSet<_>>(), site.claims().len()),
            (held_in_netris(&site).into_iter().collect(), round + if is_kept { 4 } else { 1 })
        );
    }
}

#[test]
fn an_address_that_is_taken_behind_our_back_is_given_up() {
    for is_ours_there_too in [false, true] {
        let site = Site::new(Parts::Simulated);
        site.lab("PUT", "fault", json!({"effect": if is_ours_there_too { "hang_after" } else { "hang" }, "matching": "POST /api/v2/nat", "times": 1}));
        let mut job = site.step("run", "external_access", &[]).stdout(Stdio::null()).spawn().unwrap();
        crate::support::process::eventually("the rule", || {
            (site.lab("GET", "fault", Value::Null)["struck"] == 1).then_some(())
        });
        site.netris("POST", "/api/v2/nat", dnat("stranger", "", "203.0.113.3", 6443)).json();
        job.kill().and_then(|()| job.wait()).unwrap();
        if is_ours_there_too {
            // Either rule may be carrying traffic by now, so a person chooses.
            site.publish().exits(2).says("is also used by the NAT rule stranger");
            let ours = site.netris_list("nat").into_iter().find(|rule| site.plain(&rule["name"]) == "N-api-dnat");
            site.netris("DELETE", &format!("/api/v2/nat/{}", ours.unwrap()["id"]), Value::Null).json();
        }
        site.publish().succeeds();
        assert_eq!(site.claims(), ["203.0.113.4 cluster/N/ingress", "203.0.113.5 cluster/N/api"]);
        assert_eq!(
            (site.rules().iter().filter(|rule| rule.contains("203.0.113.3")).count(), site.names("A")[0].as_str()),
            (1, "203.0.113.5")
        );
    }
}

#[test]
fn claims_are_listed_and_only_orphans_whose_address_is_unused_are_freed() {
    let site = shared_pool(Parts::Simulated, "203.0.113.0/27", false);
    [cluster_job(&site, 0, "netris"), external_ip_job(&site, 1), cluster_job(&site, 2, "nico")]
        .iter_mut()
        .for_each(|job| drop(Ran::of(job).succeeds()));
    for number in [0, 2] {
        site.hub
            .send("DELETE", &site.osac_path("clusterorders", &format!("{}{number}", site.cluster)), &Value::Null)
            .json();
    }
    site.netris(
        "DELETE",
        &format!(
            "/api/v2/nat/{}",
            site.netris_list("nat").iter().find(|rule| rule["destinationPort"] == "6443").unwrap()["id"]
        ),
        Value::Null,
    )
    .json();
    let standings = |more: &[&str]| {
        site.plain(
            &site
                .folder
                .rackwright(&[&["claims", "--json"], more].concat())
                .succeeds()
                .json()
                .as_array()
                .unwrap()
                .iter()
                .map(|claim| claim["standing"].clone())
                .collect(),
        )
    };
    assert!(site.writes_during(|| assert_eq!(standings(&[]), "[orphan,kept,held,orphan]")).is_empty());
    let mut blind = site.folder.command(crate::support::BINARY, &["claims", "--free-orphans"]);
    Ran::of(blind.env_remove("NETRIS_CONTROLLER_URL")).succeeds().says("Netris was not asked");
    assert_eq!(standings(&[]), "[orphan,kept,held]");
    assert_eq!([standings(&["--free-orphans"]), standings(&[])], ["[freed,kept,held]", "[kept,held]"]);
    site.folder
        .rackwright(&["claims"])
        .succeeds()
        .says("its owner is gone, but the NAT rule c0x0-ingress-http-dnat uses the address");
}
