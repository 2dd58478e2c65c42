//! A path's SELinux context and its `chattr` flags.

use std::collections::BTreeSet;

use rackwright_clients::Permit;
use rackwright_core::value::{Map, MapExt, Value, map};

use super::attributes::Attributes;
use crate::connection::Command;
use crate::modules::resource::{Resource, converge};
use crate::modules::{Change, ModuleCall, Result};

/// Prints `name=value` lines. `selinux` is missing where that is off, or the file system keeps no contexts.
const LOOK: &str = r#"PATH=$PATH:/sbin:/usr/sbin; exec 2>/dev/null; case $1 in /*) p=$1;; *) p=$PWD/$1;; esac
if [ -e "$p" ] || [ -L "$p" ]; then echo exists=yes; fi
[ -z "$2" ] || echo "flags=$(lsattr -d "$p")"
[ -e /sys/fs/selinux/enforce ] || exit 0
case $(stat -f -c %T "$p") in nfs*|fuse*|vboxsf|ramfs|v9fs|msdos|vfat) exit 0;; esac
echo selinux=yes; echo "context=$(stat -c %C "$p")"; echo "default=$(matchpathcon -n "$p")""#;

const CONTEXT_PARTS: [&str; 4] = ["seuser", "serole", "setype", "selevel"];

struct Labels<'a> {
    call: &'a ModuleCall<'a>,
    path: &'a str,
    wanted: &'a Attributes,
}

enum Step {
    Context(String),
    Flags(String),
}

/// As in Ansible, a context is passed over on a host without SELinux.
pub fn set_labels(call: &ModuleCall<'_>, path: &str, wanted: &Attributes) -> Result<()> {
    converge(call, &Labels { call, path, wanted }).map(drop)
}

impl Labels<'_> {
    /// For a path that a dry run has not made, what it starts with cannot be told.
    fn change(&self, kind: &str, now: &Value, before: Map, after: Map) -> Option<Change> {
        let mut before = before;
        if now["exists"].is_null() {
            before.values_mut().for_each(|value| *value = Value::unknown(format!("the making of {}", self.path)));
        }
        Change::between(kind, self.path, self.call.host.name, before.into(), after.into())
    }

    fn context_step(&self, now: &Value) -> Result<Option<(Change, Step)>> {
        if now["selinux"].is_null() {
            return Ok(None);
        }
        // A level has colons of its own.
        let parts_of = |context: &Value| context.to_string().splitn(4, ':').map(str::to_owned).collect::<Vec<_>>();
        let mut context = parts_of(&now["context"]);
        context.resize(context.len().max(3), String::new());
        let default = parts_of(&now["default"]);
        let (mut before, mut after) = (Map::new(), Map::new());
        for (at, (part, wanted)) in context.iter_mut().zip(self.wanted.context()).enumerate() {
            let wanted = match wanted {
                None => continue,
                Some("_default") if default.len() < 3 => {
                    return Err(format!("`matchpathcon` gives no default context for {}", self.path).into());
                }
                Some("_default") => default.get(at).unwrap_or(part).clone(),
                Some(wanted) => wanted.to_owned(),
            };
            before.set(CONTEXT_PARTS[at], &*part);
            after.set(CONTEXT_PARTS[at], &wanted);
            *part = wanted;
        }
        let change = self.change("SELinux context", now, before, after);
        Ok(change.map(|change| (change, Step::Context(context.join(":")))))
    }

    fn flags_step(&self, now: &Value) -> Option<(Change, Step)> {
        let given = self.wanted.attributes.as_deref()?;
        let letters = |text: &str| text.chars().filter(char::is_ascii_alphabetic).collect::<BTreeSet<_>>();
        let named = letters(given);
        if named.is_empty() {
            return None;
        }
        let mut present = letters(now["flags"].to_string().split(' ').next().unwrap_or_default());
        let is_relative = given.starts_with(['+', '-']);
        // The file system sets `e` itself.
        present.retain(|flag| named.contains(flag) || !(is_relative || *flag == 'e'));
        let wanted = if given.starts_with('-') { BTreeSet::new() } else { named };
        let shown = |flags: BTreeSet<char>| map! { "attributes" => String::from_iter(flags) };
        let change = self.change("file attributes", now, shown(present), shown(wanted))?;
        let argument = if is_relative { given.to_owned() } else { format!("={}", given.trim_start_matches('=')) };
        Some((change, Step::Flags(argument)))
    }
}

impl Resource for Labels<'_> {
    type State = Value;
    type Step = Step;

    fn observe(&self) -> Result<Value> {
        let flags = self.wanted.attributes.as_deref().unwrap_or_default();
        let printed = self.call.host.script(Command::script(LOOK, &[self.path, flags]))?.stdout_text();
        let fields = printed.lines().filter_map(|line| line.split_once('='));
        Ok(fields.map(|(name, value)| (name.into(), value.into())).collect::<Map>().into())
    }

    /// The flags come last, since `i` forbids any further change.
    fn diff(&self, now: &Value) -> Result<Vec<(Change, Step)>> {
        Ok(self.context_step(now)?.into_iter().chain(self.flags_step(now)).collect())
    }

    fn apply(&self, _: &Permit, step: &Step) -> Result<()> {
        const SET_FLAGS: &str = r#"case $2 in /*) exec chattr "$1" "$2";; *) exec chattr "$1" "./$2";; esac"#;
        if self.call.rehearsal.is_some() {
            return Ok(());
        }
        let command = match step {
            Step::Context(context) => Command::script(r#"exec chcon -h -- "$1" "$2""#, &[context, self.path]),
            Step::Flags(flags) => Command::script(SET_FLAGS, &[flags, self.path]),
        };
        self.call.host.script(command).map(drop)
    }

    /// The kernel may spell a context otherwise than it was given, and both programs fail if they are refused.
    fn needs_reading_back(&self) -> bool {
        false
    }
}
