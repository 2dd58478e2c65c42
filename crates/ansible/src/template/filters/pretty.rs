//! The filter `pprint`. Under ansible-core 2.19, it lays out only text and tuples over several lines.

use rackwright_core::value::python::{repr, split_lines};
use rackwright_core::value::{Sequence, Value};

use crate::template::Result;
use crate::template::function::FunctionCall;
use crate::template::regex::Pattern;

const WIDTH: usize = 80;

/// The columns that are taken around a value.
#[derive(Clone, Copy)]
struct Margins {
    /// On each of its lines.
    before: usize,
    /// On its last line.
    after: usize,
}

impl Margins {
    fn fit(self, value: &Value) -> bool {
        self.before + repr(value).chars().count() + self.after <= WIDTH
    }

    fn line_break(self) -> String {
        format!("\n{}", " ".repeat(self.before))
    }
}

pub fn pprint(call: &FunctionCall<'_>) -> Result {
    let none = Margins { before: 0, after: 0 };
    let Some(text) = call.input.as_str().filter(|_| !none.fit(&call.input)) else {
        return Ok(laid_out(&call.input, none)?.into());
    };
    // Text that stands alone gets brackets around its pieces.
    let inside = Margins { before: 1, after: 1 };
    let pieces = pieces_of(text, inside)?;
    let joined = pieces.join(&inside.line_break());
    Ok(if pieces.len() == 1 { joined } else { format!("({joined})") }.into())
}

fn laid_out(value: &Value, margins: Margins) -> Result<String> {
    match value {
        _ if margins.fit(value) => Ok(repr(value)),
        Value::Text(text) if !text.is_empty() => Ok(pieces_of(text, margins)?.join(&margins.line_break())),
        Value::List(items) if items.kind() == Sequence::Tuple => tuple(items, margins),
        _ => Ok(repr(value)),
    }
}

fn tuple(items: &[Value], margins: Margins) -> Result<String> {
    let closing = if items.len() == 1 { ",)" } else { ")" };
    let before_comma = Margins { before: margins.before + 1, after: 1 };
    let before_closing = Margins { after: margins.after + closing.len(), ..before_comma };
    let mut lines = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let is_last = index + 1 == items.len();
        lines.push(laid_out(item, if is_last { before_closing } else { before_comma })?);
    }
    let separator = format!(",{}", before_comma.line_break());
    Ok(format!("({}{closing}", lines.join(&separator)))
}

/// Quoted, and cut at line ends and between words.
fn pieces_of(text: &str, margins: Margins) -> Result<Vec<String>> {
    let mut pieces = Vec::new();
    let mut left = text.len();
    for line in split_lines(text, true) {
        let mut piece = String::new();
        for word in Pattern::new(r"\S+\s*|\s+")?.find_all(line)? {
            left -= word[0].len();
            let room = if left == 0 { margins } else { Margins { after: 0, ..margins } };
            let longer = [piece.as_str(), &word[0]].concat();
            if !piece.is_empty() && !room.fit(&longer.into()) {
                pieces.push(repr(&std::mem::take(&mut piece).into()));
            }
            piece += &word[0];
        }
        pieces.push(repr(&piece.into()));
    }
    Ok(pieces)
}
