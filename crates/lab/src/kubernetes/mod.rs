//! A Kubernetes API server that stores objects: discovery, selectors, watches, merge and JSON patches, dry runs,
//! finalizers and `resourceVersion` conflicts. It has no schemas, defaults, controllers or server-side apply.

mod kinds;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use kinds::Kind;
use parking_lot::Mutex;
use rackwright_clients::kubernetes::objects::with_metadata;
use rackwright_clients::kubernetes::{Patch, Selector};
use rackwright_core::value::{Value, map, merge_patch};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::http::{self, Request, json_reply as json};
use super::tap::Tap;

type Refusal = (u16, &'static str, String);
/// API version, kind, namespace and name.
type Key = [String; 4];

struct Server {
    kinds: Vec<Kind>,
    objects: BTreeMap<Key, Value>,
    /// Every event so far. Its place in the list, from 1, is its resource version.
    history: Vec<(&'static str, Value)>,
    watchers: Vec<(Scope, UnboundedSender<String>)>,
}

struct Scope {
    kind: Kind,
    namespace: Option<String>,
    selector: Selector,
}

pub struct Simulated {
    server: Arc<Mutex<Server>>,
    pub kubeconfig: Value,
    /// For the lab's own controllers, whose requests meet no log and no fault.
    pub inside_kubeconfig: Value,
}

impl Simulated {
    pub fn state(&self) -> Value {
        self.server.lock().objects.values().collect()
    }
}

pub fn serve(name: &'static str, objects: &[Value], tap: &Tap) -> io::Result<Simulated> {
    let mut server =
        Server { kinds: kinds::all(objects), objects: BTreeMap::new(), history: Vec::new(), watchers: Vec::new() };
    for object in objects {
        if [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]]
            .iter()
            .any(|part| part.as_str().is_none())
        {
            return Err(io::Error::other(format!(
                "an object of the {name} lacks apiVersion, kind or metadata.name: {object:?}"
            )));
        }
        server.record("ADDED", &with_new_uid(object));
    }
    let server = Arc::new(Mutex::new(server));
    Ok(Simulated {
        kubeconfig: open(name, server.clone(), tap)?,
        inside_kubeconfig: open(name, server.clone(), &tap.bypassed())?,
        server,
    })
}

/// Gives a kubeconfig.
fn open(name: &'static str, server: Arc<Mutex<Server>>, tap: &Tap) -> io::Result<Value> {
    let token = uuid::Uuid::new_v4().simple().to_string();
    let authorization = format!("Bearer {token}");
    let url = http::serve(name, tap, move |request| {
        let answer = if request.header("authorization") == authorization {
            server.lock().route(request)
        } else {
            Err((401, "Unauthorized", "Unauthorized".into()))
        };
        answer.unwrap_or_else(|(code, reason, message)| {
            json(code, map! { "kind" => "Status", "apiVersion" => "v1", "status" => "Failure", "code" => code, "reason" => reason, "message" => message })
        })
    })?;
    let entry = |key: &str, content| vec![map! { "name" => name, key => content }];
    Ok(map! {
        "apiVersion" => "v1", "kind" => "Config", "current-context" => name, "clusters" => entry("cluster", map! { "server" => url }),
        "users" => entry("user", map! { "token" => token }), "contexts" => entry("context", map! { "cluster" => name, "user" => name }),
    }.into())
}

fn not_found(what: &str) -> Refusal {
    (404, "NotFound", format!("{what} not found"))
}

fn key_of(object: &Value) -> Key {
    [&object["apiVersion"], &object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]]
        .map(|part| part.as_str().unwrap_or_default().to_owned())
}

fn with_new_uid(object: &Value) -> Value {
    merge_patch(object, &with_metadata(map! { "uid" => uuid::Uuid::new_v4().to_string() }))
}

impl Scope {
    fn holds(&self, object: &Value) -> bool {
        self.kind.is_of(object)
            && self.namespace.as_deref().is_none_or(|own| object["metadata"]["namespace"].as_str() == Some(own))
            && self.selector.matches(object)
    }

    fn event_line(&self, (kind, object): &(&str, Value)) -> Option<String> {
        self.holds(object).then(|| format!("{}\n", Value::from(map! { "type" => *kind, "object" => object }).to_json()))
    }
}

impl Server {
    fn route(&mut self, request: &Request) -> Result<Response, Refusal> {
        let segments = request.segments();
        let (api_version, rest) = match &segments[..] {
            ["version"] => {
                return Ok(json(200, map! { "major" => "1", "minor" => "34", "gitVersion" => "v1.34.0-lab" }));
            }
            ["api"] => return Ok(json(200, map! { "kind" => "APIVersions", "versions" => vec!["v1"] })),
            ["apis"] => return Ok(json(200, kinds::group_list(&self.kinds))),
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return Err(not_found("the path")),
        };
        let (namespace, plural, name, subresource) = match *rest {
            [] => {
                return kinds::resource_list(&self.kinds, &api_version)
                    .map(|list| json(200, &list))
                    .ok_or_else(|| not_found(&api_version));
            }
            ["namespaces", namespace, plural, ref more @ ..] => (Some(namespace), plural, more.first(), more.get(1)),
            [plural, ref more @ ..] => (None, plural, more.first(), more.get(1)),
        };
        let kind = self
            .kinds
            .iter()
            .find(|kind| kind.api_version == api_version && kind.plural() == plural)
            .ok_or_else(|| not_found(plural))?
            .clone();
        let selectors = |name: &str| request.query.get(name).cloned().into_iter().collect();
        let scope = Scope {
            kind,
            namespace: namespace.map(str::to_owned),
            selector: Selector { labels: selectors("labelSelector"), fields: selectors("fieldSelector") },
        };
        let is_dry_run = request.is_dry_run();
        let Some(name) = name else {
            return match request.method.as_str() {
                "GET" if request.query.contains_key("watch") => {
                    Ok(self.watch(scope, request.query.get("resourceVersion")))
                }
                "GET" => {
                    let items: Value = self.objects.values().filter(|object| scope.holds(object)).collect();
                    let metadata = map! { "resourceVersion" => self.history.len().to_string() };
                    Ok(json(
                        200,
                        map! { "apiVersion" => api_version, "kind" => format!("{}List", scope.kind.name), "metadata" => metadata, "items" => items },
                    ))
                }
                "POST" => self.create(&scope, &request.body, is_dry_run),
                _ => Err((405, "MethodNotAllowed", "the server does not allow this method".into())),
            };
        };
        let key = [api_version, scope.kind.name.clone(), namespace.unwrap_or_default().to_owned(), (*name).to_owned()];
        let stored = self.objects.get(&key).cloned().ok_or_else(|| not_found(&format!("{plural} \"{name}\"")))?;
        let patch = match (request.method.as_str(), request.header("content-type").trim_start_matches("application/")) {
            ("GET", _) => return Ok(json(200, &stored)),
            ("DELETE", _) => return self.delete(&stored, &request.body["preconditions"], is_dry_run),
            ("PUT", _) => Patch::Replace(request.body.clone()),
            ("PATCH", "merge-patch+json") => Patch::Merge(request.body.clone()),
            ("PATCH", "strategic-merge-patch+json") if scope.kind.api_version == "v1" => {
                Patch::Merge(request.body.clone())
            }
            ("PATCH", "json-patch+json") => Patch::Json(request.body.clone()),
            (_, other) => {
                return Err((415, "UnsupportedMediaType", format!("the simulated server does not take {other}")));
            }
        };
        self.update(&stored, &patch, subresource == Some(&"status"), is_dry_run)
    }

    fn create(&mut self, scope: &Scope, body: &Value, is_dry_run: bool) -> Result<Response, Refusal> {
        let object = merge_patch(
            &merge_patch(body, &map! { "status" => Value::Null }.into()),
            &with_metadata(map! { "namespace" => scope.namespace.clone() }),
        );
        if !scope.kind.is_of(&object)
            || !object["metadata"]["name"].truthy()
            || scope.kind.namespaced != scope.namespace.is_some()
        {
            return Err((422, "Invalid", "the object needs its apiVersion, kind, name and namespace".into()));
        }
        if let Some(namespace) = scope
            .namespace
            .as_ref()
            .filter(|name| !self.objects.contains_key(&["v1", "Namespace", "", name].map(str::to_owned)))
        {
            return Err(not_found(&format!("namespaces \"{namespace}\"")));
        }
        if self.objects.contains_key(&key_of(&object)) {
            return Err((
                409,
                "AlreadyExists",
                format!("{} \"{}\" already exists", scope.kind.plural(), object["metadata"]["name"]),
            ));
        }
        Ok(json(201, &if is_dry_run { object } else { self.record("ADDED", &with_new_uid(&object)) }))
    }

    fn update(
        &mut self,
        stored: &Value,
        patch: &Patch,
        of_status: bool,
        is_dry_run: bool,
    ) -> Result<Response, Refusal> {
        let changed = patch.applied_to(stored).map_err(|error| (422, "Invalid", error.message))?;
        let (version, expected) = (&stored["metadata"]["resourceVersion"], &changed["metadata"]["resourceVersion"]);
        if expected.truthy() && expected != version {
            return Err((
                409,
                "Conflict",
                "the object has been modified; please apply your changes to the latest version and try again".into(),
            ));
        }
        // The status changes only through its subresource, and nothing else does there.
        let (rest, status) = if of_status { (stored, &changed["status"]) } else { (&changed, &stored["status"]) };
        let kept = [
            map! { "status" => Value::Null }.into(),
            map! { "status" => status }.into(),
            with_metadata(map! { "resourceVersion" => version, "uid" => &stored["metadata"]["uid"] }),
        ];
        let changed = kept.iter().fold(rest.clone(), |object, patch| merge_patch(&object, patch));
        if key_of(&changed) != key_of(stored) {
            return Err((400, "BadRequest", "the object's kind, name and namespace cannot change".into()));
        }
        let is_released =
            changed["metadata"]["deletionTimestamp"].truthy() && !changed["metadata"]["finalizers"].truthy();
        let event = if is_released { "DELETED" } else { "MODIFIED" };
        Ok(json(200, if is_dry_run || changed == *stored { changed } else { self.record(event, &changed) }))
    }

    fn delete(&mut self, stored: &Value, preconditions: &Value, is_dry_run: bool) -> Result<Response, Refusal> {
        let metadata = &stored["metadata"];
        if let Some(key) = ["uid", "resourceVersion"]
            .into_iter()
            .find(|key| preconditions.get(key).is_some_and(|given| *given != metadata[*key]))
        {
            return Err((409, "Conflict", format!("Precondition failed: the {key} differs")));
        }
        let now = format!("{:.0}", jiff::Timestamp::now());
        Ok(json(
            200,
            match metadata["finalizers"].truthy() {
                _ if is_dry_run || metadata["deletionTimestamp"].truthy() => stored.clone(),
                true => {
                    self.record("MODIFIED", &merge_patch(stored, &with_metadata(map! { "deletionTimestamp" => now })))
                }
                false => self.record("DELETED", stored),
            },
        ))
    }

    fn record(&mut self, kind: &'static str, object: &Value) -> Value {
        let object =
            merge_patch(object, &with_metadata(map! { "resourceVersion" => (self.history.len() + 1).to_string() }));
        if kind == "DELETED" {
            self.objects.remove(&key_of(&object))
        } else {
            self.objects.insert(key_of(&object), object.clone())
        };
        let event = (kind, object.clone());
        self.watchers.retain(|(scope, sender)| {
            scope.event_line(&event).map_or(!sender.is_closed(), |line| sender.send(line).is_ok())
        });
        self.history.push(event);
        object
    }

    fn watch(&mut self, scope: Scope, after: Option<&String>) -> Response {
        let missed: Vec<_> = self
            .history
            .iter()
            .skip(after.and_then(|version| version.parse().ok()).unwrap_or(0))
            .filter_map(|event| scope.event_line(event))
            .collect();
        let (sender, mut receiver) = unbounded_channel();
        self.watchers.push((scope, sender));
        let later = futures::stream::poll_fn(move |context| receiver.poll_recv(context));
        http::reply(
            200,
            Body::from_stream(futures::StreamExt::map(
                futures::StreamExt::chain(futures::stream::iter(missed), later),
                Ok::<_, io::Error>,
            )),
        )
    }
}
