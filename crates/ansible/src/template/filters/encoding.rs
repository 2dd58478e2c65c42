//! Filters that serialise, parse, encode and hash.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Value, digest, json, map, secret, yaml, yaml_out};
use uuid::Uuid;

use super::random::random_text;
use crate::template::budget::{checked_size, extent};
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::Pattern;
use crate::template::{Result, error};

const JSON_OPTIONS: &str = "indent sort_keys ensure_ascii separators vault_to_text preprocess_unsafe";
const YAML_OPTIONS: &str = "indent width default_flow_style sort_keys explicit_start allow_unicode";
const ANSIBLE_NAMESPACE: &str = "361E6D51-FAEC-444A-9079-341386DA8E2E";
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

pub static FILTERS: &[Function] = &[
    strict("to_json", JSON_OPTIONS, |c| to_json(c, None, false).map(Value::from)),
    strict("to_nice_json", JSON_OPTIONS, |c| to_json(c, Some(4), true).map(Value::from)),
    strict("tojson", "indent", |c| {
        let for_html = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
        Ok("<>&'".chars().fold(to_json(c, None, true)?, for_html).into())
    }),
    strict("from_json", "", |c| Ok(secret::mark_by_name("", &json::parse(c.input_str()?).map_err(error)?))),
    strict("to_yaml", YAML_OPTIONS, |c| to_yaml(c, 2, None)),
    strict("to_nice_yaml", YAML_OPTIONS, |c| to_yaml(c, 4, Some(false))),
    strict("from_yaml", "", |c| match c.input.as_str().map(yaml::parse_data).transpose().map_err(error)? {
        Some(documents) if documents.len() > 1 => Err(error("expected a single document, but found several")),
        Some(mut documents) => Ok(secret::mark_by_name("", &documents.pop().into())),
        None => Ok(c.input.clone()),
    }),
    strict("from_yaml_all", "", |c| match &c.input {
        Value::Text(text) => Ok(yaml::parse_data(text).map_err(error)?.into()),
        Value::Null => Ok(Value::Null.listed().into()),
        other => Ok(other.clone()),
    }),
    strict("b64encode", "encoding urlsafe", |c| {
        let text = c.input_text();
        let bytes =
            if is_utf16(c)? { text.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into_bytes() };
        Ok(base64_engine(c).encode(bytes).into())
    }),
    strict("b64decode", "encoding urlsafe", |c| {
        let bytes = base64_engine(c).decode(c.input_text().split_whitespace().collect::<String>()).map_err(error)?;
        let units = || bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect::<Vec<_>>();
        let text = if is_utf16(c)? { String::from_utf16(&units()).ok() } else { String::from_utf8(bytes).ok() };
        text.map(Value::from).ok_or_else(|| error("the result is not text; binary data is not supported in variables"))
    }),
    strict("hash", "hashtype", |c| hash(c, &c.text_or("hashtype", "sha1"))),
    strict("sha1 checksum", "", |c| hash(c, "sha1")),
    strict("md5", "", |c| hash(c, "md5")),
    strict("password_hash", "hashtype salt salt_size rounds", |c| {
        let salt = c.get("salt").map(Value::to_string);
        let rounds = c.get("rounds").map(|_| c.size_or("rounds", 0)).transpose()?;
        password_hash(&c.input_text(), &c.text_or("hashtype", "sha512"), salt, c.size_or("salt_size", 16)?, rounds)
            .map(Value::from)
    }),
    strict("to_uuid", "namespace", |c| {
        let namespace = Uuid::parse_str(&c.text_or("namespace", ANSIBLE_NAMESPACE)).map_err(error)?;
        Ok(Uuid::new_v5(&namespace, c.input_text().as_bytes()).to_string().into())
    }),
    strict("vault", "secret salt", |c| {
        let salt =
            c.get("salt").map_or_else(|| rand::random::<[u8; 32]>().to_vec(), |salt| salt.to_string().into_bytes());
        Vault::encrypt(&c.text("secret")?.into(), &salt, c.input_str()?.as_bytes())
            .map(Value::from)
            .ok_or_else(|| error("cannot encrypt"))
    }),
    strict("unvault", "secret vault_id", |c| {
        let plain = Vault { passwords: vec![c.text("secret")?.into()] }.open(c.input_str()?.into()).map_err(error)?;
        Ok(secret::mark(&String::from_utf8(plain).map_err(error)?.into()))
    }),
    strict("urlencode", "", |c| {
        let pairs = match &c.input {
            Value::Map(map) => map.iter().map(|(key, item)| vec![key.clone(), item.clone()]).collect::<Vec<_>>(),
            Value::List(pairs) => pairs.iter().map(Value::listed).collect(),
            other => return Ok(utf8_percent_encode(&other.to_string(), IN_PATH).to_string().into()),
        };
        let encoded = |part: &Value| utf8_percent_encode(&part.to_string(), IN_QUERY).to_string().replace("%20", "+");
        Ok(pairs
            .iter()
            .map(|pair| pair.iter().map(encoded).collect::<Vec<_>>().join("="))
            .collect::<Vec<_>>()
            .join("&")
            .into())
    }),
    strict("urldecode", "", |c| {
        Ok(percent_decode_str(&c.input_text().replace('+', " ")).decode_utf8_lossy().as_ref().into())
    }),
    strict("urlsplit", "query", urlsplit),
];

fn to_json(call: &FunctionCall<'_>, indent: Option<usize>, sort_keys: bool) -> Result<String> {
    let separators = call
        .get("separators")
        .and_then(|pair| Some((pair.as_list()?.first()?.to_string(), pair.as_list()?.get(1)?.to_string())));
    let indent = call.get("indent").map(|_| call.size_or("indent", 0)).transpose()?.or(indent);
    checked_size((indent.unwrap_or(0) * extent(&call.input)?.0) as i128)?;
    let style = json::Style {
        indent,
        sort_keys: call.flag_or("sort_keys", sort_keys),
        keep_unicode: !call.flag_or("ensure_ascii", true),
        separators,
    };
    Ok(style.write(&call.input))
}

fn to_yaml(call: &FunctionCall<'_>, indent: i128, flow: Option<bool>) -> Result {
    let style = yaml_out::Style {
        indent: Some(call.size_or("indent", indent)?).filter(|indent| (2..10).contains(indent)).unwrap_or(2),
        width: usize::try_from(call.int_or("width", 80)?).unwrap_or(usize::MAX),
        flow: call.get("default_flow_style").map(Value::truthy).or(flow),
        sort_keys: call.flag_or("sort_keys", true),
        explicit_start: call.flag("explicit_start"),
    };
    Ok(style.write(&call.input).into())
}

fn is_utf16(call: &FunctionCall<'_>) -> Result<bool> {
    match call.text_or("encoding", "utf-8").to_lowercase().replace(['-', '_'], "").as_str() {
        "utf8" | "ascii" => Ok(false),
        "utf16le" => Ok(true),
        other => Err(error(format!("the encoding `{other}` is not supported"))),
    }
}

fn base64_engine(call: &FunctionCall<'_>) -> GeneralPurpose {
    let alphabet = if call.flag("urlsafe") { base64::alphabet::URL_SAFE } else { base64::alphabet::STANDARD };
    let config = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&alphabet, config)
}

fn hash(call: &FunctionCall<'_>, algorithm: &str) -> Result {
    digest(algorithm, call.input_text().as_bytes()).map(Value::from).map_err(error)
}

/// The default rounds are passlib's, which Ansible uses.
pub fn password_hash(
    password: &str,
    scheme: &str,
    salt: Option<String>,
    salt_size: usize,
    rounds: Option<usize>,
) -> Result<String> {
    const ALPHABET: &str = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let (id, default_rounds) = match scheme.trim_end_matches("_crypt") {
        "sha512" => (6, 656_000),
        "sha256" => (5, 535_000),
        other => return Err(error(format!("the scheme `{other}` is not supported; sha512 and sha256 are"))),
    };
    let (salt, rounds) = (salt.map_or_else(|| random_text(ALPHABET, salt_size), Ok)?, rounds.unwrap_or(default_rounds));
    if salt.len() > 16 || !salt.chars().all(|c| ALPHABET.contains(c)) {
        return Err(error("the salt must be at most 16 letters, digits, dots and slashes"));
    }
    let params = sha_crypt::Params::new(u32::try_from(rounds).map_err(error)?).map_err(error)?;
    // The crate's own formatter re-encodes the salt, so the digest is laid out here, in the order that crypt(3) gives.
    let (digest, turn) = match id {
        6 => (sha_crypt::sha512_crypt(password.as_bytes(), salt.as_bytes(), params).to_vec(), 1),
        _ => (sha_crypt::sha256_crypt(password.as_bytes(), salt.as_bytes(), params).to_vec(), 2),
    };
    let third = digest.len() / 3;
    let mut bytes: Vec<u8> = (0..third)
        .flat_map(|group| [2, 1, 0].map(|place| digest[group + third * ((place + group * turn) % 3)]))
        .collect();
    bytes.extend(&digest[third * 3..]);
    let encoded: String = bytes
        .chunks(3)
        .flat_map(|chunk| {
            let bits = chunk.iter().rev().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
            (0..=chunk.len()).map(move |digit| char::from(ALPHABET.as_bytes()[bits >> (6 * digit) & 63]))
        })
        .collect();
    Ok(format!("${id}${}{salt}${encoded}", if rounds == 5000 { String::new() } else { format!("rounds={rounds}$") }))
}

/// Splits without normalising, as Python does, which a URL library would not.
fn urlsplit(call: &FunctionCall<'_>) -> Result {
    const PARTS: &str = r"(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://((?:([^/?#:]*)(?::([^/?#]*))?@)?(\[[^\]]*\]|[^/?#:]*)(?::([^/?#]*))?))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?";
    let found = Pattern::new(PARTS)?.search(call.input_str()?)?.ok_or_else(|| call.expected("a URL"))?;
    let part = |index| found.get(index).map(|part| part.as_str());
    let text = |index| part(index).unwrap_or_default();
    let port = part(6)
        .filter(|port| !port.is_empty())
        .map(str::parse::<u16>)
        .transpose()
        .map_err(|_| error("the port is not a number"))?;
    let parts = map! {
        "fragment" => text(9),
        "hostname" => part(5).filter(|host| !host.is_empty()).map(|host| host.trim_matches(['[', ']']).to_lowercase()),
        "netloc" => text(2),
        "password" => part(4),
        "path" => text(7),
        "port" => port,
        "query" => text(8),
        "scheme" => text(1).to_lowercase(),
        "username" => part(3),
    };
    match call.get("query").filter(|query| query.truthy()) {
        Some(query) => parts.get(query).cloned().ok_or_else(|| error(format!("unknown URL component: {query}"))),
        None => Ok(parts.into()),
    }
}
