//! Filters that write and read JSON and YAML.

use rackwright_core::value::python::sort_by_key;
use rackwright_core::value::{BigInteger, Text, Value, json, secret, yaml, yaml_out};

use crate::template::budget::{checked_size, extent};
use crate::template::failure::check_keys;
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::{Result, error};

const JSON_OPTIONS: &str = "indent sort_keys ensure_ascii separators vault_to_text preprocess_unsafe";
const YAML_OPTIONS: &str =
    "indent width default_flow_style default_style canonical sort_keys explicit_start explicit_end";
/// Starts the text that stands for a number while serde reads the rest.
const NUMBER_MARK: &str = "\u{fdd0}number ";

pub static FILTERS: &[Function] = &[
    strict("to_json", JSON_OPTIONS, |call| to_json(call, None, false).map(Value::from)),
    strict("to_nice_json", JSON_OPTIONS, |call| to_json(call, Some(4), true).map(Value::from)),
    strict("tojson", "indent", tojson),
    strict("from_json", "", from_json),
    strict("to_yaml", YAML_OPTIONS, |call| to_yaml(call, 2, None)),
    strict("to_nice_yaml", YAML_OPTIONS, |call| to_yaml(call, 4, Some(false))),
    strict("from_yaml", "", from_yaml),
    strict("from_yaml_all", "", from_yaml_all),
];

fn written<'a>(call: &'a FunctionCall<'_>) -> Result<&'a Value> {
    refuse_types(call, &["_OmitType", "Undefined", "timedelta"])?;
    Ok(&call.input)
}

fn refuse_types(call: &FunctionCall<'_>, types: &[&str]) -> Result<()> {
    match types.iter().find(|name| call.input.holds_special(|inner| inner.type_name() == **name)) {
        Some(&"_OmitType") => {
            Err(error("`omit` cannot be written. Set the value as a fact first, which leaves it out"))
        }
        Some(name) => Err(error(format!("a value of type '{name}' cannot be written"))),
        None => Ok(()),
    }
}

fn to_json(call: &FunctionCall<'_>, indent: Option<usize>, sort_keys: bool) -> Result<String> {
    check_keys(&call.input)?;
    let is_nice = indent.is_some();
    let separators = match call.get("separators").and_then(Value::as_list) {
        _ if is_nice => Some((",".into(), ": ".into())),
        Some([comma, colon]) => Some((comma.to_string(), colon.to_string())),
        _ => None,
    };
    let indent = if call.named.contains_key("indent") { call.size_if_given("indent")? } else { indent };
    checked_size((indent.unwrap_or(0) * extent(&call.input)?.items) as i128)?;
    let style = json::Style {
        indent,
        sort_keys: call.flag_or("sort_keys", sort_keys),
        keep_unicode: !call.flag_or("ensure_ascii", true),
        separators,
    };
    Ok(style.write(written(call)?))
}

/// JSON that is safe inside HTML.
fn tojson(call: &FunctionCall<'_>) -> Result {
    if call.input.holds_special(|inner| inner.type_name().starts_with("date")) {
        return Err(error("a date cannot be written. Use `to_json`"));
    }
    check_key_order(&call.input)?;
    let mut text = to_json(call, None, true)?;
    for special in ['<', '>', '&', '\''] {
        text = text.replace(special, &format!("\\u{:04x}", u32::from(special)));
    }
    Ok(Text::markup(text).into())
}

fn check_key_order(value: &Value) -> Result<()> {
    let Value::Map(map) = value else { return value.as_list().into_iter().flatten().try_for_each(check_key_order) };
    sort_by_key(&mut map.keys().collect::<Vec<_>>(), |key| key, false)?;
    map.values().try_for_each(check_key_order)
}

fn from_json(call: &FunctionCall<'_>) -> Result {
    let parsed = match with_numbers_as_text(call.input_str()?) {
        Some(marked) => json::parse(&marked).map(|parsed| parsed.map_leaves(&mut with_number_restored)),
        None => json::parse(call.input_str()?),
    };
    Ok(secret::mark_by_name("", &parsed.map_err(error)?))
}

/// Python reads `NaN` and `Infinity`, and numbers of any length exactly. `None` if the text has no such number.
fn with_numbers_as_text(text: &str) -> Option<String> {
    const LONGEST_EXACT: usize = 15;
    let mut marked = String::new();
    let (mut copied, mut word_start) = (0, 0);
    let (mut in_text, mut escaped) = (false, false);
    for (at, byte) in text.bytes().chain([b' ']).enumerate() {
        if !in_text && !b"\",:[]{} \t\r\n".contains(&byte) {
            continue;
        }
        let word = if in_text { "" } else { &text[word_start..at] };
        let is_long_number = || (word.len() > LONGEST_EXACT || word.contains("e-")) && word.parse::<f64>().is_ok();
        if ["NaN", "Infinity", "-Infinity", "-0"].contains(&word) || is_long_number() {
            marked.extend([&text[copied..word_start], "\"", NUMBER_MARK, word, "\""]);
            copied = at;
        }
        in_text ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        word_start = at + 1;
    }
    (copied > 0).then(|| marked + &text[copied..])
}

fn with_number_restored(leaf: &Value) -> Value {
    let number = leaf.as_str().and_then(|text| text.strip_prefix(NUMBER_MARK));
    let number = number.and_then(|word| BigInteger::parse(word, 10).or_else(|| word.parse().ok().map(Value::Float)));
    number.unwrap_or_else(|| leaf.clone())
}

fn to_yaml(call: &FunctionCall<'_>, indent: i128, flow: Option<bool>) -> Result {
    let flow = match call.named.get("default_flow_style") {
        Some(Value::Null) => None,
        Some(given) => Some(given.truthy()),
        None => flow,
    };
    let style = yaml_out::Style {
        indent: call.size_or("indent", indent)?,
        width: usize::try_from(call.integer_or("width", 80)?).unwrap_or(usize::MAX),
        flow,
        sort_keys: call.flag_or("sort_keys", true),
        explicit_start: call.flag("explicit_start"),
        explicit_end: call.flag("explicit_end"),
        canonical: call.flag("canonical"),
        scalars: call.text_or("default_style", "").chars().next(),
    };
    extent(&call.input)?;
    refuse_types(call, &["GroupTuple", "range"])?;
    Ok(style.write(written(call)?).into())
}

fn from_yaml(call: &FunctionCall<'_>) -> Result {
    let Some(text) = call.input.as_str() else { return Ok(call.input.clone()) };
    let mut documents = yaml::parse_data_with_dates(text).map_err(error)?;
    if documents.len() > 1 {
        return Err(error("expected a single document, but found several"));
    }
    Ok(secret::mark_by_name("", &documents.pop().into()))
}

fn from_yaml_all(call: &FunctionCall<'_>) -> Result {
    match &call.input {
        Value::Text(text) => Ok(secret::mark_by_name("", &yaml::parse_data_with_dates(text).map_err(error)?.into())),
        Value::Null => Ok(Vec::<Value>::new().into()),
        other => Ok(other.clone()),
    }
}
