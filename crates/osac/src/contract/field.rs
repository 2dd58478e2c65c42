//! One field of a task's input. Whatever is wrong with it is told with its whole path.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use rackwright_ansible::modules::{Failure, Result};
use rackwright_core::value::Value;

use super::INPUT;
use crate::names;
use crate::owner::Owner;

const LONGEST_QUOTE: usize = 60;

pub struct Field<'a> {
    pub value: &'a Value,
    path: String,
}

/// What identifies a resource of which the input has a copy.
pub struct Snapshot {
    pub id: String,
    /// Of its objects in a controller.
    pub name: String,
    /// The resource's own, which its objects have if an older operator asked for them.
    pub older_name: Option<String>,
    pub namespace: Option<String>,
}

impl Snapshot {
    pub fn owner(&self, kind: &str) -> Owner {
        Owner::new(kind, self.namespace.as_deref(), &self.name)
    }
}

impl<'a> Field<'a> {
    pub(super) fn root(input: &'a Value) -> Self {
        Self { value: input, path: INPUT.to_owned() }
    }

    /// `path` is keys apart by dots.
    pub fn at(&self, path: &str) -> Self {
        let value = path.split('.').fold(self.value, |value, key| &value[key]);
        Self { value, path: format!("{}.{path}", self.path) }
    }

    pub fn is_given(&self) -> bool {
        !self.value.is_null() && self.value.as_str().is_none_or(|text| !text.trim().is_empty())
    }

    pub fn if_given<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        self.is_given().then(|| read(self)).transpose()
    }

    pub fn wrong(&self, expected: &str) -> Failure {
        if !self.is_given() {
            return format!("{} is missing: it must be {expected}", self.path).into();
        }
        let given: String = self.value.to_json().to_string().chars().take(LONGEST_QUOTE).collect();
        format!("{} must be {expected}, not {given}", self.path).into()
    }

    /// Text that `parse` makes something of.
    pub fn parsed<T>(&self, expected: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let text = self.value.as_str().map(str::trim).filter(|text| !text.is_empty());
        text.and_then(parse).ok_or_else(|| self.wrong(expected))
    }

    pub fn text(&self) -> Result<&'a str> {
        self.parsed("text", Some)
    }

    pub fn one_of(&self, choices: &[&str]) -> Result<&'a str> {
        self.parsed(&choices.join(" or "), |text| choices.contains(&text).then_some(text))
    }

    pub fn id(&self) -> Result<&'a str> {
        self.parsed("a UUID in lower case", |text| names::is_id(text).then_some(text))
    }

    pub fn address(&self) -> Result<Ipv4Addr> {
        self.parsed("an IPv4 address", |text| text.parse().ok())
    }

    pub fn network(&self) -> Result<Ipv4Net> {
        let without_host_bits = |network: &Ipv4Net| *network == network.trunc();
        self.parsed("an IPv4 network in CIDR form", |text| text.parse().ok().filter(without_host_bits))
    }

    pub fn network_in(&self, outer: Ipv4Net) -> Result<Ipv4Net> {
        let network = self.network()?;
        if outer.contains(&network) { Ok(network) } else { Err(self.wrong(&format!("a network inside {outer}"))) }
    }

    /// A list that is not given is empty.
    pub fn items(&self) -> Result<Vec<Self>> {
        let items = self.if_given(|_| self.value.as_list().ok_or_else(|| self.wrong("a list")))?;
        let field = |(index, value)| Self { value, path: format!("{}[{index}]", self.path) };
        Ok(items.unwrap_or_default().iter().enumerate().map(field).collect())
    }

    pub fn snapshot(&self, kind: &str) -> Result<Snapshot> {
        self.at("kind").if_given(|given| given.one_of(&[kind]))?;
        let id = self.at("id").id()?;
        let metadata = |key: &str| {
            let is_part_of_a_path = |text: &&str| text.contains('/');
            let name = |text| Some(text).filter(|text| !is_part_of_a_path(text)).map(str::to_owned);
            self.at("metadata").at(key).if_given(|field| field.parsed("a Kubernetes name", name))
        };
        Ok(Snapshot {
            id: id.to_owned(),
            name: names::of(kind, id),
            older_name: metadata("name")?,
            namespace: metadata("namespace")?,
        })
    }
}
