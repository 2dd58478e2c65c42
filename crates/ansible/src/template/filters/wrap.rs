//! The filter `wordwrap`, which breaks lines where Python's `textwrap` does.

use std::collections::VecDeque;

use rackwright_core::value::python::split_lines;

use crate::template::function::FunctionCall;
use crate::template::{Result, error};

type Chunk<'a> = &'a [char];

struct Wrapper {
    width: usize,
    breaks_long_words: bool,
    breaks_on_hyphens: bool,
}

pub fn wordwrap(call: &FunctionCall<'_>) -> Result {
    let wrapper = Wrapper {
        width: call.size_or("width", 79)?,
        breaks_long_words: call.flag_or("break_long_words", true),
        breaks_on_hyphens: call.flag_or("break_on_hyphens", true),
    };
    let paragraphs = split_lines(call.input_str()?, false);
    if wrapper.width == 0 && !paragraphs.is_empty() {
        return Err(error("the width must be more than 0"));
    }
    let between = call.text_or("wrapstring", "\n");
    let wrapped: Vec<_> = paragraphs.into_iter().map(|paragraph| wrapper.lines(paragraph).join(&between)).collect();
    Ok(wrapped.join(&between).into())
}

fn is_blank(chunk: Chunk<'_>) -> bool {
    chunk.iter().all(|c| c.is_whitespace())
}

impl Wrapper {
    fn lines(&self, paragraph: &str) -> Vec<String> {
        let text: Vec<char> = paragraph.chars().collect();
        let mut chunks = self.chunks(&text);
        let mut lines = Vec::new();
        while let Some(first) = chunks.front() {
            if !lines.is_empty() && is_blank(first) {
                chunks.pop_front();
            }
            let mut line = self.next_line(&mut chunks);
            line.pop_if(|last| is_blank(last));
            if !line.is_empty() {
                lines.push(line.concat().into_iter().collect());
            }
        }
        lines
    }

    fn next_line<'a>(&self, chunks: &mut VecDeque<Chunk<'a>>) -> Vec<Chunk<'a>> {
        let mut line = Vec::new();
        let mut room = self.width;
        while let Some(chunk) = chunks.pop_front_if(|chunk| chunk.len() <= room) {
            room -= chunk.len();
            line.push(chunk);
        }
        match chunks.front_mut().filter(|chunk| chunk.len() > self.width) {
            Some(long) if self.breaks_long_words => {
                let hyphen = long[..room].iter().rposition(|c| *c == '-' && self.breaks_on_hyphens);
                let hyphen = hyphen.filter(|at| long[..*at].iter().any(|c| *c != '-'));
                let (head, tail) = long.split_at(hyphen.map_or(room, |at| at + 1));
                line.push(head);
                *long = tail;
            }
            Some(_) if line.is_empty() => line.extend(chunks.pop_front()),
            _ => {}
        }
        line
    }

    /// The words, parts of words and runs of spaces that a line may end after.
    fn chunks<'a>(&self, text: &'a [char]) -> VecDeque<Chunk<'a>> {
        let is_space = |at: usize| text[at].is_ascii_whitespace();
        let is_break = |at: &usize| {
            is_space(at - 1) != is_space(*at) || (self.breaks_on_hyphens && is_at_a_hyphen(&text[..*at], &text[*at..]))
        };
        let mut start = 0;
        let ends = (1..text.len()).filter(is_break).chain((!text.is_empty()).then_some(text.len()));
        ends.map(|end| &text[std::mem::replace(&mut start, end)..end]).collect()
    }
}

/// After the hyphen of `well-known`, or on either side of the dash in `this--that`.
fn is_at_a_hyphen(before: &[char], after: &[char]) -> bool {
    let is_word = |c: &char| c.is_alphanumeric() || *c == '_';
    let is_letter = |c: &char| is_word(c) && !c.is_numeric();
    let ends_a_part = matches!(before, [.., a, b, '-'] | [.., a, '-', b, '-'] if is_letter(a) && is_letter(b));
    let starts_a_part = matches!(after, [a, b, ..] | [a, '-', b, ..] if is_letter(a) && is_letter(b));
    let dashes_before = before.iter().rev().take_while(|c| **c == '-').count();
    let dashes_after = after.iter().take_while(|c| **c == '-').count();
    let follows_a_word = before.iter().rev().nth(dashes_before).is_some_and(|c| is_word(c) || "!\"'&.,?".contains(*c));
    let is_beside_a_dash = matches!((dashes_before, dashes_after), (0, 2..) | (2.., 0));
    (ends_a_part && starts_a_part)
        || (is_beside_a_dash && follows_a_word && after.get(dashes_after).is_some_and(is_word))
}
