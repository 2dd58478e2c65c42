//! What the host's name service says of users and groups.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::modules::node::object::planned;
use crate::modules::node::program::{Program, check_word, failure_of};
use crate::modules::{ModuleCall, Result};

pub const USER: &str = "user";
pub const GROUP: &str = "group";

const NO_SUCH_KEY: i32 = 2;

/// In an account that is yet to be made, `None` is what the host will choose.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub uid: Option<u32>,
    /// The primary group's name.
    pub group: Option<String>,
    /// A plan shows the name: the number of a group that it makes is not known.
    #[serde(skip)]
    pub gid: Option<u32>,
    pub groups: BTreeSet<String>,
    pub comment: String,
    pub home: String,
    pub shell: Option<String>,
    /// The hash, without the `!` that locks it.
    pub password: Option<String>,
    pub locked: Option<bool>,
    /// Days since 1970. Here and below, -1 is no limit.
    pub expires: Option<i64>,
    pub inactive_days: Option<i64>,
    pub min_days: Option<i64>,
    pub max_days: Option<i64>,
    pub warn_days: Option<i64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct GroupEntry {
    pub name: String,
    pub gid: Option<u32>,
}

/// Refuses what cannot be a field of /etc/passwd or /etc/group.
pub fn check_name(argument: &str, name: &str) -> Result<()> {
    if name.contains([':', ',']) {
        return Err(format!("`{argument}` must not hold `:` or `,`, as {name:?} does").into());
    }
    check_word(argument, name)
}

/// The fields of each entry that has the key, or of all.
fn entries(call: &ModuleCall<'_>, database: &str, key: Option<&str>) -> Result<Vec<Vec<String>>> {
    let output = Program::new("getent").args(["--", database]).args(key).output(call)?;
    if ![0, NO_SUCH_KEY].contains(&output.status) {
        return Err(failure_of(&output));
    }
    Ok(output.stdout_text().lines().map(|line| line.split(':').map(str::to_owned).collect()).collect())
}

/// By its name or its number.
pub fn read_group(call: &ModuleCall<'_>, key: &str) -> Result<Option<GroupEntry>> {
    Ok(match entries(call, "group", Some(key))?.first().map(Vec::as_slice) {
        Some([name, _, gid, ..]) => Some(GroupEntry { name: name.clone(), gid: gid.parse().ok() }),
        _ => None,
    })
}

/// As the plan leaves it so far.
pub fn find_group(call: &ModuleCall<'_>, key: &str) -> Result<Option<GroupEntry>> {
    planned(call, GROUP, key)?.map_or_else(|| read_group(call, key), Ok)
}

/// As the plan leaves it so far.
pub fn find_account(call: &ModuleCall<'_>, name: &str) -> Result<Option<Account>> {
    planned(call, USER, name)?.map_or_else(|| read_account(call, name), Ok)
}

pub fn read_account(call: &ModuleCall<'_>, name: &str) -> Result<Option<Account>> {
    let found = entries(call, "passwd", Some(name))?.into_iter().next().unwrap_or_default();
    let [found_name, _, uid, gid, comment, home, shell] = &found[..] else { return Ok(None) };
    // A name of digits has found the user with that number.
    if uid == name && found_name != name {
        return Ok(None);
    }
    let mut account = Account {
        uid: uid.parse().ok(),
        group: Some(read_group(call, gid)?.map_or(gid.clone(), |group| group.name)),
        gid: gid.parse().ok(),
        comment: comment.clone(),
        home: home.clone(),
        shell: Some(shell.clone()),
        ..Account::default()
    };
    for group in entries(call, "group", None)? {
        if let [group, _, _, members] = &group[..]
            && members.split(',').any(|member| member == name)
        {
            account.groups.insert(group.clone());
        }
    }
    // Only root finds an entry here.
    let shadow = entries(call, "shadow", Some(name))?.into_iter().next().unwrap_or_default();
    if let [_, password, _, min, max, warn, inactive, expires, ..] = &shadow[..] {
        let days = |field: &str| Some(field.parse().unwrap_or(-1));
        account.password = Some(password.trim_start_matches('!').into());
        account.locked = Some(password.starts_with('!'));
        account.expires = days(expires);
        account.inactive_days = days(inactive);
        account.min_days = days(min);
        account.max_days = days(max);
        account.warn_days = days(warn);
    }
    Ok(Some(account))
}
