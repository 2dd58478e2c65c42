//! Which hosts and tasks a job is narrowed to.

use serde::{Deserialize, Serialize};

/// An empty field narrows nothing.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub limit: String,
    pub job_tags: String,
    pub skip_tags: String,
}

impl Selection {
    /// Those that are set, under their names in the job API.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [("limit", &*self.limit), ("job_tags", &*self.job_tags), ("skip_tags", &*self.skip_tags)];
        all.into_iter().filter(|(_, value)| !value.is_empty())
    }

    pub fn is_everything(&self) -> bool {
        self.fields().next().is_none()
    }

    /// Field by field, `usual` fills what is empty here.
    pub fn or(&self, usual: &Self) -> Self {
        let choose = |own: &String, usual: &String| if own.is_empty() { usual.clone() } else { own.clone() };
        Self {
            limit: choose(&self.limit, &usual.limit),
            job_tags: choose(&self.job_tags, &usual.job_tags),
            skip_tags: choose(&self.skip_tags, &usual.skip_tags),
        }
    }

    /// As `ansible-playbook` and `rackwright run` take them. Each is one word, so no value can be taken for a flag.
    pub fn flags(&self) -> Vec<String> {
        let all = [("limit", &self.limit), ("tags", &self.job_tags), ("skip-tags", &self.skip_tags)];
        all.iter().filter(|(_, value)| !value.is_empty()).map(|(flag, value)| format!("--{flag}={value}")).collect()
    }
}
