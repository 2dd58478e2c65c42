//! The argument `mode`, octal or symbolic.

use rackwright_core::value::Value;

use super::entry::{Entry, Kind};
use crate::modules::Result;

const ALL_BITS: u32 = 0o7777;
pub const USUAL_UMASK: u32 = 0o022;

/// A number is taken as it is, as in Ansible, so an unquoted `644` is not `0644`.
pub fn parse_mode(mode: &Value, entry: &Entry) -> Result<u32> {
    parse_mode_under(USUAL_UMASK, mode, entry)
}

pub fn parse_mode_under(umask: u32, mode: &Value, entry: &Entry) -> Result<u32> {
    let text = mode.to_string();
    if text.is_empty() {
        return Ok(entry.mode());
    }
    let number = match mode.as_int() {
        Some(int) => int.try_into().ok(),
        None => u32::from_str_radix(text.trim_start_matches("0o"), 8).ok(),
    };
    let is_directory = entry.kind == Kind::Directory;
    let apply = |mode, clause| apply_clause(mode, clause, is_directory, umask);
    let symbolic = || text.split(',').try_fold(entry.mode(), apply);
    match number.or_else(symbolic) {
        Some(bits) if bits <= ALL_BITS => Ok(bits),
        _ => Err(format!("mode must be in octal or symbolic form, not {mode:?}").into()),
    }
}

/// One part of a symbolic mode, such as `go-w` or `u=rwX`.
fn apply_clause(mut mode: u32, clause: &str, is_directory: bool, umask: u32) -> Option<u32> {
    const OPERATORS: [char; 3] = ['+', '-', '='];
    let (who, mut rest) = clause.split_at(clause.find(OPERATORS)?);
    // Where nobody is named, the umask limits what is set, but `=` clears every bit.
    let mask = if who.is_empty() { ALL_BITS & !umask } else { bits_of_users(who)? };
    let cleared = if who.is_empty() { ALL_BITS } else { mask };
    while let Some(operator) = rest.chars().next() {
        let tail = &rest[1..];
        let (letters, next) = tail.split_at(tail.find(OPERATORS).unwrap_or(tail.len()));
        let bits = bits_of_rights(letters, mode, is_directory)? & mask;
        mode = match operator {
            '+' => mode | bits,
            '-' => mode & !bits,
            _ => (mode & !cleared) | bits,
        };
        rest = next;
    }
    Some(mode)
}

fn bits_of_users(letters: &str) -> Option<u32> {
    let mut bits = 0;
    for letter in letters.chars() {
        bits |= match letter {
            'u' => 0o4700,
            'g' => 0o2070,
            'o' => 0o1007,
            'a' => ALL_BITS,
            _ => return None,
        };
    }
    Some(bits)
}

/// For all users. `u`, `g` and `o` stand for the rights that those have in `mode`.
fn bits_of_rights(letters: &str, mode: u32, is_directory: bool) -> Option<u32> {
    let rights_at = |shift: u32| ((mode >> shift) & 0o7) * 0o111;
    let mut bits = 0;
    for letter in letters.chars() {
        bits |= match letter {
            'r' => 0o444,
            'w' => 0o222,
            'x' => 0o111,
            'X' if is_directory || mode & 0o111 != 0 => 0o111,
            'X' => 0,
            's' => 0o6000,
            't' => 0o1000,
            'u' => rights_at(6),
            'g' => rights_at(3),
            'o' => rights_at(0),
            _ => return None,
        };
    }
    Some(bits)
}
