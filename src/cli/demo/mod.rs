//! `demo`.

mod views;

use clap::Args;
use parking_lot::Mutex;
use rackwright_ansible::modules::Mode;
use rackwright_clients::netris::nat::{RULES, Rule};
use rackwright_clients::netris::{Controller, Netris};
use rackwright_clients::{self as clients, Gate};
use rackwright_core::context::RunContext;
use rackwright_core::event::Event;
use rackwright_core::value::address::parse_network;
use rackwright_core::{Environment, files};
use rackwright_osac::{audit, trace};

use self::views::{CLUSTER, NAMESPACE, heading};
use super::execution::Execution;
use super::{Result, Stopped, exit, lab, run, whole_site};
use crate::built_in;
use crate::report::{self, Summary, out};

const ORDER: &str = "clusterorder/demo";
const ATTACHMENT: &str = "externalipattachment/shop";
/// Without `-v`, other changes are only counted.
const SHOWN_KINDS: [&str; 4] = ["NAT rule", "VPC", "VPC prefix", "instance"];

#[derive(Args)]
pub struct Flags {
    /// netris publishes a cluster, attaches an address, and audits the site; nico runs the whole ClusterOrder job
    #[arg(long, value_parser = ["netris", "nico"], default_value = "netris")]
    controller: String,
    /// Show every task, and what the servers hold in between
    #[arg(short, long)]
    verbose: bool,
}

struct Demo {
    environment: Environment,
    is_verbose: bool,
}

pub fn demo(flags: &Flags) -> Result {
    let is_on_nico = flags.controller == "nico";
    let site = if is_on_nico { built_in::CLUSTER_SITE } else { built_in::DEMO_SITE };
    let (_lab, mut environment) = lab::start_apart(&lab::built_in(site)?)?;
    environment.0.insert("ANSIBLE_DISPLAY_SKIPPED_HOSTS".into(), "false".into());
    environment.0.insert("NETWORK_STEPS_COLLECTION".into(), format!("{}.steps", flags.controller));
    out("A simulated site is running on loopback: a controller, a hub, its guests and DNS. -v shows every step.");
    let demo = Demo { environment, is_verbose: flags.verbose };
    if is_on_nico { demo.on_nico() } else { demo.on_netris() }?;
    demo.show(views::show_annotations)?;
    Ok(exit::OK)
}

impl Demo {
    fn on_netris(&self) -> Result<()> {
        self.run("external_access", ORDER)?;
        self.run("attach", ATTACHMENT)?;
        if self.is_verbose {
            self.show(views::show_rules)?;
            self.show(views::show_names)?;
        }
        self.show(misdirect_the_api)?;
        self.audit_and_trace()?;
        self.run("external_access", ORDER)?;
        self.run("detach", ATTACHMENT)
    }

    fn on_nico(&self) -> Result<()> {
        self.run("cluster", ORDER)?;
        self.show(views::show_instances)?;
        self.show(views::show_names)?;
        self.audit_and_trace()
    }

    fn show(&self, view: fn(&Environment) -> clients::Result<()>) -> Result<()> {
        RunContext::current().separate_pass().enter(|| view(&self.environment)).map_err(Stopped::because)
    }

    fn run(&self, role: &str, resource: &str) -> Result<()> {
        self.prompt(&format!("run {role} --resource {resource} -n {NAMESPACE}"));
        let mut flags = run::Flags::default();
        flags.targets = vec![role.into()];
        flags.resource = Some(resource.into());
        flags.namespace = Some(NAMESPACE.into());
        flags.settings_folder = Some(files::BUILT_IN.into());
        let summary = Summary::default();
        let environment = self.environment.clone();
        let run = if self.is_verbose { run::run } else { run_briefly };
        match RunContext::current().separate_pass().enter(|| run(&flags, environment, &summary))? {
            exit::OK => Ok(()),
            _ => Err(Stopped::because(summary.cause().map(|cause| cause.text).unwrap_or_default())),
        }
    }

    fn prompt(&self, command: &str) {
        let line = format!("$ rackwright {command}");
        if self.is_verbose { heading(&line) } else { out(&report::paint(anstyle::Style::new().bold(), &line)) }
    }

    fn audit_and_trace(&self) -> Result<()> {
        let reader = whole_site::Flags::default();
        let name = format!("api.{CLUSTER}.{}", self.environment.raw("DNS_ZONE").unwrap_or_default());
        self.prompt("audit");
        let found =
            report::audit_as_text(&reader.reading(&self.environment, |reach| audit::audit(reach, false))?, true);
        // The verdict, the count of each kind, and the pools.
        let summary = found.split("\n\n").take(2).collect::<Vec<_>>().join("\n");
        out(if self.is_verbose { &found } else { &summary });
        self.prompt(&format!("trace {name}"));
        out(&report::trace_as_text(&reader.reading(&self.environment, |reach| trace::trace(reach, &name))?));
        Ok(())
    }
}

/// Shows only the changes.
fn run_briefly(flags: &run::Flags, environment: Environment, summary: &Summary) -> Result {
    let others = Mutex::new(0);
    let show = |event: &Event<'_>| {
        summary.take_in(event);
        let Event::Finished(finished) = event else { return };
        for change in &finished.changes {
            if SHOWN_KINDS.contains(&change.kind.as_str()) {
                out(&format!("  {} {} {}", change.action.sign(), change.kind, change.name));
            } else {
                *others.lock() += 1;
            }
        }
    };
    let code = Execution::read(flags, environment, Mode::Apply)?.stream(&show, None)?;
    let others = others.into_inner();
    if others > 0 {
        out(&format!("  and {others} changes to claims, DNS records and Kubernetes objects"));
    }
    Ok(code)
}

/// What the audit and the trace are to find.
fn misdirect_the_api(environment: &Environment) -> clients::Result<()> {
    out("\nNow someone edits the API's NAT rule by hand.");
    let gate = Gate::new(false);
    let netris = Netris::connect(&Controller::from_environment(environment), &gate, None)?;
    for (id, rule) in netris.nat_rules()?.into_iter().filter(|(_, rule)| rule.name.ends_with("-api-dnat")) {
        let edited = Rule { target: parse_network("10.20.0.99"), ..rule };
        netris.replace(&gate.permit_upkeep(), RULES, id, &edited.body())?;
    }
    Ok(())
}
