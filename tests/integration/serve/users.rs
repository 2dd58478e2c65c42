//! A server that has a user for each right.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::operator::Served;

pub const VIEWER: &str = "viewer-token-test-only";
pub const LAUNCHER: &str = "launcher-token-test-only";
pub const REVIEWER: &str = "reviewer-token-test-only";
pub const WITHOUT_RIGHTS: &str = "idle-token-test-only";

pub fn start_with_users(folder: &Folder, mut settings: Value, more: &[&str]) -> Served {
    let users = json!([
        {"name": "viewer", "token": VIEWER, "rights": ["view"]},
        {"name": "launcher", "token": LAUNCHER, "rights": ["launch"]},
        {"name": "reviewer", "token": REVIEWER, "rights": ["approve"]},
        {"name": "idle", "token": WITHOUT_RIGHTS, "rights": []},
    ]);
    settings["users"]["file"] = folder.write("users.yml", json!({"users": users}).to_string()).into();
    let settings = folder.write("settings.yml", settings.to_string());
    Served::start(folder, &[&["--settings", &settings], more].concat())
}

/// `verdict` is `approve` or `deny`. Gives the reply's status.
pub fn decide(server: &Served, id: u64, verdict: &str, body: Value) -> u16 {
    server.call_as(REVIEWER, "POST", &format!("jobs/{id}/{verdict}/"), body).status
}
