//! Parts of the simulated site, as its own servers tell them.

use anstyle::Style;
use rackwright_clients::dns::query::NameServer;
use rackwright_clients::kubernetes::{Cluster, Credentials};
use rackwright_clients::netris::{Controller, Netris};
use rackwright_clients::nico::{Api, Kind, Nico};
use rackwright_clients::{self as clients, Gate};
use rackwright_core::Environment;

use crate::report::{out, paint};

pub const NAMESPACE: &str = "osac";
pub const CLUSTER: &str = "demo";

pub fn heading(text: &str) {
    out(&format!("\n{}", paint(Style::new().bold(), text)));
}

pub fn show_instances(environment: &Environment) -> clients::Result<()> {
    heading("Objects, as NICo has them now");
    let nico = Nico::connect(&Api::from_environment(environment), &Gate::new(true), None)?;
    for kind in [Kind::Vpc, Kind::Prefix, Kind::Instance] {
        for object in nico.list(kind, &[])? {
            let name = object["name"].to_string();
            out(&format!("  {:<11} {name:<36} {}", kind.label(), object["status"]));
        }
    }
    Ok(())
}

pub fn show_rules(environment: &Environment) -> clients::Result<()> {
    let controller = Controller::from_environment(environment);
    heading("NAT rules, as Netris has them now");
    for (_, rule) in Netris::connect(&controller, &Gate::new(true), None)?.nat_rules()? {
        let shown = rule.summary();
        let public = shown["public"].to_string();
        out(&format!("  {:<26} {:<4} {public:<18} -> {}", rule.name, rule.protocol, shown["target"]));
    }
    Ok(())
}

pub fn show_names(environment: &Environment) -> clients::Result<()> {
    heading("Names, as the DNS server answers");
    let setting = |name: &str| environment.first(&[name]).unwrap_or_default();
    let server = NameServer::new(&setting("DNS_SERVER"), &Gate::new(true));
    for label in ["api", "api-int", "*.apps"] {
        let name = format!("{label}.{CLUSTER}.{}", setting("DNS_ZONE"));
        for record in server.ask(&name, "A")? {
            out(&format!("  {name:<36} -> {}", record.data));
        }
    }
    Ok(())
}

pub fn show_annotations(environment: &Environment) -> clients::Result<()> {
    heading(&format!("Annotations of the ClusterOrder {NAMESPACE}/{CLUSTER}"));
    let cluster = Cluster::connect(&Credentials::default(), environment, &Gate::new(true), None)?;
    let orders = cluster.collection("osac.openshift.io/v1alpha1", "ClusterOrder", Some(NAMESPACE))?;
    let order = orders.get(CLUSTER)?.unwrap_or_default();
    for (key, value) in order["metadata"]["annotations"].as_map().into_iter().flatten() {
        out(&format!("  {key}: {value}"));
    }
    Ok(())
}
