//! Attributes, items and iteration.

use std::sync::Arc;

use indexmap::IndexSet;
use rackwright_core::value::{Dict, Gap, List, Map, Sequence, Value, secret, suggestion};

use super::objects::{AllHosts, AllVariables, Callable, Cycler, Namespace, NoElse};
use super::shared::Shared;
use super::{Result, Templar, Variables, budget, dates, error, methods, slice};

/// Most missing keys meet a `default`, so a large table is not searched for one that is spelt alike.
const MOST_KEYS_COMPARED: usize = 200;

impl Templar<'_> {
    /// `owner.name`: a method wins over a key, as in Python.
    pub(super) fn attribute(&self, owner: &Value, name: &str) -> Value {
        let content = Shared::peek(owner);
        match methods::find(&content, name) {
            Some(function) => Value::object(Callable { function, receiver: owner.clone() }),
            None => self.item(owner, &name.into()),
        }
    }

    pub(super) fn item(&self, receiver: &Value, key: &Value) -> Value {
        let owner = &Shared::peek(receiver);
        let key = &self.settle(key);
        let at = |length: usize| slice::position(key.as_int()?, length);
        let name = key.as_str().unwrap_or_default();
        let found = match (owner, key) {
            _ if owner.is_lacking() => Some(owner.clone()),
            _ if key.is_lacking() => Some(key.clone()),
            _ if NoElse::is(owner) => Some(error("an `if` was false, and has no `else`").into()),
            (Value::Map(map), _) => map.get(key).map(|item| marked_entry(map, name, item)),
            (Value::List(items), Value::Text(_)) if items.kind() == Sequence::Group => {
                ["grouper", "list"].iter().position(|field| *field == name).and_then(|at| items.get(at)).cloned()
            }
            (Value::List(items), _) => at(items.len()).and_then(|index| items.get(index)).cloned(),
            (Value::Text(text), _) => {
                let found = at(text.chars().count()).and_then(|index| text.chars().nth(index));
                found.map(|c| secret::derive(c.to_string().into(), [owner]))
            }
            _ => self.member(owner, name),
        };
        // As in Jinja, a method stands in for an item that is not there.
        let method = || methods::find(owner, name).map(|function| Callable { function, receiver: receiver.clone() });
        found.or_else(|| method().map(Value::object)).unwrap_or_else(|| {
            let is_small = matches!(owner, Value::Map(map) if map.len() <= MOST_KEYS_COMPARED);
            let keys = is_small.then(|| owner.as_map()).flatten().into_iter().flat_map(Map::keys);
            let keys = keys.filter_map(Value::as_str);
            let kind = owner.type_name();
            Value::undefined(format!("object of type '{kind}' has no attribute {key:?}{}", suggestion(name, keys)))
        })
    }

    fn member(&self, object: &Value, name: &str) -> Option<Value> {
        if object.as_object::<AllHosts>().is_some() {
            return self.variables.of_host(name).map(|_| Value::object(AllVariables(Some(name.to_owned()))));
        }
        if let Some(AllVariables(host)) = object.as_object() {
            let of_host = host.as_deref().and_then(|host| self.variables.of_host(host));
            let templar = self.with(of_host.as_deref().unwrap_or(self.variables));
            let written = of_host.as_deref().unwrap_or(self.content_of_vars()).get(name)?;
            return Some(marked(name, &templar.expand(&written)));
        }
        if let Some(cycler) = object.as_object::<Cycler>() {
            return (name == "current").then(|| cycler.current());
        }
        match object.as_object() {
            Some(Namespace(entries)) => entries.lock().get(&Value::from(name)).map(|item| marked(name, item)),
            None => dates::field(object, name),
        }
    }

    /// Ansible fills `vars` before the task starts.
    fn content_of_vars(&self) -> &dyn Variables {
        self.variables.before_task().unwrap_or(self.variables)
    }

    /// Follows `a.b.0`, as the `attribute` argument of filters does.
    pub(super) fn path(&self, owner: &Value, path: &Value) -> Value {
        self.path_or(owner, path, None)
    }

    /// As in Jinja, `default` stands in for each step that is missing, and the rest of the path is followed in it.
    pub(super) fn path_or(&self, owner: &Value, path: &Value, default: Option<&Value>) -> Value {
        let step = |owner: &Value, key: &Value| {
            let found = self.item(owner, key);
            let is_missing = matches!(found.as_gap(), Some(Gap::Undefined(_)));
            default.filter(|_| is_missing).cloned().unwrap_or(found)
        };
        let Some(path) = path.as_str() else { return step(owner, path) };
        let keys = path.split('.').map(|step| step.parse::<u64>().map_or_else(|_| step.into(), Value::from));
        keys.fold(owner.clone(), |owner, key| step(&owner, &key))
    }

    /// The keys of `hostvars`, of one of its entries or of `vars`.
    fn lazy_keys(&self, value: &Value) -> Option<Vec<Value>> {
        let names = match value.as_object() {
            Some(AllVariables(Some(host))) => self.variables.of_host(host)?.names(),
            Some(AllVariables(None)) => {
                self.content_of_vars().names().into_iter().filter(|name| name != "hostvars").collect()
            }
            None if value.as_object::<AllHosts>().is_some() => self.variables.hosts_matching("all"),
            None => return None,
        };
        let distinct: IndexSet<_> = names.into_iter().collect();
        Some(distinct.into_iter().map(Value::from).collect())
    }

    /// Whether `hostvars`, one of its entries or `vars` has a name. That may be one which it does not list.
    pub(super) fn has_name(&self, owner: &Value, name: &Value) -> Option<bool> {
        let name = name.as_str()?;
        match owner.as_object() {
            Some(AllVariables(Some(host))) => Some(self.variables.of_host(host)?.get(name).is_some()),
            Some(AllVariables(None)) => Some(self.content_of_vars().get(name).is_some()),
            None => owner.as_object::<AllHosts>().map(|_| self.variables.of_host(name).is_some()),
        }
    }

    /// Replaces the objects that stand for data by that data, at any depth.
    pub(super) fn settle(&self, value: &Value) -> Value {
        // Shared parts are written out each time that they occur.
        if value.holds_special(Shared::is)
            && let Err(too_large) = budget::extent(value)
        {
            return too_large.into();
        }
        self.written_out(value)
    }

    fn written_out(&self, value: &Value) -> Value {
        if !value.holds_special(|leaf| matches!(leaf, Value::Object(_))) {
            return value.clone();
        }
        value.map_leaves(&mut |leaf| match self.lazy_keys(leaf) {
            Some(keys) => {
                keys.into_iter().map(|key| (key.clone(), self.settle(&self.item(leaf, &key)))).collect::<Map>().into()
            }
            None if Shared::is(leaf) => self.written_out(&Shared::peek(leaf)),
            None => leaf.clone(),
        })
    }

    /// Python's truth, for which no item has to be defined.
    pub(super) fn truth(&self, value: &Value) -> Result<bool> {
        match value.as_gap() {
            Some(Gap::Omit) | None => Ok(Shared::peek(value).truthy()),
            Some(gap) => Err(gap.clone()),
        }
    }

    /// As `iterate`, without copying a list.
    pub(super) fn sequence(&self, value: &Value) -> Result<Arc<List>> {
        match Shared::peek(value) {
            Value::List(items) if items.kind() == Sequence::List => Ok(items),
            _ => Ok(Arc::new(self.iterate(value)?.into())),
        }
    }

    pub fn iterate(&self, value: &Value) -> Result<Vec<Value>> {
        match Shared::peek(value) {
            Value::List(items) => Ok(items.to_vec()),
            Value::Map(map) => Ok(map.keys().cloned().collect()),
            Value::Text(text) => Ok(secret::derive(text.chars().map(String::from).collect(), [value]).listed()),
            Value::Gap(gap) if *gap != Gap::Omit => Err((*gap).clone()),
            other if NoElse::is(&other) => Ok(Vec::new()),
            other => {
                self.lazy_keys(&other).ok_or_else(|| error(format!("'{}' object is not iterable", other.type_name())))
            }
        }
    }
}

fn marked_entry(map: &Dict, key: &str, item: &Value) -> Value {
    if map.is_large_and_plain() { item.clone() } else { marked(secret::name_of_entry(map, key), item) }
}

/// Text or a number that is read under a name such as `password` is a secret from here on.
pub fn marked(name: &str, value: &Value) -> Value {
    let is_scalar = matches!(value, Value::Text(_) | Value::Int(_) | Value::Float(_));
    if is_scalar { secret::mark_by_name(name, value) } else { value.clone() }
}
