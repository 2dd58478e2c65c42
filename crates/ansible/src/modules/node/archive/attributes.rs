//! The mode and owner of many files at once, where one `Goal` each would take a round trip each.

use std::collections::{BTreeMap, BTreeSet};

use crate::modules::host::{Attributes, Entry, Kind, parse_mode};
use crate::modules::node::program::Program;
use crate::modules::{ModuleCall, Result};

/// Runs the program after `$1` in that folder, on the names in the input.
const ON_EACH: &str = r#"cd -- "$1" && shift && exec xargs -0 -r "$@" --"#;

/// What is still to be set.
#[derive(Default)]
pub struct Adjustments {
    of_owner: Vec<String>,
    /// By the mode that they get.
    of_mode: BTreeMap<u32, Vec<String>>,
}

fn on_each<'a>(folder: &str, words: &[&str], names: impl IntoIterator<Item = &'a str>) -> Program {
    let names: String = names.into_iter().flat_map(|name| [name, "\0"]).collect();
    Program::script(ON_EACH).arg(folder).args(words).input(names)
}

impl Adjustments {
    /// For an archive's members, and the top folders that they imply.
    pub fn find(call: &ModuleCall<'_>, folder: &str, members: &[String], wanted: &Attributes) -> Result<Self> {
        let mut found = Self::default();
        if wanted.mode.is_none() && wanted.owner.is_none() && wanted.group.is_none() {
            return Ok(found);
        }
        let tops = members.iter().filter_map(|name| name.split('/').next());
        let names = members.iter().map(|name| name.trim_end_matches('/')).chain(tops);
        // `--strip-components` leaves the top folder without a name, and `folder` takes its place.
        let names: BTreeSet<_> = names.map(|name| if name.is_empty() { "." } else { name }).collect();
        let stat = on_each(folder, &["stat", "--printf", r"%f:%u:%U:%g:%G:%n\0"], names);
        for line in stat.output(call)?.stdout_text().split_terminator('\0') {
            let [raw_mode, uid, owner, gid, group, name] = line.splitn(6, ':').collect::<Vec<_>>()[..] else {
                continue;
            };
            let differs =
                |wanted: &Option<String>, now: [&str; 2]| wanted.as_deref().is_some_and(|it| !now.contains(&it));
            if differs(&wanted.owner, [uid, owner]) || differs(&wanted.group, [gid, group]) {
                found.of_owner.push(name.into());
            }
            let raw_mode = u32::from_str_radix(raw_mode, 16).map_err(|_| format!("cannot read the mode of {name}"))?;
            let kind = match raw_mode >> 12 {
                0o12 => continue,
                0o04 => Kind::Directory,
                _ => Kind::File,
            };
            let entry = Entry { kind, raw_mode, ..Entry::default() };
            let mode = wanted.mode.as_ref().map_or(Ok(entry.mode()), |mode| parse_mode(mode, &entry))?;
            // A new owner clears the set-id bits.
            let loses_bits = mode & 0o6000 != 0 && found.of_owner.last().is_some_and(|last| last == name);
            if mode != entry.mode() || (loses_bits && wanted.mode.is_some()) {
                found.of_mode.entry(mode).or_default().push(name.into());
            }
        }
        Ok(found)
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.of_owner.iter().chain(self.of_mode.values().flatten()).cloned().collect()
    }

    pub fn make(&self, call: &ModuleCall<'_>, folder: &str, wanted: &Attributes) -> Result<()> {
        if !self.of_owner.is_empty() {
            let group = wanted.group.as_ref().map(|group| format!(":{group}")).unwrap_or_default();
            let owner = format!("{}{group}", wanted.owner.as_deref().unwrap_or_default());
            on_each(folder, &["chown", "-h", &owner], self.of_owner.iter().map(String::as_str)).run(call)?;
        }
        for (mode, names) in &self.of_mode {
            on_each(folder, &["chmod", &format!("{mode:05o}")], names.iter().map(String::as_str)).run(call)?;
        }
        Ok(())
    }
}
