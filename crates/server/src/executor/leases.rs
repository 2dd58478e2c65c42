//! The Leases that a project's playbook leaves behind.

use rackwright_clients::Result;
use rackwright_clients::kubernetes::{Collection, Selector};
use rackwright_core::value::map;

/// Those that a job has taken and not given back.
pub fn release(leases: &Collection, job: i64) -> Result<()> {
    for lease in leases.list(&Selector::label_is("osac.openshift.io/aap-job-id", &format!("job-{job}"))?)? {
        let only_this_one = map! { "preconditions" => map! { "uid" => &lease["metadata"]["uid"] } }.into();
        leases.delete(&leases.gate().permit_upkeep(), &lease["metadata"]["name"].to_string(), &only_this_one)?;
    }
    Ok(())
}
