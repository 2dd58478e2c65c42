//! Filters over numbers.

use rackwright_core::value::{Value, coerce};

use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::Pattern;
use crate::template::{Result, error};

const SIZE_PREFIXES: &str = "BKMGTPEZY";

pub static FILTERS: &[Function] = &[
    strict("int", "default base", int),
    strict("float", "default", |c| {
        Ok(coerce::to_float(&c.input)
            .map_or_else(|| c.named.get("default").cloned().unwrap_or(0.0.into()), Value::Float))
    }),
    strict("abs", "", |c| {
        Ok(c.input.as_int().map_or(c.input_number()?.abs().into(), |int| int.saturating_abs().into()))
    }),
    strict("round", "precision method", round),
    strict("log", "base", |c| {
        let number =
            Some(c.input_number()?).filter(|number| *number > 0.0).ok_or_else(|| error("math domain error"))?;
        Ok(match c.get("base").and_then(Value::as_float) {
            Some(10.0) => number.log10(),
            Some(base) => number.ln() / base.ln(),
            None => number.ln(),
        }
        .into())
    }),
    strict("pow", "y", |c| {
        Ok(c.input_number()?.powf(c.need("y")?.as_float().ok_or_else(|| error("the power must be a number"))?).into())
    }),
    strict("root", "base", |c| {
        Ok(c.input_number()?.powf(1.0 / c.get("base").and_then(Value::as_float).unwrap_or(2.0)).into())
    }),
    strict("filesizeformat", "binary", |c| {
        let size = coerce::to_float(&c.input).ok_or_else(|| c.expected("a number"))?;
        let (base, unit) = if c.flag("binary") { (1024.0_f64, "iB") } else { (1000.0, "B") };
        let power = (1..=8).rev().find(|power| size >= base.powi(*power)).unwrap_or(0);
        let prefix = &SIZE_PREFIXES[power as usize..][..1];
        Ok(match power {
            0 => format!("{} Byte{}", size as i64, if size == 1.0 { "" } else { "s" }),
            _ => format!("{:.1} {prefix}{unit}", size / base.powi(power)).replace("KB", "kB"),
        }
        .into())
    }),
    strict("human_readable", "isbits unit", |c| {
        let (size, unit) = (c.input_number()?, c.text_or("unit", "").to_uppercase());
        let fitting = || (1..=8).rev().find(|power| size >= 1024_f64.powi(*power as i32));
        let power = unit.chars().next().map_or_else(fitting, |prefix| SIZE_PREFIXES.find(prefix)).unwrap_or(0);
        let name = if c.flag("isbits") { "bits" } else { "Bytes" };
        let unit = if power == 0 { name.to_owned() } else { [&SIZE_PREFIXES[power..=power], &name[..1]].concat() };
        Ok(format!("{:.2} {unit}", size / 1024_f64.powi(power as i32)).into())
    }),
    strict("human_to_bytes", "default_unit isbits", human_to_bytes),
];

fn int(call: &FunctionCall<'_>) -> Result {
    let base = u32::try_from(call.int_or("base", 10)?)
        .ok()
        .filter(|base| (2..=36).contains(base))
        .ok_or_else(|| error("`base` must be 2 to 36"))?;
    let exact = call.input.as_str().map_or(call.input.as_int(), |text| {
        let prefix =
            [(2, "0b"), (8, "0o"), (16, "0x")].iter().find(|(own, _)| *own == base).map_or("_", |(_, prefix)| prefix);
        i128::from_str_radix(&text.trim().to_lowercase().replacen(prefix, "", 1).replace('_', ""), base).ok()
    });
    let truncated = || coerce::to_float(&call.input).filter(|float| float.is_finite()).map(|float| float as i128);
    Ok(exact.or_else(truncated).map_or_else(|| call.named.get("default").cloned().unwrap_or(0.into()), Value::Int))
}

fn round(call: &FunctionCall<'_>) -> Result {
    let (number, precision) = (call.input_number()?, call.int_or("precision", 0)?.clamp(-300, 300) as i32);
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
    let power = unit
        .chars()
        .next()
        .and_then(|prefix| SIZE_PREFIXES.find(prefix.to_ascii_uppercase()))
        .ok_or_else(unreadable)?;
    let (letter, word) = if call.flag("isbits") { ("b", "bit") } else { ("B", "byte") };
    if unit.len() > 1 && unit.get(1..) != Some(letter) && !unit.to_lowercase().contains(word) {
        return Err(unreadable());
    }
    Ok(Value::Int((found[1].parse::<f64>().map_err(error)? * 1024_f64.powi(power as i32)).round_ties_even() as i128))
}
