//! Password hashes in the format of crypt(3).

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

pub fn password_hash(
    password: &str,
    scheme: &str,
    salt: Option<String>,
    salt_size: usize,
    rounds: Option<usize>,
) -> Result<String> {
    let scheme = match scheme.trim_end_matches("_crypt") {
        "sha512" => SHA512,
        "sha256" => SHA256,
        other => return Err(error(format!("the scheme `{other}` is not supported; sha512 and sha256 are"))),
    };
    let salt = match salt {
        Some(salt) => salt,
        None => random_text(ALPHABET, salt_size)?,
    };
    if salt.len() > 16 || !salt.chars().all(|c| ALPHABET.contains(c)) {
        return Err(error("the salt must be at most 16 letters, digits, dots and slashes"));
    }
    let rounds = rounds.unwrap_or(scheme.default_rounds);
    let params = sha_crypt::Params::new(u32::try_from(rounds).map_err(error)?).map_err(error)?;
    let digest = (scheme.digest)(password.as_bytes(), salt.as_bytes(), params);
    // The crate's own formatter re-encodes the salt, so the hash is laid out here.
    let encoded = encoded(&interleaved(&digest, scheme.rotation));
    let rounds = if rounds == IMPLIED_ROUNDS { String::new() } else { format!("rounds={rounds}$") };
    Ok(format!("${}${rounds}{salt}${encoded}", scheme.id))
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
