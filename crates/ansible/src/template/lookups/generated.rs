//! Lookups that make their values up: sequences, passwords and random text.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use base64::Engine;
use rackwright_core::files;
use rackwright_core::value::{MapExt, Value, secret};
use rand::seq::{IndexedRandom, SliceRandom};

use super::terms::{each, each_flattened, key_and_options};
use crate::template::budget::checked_count;
use crate::template::filters::{password_hash, random_text};
use crate::template::formatting::printf;
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::Pattern;
use crate::template::{Result, error};

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &str = "0123456789";
const PUNCTUATION: &str = r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;
const RANDOM_STRING_OPTIONS: &str = "* length upper lower numbers special \
    min_numeric min_upper min_lower min_special override_special override_all \
    ignore_similar_chars similar_chars base64";

pub static LOOKUPS: &[Function] = &[
    strict("sequence", "* start end count stride format", sequences),
    strict("random_choice", "*", random_choice),
    strict("password", "* length chars encrypt", |call| each(call, |term| password(call, term))),
    strict("community.general.random_string", RANDOM_STRING_OPTIONS, random_string),
];

fn sequences(call: &FunctionCall<'_>) -> Result {
    if call.rest.is_empty() { sequence(call, "") } else { each_flattened(call, |term| sequence(call, term)) }
}

fn sequence(call: &FunctionCall<'_>, term: &str) -> Result {
    const SHORT_FORM: &str = r"^(?:(?<start>\w+)-)?(?<end>\w+)(?:/(?<stride>\w+))?(?::(?<format>.+))?$";
    let (short, mut call) = key_and_options(call, term)?;
    if !short.is_empty() {
        let found = Pattern::new(SHORT_FORM)?.search(&short)?.ok_or_else(|| error(format!("cannot read {short:?}")))?;
        for name in ["start", "end", "stride", "format"] {
            call.named.set(name, found.name(name).map(|part| part.as_str()));
        }
    }
    let start = call.int_or("start", 1)?;
    let stride = call.int_or("stride", 1)?;
    let count = match (call.get("count"), call.get("end")) {
        (Some(_), None) => call.int("count")?,
        (None, Some(_)) => count_up_to(call.int("end")?.saturating_sub(start), stride)?,
        _ => return Err(error("give either `count` or `end`")),
    };
    let numbers = (0..checked_count(count)? as i128).map(|step| start.saturating_add(step.saturating_mul(stride)));
    numbers.map(|number| printf(&call.text_or("format", "%d"), &[number.into()])).collect()
}

fn count_up_to(distance: i128, stride: i128) -> Result<i128> {
    if distance.signum() * stride.signum() < 0 {
        return Err(error("the stride leads away from the end"));
    }
    Ok(distance.checked_div(stride).map_or(0, |steps| steps.saturating_add(1)))
}

fn random_choice(call: &FunctionCall<'_>) -> Result {
    call.differs_each_run("a random choice")?;
    Ok(call.rest.choose(&mut rand::rng()).into_iter().collect())
}

/// Reads the password that a file holds, after making the file if there is none.
fn password(call: &FunctionCall<'_>, term: &str) -> Result {
    let (path, call) = key_and_options(call, term)?;
    let base = call.templar.variables.get("playbook_dir").map(|dir| dir.to_string()).unwrap_or_default();
    let path = Path::new(&base).join(files::expand_home(&path));
    let stored = if files::is_file(&path) { files::read_text(&path).map_err(error)? } else { String::new() };
    let stored = stored.trim_end();
    let (plain, mut salt) = match stored.split_once(" salt=") {
        Some((plain, salt)) => (plain, Some(salt.to_owned())),
        None => (stored, None),
    };
    let plain = if plain.is_empty() { new_password(&call)? } else { plain.to_owned() };
    if salt.is_none() && call.get("encrypt").is_some() {
        salt = Some(random_text(&[LOWER, UPPER, DIGITS].concat(), 16)?);
    }
    let content = salt.as_ref().map_or_else(|| plain.clone(), |salt| format!("{plain} salt={salt}"));
    if content != stored && path != Path::new("/dev/null") {
        call.templar.surroundings.hold_lookup(&format!("store a new password in {}", path.display()))?;
        store_privately(&path, &content).map_err(error)?;
    }
    let result = match call.get("encrypt") {
        Some(scheme) => password_hash(&plain, &scheme.to_string(), salt, 16, None)?,
        None => plain,
    };
    Ok(secret::mark(&result.into()))
}

fn new_password(call: &FunctionCall<'_>) -> Result<String> {
    let sets = match call.get("chars") {
        Some(sets) => sets.listed().iter().map(Value::to_string).collect::<Vec<_>>().join(","),
        None => "ascii_letters,digits,.:-_,,".into(),
    };
    random_text(&alphabet(&sets), call.size_or("length", 20)?)
}

fn store_privately(path: &Path, line: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(files::parent(path))?;
    let mut file = std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    writeln!(file, "{line}")
}

/// `sets` holds names from Python's `string` module or characters, apart by commas; two commas stand for a comma.
fn alphabet(sets: &str) -> String {
    let named = sets.split(',').map(|set| match set {
        "ascii_letters" => [LOWER, UPPER].concat(),
        "ascii_lowercase" => LOWER.into(),
        "ascii_uppercase" => UPPER.into(),
        "digits" => DIGITS.into(),
        "hexdigits" => [DIGITS, "abcdefABCDEF"].concat(),
        "octdigits" => DIGITS[..8].into(),
        "punctuation" => PUNCTUATION.into(),
        characters => characters.into(),
    });
    let mut alphabet: String = named.collect();
    if sets.contains(",,") {
        alphabet.push(',');
    }
    alphabet
}

fn random_string(call: &FunctionCall<'_>) -> Result {
    call.differs_each_run("a random text")?;
    let unwanted =
        if call.flag("ignore_similar_chars") { call.text_or("similar_chars", "il1LoO0") } else { String::new() };
    let special = call.text_or("override_special", PUNCTUATION);
    let kinds = [
        ("upper", "min_upper", UPPER),
        ("lower", "min_lower", LOWER),
        ("numbers", "min_numeric", DIGITS),
        ("special", "min_special", &special),
    ];
    let mut allowed = call.text_or("override_all", "");
    let mut text = String::new();
    if !call.flag("override_all") {
        for (wanted, least, characters) in kinds {
            let characters = characters.replace(|c| unwanted.contains(c), "");
            text += &random_text(&characters, call.size_or(least, 0)?)?;
            if call.flag_or(wanted, true) {
                allowed += &characters;
            }
        }
    }
    let missing = call.size_or("length", 8)?.saturating_sub(text.chars().count());
    text += &random_text(&allowed, missing)?;
    let mut characters: Vec<char> = text.chars().collect();
    characters.shuffle(&mut rand::rng());
    let text = String::from_iter(characters);
    Ok(vec![if call.flag("base64") { base64::engine::general_purpose::STANDARD.encode(text) } else { text }].into())
}
