//! Hosts from Kubernetes: Nodes, and the kinds that the program adds.

mod kind;
mod nodes;

use std::path::Path;
use std::sync::OnceLock;

pub use kind::{Found, HostKind, Options};
use rackwright_clients as clients;
use rackwright_clients::kubernetes::{Cluster, Credentials, Selector};
use rackwright_core::value::{Map, MapExt, Value, coerce, map, secret, suggestion};
use rackwright_core::{Environment, files};

use super::{Error, Inventory, UNREACHABLE_BECAUSE};
use crate::template::{Surroundings, Templar};

/// The program's own kinds. They are constants of the program, and so belong to no run.
pub(crate) static ADDED_KINDS: OnceLock<&[HostKind]> = OnceLock::new();

pub(super) fn kind_of(plugin: &Value) -> Option<&'static HostKind> {
    let mut kinds = [&nodes::NODES].into_iter().chain(ADDED_KINDS.get().copied().unwrap_or_default());
    kinds.find(|kind| plugin.as_str() == Some(kind.plugin))
}

impl Inventory {
    /// `folder` is the one that `file` was read from.
    pub(super) fn read_plugin(
        &mut self,
        file: &Value,
        folder: &Path,
        surroundings: &Surroundings,
    ) -> Result<(), Error> {
        let plugin = &file["plugin"];
        let refuse = |why: String| Error::new(why, plugin.position());
        let Some(kind) = kind_of(plugin) else {
            return Err(refuse(format!("the inventory plugin `{plugin}` is not supported")));
        };
        let options: Options = coerce::from_value(&rendered_options(file, surroundings)?.into()).map_err(refuse)?;
        if surroundings.gate.is_closed() {
            return Ok(());
        }
        let credentials = credentials(&options, folder).map_err(refuse)?;
        self.group_vars(kind.group).extend(given_variables(&options).cloned().unwrap_or_default());
        let objects = list(kind, &options, &credentials, surroundings);
        for object in objects.map_err(|error| refuse(format!("{}: {error}", options.plugin)))? {
            self.add_object(&object, kind, &options, &surroundings.environment);
        }
        Ok(())
    }

    fn add_object(&mut self, object: &Value, kind: &HostKind, options: &Options, environment: &Environment) {
        let (address, mut vars, system) = (kind.describe)(object, options, environment);
        let metadata = &object["metadata"];
        let name = if options.name_hosts_by_uid {
            hide_names_and_addresses(object);
            metadata["uid"].to_string()
        } else {
            metadata["name"].to_string()
        };
        match address {
            Ok(address) => vars.set("ansible_host", address),
            Err(why) => vars.set(UNREACHABLE_BECAUSE, why),
        }
        // What the file says outranks what is usual for the system.
        if let Some(given) = given_variables(options) {
            vars.retain(|name, _| !given.contains_key(name));
        }
        self.add_host(&name, kind.group, vars);
        for key in &options.group_by_labels {
            if let Some(value) = metadata["labels"].get(key) {
                let short_key = key.rsplit('/').next().unwrap_or(key);
                self.add_host(&name, &group_name(&format!("{short_key}_{value}")), Map::new());
            }
        }
        self.add_host(&name, &group_name(system), Map::new());
    }
}

/// `vars` stays as it is, to be rendered on each host.
fn rendered_options(file: &Value, surroundings: &Surroundings) -> Result<Map, Error> {
    let known = coerce::field_names::<Options>();
    let no_variables = Map::new();
    let templar = Templar::new(&no_variables, surroundings, &[]);
    let mut options = file.as_map().cloned().unwrap_or_default();
    for (key, value) in &mut options {
        let name = key.to_string();
        if !known.contains(&name.as_str()) {
            let message = format!("`{}` has no option `{name}`{}", file["plugin"], suggestion(&name, known));
            return Err(Error::new(message, key.position()));
        }
        if name != "vars" {
            *value = templar.render_known(value).map_err(|gap| Error::new(gap, key.position()))?;
        }
    }
    Ok(options)
}

fn given_variables(options: &Options) -> Option<&Map> {
    options.vars.as_ref()?.as_map()
}

fn credentials(options: &Options, folder: &Path) -> Result<Credentials, String> {
    let written = options.kubeconfig.as_ref().filter(|path| !path.is_empty());
    let kubeconfig = written.map(|path| folder.join(files::expand_home(path)));
    let given = map! { "kubeconfig" => kubeconfig.as_deref(), "context" => options.context.clone() };
    coerce::from_value(&given.into())
}

fn list(
    kind: &HostKind,
    options: &Options,
    credentials: &Credentials,
    surroundings: &Surroundings,
) -> Result<Vec<Value>, clients::Error> {
    let cluster = Cluster::connect(credentials, &surroundings.environment, &surroundings.gate, None)?;
    let namespace = options.namespace.as_deref().or(kind.default_namespace);
    let Some(collection) = cluster.find(kind.api_version, kind.kind, namespace)? else {
        return Err(clients::Error::permanent(format!("{} does not serve the kind {}", cluster.url(), kind.kind)));
    };
    collection.list(&options.label_selector.clone().map(Selector::labelled).unwrap_or_default())
}

fn hide_names_and_addresses(object: &Value) {
    for entry in object["status"]["addresses"].listed() {
        secret::remember(&entry["address"].to_string());
    }
    secret::remember(&object["metadata"]["name"].to_string());
}

fn group_name(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_").trim_end_matches('_').to_owned()
}
