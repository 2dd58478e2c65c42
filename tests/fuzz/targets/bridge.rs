//! Python's messages, as they come and under a header that fits.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rackwright_ansible::bridge;

fuzz_target!(|bytes: &[u8]| {
    bridge::fuzz(bytes);
    bridge::fuzz(&[format!("rackwright {} 0\n", bytes.len()).as_bytes(), bytes].concat());
});
