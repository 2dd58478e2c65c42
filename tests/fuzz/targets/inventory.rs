//! INI inventories, and the first line as a host pattern.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rackwright_ansible::inventory::Inventory;
use rackwright_ansible::template::Surroundings;

fuzz_target!(|text: &str| {
    let file = tempfile::Builder::new().suffix(".ini").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    let sources = [file.path().display().to_string()];
    if let Ok(inventory) = Inventory::load(&sources, &Surroundings::default().offline()) {
        inventory.select(text.lines().next().unwrap_or_default()).ok();
    }
});
