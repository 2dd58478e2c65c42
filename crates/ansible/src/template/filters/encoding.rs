//! Filters that serialise, parse, encode and hash.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Value, digest, json, map, secret, yaml, yaml_out};
use uuid::Uuid;

use super::crypt;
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
    strict("to_json", JSON_OPTIONS, |call| to_json(call, None, false).map(Value::from)),
    strict("to_nice_json", JSON_OPTIONS, |call| to_json(call, Some(4), true).map(Value::from)),
    strict("tojson", "indent", tojson),
    strict("from_json", "", |call| Ok(secret::mark_by_name("", &json::parse(call.input_str()?).map_err(error)?))),
    strict("to_yaml", YAML_OPTIONS, |call| to_yaml(call, 2, None)),
    strict("to_nice_yaml", YAML_OPTIONS, |call| to_yaml(call, 4, Some(false))),
    strict("from_yaml", "", from_yaml),
    strict("from_yaml_all", "", from_yaml_all),
    strict("b64encode", "encoding urlsafe", b64encode),
    strict("b64decode", "encoding urlsafe", b64decode),
    strict("hash", "hashtype", |call| hash(call, &call.text_or("hashtype", "sha1"))),
    strict("sha1 checksum", "", |call| hash(call, "sha1")),
    strict("md5", "", |call| hash(call, "md5")),
    strict("password_hash", "hashtype salt salt_size rounds", password_hash),
    strict("to_uuid", "namespace", to_uuid),
    strict("vault", "secret salt", vault),
    strict("unvault", "secret vault_id", unvault),
    strict("urlencode", "", urlencode),
    strict("urldecode", "", urldecode),
    strict("urlsplit", "query", urlsplit),
];

/// JSON that is safe inside HTML.
fn tojson(call: &FunctionCall<'_>) -> Result {
    let mut text = to_json(call, None, true)?;
    for special in ['<', '>', '&', '\''] {
        text = text.replace(special, &format!("\\u{:04x}", u32::from(special)));
    }
    Ok(text.into())
}

fn from_yaml(call: &FunctionCall<'_>) -> Result {
    let Some(text) = call.input.as_str() else { return Ok(call.input.clone()) };
    let mut documents = yaml::parse_data(text).map_err(error)?;
    if documents.len() > 1 {
        return Err(error("expected a single document, but found several"));
    }
    Ok(secret::mark_by_name("", &documents.pop().into()))
}

fn from_yaml_all(call: &FunctionCall<'_>) -> Result {
    match &call.input {
        Value::Text(text) => Ok(yaml::parse_data(text).map_err(error)?.into()),
        Value::Null => Ok(Vec::<Value>::new().into()),
        other => Ok(other.clone()),
    }
}

fn b64encode(call: &FunctionCall<'_>) -> Result {
    let text = call.input_text();
    let bytes =
        if is_utf16(call)? { text.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into_bytes() };
    Ok(base64_engine(call).encode(bytes).into())
}

fn b64decode(call: &FunctionCall<'_>) -> Result {
    let encoded: String = call.input_text().split_whitespace().collect();
    let bytes = base64_engine(call).decode(encoded).map_err(error)?;
    let text = if is_utf16(call)? {
        let (pairs, _) = bytes.as_chunks();
        let units: Vec<_> = pairs.iter().copied().map(u16::from_le_bytes).collect();
        String::from_utf16(&units).ok()
    } else {
        String::from_utf8(bytes).ok()
    };
    text.map(Value::from).ok_or_else(|| error("the result is not text; binary data is not supported in variables"))
}

fn password_hash(call: &FunctionCall<'_>) -> Result {
    let scheme = call.text_or("hashtype", "sha512");
    let salt = call.get("salt").map(Value::to_string);
    let rounds = call.size_if_given("rounds")?;
    let salt_size = call.size_or("salt_size", 16)?;
    crypt::password_hash(&call.input_text(), &scheme, salt, salt_size, rounds).map(Value::from)
}

fn to_uuid(call: &FunctionCall<'_>) -> Result {
    let namespace = Uuid::parse_str(&call.text_or("namespace", ANSIBLE_NAMESPACE)).map_err(error)?;
    Ok(Uuid::new_v5(&namespace, call.input_text().as_bytes()).to_string().into())
}

fn vault(call: &FunctionCall<'_>) -> Result {
    let salt = match call.get("salt") {
        Some(salt) => salt.to_string().into_bytes(),
        None => rand::random::<[u8; 32]>().to_vec(),
    };
    let encrypted = Vault::encrypt(&call.text("secret")?.into(), &salt, call.input_str()?.as_bytes());
    encrypted.map(Value::from).ok_or_else(|| error("cannot encrypt"))
}

fn unvault(call: &FunctionCall<'_>) -> Result {
    let vault = Vault { passwords: vec![call.text("secret")?.into()] };
    let plain = vault.open(call.input_str()?.into()).map_err(error)?;
    Ok(secret::mark(&String::from_utf8(plain).map_err(error)?.into()))
}

fn urlencode(call: &FunctionCall<'_>) -> Result {
    let pairs: Vec<Vec<Value>> = match &call.input {
        Value::Map(map) => map.iter().map(|(key, item)| vec![key.clone(), item.clone()]).collect(),
        Value::List(pairs) => pairs.iter().map(Value::listed).collect(),
        other => return Ok(utf8_percent_encode(&other.to_string(), IN_PATH).to_string().into()),
    };
    let encoded = |part: &Value| utf8_percent_encode(&part.to_string(), IN_QUERY).to_string().replace("%20", "+");
    let parameters: Vec<_> = pairs.iter().map(|pair| pair.iter().map(encoded).collect::<Vec<_>>().join("=")).collect();
    Ok(parameters.join("&").into())
}

fn urldecode(call: &FunctionCall<'_>) -> Result {
    let encoded = call.input_text().replace('+', " ");
    Ok(percent_decode_str(&encoded).decode_utf8_lossy().as_ref().into())
}

fn to_json(call: &FunctionCall<'_>, indent: Option<usize>, sort_keys: bool) -> Result<String> {
    let separators = match call.get("separators").and_then(Value::as_list) {
        Some([comma, colon, ..]) => Some((comma.to_string(), colon.to_string())),
        _ => None,
    };
    let indent = call.size_if_given("indent")?.or(indent);
    checked_size((indent.unwrap_or(0) * extent(&call.input)?.items) as i128)?;
    let style = json::Style {
        indent,
        sort_keys: call.flag_or("sort_keys", sort_keys),
        keep_unicode: !call.flag_or("ensure_ascii", true),
        separators,
    };
    Ok(style.write(&call.input))
}

fn to_yaml(call: &FunctionCall<'_>, indent: i128, flow: Option<bool>) -> Result {
    let indent = call.size_or("indent", indent)?;
    let style = yaml_out::Style {
        indent: if (2..10).contains(&indent) { indent } else { 2 },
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

/// Splits without normalising, as Python does, which a URL library would not.
fn urlsplit(call: &FunctionCall<'_>) -> Result {
    const PARTS: &str = concat!(
        r"(?s)^(?:(?<scheme>[A-Za-z][A-Za-z0-9+.-]*):)?",
        r"(?://(?<netloc>",
        r"(?:(?<username>[^/?#:]*)(?::(?<password>[^/?#]*))?@)?",
        r"(?<host>\[[^\]]*\]|[^/?#:]*)(?::(?<port>[^/?#]*))?",
        r"))?",
        r"(?<path>[^?#]*)(?:\?(?<query>[^#]*))?(?:#(?<fragment>.*))?",
    );
    let found = Pattern::new(PARTS)?.search(call.input_str()?)?.ok_or_else(|| call.expected("a URL"))?;
    let part = |name| found.name(name).map(|part| part.as_str());
    let text = |name| part(name).unwrap_or_default();
    let port = match text("port") {
        "" => None,
        port => Some(port.parse::<u16>().map_err(|_| error("the port is not a number"))?),
    };
    let host = part("host").filter(|host| !host.is_empty());
    let parts = map! {
        "fragment" => text("fragment"),
        "hostname" => host.map(|host| host.trim_matches(['[', ']']).to_lowercase()),
        "netloc" => text("netloc"),
        "password" => part("password"),
        "path" => text("path"),
        "port" => port,
        "query" => text("query"),
        "scheme" => text("scheme").to_lowercase(),
        "username" => part("username"),
    };
    match call.get("query").filter(|query| query.truthy()) {
        Some(query) => parts.get(query).cloned().ok_or_else(|| error(format!("unknown URL component: {query}"))),
        None => Ok(parts.into()),
    }
}
