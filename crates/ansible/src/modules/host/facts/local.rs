//! `ansible_local`: the host's own `*.fact` files, which hold or print JSON or INI.

use rackwright_core::value::{Map, MapExt, Value, ini, json, map};

use super::survey::{Survey, last_part};

/// A fact that cannot be read is the text that says why.
pub fn local_facts(survey: &Survey<'_>) -> Map {
    let mut facts = Map::new();
    for (path, text) in survey.under("local ") {
        facts.set(&last_part(path).replace(".fact", ""), read(survey, path, text).unwrap_or_else(Value::from));
    }
    map! { "local" => facts }
}

pub fn faults(survey: &Survey<'_>) -> Vec<String> {
    survey.under("local ").into_iter().filter_map(|(path, text)| read(survey, path, text).err()).collect()
}

fn read(survey: &Survey<'_>, path: &str, text: &str) -> Result<Value, String> {
    if let Some(status) = survey.get(&format!("failed {path}")) {
        return Err(format!("Failure executing fact script ({path}), rc: {status}"));
    }
    let fact = json::parse(text).ok().or_else(|| sections_of(text).map(Value::from));
    fact.ok_or_else(|| format!("error loading facts as JSON or ini - please check content: {path}"))
}

/// As Python reads INI: keys are in lower case, and each section starts with those of `DEFAULT`.
fn sections_of(text: &str) -> Option<Map> {
    let entries = ini::parse(text).ok().filter(|entries| entries.iter().all(|entry| !entry.section.is_empty()))?;
    let section = |name: &str| -> Map {
        let own = ["DEFAULT", name].into_iter().flat_map(|name| entries.iter().filter(move |it| it.section == name));
        own.map(|entry| (entry.key.to_lowercase().into(), entry.value.replace("%%", "%").into())).collect()
    };
    let names = text.lines().filter_map(|line| Some(line.strip_prefix('[')?.split_once(']')?.0));
    Some(names.filter(|name| *name != "DEFAULT").map(|name| (name.into(), section(name).into())).collect())
}
