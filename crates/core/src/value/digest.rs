//! Hashes by name.

use sha2::Digest;

/// In lower-case hex.
pub fn digest(algorithm: &str, content: &[u8]) -> Result<String, String> {
    Ok(match algorithm.to_lowercase().as_str() {
        "md5" => hex::encode(md5::Md5::digest(content)),
        "sha1" => hex::encode(sha1::Sha1::digest(content)),
        "sha224" => hex::encode(sha2::Sha224::digest(content)),
        "sha256" => hex::encode(sha2::Sha256::digest(content)),
        "sha384" => hex::encode(sha2::Sha384::digest(content)),
        "sha512" => hex::encode(sha2::Sha512::digest(content)),
        "sha512_224" => hex::encode(sha2::Sha512_224::digest(content)),
        "sha512_256" => hex::encode(sha2::Sha512_256::digest(content)),
        "sha3_224" => hex::encode(sha3::Sha3_224::digest(content)),
        "sha3_256" => hex::encode(sha3::Sha3_256::digest(content)),
        "sha3_384" => hex::encode(sha3::Sha3_384::digest(content)),
        "sha3_512" => hex::encode(sha3::Sha3_512::digest(content)),
        "blake2b" => hex::encode(blake2::Blake2b512::digest(content)),
        "blake2s" => hex::encode(blake2::Blake2s256::digest(content)),
        other => return Err(format!("unsupported hash type `{other}`")),
    })
}
