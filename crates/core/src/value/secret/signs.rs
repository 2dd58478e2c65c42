//! What gives a secret away: its name, or its place in a text.

use std::ops::Range;

use crate::value::{Map, Value};

/// Names that end so, with or without `_`, `-` and `.` between their words.
const ENDINGS: [&str; 28] = [
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "passcode",
    "secret",
    "token",
    "cookie",
    "cookiesstring",
    "connectsid",
    "sessionid",
    "authorization",
    "dbpass",
    "secretkey",
    "secretkeybase",
    "secretaccesskey",
    "apikey",
    "authkey",
    "privatekey",
    "encryptionkey",
    "signingkey",
    "masterkey",
    "licensekey",
    "presharedkey",
    "keydata",
    "dockerconfigjson",
    "snmpcommunity",
    "passwordhash",
];
/// These count only as a whole last word, as `bypass` is none.
const LAST_WORDS: [&str; 6] = ["pass", "pwd", "pw", "psk", "creds", "credentials"];

/// Whether a variable, key, header or setting of this name holds a secret, given that it holds `text`.
pub fn is_secret(name: &str, text: &str) -> bool {
    // As in `password_2`.
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let backwards = || name.bytes().rev().filter(|byte| !b"_-.".contains(byte)).map(|byte| byte.to_ascii_lowercase());
    let last = backwards().next();
    let ends_with =
        |ending: &str| ending.bytes().last() == last && backwards().take(ending.len()).eq(ending.bytes().rev());
    let is_a_path = text.starts_with('/') && (name == "PWD" || ends_with("creds") || ends_with("credentials"));
    ENDINGS.into_iter().any(ends_with)
        || (LAST_WORDS.into_iter().any(|word| ends_with(word) && is_last_word(name, word)) && !is_a_path)
        // A kubeconfig may also be named by its path, which is no secret.
        || (ends_with("kubeconfig") && (text.contains(['\n', '{']) || text.len() > 255))
        || (["templateparameters", "lastappliedconfiguration"].into_iter().any(ends_with) && is_json_with_secret(text))
        || (text.len() > 16 && text.contains("PRIVATE KEY-----"))
}

/// As in `db_pass`, `DB_PASS` or `dbPass`.
fn is_last_word(name: &str, word: &str) -> bool {
    let Some((head, tail)) = name.split_at_checked(name.len().saturating_sub(word.len())) else { return false };
    let starts_a_hump = head.ends_with(char::is_lowercase) && tail.starts_with(char::is_uppercase);
    tail.eq_ignore_ascii_case(word) && (starts_a_hump || !head.ends_with(char::is_alphanumeric))
}

/// Text that does not parse may be a secret with a typing mistake.
fn is_json_with_secret(text: &str) -> bool {
    text.trim_start().starts_with('{')
        && crate::value::json::parse(text).ok().is_none_or(|parsed| super::without_secrets(&parsed) != parsed)
}

/// The name under which a map holds its entry `key`. In `{name: DB_PASSWORD, value: ...}` that is not the key.
pub fn name_of_entry<'a>(map: &'a Map, key: &'a str) -> &'a str {
    if !key.eq_ignore_ascii_case("value") {
        return key;
    }
    ["name", "key", "Name", "Key"].into_iter().find_map(|label| map.get(label).and_then(Value::as_str)).unwrap_or(key)
}

/// Where `text` gives a secret away by itself.
pub fn spans_in(text: &str) -> Vec<Range<usize>> {
    let mut spans = [spans_in_urls(text), spans_in_assignments(text)].concat();
    // A template names its secret, and does not hold it.
    spans.retain(|span| !span.is_empty() && !text[span.clone()].starts_with("{{"));
    spans
}

/// As in `DB_PASSWORD=x` or `host=a;password=x`.
fn spans_in_assignments(text: &str) -> Vec<Range<usize>> {
    // A shorter value is more likely a switch, such as `token=false`.
    const SHORTEST: usize = 6;
    let mut spans = Vec::new();
    for (at, _) in text.match_indices('=') {
        let name = text[..at].rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
        if !is_secret(name, "") {
            continue;
        }
        let value =
            text[at + 1..].split(|c: char| c.is_whitespace() || "\"';&,\\".contains(c)).next().unwrap_or_default();
        if value.len() >= SHORTEST && !value.starts_with(['$', '/', '=', '(']) && !value.contains(['(', '{']) {
            spans.push(at + 1..at + 1 + value.len());
        }
    }
    spans
}

/// A URL's password, and each parameter with a secret's name.
fn spans_in_urls(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for (at, separator) in text.match_indices("://") {
        let start = at + separator.len();
        let url = text[start..].split(|c: char| c.is_whitespace() || "\"'<>\\".contains(c)).next().unwrap_or_default();
        let authority = url.split(['/', '?', '#']).next().unwrap_or_default();
        // An image's `@sha256:` follows its name, not a login.
        if let Some((login, _)) = authority.rsplit_once('@').filter(|(_, host)| !host.starts_with("sha256:"))
            && let Some((user, _)) = login.split_once(':')
        {
            spans.push(start + user.len() + 1..start + login.len());
        }
        let Some((path, query)) = url.split_once('?') else { continue };
        let mut position = start + path.len() + 1;
        for parameter in query.split(['&', '#']) {
            if let Some((name, value)) = parameter.split_once('=')
                && is_secret(name, value)
            {
                spans.push(position + name.len() + 1..position + parameter.len());
            }
            position += parameter.len() + 1;
        }
    }
    spans
}
