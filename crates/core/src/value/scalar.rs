//! What YAML 1.1 makes of a scalar without quotes.

use std::sync::LazyLock;

use fancy_regex::Regex;

use super::{BigInteger, Value};

static INTEGER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$").expect("a fixed pattern")
});
static FLOAT: LazyLock<Regex> = LazyLock::new(|| {
    let decimal = r"([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?";
    let base_60 = r"[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*";
    Regex::new(&format!("^({decimal}|{base_60})$")).expect("a fixed pattern")
});

/// What a plain scalar means when it is not text.
pub fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Some(false.into()),
        ".nan" | ".NaN" | ".NAN" => Some(f64::NAN.into()),
        _ => number(text),
    }
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    if [".inf", ".Inf", ".INF"].contains(&unsigned) {
        return Some((f64::INFINITY * f64::from(sign)).into());
    }
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let digits = unsigned.replace('_', "");
    if INTEGER.is_match(unsigned).ok()? {
        Some(BigInteger::value(BigInteger::of(&integer(&digits)?)? * sign))
    } else if FLOAT.is_match(text).ok()? {
        Some((float(&digits)? * f64::from(sign)).into())
    } else {
        None
    }
}

/// Colons part the digits of base 60, as in `1:30`.
fn integer(digits: &str) -> Option<Value> {
    let add_digit = |sum: i128, digit: &str| sum.checked_mul(60)?.checked_add(digit.parse().ok()?);
    match digits.as_bytes() {
        [b'0', b'b', ..] => BigInteger::parse(&digits[2..], 2),
        [b'0', b'x', ..] => BigInteger::parse(&digits[2..], 16),
        [b'0', ..] => BigInteger::parse(digits, 8),
        _ if digits.contains(':') => digits.split(':').try_fold(0, add_digit).map(Value::Int),
        _ => BigInteger::parse(digits, 10),
    }
}

fn float(digits: &str) -> Option<f64> {
    digits.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))
}
