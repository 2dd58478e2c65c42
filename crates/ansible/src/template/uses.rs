//! Finds, without evaluating anything, the filters, tests and lookups in a template that cannot run here.

use minijinja::machinery::ast::{Call, CallArg, Expr, Stmt};

use super::compile::{Form, Syntax, compile};
use super::function::Function;
use super::{Result, filters, lookups, tests};

pub struct Unsupported {
    /// Lines from the start of the text, counting from 0.
    pub line_offset: usize,
    pub kind: &'static str,
    pub name: String,
    pub message: String,
}

pub fn in_text(source: &str) -> Vec<Unsupported> {
    scan(source, Form::Inline)
}

pub fn in_file(source: &str) -> Vec<Unsupported> {
    scan(source, Form::File)
}

pub fn in_condition(source: &str) -> Vec<Unsupported> {
    scan(source, if source.trim_start().starts_with("{{") { Form::Inline } else { Form::Expression })
}

fn scan(source: &str, form: Form) -> Vec<Unsupported> {
    let mut scan = Scan(Vec::new());
    match compile(source, form, &Syntax::default()) {
        Ok(compiled) => scan.statement(&compiled.tree),
        Err(fault) => scan.0.push(Unsupported {
            line_offset: 0,
            kind: "syntax",
            name: "template".into(),
            message: fault.to_string(),
        }),
    }
    scan.0
}

struct Scan(Vec<Unsupported>);

impl Scan {
    fn statement(&mut self, statement: &Stmt<'_>) {
        let (expressions, bodies): (Vec<&Expr<'_>>, Vec<&Vec<Stmt<'_>>>) = match statement {
            Stmt::Template(it) => (vec![], vec![&it.children]),
            Stmt::EmitExpr(it) => (vec![&it.expr], vec![]),
            Stmt::ForLoop(it) => {
                ([&it.iter].into_iter().chain(&it.filter_expr).collect(), vec![&it.body, &it.else_body])
            }
            Stmt::IfCond(it) => (vec![&it.expr], vec![&it.true_body, &it.false_body]),
            Stmt::WithBlock(it) => (it.assignments.iter().map(|(_, value)| value).collect(), vec![&it.body]),
            Stmt::Set(it) => (vec![&it.expr], vec![]),
            Stmt::SetBlock(it) => (it.filter.iter().collect(), vec![&it.body]),
            Stmt::FilterBlock(it) => (vec![&it.filter], vec![&it.body]),
            Stmt::AutoEscape(it) => (vec![], vec![&it.body]),
            Stmt::Block(it) => (vec![], vec![&it.body]),
            Stmt::Macro(it) => (it.defaults.iter().collect(), vec![&it.body]),
            Stmt::CallBlock(it) => (operands(&it.call), vec![&it.macro_decl.body]),
            Stmt::Do(it) => (operands(&it.call), vec![]),
            _ => return,
        };
        expressions.into_iter().for_each(|expression| self.expression(expression));
        bodies.into_iter().flatten().for_each(|statement| self.statement(statement));
    }

    fn expression(&mut self, node: &Expr<'_>) {
        let inner: Vec<&Expr<'_>> = match node {
            Expr::Var(_) | Expr::Const(_) => return,
            Expr::Slice(it) => [&it.expr].into_iter().chain(&it.start).chain(&it.stop).chain(&it.step).collect(),
            Expr::UnaryOp(it) => vec![&it.expr],
            Expr::BinOp(it) => vec![&it.left, &it.right],
            Expr::Compare(it) => it.ops.iter().map(|link| &link.expr).chain([&it.expr]).collect(),
            Expr::IfExpr(it) => [&it.test_expr, &it.true_expr].into_iter().chain(&it.false_expr).collect(),
            Expr::GetAttr(it) => vec![&it.expr],
            Expr::GetItem(it) => vec![&it.expr, &it.subscript_expr],
            Expr::List(it) => it.items.iter().collect(),
            Expr::Tuple(it) => it.items.iter().collect(),
            Expr::Map(it) => it.keys.iter().chain(&it.values).collect(),
            Expr::Filter(it) => {
                self.check(node, "filter", Some(it.name), filters::find, &it.args);
                match it.name.trim_start_matches("ansible.builtin.") {
                    "map" => self.check(node, "filter", literal(&it.args, 0), filters::find, &[]),
                    "select" | "reject" => self.check(node, "test", literal(&it.args, 0), tests::find, &[]),
                    "selectattr" | "rejectattr" => self.check(node, "test", literal(&it.args, 1), tests::find, &[]),
                    _ => {}
                }
                it.expr.iter().chain(it.args.iter().map(value_of)).collect()
            }
            Expr::Test(it) => {
                self.check(node, "test", Some(it.name), tests::find, &it.args);
                it.args.iter().map(value_of).chain([&it.expr]).collect()
            }
            Expr::Call(it) => {
                if matches!(&it.expr, Expr::Var(callee) if ["lookup", "query", "q"].contains(&callee.id)) {
                    self.check(node, "lookup", literal(&it.args, 0), lookups::find, &it.args);
                }
                operands(it)
            }
        };
        inner.into_iter().for_each(|inner| self.expression(inner));
    }

    fn check(
        &mut self,
        node: &Expr<'_>,
        kind: &'static str,
        name: Option<&str>,
        find: fn(&str) -> Result<&'static Function>,
        arguments: &[CallArg<'_>],
    ) {
        let Some(name) = name else { return };
        let line_offset = (node.span().start_line as usize).saturating_sub(1);
        match find(name) {
            Err(fault) => {
                self.0.push(Unsupported { line_offset, kind, name: name.to_owned(), message: fault.to_string() })
            }
            Ok(function) => self.0.extend(arguments.iter().filter_map(|argument| match argument {
                CallArg::Kwarg("wantlist" | "errors", _) if kind == "lookup" => None,
                CallArg::Kwarg(given, _) if !function.takes(given) => Some(Unsupported {
                    line_offset,
                    kind: "argument",
                    name: format!("{name}: {given}"),
                    message: format!("the argument `{given}` of the {kind} `{name}` is not supported"),
                }),
                _ => None,
            })),
        }
    }
}

fn value_of<'a, 's>(argument: &'a CallArg<'s>) -> &'a Expr<'s> {
    let (CallArg::Pos(value) | CallArg::Kwarg(_, value) | CallArg::PosSplat(value) | CallArg::KwargSplat(value)) =
        argument;
    value
}

fn operands<'a, 's>(call: &'a Call<'s>) -> Vec<&'a Expr<'s>> {
    call.args.iter().map(value_of).chain([&call.expr]).collect()
}

fn literal<'a>(arguments: &'a [CallArg<'_>], index: usize) -> Option<&'a str> {
    if let CallArg::Pos(Expr::Const(constant)) = arguments.get(index)? { constant.value.as_str() } else { None }
}
