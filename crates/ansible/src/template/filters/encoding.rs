//! Filters that encode, hash and encrypt.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Value, digest, secret};
use uuid::Uuid;

use super::crypt::{self, Recipe};
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::{Result, error};
use crate::text_encoding::{Codec, to_bytes};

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

fn encoded(text: &str, encoding: &str) -> Result<Vec<u8>> {
    Codec::named(encoding).and_then(|codec| codec.encode(text)).map_err(error)
}

pub fn decoded(bytes: Vec<u8>, encoding: &str) -> Result<String> {
    Codec::named(encoding).and_then(|codec| codec.decode(&bytes)).map_err(error)
}

fn hash(call: &FunctionCall<'_>, algorithm: &str) -> Result {
    digest(algorithm, &to_bytes(&call.input_text())).map(Value::from).map_err(error)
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
