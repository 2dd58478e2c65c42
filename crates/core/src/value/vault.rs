//! Ansible Vault, formats 1.1 and 1.2: AES-256-CTR and HMAC-SHA256 under a PBKDF2 key.

use std::num::NonZeroU32;

use aws_lc_rs::cipher::{AES_256, DecryptingKey, DecryptionContext, UnboundCipherKey};
use aws_lc_rs::{hmac, pbkdf2};

use super::secret::Secret;

#[derive(Debug, thiserror::Error)]
pub enum VaultError {
    #[error("this is encrypted with Ansible Vault: give --vault-password-file, --vault-id or --ask-vault-pass")]
    NoPassword,
    #[error("no vault password that was given decrypts this")]
    WrongPassword,
    #[error("the vault is damaged or not in format 1.1 or 1.2 with AES256")]
    Malformed,
    #[error("the vault does not hold UTF-8 text")]
    NotText,
}

#[derive(Clone, Default)]
pub struct Vault {
    pub passwords: Vec<Secret>,
}

impl Vault {
    pub fn is_encrypted(content: &[u8]) -> bool {
        content.starts_with(b"$ANSIBLE_VAULT;")
    }

    pub fn decrypt_text(&self, envelope: &str) -> Result<String, VaultError> {
        String::from_utf8(self.decrypt(envelope)?).map_err(|_| VaultError::NotText)
    }

    /// The content of a file, decrypted if it is a vault.
    pub fn open(&self, content: Vec<u8>) -> Result<Vec<u8>, VaultError> {
        if Self::is_encrypted(&content) { self.decrypt(&String::from_utf8_lossy(&content)) } else { Ok(content) }
    }

    fn decrypt(&self, envelope: &str) -> Result<Vec<u8>, VaultError> {
        let [salt, signature, ciphertext] = parts_of(envelope).ok_or(VaultError::Malformed)?;
        if self.passwords.is_empty() {
            return Err(VaultError::NoPassword);
        }
        let mut candidates = self.passwords.iter().map(|password| Keys::derive(password, &salt));
        let has_signed = |keys: &Keys| hmac::verify(&keys.for_signing(), &ciphertext, &signature).is_ok();
        let keys = candidates.find(has_signed).ok_or(VaultError::WrongPassword)?;
        let mut plain = keys.apply_keystream(ciphertext).ok_or(VaultError::Malformed)?;
        let padding = plain.last().map_or(0, |last| usize::from(*last));
        let length = plain.len().checked_sub(padding).ok_or(VaultError::Malformed)?;
        plain.truncate(length);
        Ok(plain)
    }

    pub fn encrypt(password: &Secret, salt: &[u8], plain: &[u8]) -> Option<String> {
        let keys = Keys::derive(password, salt);
        let padding = 16 - plain.len() % 16;
        let padded = [plain, &vec![padding as u8; padding]].concat();
        let ciphertext = keys.apply_keystream(padded)?;
        let signature = hmac::sign(&keys.for_signing(), &ciphertext);
        let body = hex::encode([salt, signature.as_ref(), &ciphertext].map(hex::encode).join("\n"));
        Some(format!("$ANSIBLE_VAULT;1.1;AES256\n{}\n", textwrap::fill(&body, 80)))
    }
}

/// The salt, the signature and the ciphertext.
fn parts_of(envelope: &str) -> Option<[Vec<u8>; 3]> {
    let (header, body) = envelope.trim().split_once('\n')?;
    let header: Vec<_> = header.trim().split(';').collect();
    if !matches!(header[..], ["$ANSIBLE_VAULT", "1.1" | "1.2", "AES256", ..]) {
        return None;
    }
    let body = hex::decode(body.split_whitespace().collect::<String>()).ok()?;
    let parts: Option<Vec<_>> = body.split(|byte| *byte == b'\n').map(|part| hex::decode(part).ok()).collect();
    parts?.try_into().ok()
}

/// The cipher key, the signing key and the counter's start, in that order.
struct Keys([u8; 80]);

impl Keys {
    fn derive(password: &Secret, salt: &[u8]) -> Self {
        const ROUNDS: NonZeroU32 = NonZeroU32::new(10_000).unwrap();
        let mut keys = [0; 80];
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt, password.expose().as_bytes(), &mut keys);
        Self(keys)
    }

    fn for_signing(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, &self.0[32..64])
    }

    /// In counter mode, encrypting and decrypting are the same operation.
    fn apply_keystream(&self, mut data: Vec<u8>) -> Option<Vec<u8>> {
        let cipher_key = UnboundCipherKey::new(&AES_256, &self.0[..32]).ok()?;
        let counter = DecryptionContext::Iv128(self.0[64..].try_into().ok()?);
        DecryptingKey::ctr(cipher_key).ok()?.decrypt(&mut data, counter).ok()?;
        Some(data)
    }
}
