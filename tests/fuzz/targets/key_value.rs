//! `key=value` arguments, and the INI files of lookups and settings.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rackwright_core::value::{Text, ini, words};

fuzz_target!(|text: &str| {
    words::key_values(&Text::new(text), |_| true).ok();
    words::key_values(&Text::new(text), |name| name == "chdir").ok();
    ini::parse(text).ok();
});
