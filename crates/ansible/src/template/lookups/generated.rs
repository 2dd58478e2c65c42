//! Lookups that make their values up: sequences, passwords and random text.

use base64::Engine;
use rackwright_core::value::{Map, MapExt, Text, Value, words};
use rand::seq::{IndexedRandom, SliceRandom};

use super::password::{self, DIGITS, LOWER, PUNCTUATION, UPPER, password};
use super::terms::{each, each_flattened, with_options};
use crate::template::budget::checked_count;
use crate::template::filters::random_text;
use crate::template::formatting::printf;
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::Pattern;
use crate::template::{Result, error, slice};

const SEQUENCE_OPTIONS: &str = "* start end count stride format";
const RANDOM_STRING_OPTIONS: &str = "* length upper lower numbers special \
    min_numeric min_upper min_lower min_special override_special override_all \
    ignore_similar_chars similar_chars base64";

pub static LOOKUPS: &[Function] = &[
    strict("sequence", SEQUENCE_OPTIONS, sequences),
    strict("random_choice", "*", random_choice),
    strict("password", password::OPTIONS, |call| each(call, |term| password(call, term))),
    strict("community.general.random_string", RANDOM_STRING_OPTIONS, random_string),
];

fn sequences(call: &FunctionCall<'_>) -> Result {
    let has_only_options = call.rest.is_empty() && !call.named.is_empty();
    if has_only_options { sequence(call, "") } else { each_flattened(call, |term| sequence(call, term)) }
}

fn sequence(call: &FunctionCall<'_>, term: &str) -> Result {
    let call = with_options(call, sequence_options(term)?, SEQUENCE_OPTIONS)?;
    let start = call.integer_or("start", 1)?;
    let stride = call.integer_or("stride", 1)?;
    let end = match (call.get("count"), call.get("end")) {
        (Some(count), None) if !count.truthy() => return Ok(Vec::<Value>::new().into()),
        // Counting down, this gives more numbers than `count`, as Ansible does.
        (Some(_), None) => start.saturating_add(call.integer("count")?.saturating_mul(stride)).saturating_sub(1),
        (None, Some(_)) => call.integer("end")?,
        (None, None) => return Err(error("must specify count or end in with_sequence")),
        _ => return Err(error("can't specify both count and end in with_sequence")),
    };
    let format = call.text_or("format", "%d");
    match stride {
        0 => return Ok(Vec::<Value>::new().into()),
        1.. if end < start => return Err(error("to count backwards make stride negative")),
        ..0 if end > start => return Err(error("to count forward don't make stride negative")),
        _ if format.matches('%').count() != 1 => return Err(error(format!("bad formatting string: {format}"))),
        _ => checked_count(end.saturating_sub(start).saturating_div(stride))?,
    };
    let numbers = slice::range(start, end.saturating_add(stride.signum()), stride);
    numbers.map(|number| printf(call.templar, &format, &number.into())).collect()
}

/// From `2-8/2:eth%d` or `start=2 end=8`.
fn sequence_options(term: &str) -> Result<Map> {
    const SHORT_FORM: &str = r"^(?:(?P<start>\w+)-)?(?P<end>\w+)(?:/(?P<stride>\w+))?(?::(?P<format>.+))?$";
    if let Some(found) = Pattern::new(SHORT_FORM)?.search(term)? {
        let mut options = Map::new();
        for name in ["start", "end", "stride", "format"] {
            if let Some(part) = found.name(name) {
                options.set(name, part.as_str());
            }
        }
        return Ok(options);
    }
    let is_option = |name: &str| SEQUENCE_OPTIONS.split(' ').any(|known| known == name);
    match words::key_values(&Text::new(term), is_option).map_err(error)? {
        (_, Some(rest)) => Err(error(format!("unrecognized arguments to with_sequence: {}", &*rest))),
        (options, None) => Ok(options),
    }
}

fn random_choice(call: &FunctionCall<'_>) -> Result {
    call.differs_each_run("a random choice")?;
    Ok(call.rest.choose(&mut rand::rng()).into_iter().collect())
}

fn random_string(call: &FunctionCall<'_>) -> Result {
    call.differs_each_run("a random text")?;
    let unwanted =
        if call.flag("ignore_similar_chars") { call.text_or("similar_chars", "il1LoO0") } else { String::new() };
    let special = call.text_or("override_special", PUNCTUATION);
    let kinds = [
        ("upper", "min_upper", UPPER),
        ("lower", "min_lower", LOWER),
        ("numbers", "min_numeric", DIGITS),
        ("special", "min_special", &special),
    ];
    let mut allowed = call.text_or("override_all", "");
    let mut text = String::new();
    if !call.flag("override_all") {
        for (wanted, least, characters) in kinds {
            let characters = characters.replace(|c| unwanted.contains(c), "");
            text += &random_text(&characters, call.size_or(least, 0)?)?;
            if call.flag_or(wanted, true) {
                allowed += &characters;
            }
        }
    }
    let missing = call.size_or("length", 8)?.saturating_sub(text.chars().count());
    text += &random_text(&allowed, missing)?;
    let mut characters: Vec<char> = text.chars().collect();
    characters.shuffle(&mut rand::rng());
    let text = String::from_iter(characters);
    Ok(vec![if call.flag("base64") { base64::engine::general_purpose::STANDARD.encode(text) } else { text }].into())
}
