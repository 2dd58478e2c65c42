//! Host names as inventories write them: `leaf[01:20].example:2222`.

use std::net::Ipv6Addr;

use rackwright_core::value::{Map, MapExt};

use super::Inventory;

const MOST_HOSTS_IN_A_RANGE: usize = 100_000;

impl Inventory {
    /// Adds each host that `written` stands for.
    pub(super) fn add_hosts(&mut self, written: &str, group: &str, vars: &Map) -> Result<(), String> {
        let (pattern, port) = split_port(written);
        for name in expand(without_ipv6_brackets(pattern))? {
            let mut own = Map::new();
            // As in Ansible, only a host's first mention can give it a port in this way.
            if let Some(port) = port.filter(|_| !self.hosts.contains_key(&name)) {
                own.set("ansible_port", port);
            }
            own.extend(vars.clone());
            self.add_host(&name, group, own);
        }
        Ok(())
    }
}

fn is_ipv6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

fn split_port(written: &str) -> (&str, Option<u16>) {
    if let Some((host, port)) = written.rsplit_once(':')
        && let Ok(port) = port.parse()
        && !is_ipv6(written)
    {
        return (host, Some(port));
    }
    (written, None)
}

fn without_ipv6_brackets(host: &str) -> &str {
    let inner = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    inner.filter(|inner| is_ipv6(inner)).unwrap_or(host)
}

fn expand(pattern: &str) -> Result<Vec<String>, String> {
    let Some((head, rest)) = pattern.split_once('[') else { return Ok(vec![pattern.to_owned()]) };
    let Some((range, tail)) = rest.split_once(']') else { return Ok(vec![pattern.to_owned()]) };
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
    let (first, last, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, 1),
        [first, last, step] => (first, last, step.parse().ok().filter(|step| *step > 0)?),
        _ => return None,
    };
    match last.parse() {
        Ok(end) => numbers(first, end, step),
        Err(_) => letters(first, last, step),
    }
}

/// A leading zero in `first` gives all of them its width.
fn numbers(first: &str, end: u64, step: usize) -> Option<Vec<String>> {
    let start = if first.is_empty() { 0 } else { first.parse().ok()? };
    let width = if first.starts_with('0') { first.len() } else { 0 };
    // One more than is allowed is enough to tell that there are too many.
    let numbers = (start..=end).step_by(step).take(MOST_HOSTS_IN_A_RANGE + 1);
    Some(numbers.map(|number| format!("{number:0width$}")).collect())
}

fn letters(first: &str, last: &str, step: usize) -> Option<Vec<String>> {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let letters = LETTERS.get(LETTERS.find(first)?..=LETTERS.find(last)?)?;
    Some(letters.chars().step_by(step).map(String::from).collect())
}
