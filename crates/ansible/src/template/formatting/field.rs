//! Lays out one value, once its format has been read.

use num_bigint::{BigInt, Sign};

use crate::template::{Result, error};

const WIDEST: usize = 9_999_999;
const MOST_DECIMALS: usize = 1000;

#[derive(Default)]
pub struct Field {
    pub fill: Option<char>,
    /// `<`, `>`, `^`, or `=` for filling after the sign.
    pub align: Option<char>,
    /// What a number that is not negative starts with.
    pub plus: &'static str,
    /// `#`.
    pub alternate: bool,
    pub width: usize,
    /// What stands between groups of digits.
    pub grouping: Option<char>,
    pub precision: Option<usize>,
}

pub fn width_of(digits: &str) -> Result<usize> {
    let width = if digits.is_empty() { Some(0) } else { digits.parse().ok() };
    width.filter(|width| *width <= WIDEST).ok_or_else(|| error("a width has more than seven digits, the limit"))
}

impl Field {
    pub fn text(&self, text: &str) -> String {
        let kept: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        self.padded("", &kept, '<')
    }

    /// `kind` is `d`, `b`, `o`, `x` or `X`.
    pub fn integer(&self, number: &BigInt, kind: char) -> String {
        let (base, prefix) = match kind {
            'b' => (2, "0b"),
            'o' => (8, "0o"),
            'x' | 'X' => (16, "0x"),
            _ => (10, ""),
        };
        let digits = number.magnitude().to_str_radix(base);
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        let lead = [self.sign(number.sign() == Sign::Minus), if self.alternate { prefix } else { "" }].concat();
        let digits = self.grouped(&digits, if base == 10 { 3 } else { 4 });
        self.padded(&in_case_of(kind, lead), &in_case_of(kind, digits), '>')
    }

    /// `kind` is `e`, `f`, `g`, their capitals, `%`, or none for the shortest form that still looks like a float.
    pub fn float(&self, number: f64, kind: Option<char>) -> Result<String> {
        let size = number.abs();
        let precision = self.precision.unwrap_or(6);
        if precision > MOST_DECIMALS {
            return Err(error(format!("the precision is more than {MOST_DECIMALS}, the limit")));
        }
        let text = match kind.map(|kind| kind.to_ascii_lowercase()) {
            Some('%') if size.is_nan() => "nan%".into(),
            Some('%') if size.is_infinite() => "inf%".into(),
            _ if !size.is_finite() => size.to_string().to_lowercase(),
            Some('e') => scientific(size, precision),
            Some('f') => format!("{size:.precision$}"),
            Some('%') => format!("{:.precision$}%", size * 100.0),
            Some(_) => general(size, precision.max(1), false),
            None if self.precision.is_some() => general(size, precision.max(1), true),
            None => rackwright_core::value::Value::Float(size).to_string(),
        };
        let (whole, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let text = in_case_of(kind.unwrap_or('g'), self.grouped(whole, 3) + rest);
        Ok(self.padded(self.sign(number.is_sign_negative() && !number.is_nan()), &text, '>'))
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        if is_negative { "-" } else { self.plus }
    }

    fn grouped(&self, digits: &str, size: usize) -> String {
        let Some(separator) = self.grouping else { return digits.into() };
        let groups: Vec<_> = digits.as_bytes().rchunks(size).rev().map(String::from_utf8_lossy).collect();
        groups.join(&separator.to_string())
    }

    fn padded(&self, lead: &str, text: &str, usual_align: char) -> String {
        let missing = self.width.saturating_sub(lead.len() + text.chars().count());
        let fill = |count| self.fill.unwrap_or(' ').to_string().repeat(count);
        match self.align.unwrap_or(usual_align) {
            '<' => [lead, text, &fill(missing)].concat(),
            '^' => [&fill(missing / 2), lead, text, &fill(missing - missing / 2)].concat(),
            '=' => [lead, &fill(missing), text].concat(),
            _ => [&fill(missing), lead, text].concat(),
        }
    }
}

fn in_case_of(kind: char, text: String) -> String {
    if kind.is_ascii_uppercase() { text.to_uppercase() } else { text }
}

fn mantissa_and_exponent(size: f64, decimals: usize) -> (String, i64) {
    let text = format!("{size:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.into(), exponent.parse().unwrap_or(0))
}

fn scientific(size: f64, decimals: usize) -> String {
    let (mantissa, exponent) = mantissa_and_exponent(size, decimals);
    format!("{mantissa}e{exponent:+03}")
}

/// With `digits` significant digits at most, and an exponent only where they would not reach the point.
fn general(size: f64, digits: usize, keeps_a_decimal: bool) -> String {
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let (mantissa, exponent) = mantissa_and_exponent(size, digits - 1);
    let decimals = digits as i64 - 1 - exponent;
    if exponent < -4 || decimals < i64::from(keeps_a_decimal) {
        return format!("{}e{exponent:+03}", trimmed(&mantissa));
    }
    let text = trimmed(&format!("{size:.*}", decimals as usize));
    if keeps_a_decimal && !text.contains('.') { text + ".0" } else { text }
}
