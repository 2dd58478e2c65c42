//! The text filters that lay out lines.

use rackwright_core::value::python::{repr, split_lines};
use rackwright_core::value::{Map, Value};

use crate::template::function::FunctionCall;
use crate::template::{Result, error};

pub fn truncate(call: &FunctionCall<'_>) -> Result {
    let text = call.input_str()?;
    let length = call.size_or("length", 255)?;
    let end = call.text_or("end", "...");
    let room = length.checked_sub(end.chars().count()).ok_or_else(|| error("`length` is shorter than `end`"))?;
    if text.chars().count() <= length + call.size_or("leeway", 5)? {
        return Ok(text.into());
    }
    let mut kept: String = text.chars().take(room).collect();
    if !call.flag("killwords")
        && let Some(last_space) = kept.rfind(' ')
    {
        kept.truncate(last_space);
    }
    Ok((kept + &end).into())
}

pub fn indent(call: &FunctionCall<'_>) -> Result {
    let margin = match call.get("width").and_then(Value::as_str) {
        Some(margin) => margin.to_owned(),
        None => " ".repeat(call.size_or("width", 4)?),
    };
    let text = call.input_str()?.to_owned() + "\n";
    let lines = split_lines(&text, false).into_iter().enumerate().map(|(index, line)| {
        let is_indented = if index == 0 { call.flag("first") } else { call.flag("blank") || !line.is_empty() };
        if is_indented { format!("{margin}{line}") } else { line.to_owned() }
    });
    Ok(lines.collect::<Vec<_>>().join("\n").into())
}

pub fn pprint(call: &FunctionCall<'_>) -> Result {
    Ok(pretty(&with_sorted_keys(&call.input), 0, 0).into())
}

fn with_sorted_keys(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(with_sorted_keys).collect(),
        Value::Map(map) => {
            let mut sorted: Map = map.iter().map(|(key, item)| (key.clone(), with_sorted_keys(item))).collect();
            sorted.sort_by_cached_key(|key, _| (key.as_int(), key.to_string()));
            sorted.into()
        }
        other => other.clone(),
    }
}

/// One line if it fits in 80 columns with what stands `before` and `after` it, else one member per line.
fn pretty(value: &Value, before: usize, after: usize) -> String {
    let one_line = repr(value);
    if before + one_line.chars().count() + after <= 80 {
        return one_line;
    }
    let members: Vec<_> = match value {
        Value::List(items) => items.iter().map(|item| (String::new(), item)).collect(),
        Value::Map(map) => map.iter().map(|(key, item)| (format!("{}: ", repr(key)), item)).collect(),
        _ => return one_line,
    };
    let mut lines = Vec::new();
    for (index, (label, item)) in members.iter().enumerate() {
        let is_last = index + 1 == members.len();
        let after_item = if is_last { after + 1 } else { 1 };
        lines.push(format!("{label}{}", pretty(item, before + 1 + label.len(), after_item)));
    }
    let inside = lines.join(&format!(",\n{}", " ".repeat(before + 1)));
    if value.as_list().is_some() { format!("[{inside}]") } else { format!("{{{inside}}}") }
}

pub fn comment(call: &FunctionCall<'_>) -> Result {
    let (beginning, decoration, end) = match call.text_or("style", "plain").as_str() {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        "xml" => ("<!--", " - ", "-->"),
        other => return Err(error(format!("Invalid style `{other}`"))),
    };
    let beginning = call.text_or("beginning", beginning);
    let decoration = call.text_or("decoration", decoration);
    let end = call.text_or("end", end);
    let newline = call.text_or("newline", "\n");
    let prefix = call.text_or("prefix", decoration.trim_end());
    let postfix = call.text_or("postfix", decoration.trim_end());

    let mut lines = Vec::new();
    if !beginning.is_empty() {
        lines.push(beginning);
    }
    if !prefix.is_empty() {
        let line = if prefix == newline { String::new() } else { prefix };
        lines.extend(vec![line; call.size_or("prefix_count", 1)?]);
    }
    let decorated =
        [decoration.as_str(), call.input_str()?.replace(&newline, &format!("{newline}{decoration}")).as_str()].concat();
    lines.push(decorated.replace(&format!("{decoration}{newline}"), &format!("{}{newline}", decoration.trim_end())));
    lines.extend(vec![postfix; call.size_or("postfix_count", 1)?]);
    if !end.is_empty() {
        lines.push(end);
    }
    Ok(lines.join(&newline).into())
}
