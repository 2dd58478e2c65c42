//! Password hashes in the format of crypt(3).

use base64::Engine;
use md5::{Digest, Md5};
use rackwright_core::value::Gap;

use super::random::random_text;
use crate::template::{Result, error};

const ALPHABET: &str = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// A hash with this many rounds does not say so.
const IMPLIED_ROUNDS: usize = 5000;

struct Scheme {
    id: u8,
    /// passlib's, which Ansible uses.
    default_rounds: usize,
    digest: fn(&[u8], &[u8], sha_crypt::Params) -> Vec<u8>,
    /// By how many places the three bytes of a group are rotated from one group to the next.
    rotation: usize,
}

const SHA256: Scheme = Scheme {
    id: 5,
    default_rounds: 535_000,
    digest: |password, salt, params| sha_crypt::sha256_crypt(password, salt, params).to_vec(),
    rotation: 2,
};
const SHA512: Scheme = Scheme {
    id: 6,
    default_rounds: 656_000,
    digest: |password, salt, params| sha_crypt::sha512_crypt(password, salt, params).to_vec(),
    rotation: 1,
};

/// What to hash with. Whatever is not given has passlib's default.
#[derive(Default)]
pub struct Recipe {
    pub salt: Option<String>,
    pub salt_size: Option<usize>,
    pub rounds: Option<usize>,
    /// bcrypt's version, such as `2b`.
    pub ident: Option<String>,
}

pub fn new_salt(scheme: &str, size: Option<usize>) -> Result<String> {
    random_text(ALPHABET, size.unwrap_or(longest_salt(scheme)))
}

fn longest_salt(scheme: &str) -> usize {
    match scheme {
        "md5" | "md5_crypt" => 8,
        "blowfish" | "bcrypt" => 22,
        _ => 16,
    }
}

pub fn password_hash(password: &str, scheme: &str, recipe: &Recipe) -> Result<String> {
    let salt = recipe.salt.clone().map_or_else(|| new_salt(scheme, recipe.salt_size), Ok)?;
    let longest = longest_salt(scheme);
    if salt.len() > longest || !salt.chars().all(|c| ALPHABET.contains(c)) {
        return Err(cannot_hash(format!("the salt must be at most {longest} letters, digits, dots and slashes")));
    }
    match scheme {
        "sha512" | "sha512_crypt" => sha_hash(password, &SHA512, &salt, recipe.rounds),
        "sha256" | "sha256_crypt" => sha_hash(password, &SHA256, &salt, recipe.rounds),
        "md5" | "md5_crypt" => Ok(md5_hash(password.as_bytes(), &salt)),
        "blowfish" | "bcrypt" => bcrypt_hash(password, &salt, recipe),
        other => Err(error(format!(
            "{other} is not in the list of supported passlib algorithms: md5, blowfish, sha256, sha512"
        ))),
    }
}

fn cannot_hash(why: impl std::fmt::Display) -> Gap {
    error(format!("Could not hash the secret: {why}"))
}

fn sha_hash(password: &str, scheme: &Scheme, salt: &str, rounds: Option<usize>) -> Result<String> {
    let rounds = rounds.unwrap_or(scheme.default_rounds);
    let params = sha_crypt::Params::new(u32::try_from(rounds).map_err(cannot_hash)?).map_err(cannot_hash)?;
    let digest = (scheme.digest)(password.as_bytes(), salt.as_bytes(), params);
    // The crate's own formatter re-encodes the salt, so the hash is laid out here.
    let encoded = encoded(&interleaved(&digest, scheme.rotation));
    let rounds = if rounds == IMPLIED_ROUNDS { String::new() } else { format!("rounds={rounds}$") };
    Ok(format!("${}${rounds}{salt}${encoded}", scheme.id))
}

fn bcrypt_hash(password: &str, salt: &str, recipe: &Recipe) -> Result<String> {
    let version = match recipe.ident.as_deref().unwrap_or("2b") {
        "2a" => bcrypt::Version::TwoA,
        "2b" => bcrypt::Version::TwoB,
        "2y" => bcrypt::Version::TwoY,
        other => return Err(error(format!("the ident `{other}` is not supported"))),
    };
    // The last of the salt's 22 characters has four bits to spare, and the padding takes them.
    let bytes = bcrypt::BASE_64.decode(format!("{salt}..")).ok().filter(|bytes| bytes.len() == 18);
    let salt = bytes.and_then(|bytes| bytes.first_chunk().copied());
    let salt = salt.ok_or_else(|| cannot_hash("the salt must have 22 characters"))?;
    let cost = recipe.rounds.unwrap_or(12).try_into().map_err(cannot_hash)?;
    Ok(bcrypt::hash_with_salt(password, cost, salt).map_err(cannot_hash)?.format_for_version(version))
}

/// FreeBSD's `$1$`, which many switches still ask for.
fn md5_hash(password: &[u8], salt: &str) -> String {
    const BYTE_ORDER: [usize; 16] = [12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11];
    let alternate = Md5::digest([password, salt.as_bytes(), password].concat());
    let mut start = [password, b"$1$", salt.as_bytes()].concat();
    start.extend(alternate.iter().cycle().take(password.len()));
    let length_bits = (0..usize::BITS - password.len().leading_zeros()).map(|bit| password.len() >> bit & 1);
    start.extend(length_bits.map(|bit| if bit == 1 { 0 } else { password[0] }));
    let mut digest = Md5::digest(start).to_vec();
    for round in 0..1000 {
        let (first, last) = if round % 2 == 1 { (password, &digest[..]) } else { (&digest[..], password) };
        let salted = if round % 3 == 0 { &[] } else { salt.as_bytes() };
        let repeated = if round % 7 == 0 { &[] } else { password };
        digest = Md5::digest([first, salted, repeated, last].concat()).to_vec();
    }
    format!("$1${salt}${}", encoded(&BYTE_ORDER.map(|index| digest[index])))
}

/// Groups of one byte from each third of the digest, and then what is left over.
fn interleaved(digest: &[u8], rotation: usize) -> Vec<u8> {
    let third = digest.len() / 3;
    let mut bytes = Vec::new();
    for group in 0..third {
        bytes.extend([2, 1, 0].map(|place| digest[group + third * ((place + group * rotation) % 3)]));
    }
    bytes.extend(&digest[third * 3..]);
    bytes
}

/// Base 64, with the lowest bits first.
fn encoded(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.chunks(3) {
        let bits = chunk.iter().rev().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
        text.extend((0..=chunk.len()).map(|digit| char::from(ALPHABET.as_bytes()[bits >> (6 * digit) & 63])));
    }
    text
}
