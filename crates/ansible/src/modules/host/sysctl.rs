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

struct Running<'a> {
    call: &'a ModuleCall<'a>,
    name: &'a str,
    path: String,
    value: &'a str,
    is_optional: bool,
}

pub fn sysctl(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Sysctl = call.parse()?;
    let name = wanted.name.trim();
    let value = wanted
        .value
        .as_ref()
        .map(|value| words(&value.as_int().map_or_else(|| value.to_string(), |int| int.to_string())))
        .filter(|_| wanted.state == Presence::Present);
    if name.is_empty()
        || name.contains(char::is_whitespace)
        || name.contains("..")
        || (value.is_none() && wanted.state == Presence::Present)
    {
        return Err("`name` must be a kernel setting's name, and `present` needs a `value`".into());
    }
    // The kernel goes first: a value that it refuses must not be kept for the next boot.
    if let Some(value) = value.as_ref().filter(|_| wanted.reload || wanted.sysctl_set) {
        let is_dotted = name.find(['.', '/']).is_some_and(|at| name[at..].starts_with('.'));
        let path: String = if is_dotted {
            name.split('.').map(|part| part.replace('/', ".")).collect::<Vec<_>>().join("/")
        } else {
            name.to_owned()
        };
        converge(
            call,
            &Running { call, name, path: format!("/proc/sys/{path}"), value, is_optional: wanted.ignoreerrors },
        )?;
    }
    let filesystem = Filesystem::new(call);
    let path = filesystem.resolve(&filesystem.expand(wanted.sysctl_file.as_deref().unwrap_or("/etc/sysctl.conf"))?)?;
    let old = String::from_utf8(filesystem.read(&path)?.unwrap_or_default())
        .map_err(|_| format!("{path} is not UTF-8 text"))?;
    let (mut lines, mut unwritten) = (Vec::new(), value);
    for line in old.lines() {
        match line.split_once('=').filter(|(key, _)| key.trim() == name) {
            Some((_, now)) => lines.extend(
                unwritten
                    .take()
                    .map(|value| if words(now) == value { line.to_owned() } else { format!("{name}={value}") }),
            ),
            None => lines.push(line.to_owned()),
        }
    }
    lines.extend(unwritten.map(|value| format!("{name}={value}")));
    if lines.iter().ne(old.lines()) {
        let bytes = lines.iter().flat_map(|line| [line, "\n"]).collect::<String>().into();
        write_file(call, &filesystem, &path, Content { bytes, ..Content::default() }, &Attributes::default())?;
    }
    Ok(Map::new())
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Resource for Running<'_> {
    type State = Option<String>;
    type Step = ();

    fn observe(&self) -> Result<Option<String>> {
        let read = || {
            self.call
                .host
                .run(Command::script(r#"exec cat -- "$1""#, &[&self.path]))
                .map(|output| (output.status == 0).then(|| words(&output.stdout_text())))
        };
        self.call.host.planned(&self.path).map_or_else(read, |planned| Ok(Some(planned.to_string())))
    }

    fn diff(&self, now: &Option<String>) -> Result<Vec<(Change, ())>> {
        let Some(now) = now else {
            return if self.is_optional {
                Ok(Vec::new())
            } else {
                Err(format!("the kernel has no setting {}", self.name).into())
            };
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
