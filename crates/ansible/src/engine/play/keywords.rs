//! Rendering a play's own keywords, which belong to no host.

use rackwright_core::value::{Gap, Value};

use crate::engine::batch::{Batch, NO_HOST};
use crate::engine::variables::templating;
use crate::playbook::Problem;

pub fn render_on_host(batch: &Batch<'_>, host: &str, value: &Value) -> Result<Value, Gap> {
    templating(batch, host, &batch.frame, &batch.play.position, |templar| templar.render_known(value))
}

pub fn render(batch: &Batch<'_>, value: &Value) -> Result<Value, Problem> {
    render_on_host(batch, NO_HOST, value).map_err(|gap| Problem::invalid(gap, value.position()))
}

/// One of the keywords that only a play has, or null.
pub fn option(batch: &Batch<'_>, name: &str) -> Result<Value, Problem> {
    render(batch, &batch.play.options.get(name).into())
}
