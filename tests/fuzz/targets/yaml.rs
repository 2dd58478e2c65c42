//! YAML as a playbook and as data, and written again.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{yaml, yaml_out};

fuzz_target!(|text: &str| {
    yaml::parse_authored(text, "fuzz.yml".as_ref(), &Vault::default()).ok();
    for document in yaml::parse_data(text).unwrap_or_default() {
        yaml_out::Style::BLOCK.write(&document);
    }
});
