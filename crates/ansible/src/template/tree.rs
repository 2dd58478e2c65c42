//! The parts of each node of a syntax tree.

use minijinja::machinery::ast::{Call, CallArg, Expr, Stmt};

pub type Body = &'static [Stmt<'static>];
pub type Node = &'static Expr<'static>;

/// Whether `body` has the variable `name` in it.
pub fn reads(body: &[Stmt<'_>], name: &str) -> bool {
    fn mentions(node: &Expr<'_>, name: &str) -> bool {
        matches!(node, Expr::Var(variable) if variable.id == name)
            || operands_of(node).into_iter().any(|operand| mentions(operand, name))
    }
    body.iter().any(|statement| {
        expressions_of(statement).into_iter().any(|node| mentions(node, name))
            || bodies_of(statement).into_iter().any(|inner| reads(inner, name))
    })
}

pub fn expressions_of<'a, 's>(statement: &'a Stmt<'s>) -> Vec<&'a Expr<'s>> {
    match statement {
        Stmt::EmitExpr(it) => vec![&it.expr],
        Stmt::ForLoop(it) => [&it.iter].into_iter().chain(&it.filter_expr).collect(),
        Stmt::IfCond(it) => vec![&it.expr],
        Stmt::WithBlock(it) => it.assignments.iter().map(|(_, value)| value).collect(),
        Stmt::Set(it) => vec![&it.expr],
        Stmt::SetBlock(it) => it.filter.iter().collect(),
        Stmt::FilterBlock(it) => vec![&it.filter],
        Stmt::Macro(it) => it.defaults.iter().collect(),
        Stmt::CallBlock(it) => operands_of_call(&it.call),
        Stmt::Do(it) => operands_of_call(&it.call),
        Stmt::Include(it) => vec![&it.name],
        Stmt::Extends(it) => vec![&it.name],
        Stmt::Import(it) => vec![&it.expr],
        Stmt::FromImport(it) => vec![&it.expr],
        _ => Vec::new(),
    }
}

pub fn bodies_of<'a, 's>(statement: &'a Stmt<'s>) -> Vec<&'a [Stmt<'s>]> {
    match statement {
        Stmt::Template(it) => vec![&it.children],
        Stmt::ForLoop(it) => vec![&it.body, &it.else_body],
        Stmt::IfCond(it) => vec![&it.true_body, &it.false_body],
        Stmt::WithBlock(it) => vec![&it.body],
        Stmt::SetBlock(it) => vec![&it.body],
        Stmt::FilterBlock(it) => vec![&it.body],
        Stmt::AutoEscape(it) => vec![&it.body],
        Stmt::Macro(it) => vec![&it.body],
        Stmt::CallBlock(it) => vec![&it.macro_decl.body],
        _ => Vec::new(),
    }
}

pub fn operands_of<'a, 's>(node: &'a Expr<'s>) -> Vec<&'a Expr<'s>> {
    match node {
        Expr::Var(_) | Expr::Const(_) => Vec::new(),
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
        Expr::Filter(it) => it.expr.iter().chain(it.args.iter().map(value_of)).collect(),
        Expr::Test(it) => it.args.iter().map(value_of).chain([&it.expr]).collect(),
        Expr::Call(it) => operands_of_call(it),
    }
}

fn operands_of_call<'a, 's>(call: &'a Call<'s>) -> Vec<&'a Expr<'s>> {
    call.args.iter().map(value_of).chain([&call.expr]).collect()
}

fn value_of<'a, 's>(argument: &'a CallArg<'s>) -> &'a Expr<'s> {
    match argument {
        CallArg::Pos(value) | CallArg::Kwarg(_, value) | CallArg::PosSplat(value) | CallArg::KwargSplat(value) => value,
    }
}
