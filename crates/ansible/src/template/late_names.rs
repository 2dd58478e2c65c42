//! Finds the reads that Jinja binds to a later `set`.
//!
//! In `{% for x in l %}{{ port }}{% endfor %}{% set port = 1 %}`, the loop does not see a variable `port`. The name is
//! the template's own, as the first thing that the level around the loop does with it is to set it.

use std::collections::{HashMap, HashSet};

use minijinja::machinery::ast::{Expr, Stmt};

use super::blocks::Block;
use super::tree::{Body, Node, bodies_of, expressions_of, operands_of};

/// Where such a read starts in the text.
pub type Offset = u32;
type Read = (&'static str, Offset);
type Names = HashSet<&'static str>;

pub fn reads_in(template: Body) -> HashSet<Offset> {
    let mut found = HashSet::new();
    search(template, &[], &mut found);
    found
}

/// A template, loop, macro or other body with names of its own. An `if` has none.
#[derive(Default)]
struct Level {
    mentioned: Names,
    /// The statements that hold the next levels.
    inner: Vec<&'static Stmt<'static>>,
    /// What those have read so far.
    read_inside: HashMap<&'static str, Vec<Offset>>,
    late: Vec<Read>,
}

fn search(body: Body, around: &[&Names], found: &mut HashSet<Offset>) {
    let mut level = Level::default();
    level.go_through(body, false);
    let is_own = |name: &str| !around.iter().any(|names| names.contains(name));
    found.extend(level.late.iter().filter(|(name, _)| is_own(name)).map(|(_, offset)| offset));
    let around = [around, &[&level.mentioned]].concat();
    for statement in &level.inner {
        let around = if Block::of(statement).is_some() { &[] } else { &around[..] };
        for body in bodies_of(statement) {
            search(body, around, found);
        }
    }
}

impl Level {
    fn go_through(&mut self, body: Body, is_conditional: bool) {
        for statement in body {
            self.mentioned.extend(own_reads(statement).into_iter().map(|(name, _)| name));
            if let Stmt::IfCond(branch) = statement {
                self.go_through(&branch.true_body, true);
                self.go_through(&branch.false_body, true);
            } else if !bodies_of(statement).is_empty() {
                self.inner.push(statement);
                for (name, offset) in all_reads(statement) {
                    self.read_inside.entry(name).or_default().push(offset);
                }
            }
            for name in names_set_by(statement) {
                if self.mentioned.insert(name) && !is_conditional {
                    let offsets = self.read_inside.remove(name).unwrap_or_default();
                    self.late.extend(offsets.into_iter().map(|offset| (name, offset)));
                }
            }
        }
    }
}

fn names_set_by(statement: &'static Stmt<'static>) -> Vec<&'static str> {
    let target = match statement {
        Stmt::Set(set) => &set.target,
        Stmt::SetBlock(set) => &set.target,
        _ => return Vec::new(),
    };
    if matches!(target, Expr::GetAttr(_)) { Vec::new() } else { reads(target).iter().map(|(name, _)| *name).collect() }
}

/// Those that are evaluated at the statement's own level.
fn own_reads(statement: &'static Stmt<'static>) -> Vec<Read> {
    match statement {
        Stmt::ForLoop(each) => reads(&each.iter),
        Stmt::Macro(_) => Vec::new(),
        other => expressions_of(other).into_iter().flat_map(reads).collect(),
    }
}

/// A block is rendered apart, so its reads do not count.
fn all_reads(statement: &'static Stmt<'static>) -> Vec<Read> {
    if Block::of(statement).is_some() {
        return Vec::new();
    }
    let inside = bodies_of(statement).into_iter().flatten().flat_map(all_reads);
    expressions_of(statement).into_iter().flat_map(reads).chain(inside).collect()
}

fn reads(node: Node) -> Vec<Read> {
    match node {
        Expr::Var(variable) => vec![(variable.id, node.span().start_offset)],
        other => operands_of(other).into_iter().flat_map(reads).collect(),
    }
}
