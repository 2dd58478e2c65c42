//! Kernel settings.

use rackwright_clients::Permit;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::filesystem::Filesystem;
use super::goal::{Attributes, Content, write_file};
use crate::connection::Command;
use crate::modules::resource::{Presence, Resource, converge, yes};
use crate::modules::{Change, ModuleCall, Result};

/// Keeps a kernel setting in a file, and sets it in the running kernel.
#[derive(Deserialize, JsonSchema)]
pub struct Sysctl {
    #[serde(alias = "key")]
    name: String,
    #[serde(alias = "val")]
    value: Option<Value>,
    #[serde(default)]
    state: Presence,
    /// Default /etc/sysctl.conf.
    sysctl_file: Option<String>,
    /// Also set the running kernel. Unlike `sysctl -p`, this sets only the one name.
    #[serde(default = "yes")]
    reload: bool,
    /// Set the running kernel even without `reload`.
    #[serde(default)]
    sysctl_set: bool,
    /// Accept a name that the kernel does not have.
    #[serde(default)]
    ignoreerrors: bool,
}

/// A setting in the running kernel.
struct KernelSetting<'a> {
    call: &'a ModuleCall<'a>,
    name: &'a str,
    path: String,
    value: &'a str,
    is_optional: bool,
}

pub fn sysctl(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Sysctl = call.parse()?;
    let name = wanted.name.trim();
    let value = match wanted.state {
        Presence::Present => wanted.value.as_ref().map(as_text),
        Presence::Absent => None,
    };
    let is_a_name = !name.is_empty() && !name.contains(char::is_whitespace) && !name.contains("..");
    if !is_a_name || (value.is_none() && wanted.state == Presence::Present) {
        return Err("`name` must be a kernel setting's name, and `present` needs a `value`".into());
    }
    // The kernel goes first: a value that it refuses must not be kept for the next boot.
    if (wanted.reload || wanted.sysctl_set)
        && let Some(value) = &value
    {
        converge(
            call,
            &KernelSetting { call, name, path: path_in_proc(name), value, is_optional: wanted.ignoreerrors },
        )?;
    }
    let filesystem = Filesystem::new(call);
    let file = wanted.sysctl_file.as_deref().unwrap_or("/etc/sysctl.conf");
    let path = filesystem.resolve(&filesystem.expand(file)?)?;
    let old = String::from_utf8(filesystem.read(&path)?.unwrap_or_default())
        .map_err(|_| format!("{path} is not UTF-8 text"))?;
    let lines = with_setting(&old, name, value);
    if lines.iter().ne(old.lines()) {
        let bytes = lines.iter().flat_map(|line| [line, "\n"]).collect::<String>().into();
        write_file(call, &filesystem, &path, Content { bytes, ..Content::default() }, &Attributes::default())?;
    }
    Ok(Map::new())
}

/// The file's lines, with the name set once, or without a value not at all.
fn with_setting(old: &str, name: &str, value: Option<String>) -> Vec<String> {
    let mut lines = Vec::new();
    let mut unwritten = value;
    for line in old.lines() {
        let Some((_, now)) = line.split_once('=').filter(|(key, _)| key.trim() == name) else {
            lines.push(line.to_owned());
            continue;
        };
        match unwritten.take() {
            Some(value) if single_spaced(now) == value => lines.push(line.to_owned()),
            Some(value) => lines.push(format!("{name}={value}")),
            None => {}
        }
    }
    if let Some(value) = unwritten {
        lines.push(format!("{name}={value}"));
    }
    lines
}

/// In a dotted name, a slash stands for a dot, as in an interface's name.
fn path_in_proc(name: &str) -> String {
    let is_dotted = name.find(['.', '/']).is_some_and(|at| name[at..].starts_with('.'));
    let path: String = if is_dotted {
        name.split('.').map(|part| part.replace('/', ".")).collect::<Vec<_>>().join("/")
    } else {
        name.to_owned()
    };
    format!("/proc/sys/{path}")
}

/// A boolean is 0 or 1.
fn as_text(value: &Value) -> String {
    match value.as_int() {
        Some(int) => int.to_string(),
        None => single_spaced(&value.to_string()),
    }
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Resource for KernelSetting<'_> {
    type State = Option<String>;
    type Step = ();

    fn observe(&self) -> Result<Option<String>> {
        if let Some(planned) = self.call.host.planned(&self.path) {
            return Ok(Some(planned.to_string()));
        }
        let output = self.call.host.run(Command::script(r#"exec cat -- "$1""#, &[&self.path]))?;
        Ok((output.status == 0).then(|| single_spaced(&output.stdout_text())))
    }

    fn diff(&self, now: &Option<String>) -> Result<Vec<(Change, ())>> {
        let Some(now) = now else {
            if self.is_optional {
                return Ok(Vec::new());
            }
            return Err(format!("the kernel has no setting {}", self.name).into());
        };
        let change = Change::between(
            "kernel setting",
            self.name,
            self.call.host.name,
            map! { "value" => now }.into(),
            map! { "value" => self.value }.into(),
        );
        Ok(change.map(|change| (change, ())).into_iter().collect())
    }

    fn apply(&self, _: &Permit, (): &()) -> Result<()> {
        if self.call.host.rehearses(&self.path, || self.value.into()) {
            return Ok(());
        }
        self.call.host.script(Command::script(r#"printf '%s\n' "$2" > "$1""#, &[&self.path, self.value])).map(drop)
    }
}
