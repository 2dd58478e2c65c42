//! Filters that encode, hash and encrypt.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Value, digest, secret};
use uuid::Uuid;

use super::crypt::{self, Recipe};
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::{Result, error};

const ANSIBLE_NAMESPACE: &str = "361E6D51-FAEC-444A-9079-341386DA8E2E";

pub static FILTERS: &[Function] = &[
    strict("b64encode", "encoding urlsafe", b64encode),
    strict("b64decode", "encoding urlsafe", b64decode),
    strict("hash", "hashtype", |call| hash(call, &call.text_or("hashtype", "sha1"))),
    strict("sha1 checksum", "", |call| hash(call, "sha1")),
    strict("md5", "", |call| hash(call, "md5")),
    strict("password_hash", "hashtype salt salt_size rounds ident", password_hash),
    strict("to_uuid", "namespace", to_uuid),
    strict("vault", "secret salt vault_id", vault),
    strict("unvault", "secret vault_id", unvault),
];

fn b64encode(call: &FunctionCall<'_>) -> Result {
    let bytes = encoded(&call.input_text(), &call.text_or("encoding", "utf-8"))?;
    Ok(base64_engine(call).encode(bytes).into())
}

/// Like Python, it passes over what is not of the alphabet, and stops at the padding, which must be there.
fn b64decode(call: &FunctionCall<'_>) -> Result {
    let mut text = call.input_text();
    if call.flag("urlsafe") {
        text = text.replace('+', "-").replace('/', "_");
    }
    let marks = if call.flag("urlsafe") { "-_" } else { "+/" };
    let mut digits = String::new();
    let mut padding = 0;
    for c in text.chars() {
        if c.is_ascii_alphanumeric() || marks.contains(c) {
            digits.push(c);
            padding = 0;
        } else if c == '=' && digits.len() % 4 >= 2 {
            padding += 1;
            if (digits.len() + padding).is_multiple_of(4) {
                break;
            }
        }
    }
    if !(digits.len() + padding).is_multiple_of(4) {
        return Err(error("Incorrect padding"));
    }
    let bytes = base64_engine(call).decode(digits).map_err(error)?;
    decoded(bytes, &call.text_or("encoding", "utf-8")).map(Value::from)
}

fn base64_engine(call: &FunctionCall<'_>) -> GeneralPurpose {
    let alphabet = if call.flag("urlsafe") { base64::alphabet::URL_SAFE } else { base64::alphabet::STANDARD };
    let config = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&alphabet, config)
}

/// The web's names give Latin-1 and ASCII another meaning than Python's do, so those are told apart first.
enum Charset {
    /// Each character up to this one is a byte.
    Bytes(char),
    Other(&'static encoding_rs::Encoding),
}

fn charset(name: &str) -> Result<Charset> {
    let label = name.to_lowercase().replace('_', "-").replace("16-", "16");
    match label.replace('-', "").as_str() {
        "ascii" | "usascii" => Ok(Charset::Bytes('\x7f')),
        "latin1" | "iso88591" => Ok(Charset::Bytes('\u{ff}')),
        "utf16" => Err(error("the encoding `utf-16` is not supported; `utf-16-le` and `utf-16-be` are")),
        _ => encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
            .map(Charset::Other)
            .ok_or_else(|| error(format!("the encoding `{name}` is not supported"))),
    }
}

fn encoded(text: &str, encoding: &str) -> Result<Vec<u8>> {
    let bytes = match charset(encoding)? {
        Charset::Bytes(last) => text.chars().map(|c| (c <= last).then_some(c as u8)).collect(),
        Charset::Other(other) => match other.name() {
            "UTF-16LE" => Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            "UTF-16BE" => Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            _ => {
                let (bytes, _, is_lossy) = other.encode(text);
                (!is_lossy).then(|| bytes.into_owned())
            }
        },
    };
    bytes.ok_or_else(|| error(format!("the text cannot be written in {encoding}")))
}

pub fn decoded(bytes: Vec<u8>, encoding: &str) -> Result<String> {
    let text = match charset(encoding)? {
        Charset::Bytes(last) => bytes.into_iter().map(|byte| Some(char::from(byte)).filter(|c| *c <= last)).collect(),
        Charset::Other(other) => other.decode_without_bom_handling_and_without_replacement(&bytes).map(String::from),
    };
    text.ok_or_else(|| error(format!("this is not text in {encoding}; binary data is not supported in variables")))
}

fn hash(call: &FunctionCall<'_>, algorithm: &str) -> Result {
    digest(algorithm, call.input_text().as_bytes()).map(Value::from).map_err(error)
}

fn password_hash(call: &FunctionCall<'_>) -> Result {
    let text = |name| call.get(name).filter(|given| given.truthy()).map(Value::to_string);
    let recipe = Recipe {
        salt: text("salt"),
        salt_size: call.size_if_given("salt_size")?.filter(|size| *size > 0),
        rounds: call.size_if_given("rounds")?.filter(|rounds| *rounds > 0),
        ident: text("ident"),
    };
    crypt::password_hash(&call.input_text(), &call.text_or("hashtype", "sha512"), &recipe).map(Value::from)
}

fn to_uuid(call: &FunctionCall<'_>) -> Result {
    let given = call.text_or("namespace", ANSIBLE_NAMESPACE);
    let namespace = Uuid::parse_str(&given).map_err(|why| error(format!("Invalid value for `namespace`: {why}")))?;
    Ok(Uuid::new_v5(&namespace, call.input_text().as_bytes()).to_string().into())
}

fn vault(call: &FunctionCall<'_>) -> Result {
    let salt = match call.get("salt") {
        Some(salt) => salt.to_string().into_bytes(),
        None => rand::random::<[u8; 32]>().to_vec(),
    };
    let encrypted = Vault::encrypt(&call.string("secret")?.to_owned().into(), &salt, call.input_str()?.as_bytes());
    let encrypted = encrypted.ok_or_else(|| error("cannot encrypt"))?;
    Ok(match call.text_or("vault_id", "filter_default").as_str() {
        "" | "default" => encrypted.into(),
        label => encrypted.replacen("1.1;AES256", &format!("1.2;AES256;{label}"), 1).into(),
    })
}

fn unvault(call: &FunctionCall<'_>) -> Result {
    let vault = Vault { passwords: vec![call.string("secret")?.to_owned().into()] };
    let plain = vault.open(call.input_str()?.into()).map_err(error)?;
    Ok(secret::mark(&String::from_utf8(plain).map_err(error)?.into()))
}
