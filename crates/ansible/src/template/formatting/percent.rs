//! `'%05d' % 7`.

use num_bigint::BigInt;
use num_traits::FromPrimitive;
use rackwright_core::value::python::repr;
use rackwright_core::value::{BigInteger, Value};

use super::field::{Field, width_of};
use crate::template::budget::checked_size;
use crate::template::regex::{self, Pattern};
use crate::template::{Result, Templar, error};

const PLACE: &str =
    r"(?s)%(?:\((?P<key>[^)]*)\))?(?P<flags>[-+ #0]*)(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?[hlL]?(?P<kind>.?)";

/// A tuple holds several values; anything else is one. Only what is printed has to be defined.
pub fn printf(templar: &Templar<'_>, format: &str, given: &Value) -> Result {
    let is_tuple = given.sequence_kind().is_some_and(|kind| kind.is_tuple());
    let mut values = if is_tuple { given.listed() } else { vec![given.clone()] }.into_iter();
    let mut next = || templar.complete(&values.next().ok_or_else(|| error("not enough arguments for format string"))?);
    let mut out = String::new();
    let mut copied = 0;
    for place in Pattern::new(PLACE)?.find_all(format)? {
        let part = |name| place.name(name).map(|part| part.as_str());
        out += &format[copied..regex::span(&place).start];
        copied = regex::span(&place).end;
        if &place[0] == "%%" {
            out.push('%');
            continue;
        }
        let mut number = |digits| if digits == "*" { width_of(&next()?.to_string()) } else { width_of(digits) };
        let width = number(part("width").unwrap_or_default())?;
        let precision = part("precision").map(&mut number).transpose()?;
        let value = match part("key") {
            Some(key) => {
                let found = given.get(key).or(given.is_lacking().then_some(given));
                templar.complete(found.ok_or_else(|| error(format!("the format needs a dict with `{key}`")))?)?
            }
            None => next()?,
        };
        let kind = part("kind").and_then(|kind| kind.chars().next()).ok_or_else(|| error("incomplete format"))?;
        let field = Field { width, precision, ..flagged(part("flags").unwrap_or_default(), kind) };
        out += &converted(&value, kind, &field)?;
        checked_size(out.len() as i128)?;
    }
    // Python asks nothing of what it could look keys up in.
    let may_stay_unused = !is_tuple && (given.is_lacking() || matches!(given, Value::Map(_) | Value::List(_)));
    if values.next().is_some() && !may_stay_unused {
        return Err(error("not all arguments converted during string formatting"));
    }
    Ok((out + &format[copied..]).into())
}

fn flagged(flags: &str, kind: char) -> Field {
    let (fill, align) = match flags {
        _ if flags.contains('-') => (' ', '<'),
        _ if flags.contains('0') && !"src".contains(kind) => ('0', '='),
        _ => (' ', '>'),
    };
    let plus = ["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or_default();
    Field { fill: Some(fill), align: Some(align), plus, alternate: flags.contains('#'), ..Field::default() }
}

fn converted(value: &Value, kind: char, field: &Field) -> Result<String> {
    let unfit = || error(format!("%{kind} cannot format '{}'", value.type_name()));
    match kind {
        's' => Ok(field.text(&value.to_string())),
        'r' => Ok(field.text(&repr(value))),
        'c' => {
            let by_number = || char::from_u32(value.as_int()?.try_into().ok()?);
            let character = value.as_str().map_or_else(by_number, |text| text.parse().ok());
            Ok(field.text(&character.ok_or_else(unfit)?.to_string()))
        }
        'd' | 'i' | 'u' => {
            let number = BigInteger::of(value).or_else(|| BigInt::from_f64(value.as_float()?));
            Ok(field.integer(&number.ok_or_else(unfit)?, 'd'))
        }
        'o' | 'x' | 'X' => Ok(field.integer(&BigInteger::of(value).ok_or_else(unfit)?, kind)),
        'e' | 'E' | 'f' | 'F' | 'g' | 'G' => field.float(value.as_float().ok_or_else(unfit)?, Some(kind)),
        _ => Err(error(format!("unsupported format character '{kind}'"))),
    }
}
