//! `ansible.cfg` and the `ANSIBLE_*` variables.

mod known;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use known::{KNOWN, Kind, ONLY_VALUES, Setting, WITHOUT_EFFECT};
use rackwright_core::value::{Map, MapExt, Position, Value, ini, words};
use rackwright_core::{Environment, files};

use super::problem::Problem;

/// Ansible's settings by Ansible's names. Those that choose Python, plugins or callbacks mean nothing here.
#[derive(Clone, Default)]
pub struct Settings {
    pub values: Map,
    pub roles_path: Vec<PathBuf>,
    pub collections_path: Vec<PathBuf>,
}

impl Settings {
    /// `folder` stands for the current directory in the search for the file.
    pub fn load(environment: &Environment, folder: &Path) -> Result<Self, Problem> {
        let file = find_file(environment, folder).map(ConfigFile::read).transpose()?;
        let mut values = Map::new();
        values.set("CONFIG_FILE", file.as_ref().map(|file| file.path.as_path()));
        for setting in KNOWN {
            let written = in_environment(setting, environment, folder)
                .or_else(|| file.as_ref()?.find(setting))
                .unwrap_or_else(|| Written { text: setting.default.to_owned(), base: folder, position: None });
            values.set(setting.name, written.value_for(setting)?);
        }
        let paths =
            |name: &str| Value::from(values.get(name)).listed().iter().map(|path| path.to_string().into()).collect();
        Ok(Self { roles_path: paths("DEFAULT_ROLES_PATH"), collections_path: paths("COLLECTIONS_PATHS"), values })
    }

    pub fn get(&self, name: &str) -> &Value {
        self.values.get(name).unwrap_or(&Value::Null)
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        self.get(name).listed().iter().map(Value::to_string).collect()
    }
}

/// A setting's text, and where it comes from.
struct Written<'a> {
    text: String,
    /// What its paths are relative to.
    base: &'a Path,
    position: Option<Position>,
}

impl Written<'_> {
    fn value_for(&self, setting: &Setting) -> Result<Value, Problem> {
        let Self { text, base, position } = self;
        let invalid =
            || Problem::invalid(format!("{text:?} is not a valid value for {}", setting.name), position.as_ref());
        let value = convert(text, setting.kind, base).ok_or_else(invalid)?;
        let is_same = |allowed: &&str| convert(allowed, setting.kind, base).as_ref() == Some(&value);
        if ONLY_VALUES.iter().any(|(name, allowed)| *name == setting.name && !allowed.iter().any(is_same)) {
            let key = setting.keys.trim_start_matches("defaults.");
            let hint = if key == "hash_behaviour" { "; use the `combine` filter" } else { "" };
            let message = format!("{key}={text} is not supported{hint}");
            return Err(Problem::unsupported("setting", key, message, position.as_ref()));
        }
        if value.truthy() && WITHOUT_EFFECT.contains(&setting.name) {
            tracing::warn!("the setting {} has no effect: that file is not written", setting.keys);
        }
        Ok(value)
    }
}

fn in_environment<'a>(setting: &Setting, environment: &Environment, folder: &'a Path) -> Option<Written<'a>> {
    let variables: Vec<_> = setting.variables.split_whitespace().map(|name| format!("ANSIBLE_{name}")).collect();
    let text = variables.iter().find_map(|variable| environment.first(&[variable]))?;
    Some(Written { text, base: folder, position: variables.first().map(Position::start_of) })
}

struct ConfigFile {
    path: PathBuf,
    entries: Vec<ini::Entry>,
}

impl ConfigFile {
    fn read(path: PathBuf) -> Result<Self, Problem> {
        let text = files::read_text(&path).map_err(|error| Problem::missing(error, None))?;
        let entries = ini::parse(&text).map_err(|why| Problem::invalid(why, Some(&Position::start_of(&path))))?;
        Ok(Self { path, entries })
    }

    fn find(&self, setting: &Setting) -> Option<Written<'_>> {
        let full_key = |entry: &ini::Entry| format!("{}.{}", entry.section, entry.key.to_lowercase());
        let entry =
            setting.keys.split(' ').find_map(|key| self.entries.iter().rfind(|entry| full_key(entry) == key))?;
        let without_comment = entry.value.split(" ;").next().unwrap_or_default().trim();
        Some(Written {
            text: words::unquote(without_comment).to_owned(),
            base: files::parent(&self.path),
            position: Some(Position { line: entry.line, ..Position::start_of(&self.path) }),
        })
    }
}

fn find_file(environment: &Environment, folder: &Path) -> Option<PathBuf> {
    let named = environment.first(&["ANSIBLE_CONFIG"]).map(|path| files::expand_home(&path));
    let candidates = [
        named.map(|path| if path.is_dir() { path.join("ansible.cfg") } else { path }),
        trusted_file_in(folder),
        environment.raw("HOME").map(|home| Path::new(home).join(".ansible.cfg")),
        Some("/etc/ansible/ansible.cfg".into()),
    ];
    let found = candidates.into_iter().flatten().find(|path| path.is_file())?;
    Some(files::absolute(&found))
}

fn trusted_file_in(folder: &Path) -> Option<PathBuf> {
    let path = folder.join("ansible.cfg");
    let is_open_to_all = folder.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o002 != 0);
    if !is_open_to_all {
        return Some(path);
    }
    if path.exists() {
        tracing::warn!("{} is passed over, as in Ansible, because anyone can write to its folder", path.display());
    }
    None
}

fn convert(text: &str, kind: Kind, base: &Path) -> Option<Value> {
    let parts = |separator| text.split(separator).map(str::trim).filter(|part| !part.is_empty());
    let path = |part: &str| {
        let here = files::absolute(Path::new(".")).display().to_string();
        Value::from(files::absolute(&base.join(files::expand_home(&part.replace("{{CWD}}", &here)))).as_path())
    };
    Some(match kind {
        _ if text.is_empty() => Value::Null,
        Kind::Text => text.into(),
        Kind::Flag => Value::from(text).to_bool()?.into(),
        Kind::Number => text.parse::<u32>().ok()?.into(),
        Kind::List => parts(',').collect(),
        Kind::Paths => parts(':').map(path).collect(),
        Kind::Sources => parts(',').map(path).collect(),
    })
}
