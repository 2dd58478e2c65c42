//! The statements that bring in other templates: `include` and `import`.

use std::sync::Arc;

use minijinja::machinery::ast::{self, Expr, Stmt};
use parking_lot::Mutex;
use rackwright_core::files;
use rackwright_core::value::{Gap, Value};

use super::loops::visible_loop;
use super::state::Render;
use crate::template::compile::{Compiled, Form, compile};
use crate::template::dialect::WITHOUT_CONTEXT;
use crate::template::failure::usable;
use crate::template::objects::Namespace;
use crate::template::scope::Scope;
use crate::template::shared::Shared;
use crate::template::tree::{Body, Node};
use crate::template::{Result, error};

/// What a statement asks for.
struct Request {
    /// One name, or for an `include` several.
    names: Value,
    has_context: bool,
}

impl Render<'_> {
    pub fn include(
        &self,
        include: &'static ast::Include<'static>,
        scope: &Arc<Scope>,
        out: &mut Vec<Value>,
    ) -> Result<()> {
        let Request { names, has_context } = self.request(&include.name, scope)?;
        usable(&names)?;
        for name in names.listed() {
            match self.load(&name, scope) {
                Err(Gap::Undefined(_)) => {}
                loaded => {
                    let inner = top_level_of(loaded?, has_context, scope);
                    self.print(self.text_of(|out| self.template(&inner, out))?, out);
                    return Ok(());
                }
            }
        }
        if include.ignore_missing { Ok(()) } else { Err(not_found(&names)) }
    }

    /// The names that a template sets, other than private ones and what it has imported itself.
    pub fn module(&self, name: Node, scope: &Arc<Scope>) -> Result {
        let Request { names, has_context } = self.request(name, scope)?;
        let inner = top_level_of(self.load(&names, scope)?, has_context, scope);
        usable(&self.text_of(|out| self.template(&inner, out))?)?;
        let imported = imported_names(inner.template.body);
        let names = inner.own.lock();
        let exported = names.iter().filter(|(name, _)| !name.starts_with('_') && !imported.contains(&name.as_str()));
        let entries = exported.map(|(name, value)| (name.into(), value.clone()));
        Ok(Value::object(Namespace(Mutex::new(entries.collect()))))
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

    fn request(&self, node: Node, scope: &Arc<Scope>) -> Result<Request> {
        let given = Shared::peek(&self.evaluate(node, scope)?);
        Ok(match given.get(WITHOUT_CONTEXT) {
            Some(names) => Request { names: Shared::peek(names), has_context: false },
            None => Request { names: given, has_context: true },
        })
    }

    /// A template that is not there is undefined. As in Jinja, a name cannot lead out of the folders that are searched.
    pub fn load(&self, name: &Value, scope: &Scope) -> Result<&'static Compiled> {
        let name = self.templar.complete(name)?;
        let relative = name.as_str().filter(|name| !name.split('/').any(|part| part == ".."));
        let relative = format!("./{}", relative.ok_or_else(|| not_found(&name))?);
        let path = files::find(self.templar.search_path, "templates", &relative).ok_or_else(|| not_found(&name))?;
        let source = files::read_text(&path).map_err(error)?;
        let compiled = compile(&source, Form::Included, self.syntax)?;
        compiled.check_extensions(&self.templar.surroundings.settings)?;
        if compiled.mutates && !self.mutates.replace(true) {
            scope.share();
        }
        Ok(compiled)
    }
}

fn not_found(name: &Value) -> Gap {
    Gap::Undefined(format!("the template {name:?} was not found in the role's or playbook's folders"))
}

fn top_level_of(template: &'static Compiled, has_context: bool, scope: &Arc<Scope>) -> Arc<Scope> {
    let outer = if has_context { Scope::inside(scope) } else { Arc::new(Scope::outermost(template, true)) };
    if outer.get("loop").is_some() {
        outer.set("loop", visible_loop(scope).unwrap_or_else(|| Value::undefined("'loop' is undefined")));
    }
    Scope::of_template(template, &outer, Arc::default())
}

fn imported_names(body: Body) -> Vec<&'static str> {
    let targets = body.iter().flat_map(|statement| match statement {
        Stmt::Import(import) => vec![&import.name],
        Stmt::FromImport(import) => import.names.iter().map(|(name, alias)| alias.as_ref().unwrap_or(name)).collect(),
        _ => Vec::new(),
    });
    targets.filter_map(|target| if let Expr::Var(name) = target { Some(name.id) } else { None }).collect()
}
