//! Lookups that make their values up: sequences, passwords and random text.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use base64::Engine;
use rackwright_core::files;
use rackwright_core::value::{Gap, MapExt, Value, secret};
use rand::seq::{IndexedRandom, SliceRandom};

use super::each;
use super::files::key_and_options;
use crate::template::budget::checked_count;
use crate::template::filters::{flatten, password_hash, random_text};
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::operators::printf;
use crate::template::regex::Pattern;
use crate::template::{Result, error};

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &str = "0123456789";
const PUNCTUATION: &str = r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;
const RANDOM_STRING_OPTIONS: &str = "* length upper lower numbers special min_numeric min_upper min_lower min_special override_special \
    override_all ignore_similar_chars similar_chars base64";

pub static LOOKUPS: &[Function] = &[
    strict("sequence", "* start end count stride format", |c| {
        let terms =
            if c.rest.is_empty() { vec![sequence(c, "")?] } else { each(c, |term| sequence(c, term))?.listed() };
        Ok(flatten(&terms, 1, false).into())
    }),
    strict("random_choice", "*", |c| {
        c.differs_each_run("a random choice").map(|()| c.rest.choose(&mut rand::rng()).into_iter().collect())
    }),
    strict("password", "* length chars encrypt", |c| each(c, |term| password(c, term))),
    strict("community.general.random_string", RANDOM_STRING_OPTIONS, random_string),
];

fn sequence(call: &FunctionCall<'_>, term: &str) -> Result {
    let (short, mut call) = key_and_options(call, term)?;
    if !short.is_empty() {
        let found =
            Pattern::new(r"^(?:(?<start>\w+)-)?(?<end>\w+)(?:/(?<stride>\w+))?(?::(?<format>.+))?$")?.search(&short)?;
        let found = found.ok_or_else(|| error(format!("cannot read {short:?}")))?;
        ["start", "end", "stride", "format"]
            .into_iter()
            .for_each(|name| call.named.set(name, found.name(name).map(|part| part.as_str())));
    }
    let (start, stride) = (call.int_or("start", 1)?, call.int_or("stride", 1)?);
    let count = match (call.get("count"), call.get("end")) {
        (Some(_), None) => call.int("count")?,
        (None, Some(_)) => match call.int("end")?.saturating_sub(start) {
            distance if distance.signum() * stride.signum() < 0 => {
                return Err(error("the stride leads away from the end"));
            }
            distance => distance.checked_div(stride).map_or(0, |steps| steps.saturating_add(1)),
        },
        _ => return Err(error("give either `count` or `end`")),
    };
    let numbers = (0..checked_count(count)? as i128).map(|step| start.saturating_add(step.saturating_mul(stride)));
    numbers.map(|number| printf(&call.text_or("format", "%d"), &[number.into()])).collect()
}

/// Reads the password that a file holds, after making the file if there is none.
fn password(call: &FunctionCall<'_>, term: &str) -> Result {
    let (path, call) = key_and_options(call, term)?;
    let base = call.templar.variables.get("playbook_dir").map(|dir| dir.to_string()).unwrap_or_default();
    let path = std::path::Path::new(&base).join(files::expand_home(&path));
    let stored = if files::is_file(&path) {
        files::read_text(&path).map_err(error)?.trim_end().to_owned()
    } else {
        String::new()
    };
    let (mut plain, salt) = stored
        .split_once(" salt=")
        .map_or((stored.clone(), None), |(plain, salt)| (plain.into(), Some(salt.to_owned())));
    if plain.is_empty() {
        let sets = call.get("chars").map_or_else(
            || "ascii_letters,digits,.:-_,,".into(),
            |sets| sets.listed().iter().map(Value::to_string).collect::<Vec<_>>().join(","),
        );
        plain = random_text(&alphabet(&sets), call.size_or("length", 20)?)?;
    }
    let salt = salt
        .map(Ok)
        .or_else(|| call.get("encrypt").map(|_| random_text(&[LOWER, UPPER, DIGITS].concat(), 16)))
        .transpose()?;
    let content = salt.as_ref().map_or_else(|| plain.clone(), |salt| format!("{plain} salt={salt}"));
    if content != stored && path != std::path::Path::new("/dev/null") {
        call.templar
            .surroundings
            .hold_lookup(&format!("store a new password in {}", path.display()))
            .map_err(Gap::Unknown)?;
        std::fs::create_dir_all(files::parent(&path)).map_err(error)?;
        let file = std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&path);
        file.and_then(|mut file| writeln!(file, "{content}")).map_err(error)?;
    }
    let result = call
        .get("encrypt")
        .map_or(Ok(plain.clone()), |scheme| password_hash(&plain, &scheme.to_string(), salt, 16, None))?;
    Ok(secret::mark(&result.into()))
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
    named.chain(sets.contains(",,").then(|| ",".into())).collect()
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
    let (mut allowed, mut text) = (call.text_or("override_all", ""), String::new());
    for (wanted, least, characters) in kinds.into_iter().filter(|_| !call.flag("override_all")) {
        let characters = characters.replace(|c| unwanted.contains(c), "");
        text += &random_text(&characters, call.size_or(least, 0)?)?;
        allowed += if call.flag_or(wanted, true) { &characters } else { "" };
    }
    text += &random_text(&allowed, call.size_or("length", 8)?.saturating_sub(text.chars().count()))?;
    let mut characters: Vec<char> = text.chars().collect();
    characters.shuffle(&mut rand::rng());
    let text = String::from_iter(characters);
    Ok(vec![if call.flag("base64") { base64::engine::general_purpose::STANDARD.encode(text) } else { text }].into())
}
