//! Filters over text.

use rackwright_core::value::words::shell_quote;
use rackwright_core::value::{Sequence, Value};

use super::layout::{comment, indent, truncate};
use super::pretty::pprint;
use super::wrap::wordwrap;
use crate::template::formatting::printf;
use crate::template::function::{Function, FunctionCall, shallow, strict};
use crate::template::markup::{as_html, escape_html, like, markup};
use crate::template::regex::{self, Captures, Pattern};
use crate::template::{Result, error, methods};

pub static FILTERS: &[Function] = &[
    strict("string", "", |call| Ok(like(&call.input, call.input_text()))),
    strict("safe", "", |call| Ok(markup(call.input_text()))),
    strict("lower", "", |call| Ok(like(&call.input, call.input_text().to_lowercase()))),
    strict("upper", "", |call| Ok(like(&call.input, call.input_text().to_uppercase()))),
    strict("capitalize", "", |call| Ok(like(&call.input, methods::capitalize_after(&call.input_text(), |_| false)))),
    strict("title", "", title),
    strict("trim", "chars", |call| Ok(like(&call.input, call.input_text().trim_matches(methods::stripped(call))))),
    strict("replace", "old new count", methods::replace),
    strict("split", "sep maxsplit", methods::split),
    strict("center", "width", methods::center),
    shallow("format", "* **", format),
    strict("quote", "", quote),
    strict("truncate", "length killwords end leeway", truncate),
    strict("indent", "width first blank", indent),
    strict("wordcount", "", |call| Ok(Pattern::new(r"\w+")?.find_all(&call.input_text())?.len().into())),
    strict("wordwrap", "width break_long_words wrapstring break_on_hyphens", wordwrap),
    strict("escape e", "", |call| Ok(markup(as_html(&call.input)))),
    strict("forceescape", "", |call| Ok(markup(escape_html(&call.input_text())))),
    strict("striptags", "", striptags),
    strict("xmlattr", "autospace", xmlattr),
    strict("urlize", "", urlize),
    strict("pprint", "", pprint),
    strict("comment", "style decoration beginning end prefix postfix prefix_count postfix_count newline", comment),
    strict("regex_replace", "pattern replacement ignorecase multiline count mandatory_count", regex_replace),
    strict("regex_search", "regex * ignorecase multiline", regex_search),
    strict("regex_findall", "regex multiline ignorecase", regex_findall),
    strict("regex_escape", "re_type", regex_escape),
];

fn title(call: &FunctionCall<'_>) -> Result {
    let ends_word = |c: char| c.is_whitespace() || "-({[<".contains(c);
    let capitalized = |word: &str| {
        let (initial, rest) = word.split_at(word.ceil_char_boundary(1));
        initial.to_uppercase() + &rest.to_lowercase()
    };
    Ok(call.input_text().split_inclusive(ends_word).map(capitalized).collect::<String>().into())
}

fn format(call: &FunctionCall<'_>) -> Result {
    let format = call.templar.complete(&call.input)?.to_string();
    let values = if call.named.is_empty() { Sequence::Tuple.of(&call.rest) } else { call.named.clone().into() };
    printf(call.templar, &format, &values)
}

fn quote(call: &FunctionCall<'_>) -> Result {
    let word = if call.input.is_null() { String::new() } else { call.input_text() };
    Ok(shell_quote(&word).into())
}

fn striptags(call: &FunctionCall<'_>) -> Result {
    let (text, _) = Pattern::new(r"(?s)<!--.*?-->|<[^>]*>")?.replace(&call.input_text(), "", 0)?;
    let words: Vec<_> = text.split_whitespace().collect();
    Ok(htmlize::unescape(words.join(" ")).into_owned().into())
}

fn xmlattr(call: &FunctionCall<'_>) -> Result {
    let mut text = String::new();
    for (name, value) in call.input_map()?.iter().filter(|(_, value)| !value.is_null()) {
        if name.as_str().is_none_or(|name| name.contains(|c: char| c.is_whitespace() || "/>=".contains(c))) {
            return Err(error(format!("{name:?} cannot name an attribute")));
        }
        text += &format!(" {}=\"{}\"", as_html(name), as_html(value));
    }
    let text = if call.flag_or("autospace", true) { &text } else { text.trim_start() };
    Ok(text.into())
}

fn regex_replace(call: &FunctionCall<'_>) -> Result {
    let pattern = call.pattern("pattern")?;
    let limit = call.size_or("count", 0)?;
    if call.integer_or("count", 0)? < 0 {
        return Ok(call.input_text().into());
    }
    if call.named.contains_key("replacement") {
        call.string("replacement")?;
    }
    let (text, count) = pattern.replace(&call.input_text(), &call.text_or("replacement", ""), limit)?;
    let wanted = call.size_or("mandatory_count", 0)?;
    if wanted != 0 && wanted != count {
        return Err(error(format!("should match {wanted} times, but matches {count} times")));
    }
    Ok(text.into())
}

fn regex_findall(call: &FunctionCall<'_>) -> Result {
    Ok(call.pattern("regex")?.find_all(&call.input_text())?.iter().map(groups_of).collect())
}

/// The whole match if there is no group, the group if there is one, and else a list of the groups.
fn groups_of(found: &Captures<'_>) -> Value {
    let text = |index| found.get(index).map_or("", |part| part.as_str());
    match found.len() {
        1 => text(0).into(),
        2 => text(1).into(),
        length => Sequence::Tuple.of((1..length).map(text)),
    }
}

fn regex_escape(call: &FunctionCall<'_>) -> Result {
    let special = match call.text_or("re_type", "python").as_str() {
        "python" => "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c",
        "posix_basic" => "].[^$*\\",
        "posix_extended" => return Err(error("Regex type (posix_extended) not yet implemented, nor in Ansible")),
        other => return Err(error(format!("Invalid regex type ({other})"))),
    };
    Ok(regex::escape(&call.input_text(), special).into())
}

fn regex_search(call: &FunctionCall<'_>) -> Result {
    let text = call.input_text();
    let pattern = call.pattern("regex")?;
    let groups = call.rest.iter().map(|reference| group_name(&reference.to_string())).collect::<Result<Vec<_>>>()?;
    let Some(found) = pattern.search(&text)? else { return Ok(Value::Null) };
    if groups.is_empty() {
        return Ok(text[regex::span(&found)].into());
    }
    groups.iter().map(|name| Ok(found.get(pattern.group_number(name)?).map(|group| group.as_str()))).collect()
}

/// `reference` is `\1` or `\g<name>`.
fn group_name(reference: &str) -> Result<String> {
    let bracketed = reference.strip_prefix("\\g<").and_then(|name| name.strip_suffix('>'));
    let name = bracketed.or(reference.strip_prefix('\\'));
    name.map(str::to_owned).ok_or_else(|| error(format!("{reference:?} names no group")))
}

/// Links web addresses. Unlike Jinja's, it leaves mail addresses alone, and takes no options.
fn urlize(call: &FunctionCall<'_>) -> Result {
    const HOST: &str = r"(?:(?:[\w%-]+\.)*[a-z]{2,63}|\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:]+\])";
    const KNOWN_DOMAIN: &str = r"(?:[\w%-]{2,63}\.)+(?:com|net|int|edu|gov|org|info|mil)";
    let word = |start: String| {
        Pattern::new(&format!(r"(?i)(?<![^\s(]){start}(?::\d{{1,5}})?(?:[/?#]\S*?)?(?=[.,)]*(?:\s|\Z))"))
    };
    let text = as_html(&call.input);
    let (text, _) =
        word(format!("https?://{HOST}"))?.replace(&text, r#"<a href="\g<0>" rel="noopener">\g<0></a>"#, 0)?;
    let bare = word(format!(r"(?:www\.{HOST}|{KNOWN_DOMAIN})"))?;
    let (text, _) = bare.replace(&text, r#"<a href="https://\g<0>" rel="noopener">\g<0></a>"#, 0)?;
    let address = r"(?<![^\s(])(?:mailto:|(?!www\.))([^\s:(@][^\s:]*@\w[\w.-]*\.\w+)(?=[.,)]*(?:\s|\Z))";
    let (text, _) = Pattern::new(address)?.replace(&text, r#"<a href="mailto:\1">\1</a>"#, 0)?;
    Ok(text.into())
}
