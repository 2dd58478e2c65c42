//! Saved plans, and holding a run to one.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rackwright_core::plan::{Plan, Promise};

fuzz_target!(|text: &str| {
    if let (Ok(reviewed), Ok(fresh)) = (Plan::parse(text), Plan::parse(text)) {
        Promise::new(reviewed, fresh).ok();
    }
});
