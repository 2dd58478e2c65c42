//! Finds, without evaluating anything, the filters, tests and lookups in a template that cannot run here.

use minijinja::machinery::ast::{Call, CallArg, Expr, Stmt};

use super::compile::{Form, Syntax, compile};
use super::function::Function;
use super::tree::{bodies_of, expressions_of, operands_of};
use super::{Result, filters, is_all_template, jinja_tests, lookups};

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
    scan(source, if is_all_template(source.trim()) { Form::Inline } else { Form::Condition })
}

fn scan(source: &str, form: Form) -> Vec<Unsupported> {
    match compile(source, form, &Syntax::default()) {
        Ok(compiled) => {
            let mut scan = Scan::default();
            compiled.body.iter().for_each(|statement| scan.statement(statement));
            scan.found.extend(compiled.extensions.iter().copied().map(needed_extension));
            scan.found
        }
        Err(fault) => {
            vec![Unsupported { line_offset: 0, kind: "syntax", name: "template".into(), message: fault.to_string() }]
        }
    }
}

/// Whether the settings switch it on is for the caller to judge.
fn needed_extension(name: &str) -> Unsupported {
    Unsupported { line_offset: 0, kind: "extension", name: name.to_owned(), message: format!("a tag needs {name}") }
}

/// A kind of function that is found by its name.
struct Kind {
    name: &'static str,
    find: fn(&str) -> Result<&'static Function>,
    /// The arguments that every function of the kind takes.
    common_arguments: &'static [&'static str],
}

const FILTER: Kind = Kind { name: "filter", find: filters::find, common_arguments: &[] };
const TEST: Kind = Kind { name: "test", find: jinja_tests::find, common_arguments: &[] };
const LOOKUP: Kind = Kind { name: "lookup", find: lookups::find, common_arguments: &["wantlist", "errors"] };

#[derive(Default)]
struct Scan {
    found: Vec<Unsupported>,
}

impl Scan {
    fn statement(&mut self, statement: &Stmt<'_>) {
        for expression in expressions_of(statement) {
            self.expression(expression);
        }
        for inner in bodies_of(statement).into_iter().flatten() {
            self.statement(inner);
        }
    }

    fn expression(&mut self, node: &Expr<'_>) {
        match node {
            Expr::Filter(filter) => {
                self.check(node, FILTER, Some(filter.name), &filter.args);
                match filter.name.trim_start_matches("ansible.builtin.") {
                    "map" => self.check(node, FILTER, literal(&filter.args, 0), &[]),
                    "select" | "reject" => self.check(node, TEST, literal(&filter.args, 0), &[]),
                    "selectattr" | "rejectattr" => self.check(node, TEST, literal(&filter.args, 1), &[]),
                    _ => {}
                }
            }
            Expr::Test(test) => self.check(node, TEST, Some(test.name), &test.args),
            Expr::Call(call) if is_lookup(call) => self.check(node, LOOKUP, literal(&call.args, 0), &call.args),
            _ => {}
        }
        for operand in operands_of(node) {
            self.expression(operand);
        }
    }

    /// There is no `name` where only the run can tell it.
    fn check(&mut self, node: &Expr<'_>, kind: Kind, name: Option<&str>, arguments: &[CallArg<'_>]) {
        let Some(name) = name else { return };
        let line_offset = (node.span().start_line as usize).saturating_sub(1);
        let function = match (kind.find)(name) {
            Ok(function) => function,
            Err(fault) => {
                let message = fault.to_string();
                self.found.push(Unsupported { line_offset, kind: kind.name, name: name.to_owned(), message });
                return;
            }
        };
        for argument in arguments {
            if let CallArg::Kwarg(given, _) = argument
                && !kind.common_arguments.contains(given)
                && !function.takes(given)
            {
                self.found.push(Unsupported {
                    line_offset,
                    kind: "argument",
                    name: format!("{name}: {given}"),
                    message: format!("the argument `{given}` of the {} `{name}` is not supported", kind.name),
                });
            }
        }
    }
}

fn is_lookup(call: &Call<'_>) -> bool {
    matches!(&call.expr, Expr::Var(callee) if ["lookup", "query", "q"].contains(&callee.id))
}

fn literal<'a>(arguments: &'a [CallArg<'_>], index: usize) -> Option<&'a str> {
    if let CallArg::Pos(Expr::Const(constant)) = arguments.get(index)? { constant.value.as_str() } else { None }
}
