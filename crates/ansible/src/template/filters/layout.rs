//! The text filters that lay out lines.

use rackwright_core::value::Value;
use rackwright_core::value::python::split_lines;

use crate::template::function::FunctionCall;
use crate::template::{Result, error};

pub fn truncate(call: &FunctionCall<'_>) -> Result {
    let length = call.size_or("length", 255)?;
    let end = call.text_or("end", "...");
    let room = length.checked_sub(end.chars().count()).ok_or_else(|| error("`length` is shorter than `end`"))?;
    // Whatever is short enough passes, also a list or a dict.
    if call.items()?.len() <= length + call.size_or("leeway", 5)? {
        return Ok(call.input.clone());
    }
    let text = call.input_str()?;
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
