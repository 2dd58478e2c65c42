//! The server's own audit.

use serde_json::json;

use crate::support::browser::{Browser, ENTER};
use crate::support::chart::{Deployed, await_turn};
use crate::support::operator::TOKEN;
use crate::support::site::{Parts, Site};

#[test]
fn the_charts_audit_reaches_the_metrics_and_the_page_which_also_traces() {
    let _turn = await_turn();
    let mut site = Site::new(Parts::Real);
    site.publish().succeeds();
    let rule = site.netris_list("nat")[0]["id"].clone();
    site.netris("DELETE", &format!("/api/v2/nat/{rule}"), json!({})).json();
    let deployed = Deployed::start(&mut site, json!({"settings": {"audit": {"every_minutes": 100_000}}}));
    let server = &deployed.server;
    let browser = Browser::start(&site.folder);
    browser.open(&format!("{}/audit", server.url.replace("//", &format!("//me:{TOKEN}@"))));

    browser.click("form[data-send='/audit'] button");
    browser.await_true("document.getElementById('pools') !== null");
    // The hub has the other tests' orders too, and the page shows only the first findings.
    let found = browser.text_of("#found-drift");
    assert!(found.contains("clusterorder/osac/c"), "{found}");
    let metrics = server.metrics();
    for line in ["audit_findings{kind=\"unread\"} 0", "audit_success 1", "cidrs=\"203.0.113.0/27\"} 30"] {
        assert!(metrics.contains(line), "{line} is not in {metrics}");
    }
    assert!(!metrics.contains("audit_findings{kind=\"drift\"} 0"), "{metrics}");

    browser.open(&format!("{}/audit", server.url));
    browser.press(&format!("/clusterorder/osac/{}{ENTER}", site.cluster));
    browser.await_text("broken");
}
