//! Hosts from Kubernetes: Nodes, and the kinds that the program adds.

use std::net::IpAddr;
use std::path::Path;
use std::sync::OnceLock;

use rackwright_clients::kubernetes::{Cluster, Credentials, Selector};
use rackwright_core::Environment;
use rackwright_core::value::{Map, MapExt, Value, coerce, map, secret, suggestion};
use serde::Deserialize;

use super::{Error, Inventory, UNREACHABLE_BECAUSE};
use crate::template::{Surroundings, Templar};

const WINDOWS_PREFIX: &str = "windowsmachineconfig.openshift.io";

pub(crate) static ADDED_KINDS: OnceLock<&[HostKind]> = OnceLock::new();

/// A kind of Kubernetes object that stands for a host.
pub struct HostKind {
    /// The inventory file's `plugin`.
    pub plugin: &'static str,
    pub api_version: &'static str,
    pub kind: &'static str,
    /// The group that its hosts join.
    pub group: &'static str,
    pub default_namespace: Option<&'static str>,
    pub describe: fn(&Value, &Options, &Environment) -> Found,
}

const NODES: HostKind = HostKind {
    plugin: "rackwright.kubernetes.nodes",
    api_version: "v1",
    kind: "Node",
    group: "nodes",
    default_namespace: None,
    describe: |object, options, _| node(object, options),
};

/// An inventory file's settings.
#[derive(Deserialize)]
pub struct Options {
    plugin: String,
    kubeconfig: Option<String>,
    context: Option<String>,
    label_selector: Option<String>,
    #[serde(default)]
    group_by_labels: Vec<String>,
    #[serde(default)]
    name_hosts_by_uid: bool,
    /// Variables for every host of this source.
    vars: Option<Value>,
    ssh_address_annotation: Option<String>,
    namespace: Option<String>,
    pub management_interface: Option<String>,
}

impl Inventory {
    pub(super) fn read_plugin(
        &mut self,
        file: &Value,
        folder: &Path,
        surroundings: &Surroundings,
    ) -> Result<(), Error> {
        let refuse = |why: String| Error::new(why, file["plugin"].position());
        let mut kinds = [&NODES].into_iter().chain(ADDED_KINDS.get().copied().unwrap_or_default());
        let named = kinds.find(|kind| file["plugin"].as_str() == Some(kind.plugin));
        let Some(&HostKind { api_version, kind, group, default_namespace, describe, .. }) = named else {
            return Err(refuse(format!("the inventory plugin `{}` is not supported", file["plugin"])));
        };
        let (known, no_variables) = (coerce::field_names::<Options>(), Map::new());
        let mut given = file.as_map().cloned().unwrap_or_default();
        for (name, value) in &mut given {
            if !known.contains(&&*name.to_string()) {
                return Err(Error::new(
                    format!("`{}` has no option `{name}`{}", file["plugin"], suggestion(&name.to_string(), known)),
                    name.position(),
                ));
            }
            if name.as_str() != Some("vars") {
                *value = Templar::new(&no_variables, surroundings, &[])
                    .render_known(value)
                    .map_err(|gap| Error::new(gap, name.position()))?;
            }
        }
        let options: Options = coerce::from_value(&given.into()).map_err(refuse)?;
        if surroundings.gate.is_closed() {
            return Ok(());
        }
        let kubeconfig = options
            .kubeconfig
            .as_ref()
            .filter(|path| !path.is_empty())
            .map(|path| Value::from(folder.join(rackwright_core::files::expand_home(path)).as_path()));
        let credentials: Credentials =
            coerce::from_value(&map! { "kubeconfig" => kubeconfig, "context" => options.context.clone() }.into())
                .map_err(refuse)?;
        let list = || {
            let cluster = Cluster::connect(&credentials, &surroundings.environment, &surroundings.gate, None)?;
            let collection = cluster.find(api_version, kind, options.namespace.as_deref().or(default_namespace))?;
            let collection = collection.ok_or_else(|| {
                rackwright_clients::Error::permanent(format!("{} does not serve the kind {kind}", cluster.url()))
            })?;
            collection.list(&options.label_selector.clone().map(Selector::labelled).unwrap_or_default())
        };
        self.group(group).vars.extend(options.vars.as_ref().and_then(Value::as_map).cloned().unwrap_or_default());
        for object in list().map_err(|error| refuse(format!("{}: {error}", options.plugin)))? {
            let (address, mut vars, system) = describe(&object, &options, &surroundings.environment);
            let name = object["metadata"][if options.name_hosts_by_uid { "uid" } else { "name" }].to_string();
            if options.name_hosts_by_uid {
                let named = object["status"]["addresses"]
                    .listed()
                    .into_iter()
                    .map(|entry| entry["address"].clone())
                    .chain([object["metadata"]["name"].clone()]);
                named.for_each(|name| secret::remember(&name.to_string()));
            }
            match address {
                Ok(address) => vars.set("ansible_host", address),
                Err(why) => vars.set(UNREACHABLE_BECAUSE, why),
            }
            // What the file says outranks what is usual for the system.
            vars.retain(|name, _| {
                options.vars.as_ref().and_then(Value::as_map).is_none_or(|given| !given.contains_key(name))
            });
            self.add_host(&name, group, vars);
            let labelled = options.group_by_labels.iter().filter_map(|key| {
                Some(format!("{}_{}", key.rsplit('/').next()?, object["metadata"]["labels"].get(key)?))
            });
            for group in labelled.chain([system.to_owned()]) {
                self.add_host(
                    &name,
                    group.replace(|c: char| !c.is_ascii_alphanumeric(), "_").trim_end_matches('_'),
                    Map::new(),
                );
            }
        }
        Ok(())
    }
}

/// The address or why there is none, more variables, and the system's group.
pub type Found = (Result<String, String>, Map, &'static str);

fn node(node: &Value, options: &Options) -> Found {
    let (labels, annotations) = (&node["metadata"]["labels"], &node["metadata"]["annotations"]);
    let says_windows = |value: &Value| value.to_string().eq_ignore_ascii_case("windows");
    let is_windows = [
        &labels["kubernetes.io/os"],
        &labels["node.openshift.io/os_id"],
        &node["status"]["nodeInfo"]["operatingSystem"],
    ]
    .into_iter()
    .any(says_windows);
    let annotation = |key: &str| annotations[key].as_str().map(str::trim).filter(|text| !text.is_empty());
    let addresses = node["status"]["addresses"].listed();
    let listed = |kind: &str| {
        addresses
            .iter()
            .filter(|entry| entry["type"].as_str() == Some(kind))
            .find_map(|entry| entry["address"].as_str().map(str::trim).filter(|address| !address.is_empty()))
    };
    let key = options.ssh_address_annotation.clone().unwrap_or(format!("{WINDOWS_PREFIX}/ssh-address"));
    let address = match annotation(&key).filter(|_| is_windows || options.ssh_address_annotation.is_some()) {
        Some(address) => {
            secret::remember(address);
            Some(address)
                .filter(|address| is_address_or_name(address))
                .ok_or(format!("the Node's annotation {key} is neither an IP address nor a host name"))
        }
        None => listed("InternalIP")
            .or(listed("InternalDNS"))
            .ok_or(format!("the Node has no annotation {key}, no InternalIP and no InternalDNS")),
    };
    let is_on_azure = node["spec"]["providerID"].to_string().starts_with("azure:");
    let mut vars = if is_windows {
        map! { "ansible_shell_type" => "powershell", "ansible_user" => if is_on_azure { "capi" } else { "Administrator" } }
    } else {
        map! { "ansible_user" => "core" }
    };
    vars.extend(
        annotation(&format!("{WINDOWS_PREFIX}/ssh-host-key")).map(|key| ("rackwright_host_key".into(), key.into())),
    );
    (address.map(str::to_owned), vars, if is_windows { "windows" } else { "linux" })
}

fn is_address_or_name(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let is_numeric = text.chars().all(|c| c.is_ascii_digit() || c == '.');
    text.parse::<IpAddr>().is_ok()
        || (text.len() <= 253 && !is_numeric && text.strip_suffix('.').unwrap_or(text).split('.').all(is_label))
}
