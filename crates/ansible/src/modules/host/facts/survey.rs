//! What `survey.sh` printed.

use indexmap::IndexMap;
use rackwright_core::value::words::unquote;

pub const SCRIPT: &str = include_str!("survey.sh");

/// Sections by name, which is mostly the path or the command line that they came from.
pub struct Survey<'a>(IndexMap<&'a str, &'a str>);

impl<'a> Survey<'a> {
    pub fn parse(printed: &'a str) -> Self {
        Self(printed.split('\x1e').filter_map(|section| section.split_once('\x1f')).collect())
    }

    pub fn has(&self, section: &str) -> bool {
        self.0.contains_key(section)
    }

    /// `None` if it is missing or blank.
    pub fn get(&self, section: &str) -> Option<&'a str> {
        self.0.get(section).map(|text| text.trim()).filter(|text| !text.is_empty())
    }

    pub fn text(&self, section: &str) -> &'a str {
        self.get(section).unwrap_or_default()
    }

    pub fn number(&self, section: &str) -> Option<i64> {
        self.get(section)?.parse().ok()
    }

    pub fn line(&self, section: &str, index: usize) -> &'a str {
        self.text(section).lines().nth(index).unwrap_or_default()
    }

    /// The words of each line.
    pub fn rows(&self, section: &str) -> Vec<Vec<&'a str>> {
        self.text(section).lines().map(|line| line.split_whitespace().collect()).collect()
    }

    /// Each line as a name and a value.
    pub fn pairs(&self, section: &str, separator: char) -> Vec<(&'a str, &'a str)> {
        let pairs = self.text(section).lines().filter_map(|line| line.split_once(separator));
        pairs.map(|(name, value)| (name.trim(), value.trim())).collect()
    }

    /// From a file of shell assignments.
    pub fn setting(&self, section: &str, name: &str) -> Option<&'a str> {
        self.pairs(section, '=').into_iter().rfind(|(own, _)| *own == name).map(|(_, value)| unquote(value))
    }

    /// The sections whose names start so, each by the rest of its name.
    pub fn under(&self, prefix: &str) -> Vec<(&'a str, &'a str)> {
        self.0.iter().filter_map(|(name, text)| Some((name.strip_prefix(prefix)?, text.trim()))).collect()
    }
}

pub fn word_after<'a>(row: &[&'a str], word: &str) -> Option<&'a str> {
    row.iter().skip_while(|own| **own != word).nth(1).copied()
}

pub fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
