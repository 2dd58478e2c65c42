//! Host patterns: `web:db:&prod:!d2`, `leaf*`, `~regex`, `web[0:2]`.

use std::net::Ipv6Addr;

use indexmap::IndexSet;

use super::{ALL, Inventory};
use crate::template::regex::Pattern;

impl Inventory {
    /// The hosts that `pattern` selects, in the inventory's order.
    pub fn select(&self, pattern: &str) -> Result<Vec<String>, String> {
        let terms = terms_of(pattern);
        // An empty variable in `hosts` must not come to mean every host.
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let (narrowing, mut adding): (Vec<&str>, Vec<&str>) =
            terms.iter().partition(|term| term.starts_with(['&', '!']));
        if adding.is_empty() {
            adding.push(ALL);
        }
        let mut selected = IndexSet::new();
        for term in adding {
            selected.extend(self.hosts_of_term(term)?);
        }
        for term in narrowing {
            let keeps_matches = term.starts_with('&');
            let matches: IndexSet<_> = self.hosts_of_term(&term[1..])?.into_iter().collect();
            selected.retain(|host| matches.contains(host) == keeps_matches);
        }
        Ok(selected.into_iter().collect())
    }

    /// The terms of `pattern` that name neither a host nor a group, which are likely mistyped.
    pub fn unmatched<'p>(&self, pattern: &'p str) -> Vec<&'p str> {
        let is_unmatched = |term: &&str| {
            let name = Subscript::parse(term).map_or(*term, |subscript| subscript.name);
            let is_group = |group: &String| glob::Pattern::new(name).is_ok_and(|glob| glob.matches(group));
            self.hosts_of_term(term).is_ok_and(|hosts| hosts.is_empty()) && !self.groups.keys().any(is_group)
        };
        terms_of(pattern).into_iter().map(|term| term.trim_start_matches(['&', '!'])).filter(is_unmatched).collect()
    }

    fn hosts_of_term(&self, term: &str) -> Result<Vec<String>, String> {
        let brackets_mean_otherwise = term.starts_with('~') || self.hosts.contains_key(term);
        match Subscript::parse(term) {
            Some(subscript) if !brackets_mean_otherwise => {
                Ok(subscript.pick_from(&self.hosts_named(subscript.name)?).unwrap_or_default())
            }
            _ => self.hosts_named(term),
        }
    }

    /// `name` is that of a host or group, or a glob or regular expression for them.
    fn hosts_named(&self, name: &str) -> Result<Vec<String>, String> {
        if self.is_implicit(name) {
            self.implicit_name.get_or_init(|| name.to_owned());
        }
        if self.has(name) {
            return Ok(vec![self.name_for(name).to_owned()]);
        }
        let regex = name.strip_prefix('~').map(Pattern::new).transpose().map_err(|error| error.to_string())?;
        let glob = glob::Pattern::new(name).ok();
        let matches = |candidate: &&String| match &regex {
            Some(regex) => regex.matches_start_of(candidate) == Ok(true),
            None => glob.as_ref().is_some_and(|glob| glob.matches(candidate)),
        };
        let mut found: IndexSet<String> =
            self.groups.keys().filter(matches).flat_map(|group| self.hosts_of(group)).collect();
        found.extend(self.hosts.keys().filter(matches).cloned());
        Ok(found.into_iter().collect())
    }
}

/// `web[1]`, `web[-1]`, `web[1:3]`, `web[1:]`, or in the old spelling `web[1-3]`.
struct Subscript<'a> {
    name: &'a str,
    first: i64,
    /// Included, unlike in Python.
    last: i64,
}

impl<'a> Subscript<'a> {
    fn parse(term: &'a str) -> Option<Self> {
        let (name, range) = term.strip_suffix(']')?.rsplit_once('[').filter(|(name, _)| !name.is_empty())?;
        if let Ok(index) = range.parse() {
            return Some(Self { name, first: index, last: index });
        }
        let bound = |digits: &str| digits.parse::<u32>().ok().map(i64::from);
        let (first, last) = range.split_once([':', '-'])?;
        Some(Self { name, first: bound(first)?, last: if last.is_empty() { -1 } else { bound(last)? } })
    }

    fn pick_from(&self, hosts: &[String]) -> Option<Vec<String>> {
        let from_start = |index: i64| usize::try_from(if index < 0 { index + hosts.len() as i64 } else { index }).ok();
        let first = from_start(self.first)?;
        let last = from_start(self.last)?;
        Some(hosts.iter().take(last + 1).skip(first).cloned().collect())
    }
}

/// Terms are apart by commas or, where there are none, by colons outside brackets.
pub fn terms_of(pattern: &str) -> Vec<&str> {
    let by_colon = !pattern.contains(',') && pattern.trim().parse::<Ipv6Addr>().is_err();
    let mut in_brackets = false;
    let terms = pattern.split(move |c: char| {
        in_brackets = (in_brackets || c == '[') && c != ']';
        c == ',' || (by_colon && !in_brackets && (c == ':' || c.is_whitespace()))
    });
    terms.map(str::trim).filter(|term| !term.is_empty()).collect()
}
