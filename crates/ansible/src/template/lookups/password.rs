//! The lookup `password`.

use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use parking_lot::Mutex;
use rackwright_core::files;
use rackwright_core::value::{Map, Text, Value, secret, words};

use super::terms::with_options;
use crate::template::filters::{Recipe, new_salt, password_hash, random_text, seeded_text};
use crate::template::function::FunctionCall;
use crate::template::{Result, error};

pub const OPTIONS: &str = "* length chars encrypt ident seed";
pub const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
pub const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
pub const DIGITS: &str = "0123456789";
pub const PUNCTUATION: &str = r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;

/// What the file holds: `password salt=... ident=...`.
#[derive(Clone, PartialEq)]
struct Stored {
    password: String,
    salt: Option<String>,
    ident: Option<String>,
}

impl Stored {
    fn parse(line: &str) -> Self {
        let (password, rest) = line.rsplit_once(" salt=").unwrap_or((line, ""));
        let (salt, ident) = rest.rsplit_once(" ident=").unwrap_or((rest, ""));
        let if_any = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Self { password: password.into(), salt: if_any(salt), ident: if_any(ident) }
    }

    fn line(&self) -> String {
        match (&self.salt, &self.ident) {
            (Some(salt), Some(ident)) => format!("{} salt={salt} ident={ident}", self.password),
            (Some(salt), None) => format!("{} salt={salt}", self.password),
            (None, _) => self.password.clone(),
        }
    }
}

pub fn password(call: &FunctionCall<'_>, term: &str) -> Result {
    let (path, own_options) = path_and_options(term)?;
    if !own_options.is_empty() && !call.named.is_empty() {
        tracing::warn!("as in Ansible, `password` passes over its named options when the term has options too");
    }
    let named = if own_options.is_empty() { call.named.clone() } else { Map::new() };
    let call = FunctionCall { templar: call.templar, input: Value::Null, named, rest: Vec::new() };
    let call = with_options(&call, own_options, OPTIONS)?;
    let base = call.templar.variables.get("playbook_dir").map(|dir| dir.to_string()).unwrap_or_default();
    let scheme = call.get("encrypt").filter(|scheme| scheme.truthy()).map(Value::to_string);
    let Stored { password, salt, ident } =
        kept_in(&Path::new(&base).join(files::expand_home(&path)), &call, scheme.as_deref())?;
    let result = match scheme {
        Some(scheme) => password_hash(&password, &scheme, &Recipe { salt, ident, ..Recipe::default() })?,
        None => password,
    };
    Ok(secret::mark(&result.into()))
}

/// The first word is always part of the path, even with a `=` in it, as an LDAP name has.
fn path_and_options(term: &str) -> Result<(String, Map)> {
    let (first_word, rest) = term.split_once(' ').unwrap_or((term, ""));
    let (options, other_words) = words::key_values(&Text::new(rest), |_| true).map_err(error)?;
    let path = other_words.map_or_else(|| first_word.to_owned(), |words| format!("{first_word} {}", &*words));
    if !term.starts_with(&path) {
        return Err(error("a word without `=` follows the options"));
    }
    Ok((path, options))
}

/// Reads the file, after making it or adding what `scheme` needs.
fn kept_in(path: &Path, call: &FunctionCall<'_>, scheme: Option<&str>) -> Result<Stored> {
    // Hosts that ask at once must get the same password.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let is_kept = path != Path::new("/dev/null");
    let text = (is_kept && files::is_file(path)).then(|| files::read_text(path)).transpose().map_err(error)?;
    let found = text.map(|text| Stored::parse(text.trim_end()));
    let mut stored = match &found {
        Some(found) => found.clone(),
        None => Stored { password: new_password(call)?, salt: None, ident: None },
    };
    let wanted_ident = call.get("ident").map(Value::to_string);
    if wanted_ident.is_some() && stored.ident.is_some() && wanted_ident != stored.ident {
        return Err(error("`ident` is not the one that is stored with the password"));
    }
    if let Some(scheme) = scheme {
        stored.salt = Some(stored.salt.map_or_else(|| new_salt(scheme, None), Ok)?);
        stored.ident = stored.ident.or(wanted_ident).or_else(|| (scheme == "bcrypt").then(|| "2b".into()));
    }
    if is_kept && found.as_ref() != Some(&stored) {
        call.templar.surroundings.hold_lookup(&format!("store a new password in {}", path.display()))?;
        store_privately(path, &stored.line()).map_err(|why| error(format!("{}: {why}", path.display())))?;
    }
    Ok(stored)
}

fn new_password(call: &FunctionCall<'_>) -> Result<String> {
    let sets: Vec<String> = match call.get("chars") {
        // Two commas stand for a comma.
        Some(Value::Text(sets)) => {
            sets.contains(",,").then_some(",").into_iter().chain(sets.split(',')).map(str::to_owned).collect()
        }
        Some(sets) => sets.listed().iter().map(Value::to_string).collect(),
        None => ["ascii_letters", "digits", ".,:-_"].map(str::to_owned).into(),
    };
    let alphabet = sets.iter().map(|set| characters_of(set)).collect::<String>().replace(['"', '\''], "");
    let length = call.size_or("length", 20)?;
    match call.get("seed") {
        Some(seed) => seeded_text(&alphabet, length, &seed.to_string()),
        None => random_text(&alphabet, length),
    }
}

/// `set` is a name from Python's `string` module, or the characters themselves.
fn characters_of(set: &str) -> String {
    const WHITESPACE: &str = " \t\n\r\x0b\x0c";
    match set {
        "ascii_letters" => [LOWER, UPPER].concat(),
        "ascii_lowercase" => LOWER.into(),
        "ascii_uppercase" => UPPER.into(),
        "digits" => DIGITS.into(),
        "hexdigits" => [DIGITS, "abcdefABCDEF"].concat(),
        "octdigits" => DIGITS[..8].into(),
        "punctuation" => PUNCTUATION.into(),
        "whitespace" => WHITESPACE.into(),
        "printable" => [DIGITS, LOWER, UPPER, PUNCTUATION, WHITESPACE].concat(),
        characters => characters.into(),
    }
}

fn store_privately(path: &Path, line: &str) -> std::io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(files::parent(path))?;
    let mut file = std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    file.set_permissions(PermissionsExt::from_mode(0o600))?;
    writeln!(file, "{line}")
}
