//! Which Pythons may have ansible-core.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rackwright_core::{Environment, files};

const SETTING: &str = "RACKWRIGHT_PYTHON";
const SWITCHED_OFF: [&str; 5] = ["none", "off", "no", "false", "0"];
const LONGEST_FIRST_LINE: u64 = 512;

/// The likeliest first, or why there is none.
pub fn candidates(environment: &Environment) -> Result<Vec<PathBuf>, String> {
    let folders: Vec<PathBuf> = std::env::split_paths(environment.raw("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .collect();
    let on_path = |name: &str| -> Vec<PathBuf> {
        folders.iter().map(|folder| folder.join(name)).filter(|path| path.is_file()).collect()
    };
    if let Some(chosen) = environment.first(&[SETTING]) {
        if SWITCHED_OFF.contains(&chosen.to_lowercase().as_str()) {
            return Err(format!("{SETTING}={chosen} switches Python off"));
        }
        let found = on_path(&chosen).into_iter().next().filter(|_| !chosen.contains('/'));
        return Ok(vec![found.unwrap_or_else(|| files::expand_home(&chosen))]);
    }
    let of_ansible = on_path("ansible-playbook").into_iter().filter_map(|script| interpreter_of(&script));
    let plain = ["python3", "python"].into_iter().filter_map(|name| on_path(name).into_iter().next());
    let found: IndexSet<PathBuf> = of_ansible.chain(plain).collect();
    if found.is_empty() { Err("PATH has no Python".into()) } else { Ok(found.into_iter().collect()) }
}

/// Nothing if `script` is a link to rackwright.
fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(LONGEST_FIRST_LINE).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let named = Path::new(start.strip_prefix("#!")?.split_whitespace().next()?);
    if files::file_name(named).starts_with("python") {
        return Some(named.to_owned());
    }
    // For a long path, pip writes a shell script that starts the Python beside it.
    Some(script.canonicalize().ok()?.with_file_name("python3")).filter(|beside| beside.is_file())
}
