//! INI inventories.

use std::path::Path;
use std::sync::Arc;

use rackwright_core::value::{Map, MapExt, Position, Source, Value, yaml};

use super::{Error, Inventory, UNGROUPED};
use crate::python_literal;

impl Inventory {
    pub(super) fn read_ini(&mut self, text: &str, path: &Path) -> Result<(), Error> {
        let text = text.trim_start_matches('\u{feff}');
        let source = Arc::new(Source { path: path.to_owned(), content: Some(text.to_owned()) });
        let mut reader = Reader {
            declared: self.groups.keys().cloned().collect(),
            inventory: self,
            group: UNGROUPED,
            section: Section::Hosts,
            mentioned: Vec::new(),
        };
        for (index, line) in text.lines().map(str::trim).enumerate() {
            if line.is_empty() || line.starts_with(['#', ';']) {
                continue;
            }
            let position = Position { source: source.clone(), line: index + 1, column: 1 };
            reader.read_line(line, &position).map_err(|why| Error::new(why, Some(&position)))?;
        }
        reader.check_mentioned_groups()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Vars,
    Children,
}

struct Reader<'a> {
    inventory: &'a mut Inventory,
    /// That of the last header.
    group: &'a str,
    section: Section,
    declared: Vec<String>,
    /// The groups that were given variables or a parent, and so have to be declared somewhere.
    mentioned: Vec<(&'a str, Position)>,
}

impl<'a> Reader<'a> {
    fn read_line(&mut self, line: &'a str, position: &Position) -> Result<(), String> {
        let uncommented = line.split('#').next().unwrap_or(line).trim_end();
        if let Some(header) = uncommented.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            return self.read_header(header, position);
        }
        match self.section {
            Section::Hosts => self.read_host(line, position)?,
            Section::Vars => {
                let (name, value) = line.split_once('=').ok_or("expected `name=value`")?;
                self.inventory.group_vars(self.group).set(name.trim(), literal(value.trim(), position));
            }
            Section::Children => {
                self.inventory.add_child(self.group, uncommented)?;
                self.mentioned.push((uncommented, position.clone()));
            }
        }
        Ok(())
    }

    fn read_header(&mut self, header: &'a str, position: &Position) -> Result<(), String> {
        let malformed = || format!("[{header}] is not [group], [group:vars] or [group:children], without spaces");
        let (group, section) = header.split_once(':').unwrap_or((header, "hosts"));
        if group.is_empty() || group.contains(char::is_whitespace) {
            return Err(malformed());
        }
        self.group = group;
        self.section = match section {
            "hosts" => Section::Hosts,
            "vars" => Section::Vars,
            "children" => Section::Children,
            _ => return Err(malformed()),
        };
        self.inventory.group(group);
        if self.section == Section::Vars {
            self.mentioned.push((group, position.clone()));
        } else {
            self.declared.push(group.to_owned());
        }
        Ok(())
    }

    fn read_host(&mut self, line: &str, position: &Position) -> Result<(), String> {
        let words = shlex::split(before_comment(line)).ok_or("a quote is never closed")?;
        let is_yaml_key = |word: &str| word.ends_with(':') && !word.contains("::");
        let Some((host, assignments)) = words.split_first().filter(|(host, _)| !is_yaml_key(host)) else {
            return Err("expected a host name. A YAML inventory needs a name that ends in .yml".into());
        };
        let mut vars = Map::new();
        for assignment in assignments {
            let (name, value) = assignment.split_once('=').ok_or("expected `name=value` after the host")?;
            vars.set(name, literal(value, position));
        }
        self.inventory.add_hosts(host, self.group, &vars)
    }

    fn check_mentioned_groups(&self) -> Result<(), Error> {
        for (group, position) in &self.mentioned {
            if !self.declared.iter().any(|declared| declared == group) {
                return Err(Error::new(format!("the group {group} is not defined"), Some(position)));
            }
        }
        Ok(())
    }
}

/// On a host's line, a `#` outside quotes starts a comment, even in the middle of a word.
fn before_comment(line: &str) -> &str {
    let is_outside_quotes = |before: &&str| shlex::split(before).is_some();
    line.match_indices('#').map(|(at, _)| &line[..at]).find(is_outside_quotes).unwrap_or(line)
}

/// Ansible reads a value as a Python literal if it is one, and as text otherwise.
fn literal(text: &str, position: &Position) -> Value {
    yaml::authored(&python_literal::parse(text).unwrap_or(text.into()), position)
}
