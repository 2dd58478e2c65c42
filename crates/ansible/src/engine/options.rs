//! What the command line asks of a run.

use rackwright_core::value::Map;

use crate::modules::Mode;

pub struct Options {
    pub mode: Mode,
    pub diff: bool,
    pub verbosity: u8,
    pub forks: usize,
    pub tags: TagFilter,
    pub limit: Option<String>,
    /// With each `@file` unread.
    pub limit_as_given: Option<String>,
    pub start_at: Option<String>,
    pub force_handlers: bool,
    pub flush_cache: bool,
    /// What the command line says about connections, as `ansible_*` variables. Everything else outranks it.
    pub connection_defaults: Map,
}

/// `--tags` and `--skip-tags`.
#[derive(Clone, Default)]
pub struct TagFilter {
    pub only: Vec<String>,
    pub skip: Vec<String>,
}

impl TagFilter {
    pub fn admits(&self, tags: &[String]) -> bool {
        self.wants(tags) && !self.skips(tags)
    }

    fn wants(&self, tags: &[String]) -> bool {
        if has(tags, "always") || names_any(&self.only, tags) {
            return true;
        }
        if has(tags, "never") {
            return false;
        }
        self.only.is_empty() || has(&self.only, "all") || (has(&self.only, "tagged") && !tags.is_empty())
    }

    fn skips(&self, tags: &[String]) -> bool {
        if has(&self.skip, "all") {
            return !has(tags, "always") || has(&self.skip, "always");
        }
        names_any(&self.skip, tags) || (has(&self.skip, "tagged") && !tags.is_empty())
    }
}

fn has(list: &[String], tag: &str) -> bool {
    list.iter().any(|own| own == tag)
}

fn names_any(list: &[String], tags: &[String]) -> bool {
    if tags.is_empty() { has(list, "untagged") } else { tags.iter().any(|tag| list.contains(tag)) }
}
