//! YAML inventories.

use rackwright_core::value::{Map, Value, map};

use super::{Error, Inventory};

impl Inventory {
    pub(super) fn read_yaml_group(&mut self, name: &Value, content: &Value) -> Result<(), Error> {
        let group = name.to_string();
        self.group(&group);
        for (key, value) in entries(name, content)? {
            let refuse = |why: String| Error::new(why, key.position());
            match key.as_str() {
                Some("vars") => self.group_vars(&group).extend(entries(&key, &value)?),
                Some("hosts") => {
                    for (host, vars) in entries(&key, &value)? {
                        // `010` would be the host 8.
                        let unquoted = || Error::new(format!("the host name {host} needs quotes"), key.position());
                        self.add_hosts(host.as_str().ok_or_else(unquoted)?, &group, &entries(&host, &vars)?)
                            .map_err(refuse)?;
                    }
                }
                Some("children") => {
                    for (child, content) in entries(&key, &value)? {
                        self.add_child(&group, &child.to_string()).map_err(refuse)?;
                        self.read_yaml_group(&child, &content)?;
                    }
                }
                _ => return Err(refuse(format!("a group has `hosts`, `children` and `vars`, not `{key}`"))),
            }
        }
        Ok(())
    }
}

/// What stands under `key`. A lone name counts as a map of that one name.
fn entries(key: &Value, value: &Value) -> Result<Map, Error> {
    match value {
        Value::Map(entries) => Ok(Map::clone(entries)),
        Value::Null => Ok(Map::new()),
        Value::Text(_) if key.as_str() != Some("vars") => Ok(map! { value => Value::Null }),
        _ => Err(Error::new(format!("`{key}` must hold a map, not a {}", value.type_name()), key.position())),
    }
}
