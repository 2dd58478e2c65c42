//! Walks a template's syntax tree. Statements, expressions and calls contain each other, so all are methods of one
//! type, [`Render`].

mod call;
mod expression;
mod include;
mod inheritance;
mod loops;
mod state;
mod statement;

use std::sync::Arc;

use state::Render;

use super::compile::Compiled;
use super::scope::Scope;
use super::{Result, Templar, budget, operators};

/// A single printed value keeps its type; several are joined as text.
pub fn render(templar: &Templar<'_>, compiled: &'static Compiled) -> Result {
    compiled.check_extensions(&templar.surroundings.settings)?;
    budget::counted(|| {
        let render = Render::new(templar, compiled);
        let mut printed = Vec::new();
        render.template(&Scope::of_template(compiled, &render.copies, Arc::default()), &mut printed)?;
        operators::printed(templar, &printed)
    })
}
