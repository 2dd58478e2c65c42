//! `fact_caching = jsonfile`: each host's facts in a file, from one run to the next.

use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::{fs, process};

use rackwright_core::value::{Map, Value, json, map};
use rackwright_core::{files, runtime};

use crate::modules::{Mode, short_name};
use crate::playbook::{Problem, Settings};

/// ansible-core 2.19 puts the version of its format before a host's name, and the facts as text under one key.
const FORMAT: &str = "s1_";
const PAYLOAD: &str = "__payload__";

pub struct FactCache<'a> {
    settings: &'a Settings,
    is_read_only: bool,
}

impl<'a> FactCache<'a> {
    pub fn new(settings: &'a Settings, mode: Mode) -> Self {
        Self { settings, is_read_only: mode == Mode::Plan }
    }

    /// Says whether facts are kept in files.
    pub fn check_settings(&self) -> Result<bool, Problem> {
        match short_name(&self.settings.get("CACHE_PLUGIN").to_string()) {
            "memory" => Ok(false),
            "jsonfile" if self.folder().is_some() => Ok(true),
            "jsonfile" => Err(Problem::missing("fact_caching = jsonfile needs fact_caching_connection", None)),
            other => {
                let message = format!("fact_caching = {other} is not supported; memory and jsonfile are");
                Err(Problem::unsupported("setting", "fact_caching", message, None))
            }
        }
    }

    fn folder(&self) -> Option<PathBuf> {
        let is_used = short_name(self.settings.get("CACHE_PLUGIN").as_str()?) == "jsonfile";
        self.settings.list("CACHE_PLUGIN_CONNECTION").pop().filter(|_| is_used).map(PathBuf::from)
    }

    fn file_of(&self, host: &str) -> Option<PathBuf> {
        let prefix = self.settings.get("CACHE_PLUGIN_PREFIX").as_str().unwrap_or_default();
        Some(self.folder()?.join(format!("{prefix}{FORMAT}{}", host.replace('/', "_"))))
    }

    /// Nothing if the host has no file, or one that is too old.
    pub fn read(&self, host: &str) -> Result<Map, Problem> {
        let Some(path) = self.file_of(host) else { return Ok(Map::new()) };
        let Ok(written) = path.metadata().and_then(|metadata| metadata.modified()) else { return Ok(Map::new()) };
        let lifetime = runtime::seconds(self.settings.get("CACHE_PLUGIN_TIMEOUT").as_float().unwrap_or_default());
        if !lifetime.is_zero() && written.elapsed().is_ok_and(|age| age > lifetime) {
            return Ok(Map::new());
        }
        let text = files::read_text(&path).map_err(|error| Problem::missing(error, None))?;
        let facts = json::parse(&text).ok().and_then(|outer| json::parse(outer[PAYLOAD].as_str()?).ok());
        facts.and_then(|facts| without_tags(&facts).as_map().cloned()).ok_or_else(|| {
            Problem::missing(format!("{} holds no cached facts. --flush-cache removes it", path.display()), None)
        })
    }

    pub fn write(&self, host: &str, facts: Map) -> io::Result<()> {
        let Some(path) = self.file_of(host).filter(|_| !self.is_read_only) else { return Ok(()) };
        let content = Value::from(map! { PAYLOAD => Value::from(facts).to_json().to_string() });
        fs::create_dir_all(files::parent(&path))?;
        // Another run may be reading the file, and facts may be secret.
        let draft = path.with_file_name(format!(".{}.{}", files::file_name(&path), process::id()));
        let mut file = fs::OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(content.to_json().to_string().as_bytes())?;
        fs::rename(draft, path)
    }

    pub fn remove(&self, host: &str) -> io::Result<()> {
        match self.file_of(host) {
            Some(path) if !self.is_read_only && path.exists() => fs::remove_file(path),
            _ => Ok(()),
        }
    }
}

/// ansible-core wraps a value whose origin it knows.
fn without_tags(value: &Value) -> Value {
    match value {
        _ if value.get("__ansible_type").is_some() && value.get("value").is_some() => without_tags(&value["value"]),
        Value::Map(map) => map.iter().map(|(key, item)| (key.clone(), without_tags(item))).collect::<Map>().into(),
        Value::List(items) => items.iter().map(without_tags).collect(),
        other => other.clone(),
    }
}
