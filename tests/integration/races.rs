//! Many jobs at once on one pool, and tools that know no claims.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::parallel::{await_room_for_a_crowd, in_background};
use crate::support::process::{kill, wait_until};
use crate::support::shared_pool::{cluster_job, external_ip_job, shared_pool};
use crate::support::site::{Parts, Site, dnat};

const JOBS: usize = 50;

fn at_once(commands: impl IntoIterator<Item = Command>) -> Vec<Ran> {
    std::thread::scope(|scope| {
        let start = |mut command: Command| scope.spawn(move || Ran::of(&mut command));
        let jobs: Vec<_> = commands.into_iter().map(start).collect();
        jobs.into_iter().map(|job| job.join().unwrap()).collect()
    })
}

fn as_a_crowd(commands: Vec<Command>) -> Vec<Ran> {
    let _room = await_room_for_a_crowd();
    in_background(|| at_once(commands))
}

/// Each public address in Netris with its holder, as a claim would say it.
fn held_in_netris(site: &Site) -> Vec<String> {
    let state = site.state();
    let of_rules = state["netris"]["nat"].as_array().unwrap().iter().map(|rule| {
        let name = site.plain(&rule["name"]);
        let parts: Vec<_> = name.split('-').collect();
        format!("{} cluster/osac/{}/{}", site.plain(&rule["destinationAddress"]), parts[0], parts[1])
    });
    let reserved = state["netris"]["subnet"].as_array().unwrap().iter().skip(1).map(|subnet| {
        let name = site.plain(&subnet["name"]);
        format!("{} externalip/osac/{name}/address", site.plain(&subnet["subnet"]["prefix"]))
    });
    of_rules.chain(reserved).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Gives how many jobs succeeded. The others must have failed for lack of an address, and hold none.
fn race_on_netris(parts: Parts, pool: &str, refuses_overlap: bool) -> usize {
    let site = shared_pool(parts, pool, refuses_overlap);
    let is_cluster = |number: usize| number.is_multiple_of(2);
    let job = |number| {
        if is_cluster(number) { cluster_job(&site, number, "netris") } else { external_ip_job(&site, number) }
    };
    let mut addresses = 0;
    let mut winners = 0;
    for (number, ran) in as_a_crowd((0..JOBS).map(job).collect()).into_iter().enumerate() {
        if ran.code == 0 {
            addresses += if is_cluster(number) { 2 } else { 1 };
            winners += 1;
        } else {
            ran.exits(2).says("no public address is free");
        }
    }
    let mut claims = site.claims();
    claims.sort();
    assert_eq!(claims, held_in_netris(&site));
    assert_eq!(claims.len(), addresses);
    winners
}

#[test]
fn fifty_jobs_share_a_netris_pool() {
    assert_eq!(race_on_netris(Parts::Real, "203.0.113.0/25", false), JOBS);
    assert_eq!(race_on_netris(Parts::Simulated, "203.0.113.0/25", true), JOBS);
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
        for (number, ran) in as_a_crowd(jobs).into_iter().enumerate() {
            let name = format!("{}{number}", site.cluster);
            let order = site.hub.get(&site.osac_path("clusterorders", &name));
            if let Some(address) = order["metadata"]["annotations"]["osac.openshift.io/ingress-endpoint"].as_str() {
                ran.succeeds();
                let earlier_holder = annotated.insert(address.into(), name.into());
                assert_eq!(earlier_holder, None);
            } else {
                ran.exits(2).says("no address is free");
            }
        }
        let registry = site.hub.get(&format!("/api/v1/namespaces/{}/configmaps/nico-ip-registry", site.registry));
        assert_eq!(annotated.len(), room);
        assert_eq!(Value::from(annotated), registry["data"]);
    }
}

/// Which of two opposed jobs wins is open, and both may lose: each checks that what it wrote still holds. But a job
/// fails only as a failed task, and only if one of its `rivals` has changed something.
#[track_caller]
fn assert_only_rivals_stopped(jobs: &[Ran], rivals: &[Ran]) {
    let is_undisturbed = rivals.iter().all(|rival| rival.code == 0 && rival.output.contains("changed=0"));
    for job in jobs.iter().filter(|job| job.code != 0) {
        assert_eq!(job.code, 2, "{}", job.output);
        assert!(job.output.contains("failed=1"), "{}", job.output);
        assert!(!is_undisturbed, "a job failed though its rivals changed nothing:\n{}", job.output);
    }
}

#[test]
fn a_create_against_a_delete_shares_no_address_and_either_rerun_converges() {
    let site = shared_pool(Parts::Simulated, "203.0.113.0/27", false);
    let jobs_with = |settings: &str| {
        let mut jobs = [cluster_job(&site, 0, "netris"), external_ip_job(&site, 1)];
        for job in &mut jobs {
            job.args(["-e", settings]);
        }
        jobs
    };
    // A create may be left waiting for DNS records that its rival has just removed.
    let creates = || jobs_with("external_access_wait_timeout=3");
    let removals = || jobs_with("external_access_state=absent external_ip_state=absent");
    for round in 0..8 {
        let newcomer = external_ip_job(&site, 2 + round);
        let mut ran = at_once(creates().into_iter().chain(removals()).chain([newcomer]));
        ran.pop().unwrap().succeeds();
        let (of_creates, of_removals) = ran.split_at(2);
        assert_only_rivals_stopped(of_creates, of_removals);
        assert_only_rivals_stopped(of_removals, of_creates);
        let held = held_in_netris(&site);
        let addresses: BTreeSet<_> = held.iter().map(|held| held.split(' ').next().unwrap()).collect();
        assert_eq!(addresses.len(), held.len(), "{held:#?}");

        let is_kept = round % 2 == 0;
        for mut rerun in if is_kept { creates() } else { removals() } {
            Ran::of(&mut rerun).succeeds();
        }
        let mut claims = site.claims();
        claims.sort();
        assert_eq!(claims, held_in_netris(&site));
        let of_newcomers = round + 1;
        assert_eq!(claims.len(), if is_kept { of_newcomers + 3 } else { of_newcomers });
    }
}

#[test]
fn an_address_that_is_taken_just_after_its_claim_is_replaced_in_the_same_job() {
    let site = Site::new(Parts::Simulated);
    // The reply to the claim is fine, and the look that follows it has to wait.
    let fault = json!({"effect": {"throttle": 3}, "matching": "GET /api/v2/nat", "skip": 1, "times": 2});
    site.lab("PUT", "fault", fault);
    let ran = std::thread::scope(|scope| {
        let job = scope.spawn(|| site.publish());
        wait_until("the look after the claim", || site.strikes() == 2);
        assert!(site.claims()[0].starts_with("203.0.113.3 "));
        site.netris("POST", "/api/v2/nat", dnat("stranger", "", "203.0.113.3", 6443)).json();
        job.join().unwrap()
    });
    ran.succeeds();
    assert!(site.claims().iter().all(|claim| !claim.starts_with("203.0.113.3 ")), "{:?}", site.claims());
}

#[test]
fn an_address_that_is_taken_behind_our_back_is_given_up() {
    for is_ours_there_too in [false, true] {
        let site = Site::new(Parts::Simulated);
        let effect = if is_ours_there_too { "hang_after" } else { "hang" };
        site.lab("PUT", "fault", json!({"effect": effect, "matching": "POST /api/v2/nat", "times": 1}));
        let mut job = site.step("run", "external_access", &[]).stdout(Stdio::null()).spawn().unwrap();
        site.await_fault();
        site.netris("POST", "/api/v2/nat", dnat("stranger", "", "203.0.113.3", 6443)).json();
        kill(&mut job);
        if is_ours_there_too {
            // Either rule may be carrying traffic by now, so a person chooses.
            site.publish().exits(2).says("is also used by the NAT rule stranger");
            let ours = site.netris_list("nat").into_iter().find(|rule| site.plain(&rule["name"]) == "N-api-dnat");
            site.netris("DELETE", &format!("/api/v2/nat/{}", ours.unwrap()["id"]), Value::Null).json();
        }
        site.publish().succeeds();
        assert_eq!(site.claims(), ["203.0.113.4 cluster/osac/N/ingress", "203.0.113.5 cluster/osac/N/api"]);
        assert_eq!(site.rules().iter().filter(|rule| rule.contains("203.0.113.3")).count(), 1);
        assert_eq!(site.names("A")[0], "203.0.113.5");
    }
}

#[test]
fn a_claim_that_is_lost_while_its_rules_are_made_fails_the_job() {
    let mut site = Site::new(Parts::Simulated);
    site.folder.set("RACKWRIGHT_RETRY_SECONDS", 1);
    std::thread::scope(|scope| {
        let publish = || site.run("external_access", &["-e", "netris_timeout=10"]);
        let job = site.hang_at("POST /api/v2/nat", || scope.spawn(publish));
        site.hub.patch(&site.registry_path(), json!({"data": {"203.0.113.3": "cluster/osac/other/api"}}));
        job.join().unwrap().exits(2).says("the claim on a public address was lost");
    });
    site.publish().succeeds();
    assert!(site.rules().iter().all(|rule| !rule.contains("203.0.113.3:")), "{:#?}", site.rules());
}
