//! `group`.

use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::database::{GROUP, GroupEntry, check_name, read_group};
use crate::modules::node::object::{HostObject, reach, rehearse};
use crate::modules::node::program::Program;
use crate::modules::resource::Presence;
use crate::modules::{Mode, ModuleCall, Result};

/// Makes, renumbers or removes a group.
#[derive(Deserialize, JsonSchema)]
pub struct Group {
    name: String,
    #[serde(default)]
    state: Presence,
    gid: Option<u32>,
    /// Give a new group a number from the system's range.
    #[serde(default)]
    system: bool,
    /// Another group may have the same `gid`.
    #[serde(default)]
    non_unique: bool,
    /// Remove it even if it is a user's primary group.
    #[serde(default)]
    force: bool,
    /// The range that a new group's number is taken from.
    gid_min: Option<u32>,
    gid_max: Option<u32>,
}

pub fn group(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Group = call.parse()?;
    check_name("name", &wanted.name)?;
    if wanted.non_unique && wanted.gid.is_none() {
        return Err("non_unique is True but all of the following are missing: gid".into());
    }
    let Some(entry) = reach(call, &wanted)? else { return Ok(map! { "name" => wanted.name, "state" => "absent" }) };
    let gid = match entry.gid {
        Some(gid) => {
            // A later task may name the group by its number.
            rehearse(call, GROUP, &gid.to_string(), &entry);
            gid.into()
        }
        None if call.mode == Mode::Plan => Value::unknown(format!("the group {}", wanted.name)),
        None => Value::Null,
    };
    Ok(map! { "name" => wanted.name, "state" => "present", "system" => wanted.system, "gid" => gid })
}

impl HostObject for Group {
    type State = GroupEntry;
    const KIND: &'static str = GROUP;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn read(&self, call: &ModuleCall<'_>) -> Result<Option<GroupEntry>> {
        // A name of digits finds the group with that number.
        let is_a_number = self.name.parse::<u32>().is_ok();
        Ok(read_group(call, &self.name)?.filter(|found| !is_a_number || found.name == self.name))
    }

    fn wanted(&self, now: Option<&GroupEntry>) -> Option<GroupEntry> {
        let name = now.map_or(&self.name, |now| &now.name).clone();
        let gid = self.gid.or(now.and_then(|now| now.gid));
        (self.state == Presence::Present).then_some(GroupEntry { name, gid })
    }

    fn change(&self, call: &ModuleCall<'_>, now: Option<&GroupEntry>, wanted: Option<&GroupEntry>) -> Result<()> {
        let numbered = |name| Program::new(name).option("-g", self.gid).flag("-o", self.non_unique);
        let program = match (now, wanted) {
            (_, None) => Program::new("groupdel").flag("-f", self.force),
            (Some(_), _) => numbered("groupmod"),
            (None, _) => numbered("groupadd")
                .flag("-r", self.system)
                .option("-K", self.gid_min.map(|gid| format!("GID_MIN={gid}")))
                .option("-K", self.gid_max.map(|gid| format!("GID_MAX={gid}"))),
        };
        program.arg(&self.name).run(call).map(drop)
    }
}
