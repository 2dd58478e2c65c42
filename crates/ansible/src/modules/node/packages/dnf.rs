//! `dnf`.

use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::dnf_output::{Act, Row, rows};
use super::transaction::{Step, add_reversals, commit, foresee};
use crate::modules::node::files::Files;
use crate::modules::node::object::perform;
use crate::modules::node::program::{Program, check_word, failure_of};
use crate::modules::node::scratch::{Scratch, is_url};
use crate::modules::resource::yes;
use crate::modules::{Failure, Mode, ModuleCall, Result};

/// Installs, upgrades or removes packages with dnf.
#[derive(Deserialize, JsonSchema)]
pub struct Dnf {
    /// Each as `name`, `name-1.2`, `name >= 1.2`, `@group`, a pattern, or a file's path or URL.
    #[serde(default, alias = "pkg")]
    name: Vec<String>,
    /// Default `present`, or with `autoremove`, `absent`.
    state: Option<State>,
    /// Only list: `installed`, `available`, `updates`, `repos`, or the packages that fit a name.
    list: Option<String>,
    #[serde(default)]
    enablerepo: Vec<String>,
    #[serde(default)]
    disablerepo: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    /// `all`, `main` or a repository.
    disable_excludes: Option<String>,
    #[serde(default)]
    enable_plugin: Vec<String>,
    #[serde(default)]
    disable_plugin: Vec<String>,
    conf_file: Option<String>,
    installroot: Option<String>,
    releasever: Option<String>,
    #[serde(default)]
    disable_gpg_check: bool,
    /// Remove what nothing needs any more.
    #[serde(default)]
    autoremove: bool,
    #[serde(default)]
    skip_broken: bool,
    #[serde(default, alias = "expire-cache")]
    update_cache: bool,
    #[serde(default)]
    cacheonly: bool,
    /// Leave out the packages that are not installed.
    #[serde(default)]
    update_only: bool,
    /// Only the upgrades that are marked so.
    #[serde(default)]
    security: bool,
    #[serde(default)]
    bugfix: bool,
    #[serde(default)]
    allow_downgrade: bool,
    /// Remove packages that are in the way.
    #[serde(default)]
    allowerasing: bool,
    best: Option<bool>,
    nobest: Option<bool>,
    #[serde(default = "yes")]
    install_weak_deps: bool,
    #[serde(default)]
    download_only: bool,
    download_dir: Option<String>,
    /// For a URL in `name`.
    #[serde(default = "yes")]
    validate_certs: bool,
    /// For the repositories.
    #[serde(default = "yes")]
    sslverify: bool,
    #[serde(default)]
    use_backend: Backend,
    /// As in Ansible it has no effect: dnf waits for its lock.
    #[serde(rename = "lock_timeout")]
    _lock_timeout: Option<i64>,
    /// As in Ansible it has no effect.
    #[serde(rename = "install_repoquery")]
    _install_repoquery: Option<bool>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Present,
    Installed,
    Latest,
    Absent,
    Removed,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Backend {
    #[default]
    Auto,
    Dnf,
    Yum,
    Yum4,
    Dnf4,
    Dnf5,
}

/// One task's use of dnf.
struct Session<'a> {
    call: &'a ModuleCall<'a>,
    wanted: &'a Dnf,
    /// The result's lines.
    results: Vec<String>,
}

pub fn dnf(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Dnf = call.parse()?;
    let mut names = items_of(&wanted.name);
    let state = wanted.state.unwrap_or(if wanted.autoremove { State::Absent } else { State::Present });
    wanted.check(&names, state)?;
    if wanted.update_cache {
        // A cache is no change, and dnf's dry run fills it anyway.
        wanted.dnf().args(["-y", "makecache", "--refresh"]).run(call)?;
    }
    if let Some(what) = &wanted.list {
        return Ok(map! { "msg" => "", "results" => wanted.listing(call, what)? });
    }
    if wanted.update_cache && names.is_empty() {
        return Ok(map! { "msg" => "Cache updated", "results" => Vec::<Value>::new(), "rc" => 0 });
    }
    let mut session = Session { call, wanted: &wanted, results: Vec::new() };
    let _scratch = session.fetch_files(&mut names)?;
    let changes_before = call.journal.change_count();
    match state {
        State::Absent | State::Removed => session.remove(&names)?,
        State::Latest if names == ["*"] => session.run("upgrade", &[])?,
        State::Latest => session.install(&names, true)?,
        State::Present | State::Installed => session.install(&names, wanted.update_only)?,
    }
    let message = match call.mode {
        _ if call.journal.change_count() == changes_before => "Nothing to do",
        Mode::Check => "Check mode: No changes made, but would have if not in check mode",
        Mode::Apply | Mode::Plan => "",
    };
    Ok(map! { "msg" => message, "results" => session.results, "rc" => 0 })
}

/// An item of a list may be a list with commas itself.
fn items_of(list: &[String]) -> Vec<String> {
    let items = list.iter().flat_map(|item| item.split(',')).map(str::trim);
    items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn is_a_file(name: &str) -> bool {
    name.ends_with(".rpm") || is_url(name)
}

/// It stands for packages that may be installed only in part.
fn is_a_set(name: &str) -> bool {
    name.starts_with('@') || name.contains(['*', '?', '['])
}

impl Dnf {
    fn check(&self, names: &[String], state: State) -> Result<()> {
        names.iter().try_for_each(|name| check_word("name", name))?;
        let removes = matches!(state, State::Absent | State::Removed);
        let is_several = |name: &String| name.contains(' ') && !name.contains(['@', '<', '>', '=']) && !is_a_file(name);
        let refusal = if names.iter().any(is_several) {
            "It appears that a space separated string of packages was passed in as an argument: use commas or a list"
        } else if self.autoremove && !removes {
            "Autoremove should be used alone or with state=absent"
        } else if removes && names.iter().any(|name| is_a_file(name)) {
            "Cannot remove paths -- please specify package name."
        } else if self.list.is_some() && !names.is_empty() {
            "parameters are mutually exclusive: name|list"
        } else if self.best.is_some() && self.nobest.is_some() {
            "parameters are mutually exclusive: best|nobest"
        } else {
            return Ok(());
        };
        Err(refusal.into())
    }

    fn dnf(&self) -> Program {
        let each = |option: &'static str, list: &[String]| {
            items_of(list).into_iter().map(move |item| format!("--{option}={item}"))
        };
        let given = |option: &str, value: &Option<String>| value.as_ref().map(|value| format!("--{option}={value}"));
        let setting = |name: &str, value: bool| format!("--setopt={name}={}", u8::from(value));
        let name = match self.use_backend {
            Backend::Auto | Backend::Dnf | Backend::Yum => "dnf",
            Backend::Yum4 | Backend::Dnf4 => "dnf-3",
            Backend::Dnf5 => "dnf5",
        };
        Program::new(name)
            .args(given("config", &self.conf_file))
            .args(given("installroot", &self.installroot))
            .args(given("releasever", &self.releasever))
            .args(given("setopt=disable_excludes", &self.disable_excludes))
            .args(each("disablerepo", &self.disablerepo))
            .args(each("enablerepo", &self.enablerepo))
            .args(each("exclude", &self.exclude))
            .args(each("disableplugin", &self.disable_plugin))
            .args(each("enableplugin", &self.enable_plugin))
            .args(self.nobest.map(|nobest| !nobest).or(self.best).map(|best| setting("best", best)))
            .args(["gpgcheck", "localpkg_gpgcheck"].map(|name| setting(name, !self.disable_gpg_check)))
            .arg(setting("clean_requirements_on_remove", self.autoremove))
            .arg(setting("install_weak_deps", self.install_weak_deps))
            .flag("--nogpgcheck", self.disable_gpg_check)
            .flag("--setopt=sslverify=0", !self.sslverify)
            .flag("--setopt=strict=0", self.skip_broken)
            .flag("--cacheonly", self.cacheonly)
    }

    fn transaction(&self, verb: &str, names: &[String]) -> Program {
        let adds = matches!(verb, "install" | "upgrade");
        self.dnf()
            .arg(verb)
            .flag("--allowerasing", adds && self.allowerasing)
            .flag("--security", verb == "upgrade" && self.security)
            .flag("--bugfix", verb == "upgrade" && self.bugfix)
            .args(names)
    }

    fn rpm(&self) -> Program {
        Program::new("rpm").option("--root", self.installroot.as_ref())
    }

    fn listing(&self, call: &ModuleCall<'_>, what: &str) -> Result<Vec<Map>> {
        check_word("list", what)?;
        let packages = |arguments: &[&str]| -> Result<Vec<Map>> {
            let format = "--queryformat=%{name} %{epoch} %{version} %{release} %{arch} %{repoid}\n";
            let listed = self.dnf().args(["-q", "repoquery", format]).args(arguments).text(call)?;
            Ok(listed.lines().filter_map(listed_package).collect())
        };
        match what {
            "installed" | "available" => packages(&[&format!("--{what}")]),
            "updates" | "upgrades" => packages(&["--upgrades"]),
            "repos" | "repositories" => {
                let table = self.dnf().args(["-q", "repolist"]).text(call)?;
                let ids = table.lines().skip(1).filter_map(|line| line.split_whitespace().next());
                Ok(ids.map(|id| map! { "repoid" => id, "state" => "enabled" }).collect())
            }
            name => Ok([packages(&["--installed", name])?, packages(&["--available", name])?].concat()),
        }
    }
}

fn listed_package(line: &str) -> Option<Map> {
    let [name, epoch, version, release, arch, repository] = line.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let full_name = format!("{epoch}:{name}-{version}-{release}.{arch}");
    Some(map! {
        "name" => name,
        "epoch" => epoch,
        "version" => version,
        "release" => release,
        "arch" => arch,
        "repo" => repository,
        "envra" => &full_name,
        "nevra" => &full_name,
        "yumstate" => if repository == "@System" { "installed" } else { "available" },
    })
}

impl<'a> Session<'a> {
    /// Puts each URL, and each file that the plan has yet to write, in a folder on the host, and renames it so.
    fn fetch_files(&self, names: &mut [String]) -> Result<Option<Scratch<'a>>> {
        if !names.iter().any(|name| is_a_file(name)) {
            return Ok(None);
        }
        let scratch = Scratch::new(self.call)?;
        for (index, name) in names.iter_mut().enumerate() {
            let file_name = format!("{index}.rpm");
            let planned = Files::new(self.call).filesystem.planned(name).flatten().and_then(|entry| entry.content);
            if is_url(name) {
                *name = scratch.download(&file_name, name, self.wanted.validate_certs)?;
            } else if let Some(content) = planned {
                *name = scratch.put(&file_name, content)?;
            }
        }
        Ok(Some(scratch))
    }

    /// The names that no installed package has or provides.
    fn missing(&self, names: &[String]) -> Result<Vec<String>> {
        const MISSING: &str = r#"root=$1; shift; for name; do wanted=$name
case $name in *.rpm) wanted=$(rpm -qp --nosignature --qf '%{NAME}' -- "$name");; esac
{ rpm --root "$root" -q -- "$wanted" || rpm --root "$root" -q --whatprovides -- "$wanted"; } > /dev/null ||
printf '%s\n' "$name"; done"#;
        let root = self.wanted.installroot.as_deref().unwrap_or("/");
        let mut missing = Vec::new();
        for name in Program::script(MISSING).arg(root).args(names).text(self.call)?.lines() {
            // rpm compares no versions.
            let query = self.wanted.dnf().args(["-q", "repoquery", "--installed", "--whatprovides", name]);
            if !name.contains(['<', '>', '=']) || query.text(self.call)?.is_empty() {
                missing.push(name.to_owned());
            }
        }
        Ok(missing)
    }

    /// dnf's `install` would also upgrade, so it is not told of what is there.
    fn install(&mut self, names: &[String], upgrades: bool) -> Result<()> {
        let missing = self.missing(names)?;
        let (mut to_install, mut to_upgrade) = (Vec::new(), Vec::new());
        for name in names {
            let is_missing = missing.contains(name);
            if !self.wanted.update_only && (is_missing || is_a_file(name)) {
                to_install.push(name.clone());
            } else if upgrades && !is_missing {
                to_upgrade.push(name.clone());
            } else if is_missing && !is_a_set(name) {
                self.results.push(format!("Packages providing {name} not installed due to update_only specified"));
            }
        }
        let mut steps = Vec::new();
        if !to_install.is_empty() {
            let simulated = self.simulate_install(&mut to_install).and_then(|rows| self.steps_of("install", rows));
            steps = foresee(self.call, simulated)?;
        }
        add_reversals(self.call, names, true, &mut steps)?;
        self.commit("install", &to_install, steps)?;
        if !upgrades {
            return Ok(());
        }
        // dnf refuses to upgrade a set of which nothing is installed.
        for set in names.iter().filter(|name| is_a_set(name)) {
            if self.simulate("upgrade", std::slice::from_ref(set)).is_ok() {
                to_upgrade.push(set.clone());
            }
        }
        if to_upgrade.is_empty() { Ok(()) } else { self.run("upgrade", &to_upgrade) }
    }

    /// Takes out the names that ask for an older version than the host has, unless that is allowed.
    fn simulate_install(&self, names: &mut Vec<String>) -> Result<Vec<Row>> {
        let has = |rows: &[Row], act: Act| rows.iter().any(|row| row.act == act);
        let rows = self.simulate("install", names)?;
        if self.wanted.allow_downgrade || !has(&rows, Act::Downgrade) {
            return Ok(rows);
        }
        for name in std::mem::take(names) {
            let alone = self.simulate("install", std::slice::from_ref(&name))?;
            if has(&alone, Act::Install) || !has(&alone, Act::Downgrade) {
                names.push(name);
            }
        }
        if names.is_empty() { Ok(Vec::new()) } else { self.simulate("install", names) }
    }

    fn remove(&mut self, names: &[String]) -> Result<()> {
        let missing = self.missing(names)?;
        let is_there = |name: &&String| is_a_set(name) || !missing.contains(name);
        let present: Vec<_> = names.iter().filter(is_there).cloned().collect();
        let absent = names.iter().filter(|name| !is_there(name));
        self.results.extend(absent.map(|name| format!("No match for argument: {name}")));
        let mut steps = Vec::new();
        if !present.is_empty() {
            steps = self.steps_of("remove", self.simulate("remove", &present)?)?;
        }
        add_reversals(self.call, names, false, &mut steps)?;
        self.commit("remove", &present, steps)?;
        if self.wanted.autoremove { self.run("autoremove", &[]) } else { Ok(()) }
    }

    fn run(&mut self, verb: &str, names: &[String]) -> Result<()> {
        let simulated = self.simulate(verb, names).and_then(|rows| self.steps_of(verb, rows));
        let steps = foresee(self.call, simulated)?;
        self.commit(verb, names, steps)
    }

    /// dnf is asked, and told no.
    fn simulate(&self, verb: &str, names: &[String]) -> Result<Vec<Row>> {
        let output = self.wanted.transaction(verb, names).arg("--assumeno").output(self.call)?;
        let said = output.stdout_text() + &output.stderr_text();
        if output.status == 0 {
            return Ok(Vec::new());
        }
        if said.contains("Operation aborted") {
            return Ok(rows(&said).ok_or_else(|| format!("cannot read what dnf would do:\n{said}"))?);
        }
        let unknown = said.lines().filter_map(|line| line.strip_prefix("No match for argument: "));
        let failures: Vec<_> = unknown.map(|name| format!("No package {name} available.")).collect();
        let message = if failures.is_empty() {
            failure_of(&output).message
        } else {
            format!("Failed to install some of the specified packages: {}", failures.join(" "))
        };
        Err(Failure::with(message, map! { "failures" => failures, "results" => Vec::<Value>::new(), "rc" => 1 }))
    }

    /// Also adds them to the results.
    fn steps_of(&mut self, verb: &str, mut rows: Vec<Row>) -> Result<Vec<Step>> {
        let replaced: Vec<_> = rows.iter().filter(|row| matches!(row.act, Act::Upgrade | Act::Downgrade)).collect();
        let replaced: Vec<_> = replaced.into_iter().map(|row| row.name.clone()).collect();
        // dnf 5 also lists the version that an upgrade replaces.
        rows.retain(|row| row.act != Act::Remove || !replaced.contains(&row.name));
        let mut installed = String::new();
        if !replaced.is_empty() {
            let query = self.wanted.rpm().args(["-q", "--qf", "%{NAME}.%{ARCH} %{EVR}\n"]).args(&replaced);
            installed = query.output(self.call)?.stdout_text();
        }
        let mut steps = Vec::new();
        for Row { act, name, architecture, version } in rows {
            let old = installed.lines().find_map(|line| line.strip_prefix(&format!("{name}.{architecture} ")));
            let (before, after) = match act {
                Act::Remove => (Some(version), None),
                _ => (old.map(str::to_owned), Some(version)),
            };
            let added = if self.only_downloads(verb) { "Downloaded" } else { "Installed" };
            self.results.extend(after.iter().map(|version| format!("{added}: {name}-{version}.{architecture}")));
            self.results.extend(before.iter().map(|version| format!("Removed: {name}-{version}.{architecture}")));
            steps.push(Step { name, before, after });
        }
        Ok(steps)
    }

    fn only_downloads(&self, verb: &str) -> bool {
        self.wanted.download_only && matches!(verb, "install" | "upgrade")
    }

    fn commit(&self, verb: &str, names: &[String], steps: Vec<Step>) -> Result<()> {
        let program = self.wanted.transaction(verb, names).arg("-y");
        if steps.is_empty() || !self.only_downloads(verb) {
            return commit(self.call, steps, program).map(drop);
        }
        let folder = self.wanted.download_dir.as_ref().map(|folder| format!("--destdir={folder}"));
        let download = program.arg("--downloadonly").args(folder);
        perform(self.call, &format!("download {}", names.join(", ")), || download.run(self.call)).map(drop)
    }
}
