//! `apt`.

use rackwright_core::value::{Map, MapExt, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::apt_lists::{Lists, Retries};
use super::dpkg::{self, Installed};
use super::transaction::{Step, add_reversals, commit, expects_new_sources, foresee};
use crate::connection::Output;
use crate::modules::node::files::Files;
use crate::modules::node::object::perform;
use crate::modules::node::program::{Program, check_word};
use crate::modules::node::scratch::{Scratch, is_url};
use crate::modules::resource::yes;
use crate::modules::{Effect, Failure, Mode, ModuleCall, Result};

/// Runs a program while policy-rc.d, which decides whether a package may start its service, ends with the status `$1`.
const WITH_POLICY: &str = r#"set -e; policy=/usr/sbin/policy-rc.d; kept=$policy.kept-$$
[ ! -e "$policy" ] || mv -- "$policy" "$kept"
trap 'rm -f -- "$policy"; [ ! -e "$kept" ] || mv -- "$kept" "$policy"' EXIT; trap 'exit 1' HUP INT TERM PIPE
printf '#!/bin/sh\nexit %d\n' "$1" > "$policy"; chmod 755 "$policy"; shift; "$@""#;

/// Installs, upgrades or removes packages with apt-get.
#[derive(Deserialize, JsonSchema)]
pub struct Apt {
    /// Each as `name`, `name=1.2*`, `name>=1.2` or a pattern.
    #[serde(default, alias = "package", alias = "pkg")]
    name: Vec<String>,
    #[serde(default)]
    state: State,
    /// A package's file on the host, or its URL.
    deb: Option<String>,
    /// Upgrade everything. `dist` and `full` may remove packages for that.
    #[serde(default)]
    upgrade: Upgrade,
    #[serde(default, alias = "update-cache")]
    update_cache: bool,
    /// Update the lists if they are older than so many seconds.
    #[serde(default)]
    cache_valid_time: i64,
    /// Default 5.
    update_cache_retries: Option<u32>,
    /// Seconds. Default 12.
    update_cache_retry_max_delay: Option<f64>,
    /// Remove a package's configuration too.
    #[serde(default)]
    purge: bool,
    #[serde(alias = "default-release")]
    default_release: Option<String>,
    #[serde(alias = "install-recommends")]
    install_recommends: Option<bool>,
    /// apt-get's `--force-yes`.
    #[serde(default)]
    force: bool,
    /// Default `force-confdef,force-confold`.
    dpkg_options: Option<String>,
    /// Remove what nothing needs any more.
    #[serde(default)]
    autoremove: bool,
    /// Delete the downloads that no source has any more.
    #[serde(default)]
    autoclean: bool,
    /// Delete all downloads.
    #[serde(default)]
    clean: bool,
    /// Fail rather than remove a package.
    #[serde(default)]
    fail_on_autoremove: bool,
    /// 101 keeps packages from starting their services.
    policy_rc_d: Option<u8>,
    /// Leave out the packages that are not installed.
    #[serde(default)]
    only_upgrade: bool,
    #[serde(default, alias = "allow-unauthenticated")]
    allow_unauthenticated: bool,
    #[serde(default, alias = "allow-downgrade", alias = "allow_downgrades", alias = "allow-downgrades")]
    allow_downgrade: bool,
    #[serde(default)]
    allow_change_held_packages: bool,
    /// Seconds to wait for another apt. Default 60.
    lock_timeout: Option<u32>,
    /// Either way apt-get is used, never aptitude.
    #[serde(default, rename = "force_apt_get")]
    _force_apt_get: bool,
    /// Either way nothing is installed for the module's own sake.
    #[serde(default = "yes", rename = "auto_install_module_deps")]
    _auto_install_module_deps: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum State {
    #[default]
    Present,
    Latest,
    Absent,
    BuildDep,
    Fixed,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Upgrade {
    #[default]
    #[serde(alias = "False")]
    No,
    #[serde(alias = "True")]
    Yes,
    Safe,
    Full,
    Dist,
}

/// A package as a task names it.
struct Wish {
    name: String,
    version: Version,
}

enum Version {
    Any,
    /// It may have wildcards.
    Like(String),
    AtLeast(String),
}

impl Wish {
    fn parse(text: &str) -> Result<Self> {
        let (name, version) = match (text.split_once(">="), text.split_once('=')) {
            (Some((name, least)), _) => (name, Version::AtLeast(least.trim().into())),
            (_, Some((name, like))) => (name, Version::Like(like.trim().into())),
            _ => (text, Version::Any),
        };
        let name = name.trim();
        check_word("name", name)?;
        // To apt-get these would be a search, or an order to remove.
        if text.matches('=').count() > 1 || name.starts_with(['?', '~']) || name.ends_with('-') {
            return Err(format!("invalid package spec: {text}").into());
        }
        Ok(Self { name: name.into(), version })
    }

    fn is_met_by(&self, call: &ModuleCall<'_>, version: &str) -> Result<bool> {
        match &self.version {
            Version::Any => Ok(true),
            Version::Like(like) => Ok(glob::Pattern::new(like).is_ok_and(|pattern| pattern.matches(version))),
            Version::AtLeast(least) => dpkg::is_at_least(call, version, least),
        }
    }

    fn word(&self) -> String {
        match &self.version {
            Version::Like(like) => format!("{}={like}", self.name),
            Version::Any | Version::AtLeast(_) => self.name.clone(),
        }
    }
}

pub fn apt(call: &ModuleCall<'_>) -> Result<Map> {
    let mut wanted: Apt = call.parse()?;
    wanted.name.retain(|name| !name.trim().is_empty());
    let goals = [!wanted.name.is_empty(), wanted.deb.is_some(), wanted.upgrade != Upgrade::No];
    if goals.into_iter().filter(|is_given| *is_given).count() > 1 {
        return Err("parameters are mutually exclusive: deb|package|upgrade".into());
    }
    let has_goal = goals.contains(&true);
    if wanted.clean {
        perform(call, "apt-get clean", || Program::new("apt-get").arg("clean").run(call))?;
    }
    let mut lists = Lists::read(call)?;
    if wanted.update_cache || wanted.cache_valid_time > 0 {
        let count = wanted.update_cache_retries.unwrap_or(5);
        let retries = Retries { count, longest_pause: wanted.update_cache_retry_max_delay.unwrap_or(12.0) };
        lists = lists.refreshed(call, wanted.cache_valid_time, &retries)?;
    }
    let changes_before = call.journal.change_count();
    let outputs = wanted.change_packages(call)?;
    // New lists count only where they are all that the task asks for.
    let has_changed =
        call.journal.change_count() > changes_before || (!has_goal && (lists.have_changed || wanted.clean));
    let mut result = map! {
        "changed" => has_changed,
        "cache_updated" => lists.have_changed,
        "cache_update_time" => lists.updated_at,
    };
    if !outputs.is_empty() {
        result.set("stdout", outputs.iter().map(Output::stdout_text).collect::<String>());
        result.set("stderr", outputs.iter().map(Output::stderr_text).collect::<String>());
    }
    Ok(result)
}

impl Apt {
    fn change_packages(&self, call: &ModuleCall<'_>) -> Result<Vec<Output>> {
        let is_all = self.name.iter().any(|name| name == "*");
        let output = if let Some(files) = &self.deb {
            self.install_files(call, files)?
        } else if is_all && (self.state != State::Latest || self.name.len() > 1) {
            return Err("the name `*` is only for `state: latest`, and stands alone".into());
        } else if is_all || self.upgrade != Upgrade::No {
            self.upgrade_all(call)?
        } else if self.name.is_empty() {
            return self.tidy(call);
        } else {
            match self.state {
                State::Absent => self.remove(call)?,
                State::BuildDep => {
                    self.name.iter().try_for_each(|name| check_word("name", name))?;
                    self.run(call, self.apt_get("build-dep").args(&self.name))?
                }
                State::Present | State::Latest | State::Fixed => self.install(call)?,
            }
        };
        Ok(Vec::from_iter(output))
    }

    fn apt_get(&self, verb: &str) -> Program {
        let dpkg_options = self.dpkg_options.as_deref().unwrap_or("force-confdef,force-confold").split(',');
        let dpkg_options = dpkg_options.map(str::trim).filter(|option| !option.is_empty());
        let removes = verb.ends_with("remove");
        Program::new("apt-get")
            .env("DEBIAN_FRONTEND", "noninteractive")
            .env("DEBIAN_PRIORITY", "critical")
            // Without the last, a name that no package has is taken for a regular expression.
            .args(["-y", "-q", "-oAPT::Cmd::Pattern-Only=true"])
            .arg(format!("-oDPkg::Lock::Timeout={}", self.lock_timeout.unwrap_or(60)))
            .args(dpkg_options.map(|option| format!("-oDpkg::Options::=--{option}")))
            .args(self.install_recommends.map(|wanted| format!("-oAPT::Install-Recommends={wanted}")))
            .args(self.default_release.as_ref().map(|release| format!("-oAPT::Default-Release={release}")))
            .flag("--force-yes", self.force)
            .flag("--auto-remove", self.autoremove && verb != "autoclean")
            .flag("--purge", self.purge && removes)
            .flag("--no-remove", self.fail_on_autoremove && !removes)
            .flag("--fix-broken", self.state == State::Fixed && verb == "install")
            .flag("--allow-unauthenticated", self.allow_unauthenticated)
            .flag("--allow-downgrades", self.allow_downgrade)
            .flag("--allow-change-held-packages", self.allow_change_held_packages)
            .arg(verb)
    }

    fn simulate(call: &ModuleCall<'_>, program: &Program) -> Result<Vec<Step>> {
        let simulated = program.clone().arg("--simulate").text(call).map_err(reworded);
        foresee(call, simulated.map(|output| dpkg::simulated_steps(&output)))
    }

    fn commit(&self, call: &ModuleCall<'_>, steps: Vec<Step>, program: Program) -> Result<Option<Output>> {
        match self.policy_rc_d {
            Some(status) => commit(call, steps, program.inside(Program::script(WITH_POLICY).arg(status))),
            None => commit(call, steps, program),
        }
    }

    fn run(&self, call: &ModuleCall<'_>, program: Program) -> Result<Option<Output>> {
        self.commit(call, Self::simulate(call, &program)?, program)
    }

    fn upgrade_all(&self, call: &ModuleCall<'_>) -> Result<Option<Output>> {
        if expects_new_sources(call) {
            call.journal.report(Effect::Hole("what is upgraded depends on lists that are not read yet".into()));
        }
        match self.upgrade {
            Upgrade::Dist | Upgrade::Full => self.run(call, self.apt_get("dist-upgrade")),
            _ => self.run(call, self.apt_get("upgrade").arg("--with-new-pkgs")),
        }
    }

    /// For a task that names no package.
    fn tidy(&self, call: &ModuleCall<'_>) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        if self.state == State::Fixed {
            outputs.extend(self.run(call, self.apt_get("install"))?);
        }
        if self.autoremove {
            outputs.extend(self.run(call, self.apt_get("autoremove"))?);
        }
        if self.autoclean && self.apt_get("autoclean").arg("--simulate").text(call)?.contains("Del ") {
            outputs.extend(perform(call, "apt-get autoclean", || self.apt_get("autoclean").run(call))?);
        }
        Ok(outputs)
    }

    /// With each pattern replaced by the packages that it fits.
    fn wishes(&self, call: &ModuleCall<'_>) -> Result<Vec<Wish>> {
        let mut wishes = Vec::new();
        for text in &self.name {
            let wish = Wish::parse(text)?;
            if !wish.name.contains(['*', '?', '[']) {
                wishes.push(wish);
                continue;
            }
            let pattern = glob::Pattern::new(&wish.name).map_err(|error| format!("{text}: {error}"))?;
            let known = Program::new("apt-cache").arg("pkgnames").text(call)?;
            let fitting: Vec<_> = known.lines().filter(|name| pattern.matches(name)).collect();
            if fitting.is_empty() {
                return Err(format!("No package(s) matching '{}' available", wish.name).into());
            }
            wishes.extend(fitting.into_iter().map(|name| Wish { name: name.into(), version: Version::Any }));
        }
        Ok(wishes)
    }

    fn is_needed(&self, call: &ModuleCall<'_>, wish: &Wish, installed: &[Installed]) -> Result<bool> {
        let Some(now) = installed.iter().find(|now| now.is_called(&wish.name) && now.is_whole()) else {
            return Ok(!self.only_upgrade);
        };
        let may_have_newer = matches!(&wish.version, Version::Like(like) if like.contains('*'));
        Ok(self.state == State::Latest || may_have_newer || !wish.is_met_by(call, &now.version)?)
    }

    fn install(&self, call: &ModuleCall<'_>) -> Result<Option<Output>> {
        let wishes = self.wishes(call)?;
        let installed = dpkg::installed(call)?;
        let mut needed = Vec::new();
        for wish in &wishes {
            if self.is_needed(call, wish, &installed)? {
                needed.push(wish);
            }
        }
        // A virtual package's name would upgrade the one that provides it.
        let only_adds = self.state != State::Latest && needed.iter().all(|wish| matches!(wish.version, Version::Any));
        let program =
            self.apt_get("install").flag("--no-upgrade", only_adds).args(needed.iter().map(|wish| wish.word()));
        let mut steps = if needed.is_empty() { Vec::new() } else { Self::simulate(call, &program)? };
        if !expects_new_sources(call) {
            check_versions(call, &needed, &steps, &installed)?;
        }
        let names: Vec<_> = wishes.into_iter().map(|wish| wish.name).collect();
        add_reversals(call, &names, true, &mut steps)?;
        let output = self.commit(call, steps, program)?;
        keep_from_autoremove(call, &names, &installed)?;
        Ok(output)
    }

    fn remove(&self, call: &ModuleCall<'_>) -> Result<Option<Output>> {
        let wishes = self.wishes(call)?;
        let mut unwanted = Vec::new();
        for now in dpkg::installed(call)?.into_iter().filter(|now| now.has_programs() || self.purge) {
            if let Some(wish) = wishes.iter().find(|wish| now.is_called(&wish.name))
                && wish.is_met_by(call, &now.version)?
            {
                unwanted.push(now.name);
            }
        }
        let program = self.apt_get("remove").args(&unwanted);
        let mut steps = if unwanted.is_empty() { Vec::new() } else { Self::simulate(call, &program)? };
        add_reversals(call, &Vec::from_iter(wishes.into_iter().map(|wish| wish.name)), false, &mut steps)?;
        self.commit(call, steps, program)
    }

    fn install_files(&self, call: &ModuleCall<'_>, sources: &str) -> Result<Option<Output>> {
        if self.state != State::Present {
            return Err("deb only supports state=present".into());
        }
        let files = Files::new(call);
        let scratch = Scratch::new(call)?;
        let installed = dpkg::installed(call)?;
        let sources = if is_url(sources) { vec![sources] } else { sources.split(',').collect() };
        let mut paths = Vec::new();
        for (index, source) in sources.into_iter().enumerate() {
            // apt-get knows a file by its ending.
            let name = format!("{index}.deb");
            let path = scratch.path(&name);
            if is_url(source) {
                scratch.download(&name, source, true)?;
            } else {
                let source = files.filesystem.expand(source.trim())?;
                match files.filesystem.planned(&source).flatten().and_then(|entry| entry.content) {
                    Some(content) => drop(scratch.put(&name, content)?),
                    None => drop(Program::new("cp").args(["--", &source, &path]).run(call)?),
                }
            }
            let format = "--showformat=${Package}:${Architecture} ${Version}";
            let described = Program::new("dpkg-deb").args(["--show", format, &path]).text(call)?;
            let (package, version) = described.split_once(' ').unwrap_or_default();
            match installed.iter().find(|now| now.is_called(package) && now.is_whole()) {
                Some(now) if now.version == version => {}
                Some(now)
                    if !self.allow_downgrade && !self.force && dpkg::is_at_least(call, &now.version, version)? =>
                {
                    return Err("A later version is already installed".into());
                }
                _ => paths.push(path),
            }
        }
        if paths.is_empty() {
            return Ok(None);
        }
        let program = self.apt_get("install").flag("--no-install-recommends", self.install_recommends.is_none());
        self.run(call, program.args(paths))
    }
}

/// apt-get cannot be told a least version.
fn check_versions(call: &ModuleCall<'_>, wishes: &[&Wish], steps: &[Step], installed: &[Installed]) -> Result<()> {
    for wish in wishes {
        let Version::AtLeast(least) = &wish.version else { continue };
        let new = steps.iter().find(|step| step.name == wish.name).and_then(|step| step.after.as_ref());
        let version = new.or(installed.iter().find(|now| now.is_called(&wish.name)).map(|now| &now.version));
        if !wish.is_met_by(call, version.map_or("", String::as_str))? {
            return Err(format!("no available installation candidate for {}>={least}", wish.name).into());
        }
    }
    Ok(())
}

/// For packages that came as another's dependency. As in Ansible, this counts as no change.
fn keep_from_autoremove(call: &ModuleCall<'_>, names: &[String], installed: &[Installed]) -> Result<()> {
    const MARK: &str = r#"automatic=$(apt-mark showauto "$@"); [ -z "$automatic" ] || apt-mark manual $automatic"#;
    let is_there = |name: &&String| installed.iter().any(|now| now.is_called(name) && now.is_whole());
    let were_there: Vec<_> = names.iter().filter(is_there).collect();
    if call.mode == Mode::Apply && !were_there.is_empty() {
        Program::script(MARK).args(were_there).run(call)?;
    }
    Ok(())
}

/// Playbooks test for Ansible's words.
fn reworded(failure: Failure) -> Failure {
    match failure.message.lines().find_map(|line| line.strip_prefix("E: Unable to locate package ")) {
        Some(name) => format!("No package matching '{name}' is available").into(),
        None => failure,
    }
}
