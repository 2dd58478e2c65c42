//! What a server offers, for `serve` and `templates`: its settings, and the project with its config-as-code.

use std::path::{Path, PathBuf};

use clap::Args;
use rackwright_ansible::playbook::Library;
use rackwright_ansible::template::Templar;
use rackwright_clients::Gate;
use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value};
use rackwright_osac::{contract, coverage};
use rackwright_server::{self as server, Offer, Roles, Settings};

use super::inputs::Inputs;
use super::stopped::{Result, Stopped};

const OSAC_COLLECTION: &str = "collections/ansible_collections/osac/config_as_code";
pub const ROLES: Roles = Roles {
    covers: coverage::covers,
    subjects: coverage::subjects,
    names_another_manager: contract::names_another_manager,
};

#[derive(Args)]
#[group(id = "offer")]
pub struct Flags {
    /// Also offer the playbooks of this checkout, and what its config-as-code defines
    #[arg(long, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// Chooses what runs each template, and with which environment
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

impl Flags {
    pub fn read(&self) -> Result<(Settings, Offer)> {
        let mut settings = Settings::read(self.settings.as_deref()).map_err(Stopped::because)?;
        let config_as_code = match &self.project {
            Some(project) => config_as_code(&server::playbook_folder(project), &settings)?,
            None if settings.config_as_code.files.iter().flatten().next().is_some() => {
                return Err(Stopped::because("the settings name files of config_as_code, and there is no --project"));
            }
            None => None,
        };
        if let Some(prefix) = config_as_code.as_ref().and_then(|variables| variables["aap_prefix"].as_str()) {
            settings.prefix.get_or_insert_with(|| prefix.to_owned());
        }
        let offer = Offer::new(&settings, self.project.as_deref(), config_as_code.as_ref(), ROLES);
        Ok((settings, offer.map_err(Stopped::because)?))
    }
}

/// The variables that the server reads, rendered as Ansible would for AAP. `None` if the project has none.
fn config_as_code(folder: &Path, settings: &Settings) -> Result<Option<Value>> {
    let paths = match &settings.config_as_code.files {
        Some(chosen) => chosen.iter().map(|path| folder.join(path)).collect(),
        None => files_of_osac(&folder.join(OSAC_COLLECTION))?,
    };
    if paths.is_empty() {
        return Ok(None);
    }
    let environment = server::environment_of_config_as_code(settings);
    let library = Inputs::default().library(environment, folder, Gate::closed())?;
    let variables = written_variables(&paths, &library, settings)?;
    // A role's `vars` are beside its `templates`.
    let search_path: Vec<PathBuf> = paths.iter().map(|path| files::parent(files::parent(path)).to_owned()).collect();
    let templar = Templar::new(&variables, &library.surroundings, &search_path);
    let mut rendered = Map::new();
    for name in server::CONFIG_AS_CODE_LISTS {
        if let Some(written) = variables.get(name) {
            rendered.set(name, rendered_list(name, written, &templar)?);
        }
    }
    if let Some(prefix) = variables.get("aap_prefix") {
        rendered.set("aap_prefix", render("aap_prefix", prefix, &templar)?);
    }
    Ok(Some(rendered.into()))
}

/// The playbook's variables, and over them the role's.
fn files_of_osac(collection: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for folder in ["playbooks/vars", "roles/aap/vars"].map(|folder| collection.join(folder)) {
        if folder.is_dir() {
            paths.extend(files::list(&folder)?);
        }
    }
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "yml" || ending == "yaml" || ending == "json"));
    Ok(paths)
}

fn written_variables(paths: &[PathBuf], library: &Library, settings: &Settings) -> Result<Map> {
    let mut variables = Map::new();
    for path in paths {
        variables.extend(Map::clone(library.variables(path, None)?.as_ref()));
    }
    variables.extend(settings.config_as_code.variables.clone());
    if settings.prefix.is_some() {
        variables.set("aap_prefix", settings.prefix());
    }
    Ok(variables)
}

/// Each entry gets its file and line.
fn rendered_list(name: &str, written: &Value, templar: &Templar<'_>) -> Result<Vec<Value>> {
    let mut entries = Vec::new();
    for part in written.listed() {
        for entry in render(name, &part, templar)?.listed() {
            let mut entry = entry.as_map().cloned().ok_or_else(|| wrong(name, &part, "it must be a list of maps"))?;
            entry.set(server::PLACE_KEY, place_of(&part));
            entries.push(entry.into());
        }
    }
    Ok(entries)
}

fn render(name: &str, written: &Value, templar: &Templar<'_>) -> Result<Value> {
    templar.render_known(written).map_err(|why| wrong(name, written, why))
}

fn wrong(name: &str, written: &Value, why: impl std::fmt::Display) -> Stopped {
    Stopped::because(format!("{}: cannot read {name} of the config-as-code: {why}", place_of(written)))
}

fn place_of(written: &Value) -> String {
    let position = written["name"].position().or(written.position());
    position.map_or_else(|| "the settings".to_owned(), ToString::to_string)
}
