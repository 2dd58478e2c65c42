//! Host names as inventories write them: `leaf[01:20].example:2222`.

use std::net::Ipv6Addr;

use rackwright_core::value::{Map, MapExt};

use super::Inventory;

const MOST_HOSTS_IN_A_RANGE: usize = 100_000;

impl Inventory {
    /// Adds each host that `written` stands for.
    pub(super) fn add_hosts(&mut self, written: &str, group: &str, vars: &Map) -> Result<(), String> {
        let (pattern, port) =
            match written.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse::<u16>().ok()?))) {
                Some((host, port)) if written.parse::<Ipv6Addr>().is_err() => (host, Some(port)),
                _ => (written, None),
            };
        let bracketed = pattern
            .strip_prefix('[')
            .and_then(|inner| inner.strip_suffix(']'))
            .filter(|inner| inner.parse::<Ipv6Addr>().is_ok());
        let mut own = Map::new();
        if let Some(port) = port {
            own.set("ansible_port", port);
        }
        own.extend(vars.clone());
        expand(bracketed.unwrap_or(pattern))?.iter().for_each(|name| self.add_host(name, group, own.clone()));
        Ok(())
    }
}

fn expand(pattern: &str) -> Result<Vec<String>, String> {
    let Some((head, (range, tail))) =
        pattern.split_once('[').and_then(|(head, rest)| Some((head, rest.split_once(']')?)))
    else {
        return Ok(vec![pattern.to_owned()]);
    };
    let members = members(range)
        .filter(|members| !members.is_empty())
        .ok_or_else(|| format!("[{range}] is not a range such as [01:20], [a:f] or [1:9:2]"))?;
    let tails = expand(tail)?;
    if members.len() * tails.len() > MOST_HOSTS_IN_A_RANGE {
        return Err(format!("{pattern} stands for more than {MOST_HOSTS_IN_A_RANGE} hosts"));
    }
    Ok(members.iter().flat_map(|member| tails.iter().map(move |tail| format!("{head}{member}{tail}"))).collect())
}

fn members(range: &str) -> Option<Vec<String>> {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let (first, last, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, 1),
        [first, last, step] => (first, last, step.parse().ok().filter(|step| *step > 0)?),
        _ => return None,
    };
    let Ok(end) = last.parse::<u64>() else {
        return Some(
            LETTERS.get(LETTERS.find(first)?..=LETTERS.find(last)?)?.chars().step_by(step).map(String::from).collect(),
        );
    };
    let (start, width) =
        (if first.is_empty() { 0 } else { first.parse().ok()? }, if first.starts_with('0') { first.len() } else { 0 });
    Some(
        (start..=end).step_by(step).take(MOST_HOSTS_IN_A_RANGE + 1).map(|number| format!("{number:0width$}")).collect(),
    )
}
