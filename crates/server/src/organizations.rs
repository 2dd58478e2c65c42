//! The organizations that labels can be made in. They keep nothing apart: every client sees every job.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use crate::error::{Error, Result};

pub struct Organization {
    pub id: i64,
    pub name: String,
}

/// Without `chosen`: AWX's own, the operator's default, and the one that OSAC's installer names after the prefix.
pub fn all(chosen: Option<&BTreeMap<String, NonZeroU32>>, prefix: Option<&str>) -> Result<Vec<Organization>> {
    let Some(chosen) = chosen else { return Ok(usual(prefix)) };
    let mut all: Vec<Organization> = Vec::new();
    for (name, id) in chosen {
        let id = i64::from(id.get());
        if let Some(other) = all.iter().find(|other| other.id == id) {
            return Err(Error::Setting(format!("the organizations {} and {name} have the same id", other.name)));
        }
        all.push(Organization { id, name: name.trim().to_owned() });
    }
    Ok(all)
}

fn usual(prefix: Option<&str>) -> Vec<Organization> {
    let mut names = vec!["Default", "osac"];
    if let Some(prefix) = prefix.map(str::trim)
        && !names.contains(&prefix)
    {
        names.push(prefix);
    }
    names.into_iter().zip(1..).map(|(name, id)| Organization { id, name: name.to_owned() }).collect()
}
