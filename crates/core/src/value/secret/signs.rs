//! What gives a secret away: its name, the shape around it, or its place in a text. Nothing here depends on the run.

use std::ops::Range;
use std::sync::LazyLock;

use crate::value::text::Text;
use crate::value::{Map, Sequence, Value, json};

pub const HIDDEN: &str = "********";

/// Shorter secrets are hidden as values only: replacing them inside other text would garble it.
pub const SHORTEST_REMEMBERED: usize = crate::known_secrets::SHORTEST;
/// For text that is secret only by where it comes from, and may be a word such as `admin`.
pub const SHORTEST_REMEMBERED_TEXT: usize = 8;
/// The parts of a parsed secret include words such as `cluster`, so the bar is higher for them.
pub const SHORTEST_REMEMBERED_PART: usize = 16;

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
/// Names that end so hold JSON as text, which is secret if anything in it is.
const JSON_HOLDERS: [&str; 2] = ["templateparameters", "lastappliedconfiguration"];
/// The keys that name the `value` beside them.
const LABELS: [&str; 4] = ["name", "key", "Name", "Key"];
const KUBECONFIG: &str = "kubeconfig";
const PRIVATE_KEY: &str = "PRIVATE KEY-----";

/// Whether a variable, key, header or setting of this name holds a secret, given that it holds `text`.
pub fn is_secret(name: &str, text: &str) -> bool {
    (may_be_a_secrets_name(name) && is_a_secrets_name(name, text)) || (text.len() > 16 && text.contains(PRIVATE_KEY))
}

/// Every key of every value comes here, and most are ruled out by their last two letters.
fn may_be_a_secrets_name(name: &str) -> bool {
    let mut letters = name.bytes().rev().filter(u8::is_ascii_alphabetic);
    let (Some(last), Some(before)) = (letters.next(), letters.next()) else { return false };
    LAST_TWO_LETTERS[place_in_alphabet(last)][place_in_alphabet(before)]
}

const fn place_in_alphabet(letter: u8) -> usize {
    (letter.to_ascii_lowercase() - b'a') as usize
}

/// By the last letter and then the one before it: whether one of the lists above has a word that ends so.
static LAST_TWO_LETTERS: LazyLock<[[bool; 26]; 26]> = LazyLock::new(|| {
    let mut table = [[false; 26]; 26];
    for word in ENDINGS.iter().chain(&LAST_WORDS).chain(&JSON_HOLDERS).chain([&KUBECONFIG]) {
        if let [.., before, last] = word.as_bytes() {
            table[place_in_alphabet(*last)][place_in_alphabet(*before)] = true;
        }
    }
    table
});

fn is_a_secrets_name(name: &str, text: &str) -> bool {
    // As in `password_2`.
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let backwards = || name.bytes().rev().filter(|byte| !b"_-.".contains(byte)).map(|byte| byte.to_ascii_lowercase());
    let last = backwards().next();
    let ends_with =
        |ending: &str| ending.bytes().last() == last && backwards().take(ending.len()).eq(ending.bytes().rev());
    if ENDINGS.into_iter().any(ends_with) {
        return true;
    }
    let is_a_path = text.starts_with('/') && (name == "PWD" || ends_with("creds") || ends_with("credentials"));
    if !is_a_path && LAST_WORDS.into_iter().any(|word| ends_with(word) && is_last_word(name, word)) {
        return true;
    }
    // A kubeconfig may also be named by its path, which is no secret.
    if ends_with(KUBECONFIG) && (text.contains(['\n', '{']) || text.len() > 255) {
        return true;
    }
    JSON_HOLDERS.into_iter().any(ends_with) && is_json_with_secret(text)
}

/// As in `db_pass`, `DB_PASS` or `dbPass`.
fn is_last_word(name: &str, word: &str) -> bool {
    let Some((head, tail)) = name.split_at_checked(name.len().saturating_sub(word.len())) else { return false };
    let starts_a_hump = head.ends_with(char::is_lowercase) && tail.starts_with(char::is_uppercase);
    tail.eq_ignore_ascii_case(word) && (starts_a_hump || !head.ends_with(char::is_alphanumeric))
}

/// Text that does not parse may be a secret with a typing mistake.
fn is_json_with_secret(text: &str) -> bool {
    text.trim_start().starts_with('{') && json::parse(text).ok().is_none_or(|parsed| without_secrets(&parsed) != parsed)
}

/// The name under which a map holds its entry `key`. In `{name: DB_PASSWORD, value: ...}` that is not the key.
pub fn name_of_entry<'a>(map: &'a Map, key: &'a str) -> &'a str {
    if !key.eq_ignore_ascii_case("value") {
        return key;
    }
    LABELS.into_iter().find_map(|label| map.get(label).and_then(Value::as_str)).unwrap_or(key)
}

/// Whether an entry with this key can make a secret of another entry of its map, or be made one by another.
pub fn bears_on_others(key: &Value) -> bool {
    let key = key.as_str().unwrap_or_default();
    key.eq_ignore_ascii_case("value") || LABELS.contains(&key) || ["kind", "data", "stringData"].contains(&key)
}

/// A secret that its name or its shape gives away.
pub enum Found<'a> {
    /// All of the value, with the length from which its parts are worth remembering.
    Whole(&'a Value, usize),
    /// These spans of a text.
    Inside(&'a Text, Vec<Range<usize>>),
}

/// Gives what is to stand in a secret's place.
type Treat<'a> = &'a mut dyn FnMut(Found<'_>) -> Value;

/// Most values hold no secret, so only what leads to one is copied, and `None` means that there is none.
pub fn treat_by_name(name: &str, value: &Value, treat: Treat<'_>) -> Option<Value> {
    let found = match value {
        Value::Text(text) if is_secret(name, text) => Found::Whole(value, SHORTEST_REMEMBERED),
        Value::Text(text) if !text.is_template() => match spans_in(text) {
            spans if spans.is_empty() => return None,
            spans => Found::Inside(text, spans),
        },
        Value::Int(_) | Value::Float(_) if is_secret(name, "") => Found::Whole(value, SHORTEST_REMEMBERED),
        Value::Map(_) if name.ends_with("passwords") => Found::Whole(value, SHORTEST_REMEMBERED),
        Value::Map(_) if value["auths"].as_map().is_some() => Found::Whole(value, SHORTEST_REMEMBERED_PART),
        Value::Map(map) if !map.is_large_and_plain() => return treat_entries(map, treat),
        // Under a name that makes a secret of any text at all, it makes one of `{`.
        Value::List(items) if !items.is_plain() || is_secret(name, "{") => {
            return treat_items(name, items, items.kind(), treat);
        }
        _ => return None,
    };
    Some(treat(found))
}

fn treat_items(name: &str, items: &[Value], kind: Sequence, treat: Treat<'_>) -> Option<Value> {
    let mut copy = None;
    for (index, item) in items.iter().enumerate() {
        if let Some(treated) = treat_by_name(name, item, treat) {
            copy.get_or_insert_with(|| items.to_vec())[index] = treated;
        }
    }
    copy.map(|copy| kind.of(copy))
}

fn treat_entries(map: &Map, treat: Treat<'_>) -> Option<Value> {
    let is_kubernetes_secret = || map.get("kind").and_then(Value::as_str) == Some("Secret");
    let mut copy = None;
    for (index, (key, item)) in map.iter().enumerate() {
        let treated = match key.as_str().unwrap_or_default() {
            "data" | "stringData" if is_kubernetes_secret() => {
                Some(treat(Found::Whole(item, SHORTEST_REMEMBERED_TEXT)))
            }
            key => treat_by_name(name_of_entry(map, key), item, treat),
        };
        if let Some(treated) = treated {
            copy.get_or_insert_with(|| map.clone())[index] = treated;
        }
    }
    copy.map(Value::from)
}

/// Whether marking by name would find a secret in it.
pub fn is_given_away_by_name(value: &Value) -> bool {
    treat_by_name("", value, &mut |_| Value::Null).is_some()
}

pub fn has_entry_given_away(map: &Map) -> bool {
    treat_entries(map, &mut |_| Value::Null).is_some()
}

/// Hides what is given away, for a process that outlives the value, and so must not remember its secrets.
pub fn without_secrets(value: &Value) -> Value {
    let hide_leaf = |leaf: &Value| if leaf.truthy() || leaf.is_number() { HIDDEN.into() } else { leaf.clone() };
    let hidden = treat_by_name("", value, &mut |found| match found {
        Found::Whole(secret, _) => secret.map_leaves(&mut |leaf| hide_leaf(leaf)),
        Found::Inside(text, spans) => blanked(text, spans).into(),
    });
    hidden.unwrap_or_else(|| value.clone())
}

/// Secrets can overlap, so all are found before any is replaced.
pub fn blanked(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_unstable_by_key(|span| span.start);
    let mut shown = String::new();
    let mut copied = 0;
    for span in spans {
        if span.start >= copied {
            shown.extend([&text[copied..span.start], HIDDEN]);
        }
        copied = copied.max(span.end);
    }
    shown + &text[copied..]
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
        if let Some((login, host)) = authority.rsplit_once('@')
            && !host.starts_with("sha256:")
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
