//! Creating, changing and deleting objects.

use std::time::Instant;

use rackwright_clients::kubernetes::objects::with_metadata;
use rackwright_clients::kubernetes::{Cluster, Collection, Patch, Selector};
use rackwright_core::files;
use rackwright_core::value::{Gap, Map, MapExt, Value, coerce, map, merge_deep, merge_patch, secret, yaml};
use schemars::JsonSchema;
use serde::Deserialize;

use super::access::ClusterAccess;
use super::object::{Converged, Intent, Object};
use super::readiness::{Until, Wait, kind_of};
use super::target::Target;
use crate::modules::{FailureKind, ModuleCall, Result};
use crate::template::Syntax;

/// Creates, changes or deletes Kubernetes objects.
#[derive(Deserialize, JsonSchema)]
pub struct K8s {
    #[serde(default)]
    state: State,
    /// An object, a list of them, or YAML text.
    #[serde(alias = "definition", alias = "inline")]
    resource_definition: Option<Value>,
    /// A file of definitions.
    src: Option<String>,
    /// A template of definitions: its path, or a map with `path` and Jinja's options, or a list of these.
    template: Option<Value>,
    /// Replace the object instead of patching it.
    #[serde(default)]
    force: bool,
    /// Default: strategic-merge, then merge.
    #[serde(default)]
    merge_type: Vec<MergeType>,
    /// Work as `kubectl apply` does.
    #[serde(default)]
    apply: bool,
    server_side_apply: Option<ServerSide>,
    /// Act only on objects with these labels.
    #[serde(default)]
    label_selectors: Vec<String>,
    generate_name: Option<String>,
    delete_options: Option<Value>,
    /// With `absent`: every object of the kind.
    #[serde(default, alias = "all")]
    delete_all: bool,
    /// Go on with the other definitions when one fails.
    #[serde(default)]
    continue_on_error: bool,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    #[default]
    Present,
    Absent,
    Patched,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum MergeType {
    Merge,
    StrategicMerge,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ServerSide {
    field_manager: String,
    #[serde(default)]
    force_conflicts: bool,
}

pub fn k8s(call: &ModuleCall<'_>) -> Result<Map> {
    let k8s: K8s = call.parse()?;
    let target: Target = call.parse()?;
    let cluster = call.cluster()?;
    if k8s.apply && !k8s.merge_type.is_empty() {
        return Err("parameters are mutually exclusive: merge_type|apply".into());
    }
    let mut results = Vec::new();
    for definition in k8s.definitions(call, &target)? {
        match k8s.converge(call, &cluster, &target, &definition) {
            Ok(more) => results.extend(more),
            Err(failure) if k8s.continue_on_error && failure.kind != FailureKind::Unknown => {
                results.push(map! { "error" => map! { "msg" => failure.message } })
            }
            Err(failure) => return Err(failure),
        }
    }
    if results.len() == 1 {
        return Ok(results.remove(0));
    }
    Ok(map! { "result" => map! { "results" => results } })
}

impl K8s {
    /// Each object that the task defines, completed from the task's own arguments.
    fn definitions(&self, call: &ModuleCall<'_>, target: &Target) -> Result<Vec<Value>> {
        let mut metadata = map! {
            "name" => target.name.clone(),
            "namespace" => target.namespace.clone(),
            "generateName" => self.generate_name.clone(),
        };
        metadata.retain(|_, given| given.truthy());
        let defaults =
            map! { "apiVersion" => &target.api_version, "kind" => target.kind.clone(), "metadata" => metadata };
        let mut definitions = Vec::new();
        for source in self.sources(call)? {
            for object in objects_in(source)? {
                definitions.push(completed(&object, &defaults)?);
            }
        }
        Ok(definitions)
    }

    /// Each is YAML text or data.
    fn sources(&self, call: &ModuleCall<'_>) -> Result<Vec<Value>> {
        let mut sources = Value::from(self.resource_definition.clone()).listed();
        if let Some(src) = &self.src {
            let path = files::find_or_explain(call.templar.search_path, "files", src)?;
            sources.push(files::read_text(&path)?.into());
        }
        for template in Value::from(self.template.clone()).listed() {
            let name = template.get("path").unwrap_or(&template).to_string();
            let path = files::find_or_explain(call.templar.search_path, "templates", &name)?;
            let syntax = if template.as_map().is_some() { coerce::from_value(&template)? } else { Syntax::default() };
            sources.push(call.templar.render_file(&path, &syntax, &Map::new())?);
        }
        if self.resource_definition.is_none() && sources.is_empty() {
            sources.push(Map::new().into());
        }
        Ok(sources)
    }

    /// Gives a result for each object that the definition stands for.
    fn converge(
        &self,
        call: &ModuleCall<'_>,
        cluster: &Cluster,
        target: &Target,
        definition: &Value,
    ) -> Result<Vec<Map>> {
        let kind = definition["kind"].as_str().ok_or("the definition has no `kind`")?;
        let api_version = definition["apiVersion"].to_string();
        let collection = cluster.collection(&api_version, kind, definition["metadata"]["namespace"].as_str())?;
        let objects = self.selected(&collection, fitted_to(&collection, definition))?;
        if objects.is_empty() {
            return Ok(vec![map! { "changed" => false, "result" => Map::new() }]);
        }
        let wait: Wait = call.parse()?;
        let mut results = Vec::new();
        for object in &objects {
            let collection = collection.around(object);
            let name = name_of(object);
            let converged =
                Object::converge(call, &collection, name.as_deref().unwrap_or_default(), self.intent(object))?;
            let is_changed = converged.method.is_some();
            let mut result = map! { "changed" => is_changed, "method" => self.method(&converged) };
            let mut latest = converged.result.filter(|_| self.state != State::Absent || is_changed);
            if latest.is_none() && self.state == State::Patched {
                call.journal.warn(format!(
                    "resource 'kind={kind},name={}' was not found but will not be created as 'state' parameter has \
                     been set to 'patched'",
                    name.as_deref().unwrap_or_default()
                ));
            }
            if wait.wait
                && let Some(known) = &latest
            {
                let started = Instant::now();
                let name = name.unwrap_or_else(|| known["metadata"]["name"].to_string());
                let until = if self.state == State::Absent { Until::Gone } else { Until::Ready };
                let settled = wait.until(until, call, cluster, kind_of(&collection), &Selector::named(&name))?;
                latest = settled.and_then(|mut ready| ready.pop()).or(latest);
                result.set("duration", started.elapsed().as_secs());
            }
            result.set("result", target.without_hidden(&latest.unwrap_or(Map::new().into())));
            results.push(result);
        }
        Ok(results)
    }

    /// The definition if it has the selected labels, or for a removal the objects that the server selects.
    fn selected(&self, collection: &Collection, definition: Value) -> Result<Vec<Value>> {
        let selector = Selector { labels: self.label_selectors.clone(), fields: Vec::new() };
        let has_selector = !selector.labels.is_empty();
        match (name_of(&definition), &self.state) {
            (Some(name), State::Absent) if has_selector => {
                Ok(collection.list(&Selector { fields: Selector::named(&name).fields, ..selector })?)
            }
            (None, State::Absent) if self.delete_all || has_selector => Ok(collection.list(&selector)?),
            (None, _) if self.state != State::Present || !definition["metadata"]["generateName"].truthy() => {
                Err("At least one of metadata.name|metadata.generateName is required".into())
            }
            _ if selector.matches(&definition) => Ok(vec![definition]),
            _ => Ok(Vec::new()),
        }
    }

    /// Ansible's word for what was done, or would have been.
    fn method(&self, converged: &Converged) -> &'static str {
        if self.apply && self.state != State::Absent {
            return "apply";
        }
        if self.force && converged.before.is_some() {
            return "replace";
        }
        converged.method.unwrap_or(if self.state == State::Absent { "delete" } else { "update" })
    }

    fn intent(&self, definition: &Value) -> Intent {
        if self.state == State::Absent {
            let kind = map! { "apiVersion" => "v1", "kind" => "DeleteOptions" };
            let options = self.delete_options.clone().unwrap_or(Map::new().into());
            return Intent::Absent(merge_patch(&kind.into(), &options));
        }
        let patch = match &self.server_side_apply {
            Some(server_side) if self.apply => Patch::Apply {
                object: definition.clone(),
                manager: server_side.field_manager.clone(),
                force: server_side.force_conflicts,
            },
            _ if self.apply => return Intent::Applied(definition.clone()),
            _ if self.force => Patch::Replace(definition.clone()),
            _ if self.merge_type.first() == Some(&MergeType::Merge) => Patch::Merge(definition.clone()),
            _ => Patch::Strategic(definition.clone()),
        };
        if self.state == State::Patched { Intent::Patched(patch) } else { Intent::Present(patch) }
    }
}

fn name_of(object: &Value) -> Option<String> {
    let name = &object["metadata"]["name"];
    name.truthy().then(|| name.to_string())
}

/// The objects in YAML text or in data, with each `List` kind unpacked.
fn objects_in(source: Value) -> Result<Vec<Value>> {
    let documents = match source.as_str() {
        Some(text) => secret::derive(yaml::parse_data(text)?.into(), [&source]).listed(),
        None => vec![source],
    };
    let mut objects = Vec::new();
    for document in documents.iter().flat_map(Value::listed) {
        let is_list = document["kind"].to_string().ends_with("List") && document["items"].as_list().is_some();
        if is_list {
            objects.extend(document["items"].listed());
        } else {
            objects.push(document);
        }
    }
    Ok(objects)
}

fn completed(definition: &Value, defaults: &Map) -> Result<Value> {
    // A dry run can plan an object with unknown fields, but not one that it cannot name.
    let metadata = &definition["metadata"];
    let naming = [&definition["apiVersion"], &definition["kind"], &metadata["name"], &metadata["namespace"]];
    if let Some(why) = naming.into_iter().find_map(Value::waits_on) {
        return Err(Gap::Unknown(why.to_owned()).into());
    }
    if let Some(unknown @ Gap::Unknown(_)) = definition.as_gap() {
        return Err(unknown.clone().into());
    }
    let given = definition.as_map().ok_or_else(|| format!("a definition must be a map, not {definition:?}"))?;
    let mut completed = defaults.clone();
    merge_deep(&mut completed, given);
    Ok(secret::mark_by_name("", &completed.into()))
}

/// With the server's own spelling of its kind, and no namespace if that kind has none.
fn fitted_to(collection: &Collection, definition: &Value) -> Value {
    let mut definition = definition.as_map().cloned().unwrap_or_default();
    definition.extend(map! { "kind" => &collection.kind.name, "apiVersion" => &collection.kind.api_version });
    let definition = Value::from(definition);
    if !collection.kind.namespaced && definition["metadata"].get("namespace").is_some() {
        return merge_patch(&definition, &with_metadata(map! { "namespace" => Value::Null }));
    }
    definition
}
