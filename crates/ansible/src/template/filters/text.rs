//! Filters over text.

use rackwright_core::value::python::{repr, split_lines};
use rackwright_core::value::words::shell_quote;
use rackwright_core::value::{Map, Value};

use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::{self, Captures, Pattern};
use crate::template::{Result, error, methods, operators};

pub static FILTERS: &[Function] = &[
    strict("string safe", "", |c| Ok(c.input_text().into())),
    strict("lower", "", |c| Ok(c.input_text().to_lowercase().into())),
    strict("upper", "", |c| Ok(c.input_text().to_uppercase().into())),
    strict("capitalize", "", |c| Ok(methods::capitalize_after(&c.input_text(), |_| false).into())),
    strict("title", "", |c| {
        Ok(methods::capitalize_after(&c.input_text(), |c| c.is_whitespace() || "-({[<".contains(c)).into())
    }),
    strict("trim", "chars", |c| Ok(c.input_text().trim_matches(methods::stripped(c)).into())),
    strict("replace", "old new count", methods::replace),
    strict("split", "sep maxsplit", methods::split),
    strict("center", "width", methods::center),
    strict("format", "* **", |c| {
        operators::printf(
            &c.input_text(),
            &if c.named.is_empty() { c.rest.clone() } else { vec![c.named.clone().into()] },
        )
    }),
    strict("quote", "", |c| Ok(shell_quote(&if c.input.is_null() { String::new() } else { c.input_text() }).into())),
    strict("truncate", "length killwords end leeway", truncate),
    strict("indent", "width first blank", indent),
    strict("wordcount", "", |c| Ok(Pattern::new(r"\w+")?.find_all(&c.input_text())?.len().into())),
    strict("wordwrap", "width break_long_words wrapstring break_on_hyphens", wordwrap),
    strict("escape e forceescape", "", |c| Ok(escape_html(&c.input_text()).into())),
    strict("striptags", "", |c| {
        let (text, _) = Pattern::new(r"(?s)<!--.*?-->|<[^>]*>")?.replace(&c.input_text(), "", 0)?;
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace("&quot;", "\"");
        Ok(HTML_ESCAPES.iter().rev().fold(text, |text, (plain, escaped)| text.replace(escaped, plain)).into())
    }),
    strict("xmlattr", "autospace", |c| {
        let given = c.input_map()?.iter().filter(|(_, value)| !value.is_null());
        let text: String = given
            .map(|(name, value)| format!(" {}=\"{}\"", escape_html(&name.to_string()), escape_html(&value.to_string())))
            .collect();
        Ok(if c.flag_or("autospace", true) { &text } else { text.trim_start() }.into())
    }),
    strict("urlize", "", urlize),
    strict("pprint", "", |c| Ok(pretty(&with_sorted_keys(&c.input), 0, 0).into())),
    strict("comment", "style decoration beginning end prefix postfix prefix_count postfix_count newline", comment),
    strict("regex_replace", "pattern replacement ignorecase multiline count mandatory_count", |c| {
        let (text, count) =
            pattern(c, "pattern")?.replace(&c.input_text(), &c.text_or("replacement", ""), c.size_or("count", 0)?)?;
        match c.size_or("mandatory_count", 0)? {
            wanted if wanted != 0 && wanted != count => {
                Err(error(format!("should match {wanted} times, but matches {count} times")))
            }
            _ => Ok(text.into()),
        }
    }),
    strict("regex_search", "regex * ignorecase multiline", regex_search),
    strict("regex_findall", "regex multiline ignorecase", |c| {
        let groups = |found: &Captures<'_>| -> Value {
            let mut parts = found.iter().map(|part| Value::from(part.map_or("", |part| part.as_str())));
            if found.len() <= 2 { parts.nth(found.len() - 1).into() } else { parts.skip(1).collect() }
        };
        Ok(pattern(c, "regex")?.find_all(&c.input_text())?.iter().map(groups).collect())
    }),
    strict("regex_escape", "re_type", |c| match c.text_or("re_type", "python").as_str() {
        "python" => Ok(regex::escape(&c.input_text(), "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c").into()),
        "posix_basic" => Ok(regex::escape(&c.input_text(), "].[^$*\\").into()),
        other => Err(error(format!("the type `{other}` is not supported"))),
    }),
];

const HTML_ESCAPES: [(&str, &str); 5] = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&#34;"), ("'", "&#39;")];

fn escape_html(text: &str) -> String {
    HTML_ESCAPES.iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(plain, escaped))
}

pub fn pattern(call: &FunctionCall<'_>, name: &str) -> Result<Pattern> {
    let flags =
        [("ignorecase", "i"), ("multiline", "m")].map(|(option, flag)| if call.flag(option) { flag } else { "" });
    Pattern::with_flags(&call.text(name)?, &flags.concat())
}

fn regex_search(call: &FunctionCall<'_>) -> Result {
    let text = call.input_text();
    let Some(found) = pattern(call, "regex")?.search(&text)? else { return Ok(Value::Null) };
    if call.rest.is_empty() {
        return Ok(text[regex::span(&found)].into());
    }
    let group = |wanted: &Value| {
        let wanted = wanted.to_string();
        let name = wanted.strip_prefix("\\g<").and_then(|name| name.strip_suffix('>')).or(wanted.strip_prefix('\\'));
        let name = name.ok_or_else(|| error(format!("{wanted:?} names no group")))?;
        Ok(Value::from(
            name.parse().map_or_else(|_| found.name(name), |index| found.get(index)).map(|part| part.as_str()),
        ))
    };
    call.rest.iter().map(group).collect()
}

fn truncate(call: &FunctionCall<'_>) -> Result {
    let (text, length, end) = (call.input_str()?, call.size_or("length", 255)?, call.text_or("end", "..."));
    let room = length.checked_sub(end.chars().count()).ok_or_else(|| error("`length` is shorter than `end`"))?;
    if text.chars().count() <= length + call.size_or("leeway", 5)? {
        return Ok(text.into());
    }
    let kept: String = text.chars().take(room).collect();
    let kept = kept.rsplit_once(' ').filter(|_| !call.flag("killwords")).map_or(&*kept, |(words, _)| words);
    Ok([kept, &end].concat().into())
}

fn indent(call: &FunctionCall<'_>) -> Result {
    let margin = match call.get("width").and_then(Value::as_str) {
        Some(margin) => margin.to_owned(),
        None => " ".repeat(call.size_or("width", 4)?),
    };
    let text = call.input_text() + "\n";
    let lines = split_lines(&text, false).into_iter().enumerate().map(|(index, line)| {
        let is_indented = if index == 0 { call.flag("first") } else { call.flag("blank") || !line.is_empty() };
        if is_indented { format!("{margin}{line}") } else { line.to_owned() }
    });
    Ok(lines.collect::<Vec<_>>().join("\n").into())
}

fn wordwrap(call: &FunctionCall<'_>) -> Result {
    use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};
    let options = Options::new(call.size_or("width", 79)?)
        .break_words(call.flag_or("break_long_words", true))
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(if call.flag_or("break_on_hyphens", true) {
            WordSplitter::HyphenSplitter
        } else {
            WordSplitter::NoHyphenation
        })
        .wrap_algorithm(WrapAlgorithm::FirstFit);
    let lines: Vec<_> = call.input_str()?.lines().flat_map(|line| textwrap::wrap(line, &options)).collect();
    Ok(lines.join(&call.text_or("wrapstring", "\n")).into())
}

fn urlize(call: &FunctionCall<'_>) -> Result {
    let (with_scheme, bare) = (r"(?<![^\s(])https?://[^\s]*[^\s.,)]", r"(?<![^\s(])www\.[^\s]*[^\s.,)]");
    let (text, _) = Pattern::new(with_scheme)?.replace(
        &escape_html(&call.input_text()),
        r#"<a href="\g<0>" rel="noopener">\g<0></a>"#,
        0,
    )?;
    Ok(Pattern::new(bare)?.replace(&text, r#"<a href="https://\g<0>" rel="noopener">\g<0></a>"#, 0)?.0.into())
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
    let (members, [open, close]): (Vec<_>, _) = match value {
        _ if before + repr(value).chars().count() + after <= 80 => return repr(value),
        Value::List(items) => (items.iter().map(|item| (String::new(), item)).collect(), ['[', ']']),
        Value::Map(map) => (map.iter().map(|(key, item)| (format!("{}: ", repr(key)), item)).collect(), ['{', '}']),
        other => return repr(other),
    };
    let lines = members.iter().enumerate().map(|(index, (label, item))| {
        format!(
            "{label}{}",
            pretty(item, before + 1 + label.len(), if index + 1 == members.len() { after + 1 } else { 1 })
        )
    });
    format!("{open}{}{close}", lines.collect::<Vec<_>>().join(&format!(",\n{}", " ".repeat(before + 1))))
}

fn comment(call: &FunctionCall<'_>) -> Result {
    let (beginning, decoration, end) = match call.text_or("style", "plain").as_str() {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        "xml" => ("<!--", " - ", "-->"),
        other => return Err(error(format!("there is no style `{other}`"))),
    };
    let (decoration, newline) = (call.text_or("decoration", decoration), call.text_or("newline", "\n"));
    let (prefix, postfix) =
        (call.text_or("prefix", decoration.trim_end()), call.text_or("postfix", decoration.trim_end()));
    let mut lines: Vec<String> =
        Some(call.text_or("beginning", beginning)).into_iter().filter(|line| !line.is_empty()).collect();
    if !prefix.is_empty() {
        lines.extend(vec![if prefix == newline { String::new() } else { prefix }; call.size_or("prefix_count", 1)?]);
    }
    lines.extend(
        call.input_text()
            .split(&newline)
            .map(|line| if line.is_empty() { decoration.trim_end().into() } else { format!("{decoration}{line}") }),
    );
    lines.extend(vec![postfix; call.size_or("postfix_count", 1)?]);
    lines.extend(Some(call.text_or("end", end)).filter(|line| !line.is_empty()));
    Ok(lines.join(&newline).into())
}
