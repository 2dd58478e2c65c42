//! Creating, changing and deleting objects.

use std::time::Instant;

use rackwright_clients::kubernetes::objects::with_metadata;
use rackwright_clients::kubernetes::{Cluster, Patch, Selector};
use rackwright_core::files;
use rackwright_core::value::{Gap, Map, MapExt, Value, coerce, map, merge_patch, secret, yaml};
use schemars::JsonSchema;
use serde::Deserialize;

use super::readiness::Wait;
use super::{Intent, Object, Target};
use crate::modules::kubernetes::ClusterAccess;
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
    let (k8s, target, cluster): (K8s, Target, _) = (call.parse()?, call.parse()?, call.cluster()?);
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
    Ok(if results.len() == 1 {
        results.remove(0)
    } else {
        map! { "result" => map! { "results" => results } }
    })
}

impl K8s {
    fn definitions(&self, call: &ModuleCall<'_>, target: &Target) -> Result<Vec<Value>> {
        let mut sources = Value::from(self.resource_definition.clone()).listed();
        if let Some(src) = &self.src {
            sources.push(files::read_text(&files::find_or_explain(call.templar.search_path, "files", src)?)?.into());
        }
        for template in Value::from(self.template.clone()).listed() {
            let path = files::find_or_explain(
                call.templar.search_path,
                "templates",
                &template.get("path").unwrap_or(&template).to_string(),
            )?;
            let syntax = if template.as_map().is_some() { coerce::from_value(&template)? } else { Syntax::default() };
            sources.push(call.templar.render_file(&path, &syntax, &Map::new())?);
        }
        if self.resource_definition.is_none() && sources.is_empty() {
            sources.push(Map::new().into());
        }
        let mut metadata = map! { "name" => target.name.clone(), "namespace" => target.namespace.clone(), "generateName" => self.generate_name.clone() };
        metadata.retain(|_, given| given.truthy());
        let mut definitions = Vec::new();
        for source in sources {
            let documents = source
                .as_str()
                .map(yaml::parse_data)
                .transpose()?
                .map_or(vec![source.clone()], |parsed| secret::derive(parsed.into(), [&source]).listed());
            for document in documents.iter().flat_map(Value::listed) {
                let is_list = document["kind"].to_string().ends_with("List") && document["items"].as_list().is_some();
                for definition in if is_list { document["items"].listed() } else { vec![document] } {
                    let naming: Value = [
                        &definition["apiVersion"],
                        &definition["kind"],
                        &definition["metadata"]["name"],
                        &definition["metadata"]["namespace"],
                    ]
                    .into_iter()
                    .collect();
                    if let Some(why) = naming.waits_on().or(definition.as_gap().and(definition.waits_on())) {
                        return Err(Gap::Unknown(why.to_owned()).into());
                    }
                    let mut completed = map! { "apiVersion" => &target.api_version, "kind" => target.kind.clone(), "metadata" => metadata.clone() };
                    rackwright_core::value::merge_deep(
                        &mut completed,
                        definition.as_map().ok_or_else(|| format!("a definition must be a map, not {definition:?}"))?,
                    );
                    definitions.push(secret::mark_by_name("", &completed.into()));
                }
            }
        }
        Ok(definitions)
    }

    fn converge(
        &self,
        call: &ModuleCall<'_>,
        cluster: &Cluster,
        target: &Target,
        definition: &Value,
    ) -> Result<Vec<Map>> {
        let kind = definition["kind"].as_str().ok_or("the definition has no `kind`")?;
        let collection = cluster.collection(
            &definition["apiVersion"].to_string(),
            kind,
            definition["metadata"]["namespace"].as_str(),
        )?;
        let mut definition = definition.as_map().cloned().unwrap_or_default();
        definition.extend(map! { "kind" => &collection.kind.name, "apiVersion" => &collection.kind.api_version });
        let mut definition = Value::from(definition);
        if !collection.kind.namespaced && definition["metadata"].get("namespace").is_some() {
            definition = merge_patch(&definition, &with_metadata(map! { "namespace" => Value::Null }));
        }
        let selector = Selector { labels: self.label_selectors.clone(), fields: Vec::new() };
        let name = Some(&definition["metadata"]["name"]).filter(|name| name.truthy()).map(Value::to_string);
        let objects = match (&name, &self.state) {
            (Some(name), State::Absent) if !selector.labels.is_empty() => {
                collection.list(&Selector { fields: Selector::named(name).fields, ..selector })?
            }
            (None, State::Absent) if self.delete_all || !selector.labels.is_empty() => collection.list(&selector)?,
            (None, _) if self.state != State::Present || !definition["metadata"]["generateName"].truthy() => {
                return Err("At least one of metadata.name|metadata.generateName is required".into());
            }
            _ => Some(definition).filter(|definition| selector.matches(definition)).into_iter().collect(),
        };
        if objects.is_empty() {
            return Ok(vec![map! { "changed" => false, "result" => Map::new() }]);
        }
        let wait: Wait = call.parse()?;
        let converge_one = |object: &Value| {
            let (collection, name) = (
                collection.around(object),
                Some(&object["metadata"]["name"])
                    .filter(|name| name.truthy())
                    .map(Value::to_string)
                    .unwrap_or_default(),
            );
            let converged = Object::converge(call, &collection, &name, self.intent(object))?;
            let usual = if self.state == State::Absent { "delete" } else { "update" };
            let method = if self.apply && self.state != State::Absent {
                "apply"
            } else if self.force && converged.before.is_some() {
                "replace"
            } else {
                converged.method.unwrap_or(usual)
            };
            let mut result = map! { "changed" => converged.method.is_some(), "method" => method };
            let mut latest = converged.result.filter(|_| self.state != State::Absent || converged.method.is_some());
            if latest.is_none() && self.state == State::Patched {
                call.journal.warn(format!("resource 'kind={kind},name={name}' was not found but will not be created as 'state' parameter has been set to 'patched'"));
            }
            if let Some(known) = latest.as_ref().filter(|_| wait.wait) {
                let (started, name) =
                    (Instant::now(), if name.is_empty() { known["metadata"]["name"].to_string() } else { name });
                let kind = (&*collection.kind.api_version, &*collection.kind.name, collection.namespace.as_deref());
                latest = wait
                    .until_settled(call, cluster, kind, &Selector::named(&name), self.state == State::Absent)?
                    .and_then(|mut ready| ready.pop())
                    .or(latest);
                result.set("duration", started.elapsed().as_secs());
            }
            result.set("result", target.without_hidden(&latest.unwrap_or(Map::new().into())));
            Ok(result)
        };
        objects.iter().map(converge_one).collect()
    }

    fn intent(&self, definition: &Value) -> Intent {
        let patch = match &self.server_side_apply {
            _ if self.state == State::Absent => {
                return Intent::Absent(merge_patch(
                    &map! { "apiVersion" => "v1", "kind" => "DeleteOptions" }.into(),
                    &self.delete_options.clone().unwrap_or(Map::new().into()),
                ));
            }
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
