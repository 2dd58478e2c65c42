use serde_json::json;

use crate::support::dns::{KEY_SECRET, ZONE};
use crate::support::process::{Server, await_port, free_port};
use crate::support::site::{Parts, Site};
use crate::support::{Folder, http};

struct Moto {
    _server: Server,
    url: String,
    zone: String,
}

impl Moto {
    /// The zone is the last of 102, so that finding it takes a second page.
    fn start(folder: &mut Folder) -> Self {
        let port = free_port();
        let server =
            Server::start(&["moto_server", "-H", "127.0.0.1", "-p", &port.to_string()], &folder.path("moto.log"));
        await_port(port);
        let mut moto = Self { _server: server, url: format!("http://127.0.0.1:{port}"), zone: String::new() };
        for name in (0..101).map(|number| format!("a{number}.example.com")).chain([ZONE.to_owned()]) {
            let body = format!(
                "<CreateHostedZoneRequest xmlns=\"https://route53.amazonaws.com/doc/2013-04-01/\"><Name>{name}</Name><CallerReference>{name}</CallerReference></CreateHostedZoneRequest>"
            );
            moto.zone = moto
                .call("POST", "hostedzone", body)
                .split("<Id>/")
                .nth(1)
                .unwrap()
                .split('<')
                .next()
                .unwrap()
                .to_owned();
        }
        for (name, value) in [
            ("DNS_CLASS", "dns.route53.dns"),
            ("AWS_ENDPOINT_URL", &moto.url),
            ("AWS_ACCESS_KEY_ID", "moto"),
            ("AWS_SECRET_ACCESS_KEY", "moto-only-secret"),
        ] {
            folder.set(name, value);
        }
        moto
    }

    fn call(&self, method: &str, path: &str, body: String) -> String {
        let headers = [
            ("authorization", "AWS4-HMAC-SHA256 Credential=moto/20260101/us-east-1/route53/aws4_request"),
            ("content-type", "application/xml"),
        ];
        http::send(method, &format!("{}/2013-04-01/{path}", self.url), &headers, body).text
    }

    fn addresses(&self) -> Vec<String> {
        let listing = self.call("GET", &format!("{}/rrset", self.zone), String::new());
        let mut values: Vec<_> = listing
            .split("<Value>")
            .filter_map(|rest| rest.split('<').next())
            .filter(|value| value.starts_with("203."))
            .map(str::to_owned)
            .collect();
        values.sort();
        values
    }
}

#[test]
fn route53_records_are_set_kept_and_removed() {
    // moto serves no DNS, so the lab's server stands in for Amazon's, and holds the answers already.
    let mut site = Site::described(Parts::Simulated, |site, cluster| {
        let record = |label: &str, host: u8| json!({"name": format!("{label}.{cluster}.{ZONE}"), "address": format!("203.0.113.{host}"), "ttl": 60});
        site["dns"]["records"] = json!([record("api", 3), record("api-int", 3), record("*.apps", 4)]);
    });
    let moto = Moto::start(&mut site.folder);
    let changes =
        || site.folder.read("moto.log").lines().filter(|line| line.contains("POST") && line.contains("/rrset")).count();
    site.run("external_access", &["-vvv"]).succeeds().never_says("moto-only-secret");
    site.publish().succeeds().says("changed=0");
    assert_eq!(
        (moto.addresses(), changes()),
        (["203.0.113.3", "203.0.113.3", "203.0.113.4"].map(String::from).into(), 3)
    );
    site.withdraw().succeeds();
    site.withdraw().succeeds().says("changed=0");
    assert!(moto.addresses().is_empty());

    site.folder.run_tasks(r#"
        - module_defaults:
            amazon.aws.route53: {zone: clusters.example.com, record: www.clusters.example.com, type: A}
          block:
            - {amazon.aws.route53: {state: present, value: "203.0.113.8,203.0.113.7", wait: true}, register: made}
            - {amazon.aws.route53: {state: present, value: [203.0.113.7, 203.0.113.8]}, register: same}
            - {amazon.aws.route53: {state: present, value: 203.0.113.9}, register: refused, ignore_errors: true}
            - {amazon.aws.route53: {state: present, value: 203.0.113.9, overwrite: true}, register: replaced}
            - {amazon.aws.route53: {state: get}, register: read}
            - {amazon.aws.route53: {state: get, profile: other}, register: unknown, ignore_errors: true}
            - {amazon.aws.route53: {state: "{{ item }}", record: a/b.clusters.example.com, value: 203.0.113.6}, loop: [present, absent]}
        - assert:
            that: [made is changed, same is not changed, "'overwrite' in refused.msg", replaced is changed, "'profile other' in unknown.msg", read.set.value == '203.0.113.9']
    "#, &[]).succeeds();
    assert_eq!(moto.addresses(), ["203.0.113.9"]);
}

#[test]
fn route53_takes_a_web_identity_and_is_waited_for_until_it_is_in_sync() {
    let mut site = Site::described(Parts::Simulated, |site, cluster| {
        let record = |label: &str, host: u8| json!({"name": format!("{label}.{cluster}.{ZONE}"), "address": format!("203.0.113.{host}"), "ttl": 60});
        site["dns"]["records"] = json!([record("api", 3), record("api-int", 3), record("*.apps", 4)]);
    });
    let moto = Moto::start(&mut site.folder);
    // moto is in sync at once. Amazon is not, and here never.
    let (url, exchanges) = http::rewriting_proxy(&moto.url, |reply| reply.replace("INSYNC", "PENDING"));
    site.folder.environment.retain(|(name, _)| !name.starts_with("AWS_"));
    site.folder.set("AWS_ENDPOINT_URL", url);
    site.folder.set("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/dns");
    site.folder.set("AWS_WEB_IDENTITY_TOKEN_FILE", site.folder.write("token", "identity-test-only\n"));
    let ran = site.run("external_access", &["-e", "external_access_wait_timeout=1", "-vvv"]);
    ran.exits(2).says("is still PENDING").never_says("identity-test-only");
    assert_eq!(moto.addresses().len(), 3);
    assert!(exchanges.lock().unwrap()[0].2.ends_with("WebIdentityToken=identity-test-only"));
}

#[test]
fn a_stale_answer_does_not_end_the_wait() {
    let mut site = Site::new(Parts::Real);
    let mut elsewhere = Folder::new();
    let _stale = crate::support::dns::start_knot(&mut elsewhere, "* A 192.0.2.66");
    site.folder.set("DNS_RESOLVER", elsewhere.setting("DNS_SERVER"));
    site.run("external_access", &["-e", "external_access_wait_timeout=1"])
        .exits(2)
        .says("answers 192.0.2.66 for api.")
        .says("not 203.0.113.3");
    assert_eq!(site.vips(), json!([null, null]));
}

#[test]
fn a_wildcard_above_is_not_taken_for_our_record() {
    let site = Site::described(Parts::Real, |site, _| {
        site["dns"]["records"] = json!([{"name": format!("*.{ZONE}"), "address": "192.0.2.66", "ttl": 60}])
    });
    site.publish().succeeds();
    assert_eq!(site.names("A"), ["203.0.113.3", "203.0.113.3", "203.0.113.4"]);
    site.withdraw().succeeds();
    assert!(site.writes_during(|| site.withdraw().succeeds()).is_empty());
}

#[test]
fn a_cname_in_the_place_of_a_record_is_named() {
    let mut site = Site::new(Parts::Simulated);
    let _knot = crate::support::dns::start_knot(&mut site.folder, &format!("api.{} CNAME ns", site.cluster));
    site.publish().exits(2).says("is a CNAME for ns.clusters.example.com");
}

#[test]
fn a_wrong_key_names_the_setting() {
    let mut site = Site::new(Parts::Real);
    site.folder.set("DNS_TSIG_SECRET", KEY_SECRET.replace('d', "e"));
    site.publish().exits(2).says("Check DNS_TSIG_KEY_NAME, DNS_TSIG_SECRET").never_says(&KEY_SECRET.replace('d', "e"));
}

#[test]
fn no_provider_or_an_unsupported_domain_leaves_dns_alone() {
    let site = Site::new(Parts::Simulated);
    site.run("external_access", &["-e", "dns_class=dns.noop.dns"]).succeeds();
    site.run("external_access", &["-e", "external_access_supported_base_domains=example.org"])
        .succeeds()
        .says("no DNS record is touched");
    assert!(!site.requests().iter().any(|request| request.starts_with("dns")));
}
