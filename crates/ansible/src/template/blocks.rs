//! Finds a template's blocks, which `dialect` has written as `with`.

use minijinja::machinery::ast::{Expr, Stmt};

use super::dialect::BLOCK;
use super::tree::{Body, bodies_of};

#[derive(Clone, Copy)]
pub struct Block {
    pub name: &'static str,
    /// It sees the names of the loops and macros around it.
    pub is_scoped: bool,
    /// Another template must replace it.
    pub is_required: bool,
    pub body: Body,
}

impl Block {
    pub fn of(statement: &'static Stmt<'static>) -> Option<Self> {
        let Stmt::WithBlock(with) = statement else { return None };
        let setting = |name: &str| {
            with.assignments.iter().find_map(|assignment| match assignment {
                (Expr::Var(target), Expr::Const(constant)) if target.id == name => Some(&constant.value),
                _ => None,
            })
        };
        Some(Self {
            name: setting(BLOCK)?.as_str()?,
            is_scoped: setting("scoped").is_some(),
            is_required: setting("required").is_some(),
            body: &with.body,
        })
    }

    /// At any depth, and whether or not they are reached.
    pub fn all_in(body: Body) -> Vec<Self> {
        let in_statement = |statement: &'static Stmt<'static>| {
            Self::of(statement).into_iter().chain(bodies_of(statement).into_iter().flat_map(Self::all_in))
        };
        body.iter().flat_map(in_statement).collect()
    }
}
