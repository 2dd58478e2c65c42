//! The statements that bring in other templates: `extends` with its blocks, `include` and `import`.

use std::sync::Arc;

use minijinja::machinery::ast::{self, Expr, Stmt};
use rackwright_core::files;
use rackwright_core::value::{Gap, Map, Value};

use super::state::{Body, Node, Render};
use crate::template::compile::{Form, compile};
use crate::template::dialect::WITHOUT_CONTEXT;
use crate::template::failure::usable;
use crate::template::objects::{ParentBlocks, Scope};
use crate::template::{Result, error};

impl Render<'_> {
    /// A template that extends another prints nothing itself: it only gives blocks and sets names.
    pub fn template(&self, body: Body, scope: &Arc<Scope>, out: &mut Vec<Value>) -> Result<()> {
        let Some(parent) = parent_of(body) else {
            self.body(body, scope, out)?;
            return Ok(());
        };
        for statement in body {
            match statement {
                Stmt::Block(block) => self.blocks.borrow_mut().entry(block.name).or_default().push(block),
                Stmt::Extends(_) => {}
                other => {
                    self.statement(other, scope, &mut Vec::new())?;
                }
            }
        }
        self.print(self.text_of(|out| self.statement(self.load(parent, scope)?.0, scope, out))?, out);
        Ok(())
    }

    pub fn block(&self, block: &'static ast::Block<'static>, scope: &Arc<Scope>) -> Result {
        let mut versions = self.blocks.borrow().get(block.name).cloned().unwrap_or_default();
        versions.push(block);
        self.first_version(&versions, scope)
    }

    pub fn first_version(&self, versions: &[&'static ast::Block<'static>], scope: &Arc<Scope>) -> Result {
        let (first, replaced) = versions.split_first().ok_or_else(|| error("there is no parent block"))?;
        let inner = Scope::inside(scope);
        inner.set("super", Value::object(ParentBlocks(replaced.to_vec())));
        self.text_of(|out| self.body(&first.body, &inner, out))
    }

    pub fn include(
        &self,
        include: &'static ast::Include<'static>,
        scope: &Arc<Scope>,
        out: &mut Vec<Value>,
    ) -> Result<()> {
        let (tree, inner) = match self.load(&include.name, scope) {
            Err(Gap::Undefined(_)) if include.ignore_missing => return Ok(()),
            loaded => loaded?,
        };
        self.print(self.text_of(|out| self.statement(tree, &inner, out))?, out);
        Ok(())
    }

    /// The names that a template sets, as a map.
    pub fn module(&self, name: Node, scope: &Arc<Scope>) -> Result {
        let (tree, inner) = self.load(name, scope)?;
        usable(&self.text_of(|out| self.statement(tree, &inner, out))?)?;
        let exported: Map = inner.own.lock().iter().map(|(name, value)| (name.into(), value.clone())).collect();
        Ok(exported.into())
    }

    pub fn import_names(&self, import: &'static ast::FromImport<'static>, scope: &Arc<Scope>) -> Result<()> {
        let module = self.module(&import.expr, scope)?;
        for (name, alias) in &import.names {
            let Expr::Var(exported) = name else { continue };
            let value = self.templar.item(&module, &exported.id.into());
            self.assign(alias.as_ref().unwrap_or(name), value, scope)?;
        }
        Ok(())
    }

    /// The first of the named templates that exists, and a scope for it.
    fn load(&self, names: Node, scope: &Arc<Scope>) -> Result<(&'static Stmt<'static>, Arc<Scope>)> {
        let names = self.templar.complete(&self.evaluate(names, scope)?)?;
        let (names, inner) = match names.get(WITHOUT_CONTEXT) {
            Some(names) => (names, Scope::without_context()),
            None => (&names, Scope::inside(scope)),
        };
        let find = |name: &Value| files::find(self.templar.search_path, "templates", &name.to_string());
        let found = names.listed().iter().find_map(find);
        let path = found.ok_or_else(|| Gap::Undefined(format!("the template {names:?} was not found")))?;
        let source = files::read_text(&path).map_err(error)?;
        let compiled = compile(&source, Form::Included, self.syntax)?;
        compiled.check_extensions(&self.templar.surroundings.settings)?;
        Ok((&compiled.tree, inner))
    }
}

fn parent_of(body: Body) -> Option<Node> {
    body.iter().find_map(|statement| match statement {
        Stmt::Extends(extends) => Some(&extends.name),
        _ => None,
    })
}
