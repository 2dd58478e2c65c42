//! The keywords that a task has or inherits, rendered with its variables.

use rackwright_core::value::{Gap, Value, secret};

use super::host_task::HostTask;
use crate::engine::frame::Frame;
use crate::modules::Failure;
use crate::playbook::Keyword;
use crate::template::Templar;

pub struct Keywords<'a> {
    frame: &'a Frame,
    templar: &'a Templar<'a>,
}

impl<'a> Keywords<'a> {
    /// In a loop, `templar` has the current item.
    pub fn new(host_task: &HostTask<'a>, templar: &'a Templar<'a>) -> Self {
        Self { frame: host_task.frame, templar }
    }

    /// Null if it is not set.
    pub fn value(&self, keyword: Keyword) -> Result<Value, Gap> {
        self.frame.keyword(keyword).map_or(Ok(Value::Null), |written| self.templar.render_known(written))
    }

    pub fn flag(&self, keyword: Keyword) -> Result<Option<bool>, Gap> {
        let value = self.value(keyword)?;
        if value.is_null() {
            return Ok(None);
        }
        match value.to_bool() {
            Some(flag) => Ok(Some(flag)),
            None => Err(Gap::Error(format!("the keyword {keyword:?} must be true or false, not {value:?}"))),
        }
    }

    /// The first `when` that is false. An unknown one is noted, and the later ones may still rule the task out.
    pub fn false_condition(&self, depends_on: &mut Option<String>) -> Result<Option<Value>, Gap> {
        for condition in self.frame.gathered(|inherited| &inherited.when) {
            match self.templar.condition(condition) {
                Ok(true) => {}
                Ok(false) => return Ok(Some(condition.clone())),
                // It may not be reached in the real run.
                Err(_) if depends_on.is_some() => {}
                Err(Gap::Unknown(why)) => *depends_on = Some(why),
                Err(gap) => {
                    return Err(Gap::Error(format!("Error while evaluating the condition {condition:?}: {gap}")));
                }
            }
        }
        Ok(None)
    }

    /// The outermost `environment` first.
    pub fn environment(&self) -> Result<Vec<(String, String)>, Failure> {
        let mut environment = Vec::new();
        for written in self.frame.gathered(|inherited| &inherited.environment) {
            let rendered = secret::mark_by_name("", &self.templar.render(written)?);
            if let Some(gap) = rendered.as_gap() {
                return Err(gap.clone().into());
            }
            let Some(variables) = rendered.as_map() else {
                return Err(format!("`environment` must be a map, not {rendered:?}").into());
            };
            environment.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        }
        Ok(environment)
    }
}
