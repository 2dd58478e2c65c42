//! The desired state of one path, which every file module boils down to.

use rackwright_clients::Permit;
use rackwright_core::value::words::shell_quote;
use rackwright_core::value::{Map, MapExt, Value, map, secret};

pub use super::attributes::Attributes;
use super::entry::{Entry, Kind};
use super::filesystem::Filesystem;
use super::labels::set_labels;
use super::operation::{Operation, Settings};
use super::permissions::parse_mode_under;
use super::times::Time;
use crate::modules::file_source::{LARGEST_SHOWN, checksum};
use crate::modules::resource::{Resource, converge};
use crate::modules::{Change, Mode, ModuleCall, Result};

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
        if [&self.attributes.owner, &self.attributes.group].iter().any(|name| name.as_deref() == Some("")) {
            return Err("`owner` and `group` cannot be empty".into());
        }
        let before = self.observe()?;
        converge(self.call, self)?;
        let removes = matches!(self.operation, Operation::Remove);
        if self.attributes.has_labels() && !removes {
            set_labels(self.call, &self.path, &self.attributes)?;
            self.filesystem.forget(&self.path);
        }
        let described = if self.call.mode == Mode::Check { before } else { self.observe()? };
        Ok(match described {
            Some(entry) => entry.summary(),
            None if removes => map! { "state" => "absent" },
            None => Map::new(),
        })
    }

    /// What the operation makes of the path, attributes aside, and whether it has to be done for that.
    fn predict(&self, now: Option<&Entry>) -> Result<(Entry, bool)> {
        let unmasked = |mode: u32| mode & !self.filesystem.umask();
        let mut after = now.cloned().unwrap_or_else(|| Entry { raw_mode: unmasked(0o666), ..Entry::default() });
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
                    after.raw_mode = unmasked(0o666);
                }
                now.is_none_or(|now| now.checksum != after.checksum)
            }
            Operation::MakeDirectory if now.is_none() => {
                after = Entry { kind: Kind::Directory, raw_mode: unmasked(0o777), ..after };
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
            Operation::Link { .. } => {
                after = Entry { kind: Kind::File, link_target: String::new(), ..after };
                true
            }
            Operation::Touch | Operation::Remove => true,
            Operation::SetAttributes if now.is_none() => {
                return Err(format!("file ({}) is absent, cannot continue", self.path).into());
            }
            Operation::MakeDirectory | Operation::SetAttributes => false,
        };
        Ok((after, is_needed))
    }

    fn predict_ownership(&self, entry: &mut Entry, exists: bool) {
        const SET_USER: u32 = 0o4000;
        const SET_GROUP: u32 = 0o2000;
        const GROUP_MAY_RUN: u32 = 0o010;
        // An owner or group may be given by its number.
        let if_other = |wanted: &Option<String>, name: &str, id: u64| {
            wanted.clone().filter(|wanted| wanted != name && !(exists && *wanted == id.to_string()))
        };
        let owner = if_other(&self.attributes.owner, &entry.owner, entry.uid);
        let group = if_other(&self.attributes.group, &entry.group, entry.gid);
        // The system takes the set-id bits from a program that changes hands.
        if entry.kind == Kind::File && (owner.is_some() || group.is_some()) {
            let lost = if entry.raw_mode & GROUP_MAY_RUN == 0 { SET_USER } else { SET_USER | SET_GROUP };
            entry.raw_mode &= !lost;
        }
        if let Some(owner) = owner {
            entry.owner = owner;
        }
        if let Some(group) = group {
            entry.group = group;
        }
    }

    /// The state to show for an operation whose effect no later look can tell.
    fn unseen_effect(&self) -> Option<String> {
        match &self.operation {
            Operation::Link { target, symbolic: false } => Some(format!("hard link to {target}")),
            Operation::Remove => None,
            _ => [self.attributes.accessed, self.attributes.modified].contains(&Time::Now).then(|| "touched".into()),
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
            if let Time::At(_) = self.attributes.accessed {
                shown.set("accessed", entry.accessed);
            }
            if let Time::At(_) = self.attributes.modified {
                shown.set("modified", entry.modified);
            }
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
        self.predict_ownership(&mut after, now.is_some());
        let mode = match &self.attributes.mode {
            Some(mode) if after.kind != Kind::Link => Some(parse_mode_under(self.filesystem.umask(), mode, &after)?),
            _ => None,
        };
        after.raw_mode = mode.unwrap_or(after.raw_mode);
        if let Time::At(seconds) = self.attributes.accessed {
            after.accessed = seconds as f64;
        }
        if let Time::At(seconds) = self.attributes.modified {
            after.modified = seconds as f64;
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
        let settings = Settings {
            // Five digits also clear a folder's set-id bits.
            mode: step.mode.map(|mode| format!("{mode:05o}")).unwrap_or_default(),
            owner: self.attributes.owner.clone().unwrap_or_default(),
            group: self.attributes.group.clone().unwrap_or_default(),
            accessed: self.attributes.accessed.for_script(),
            modified: self.attributes.modified.for_script(),
        };
        self.filesystem.change(permit, &self.path, &step.operation, step.after.as_ref(), &settings)
    }

    fn needs_reading_back(&self) -> bool {
        self.unseen_effect().is_none()
    }
}

#[derive(Default)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub is_secret: bool,
    /// A command with `%s` for the new file.
    pub validate: Option<String>,
    pub backup: bool,
    /// The path that the backup is named after, if that is not the file's own.
    pub backup_beside: Option<String>,
    /// A file of the host whose times the new one gets.
    pub times_of: Option<String>,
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
    let before = filesystem.look(path)?;
    if before.is_none() {
        filesystem.refuse_below_file(path)?;
    }
    let differs = before.as_ref().is_none_or(|now| now.checksum != sum);
    let is_backed_up =
        content.backup && differs && call.mode != Mode::Check && filesystem.look_through_link(path)?.is_some();
    let backup = is_backed_up.then(|| backup_name(content.backup_beside.as_deref().unwrap_or(path)));
    let validate = content.validate.as_deref().filter(|line| !line.is_empty()).map(validating_line).transpose()?;
    let mut result = map! { "dest" => path, "checksum" => sum };
    if call.wants_diff && differs {
        let old = before.as_ref().and_then(text_of).unwrap_or_default();
        result.set("diff", vec![text_diff(path, old.as_bytes(), &content.bytes, content.is_secret)]);
    }
    if let Some(backup) = &backup {
        result.set("backup_file", backup);
    }
    let may_overwrite = attributes.unsafe_writes;
    let times_of = content.times_of;
    let operation = Operation::Write { content: content.bytes, validate, backup, may_overwrite, times_of };
    let goal = Goal { is_secret: content.is_secret, ..Goal::new(call, filesystem, path, operation, attributes) };
    result.extend(goal.reach()?);
    Ok(result)
}

/// Where Ansible has its process id, a random number keeps two backups of one second apart.
fn backup_name(path: &str) -> String {
    format!("{path}.{}.{}~", rand::random_range(1..4_000_000), jiff::Zoned::now().strftime("%F@%T"))
}

/// A result's `diff`.
pub fn text_diff(header: &str, before: &[u8], after: &[u8], is_secret: bool) -> Map {
    let shown = |bytes: &[u8]| {
        let is_small = bytes.len() as u64 <= LARGEST_SHOWN;
        let text = Value::from(&*String::from_utf8_lossy(if is_small { bytes } else { &[] }));
        if is_secret { secret::mark(&text) } else { secret::mark_by_name("", &text) }
    };
    map! { "before" => shown(before), "after" => shown(after), "before_header" => header, "after_header" => header }
}

/// The command as a shell's line, with the script's variable for the new file in the place of `%s`.
fn validating_line(command: &str) -> Result<String> {
    let words = shlex::split(command)
        .filter(|_| command.contains("%s"))
        .ok_or_else(|| format!("validate must contain %s: {command}"))?;
    let literal = |part: &str| shell_quote(&part.replace("%%", "%"));
    let quoted = |word: &String| word.split("%s").map(literal).collect::<Vec<_>>().join("\"$t\"");
    Ok(words.iter().map(quoted).collect::<Vec<_>>().join(" "))
}
