//! The desired state of one path, which every file module boils down to.

use rackwright_clients::Permit;
use rackwright_core::value::words::shell_quote;
use rackwright_core::value::{Map, MapExt, Value, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::filesystem::{Entry, Filesystem, Kind, LARGEST_SHOWN, Operation, checksum};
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
    pub call: &'a ModuleCall<'a>,
    pub filesystem: &'a Filesystem<'a>,
    pub path: String,
    pub operation: Operation,
    pub attributes: Attributes,
    /// The content came from a vault or a secret, so no difference may show it.
    pub is_secret: bool,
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
            "state" => state_name(&entry), "mode" => format!("{:04o}", entry.mode()), "size" => entry.size,
            "owner" => entry.owner, "group" => entry.group, "uid" => entry.uid, "gid" => entry.gid,
        })
    }

    fn shown(&self, entry: Option<&Entry>, with_content: bool) -> Value {
        let Some(entry) = entry else { return Value::Null };
        let mut shown = map! { "state" => state_name(entry), "owner" => &entry.owner, "group" => &entry.group, "target" => &entry.link_target };
        shown.set("mode", (entry.kind != Kind::Link).then(|| format!("{:04o}", entry.mode())));
        if with_content && entry.kind == Kind::File {
            let text = entry
                .content
                .as_deref()
                .filter(|_| entry.size <= LARGEST_SHOWN)
                .and_then(|content| str::from_utf8(content).ok())
                .filter(|text| !text.contains('\0'));
            let content = text.map_or_else(
                || format!("{} bytes, SHA-1 {}", entry.size, entry.checksum).into(),
                |text| secret::mark_by_name("", &text.into()),
            );
            shown.set("content", if self.is_secret { secret::mark(&content) } else { content });
        }
        shown.retain(|_, value| value.truthy());
        shown.into()
    }
}

impl Resource for Goal<'_> {
    type State = Option<Entry>;
    type Step = Step;

    fn observe(&self) -> Result<Option<Entry>> {
        self.filesystem.look(&self.path)
    }

    fn diff(&self, now: &Option<Entry>) -> Result<Vec<(Change, Step)>> {
        let mut after = now.clone().unwrap_or_else(|| Entry { raw_mode: 0o644, ..Entry::default() });
        let is = |kind| now.as_ref().is_some_and(|now| now.kind == kind);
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
                after.raw_mode = if is(Kind::Link) { 0o644 } else { after.raw_mode };
                now.as_ref().is_none_or(|now| now.checksum != after.checksum)
            }
            Operation::MakeDirectory if now.is_none() => {
                after = Entry { kind: Kind::Directory, raw_mode: 0o755, ..after };
                true
            }
            Operation::MakeDirectory if !is(Kind::Directory) => {
                return Err(format!("{} already exists as a {}", self.path, state_name(&after)).into());
            }
            Operation::Link { target, symbolic: true } => {
                let differs = after.link_target != *target;
                after = Entry { kind: Kind::Link, link_target: target.clone(), ..after };
                differs
            }
            Operation::Link { .. } | Operation::Touch(_) | Operation::Remove => true,
            Operation::SetAttributes if now.is_none() => {
                return Err(format!("file ({}) is absent, cannot continue", self.path).into());
            }
            Operation::MakeDirectory | Operation::SetAttributes => false,
        };
        let mode = self
            .attributes
            .mode
            .as_ref()
            .filter(|_| after.kind != Kind::Link)
            .map(|mode| parse_mode(mode, &after))
            .transpose()?;
        after.raw_mode = mode.unwrap_or(after.raw_mode);
        for (wanted, name, id) in [
            (&self.attributes.owner, &mut after.owner, after.uid),
            (&self.attributes.group, &mut after.group, after.gid),
        ] {
            *name = wanted.clone().filter(|wanted| now.is_none() || *wanted != id.to_string()).unwrap_or(name.clone());
        }
        let after = (!matches!(self.operation, Operation::Remove)).then_some(after);
        let shows_content = is_needed && matches!(self.operation, Operation::Write { .. });
        let (before, mut shown) = (self.shown(now.as_ref(), shows_content), self.shown(after.as_ref(), shows_content));
        if let (
            Operation::Touch([Some(_), _] | [_, Some(_)]) | Operation::Link { symbolic: false, .. },
            Value::Map(shown),
        ) = (&self.operation, &mut shown)
        {
            std::sync::Arc::make_mut(shown).set(
                "state",
                if let Operation::Link { target, .. } = &self.operation {
                    format!("hard link to {target}")
                } else {
                    "touched".into()
                },
            );
        }
        let step =
            Step { operation: if is_needed { self.operation.clone() } else { Operation::SetAttributes }, after, mode };
        Ok(Change::between("file", &self.path, self.call.host.name, before, shown)
            .map(|change| (change, step))
            .into_iter()
            .collect())
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        // Five digits also clear a folder's set-id bits.
        let mode = step.mode.map(|mode| format!("{mode:05o}"));
        let attributes =
            [&mode, &self.attributes.owner, &self.attributes.group].map(|given| given.as_deref().unwrap_or_default());
        self.filesystem.change(permit, &self.path, &step.operation, step.after.as_ref(), attributes)
    }

    fn needs_reading_back(&self) -> bool {
        !matches!(self.operation, Operation::Touch(_) | Operation::Link { symbolic: false, .. })
    }
}

pub fn state_name(entry: &Entry) -> &'static str {
    match entry.kind {
        Kind::Directory => "directory",
        Kind::Link => "link",
        Kind::File | Kind::Other => "file",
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
    let validate = content.validate.as_deref().map(|command| {
        let words = shlex::split(command)
            .filter(|_| command.contains("%s"))
            .ok_or_else(|| format!("validate must contain %s: {command}"))?;
        Ok::<_, String>(
            words
                .iter()
                .map(|word| word.split("%s").map(shell_quote).collect::<Vec<_>>().join("\"$t\""))
                .collect::<Vec<_>>()
                .join(" "),
        )
    });
    let sum = checksum(&content.bytes);
    let will_replace = content.backup && filesystem.look(path)?.is_some_and(|now| now.checksum != sum);
    let backup =
        will_replace.then(|| format!("{path}.{}.{}~", std::process::id(), jiff::Zoned::now().strftime("%F@%T")));
    let operation =
        Operation::Write { content: content.bytes, validate: validate.transpose()?, backup: backup.clone() };
    let mut result =
        Goal { is_secret: content.is_secret, ..Goal::new(call, filesystem, path, operation, attributes) }.reach()?;
    result.extend(map! { "dest" => path, "checksum" => sum });
    result.extend(backup.map(|backup| ("backup_file".into(), backup.into())));
    Ok(result)
}

/// A number is taken as it is, as in Ansible, so an unquoted `644` is not `0644`.
fn parse_mode(mode: &Value, entry: &Entry) -> Result<u32> {
    let text = mode.to_string();
    let number = mode
        .as_int()
        .map_or_else(|| u32::from_str_radix(text.trim_start_matches("0o"), 8).ok(), |int| int.try_into().ok());
    let parsed = number.or_else(|| {
        text.split(',').try_fold(entry.mode(), |mode, clause| apply_clause(mode, clause, entry.kind == Kind::Directory))
    });
    Ok(parsed
        .filter(|mode| *mode <= 0o7777)
        .ok_or_else(|| format!("mode must be in octal or symbolic form, not {mode:?}"))?)
}

/// One part of a symbolic mode, such as `go-w` or `u=rwX`.
fn apply_clause(mut mode: u32, clause: &str, is_directory: bool) -> Option<u32> {
    const OPERATORS: [char; 3] = ['+', '-', '='];
    let (who, mut rest) = clause.split_at(clause.find(OPERATORS)?);
    let mask_of = |who: char| {
        [('u', 0o4700), ('g', 0o2070), ('o', 0o1007), ('a', 0o7777)]
            .iter()
            .find(|(own, _)| *own == who)
            .map(|(_, mask)| *mask)
    };
    let mask = if who.is_empty() { 0o7755 } else { who.chars().try_fold(0, |mask, who| Some(mask | mask_of(who)?))? };
    while let Some(operator) = rest.chars().next() {
        let (letters, next) = rest[1..].split_at(rest[1..].find(OPERATORS).unwrap_or(rest.len() - 1));
        let bits = letters.chars().try_fold(0, |bits, letter| {
            Some(
                bits | match letter {
                    'r' => 0o444,
                    'w' => 0o222,
                    'x' => 0o111,
                    'X' => u32::from(is_directory || mode & 0o111 != 0) * 0o111,
                    's' => 0o6000,
                    't' => 0o1000,
                    _ => (mode >> (3 * "ogu".find(letter)?) & 7) * 0o111,
                },
            )
        })? & mask;
        mode = match operator {
            '+' => mode | bits,
            '-' => mode & !bits,
            _ => mode & !(if who.is_empty() { 0o7777 } else { mask }) | bits,
        };
        rest = next;
    }
    Some(mode)
}
