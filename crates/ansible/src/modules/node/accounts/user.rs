//! `user`.

use std::collections::BTreeSet;

use rackwright_core::value::secret::Secret;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::database::{Account, GROUP, GroupEntry, USER, check_name, find_account, find_group, read_account};
use super::user_key::UserKey;
use crate::modules::node::files::{Files, folder_of};
use crate::modules::node::object::{HostObject, perform, reach, rehearse};
use crate::modules::node::program::{Program, check_line};
use crate::modules::resource::{Presence, yes};
use crate::modules::{Mode, ModuleCall, Result};

const SECONDS_A_DAY: f64 = 86_400.0;

/// Makes the folder `$1` from the skeleton `$2` for the owner `$3`, with the mode that useradd would give it.
const MAKE_HOME: &str = r#"set -e; mkdir -p -- "$1"; [ ! -d "$2" ] || cp -a -- "$2/." "$1"; chown -hR -- "$3" "$1"
setting() { sed -n "s/^$1[[:space:]]\{1,\}\([0-7]\{1,\}\).*/\1/p" /etc/login.defs 2> /dev/null | tail -n 1; }
mode=$(setting HOME_MODE); mask=$(setting UMASK)
chmod -- "${mode:-$(printf %o $((0777 & ~0${mask:-22})))}" "$1""#;

/// Makes, changes or removes a user.
#[derive(Deserialize, JsonSchema)]
pub struct User {
    #[serde(alias = "user")]
    name: String,
    #[serde(default)]
    state: Presence,
    uid: Option<u32>,
    /// Another user may have the same `uid`.
    #[serde(default)]
    non_unique: bool,
    /// The primary group.
    group: Option<String>,
    /// The other groups. The user leaves all the rest, unless `append` is set.
    groups: Option<Vec<String>>,
    #[serde(default)]
    append: bool,
    comment: Option<String>,
    home: Option<String>,
    #[serde(default = "yes", alias = "createhome")]
    create_home: bool,
    /// Move the folder's content when `home` changes.
    #[serde(default)]
    move_home: bool,
    /// What a new home is copied from.
    skeleton: Option<String>,
    /// For a new home.
    umask: Option<String>,
    shell: Option<String>,
    /// A hash, as the filter `password_hash` gives.
    password: Option<Secret>,
    #[serde(default)]
    update_password: PasswordUpdate,
    password_lock: Option<bool>,
    /// When the account ends, in seconds since 1970. A negative number is never.
    expires: Option<f64>,
    /// Days, as for the next three.
    password_expire_min: Option<i64>,
    password_expire_max: Option<i64>,
    password_expire_warn: Option<i64>,
    password_expire_account_disable: Option<i64>,
    /// Give a new user a number from the system's range.
    #[serde(default)]
    system: bool,
    /// The range that a new user's number is taken from.
    uid_min: Option<u32>,
    uid_max: Option<u32>,
    /// A new user's SELinux user.
    seuser: Option<String>,
    /// With `absent`, remove the home and the mail too.
    #[serde(default)]
    remove: bool,
    /// Remove a user who is logged in, or replace an SSH key.
    #[serde(default)]
    force: bool,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PasswordUpdate {
    #[default]
    Always,
    OnCreate,
}

/// The arguments, with what they refer to on the host.
struct Request<'a> {
    user: &'a User,
    primary_group: Option<GroupEntry>,
    groups: Option<BTreeSet<String>>,
    /// For a user who is yet to be made.
    default_home: String,
    /// A new user cannot have a group of their own if its name is taken.
    has_namesake_group: bool,
}

pub fn user(call: &ModuleCall<'_>) -> Result<Map> {
    let mut user: User = call.parse()?;
    user.check(call)?;
    let files = Files::new(call);
    user.home = user.home.map(|home| files.filesystem.expand(&home)).transpose()?;
    let before = find_account(call, &user.name)?;
    let request = Request::resolve(call, &user, before.is_none())?;
    let Some(account) = reach(call, &request)? else {
        let mut result = map! { "name" => &user.name, "state" => "absent" };
        if before.is_some() {
            result.extend(map! { "force" => user.force, "remove" => user.remove });
        }
        return Ok(result);
    };
    if before.is_none() && user.group.is_none() && !request.has_namesake_group {
        rehearse(call, GROUP, &user.name, &GroupEntry { name: user.name.clone(), gid: None });
    }
    user.provide_home(call, before.as_ref(), &account)?;
    let mut result = user.result(call, before.is_none(), &account);
    result.extend(call.parse::<UserKey>()?.provide(call, &user.name, &account, user.force)?);
    Ok(result)
}

impl User {
    fn check(&self, call: &ModuleCall<'_>) -> Result<()> {
        check_name("name", &self.name)?;
        if let Some(password) = self.password.as_ref().map(Secret::expose) {
            check_line("password", password)?;
            let hash = password.trim_start_matches(['!', '*']);
            if !hash.is_empty() && !hash.starts_with('$') {
                call.journal.warn("The input password appears not to have been hashed: use the filter `password_hash`");
            }
        }
        if self.append && self.groups.is_none() {
            call.journal.warn("'append' is set, but no 'groups' are specified");
        }
        Ok(())
    }

    /// useradd and usermod see to a new or moved home. This is for one that is missing.
    fn provide_home(&self, call: &ModuleCall<'_>, before: Option<&Account>, account: &Account) -> Result<()> {
        if !self.create_home {
            return Ok(());
        }
        let is_seen_to = before.is_none_or(|before| self.move_home && before.home != account.home);
        let key = format!("home {}", account.home);
        let is_planned = call.host.planned(&key).is_some();
        let is_dry_run = call.host.rehearses(&key, || true.into());
        if is_planned || (is_seen_to && is_dry_run) || Files::new(call).exists(&account.home)? {
            return Ok(());
        }
        let skeleton = self.skeleton.as_deref().unwrap_or("/etc/skel");
        let make = Program::script(MAKE_HOME).args([&account.home, skeleton, &format!("{}:", self.name)]);
        perform(call, &format!("make the home {}", account.home), || make.run(call)).map(drop)
    }

    fn result(&self, call: &ModuleCall<'_>, is_new: bool, account: &Account) -> Map {
        let or_later = |known: Value| {
            let is_pending = known.is_null() && call.mode == Mode::Plan;
            if is_pending { Value::unknown(format!("the user {}", self.name)) } else { known }
        };
        let mut result = map! {
            "name" => &self.name,
            "state" => "present",
            "uid" => or_later(account.uid.into()),
            "group" => or_later(account.gid.into()),
            "comment" => &account.comment,
            "home" => &account.home,
            "shell" => or_later(account.shell.as_ref().into()),
        };
        if is_new {
            result.extend(map! { "system" => self.system, "create_home" => self.create_home });
        } else {
            result.extend(map! { "append" => self.append, "move_home" => self.move_home });
        }
        if let Some(groups) = &self.groups {
            result.set("groups", groups.join(","));
        }
        if self.password.is_some() {
            result.set("password", "NOT_LOGGING_PASSWORD");
        }
        result
    }
}

impl<'a> Request<'a> {
    fn resolve(call: &ModuleCall<'_>, user: &'a User, is_new: bool) -> Result<Self> {
        let mut request =
            Self { user, primary_group: None, groups: None, default_home: String::new(), has_namesake_group: false };
        if user.state == Presence::Absent {
            return Ok(request);
        }
        let group_named = |key: &str| -> Result<GroupEntry> {
            match find_group(call, key)? {
                Some(group) => Ok(group),
                // `--check` forgets the group that an earlier task would have made.
                None if is_new && call.mode == Mode::Check => Ok(GroupEntry { name: key.into(), gid: None }),
                None => Err(format!("Group {key} does not exist").into()),
            }
        };
        request.primary_group = user.group.as_deref().map(group_named).transpose()?;
        if let Some(groups) = &user.groups {
            let keys = groups.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|key| !key.is_empty());
            request.groups = Some(keys.map(|key| Ok(group_named(key)?.name)).collect::<Result<_>>()?);
        }
        if is_new {
            let defaults = Program::new("useradd").arg("-D").output(call)?.stdout_text();
            let homes = defaults.lines().find_map(|line| line.strip_prefix("HOME=")).unwrap_or("/home");
            request.default_home = format!("{homes}/{}", user.name);
            request.has_namesake_group = find_group(call, &user.name)?.is_some();
        }
        Ok(request)
    }

    fn set_password(&self, account: &mut Account, is_new: bool) {
        let user = self.user;
        let given = user.password.as_ref().filter(|_| is_new || user.update_password == PasswordUpdate::Always);
        if let Some(given) = given.map(Secret::expose)
            && account.password.as_deref() != Some(given.trim_start_matches('!'))
        {
            account.password = Some(given.trim_start_matches('!').into());
            account.locked = Some(given.starts_with('!'));
        }
        // Like usermod, this does not unlock an account that would then need no password.
        let has_password = account.password.as_ref().is_some_and(|hash| !hash.is_empty());
        if user.password_lock == Some(true) || has_password {
            account.locked = user.password_lock.or(account.locked);
        }
    }

    fn useradd(&self, call: &ModuleCall<'_>, wanted: &Account) -> Result<()> {
        let user = self.user;
        let for_home = |option: Option<String>| option.filter(|_| user.create_home);
        if user.create_home {
            Program::new("mkdir").args(["-p", "--", &folder_of(&wanted.home)]).run(call)?;
        }
        let program = Program::new("useradd")
            .arg(if user.create_home { "-m" } else { "-M" })
            .flag("-r", user.system)
            .flag("-N", user.group.is_none() && self.has_namesake_group)
            .option("-Z", user.seuser.as_ref())
            .option("-k", for_home(user.skeleton.clone()))
            .option("-K", for_home(user.umask.as_ref().map(|mask| format!("UMASK={mask}"))))
            .option("-K", user.uid_min.map(|uid| format!("UID_MIN={uid}")))
            .option("-K", user.uid_max.map(|uid| format!("UID_MAX={uid}")));
        self.with_differences(program, &Account::default(), wanted).run(call).map(drop)
    }

    fn usermod(&self, call: &ModuleCall<'_>, now: &Account, wanted: &Account) -> Result<()> {
        let only_lock_differs = now.password == wanted.password && now.locked != wanted.locked;
        let program = Program::new("usermod")
            .flag("-m", self.user.move_home && now.home != wanted.home)
            .flag(if wanted.locked == Some(true) { "-L" } else { "-U" }, only_lock_differs);
        let without_ageing =
            |account: &Account| Account { min_days: None, max_days: None, warn_days: None, ..account.clone() };
        if without_ageing(now) == without_ageing(wanted) {
            return Ok(());
        }
        self.with_differences(program, now, wanted).run(call).map(drop)
    }

    /// Adds the options that useradd and usermod share, and the name.
    fn with_differences(&self, program: Program, now: &Account, wanted: &Account) -> Program {
        let new_uid = if_changed(&now.uid, &wanted.uid);
        let groups = Vec::from_iter(wanted.groups.clone()).join(",");
        let lock = if wanted.locked == Some(true) { "!" } else { "" };
        program
            .option("-u", new_uid)
            .flag("-o", new_uid.is_some() && self.user.non_unique)
            .option("-g", if_changed(&now.group, &wanted.group))
            .option("-G", (now.groups != wanted.groups).then_some(groups))
            .option("-c", (now.comment != wanted.comment).then_some(&wanted.comment))
            .option("-d", (now.home != wanted.home).then_some(&wanted.home))
            .option("-s", if_changed(&now.shell, &wanted.shell))
            .option("-e", if_changed(&now.expires, &wanted.expires))
            .option("-f", if_changed(&now.inactive_days, &wanted.inactive_days))
            .arg(&self.user.name)
            .secret_option("-p", if_changed(&now.password, &wanted.password).map(|hash| format!("{lock}{hash}")))
    }

    fn chage(&self, call: &ModuleCall<'_>, now: &Account, wanted: &Account) -> Result<()> {
        let min = if_changed(&now.min_days, &wanted.min_days);
        let max = if_changed(&now.max_days, &wanted.max_days);
        let warn = if_changed(&now.warn_days, &wanted.warn_days);
        if min.or(max).or(warn).is_some() {
            Program::new("chage")
                .option("-m", min)
                .option("-M", max)
                .option("-W", warn)
                .arg(&self.user.name)
                .run(call)?;
        }
        Ok(())
    }
}

fn if_changed<'a, T: PartialEq>(now: &Option<T>, wanted: &'a Option<T>) -> Option<&'a T> {
    wanted.as_ref().filter(|_| now != wanted)
}

impl HostObject for Request<'_> {
    type State = Account;
    const KIND: &'static str = USER;

    fn name(&self) -> String {
        self.user.name.clone()
    }

    fn read(&self, call: &ModuleCall<'_>) -> Result<Option<Account>> {
        read_account(call, &self.user.name)
    }

    fn wanted(&self, now: Option<&Account>) -> Option<Account> {
        let user = self.user;
        if user.state == Presence::Absent {
            return None;
        }
        let mut account = now.cloned().unwrap_or(Account { home: self.default_home.clone(), ..Account::default() });
        account.uid = user.uid.or(account.uid);
        account.comment = user.comment.clone().unwrap_or(account.comment);
        account.home = user.home.clone().unwrap_or(account.home);
        account.shell = user.shell.clone().or(account.shell);
        // Two groups may share a number.
        if let Some(group) = &self.primary_group
            && (group.gid.is_none() || group.gid != account.gid)
        {
            account.group = Some(group.name.clone());
        }
        match &self.groups {
            Some(groups) if user.append => account.groups.extend(groups.clone()),
            Some(groups) => account.groups.clone_from(groups),
            None => {}
        }
        self.set_password(&mut account, now.is_none());
        let last_day = user.expires.map(|seconds| (seconds / SECONDS_A_DAY).floor().max(-1.0) as i64);
        account.expires = last_day.or(account.expires);
        account.inactive_days = user.password_expire_account_disable.or(account.inactive_days);
        account.min_days = user.password_expire_min.or(account.min_days);
        account.max_days = user.password_expire_max.or(account.max_days);
        account.warn_days = user.password_expire_warn.or(account.warn_days);
        Some(account)
    }

    fn change(&self, call: &ModuleCall<'_>, now: Option<&Account>, wanted: Option<&Account>) -> Result<()> {
        let user = self.user;
        match (now, wanted) {
            (_, None) => Program::new("userdel")
                .flag("-f", user.force)
                .flag("-r", user.remove)
                .arg(&user.name)
                .run(call)
                .map(drop),
            (None, Some(wanted)) => {
                self.useradd(call, wanted)?;
                // useradd sets no ageing, and for a system user no expiry.
                let made = read_account(call, &user.name)?.ok_or("useradd has made no user")?;
                let rest = self.wanted(Some(&made)).unwrap_or_default();
                self.change(call, Some(&made), Some(&rest))
            }
            (Some(now), Some(wanted)) => {
                self.usermod(call, now, wanted)?;
                self.chage(call, now, wanted)
            }
        }
    }
}
