//! Files on a Windows host.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rackwright_clients::Permit;
use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::script::invoke;
use crate::modules::file_source::{LARGEST_SHOWN, Source, checksum};
use crate::modules::resource::{Resource, converge, yes};
use crate::modules::{Change, ModuleCall, Result};

const LOOK: &str = "param($a)
$item = Get-Item -LiteralPath ([Environment]::ExpandEnvironmentVariables($a.path)) -Force -ErrorAction SilentlyContinue
if (-not $item) { return @{ exists = $false } }
$seconds = { param($time) ($time - [DateTime]'1970-01-01').TotalSeconds }
$found = @{ exists = $true; path = $item.FullName; filename = $item.Name; isdir = $item.PSIsContainer; \
    isreg = -not $item.PSIsContainer
  attributes = $item.Attributes.ToString(); lastwritetime = & $seconds $item.LastWriteTimeUtc; \
    creationtime = & $seconds $item.CreationTimeUtc }
if ($found.isreg) {
  $found.size = $item.Length; $found.extension = $item.Extension; $found.isreadonly = $item.IsReadOnly
  $found.checksum = (Get-FileHash -LiteralPath $item.FullName -Algorithm SHA1).Hash.ToLower()
  if ($item.Length -lt $a.limit) { $found.content = [Convert]::ToBase64String([IO.File]::ReadAllBytes($item.FullName)) }
}
$found";

const CHANGE: &str = "param($a)
$path = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath(\
    [Environment]::ExpandEnvironmentVariables($a.path))
switch ($a.state) {
  absent { Remove-Item -LiteralPath $path -Recurse -Force }
  directory { $null = [IO.Directory]::CreateDirectory($path) }
  touch { if (Test-Path -LiteralPath $path) { (Get-Item -LiteralPath $path -Force).LastWriteTime = Get-Date } \
    else { [IO.File]::WriteAllBytes($path, @()) } }
  file {
    $new = $path + '.' + [IO.Path]::GetRandomFileName()
    [IO.File]::WriteAllBytes($new, [Convert]::FromBase64String($a.content))
    try { if ([IO.File]::Exists($path)) { [IO.File]::Replace($new, $path, [NullString]::Value) } \
      else { [IO.File]::Move($new, $path) } } finally { [IO.File]::Delete($new) }
  }
}
$true";

fn key(path: &str) -> String {
    format!("file {}", path.to_lowercase().replace('\\', "/").trim_end_matches('/'))
}

/// A file under `limit` bytes comes with its content.
pub fn look(call: &ModuleCall<'_>, path: &str, limit: u64) -> Result<Value> {
    match call.host.planned(&key(path)) {
        Some(planned) => Ok(planned),
        None => invoke(call, LOOK, map! { "path" => path, "limit" => limit }),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Absent,
    Directory,
    File,
    Touch,
}

struct Goal<'a> {
    call: &'a ModuleCall<'a>,
    path: &'a str,
    state: State,
    source: Source,
}

impl Goal<'_> {
    /// What a look would find once the goal is reached.
    fn after(&self) -> Value {
        let mut after = map! {
            "exists" => self.state != State::Absent,
            "isdir" => self.state == State::Directory,
            "isreg" => matches!(self.state, State::File | State::Touch),
        };
        if self.state == State::File {
            let bytes = &self.source.bytes;
            let content = (bytes.len() < LARGEST_SHOWN as usize).then(|| BASE64.encode(bytes));
            after.extend(map! { "checksum" => checksum(bytes), "size" => bytes.len(), "content" => content });
        }
        after.into()
    }

    fn shown(&self, found: &Value) -> Value {
        let mut shown = map! { "state" => if found["isdir"].truthy() { "directory" } else { "file" } };
        if self.state == State::File {
            let text =
                found["content"].as_str().and_then(|content| String::from_utf8(BASE64.decode(content).ok()?).ok());
            let content =
                Value::from(text.unwrap_or_else(|| format!("{} bytes, SHA-1 {}", found["size"], found["checksum"])));
            shown.set("content", if self.source.is_secret { secret::mark(&content) } else { content });
        }
        found["exists"].truthy().then_some(shown).into()
    }
}

impl Resource for Goal<'_> {
    type State = Value;
    type Step = ();

    fn observe(&self) -> Result<Value> {
        look(self.call, self.path, LARGEST_SHOWN)
    }

    fn diff(&self, now: &Value) -> Result<Vec<(Change, ())>> {
        let is_in_the_way = match self.state {
            State::File => now["isdir"].truthy(),
            State::Directory => now["isreg"].truthy(),
            State::Absent | State::Touch => false,
        };
        if is_in_the_way {
            return Err(format!("{} exists, but is a {}", self.path, self.shown(now)["state"]).into());
        }
        let after =
            if self.state == State::Touch { map! { "state" => "touched" }.into() } else { self.shown(&self.after()) };
        let change = Change::between("file", self.path, self.call.host.name, self.shown(now), after);
        Ok(change.map(|change| (change, ())).into_iter().collect())
    }

    fn apply(&self, _: &Permit, (): &()) -> Result<()> {
        if self.call.host.rehearses(&key(self.path), || self.after()) {
            return Ok(());
        }
        let change = map! {
            "path" => self.path,
            "state" => format!("{:?}", self.state),
            "content" => BASE64.encode(&self.source.bytes),
        };
        invoke(self.call, CHANGE, change).map(drop)
    }

    fn needs_reading_back(&self) -> bool {
        self.state != State::Touch
    }
}

/// Copies text, a file or a folder to a Windows host.
#[derive(Deserialize, JsonSchema)]
pub struct Copy {
    src: Option<String>,
    content: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Destination {
    dest: String,
    /// Replace a file that differs.
    #[serde(default = "yes")]
    force: bool,
}

pub fn win_copy(call: &ModuleCall<'_>) -> Result<Map> {
    let copy: Copy = call.parse()?;
    let destination: Destination = call.parse()?;
    let src = match (copy.src, copy.content) {
        (None, Some(content)) => return destination.put(call, &destination.dest, Source::of_content(&content)?),
        (Some(src), None) => src,
        _ => return Err("give either `src` or `content`".into()),
    };
    let path = files::find_or_explain(call.templar.search_path, "files", &src)?;
    if !files::is_dir(&path) {
        return destination.put(call, &destination.dest, Source::of_file(call, &path, true)?);
    }
    // A folder that ends in `/` stands for its content.
    let root = if src.ends_with('/') { &path } else { files::parent(&path) };
    for file in files::walk(&path)? {
        let inside = files::parent(&file).strip_prefix(root).unwrap_or(&path);
        let folder = format!("{}/{}/", destination.dest, inside.display());
        destination.put(call, &folder, Source::of_file(call, &file, true)?)?;
    }
    Ok(map! { "dest" => destination.dest })
}

pub fn win_template(call: &ModuleCall<'_>) -> Result<Map> {
    let destination: Destination = call.parse()?;
    let source = Source::of_template(call, &destination.dest, "\r\n")?;
    destination.put(call, &destination.dest, source)
}

impl Destination {
    fn put(&self, call: &ModuleCall<'_>, dest: &str, source: Source) -> Result<Map> {
        if dest.ends_with(['/', '\\']) {
            converge(call, &Goal { call, path: dest, state: State::Directory, source: Source::default() })?;
        }
        let is_into_folder = !source.name.is_empty() && look(call, dest, 0)?["isdir"].truthy();
        let path = if is_into_folder {
            format!("{}/{}", dest.trim_end_matches(['/', '\\']), source.name)
        } else {
            dest.to_owned()
        };
        let result = map! { "dest" => &path, "checksum" => checksum(&source.bytes), "size" => source.bytes.len() };
        if self.force || !look(call, &path, 0)?["exists"].truthy() {
            converge(call, &Goal { call, path: &path, state: State::File, source })?;
        }
        Ok(result)
    }
}

/// Makes or removes a folder or an empty file on a Windows host.
#[derive(Deserialize, JsonSchema)]
pub struct File {
    #[serde(alias = "dest", alias = "name")]
    path: String,
    /// `file` only checks that the file exists.
    state: State,
}

pub fn win_file(call: &ModuleCall<'_>) -> Result<Map> {
    let File { path, state } = call.parse()?;
    if state != State::File {
        converge(call, &Goal { call, path: &path, state, source: Source::default() })?;
    } else if !look(call, &path, 0)?["isreg"].truthy() {
        return Err(format!("path {path} is not a file, and will not be created").into());
    }
    Ok(Map::new())
}

/// Describes a path on a Windows host.
#[derive(Deserialize, JsonSchema)]
pub struct Stat {
    #[serde(alias = "dest", alias = "name")]
    path: String,
    /// Give the SHA-1 as `checksum`.
    #[serde(default = "yes")]
    get_checksum: bool,
}

pub fn win_stat(call: &ModuleCall<'_>) -> Result<Map> {
    let stat: Stat = call.parse()?;
    let mut found = look(call, &stat.path, 0)?.as_map().cloned().unwrap_or_default();
    found.shift_remove("content");
    if !stat.get_checksum {
        found.shift_remove("checksum");
    }
    Ok(map! { "stat" => found })
}
