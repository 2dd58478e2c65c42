//! Counting a job's writes, and striking one of them.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::host::Host;
use crate::support::site::Site;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crash {
    KillBefore,
    KillAfter,
    LostReply,
}

impl Crash {
    pub const ALL: [Self; 3] = [Self::KillBefore, Self::KillAfter, Self::LostReply];

    /// As the lab and the hosts' `faulty-sudo` call it. A write that hangs gives the test time to kill the job.
    fn effect(self) -> &'static str {
        match self {
            Self::KillBefore => "hang",
            Self::KillAfter => "hang_after",
            Self::LostReply => "drop_reply",
        }
    }
}

/// The writes that a test is about.
#[derive(Clone, Copy)]
pub enum Writes<'a> {
    /// To any of the site's services.
    Requests,
    /// Those that change this host. A lost reply is then a lost connection.
    Commands(&'a Host),
}

impl<'a> Writes<'a> {
    pub fn commands_on(host: &'a Host) -> Self {
        host.install("sudo", &host.folder.path("faulty-sudo"));
        plan_on_host(host, "none 0");
        Self::Commands(host)
    }

    pub fn start_counting(self, site: &Site) {
        match self {
            Self::Requests => drop(site.lab("PUT", "fault", json!({"writes_only": true}))),
            Self::Commands(host) => plan_on_host(host, "none 0"),
        }
    }

    pub fn count(self, site: &Site) -> usize {
        match self {
            Self::Requests => site.lab("GET", "fault", Value::Null)["seen"].as_u64().unwrap() as usize,
            Self::Commands(host) => host.folder.read("run/fault/seen").lines().count(),
        }
    }

    /// Lets `skip` writes pass, and strikes the next.
    pub fn arm(self, site: &Site, crash: Crash, skip: usize) {
        let effect = crash.effect();
        match self {
            Self::Requests => {
                site.lab("PUT", "fault", json!({"effect": effect, "writes_only": true, "skip": skip, "times": 1}));
            }
            Self::Commands(host) => plan_on_host(host, &format!("{effect} {skip}")),
        }
    }

    pub fn is_struck(self, site: &Site) -> bool {
        match self {
            Self::Requests => site.strikes() == 1,
            Self::Commands(host) => host.folder.path("run/fault/struck").exists(),
        }
    }
}

fn plan_on_host(host: &Host, plan: &str) {
    let folder = &host.folder;
    if folder.path("run/fault").exists() {
        std::fs::remove_dir_all(folder.path("run/fault")).unwrap();
    }
    folder.write("run/fault/plan", format!("{plan}\n"));
    folder.write("run/fault/seen", "");
    // The stand-in runs as the user who logged in.
    for name in ["run/fault", "run/fault/plan", "run/fault/seen"] {
        std::fs::set_permissions(folder.path(name), std::fs::Permissions::from_mode(0o777)).unwrap();
    }
}
