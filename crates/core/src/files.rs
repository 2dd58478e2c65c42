//! Files on the machine that runs the playbook. The built-in roles and templates appear under [`BUILT_IN`].

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use include_dir::{Dir, DirEntry};

pub const BUILT_IN: &str = "/<built-in>";

const LARGEST_TEXT: u64 = 32 << 20;

/// The collection that is compiled into the program.
pub struct BuiltIn {
    /// `namespace.name`.
    pub collection: &'static str,
    pub roles: Dir<'static>,
    pub templates: Dir<'static>,
}

static MOUNTED: OnceLock<&BuiltIn> = OnceLock::new();

/// Makes the program's collection appear under [`BUILT_IN`]. A program has one, so only the first call counts.
pub fn mount(built_in: &'static BuiltIn) {
    MOUNTED.get_or_init(|| built_in);
}

/// The name of the mounted collection.
pub fn built_in_collection() -> &'static str {
    MOUNTED.get().map_or("", |built_in| built_in.collection)
}

pub fn built_in_roles() -> PathBuf {
    Path::new(BUILT_IN).join("roles")
}

pub fn built_in_role_names() -> Vec<String> {
    let folders = list(&built_in_roles()).unwrap_or_default();
    folders.iter().map(|folder| file_name(folder).to_owned()).collect()
}

/// The embedded folder that `path` lies in, and the path inside it.
fn embedded(path: &Path) -> Option<(&'static Dir<'static>, &Path)> {
    let inside = path.strip_prefix(BUILT_IN).ok()?;
    let built_in = MOUNTED.get()?;
    [("roles", &built_in.roles), ("templates", &built_in.templates)]
        .into_iter()
        .find_map(|(name, dir)| Some((dir, inside.strip_prefix(name).ok()?)))
}

/// include_dir's own look-up compares the path with every file of the tree.
fn entry_at(dir: &'static Dir<'static>, path: &Path) -> Option<&'static DirEntry<'static>> {
    let on_the_way = dir.entries().iter().find(|entry| path.starts_with(entry.path()))?;
    if on_the_way.path() == path { Some(on_the_way) } else { entry_at(on_the_way.as_dir()?, path) }
}

pub fn is_file(path: &Path) -> bool {
    match embedded(path) {
        Some((dir, inside)) => entry_at(dir, inside).and_then(DirEntry::as_file).is_some(),
        None => path.exists() && !path.is_dir(),
    }
}

pub fn is_dir(path: &Path) -> bool {
    match embedded(path) {
        Some((dir, inside)) => entry_at(dir, inside).and_then(DirEntry::as_dir).is_some(),
        None => path.is_dir(),
    }
}

/// The error names the file.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let content = match embedded(path) {
        Some((dir, inside)) => {
            let file = entry_at(dir, inside).and_then(DirEntry::as_file);
            file.map(|file| file.contents().to_vec()).ok_or(io::ErrorKind::NotFound.into())
        }
        None => std::fs::read(path),
    };
    content.map_err(|error| io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display())))
}

/// For a file that is parsed or templated. It may be a pipe or a device, so its size is known only by reading.
pub fn read_parsed(path: &Path) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    match std::fs::File::open(path).and_then(|file| file.take(LARGEST_TEXT + 1).read_to_end(&mut content)) {
        Ok(size) if size as u64 > LARGEST_TEXT => {
            Err(io::Error::other(format!("{} is larger than {} MiB, the limit", path.display(), LARGEST_TEXT >> 20)))
        }
        Ok(_) => Ok(content),
        // It is built in, or else this gives the error that names it.
        Err(_) => read(path),
    }
}

pub fn read_text(path: &Path) -> io::Result<String> {
    String::from_utf8(read_parsed(path)?).map_err(|_| io::Error::other(format!("{} is not UTF-8 text", path.display())))
}

/// A folder's entries, sorted.
pub fn list(path: &Path) -> io::Result<Vec<PathBuf>> {
    let mut entries: Vec<PathBuf> = match embedded(path) {
        Some((dir, inside)) => {
            let listed = entry_at(dir, inside).and_then(DirEntry::as_dir).unwrap_or(dir);
            let entries = listed.entries().iter().map(DirEntry::path);
            entries.filter_map(Path::file_name).map(|name| path.join(name)).collect()
        }
        None => std::fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?,
    };
    entries.sort();
    Ok(entries)
}

/// Every file below a folder, sorted.
pub fn walk(path: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in list(path)? {
        if is_dir(&entry) {
            files.extend(walk(&entry)?);
        } else {
            files.push(entry);
        }
    }
    Ok(files)
}

pub fn expand_home(path: &str) -> PathBuf {
    let Some(rest) = path.strip_prefix('~') else { return path.into() };
    let (user, inside) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = if user.is_empty() {
        std::env::home_dir()
    } else {
        nix::unistd::User::from_name(user).ok().flatten().map(|user| user.dir)
    };
    home.map_or_else(|| path.into(), |home| format!("{}{inside}", home.display()).into())
}

/// Resolves `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match (part, clean.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => {
                clean.pop();
            }
            _ => clean.push(part),
        }
    }
    if clean.as_os_str().is_empty() { ".".into() } else { clean }
}

pub fn absolute(path: &Path) -> PathBuf {
    normalize(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Whether Ansible reads this file when it reads a folder of variables.
pub fn holds_variables(path: &Path) -> bool {
    let name = file_name(path);
    let has_fitting_extension = path.extension().is_none_or(|own| own == "yml" || own == "yaml" || own == "json");
    has_fitting_extension && !name.starts_with('.') && !name.ends_with('~')
}

/// Ansible's search for a task's file: in each folder, first under `kind` (`files`, `templates`, `vars`), then beside.
pub fn find(search_path: &[PathBuf], kind: &str, name: &str) -> Option<PathBuf> {
    let name = expand_home(name);
    let mut candidates = search_path.iter().flat_map(|dir| [dir.join(kind).join(&name), dir.join(&name)]);
    candidates.find(|path| is_file(path) || is_dir(path))
}

pub fn find_or_explain(search_path: &[PathBuf], kind: &str, name: &str) -> Result<PathBuf, String> {
    find(search_path, kind, name).ok_or_else(|| {
        let searched: Vec<_> = search_path.iter().map(|dir| dir.display().to_string()).collect();
        format!("could not find '{name}' in, or in `{kind}` under: {}", searched.join(", "))
    })
}
