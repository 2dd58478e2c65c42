//! Templates, rendered where nothing can be contacted or run.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rackwright_ansible::template::{Surroundings, Templar};
use rackwright_core::context::RunContext;
use rackwright_core::runtime;
use rackwright_core::value::{Position, Text, map, secret};

fuzz_target!(|text: &str| {
    let template = Text::authored(text, Position::start_of("fuzz.yml")).into();
    let render = move || {
        let variables = map! { "s" => "a b", "n" => 3, "l" => vec![2, 1], "d" => map! { "k" => "10.0.0.1/24" } };
        let surroundings = Surroundings::default().offline();
        if let Ok(rendered) = Templar::new(&variables, &surroundings, &[]).render(&template) {
            secret::hide(&rendered).to_string();
        }
    };
    // On the stack that the limits on depth are chosen for.
    RunContext::new().enter(|| runtime::spawn_deep(render).unwrap().join().unwrap());
});
