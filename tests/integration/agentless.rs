//! A client, a network node with FRR, the cluster's router and its API server, each a network namespace.

use serde_json::{Value, json};

use crate::plan::keeps_its_promise;
use crate::support::Ran;
use crate::support::host::{Host, Namespace, Setup};
use crate::support::network_node::{state_key, use_network_node, write_state_file};
use crate::support::process::{Server, wait_until};
use crate::support::site::{Parts, Site};

struct Network {
    client: Namespace,
    node: Namespace,
    router: Namespace,
    server: Namespace,
}

impl Network {
    fn new(cluster: &str) -> Self {
        let client = Namespace::apart("c");
        let node = Namespace::new();
        let router = Namespace::named(|_| cluster.to_owned());
        let server = Namespace::apart("s");
        node.link(("outside", "192.0.2.1/24"), &client, ("eth0", "192.0.2.2/24"));
        node.link(("vo", "10.254.0.1/30"), &router, ("vi", "10.254.0.2/30"));
        router.link(("inside", "10.20.0.1/24"), &server, ("eth0", "10.20.0.15/24"));
        for (namespace, gateway) in [(&client, "192.0.2.1"), (&router, "10.254.0.1"), (&server, "10.20.0.1")] {
            namespace.sh(&format!("ip route add default via {gateway}"));
        }
        for namespace in [&node, &router] {
            namespace.sh("echo 1 > /proc/sys/net/ipv4/ip_forward");
        }
        Self { client, node, router, server }
    }
}

fn fetch(from: &Namespace, address: &str) -> String {
    from.sh(&format!("curl -s --noproxy '*' -m 2 http://{address}:6443/ || echo nothing"))
}

fn start_api_server(site: &Site, namespace: &Namespace) -> Server {
    site.folder.write("pages/index.html", "the API server");
    let pages = site.folder.path("pages").display().to_string();
    let words = ["ip", "netns", "exec", &namespace.name, "python3", "-m", "http.server", "6443", "-d", &pages];
    let api = Server::start(&words, &site.folder.path("api.log"));
    wait_until("the API server", || fetch(namespace, "127.0.0.1") == "the API server");
    api
}

#[test]
fn a_client_reaches_the_server_through_the_public_address_until_it_is_removed() {
    let mut site = Site::new(Parts::Simulated);
    let Network { client, node, router, server } = Network::new(&site.cluster);
    let _api = start_api_server(&site, &server);
    let host = Host::start_with(&site.folder, Setup { namespace: Some(&node), with_frr: true, ..Setup::default() });
    write_state_file(&host, &site.cluster);
    use_network_node(&mut site, &host, "id".as_ref());

    let state = || serde_json::from_str::<Value>(&host.folder.read("state.json")).unwrap();
    let on_node = || {
        let rules = router.sh("iptables -t nat -S PREROUTING");
        let routes = node.sh("ip route show root 203.0.113.0/24");
        format!("{rules}{routes}{}", state())
    };
    let converge = |state: &str| {
        let state = format!("external_access_state={state}");
        keeps_its_promise(&site, &on_node, |verb, more| {
            let arguments = [&["-e", "@network-node.json", "-e", &state], more].concat();
            Ran::of(&mut site.job(verb, "external_access", &site.cluster, &arguments))
        })
    };
    let untouched = on_node();
    assert_eq!(fetch(&client, "203.0.113.11").trim(), "nothing");
    assert_eq!(converge("absent"), 0);

    assert_eq!(converge("present"), 17);
    assert_eq!(fetch(&client, "203.0.113.11"), "the API server");
    assert_eq!(site.names("A"), ["203.0.113.11", "203.0.113.11", "203.0.113.12"]);
    assert_eq!(site.vips(), json!(["10.20.0.15", "10.20.0.246"]));
    let target = json!({"api_internal_ip": "10.20.0.15", "api_port": 6443});
    assert_eq!(state()["dnat_state"][state_key(&site.cluster)], target);
    assert_eq!(converge("present"), 0);

    server.sh("ip address add 10.20.0.16/25 dev eth0");
    server.sh("ip address del 10.20.0.15/24 dev eth0");
    server.sh("ip route replace default via 10.20.0.1");
    site.set_api_ingress(json!([{"ip": "10.20.0.16"}]));
    assert_eq!(converge("present"), 4);
    assert_eq!(fetch(&client, "203.0.113.11"), "the API server");
    assert!(!on_node().contains("10.20.0.15"));

    assert_eq!(converge("absent"), 9);
    assert_eq!(fetch(&client, "203.0.113.11").trim(), "nothing");
    wait_until("FRR to withdraw the routes", || on_node() == untouched);
}
