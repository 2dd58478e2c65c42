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
use crate::report::{Summary, out, paint};

const NAMESPACE: &str = "osac";
const CLUSTER: &str = "demo";

#[derive(Args)]
pub struct Flags {
    /// netris publishes a cluster and attaches an address; nico runs the whole ClusterOrder job
    #[arg(long, value_parser = ["netris", "nico"], default_value = "netris")]
    controller: String,
}

type View = fn(&Environment) -> clients::Result<()>;

pub fn demo(flags: &Flags) -> Result {
    let (order, attachment) = (&*format!("clusterorder/{CLUSTER}"), "externalipattachment/shop");
    let (site, jobs): (_, &[(&str, &str, &[View])]) = match &*flags.controller {
        "nico" => {
            (crate::built_in::CLUSTER_SITE, &[("cluster", order, &[show_instances, show_names, show_annotations])])
        }
        _ => (
            crate::built_in::DEMO_SITE,
            &[
                ("external_access", order, &[]),
                ("attach", attachment, &[show_rules]),
                ("detach", attachment, &[show_rules, show_names, show_annotations]),
            ],
        ),
    };
    let (_lab, mut environment) = lab::start_apart(&lab::built_in(site)?)?;
    environment.0.insert("ANSIBLE_DISPLAY_SKIPPED_HOSTS".into(), "false".into());
    environment.0.insert("NETWORK_STEPS_COLLECTION".into(), format!("{}.steps", flags.controller));
    out("A simulated site is running on loopback: the controller, a hub cluster, its guests and a DNS server.");
    for (role, resource, views) in jobs {
        heading(&format!("$ rackwright run {role} --resource {resource} -n {NAMESPACE}"));
        let mut flags = run::Flags::default();
        (flags.targets, flags.resource, flags.namespace) =
            (vec![(*role).into()], Some((*resource).into()), Some(NAMESPACE.into()));
        flags.settings_folder = Some(files::BUILT_IN.into());
        match RunContext::new().enter(|| run::run(&flags, environment.clone(), &Summary::default()))? {
            exit::OK => RunContext::new()
                .enter(|| views.iter().try_for_each(|show| show(&environment)))
                .map_err(Stopped::because)?,
            failed => return Ok(failed),
        }
    }
    Ok(exit::OK)
}

fn show_instances(environment: &Environment) -> clients::Result<()> {
    heading("Objects, as NICo has them now");
    let nico = Nico::connect(&Api::from_environment(environment), &Gate::new(true), None)?;
    for kind in [Kind::Vpc, Kind::Prefix, Kind::Instance] {
        nico.list(kind, &[])?.iter().for_each(|object| {
            out(&format!("  {:<11} {:<36} {}", kind.label(), object["name"].to_string(), object["status"]))
        });
    }
    Ok(())
}

fn heading(text: &str) {
    out(&format!("\n{}", paint(Style::new().bold(), text)));
}

fn setting(environment: &Environment, name: &str) -> String {
    environment.first(&[name]).unwrap_or_default()
}

fn show_rules(environment: &Environment) -> clients::Result<()> {
    let controller = Controller::from_environment(environment);
    heading("NAT rules, as Netris has them now");
    for (_, rule) in Netris::connect(&controller, &Gate::new(true), None)?.nat_rules()? {
        let shown = rule.summary();
        out(&format!(
            "  {:<26} {:<4} {:<18} -> {}",
            rule.name,
            rule.protocol,
            shown["public"].to_string(),
            shown["target"]
        ));
    }
    Ok(())
}

fn show_names(environment: &Environment) -> clients::Result<()> {
    heading("Names, as the DNS server answers");
    let server = NameServer::new(&setting(environment, "DNS_SERVER"), &Gate::new(true));
    for name in
        ["api", "api-int", "*.apps"].map(|label| format!("{label}.{CLUSTER}.{}", setting(environment, "DNS_ZONE")))
    {
        server.ask(&name, "A")?.iter().for_each(|record| out(&format!("  {name:<36} -> {}", record.data)));
    }
    Ok(())
}

fn show_annotations(environment: &Environment) -> clients::Result<()> {
    heading(&format!("Annotations of the ClusterOrder {NAMESPACE}/{CLUSTER}"));
    let cluster = Cluster::connect(&Credentials::default(), environment, &Gate::new(true), None)?;
    let order = cluster
        .collection("osac.openshift.io/v1alpha1", "ClusterOrder", Some(NAMESPACE))?
        .get(CLUSTER)?
        .unwrap_or_default();
    order["metadata"]["annotations"]
        .as_map()
        .into_iter()
        .flatten()
        .for_each(|(key, value)| out(&format!("  {key}: {value}")));
    Ok(())
}
