//! A guest's ingress. No task removes it, so the harness's other half does not apply.

use std::process::Stdio;

use serde_json::json;

use super::writes::{Crash, Writes};
use crate::support::cases::{assert_same, objects_of};
use crate::support::process::{kill, wait_until};
use crate::support::site::{Parts, Site};

const TASK: &str = "configure_guest_ingress";
/// What the task makes, the last first.
const OBJECTS: [&str; 7] = [
    "/api/v1/namespaces/openshift-ingress/services/external-ingress",
    "/apis/metallb.io/v1beta1/namespaces/metallb-system/l2advertisements/ingress-l2-advertisement",
    "/apis/metallb.io/v1beta1/namespaces/metallb-system/ipaddresspools/ingress-ipaddresspool",
    "/apis/metallb.io/v1beta1/namespaces/metallb-system/metallbs/metallb",
    "/apis/operators.coreos.com/v1alpha1/namespaces/metallb-system/subscriptions/metallb-operator",
    "/apis/operators.coreos.com/v1/namespaces/metallb-system/operatorgroups/metallb-operator-operatorgroup",
    "/api/v1/namespaces/metallb-system",
];

#[test]
fn it_survives_a_crash_or_a_lost_reply_at_each_write() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.run_all(&["hosted_cluster"]);
    site.state();
    let writes = Writes::Requests;
    writes.start_counting(&site);
    site.run_all(&[TASK]);
    assert_eq!(writes.count(&site), OBJECTS.len());
    let made = objects_of(&site);

    for (write, crash) in (0..OBJECTS.len()).flat_map(|write| Crash::ALL.map(|crash| (write, crash))) {
        for path in OBJECTS {
            site.guest().send("DELETE", path, &json!({})).json();
        }
        writes.arm(&site, crash, write);
        if crash != Crash::LostReply {
            let mut job = site.step("run", TASK, &[]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            wait_until("the write", || writes.is_struck(&site));
            kill(&mut job);
        }
        site.run_all(&[TASK]);
        assert!(writes.is_struck(&site));
        assert_same(&objects_of(&site), &made, &format!("after {crash:?} at write {write}"));
    }
}
