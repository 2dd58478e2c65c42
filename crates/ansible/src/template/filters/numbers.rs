//! Filters over numbers.

use num_bigint::BigInt;
use num_traits::{Euclid, FromPrimitive, Signed};
use rackwright_core::value::{BigInteger, Value};

use crate::template::function::{Function, FunctionCall, shallow, strict};
use crate::template::regex::Pattern;
use crate::template::{Result, error, operators};

const SIZE_PREFIXES: &str = "BKMGTPEZY";
const SIZE_WORDS: [&str; 9] = ["", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta"];

pub static FILTERS: &[Function] = &[
    shallow("int", "default base", int),
    shallow("float", "default", float),
    strict("abs", "", abs),
    strict("round", "precision method", round),
    strict("log", "base", log),
    strict("pow", "y", pow),
    strict("root", "base", root),
    strict("filesizeformat", "binary", filesizeformat),
    strict("human_readable", "isbits unit", human_readable),
    strict("human_to_bytes", "default_unit isbits", human_to_bytes),
];

/// Python's `float()`.
fn to_float(value: &Value) -> Option<f64> {
    match value.as_str() {
        Some(text) => without_underscores(text.trim(), 10)?.parse().ok(),
        None => value.as_float(),
    }
}

/// An underscore may stand between two digits.
fn without_underscores(text: &str, base: u32) -> Option<String> {
    let is_digit = |c: char| c.is_digit(base);
    let parts: Vec<_> = text.split('_').collect();
    parts.windows(2).all(|pair| pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit)).then(|| parts.concat())
}

fn float(call: &FunctionCall<'_>) -> Result {
    let default = || call.named.get("default").cloned().unwrap_or(0.0.into());
    Ok(to_float(&call.input).map_or_else(default, Value::Float))
}

fn abs(call: &FunctionCall<'_>) -> Result {
    match BigInteger::of(&call.input) {
        Some(int) => Ok(BigInteger::value(int.abs())),
        None => Ok(call.input_number()?.abs().into()),
    }
}

fn number(value: &Value) -> Result<f64> {
    value.as_float().ok_or_else(|| error(format!("can only be used on numbers, not '{}'", value.type_name())))
}

fn log(call: &FunctionCall<'_>) -> Result {
    let own = number(&call.input)?;
    let base = call.named.get("base").map(number).transpose()?;
    if own <= 0.0 || base.is_some_and(|base| base <= 0.0 || base == 1.0) {
        return Err(error("math domain error"));
    }
    let logarithm = match base {
        Some(10.0) => own.log10(),
        Some(base) => own.ln() / base.ln(),
        None => own.ln(),
    };
    Ok(logarithm.into())
}

fn pow(call: &FunctionCall<'_>) -> Result {
    operators::power(number(&call.input)?, number(call.need("y")?)?).map(Value::Float)
}

fn root(call: &FunctionCall<'_>) -> Result {
    let own = number(&call.input)?;
    match call.named.get("base").map_or(Ok(2.0), number)? {
        0.0 => Err(error("division by zero")),
        2.0 if own >= 0.0 => Ok(own.sqrt().into()),
        base => operators::power(own, 1.0 / base).map(Value::Float),
    }
}

fn filesizeformat(call: &FunctionCall<'_>) -> Result {
    let size = to_float(&call.input).ok_or_else(|| call.expected("a number"))?;
    let (base, unit) = if call.flag("binary") { (1024.0, "iB") } else { (1000.0, "B") };
    let power = fitting_power(size, base);
    if power == 0 {
        return Ok(format!("{} Byte{}", size as i64, if size == 1.0 { "" } else { "s" }).into());
    }
    let prefix = &SIZE_PREFIXES[power..=power];
    // Scaled up first, as in Jinja, since that decides the last digit.
    let next_unit = (base as u128).pow(power as u32 + 1) as f64;
    Ok(format!("{:.1} {prefix}{unit}", base * size / next_unit).replace("KB", "kB").into())
}

fn human_readable(call: &FunctionCall<'_>) -> Result {
    let size = call.input.as_float().ok_or_else(|| error(format!("failed on bad input {:?}", call.input)))?;
    let power = match call.get("unit").map(|unit| unit.to_string().to_uppercase()) {
        Some(prefix) => SIZE_PREFIXES.find(&prefix).filter(|_| prefix.len() == 1).unwrap_or(0),
        None => fitting_power(size, 1024.0),
    };
    let name = if call.flag("isbits") { "bits" } else { "Bytes" };
    let unit = if power == 0 { name.to_owned() } else { [&SIZE_PREFIXES[power..=power], &name[..1]].concat() };
    Ok(format!("{:.2} {unit}", size / 1024_f64.powi(power as i32)).into())
}

/// The index of the largest prefix that `size` reaches.
fn fitting_power(size: f64, base: f64) -> usize {
    (1..SIZE_PREFIXES.len()).rev().find(|power| size >= base.powi(*power as i32)).unwrap_or(0)
}

fn int(call: &FunctionCall<'_>) -> Result {
    let base = call.named.get("base").map_or(Some(10), Value::as_int).and_then(|base| base.try_into().ok());
    let exact = match call.input.as_str() {
        Some(text) => base.and_then(|base| parse_int(text, base)),
        None => BigInteger::of(&call.input).map(BigInteger::value),
    };
    let truncated = || BigInt::from_f64(to_float(&call.input)?).map(BigInteger::value);
    let default = || call.named.get("default").cloned().unwrap_or(0.into());
    Ok(exact.or_else(truncated).unwrap_or_else(default))
}

/// In base 0, the prefix tells the base.
fn parse_int(text: &str, base: u32) -> Option<Value> {
    let text = text.trim().to_lowercase();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let sign = &text[..text.len() - unsigned.len()];
    let prefixed = [("0b", 2), ("0o", 8), ("0x", 16)].into_iter().find_map(|(prefix, own)| {
        let digits = unsigned.strip_prefix(prefix).filter(|_| base == 0 || base == own)?;
        Some((digits.strip_prefix('_').unwrap_or(digits), own))
    });
    let (digits, base) = prefixed.unwrap_or((unsigned, if base == 0 { 10 } else { base }));
    if !(2..=36).contains(&base) || !digits.starts_with(|c: char| c.is_digit(base)) {
        return None;
    }
    BigInteger::parse(&[sign, &without_underscores(digits, base)?].concat(), base)
}

fn round(call: &FunctionCall<'_>) -> Result {
    let number = call.input_number()?;
    let precision = call.integer_or("precision", 0)?.clamp(-300, 300) as i32;
    let scale = 10_f64.powf(precision.into());
    let rounded = match call.text_or("method", "common").as_str() {
        "ceil" | "floor" if precision >= 0 && call.input.as_int().is_some() => number,
        "ceil" => return Ok(((number * scale).ceil() / scale + 0.0).into()),
        "floor" => return Ok(((number * scale).floor() / scale + 0.0).into()),
        "common" if let Some(int) = BigInteger::of(&call.input) => return Ok(round_integer(&int, precision)),
        // Formatting rounds the exact binary value, as Python does; scaling first would not.
        "common" if precision >= 0 => format!("{number:.*}", precision as usize).parse().map_err(error)?,
        "common" => (number / 10_f64.powi(-precision)).round_ties_even() * 10_f64.powi(-precision),
        _ => return Err(error("`method` must be common, ceil or floor")),
    };
    Ok(Value::Float(rounded))
}

/// Exactly, with a tie going to the even multiple.
fn round_integer(int: &BigInt, precision: i32) -> Value {
    let unit = BigInt::from(10).pow(precision.min(0).unsigned_abs());
    let (below, rest) = int.div_rem_euclid(&unit);
    let missing = &unit - &rest;
    let is_odd = below.bit(0);
    let goes_up = rest > missing || (rest == missing && is_odd);
    BigInteger::value((below + u8::from(goes_up)) * unit)
}

fn human_to_bytes(call: &FunctionCall<'_>) -> Result {
    bytes_in(&call.input_text(), &call.text_or("default_unit", "B"), call.flag("isbits"))
}

/// Reads a size such as `1.5 GB`.
pub fn bytes_in(text: &str, default_unit: &str, is_in_bits: bool) -> Result {
    let unreadable = || error(format!("cannot read {text:?} as a size"));
    let found = Pattern::new(r"^([0-9]*\.?[0-9]+)\s*([A-Za-z]+)?\s*$")?.search(text)?.ok_or_else(unreadable)?;
    let unit = found.get(2).map_or(default_unit, |unit| unit.as_str());
    let prefix = unit.chars().next().ok_or_else(unreadable)?;
    let power = SIZE_PREFIXES.find(prefix.to_ascii_uppercase()).ok_or_else(unreadable)?;
    let (letter, word) = if is_in_bits { ("b", "bit") } else { ("B", "byte") };
    let symbol = [&SIZE_PREFIXES[power..=power], letter].concat();
    let is_spelt_out = unit.to_lowercase() == [SIZE_WORDS[power], word].concat();
    if unit.len() > 1 && !is_spelt_out && (power == 0 || unit != symbol) {
        return Err(unreadable());
    }
    let number: f64 = found[1].parse().map_err(error)?;
    let bytes = number * 1024_f64.powi(power as i32);
    Ok(Value::Int(bytes.round_ties_even() as i128))
}
