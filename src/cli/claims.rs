//! `claims`.

use clap::Args;
use rackwright_clients::Gate;
use rackwright_core::Environment;
use rackwright_osac::standing::{Claims, Standing};

use super::exit;
use super::stopped::{Result, Stopped};
use crate::report;

#[derive(Args)]
pub struct Flags {
    /// The registries' namespace
    #[arg(short, long, env = "RACKWRIGHT_REGISTRY_NAMESPACE", default_value = "hardware-inventory")]
    namespace: String,
    /// Free the claims whose owner is gone and whose address nothing uses
    #[arg(long)]
    free_orphans: bool,
    /// The site has no Netris controller, so there is none to ask whether an address is in use
    #[arg(long)]
    no_netris: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn claims(flags: &Flags) -> Result {
    let environment = Environment::of_process();
    let gate = Gate::new(!flags.free_orphans).with_settings(&environment).map_err(Stopped::because)?;
    let registries = Claims::new(&environment, &gate, flags.namespace.trim(), flags.no_netris)
        .map_err(|failure| Stopped::because(failure.message))?;
    let claims = registries.claims(flags.free_orphans).map_err(|failure| Stopped::because(failure.message))?;
    if flags.json {
        report::data(&serde_json::to_string_pretty(&claims).unwrap_or_default());
        return Ok(exit::OK);
    }
    for claim in &claims {
        let standing = match claim.standing {
            Standing::Held => "held",
            Standing::Orphan => "orphan: its owner is gone",
            Standing::Kept => "kept: its owner is gone, but",
            Standing::Freed => "freed",
        };
        let address = claim.address.to_string();
        let reason = claim.reason.as_deref().unwrap_or_default();
        let line = format!("{address:<16} {:<40} {standing} {reason}", claim.holder);
        report::out(line.trim_end());
    }
    report::out(&format!("{} claim(s) in the namespace {}", claims.len(), flags.namespace));
    report::out("`rackwright audit` also shows the addresses that are in use without a claim.");
    Ok(exit::OK)
}
