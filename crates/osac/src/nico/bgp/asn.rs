//! Reading an ASN, and asking a node's metadata service for its own.

use std::num::NonZeroU32;

use rackwright_ansible::modules::{Mode, ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Collection, Selector, Waited};
use rackwright_core::runtime::{self, seconds};
use rackwright_core::value::{Map, Value, digest, map};

/// It may run pods on the host's network.
const PROBE_NAMESPACE: &str = "kube-system";

/// `source` names where the value is from.
pub fn asn_in(value: &Value, source: &str) -> Result<u32> {
    let text = value.to_string();
    match text.trim().parse::<NonZeroU32>() {
        Ok(asn) => Ok(asn.get()),
        Err(_) => Err(format!("{source} is {text:.60?}, which is no ASN").into()),
    }
}

/// A short-lived Pod on a node, which asks the node's metadata service.
pub struct Probe<'a> {
    /// It must have curl.
    pub image: &'a str,
    pub url: &'a str,
    /// Seconds.
    pub timeout: f64,
}

impl Probe<'_> {
    /// The reply comes back as the Pod's termination message. The Pod is a means of reading, like a login, so it is no
    /// change; a dry run does not make it.
    pub fn ask(&self, call: &ModuleCall<'_>, guest: &Cluster, node: &str) -> Result<Value> {
        let what = format!("the metadata service of the node {node}");
        if call.mode != Mode::Apply {
            return Ok(Value::unknown(format!("a short-lived Pod that asks {what}")));
        }
        let pods = guest.collection("v1", "Pod", Some(PROBE_NAMESPACE))?;
        let name = format!("rackwright-asn-{:.12}", digest("sha256", node.as_bytes())?);
        // One that a killed job left would give an old answer.
        if pods.get(&name)?.is_some() {
            put_pod(call, &pods, &name, None)?;
        }
        put_pod(call, &pods, &name, Some(&self.pod(&name, node).into()))?;
        let watched = ("v1", "Pod", Some(PROBE_NAMESPACE));
        let outcome = guest.wait_for(watched, &Selector::named(&name), seconds(self.timeout), termination);
        runtime::despite_stop(|| put_pod(call, &pods, &name, None))?;

        let ended = call.waiter().waited(&what, self.timeout, outcome?)?.unwrap_or_default();
        if ended["exitCode"] != 0.into() {
            let message = ended["message"].to_string();
            let advice = "Set nico_peer_asn, or check nico_metadata_url";
            return Err(format!("{what} did not answer: {}. {advice}", message.trim()).into());
        }
        Ok(asn_in(&ended["message"], &format!("the reply of {what}"))?.into())
    }

    fn pod(&self, name: &str, node: &str) -> Map {
        let mut command = vec!["curl", "-fsS", "--noproxy", "*", "--max-time", "10", "--retry", "3"];
        command.extend(["-o", "/dev/termination-log", "--url", self.url.trim()]);
        let container = map! {
            "name" => "ask",
            "image" => self.image,
            "command" => command,
            "terminationMessagePolicy" => "FallbackToLogsOnError",
        };
        let spec = map! {
            "nodeName" => node,
            "hostNetwork" => true,
            "restartPolicy" => "Never",
            "automountServiceAccountToken" => false,
            "tolerations" => vec![map! { "operator" => "Exists" }],
            "containers" => vec![container],
        };
        map! { "apiVersion" => "v1", "kind" => "Pod", "metadata" => map! { "name" => name }, "spec" => spec }
    }
}

/// Creates the Pod, or without a definition deletes it at once. After a failure it looks whether the write landed.
fn put_pod(call: &ModuleCall<'_>, pods: &Collection, name: &str, definition: Option<&Value>) -> Result<()> {
    let permit = call.gate.permit_upkeep();
    let mut pauses = call.gate.pauses();
    loop {
        let written = match definition {
            Some(pod) => pods.create(&permit, pod).map(drop),
            None => pods.delete(&permit, name, &map! { "gracePeriodSeconds" => 0 }.into()).map(drop),
        };
        let Err(error) = written else { return Ok(()) };
        if error.fault.calls_for_a_fresh_look() && pods.get(name)?.is_some() == definition.is_some() {
            return Ok(());
        }
        match pauses.next() {
            Some(pause) if error.fault.may_pass() => runtime::sleep(pause)?,
            _ => return Err(error.into()),
        }
    }
}

/// How the Pod's container ended.
fn termination(found: &[Value]) -> Waited<Value> {
    let status = &found.first().ok_or("its Pod has disappeared")?["status"];
    let container = status["containerStatuses"].listed().pop().unwrap_or_default();
    let state = &container["state"];
    if let Some(terminated) = state.get("terminated") {
        return Ok(terminated.clone());
    }
    let stage = state["waiting"]["reason"].as_str().or(status["phase"].as_str()).unwrap_or("Pending");
    Err(format!("its Pod is {stage}"))
}
