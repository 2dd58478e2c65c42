//! `modprobe`.

use std::collections::BTreeSet;

use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{Files, lines_of, text_of};
use super::object::{HostObject, look, reach};
use super::program::{Program, check_word};
use crate::modules::host::Kind;
use crate::modules::resource::Presence;
use crate::modules::{Mode, ModuleCall, Result};

const LOADED_AT_BOOT: &str = "/etc/modules-load.d";
const OPTIONS: &str = "/etc/modprobe.d";

/// Loads or unloads a kernel module.
#[derive(Deserialize, JsonSchema)]
pub struct Modprobe {
    name: String,
    #[serde(default)]
    state: Presence,
    /// Such as `numdummies=2`. A module that is loaded already keeps those that it has.
    #[serde(default)]
    params: String,
    /// Whether it is loaded at boot, with `params`. `disabled` leaves that as it is.
    #[serde(default)]
    persistent: Persistence,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Persistence {
    #[default]
    Disabled,
    Present,
    Absent,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Loaded {
    loaded: bool,
}

pub fn modprobe(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Modprobe = call.parse()?;
    check_word("name", &wanted.name)?;
    if wanted.name.contains(['/', ' ']) {
        return Err(format!("{:?} is no kernel module's name", wanted.name).into());
    }
    let is_to_be_loaded = wanted.state == Presence::Present;
    // In a plan, an earlier step may bring the module.
    if call.mode == Mode::Check && look(call, &wanted)?.is_some() != is_to_be_loaded {
        wanted.command()?.arg("-n").run(call)?;
    }
    reach(call, &wanted)?;
    let files = Files::new(call);
    match wanted.persistent {
        Persistence::Disabled => {}
        Persistence::Present => wanted.load_at_boot(&files)?,
        Persistence::Absent => {
            comment_out(&files, wanted.settings(&files, LOADED_AT_BOOT)?, |line| wanted.is_named_by(line))?;
            comment_out(&files, wanted.settings(&files, OPTIONS)?, |line| wanted.options_in(line).is_some())?;
        }
    }
    let state = if is_to_be_loaded { "present" } else { "absent" };
    Ok(map! { "name" => wanted.name, "params" => wanted.params, "state" => state })
}

struct SettingsFile {
    path: String,
    lines: Vec<String>,
}

impl Modprobe {
    fn command(&self) -> Result<Program> {
        if self.state == Presence::Absent {
            return Ok(Program::new("modprobe").args(["-r", &self.name]));
        }
        let params = shlex::split(&self.params).ok_or("`params` has a quote that is not closed")?;
        params.iter().try_for_each(|param| check_word("params", param))?;
        Ok(Program::new("modprobe").arg(&self.name).args(params))
    }

    fn own_file(&self, folder: &str) -> String {
        format!("{folder}/{}.conf", self.name)
    }

    /// The files in a folder that the system reads.
    fn settings(&self, files: &Files<'_>, folder: &str) -> Result<Vec<SettingsFile>> {
        let mut paths = BTreeSet::from_iter(files.filesystem.below(folder, 1)?);
        paths.insert(self.own_file(folder));
        let mut found = Vec::new();
        for path in paths.iter().filter(|path| path.ends_with(".conf")) {
            let path = files.filesystem.resolve(path)?;
            if files.filesystem.look(&path)?.is_some_and(|entry| entry.kind == Kind::File) {
                found.push(SettingsFile { lines: lines_of(&files.read(&path)?.unwrap_or_default()), path });
            }
        }
        Ok(found)
    }

    fn is_named_by(&self, line: &str) -> bool {
        words_of(line) == [&self.name]
    }

    fn options_in<'l>(&self, line: &'l str) -> Option<Vec<&'l str>> {
        match &words_of(line)[..] {
            ["options", name, options @ ..] if *name == self.name => Some(options.to_vec()),
            _ => None,
        }
    }

    fn load_at_boot(&self, files: &Files<'_>) -> Result<()> {
        let lists = self.settings(files, LOADED_AT_BOOT)?;
        if !lists.iter().flat_map(|file| &file.lines).any(|line| self.is_named_by(line)) {
            self.write_own_file(files, LOADED_AT_BOOT, |line| words_of(line).is_empty(), vec![self.name.clone()])?;
        }
        let mut settings = self.settings(files, OPTIONS)?;
        let lines = settings.iter().flat_map(|file| &file.lines);
        let now: BTreeSet<_> = lines.filter_map(|line| self.options_in(line)).flatten().collect();
        if now == self.params.split_whitespace().collect() {
            return Ok(());
        }
        let is_of_options = |line: &str| self.options_in(line).is_some();
        settings.retain(|file| file.path != self.own_file(OPTIONS));
        comment_out(files, settings, is_of_options)?;
        let options = self.params.split_whitespace().map(|param| format!("options {} {param}", self.name));
        self.write_own_file(files, OPTIONS, |line| words_of(line).is_empty() || is_of_options(line), options.collect())
    }

    fn write_own_file(
        &self,
        files: &Files<'_>,
        folder: &str,
        is_replaced: impl Fn(&str) -> bool,
        new: Vec<String>,
    ) -> Result<()> {
        let path = self.own_file(folder);
        let mut lines = lines_of(&files.read(&path)?.unwrap_or_default());
        lines.retain(|line| !is_replaced(line));
        lines.extend(new);
        files.make_room_for(&path)?;
        files.write(&path, text_of(&lines))
    }
}

/// Without the line's comment.
fn words_of(line: &str) -> Vec<&str> {
    line.split(['#', ';']).next().unwrap_or_default().split_whitespace().collect()
}

fn comment_out(files: &Files<'_>, settings: Vec<SettingsFile>, is_unwanted: impl Fn(&str) -> bool) -> Result<()> {
    for SettingsFile { path, mut lines } in settings {
        if lines.iter().any(|line| is_unwanted(line)) {
            lines.iter_mut().filter(|line| is_unwanted(line)).for_each(|line| line.insert(0, '#'));
            files.write(&path, text_of(&lines))?;
        }
    }
    Ok(())
}

impl HostObject for Modprobe {
    type State = Loaded;
    const KIND: &'static str = "kernel module";
    /// The name may be an alias, and the kernel lists the module under its own.
    const IS_READ_BACK: bool = false;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn read(&self, call: &ModuleCall<'_>) -> Result<Option<Loaded>> {
        const LIST: &str = r#"cat /proc/modules "/lib/modules/$(uname -r)/modules.builtin" 2> /dev/null || :"#;
        // The kernel does not tell `-` from `_`.
        let listing = Program::script(LIST).text(call)?.replace('-', "_");
        let name = self.name.replace('-', "_");
        let (as_loaded, as_built_in) = (format!("{name} "), format!("/{name}.ko"));
        let is_there = listing.lines().any(|line| line.starts_with(&as_loaded) || line.ends_with(&as_built_in));
        Ok(is_there.then_some(Loaded { loaded: true }))
    }

    fn wanted(&self, _: Option<&Loaded>) -> Option<Loaded> {
        (self.state == Presence::Present).then_some(Loaded { loaded: true })
    }

    fn change(&self, call: &ModuleCall<'_>, _: Option<&Loaded>, _: Option<&Loaded>) -> Result<()> {
        self.command()?.run(call).map(drop)
    }
}
