//! Filters over numbers.

use rackwright_core::value::{Value, coerce};

use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::Pattern;
use crate::template::{Result, error};

const SIZE_PREFIXES: &str = "BKMGTPEZY";

pub static FILTERS: &[Function] = &[
    strict("int", "default base", int),
    strict("float", "default", float),
    strict("abs", "", abs),
    strict("round", "precision method", round),
    strict("log", "base", log),
    strict("pow", "y", pow),
    strict("root", "base", root),
    strict("filesizeformat", "binary", filesizeformat),
    strict("human_readable", "isbits unit", human_readable),
    strict("human_to_bytes", "default_unit isbits", human_to_bytes),
];

fn float(call: &FunctionCall<'_>) -> Result {
    let default = || call.named.get("default").cloned().unwrap_or(0.0.into());
    Ok(coerce::to_float(&call.input).map_or_else(default, Value::Float))
}

fn abs(call: &FunctionCall<'_>) -> Result {
    match call.input.as_int() {
        Some(int) => Ok(int.saturating_abs().into()),
        None => Ok(call.input_number()?.abs().into()),
    }
}

fn log(call: &FunctionCall<'_>) -> Result {
    let number = call.input_number()?;
    if number <= 0.0 || number.is_nan() {
        return Err(error("math domain error"));
    }
    let logarithm = match call.get("base").and_then(Value::as_float) {
        Some(10.0) => number.log10(),
        Some(base) => number.ln() / base.ln(),
        None => number.ln(),
    };
    Ok(logarithm.into())
}

fn pow(call: &FunctionCall<'_>) -> Result {
    let number = call.input_number()?;
    let power = call.need("y")?.as_float().ok_or_else(|| error("the power must be a number"))?;
    Ok(number.powf(power).into())
}

fn root(call: &FunctionCall<'_>) -> Result {
    let base = call.get("base").and_then(Value::as_float).unwrap_or(2.0);
    Ok(call.input_number()?.powf(1.0 / base).into())
}

fn filesizeformat(call: &FunctionCall<'_>) -> Result {
    let size = coerce::to_float(&call.input).ok_or_else(|| call.expected("a number"))?;
    let (base, unit) = if call.flag("binary") { (1024.0, "iB") } else { (1000.0, "B") };
    let power = fitting_power(size, base);
    if power == 0 {
        return Ok(format!("{} Byte{}", size as i64, if size == 1.0 { "" } else { "s" }).into());
    }
    let prefix = &SIZE_PREFIXES[power..=power];
    Ok(format!("{:.1} {prefix}{unit}", size / base.powi(power as i32)).replace("KB", "kB").into())
}

fn human_readable(call: &FunctionCall<'_>) -> Result {
    let size = call.input_number()?;
    let power = match call.text_or("unit", "").to_uppercase().chars().next() {
        Some(prefix) => SIZE_PREFIXES.find(prefix).unwrap_or(0),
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
    let base = call.int_or("base", 10)?;
    if !(2..=36).contains(&base) {
        return Err(error("`base` must be 2 to 36"));
    }
    let exact = match call.input.as_str() {
        Some(text) => parse_int(text, base as u32),
        None => call.input.as_int(),
    };
    let truncated = || coerce::to_float(&call.input).filter(|float| float.is_finite()).map(|float| float as i128);
    let default = || call.named.get("default").cloned().unwrap_or(0.into());
    Ok(exact.or_else(truncated).map_or_else(default, Value::Int))
}

fn parse_int(text: &str, base: u32) -> Option<i128> {
    let prefix = match base {
        2 => "0b",
        8 => "0o",
        16 => "0x",
        _ => "",
    };
    let digits = text.trim().to_lowercase().replacen(prefix, "", 1).replace('_', "");
    i128::from_str_radix(&digits, base).ok()
}

fn round(call: &FunctionCall<'_>) -> Result {
    let number = call.input_number()?;
    let precision = call.int_or("precision", 0)?.clamp(-300, 300) as i32;
    let scale = 10_f64.powi(precision);
    let rounded = match call.text_or("method", "common").as_str() {
        "ceil" => return Ok(((number * scale).ceil() / scale).into()),
        "floor" => return Ok(((number * scale).floor() / scale).into()),
        "common" if precision >= 0 && call.input.as_int().is_some() => return Ok(call.input.clone()),
        // Formatting rounds the exact binary value, as Python does; scaling first would not.
        "common" if precision >= 0 => format!("{number:.*}", precision as usize).parse().map_err(error)?,
        "common" => (number / 10_f64.powi(-precision)).round_ties_even() * 10_f64.powi(-precision),
        _ => return Err(error("`method` must be common, ceil or floor")),
    };
    Ok(if call.input.as_int().is_some() { Value::Int(rounded as i128) } else { Value::Float(rounded) })
}

fn human_to_bytes(call: &FunctionCall<'_>) -> Result {
    let text = call.input_text();
    let unreadable = || error(format!("cannot read {text:?} as a size"));
    let found = Pattern::new(r"^([0-9]*\.?[0-9]+)\s*([A-Za-z]+)?\s*$")?.search(&text)?.ok_or_else(unreadable)?;
    let unit = found.get(2).map_or_else(|| call.text_or("default_unit", "B"), |unit| unit.as_str().to_owned());
    let prefix = unit.chars().next().ok_or_else(unreadable)?;
    let power = SIZE_PREFIXES.find(prefix.to_ascii_uppercase()).ok_or_else(unreadable)?;
    let (letter, word) = if call.flag("isbits") { ("b", "bit") } else { ("B", "byte") };
    if unit.len() > 1 && unit.get(1..) != Some(letter) && !unit.to_lowercase().contains(word) {
        return Err(unreadable());
    }
    let number: f64 = found[1].parse().map_err(error)?;
    let bytes = number * 1024_f64.powi(power as i32);
    Ok(Value::Int(bytes.round_ties_even() as i128))
}
