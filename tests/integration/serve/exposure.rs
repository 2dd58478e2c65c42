//! Tokens, TLS, and settings and requests that are refused.

use serde_json::json;

use super::project::project;
use crate::support::host::sh;
use crate::support::operator::{Served, TOKEN};
use crate::support::{BINARY, Ran, http};

#[test]
fn it_is_safe_to_expose() {
    let folder = project();
    let refuses = |more: &[&str], words: &str| {
        let mut serve = folder.command(BINARY, &[&["serve", "--state-dir", "state"], more].concat());
        Ran::of(serve.env("RACKWRIGHT_TOKEN", TOKEN)).exits(1).says(words)
    };
    folder.rackwright(&["serve", "--state-dir", "state"]).exits(1).says("set RACKWRIGHT_TOKEN");
    refuses(
        &["--settings", &folder.write("a.yml", "templates: {osac-create-subnt: {}}")],
        "Did you mean `osac-create-subnet`?",
    );
    refuses(&["--settings", &folder.write("a.yml", "version: 2\nnew: 1")], "has version 2");
    refuses(&["--tls-cert", "a.yml", "--tls-key", "a.yml"], "for TLS");
    sh(&format!(
        "cd {}; openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert",
        folder.path("").display()
    ));
    let server = Served::start(&folder, &["--tls-cert", "cert", "--tls-key", "key"]);
    refuses(&[], "another server is using it");

    let _silent_client = std::net::TcpStream::connect(server.url.trim_start_matches("https://")).unwrap();
    let status = |path: &str, authorization: &str| {
        http::send("GET", &format!("{}{path}", server.url), &[("authorization", authorization)], String::new()).status
    };
    for path in ["/api/v2/jobs/", "/api/controller/v2/job_templates/", "/api/v2/jobs/1/stdout/", "/", "/jobs/1"] {
        assert_eq!(
            ["", "Bearer ", "Bearer operator-test-onl", TOKEN].map(|given| status(path, given)),
            [401; 4],
            "{path}"
        );
    }
    assert_eq!(["/api/v2/ping/", "/api/", "/healthz"].map(|path| status(path, "")), [200; 3]);
    assert_eq!(status("/api/v2/jobs/", &format!("Bearer {TOKEN}")), 200);
    let bodies = [
        json!({"extra_vars": {"a": "b".repeat(1 << 20)}}),
        json!([]),
        json!({"extra_vars": [1]}),
        json!({"job_type": "scan"}),
        json!({"limit": "@/etc/hostname"}),
    ];
    assert_eq!(bodies.map(|body| server.try_launch("osac-create-subnet", body).status), [413, 400, 400, 400, 400]);
    assert_eq!(server.get("jobs/")["count"], 0);
    let launched = server.try_launch("osac-create-subnet", json!({}));
    assert_eq!(launched.status, 201);
    let location = format!("/api/controller/v2/jobs/{}/", launched.json()["job"]);
    assert_eq!(launched.headers["location"].to_str().unwrap(), location);

    drop(server);
    rusqlite::Connection::open(folder.path("state/jobs.db"))
        .unwrap()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    refuses(&[], "has version 99");
}
