//! DNS records in Route 53, against moto.

use serde_json::json;

use crate::support::dns::ZONE;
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
            moto.zone = moto.create_zone(&name);
        }
        folder.set("DNS_CLASS", "dns.route53.dns");
        folder.set("AWS_ENDPOINT_URL", &moto.url);
        folder.set("AWS_ACCESS_KEY_ID", "moto");
        folder.set("AWS_SECRET_ACCESS_KEY", "moto-only-secret");
        moto
    }

    /// Gives its path.
    fn create_zone(&self, name: &str) -> String {
        let body = format!(
            "<CreateHostedZoneRequest xmlns=\"https://route53.amazonaws.com/doc/2013-04-01/\">\
             <Name>{name}</Name><CallerReference>{name}</CallerReference></CreateHostedZoneRequest>"
        );
        let reply = self.call("POST", "hostedzone", body);
        let (_, from_id) = reply.split_once("<Id>/").unwrap();
        from_id.split('<').next().unwrap().to_owned()
    }

    fn call(&self, method: &str, path: &str, body: String) -> String {
        let headers = [
            ("authorization", "AWS4-HMAC-SHA256 Credential=moto/20260101/us-east-1/route53/aws4_request"),
            ("content-type", "application/xml"),
        ];
        let reply = http::send(method, &format!("{}/2013-04-01/{path}", self.url), &headers, body);
        assert!((200..300).contains(&reply.status), "{reply:?}");
        reply.text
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

/// moto serves no DNS, so the lab's server stands in for Amazon's, and holds the answers already.
fn site_with_answers() -> Site {
    Site::described(Parts::Simulated, |site, cluster| {
        let record = |label: &str, host: u8| {
            json!({
                "name": format!("{label}.{cluster}.{ZONE}"),
                "address": format!("203.0.113.{host}"),
                "ttl": 60,
            })
        };
        site["dns"]["records"] = json!([record("api", 3), record("api-int", 3), record("*.apps", 4)]);
    })
}

#[test]
fn route53_records_are_set_kept_and_removed() {
    let mut site = site_with_answers();
    let moto = Moto::start(&mut site.folder);
    let changes =
        || site.folder.read("moto.log").lines().filter(|line| line.contains("POST") && line.contains("/rrset")).count();
    site.run("external_access", &["-vvv"]).succeeds().never_says("moto-only-secret");
    site.publish().succeeds().says("changed=0");
    assert_eq!(moto.addresses(), ["203.0.113.3", "203.0.113.3", "203.0.113.4"]);
    assert_eq!(changes(), 3);
    site.withdraw().succeeds();
    site.withdraw().succeeds().says("changed=0");
    assert!(moto.addresses().is_empty());

    let tasks = r#"
        - module_defaults:
            amazon.aws.route53: {zone: clusters.example.com, record: www.clusters.example.com, type: A}
          block:
            - {amazon.aws.route53: {state: present, value: "203.0.113.8,203.0.113.7", wait: true}, register: made}
            - {amazon.aws.route53: {state: present, value: [203.0.113.7, 203.0.113.8]}, register: same}
            - {amazon.aws.route53: {state: present, value: 203.0.113.9}, register: refused, ignore_errors: true}
            - {amazon.aws.route53: {state: present, value: 203.0.113.9, overwrite: true}, register: replaced}
            - {amazon.aws.route53: {state: get}, register: read}
            - {amazon.aws.route53: {state: get, profile: other}, register: unknown, ignore_errors: true}
            - amazon.aws.route53: {state: "{{ item }}", record: a/b.clusters.example.com, value: 203.0.113.6}
              loop: [present, absent]
        - assert:
            that:
              - made is changed
              - same is not changed
              - "'overwrite' in refused.msg"
              - replaced is changed
              - "'profile other' in unknown.msg"
              - read.set.value == '203.0.113.9'
    "#;
    site.folder.run_tasks(tasks, &[]).succeeds();
    assert_eq!(moto.addresses(), ["203.0.113.9"]);
}

#[test]
fn route53_takes_a_web_identity_and_is_waited_for_until_it_is_in_sync() {
    let mut site = site_with_answers();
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
