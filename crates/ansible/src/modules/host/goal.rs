//! The desired state of one path, which every file module boils down to.

use rackwright_clients::Permit;
use rackwright_core::value::words::shell_quote;
use rackwright_core::value::{Map, MapExt, Value, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entry::{Entry, Kind};
use super::filesystem::Filesystem;
use super::operation::Operation;
use super::permissions::parse_mode;
use crate::modules::file_source::{LARGEST_SHOWN, checksum};
use crate::modules::resource::{Resource, converge};
use crate::modules::{Change, ModuleCall, Result};

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Attributes {
    /// Octal, as `"0644"`, or symbolic, as `u=rw,go=r`.
    pub mode: Option<Value>,
    pub owner: Option<String>,
    pub group: Option<String>,
}

pub struct Goal<'a> {
    call: &'a ModuleCall<'a>,
    filesystem: &'a Filesystem<'a>,
    path: String,
    operation: Operation,
    attributes: Attributes,
    /// The content came from a vault or a secret, so no difference may show it.
    is_secret: bool,
}

pub struct Step {
    operation: Operation,
    after: Option<Entry>,
    mode: Option<u32>,
}

impl<'a> Goal<'a> {
    pub fn new(
        call: &'a ModuleCall<'a>,
        filesystem: &'a Filesystem<'a>,
        path: &str,
        operation: Operation,
        attributes: &Attributes,
    ) -> Self {
        Self { call, filesystem, path: path.to_owned(), operation, attributes: attributes.clone(), is_secret: false }
    }

    /// Converges, and describes the path as Ansible's file modules do.
    pub fn reach(&self) -> Result<Map> {
        let Some(entry) = converge(self.call, self)? else { return Ok(map! { "state" => "absent" }) };
        Ok(map! {
            "state" => entry.state_name(),
            "mode" => format!("{:04o}", entry.mode()),
            "size" => entry.size,
            "owner" => entry.owner,
            "group" => entry.group,
            "uid" => entry.uid,
            "gid" => entry.gid,
        })
    }

    /// What the operation makes of the path, attributes aside, and whether it has to be done for that.
    fn predict(&self, now: Option<&Entry>) -> Result<(Entry, bool)> {
        let mut after = now.cloned().unwrap_or_else(|| Entry { raw_mode: 0o644, ..Entry::default() });
        let is = |kind| now.is_some_and(|now| now.kind == kind);
        let is_needed = match &self.operation {
            Operation::Write { .. } if is(Kind::Directory) => {
                return Err(format!("{} is a directory", self.path).into());
            }
            Operation::Write { content, .. } => {
                after = Entry {
                    kind: Kind::File,
                    size: content.len() as u64,
                    checksum: checksum(content),
                    content: Some(content.clone()),
                    link_target: String::new(),
                    ..after
                };
                if is(Kind::Link) {
                    after.raw_mode = 0o644;
                }
                now.is_none_or(|now| now.checksum != after.checksum)
            }
            Operation::MakeDirectory if now.is_none() => {
                after = Entry { kind: Kind::Directory, raw_mode: 0o755, ..after };
                true
            }
            Operation::MakeDirectory if !is(Kind::Directory) => {
                return Err(format!("{} already exists as a {}", self.path, after.state_name()).into());
            }
            Operation::Link { target, symbolic: true } => {
                let differs = after.link_target != *target;
                after = Entry { kind: Kind::Link, link_target: target.clone(), ..after };
                differs
            }
            Operation::Link { .. } | Operation::Touch { .. } | Operation::Remove => true,
            Operation::SetAttributes if now.is_none() => {
                return Err(format!("file ({}) is absent, cannot continue", self.path).into());
            }
            Operation::MakeDirectory | Operation::SetAttributes => false,
        };
        Ok((after, is_needed))
    }

    /// The state to show for an operation whose effect no later look can tell.
    fn unseen_effect(&self) -> Option<String> {
        match &self.operation {
            Operation::Touch { access, modification } if access.is_some() || modification.is_some() => {
                Some("touched".into())
            }
            Operation::Link { target, symbolic: false } => Some(format!("hard link to {target}")),
            _ => None,
        }
    }

    fn shown(&self, entry: &Entry, with_content: bool) -> Map {
        let mut shown = map! {
            "state" => entry.state_name(),
            "owner" => &entry.owner,
            "group" => &entry.group,
            "target" => &entry.link_target,
        };
        if entry.kind != Kind::Link {
            shown.set("mode", format!("{:04o}", entry.mode()));
        }
        if with_content && entry.kind == Kind::File {
            let content = match text_of(entry) {
                Some(text) => secret::mark_by_name("", &text.into()),
                None => format!("{} bytes, SHA-1 {}", entry.size, entry.checksum).into(),
            };
            shown.set("content", if self.is_secret { secret::mark(&content) } else { content });
        }
        shown.retain(|_, value| value.truthy());
        shown
    }
}

/// `None` if the file is binary, or too large to show.
fn text_of(entry: &Entry) -> Option<&str> {
    if entry.size > LARGEST_SHOWN {
        return None;
    }
    let text = str::from_utf8(entry.content.as_deref()?).ok()?;
    (!text.contains('\0')).then_some(text)
}

impl Resource for Goal<'_> {
    type State = Option<Entry>;
    type Step = Step;

    fn observe(&self) -> Result<Option<Entry>> {
        self.filesystem.look(&self.path)
    }

    fn diff(&self, now: &Option<Entry>) -> Result<Vec<(Change, Step)>> {
        let (mut after, is_needed) = self.predict(now.as_ref())?;
        let mode = match &self.attributes.mode {
            Some(mode) if after.kind != Kind::Link => Some(parse_mode(mode, &after)?),
            _ => None,
        };
        after.raw_mode = mode.unwrap_or(after.raw_mode);
        // An owner or group may be given by its number.
        let has_id = |wanted: &str, id: u64| now.is_some() && wanted == id.to_string();
        if let Some(owner) = &self.attributes.owner
            && !has_id(owner, after.uid)
        {
            after.owner = owner.clone();
        }
        if let Some(group) = &self.attributes.group
            && !has_id(group, after.gid)
        {
            after.group = group.clone();
        }
        let after = (!matches!(self.operation, Operation::Remove)).then_some(after);

        let shows_content = is_needed && matches!(self.operation, Operation::Write { .. });
        let shown_before = now.as_ref().map(|entry| self.shown(entry, shows_content));
        let mut shown_after = after.as_ref().map(|entry| self.shown(entry, shows_content));
        if let Some(shown) = &mut shown_after
            && let Some(effect) = self.unseen_effect()
        {
            shown.set("state", effect);
        }
        let change = Change::between("file", &self.path, self.call.host.name, shown_before.into(), shown_after.into());
        let Some(change) = change else { return Ok(Vec::new()) };
        let operation = if is_needed { self.operation.clone() } else { Operation::SetAttributes };
        Ok(vec![(change, Step { operation, after, mode })])
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        // Five digits also clear a folder's set-id bits.
        let mode = step.mode.map(|mode| format!("{mode:05o}"));
        let attributes =
            [&mode, &self.attributes.owner, &self.attributes.group].map(|given| given.as_deref().unwrap_or_default());
        self.filesystem.change(permit, &self.path, &step.operation, step.after.as_ref(), attributes)
    }

    fn needs_reading_back(&self) -> bool {
        !matches!(self.operation, Operation::Touch { .. } | Operation::Link { symbolic: false, .. })
    }
}

#[derive(Default)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub is_secret: bool,
    /// A command with `%s` for the new file.
    pub validate: Option<String>,
    pub backup: bool,
}

/// Makes `path` hold `content`, atomically.
pub fn write_file<'a>(
    call: &'a ModuleCall<'a>,
    filesystem: &'a Filesystem<'a>,
    path: &str,
    content: Content,
    attributes: &Attributes,
) -> Result<Map> {
    let sum = checksum(&content.bytes);
    let will_replace = content.backup && filesystem.look(path)?.is_some_and(|now| now.checksum != sum);
    let backup =
        will_replace.then(|| format!("{path}.{}.{}~", std::process::id(), jiff::Zoned::now().strftime("%F@%T")));
    let validate = content.validate.as_deref().map(validating_line).transpose()?;
    let operation = Operation::Write { content: content.bytes, validate, backup: backup.clone() };
    let goal = Goal { is_secret: content.is_secret, ..Goal::new(call, filesystem, path, operation, attributes) };
    let mut result = goal.reach()?;
    result.extend(map! { "dest" => path, "checksum" => sum });
    if let Some(backup) = backup {
        result.set("backup_file", backup);
    }
    Ok(result)
}

/// The command as a shell's line, with the script's variable for the new file in the place of `%s`.
fn validating_line(command: &str) -> Result<String> {
    let words = shlex::split(command)
        .filter(|_| command.contains("%s"))
        .ok_or_else(|| format!("validate must contain %s: {command}"))?;
    let quoted = |word: &String| word.split("%s").map(shell_quote).collect::<Vec<_>>().join("\"$t\"");
    Ok(words.iter().map(quoted).collect::<Vec<_>>().join(" "))
}
