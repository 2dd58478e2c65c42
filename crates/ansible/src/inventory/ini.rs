//! INI inventories.

use std::path::Path;
use std::sync::Arc;

use rackwright_core::value::{Map, MapExt, Position, Source, Value, words, yaml};

use super::{Error, Inventory, UNGROUPED};

impl Inventory {
    pub(super) fn read_ini(&mut self, text: &str, path: &Path) -> Result<(), Error> {
        let text = text.trim_start_matches('\u{feff}');
        let source = Arc::new(Source { path: path.to_owned(), content: Some(text.to_owned()) });
        let (mut group, mut kind) = (UNGROUPED, "hosts");
        let (mut declared, mut mentioned) = (self.groups.keys().cloned().collect::<Vec<_>>(), Vec::new());
        for (index, line) in text
            .lines()
            .map(str::trim)
            .enumerate()
            .filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', ';']))
        {
            let position = Position { source: source.clone(), line: index + 1, column: 1 };
            let refuse = |why: String| Error::new(why, Some(&position));
            let uncommented = line.split('#').next().unwrap_or(line).trim_end();
            if let Some(header) = uncommented.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                (group, kind) = header.split_once(':').unwrap_or((header, "hosts"));
                if group.is_empty()
                    || group.contains(char::is_whitespace)
                    || !["hosts", "vars", "children"].contains(&kind)
                {
                    return Err(refuse(format!(
                        "[{header}] is not [group], [group:vars] or [group:children], without spaces"
                    )));
                }
                self.group(group);
                if kind == "vars" { mentioned.push((group, position)) } else { declared.push(group.to_owned()) }
            } else if kind == "children" {
                self.add_child(group, uncommented).map_err(refuse)?;
                mentioned.push((uncommented, position));
            } else if kind == "vars" {
                let (name, value) = line.split_once('=').ok_or_else(|| refuse("expected `name=value`".into()))?;
                self.group(group).vars.set(name.trim(), literal(value.trim(), &position));
            } else {
                let words = shlex::split(line).ok_or_else(|| refuse("a quote is never closed".into()))?;
                let Some((name, assignments)) =
                    words.split_first().filter(|(name, _)| !name.ends_with(':') || name.contains("::"))
                else {
                    return Err(refuse("expected a host name. A YAML inventory needs a name that ends in .yml".into()));
                };
                let assigned =
                    |word: &String| word.split_once('=').map(|(name, value)| (name.into(), literal(value, &position)));
                let vars: Option<Map> = assignments.iter().map(assigned).collect();
                self.add_hosts(
                    name,
                    group,
                    &vars.ok_or_else(|| refuse("expected `name=value` after the host".into()))?,
                )
                .map_err(refuse)?;
            }
        }
        match mentioned.iter().find(|(group, _)| !declared.iter().any(|own| own == group)) {
            Some((group, position)) => Err(Error::new(format!("the group {group} is not defined"), Some(position))),
            None => Ok(()),
        }
    }
}

/// Ansible reads a value as a Python literal if it is one, and as text otherwise.
fn literal(text: &str, position: &Position) -> Value {
    let digits = text.trim_start_matches(['-', '+']);
    let has_leading_zero = digits.starts_with('0')
        && digits.bytes().all(|byte| byte.is_ascii_digit())
        && digits.bytes().any(|byte| byte != b'0');
    let value = match text {
        "True" | "False" => Some((text == "True").into()),
        "None" => Some(Value::Null),
        _ if has_leading_zero => None,
        _ if digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
            text.parse().ok().map(Value::Int).or_else(|| text.parse().ok().map(Value::Float))
        }
        _ if text.starts_with(['[', '{']) && !text.starts_with("{{") => python_collection(text),
        _ => Some(words::unquote(text).into()),
    };
    yaml::authored(&value.unwrap_or(text.into()), position)
}

/// Python's lists and dicts are YAML too, provided that every word in them is quoted or one of Python's three.
fn python_collection(text: &str) -> Option<Value> {
    let outside_quotes: String = text.split(['"', '\'']).step_by(2).collect();
    let mut words =
        outside_quotes.split(|c: char| !c.is_alphanumeric()).filter(|word| word.starts_with(char::is_alphabetic));
    let parsed =
        words.all(|word| ["True", "False", "None"].contains(&word)).then(|| yaml::parse_data(text).ok()?.pop())??;
    Some(parsed.map_leaves(&mut |leaf| {
        if leaf.as_str() == Some("None") && outside_quotes.contains("None") { Value::Null } else { leaf.clone() }
    }))
}
