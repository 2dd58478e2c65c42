//! Walks a template's syntax tree. Statements, expressions and calls contain each other, so all are methods of one
//! type, [`Render`].

mod call;
mod expression;
mod include;
mod state;
mod statement;

use state::Render;

use super::compile::Compiled;
use super::objects::Scope;
use super::{Result, Templar, budget, operators};

/// A single printed value keeps its type; several are joined as text.
pub fn render(templar: &Templar<'_>, compiled: &'static Compiled) -> Result {
    compiled.check_extensions(&templar.surroundings.settings)?;
    budget::counted(|| {
        let render = Render::new(templar, compiled);
        let mut printed = Vec::new();
        render.statement(&compiled.tree, &Scope::inside(&render.copies), &mut printed)?;
        operators::printed(templar, &printed)
    })
}
