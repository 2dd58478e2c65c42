//! The methods of Python's `str`. Some filters and tests are the same functions.

use rackwright_core::value::python::{is_printable, split_lines};
use rackwright_core::value::{Sequence, Value};

use crate::template::budget::checked_size;
use crate::template::formatting::str_format;
use crate::template::function::{Function, FunctionCall, shallow, strict};
use crate::template::slice::{Slice, from_start};
use crate::template::{Result, error};

pub static METHODS: &[Function] = &[
    strict("strip", "chars", |call| Ok(call.input_str()?.trim_matches(stripped(call)).into())),
    strict("lstrip", "chars", |call| Ok(call.input_str()?.trim_start_matches(stripped(call)).into())),
    strict("rstrip", "chars", |call| Ok(call.input_str()?.trim_end_matches(stripped(call)).into())),
    strict("split", "sep maxsplit", split),
    strict("rsplit", "sep maxsplit", rsplit),
    strict("splitlines", "keepends", |call| Ok(split_lines(call.input_str()?, call.flag("keepends")).into())),
    strict("partition", "sep", partition),
    strict("rpartition", "sep", rpartition),
    strict("startswith", "sub start end", |call| has_affix(call, |text, affix| text.starts_with(affix))),
    strict("endswith", "sub start end", |call| has_affix(call, |text, affix| text.ends_with(affix))),
    strict("removeprefix", "sub", removeprefix),
    strict("removesuffix", "sub", removesuffix),
    strict("lower", "", |call| Ok(call.input_str()?.to_lowercase().into())),
    strict("casefold", "", |call| Ok(call.input_str()?.to_uppercase().to_lowercase().into())),
    strict("expandtabs", "tabsize", expandtabs),
    strict("upper", "", |call| Ok(call.input_str()?.to_uppercase().into())),
    strict("capitalize", "", |call| Ok(capitalize_after(call.input_str()?, |_| false).into())),
    strict("title", "", |call| Ok(title_case(call.input_str()?).into())),
    strict("swapcase", "", swapcase),
    strict("replace", "old new count", |call| call.string("old").and(call.string("new")).and(replace(call))),
    strict("find", "sub start end", |call| find(call, |text, part| text.find(part))),
    strict("rfind", "sub start end", |call| find(call, |text, part| text.rfind(part))),
    strict("index", "sub start end", |call| index(call, |text, part| text.find(part))),
    strict("rindex", "sub start end", |call| index(call, |text, part| text.rfind(part))),
    strict("count", "sub start end", count),
    strict("join", "items", join),
    shallow("format", "* **", |call| str_format(call.templar, call.input_str()?, &call.rest, &call.named)),
    shallow("format_map", "mapping", format_map),
    strict("istitle", "", is_title),
    strict("zfill", "width", zfill),
    strict("ljust", "width fillchar", |call| pad(call, |_, _| 0)),
    strict("rjust", "width fillchar", |call| pad(call, |missing, _| missing)),
    strict("center", "width fillchar", center),
    strict("isdigit isdecimal isnumeric", "", |call| consists_of(call, char::is_numeric)),
    strict("isalpha", "", |call| consists_of(call, char::is_alphabetic)),
    strict("isalnum", "", |call| consists_of(call, char::is_alphanumeric)),
    strict("isspace", "", |call| consists_of(call, char::is_whitespace)),
    strict("isascii", "", |call| Ok(call.input_str()?.is_ascii().into())),
    strict("isprintable", "", |call| Ok(call.input_str()?.chars().all(is_printable).into())),
    strict("isidentifier", "", is_identifier),
    strict("islower", "", is_lower),
    strict("isupper", "", is_upper),
];

fn separator<'a>(call: &'a FunctionCall<'_>) -> Result<&'a str> {
    Some(call.string("sep")?).filter(|separator| !separator.is_empty()).ok_or_else(|| error("empty separator"))
}

fn partition(call: &FunctionCall<'_>) -> Result {
    let (text, separator) = (call.input_str()?, separator(call)?);
    let parts = text.split_once(separator).map_or([text, "", ""], |(before, after)| [before, separator, after]);
    Ok(Sequence::Tuple.of(parts))
}

fn rpartition(call: &FunctionCall<'_>) -> Result {
    let (text, separator) = (call.input_str()?, separator(call)?);
    let parts = text.rsplit_once(separator).map_or(["", "", text], |(before, after)| [before, separator, after]);
    Ok(Sequence::Tuple.of(parts))
}

fn expandtabs(call: &FunctionCall<'_>) -> Result {
    let size = call.size_or("tabsize", 8)?;
    let mut out = String::new();
    let mut column = 0_usize;
    for c in call.input_str()?.chars() {
        if c == '\t' {
            let spaces = column.checked_rem(size).map_or(0, |past| size - past);
            out += &" ".repeat(spaces);
            column += spaces;
            checked_size(out.len() as i128)?;
        } else {
            out.push(c);
            column = if c == '\n' || c == '\r' { 0 } else { column + 1 };
        }
    }
    Ok(out.into())
}

fn is_identifier(call: &FunctionCall<'_>) -> Result {
    let text = call.input_str()?;
    let starts_well = text.starts_with(|c: char| c.is_alphabetic() || c == '_');
    Ok((starts_well && text.chars().all(|c| c.is_alphanumeric() || c == '_')).into())
}

fn removeprefix(call: &FunctionCall<'_>) -> Result {
    let text = call.input_str()?;
    Ok(text.strip_prefix(&call.text("sub")?).unwrap_or(text).into())
}

fn removesuffix(call: &FunctionCall<'_>) -> Result {
    let text = call.input_str()?;
    Ok(text.strip_suffix(&call.text("sub")?).unwrap_or(text).into())
}

fn swapcase(call: &FunctionCall<'_>) -> Result {
    let swapped: String = call.input_str()?.chars().map(|c| in_case(c, c.is_lowercase())).collect();
    Ok(swapped.into())
}

fn join(call: &FunctionCall<'_>) -> Result {
    let items = call.templar.iterate(call.need("items")?)?;
    let between = call.input_str()?;
    checked_size((items.len() * between.len()) as i128)?;
    let texts: Option<Vec<_>> = items.iter().map(Value::as_str).collect();
    let texts = texts.ok_or_else(|| error("every item must be text"))?;
    Ok(texts.join(between).into())
}

fn format_map(call: &FunctionCall<'_>) -> Result {
    let format = call.input_str()?;
    let mapping = call.need("mapping")?.as_map().ok_or_else(|| error("takes a dict"))?;
    str_format(call.templar, format, &[], mapping)
}

fn is_title(call: &FunctionCall<'_>) -> Result {
    let text = call.input_str()?;
    Ok((text.contains(char::is_uppercase) && title_case(text) == text).into())
}

fn zfill(call: &FunctionCall<'_>) -> Result {
    let text = call.input_str()?;
    let missing = call.size_or("width", 0)?.saturating_sub(text.chars().count());
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let sign = &text[..text.len() - digits.len()];
    Ok([sign, &"0".repeat(missing), digits].concat().into())
}

pub fn stripped(call: &FunctionCall<'_>) -> impl Fn(char) -> bool {
    let chars = call.get("chars").map(Value::to_string);
    move |c| chars.as_ref().map_or(c.is_whitespace(), |chars| chars.contains(c))
}

pub fn split(call: &FunctionCall<'_>) -> Result {
    let text = call.input_str()?;
    let separator = call.get("sep").map(Value::to_string);
    Ok(split_text(text, separator, call.int_or("maxsplit", -1)?)?.into())
}

fn rsplit(call: &FunctionCall<'_>) -> Result {
    let backwards = |text: &str| text.chars().rev().collect::<String>();
    let text = backwards(call.input_str()?);
    let separator = call.get("sep").map(|separator| backwards(&separator.to_string()));
    let parts = split_text(&text, separator, call.int_or("maxsplit", -1)?)?;
    Ok(parts.into_iter().rev().map(backwards).collect())
}

fn split_text(text: &str, separator: Option<String>, most_splits: i128) -> Result<Vec<&str>> {
    let most_parts = usize::try_from(most_splits).map_or(usize::MAX, |splits| splits.saturating_add(1));
    match separator.as_deref() {
        Some("") => Err(error("empty separator")),
        Some(separator) => Ok(text.splitn(most_parts, separator).collect()),
        None => Ok(split_words(text, most_parts)),
    }
}

fn split_words(text: &str, most_parts: usize) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut rest = text.trim_start();
    while parts.len() + 1 < most_parts
        && let Some((word, after)) = rest.split_once(char::is_whitespace)
    {
        parts.push(word);
        rest = after.trim_start();
    }
    if !rest.is_empty() {
        parts.push(rest);
    }
    parts
}

pub fn replace(call: &FunctionCall<'_>) -> Result {
    let count = usize::try_from(call.int_or("count", -1)?).unwrap_or(usize::MAX);
    let text = call.input_text();
    let old = call.text("old")?;
    let new = call.text("new")?;
    checked_size(text.matches(&old).take(count).count() as i128 * new.len() as i128)?;
    Ok(text.replacen(&old, &new, count).into())
}

/// Upper-cases the first letter and those after a character that `ends_word`; lower-cases the rest.
pub fn capitalize_after(text: &str, ends_word: impl Fn(char) -> bool) -> String {
    let mut out = String::new();
    let mut starts_word = true;
    for c in text.chars() {
        // The capital of `ß` is `Ss` here, and `SS` elsewhere.
        out += &in_case(c, starts_word).replace("SS", "Ss");
        starts_word = ends_word(c);
    }
    out
}

fn title_case(text: &str) -> String {
    capitalize_after(text, |previous| !previous.is_lowercase() && !previous.is_uppercase())
}

fn in_case(c: char, upper: bool) -> String {
    if upper { c.to_uppercase().to_string() } else { c.to_lowercase().to_string() }
}

/// The part of the input between the arguments `start` and `end`.
struct Window {
    text: String,
    /// How many characters come before it.
    offset: usize,
}

/// `None` if it ends before it starts, where not even empty text is found.
fn window(call: &FunctionCall<'_>) -> Result<Option<Window>> {
    let start = call.int_if_given("start")?;
    let end = call.int_if_given("end")?;
    let length = call.input_str()?.chars().count();
    if from_start(start.unwrap_or(0), length).max(0)
        > end.map_or(length as i128, |end| from_start(end, length).clamp(0, length as i128))
    {
        return Ok(None);
    }
    let before = Slice { start: None, stop: Some(start.unwrap_or(0)), step: 1 }.of(&call.input)?;
    let inside = Slice { start, stop: end, step: 1 }.of(&call.input)?;
    Ok(Some(Window { text: inside.to_string(), offset: before.to_string().chars().count() }))
}

fn count(call: &FunctionCall<'_>) -> Result {
    let part = call.string("sub")?;
    Ok(window(call)?.map_or(0, |window| window.text.matches(part).count()).into())
}

type Search = fn(&str, &str) -> Option<usize>;

/// In characters, not bytes.
fn locate(call: &FunctionCall<'_>, search: Search) -> Result<Option<usize>> {
    let part = call.string("sub")?;
    let Some(Window { text, offset }) = window(call)? else { return Ok(None) };
    Ok(search(&text, part).map(|at| offset + text[..at].chars().count()))
}

fn find(call: &FunctionCall<'_>, search: Search) -> Result {
    Ok(locate(call, search)?.map_or(Value::Int(-1), Value::from))
}

fn index(call: &FunctionCall<'_>, search: Search) -> Result {
    locate(call, search)?.map(Value::from).ok_or_else(|| error("substring not found"))
}

fn has_affix(call: &FunctionCall<'_>, has: fn(&str, &str) -> bool) -> Result {
    let affixes = match call.need("sub")? {
        Value::List(several) if several.kind().is_tuple() => several.iter().map(Value::as_str).collect(),
        one => one.as_str().map(|affix| vec![affix]),
    };
    let affixes: Vec<_> = affixes.ok_or_else(|| error("takes text, or a tuple of texts"))?;
    Ok(window(call)?.is_some_and(|window| affixes.iter().any(|affix| has(&window.text, affix))).into())
}

/// As in Python, an odd character goes to the left only if the width is odd too.
pub fn center(call: &FunctionCall<'_>) -> Result {
    pad(call, |missing, width| missing / 2 + (missing & width & 1))
}

/// `on_left` gets how many characters are missing, and the width.
fn pad(call: &FunctionCall<'_>, on_left: fn(usize, usize) -> usize) -> Result {
    let text = call.input_text();
    let width = call.size_or("width", 80)?;
    let fill = call.text_or("fillchar", " ");
    if fill.chars().count() != 1 {
        return Err(error("the fill character must be exactly one character long"));
    }
    let missing = width.saturating_sub(text.chars().count());
    let left = on_left(missing, width);
    Ok([fill.repeat(left), text, fill.repeat(missing - left)].concat().into())
}

fn consists_of(call: &FunctionCall<'_>, kind: fn(char) -> bool) -> Result {
    Ok((call.input.truthy() && call.input_str()?.chars().all(kind)).into())
}

pub fn is_lower(call: &FunctionCall<'_>) -> Result {
    let text = call.input_text();
    Ok((text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)).into())
}

pub fn is_upper(call: &FunctionCall<'_>) -> Result {
    let text = call.input_text();
    Ok((text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)).into())
}
