//! The keywords that a task has or inherits, rendered with its variables.

use rackwright_core::value::{Gap, Value, coerce, map, python, secret};

use super::host_task::HostTask;
use crate::engine::frame::Frame;
use crate::engine::run_state::RunState;
use crate::modules::Failure;
use crate::playbook::Keyword;
use crate::template::Templar;

const LONGEST_TIMEOUT: i128 = 100_000_000;

pub struct Keywords<'a> {
    run: &'a RunState<'a>,
    frame: &'a Frame,
    templar: &'a Templar<'a>,
}

impl<'a> Keywords<'a> {
    /// In a loop, `templar` has the current item.
    pub fn new(host_task: &HostTask<'a>, templar: &'a Templar<'a>) -> Self {
        Self { run: host_task.batch.run, frame: host_task.frame, templar }
    }

    /// Null if it is not set. `omit` leaves it to the block around.
    pub fn value(&self, keyword: Keyword) -> Result<Value, Gap> {
        for written in self.frame.keyword(keyword) {
            match self.templar.render(written) {
                Ok(value) if value.is_omit() => {}
                Ok(value) => return value.waits_on().map_or(Ok(value.clone()), |why| Err(Gap::Unknown(why.into()))),
                Err(gap @ Gap::Unknown(_)) => return Err(gap),
                Err(gap) => return Err(bad_keyword(keyword.name(), gap)),
            }
        }
        Ok(Value::Null)
    }

    /// Null too if a dry run cannot tell it.
    pub fn value_if_known(&self, keyword: Keyword) -> Result<Value, Gap> {
        match self.value(keyword) {
            Err(Gap::Unknown(_)) => Ok(Value::Null),
            other => other,
        }
    }

    pub fn flag(&self, keyword: Keyword) -> Result<Option<bool>, Gap> {
        converted(keyword.name(), &self.value(keyword)?, "bool", Value::to_bool)
    }

    pub fn whole_number(&self, keyword: Keyword) -> Result<Option<i128>, Gap> {
        converted(keyword.name(), &self.value_if_known(keyword)?, "int", coerce::to_int)
    }

    pub fn delegate(&self) -> Result<Option<String>, Gap> {
        let delegate = self.value(Keyword::DelegateTo)?;
        // Ansible takes an empty text that is written as such for no delegation.
        let is_written_empty = self.frame.keyword(Keyword::DelegateTo).next().is_some_and(|written| !written.truthy());
        if delegate.as_str() == Some("") && !is_written_empty {
            return Err(Gap::Error("Empty hostname produced from delegate_to".into()));
        }
        Ok(delegate.truthy().then(|| delegate.to_string()))
    }

    /// A bad value fails the task, also where its module has no use for the keyword.
    pub fn check_all(&self) -> Result<(), Gap> {
        for (name, keyword) in Keyword::NAMED {
            match keyword {
                Keyword::AnyErrorsFatal
                | Keyword::Become
                | Keyword::CheckMode
                | Keyword::DelegateFacts
                | Keyword::Diff
                | Keyword::IgnoreErrors
                | Keyword::IgnoreUnreachable
                | Keyword::NoLog
                | Keyword::RunOnce => drop(converted(name, &self.value_if_known(keyword)?, "bool", Value::to_bool)?),
                Keyword::Port | Keyword::Throttle => drop(self.whole_number(keyword)?),
                Keyword::Timeout => {
                    if let Some(seconds) = self.whole_number(keyword)?.filter(|it| !(0..=LONGEST_TIMEOUT).contains(it))
                    {
                        let why = format!("Timeout {seconds} is invalid, it must be between 0 and {LONGEST_TIMEOUT}.");
                        return Err(Gap::Error(why));
                    }
                }
                Keyword::DelegateTo | Keyword::Notify => {}
                _ => drop(self.value_if_known(keyword)?),
            }
        }
        Ok(())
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
            for rendered in self.environment_parts(written)? {
                match secret::mark_by_name("", &rendered) {
                    Value::Map(variables) => {
                        environment.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
                    }
                    omitted if omitted.is_omit() => {}
                    Value::Gap(gap) => return Err((*gap).clone().into()),
                    other => {
                        let kind = other.type_name();
                        self.run.warn_once(&format!("an `environment` that is a {kind}, not a map, is passed over"));
                    }
                }
            }
        }
        Ok(environment)
    }

    /// Each variable is rendered by itself, since one that uses `ansible_env` is left out until that is gathered.
    fn environment_parts(&self, written: &Value) -> Result<Vec<Value>, Gap> {
        let Some(variables) = written.as_map() else { return Ok(vec![self.templar.render(written)?]) };
        let mut parts = Vec::new();
        for (name, value) in variables {
            match self.templar.render(&map! { name => value }.into()) {
                Err(Gap::Undefined(why)) if why.starts_with("'ansible_env'") => {}
                rendered => parts.push(rendered?),
            }
        }
        Ok(parts)
    }
}

fn bad_keyword(name: &str, why: impl std::fmt::Display) -> Gap {
    Gap::Error(format!("Error processing keyword '{name}': {why}"))
}

/// A keyword's value as the type `kind`, or `None` for null.
pub fn converted<T>(name: &str, value: &Value, kind: &str, convert: fn(&Value) -> Option<T>) -> Result<Option<T>, Gap> {
    if value.is_null() {
        return Ok(None);
    }
    let shown = || python::repr(&secret::hide(value));
    let refusal = || bad_keyword(name, format!("The value {} could not be converted to '{kind}'.", shown()));
    convert(value).map(Some).ok_or_else(refusal)
}
