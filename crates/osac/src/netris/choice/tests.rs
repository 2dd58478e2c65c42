use rackwright_core::value::address::parse_network;

use super::*;

const SITE: i64 = 1;

fn subnet(name: &str, prefix: &str) -> Subnet {
    Subnet { id: 1, name: name.into(), prefix: prefix.parse().unwrap(), purpose: "nat".into(), sites: vec![SITE] }
}

fn dnat(name: &str, public: &str) -> Rule {
    Rule { name: name.into(), action: "DNAT".into(), site: SITE, destination: parse_network(public), ..Rule::default() }
}

fn snat(name: &str, public: &str, comment: &str) -> Rule {
    Rule { action: "SNAT".into(), snat_to: parse_network(public), comment: comment.into(), ..dnat(name, "0.0.0.0/0") }
}

/// A site whose pool is 10.0.0.0/29.
fn site(rules: Vec<Rule>, more_subnets: Vec<Subnet>) -> Snapshot {
    let subnets = [subnet("pool", "10.0.0.0/29")].into_iter().chain(more_subnets).collect();
    Snapshot { site_id: SITE, rules, subnets, ..Snapshot::default() }
}

/// Each purpose has one rule, of the purpose's name.
fn cluster(purposes: &[&str]) -> AddressRequest {
    let with_rule =
        |purpose: &&str| (purpose.to_string(), vec![Named { name: purpose.to_string(), comment: "x".into() }]);
    let purposes = purposes.iter().map(with_rule).collect();
    AddressRequest { owner: Owner::parse("cluster/a/x"), purposes, use_edge_addresses: false, reservation: None }
}

fn external_ip(former: Option<&str>) -> AddressRequest {
    let pool = vec!["10.0.0.0/28".parse().unwrap()];
    AddressRequest {
        owner: Owner::parse("externalip/a/web"),
        purposes: [("address".to_owned(), Vec::new())].into(),
        use_edge_addresses: false,
        reservation: Some(Reservation { pool, former: former.map(|address| address.parse().unwrap()) }),
    }
}

/// The addresses, or the error.
fn choice(request: &AddressRequest, now: &Snapshot, claims: &[&str]) -> String {
    match request.choose(now, &Ledger::of(claims)) {
        Ok(chosen) => chosen.values().map(IpAddr::to_string).collect::<Vec<_>>().join(" "),
        Err(failure) => failure.message,
    }
}

#[test]
fn each_purpose_gets_an_address_of_its_own() {
    let request = cluster(&["api", "ingress"]);
    assert_eq!(choice(&request, &site(vec![], vec![]), &[]), "10.0.0.1 10.0.0.2");
    assert_eq!(request.rule_names().iter().map(|rule| rule.name.as_str()).collect::<Vec<_>>(), ["api", "ingress"]);
}

#[test]
fn whatever_holds_an_address_keeps_it() {
    let balancers = Subnet { purpose: "load-balancer".into(), ..subnet("balancers", "10.0.0.4/31") };
    let mut now = site(vec![dnat("other", "10.0.0.1")], vec![subnet("reserved", "10.0.0.2/32"), balancers]);
    let claims = ["10.0.0.3 cluster/b/y/api"];
    assert_eq!(choice(&cluster(&["api"]), &now, &claims), "10.0.0.6");
    now.hosts.push("10.0.0.6".parse().unwrap());
    let refusal = choice(&cluster(&["api"]), &now, &claims);
    assert_eq!(refusal, "no public address is free in the NAT pools of site 1: 10.0.0.0/29");
}

#[test]
fn only_the_sites_own_ipv4_pools_are_used() {
    let elsewhere = |prefix| Subnet { sites: vec![2], ..subnet("elsewhere", prefix) };
    let mut now = site(vec![], vec![elsewhere("10.0.0.0/30"), elsewhere("10.1.0.0/24"), subnet("six", "fd00::/64")]);
    assert_eq!(choice(&cluster(&["api"]), &now, &[]), "10.0.0.4");
    now.subnets.remove(0);
    assert!(choice(&cluster(&["api"]), &now, &[]).contains("has no IPv4 subnet of purpose `nat`"));
}

#[test]
fn edge_addresses_are_left_out_unless_asked_for() {
    let with_edges = AddressRequest { use_edge_addresses: true, ..cluster(&["api"]) };
    assert_eq!(choice(&with_edges, &site(vec![], vec![]), &[]), "10.0.0.0");
    // Also those of a NAT subnet inside an ExternalIP's pool, unless it is too small to have any.
    let mut now = site(vec![dnat("other", "10.0.0.0/30"), dnat("other", "10.0.0.4/31")], vec![]);
    now.hosts.push("10.0.0.6".parse().unwrap());
    now.subnets.push(subnet("small", "10.0.0.8/31"));
    assert_eq!(choice(&external_ip(None), &now, &[]), "10.0.0.8");
}

#[test]
fn a_cluster_keeps_its_claim_and_else_its_rules_address() {
    let request = cluster(&["api"]);
    let now = site(vec![dnat("api", "10.9.9.9")], vec![]);
    assert_eq!(choice(&request, &now, &["10.0.0.5 cluster/a/x/api"]), "10.0.0.5");
    assert_eq!(choice(&request, &now, &["10.0.0.5 cluster/x/api"]), "10.0.0.5");
    assert_eq!(choice(&request, &now, &[]), "10.9.9.9");
    assert_eq!(choice(&request, &now, &["10.8.8.8 cluster/a/x/api"]), "10.9.9.9");
    assert_eq!(choice(&request, &now, &["10.9.9.9 cluster/b/y/api"]), "10.0.0.1");
}

#[test]
fn a_claim_that_another_tool_overran_moves_on() {
    let claims = ["10.0.0.5 cluster/a/x/api"];
    for rule in [dnat("other", "10.0.0.5"), snat("other", "10.0.0.5", "")] {
        assert_eq!(choice(&cluster(&["api"]), &site(vec![rule], vec![]), &claims), "10.0.0.1");
    }
    // A reservation that has the cluster's name is an ExternalIP's all the same.
    assert_eq!(choice(&cluster(&["api"]), &site(vec![], vec![subnet("x", "10.0.0.5/32")]), &claims), "10.0.0.1");
}

#[test]
fn a_shared_address_is_an_error_unless_the_other_rule_is_a_plain_snat() {
    let beside = |other: Rule| choice(&cluster(&["api"]), &site(vec![dnat("api", "10.0.0.5"), other], vec![]), &[]);
    assert!(beside(dnat("other", "10.0.0.5")).contains("of api, is also used by the NAT rule other"));
    assert!(beside(snat("other", "10.0.0.5", "OSAC SNAT for y")).contains("is also used"));
    assert_eq!(beside(snat("other", "10.0.0.5", "by hand")), "10.0.0.5");
    assert_eq!(beside(dnat("other", "10.0.0.6")), "10.0.0.5");
}

#[test]
fn another_owners_rule_of_our_name_is_an_error() {
    let rule = Rule { comment: "the storage team's".into(), ..dnat("api", "10.0.0.5") };
    assert!(choice(&cluster(&["api"]), &site(vec![rule], vec![]), &[]).contains("belongs to another owner"));
}

#[test]
fn an_external_ip_keeps_its_reservation_then_its_claim_then_its_former_address() {
    let request = external_ip(Some("10.0.0.4"));
    let claims = ["10.0.0.3 externalip/a/web/address"];
    let reserved = site(vec![dnat("by-hand", "10.0.0.5")], vec![subnet("web", "10.0.0.5/32")]);
    assert_eq!(choice(&request, &reserved, &claims), "10.0.0.5");
    assert_eq!(choice(&request, &site(vec![], vec![subnet("web", "10.0.0.0/30")]), &claims), "10.0.0.3");
    assert_eq!(choice(&request, &site(vec![], vec![]), &[]), "10.0.0.4");
    let refusal = choice(&external_ip(None), &reserved, &["10.0.0.5 cluster/a/x/api"]);
    assert!(refusal.contains("is claimed by cluster/a/x/api"), "{refusal}");
}

#[test]
fn only_its_attachments_may_be_on_an_external_ips_former_address() {
    let request = external_ip(Some("10.0.0.4"));
    let attachment = Rule { comment: "OSAC ExternalIPAttachment web".into(), ..dnat("web-dnat", "10.0.0.4") };
    assert_eq!(choice(&request, &site(vec![attachment], vec![]), &[]), "10.0.0.4");
    assert_eq!(choice(&request, &site(vec![dnat("other", "10.0.0.4")], vec![]), &[]), "10.0.0.1");
    assert_eq!(choice(&request, &site(vec![], vec![subnet("shop", "10.0.0.4/32")]), &[]), "10.0.0.1");
    let full = site(vec![dnat("other", "10.0.0.0/28")], vec![]);
    assert_eq!(choice(&request, &full, &[]), "no public address is free in the pool: 10.0.0.0/28. It is full");
}

#[test]
fn a_claim_stays_while_a_rule_or_reservation_holds_its_address() {
    let is_unused = |request: AddressRequest, now| request.check_unused(&Fresh::assumed(now)).is_ok();
    assert!(is_unused(cluster(&["api"]), site(vec![dnat("other", "10.0.0.1")], vec![])));
    assert!(!is_unused(cluster(&["ingress", "api"]), site(vec![dnat("api", "10.0.0.1")], vec![])));
    assert!(!is_unused(external_ip(None), site(vec![], vec![subnet("web", "10.0.0.1/32")])));
}
