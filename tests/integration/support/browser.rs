//! A browser, driven through WebDriver.

use serde_json::{Value, json};

use super::folder::Folder;
use super::http;
use super::process::{Server, free_port, program, wait_until};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

/// A headless Chromium that reaches only this machine.
pub struct Browser {
    session_url: String,
    _driver: Server,
}

impl Browser {
    pub fn start(folder: &Folder) -> Self {
        let port = free_port();
        let driver = Server::start(&["chromedriver", &format!("--port={port}")], &folder.path("driver.log"));
        let status = format!("http://127.0.0.1:{port}/status");
        wait_until("ChromeDriver", || http::send("GET", &status, &[], String::new()).status == 200);
        let profile = format!("--user-data-dir={}", folder.path("profile").display());
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            &profile,
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        if nix::unistd::geteuid().is_root() {
            flags.push("--no-sandbox");
        }
        let options = json!({"binary": program("chromium"), "args": flags});
        let request = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": options}}});
        let sessions = format!("http://127.0.0.1:{port}/session");
        let reply = http::send("POST", &sessions, &[], request.to_string()).json();
        Self { session_url: format!("{sessions}/{}", reply["value"]["sessionId"].as_str().unwrap()), _driver: driver }
    }

    fn post(&self, path: &str, body: Value) -> Value {
        http::send("POST", &format!("{}/{path}", self.session_url), &[], body.to_string()).json()["value"].clone()
    }

    pub fn open(&self, url: &str) {
        self.post("url", json!({"url": url}));
    }

    pub fn run(&self, script: &str) -> Value {
        self.post("execute/sync", json!({"script": script, "args": []}))
    }

    /// As a user does it: it has to be in view, with nothing over it.
    pub fn click(&self, selector: &str) {
        let query = json!({"using": "css selector", "value": selector});
        self.await_true(&format!("document.querySelector({}) !== null", json!(selector)));
        let found = self.post("element", query);
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("element/{id}/click"), json!({}));
    }

    /// Into whatever has the focus.
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|way| json!({"type": way, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.post("actions", json!({"actions": [keyboard]}));
    }

    pub fn confirm(&self) {
        self.post("alert/accept", json!({}));
    }

    pub fn set_width(&self, width: u32) {
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.post("goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": screen}));
    }

    pub fn text_of(&self, selector: &str) -> String {
        let script = format!("return document.querySelector({}).innerText", json!(selector));
        self.run(&script).as_str().unwrap().to_owned()
    }

    pub fn await_true(&self, expression: &str) {
        wait_until(expression, || self.run(&format!("return {expression}")) == true);
    }

    pub fn await_text(&self, words: &str) {
        wait_until(words, || self.run("return document.body.innerText").as_str().unwrap().contains(words));
    }
}

impl Drop for Browser {
    /// Chromium would outlive its driver.
    fn drop(&mut self) {
        http::send("DELETE", &self.session_url, &[], "{}".to_owned());
    }
}
