//! A vault's envelope, and the same bytes as what is inside its outer layer of hex.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rackwright_core::value::vault::Vault;

fuzz_target!(|bytes: &[u8]| {
    let vault = Vault { passwords: vec!["password".to_owned().into()] };
    vault.open(bytes.to_vec()).ok();
    vault.decrypt_text(&format!("$ANSIBLE_VAULT;1.1;AES256\n{}", hex::encode(bytes))).ok();
});
