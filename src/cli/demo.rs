//! `demo`.

use anstyle::Style;
use clap::Args;
use rackwright_clients::dns::query::NameServer;
use rackwright_clients::kubernetes::{Cluster, Credentials};
use rackwright_clients::netris::{Controller, Netris};
use rackwright_clients::nico::{Api, Kind, Nico};
use rackwright_clients::{self as clients, Gate};
use rackwright_core::context::RunContext;
use rackwright_core::{Environment, files};

use super::{Result, Stopped, exit, lab, run};
use crate::built_in;
use crate::report::{Summary, out, paint};

const NAMESPACE: &str = "osac";
const CLUSTER: &str = "demo";
const ORDER: &str = "clusterorder/demo";
const ATTACHMENT: &str = "externalipattachment/shop";

#[derive(Args)]
pub struct Flags {
    /// netris publishes a cluster and attaches an address; nico runs the whole ClusterOrder job
    #[arg(long, value_parser = ["netris", "nico"], default_value = "netris")]
    controller: String,
}

/// Prints a part of the site.
type View = fn(&Environment) -> clients::Result<()>;

/// A job, and what to show after it.
struct Step {
    role: &'static str,
    resource: &'static str,
    views: &'static [View],
}

const ON_NETRIS: &[Step] = &[
    Step { role: "external_access", resource: ORDER, views: &[] },
    Step { role: "attach", resource: ATTACHMENT, views: &[show_rules] },
    Step { role: "detach", resource: ATTACHMENT, views: &[show_rules, show_names, show_annotations] },
];
const ON_NICO: &[Step] =
    &[Step { role: "cluster", resource: ORDER, views: &[show_instances, show_names, show_annotations] }];

pub fn demo(flags: &Flags) -> Result {
    let (site, steps) = match flags.controller.as_str() {
        "nico" => (built_in::CLUSTER_SITE, ON_NICO),
        _ => (built_in::DEMO_SITE, ON_NETRIS),
    };
    let (_lab, mut environment) = lab::start_apart(&lab::built_in(site)?)?;
    environment.0.insert("ANSIBLE_DISPLAY_SKIPPED_HOSTS".into(), "false".into());
    environment.0.insert("NETWORK_STEPS_COLLECTION".into(), format!("{}.steps", flags.controller));
    out("A simulated site is running on loopback: the controller, a hub cluster, its guests and a DNS server.");
    for step in steps {
        let code = RunContext::current().separate_pass().enter(|| step.run(&environment))?;
        if code != exit::OK {
            return Ok(code);
        }
        RunContext::current().separate_pass().enter(|| step.show(&environment)).map_err(Stopped::because)?;
    }
    Ok(exit::OK)
}

impl Step {
    fn run(&self, environment: &Environment) -> Result {
        heading(&format!("$ rackwright run {} --resource {} -n {NAMESPACE}", self.role, self.resource));
        let mut flags = run::Flags::default();
        flags.targets = vec![self.role.into()];
        flags.resource = Some(self.resource.into());
        flags.namespace = Some(NAMESPACE.into());
        flags.settings_folder = Some(files::BUILT_IN.into());
        run::run(&flags, environment.clone(), &Summary::default())
    }

    fn show(&self, environment: &Environment) -> clients::Result<()> {
        self.views.iter().try_for_each(|view| view(environment))
    }
}

fn heading(text: &str) {
    out(&format!("\n{}", paint(Style::new().bold(), text)));
}

fn show_instances(environment: &Environment) -> clients::Result<()> {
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

fn show_rules(environment: &Environment) -> clients::Result<()> {
    let controller = Controller::from_environment(environment);
    heading("NAT rules, as Netris has them now");
    for (_, rule) in Netris::connect(&controller, &Gate::new(true), None)?.nat_rules()? {
        let shown = rule.summary();
        let public = shown["public"].to_string();
        out(&format!("  {:<26} {:<4} {public:<18} -> {}", rule.name, rule.protocol, shown["target"]));
    }
    Ok(())
}

fn show_names(environment: &Environment) -> clients::Result<()> {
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

fn show_annotations(environment: &Environment) -> clients::Result<()> {
    heading(&format!("Annotations of the ClusterOrder {NAMESPACE}/{CLUSTER}"));
    let cluster = Cluster::connect(&Credentials::default(), environment, &Gate::new(true), None)?;
    let orders = cluster.collection("osac.openshift.io/v1alpha1", "ClusterOrder", Some(NAMESPACE))?;
    let order = orders.get(CLUSTER)?.unwrap_or_default();
    for (key, value) in order["metadata"]["annotations"].as_map().into_iter().flatten() {
        out(&format!("  {key}: {value}"));
    }
    Ok(())
}
