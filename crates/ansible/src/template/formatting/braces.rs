//! `'{:05d}'.format(7)`.

use rackwright_core::value::python::repr;
use rackwright_core::value::{BigInteger, Gap, Map, Value};

use super::field::{Field, width_of};
use crate::template::budget::checked_size;
use crate::template::regex::{self, Pattern};
use crate::template::{Result, Templar, dates, error};

/// A doubled brace, a place, or a stray brace. The layout may have places of its own.
const PLACE: &str = concat!(
    r"\{\{|\}\}|\{(?P<name>[^{}!:.\[]*)(?P<path>(?:\.\w+|\[[^\]]+\])*)",
    r"(?:!(?P<conversion>[rs]))?(?::(?P<layout>(?:[^{}]|\{[^{}]*\})*))?\}|[{}]",
);
const LAYOUT: &str = concat!(
    r"(?s)^(?:(?P<fill>.)?(?P<align>[<>^=]))?(?P<sign>[-+ ])?(?P<alternate>#)?(?P<zero>0)?(?P<width>\d*)",
    r"(?P<grouping>[,_])?(?:\.(?P<precision>\d+))?(?P<kind>[a-zA-Z%])?\Z",
);

pub fn str_format(templar: &Templar<'_>, format: &str, positional: &[Value], named: &Map) -> Result {
    Formatter { templar, positional, named, next: 0 }.fill(format).map(Value::from)
}

struct Formatter<'a> {
    templar: &'a Templar<'a>,
    positional: &'a [Value],
    named: &'a Map,
    /// The argument that the next `{}` takes.
    next: usize,
}

impl Formatter<'_> {
    fn fill(&mut self, format: &str) -> Result<String> {
        let mut out = String::new();
        let mut copied = 0;
        for place in Pattern::new(PLACE)?.find_all(format)? {
            let part = |name| place.name(name).map(|part| part.as_str());
            out += &format[copied..regex::span(&place).start];
            copied = regex::span(&place).end;
            match (&place[0], part("name")) {
                ("{{" | "}}", _) => out += &place[0][1..],
                (stray, None) => return Err(error(format!("a single '{stray}' in the format"))),
                (_, Some(name)) => {
                    let value = self.argument(name, part("path").unwrap_or_default())?;
                    let value = match part("conversion") {
                        Some("r") => repr(&value).into(),
                        Some(_) => value.to_string().into(),
                        None => value,
                    };
                    out += &laid_out(&value, &self.fill(part("layout").unwrap_or_default())?)?;
                }
            }
            checked_size(out.len() as i128)?;
        }
        Ok(out + &format[copied..])
    }

    fn argument(&mut self, name: &str, path: &str) -> Result {
        let found = if name.is_empty() {
            self.next += 1;
            self.positional.get(self.next - 1)
        } else {
            name.parse::<usize>().map_or_else(|_| self.named.get(name), |index| self.positional.get(index))
        };
        let mut value = found.cloned().ok_or_else(|| error(format!("there is no argument for {{{name}}}")))?;
        for step in path.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
            let inner = self.templar.path(&value, &step.into());
            // Python itself follows the path, so what is missing is an error, which no `default` catches.
            if let (None, Some(Gap::Undefined(why))) = (value.as_gap(), inner.as_gap()) {
                return Err(error(why));
            }
            value = inner;
        }
        self.templar.complete(&value)
    }
}

fn laid_out(value: &Value, layout: &str) -> Result<String> {
    if layout.is_empty() {
        return Ok(value.to_string());
    }
    if let Some(moment) = value.as_object() {
        return Ok(dates::format_moment(moment, layout)?.to_string());
    }
    let unfit = || error(format!("the format `{layout}` does not fit '{}'", value.type_name()));
    let found = Pattern::new(LAYOUT)?.search(layout)?.ok_or_else(unfit)?;
    let part = |name| found.name(name).map(|part| part.as_str());
    let letter = |name| part(name)?.chars().next();
    let zero = letter("zero");
    let field = Field {
        fill: letter("fill").or(zero),
        align: letter("align").or((zero.is_some() && value.as_str().is_none()).then_some('=')),
        plus: ["+", " "].into_iter().find(|sign| part("sign") == Some(sign)).unwrap_or_default(),
        alternate: part("alternate").is_some(),
        width: width_of(part("width").unwrap_or_default())?,
        grouping: letter("grouping"),
        precision: part("precision").map(width_of).transpose()?,
    };
    let is_for_numbers =
        part("sign").is_some() || field.alternate || field.grouping.is_some() || field.align == Some('=');
    match (value, BigInteger::of(value), letter("kind")) {
        (Value::Text(text), _, None | Some('s')) if !is_for_numbers => Ok(field.text(text)),
        (_, Some(integer), kind @ (None | Some('d' | 'n' | 'b' | 'o' | 'x' | 'X'))) if field.precision.is_none() => {
            Ok(field.integer(&integer, kind.unwrap_or('d')))
        }
        (Value::Float(float), _, None) => field.float(*float, None),
        (_, _, kind @ Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%')) => {
            field.float(value.as_float().ok_or_else(unfit)?, kind)
        }
        _ => Err(unfit()),
    }
}
