//! A program that stays on a host for the run, and answers one message after the other.
//!
//! An answer is [`MARK`], its length in 16 hexadecimal digits, and its bytes. The program must end when its input does.

use parking_lot::Mutex;

use super::command::{Command, Output, after_marker};

const MARK: &str = "rackwright-answer:";
const LENGTH_DIGITS: usize = 16;

pub struct Resident {
    /// Those with the same key can stand in for each other.
    pub key: String,
    /// Its `stdin` comes before the first message.
    pub start: Command,
}

pub enum Reply {
    Answer(Vec<u8>),
    /// The program has ended instead. It `was_new` if it was started for this message.
    Ended {
        output: Output,
        was_new: bool,
    },
}

impl Reply {
    pub(super) fn of(output: Output, was_new: bool) -> Self {
        match answer_in(&output) {
            Some(answer) => Self::Answer(answer.to_vec()),
            None => Self::Ended { output, was_new },
        }
    }
}

pub(super) fn answer_in(output: &Output) -> Option<&[u8]> {
    let (digits, rest) = after_marker(&output.stdout, MARK)?.split_first_chunk::<LENGTH_DIGITS>()?;
    let length = usize::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
    rest.get(..length)
}

/// The programs that wait for a message, each with its key, the longest unused first.
pub(super) struct Idle<T>(Mutex<Vec<(String, T)>>);

impl<T> Default for Idle<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Idle<T> {
    pub fn take(&self, key: &str) -> Option<T> {
        let mut idle = self.0.lock();
        let at = idle.iter().rposition(|(own, _)| own == key)?;
        Some(idle.remove(at).1)
    }

    pub fn keep(&self, key: &str, program: T, most: usize) {
        let mut idle = self.0.lock();
        idle.push((key.to_owned(), program));
        if idle.len() > most {
            idle.remove(0);
        }
    }

    pub fn end_one(&self) {
        self.0.lock().pop();
    }
}
