//! Rendering a play's own keywords, which belong to no host.

use rackwright_core::value::{Value, coerce};

use crate::engine::batch::{Batch, NO_HOST};
use crate::engine::variables::templating;
use crate::playbook::Problem;

pub fn render(batch: &Batch<'_>, value: &Value) -> Result<Value, Problem> {
    templating(batch, NO_HOST, &batch.frame, &batch.play.position, |templar| templar.render_known(value))
        .map_err(|gap| Problem::invalid(gap, value.position()))
}

/// One of the keywords that only a play has, or null.
pub fn option(batch: &Batch<'_>, name: &str) -> Result<Value, Problem> {
    render(batch, &batch.play.options.get(name).into())
}

pub fn flag(batch: &Batch<'_>, name: &str) -> Result<Option<bool>, Problem> {
    converted(batch, name, "true or false", Value::to_bool)
}

/// As a part of one.
pub fn percentage(batch: &Batch<'_>, name: &str) -> Result<Option<f64>, Problem> {
    let share = |value: &Value| Some(coerce::to_float(&value.to_string().replace('%', "").into())? / 100.0);
    converted(batch, name, "a percentage", share)
}

fn converted<T>(
    batch: &Batch<'_>,
    name: &str,
    wanted: &str,
    convert: fn(&Value) -> Option<T>,
) -> Result<Option<T>, Problem> {
    let value = option(batch, name)?;
    if value.is_null() {
        return Ok(None);
    }
    let refusal = || Problem::invalid(format!("`{name}` must be {wanted}, not {value:?}"), Some(&batch.play.position));
    convert(&value).map(Some).ok_or_else(refusal)
}
