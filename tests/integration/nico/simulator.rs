//! The simulator's own answers.

use serde_json::{Value, json};

use super::site::{MANAGEMENT, site_with};
use crate::support::http;
use crate::support::site::Site;

fn nico(site: &Site, method: &str, path: &str, body: Value) -> http::Reply {
    let url = site.folder.setting("NVIDIA_BMM_API_URL");
    let form = "grant_type=client_credentials&client_id=osac&client_secret=lab-only-client-secret";
    let granted = http::send("POST", &format!("{url}/token"), &[], form.into()).json();
    let authorization = format!("Bearer {}", granted["access_token"].as_str().unwrap());
    let url = format!("{url}/v2/org/acme/nico/{path}");
    http::send(method, &url, &[("authorization", &authorization)], body.to_string())
}

#[test]
fn the_simulator_has_the_servers_errors() {
    let site = site_with(|nico| nico["clock_speed"] = json!(0));
    let duplicate =
        nico(&site, "POST", "vpc", json!({"name": "management", "siteId": site.folder.setting("NVIDIA_BMM_SITE_ID")}));
    assert_eq!(duplicate.status, 409, "{duplicate:?}");
    assert!(duplicate.text.contains(MANAGEMENT), "{duplicate:?}");
    assert_eq!(nico(&site, "GET", "vpc?pageSize=101", Value::Null).status, 400);
    let deleted = nico(&site, "DELETE", &format!("vpc/{MANAGEMENT}"), Value::Null);
    assert_eq!(deleted.status, 202);
    assert!(serde_json::from_str::<Value>(&deleted.text).is_err());
    assert_eq!(nico(&site, "GET", &format!("vpc/{MANAGEMENT}"), Value::Null).json()["status"], "Deleting");
}
