//! What `audit` and `trace` share: the flags that say which site to read, and how.

use std::path::PathBuf;

use clap::Args;
use rackwright_clients::Gate;
use rackwright_core::Environment;
use rackwright_lab::site::Site;
use rackwright_osac::audit::Reach;

use super::inputs::remember_secrets_of;
use super::lab;
use super::stopped::{Result, Stopped};

/// Each registry's name, and the setting that tells its namespace.
const REGISTRIES: [(&str, &str); 2] = [
    ("rackwright-ip-registry", "RACKWRIGHT_REGISTRY_NAMESPACE"),
    ("nico-ip-registry", "NVIDIA_BMM_IP_REGISTRY_NAMESPACE"),
];

#[derive(Args, Clone, Default)]
#[group(id = "whole_site")]
pub struct Flags {
    /// Only the resources of this namespace. Default: of all
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Read this file from `lab capture` instead of the real site
    #[arg(long, value_name = "FILE")]
    pub site: Option<PathBuf>,
    /// Exit with 0 if nothing is wrong, 1 for an error, 2 if something is, 3 if that cannot be told of everything
    #[arg(long)]
    pub detailed_exitcode: bool,
}

impl Flags {
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref().map(str::trim).filter(|namespace| !namespace.is_empty())
    }

    /// Through a gate that lets no write pass.
    pub fn reading<T>(&self, environment: &Environment, read: impl FnOnce(&Reach<'_>) -> T) -> Result<T> {
        let read_in = |environment: &Environment| {
            remember_secrets_of(environment);
            let gate = Gate::new(true).with_settings(environment).map_err(Stopped::because)?;
            Ok(read(&Reach { environment, gate: &gate, rehearsal: None, namespace: self.namespace() }))
        };
        let Some(file) = &self.site else { return read_in(environment) };
        let site = lab::read(file)?;
        let (_lab, mut simulated) = lab::start_apart(&site)?;
        simulated.0.extend(registry_settings(&site));
        read_in(&simulated)
    }
}

/// A site file has the registries, but not the settings that say where they are.
fn registry_settings(site: &Site) -> impl Iterator<Item = (String, String)> {
    REGISTRIES.iter().filter_map(|(name, setting)| {
        let registry = site.hub.iter().find(|object| object["metadata"]["name"] == *name)?;
        Some(((*setting).to_owned(), registry["metadata"]["namespace"].as_str()?.to_owned()))
    })
}
