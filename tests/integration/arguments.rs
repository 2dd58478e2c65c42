//! The native modules, held to what `ansible-doc --json` says of their namesakes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rackwright_ansible::modules::{self, Module};
use serde_json::{Value, json};

use crate::support::{Folder, Ran, project};

/// These are no options of a module, but the docs' words for its free text.
const FREE_TEXT: [&str; 3] = ["free_form", "free-form", "key_value"];

/// By each module's full name. One call serves both tests, since ansible-doc takes seconds.
static DOCS: LazyLock<Value> = LazyLock::new(|| {
    let collections = project(".tools/collections");
    assert!(collections.exists(), "run scripts/install-test-tools for {}", collections.display());
    let mut folder = Folder::new();
    folder.set("ANSIBLE_COLLECTIONS_PATH", collections.display());
    folder.set("LC_ALL", "C.UTF-8");
    let arguments: Vec<_> = ["--json"].into_iter().chain(modules::all().map(|module| module.names[0])).collect();
    Ran::of(&mut folder.command("ansible-doc", &arguments)).succeeds().json()
});

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_default()
}

/// The docs write one value in several ways: `yes` and `true`, `all` and `[all]`, `5` and `"5"`.
fn spelling(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(false) => String::new(),
        Value::Bool(true) => "yes".into(),
        Value::Number(number) if number.as_f64() == Some(0.0) => String::new(),
        Value::Number(number) => number.as_f64().unwrap().to_string(),
        Value::String(text) if text == "no" => String::new(),
        Value::String(text) => text.replace('\n', r"\n"),
        Value::Array(items) => items.iter().map(spelling).collect::<Vec<_>>().join(","),
        Value::Object(map) => map.values().map(spelling).collect(),
    }
}

/// Empty if the schema takes any text.
fn choices_of(schema: &Value) -> Vec<String> {
    let own = items(&schema["enum"]).into_iter().chain(schema.get("const").cloned()).map(|choice| spelling(&choice));
    let variants =
        [items(&schema["anyOf"]), items(&schema["oneOf"]), schema.get("items").into_iter().cloned().collect()];
    own.chain(variants.concat().iter().flat_map(choices_of)).collect()
}

/// What our module lacks or has otherwise, in the words of `tests/arguments/differences.yml`.
fn differences(module: &Module, options: &Value) -> BTreeSet<String> {
    let schemas: Vec<Value> = module.arguments.iter().map(|arguments| (arguments.schema)().to_value()).collect();
    let mut found = BTreeSet::new();
    for (name, option) in entries(options).filter(|(name, _)| !FREE_TEXT.contains(&name.as_str())) {
        if module.check_argument(name).is_err() {
            found.insert(name.clone());
            continue;
        }
        let aliases: Vec<_> = items(&option["aliases"]).iter().map(spelling).collect();
        found.extend(aliases.iter().filter(|alias| module.check_argument(alias).is_err()).cloned());

        let names = || [name].into_iter().chain(&aliases);
        let is_required =
            schemas.iter().any(|schema| names().any(|it| items(&schema["required"]).contains(&json!(it))));
        if is_required && option["required"] != true {
            found.insert(format!("{name} is required"));
        }
        let Some(ours) = schemas.iter().find_map(|schema| names().find_map(|it| schema["properties"].get(it))) else {
            continue;
        };
        if let Some(fault) = fault_of_default(ours, &spelling(&option["default"])) {
            found.insert(format!("{name} {fault}"));
        }
        let our_choices = choices_of(ours);
        let their_choices = items(&option["choices"]).into_iter().map(|choice| spelling(&choice));
        for choice in their_choices.chain(entries(&option["choices"]).map(|(choice, _)| choice.clone())) {
            if !our_choices.is_empty() && !choice.is_empty() && !our_choices.contains(&choice) {
                found.insert(format!("{name}={choice}"));
            }
        }
    }
    found
}

/// Where a default is applied in the code, `rackwright doc` must at least name it.
fn fault_of_default(ours: &Value, theirs: &str) -> Option<&'static str> {
    let is_named = theirs.is_empty() || ours["description"].as_str().is_some_and(|words| words.contains(theirs));
    match ours.get("default").filter(|default| !default.is_null()) {
        Some(default) => (spelling(default) != theirs).then_some("has another default"),
        None => (!is_named).then_some("states no default"),
    }
}

#[test]
fn each_documented_argument_is_taken_or_listed_as_refused() {
    let mut found = BTreeMap::new();
    for module in modules::all() {
        let differing = match DOCS.get(module.names[0]) {
            Some(docs) => differences(module, &docs["doc"]["options"]),
            None => BTreeSet::from(["has no documentation".to_owned()]),
        };
        if !differing.is_empty() {
            found.insert(module.name().to_owned(), differing);
        }
    }
    let listed = std::fs::read_to_string(project("tests/arguments/differences.yml")).unwrap();
    let listed: BTreeMap<String, BTreeSet<String>> = serde_yaml::from_str(&listed).unwrap();
    assert!(found == listed, "tests/arguments/differences.yml is out of date. Found: {}", json!(found));
}

/// The documented keys that the results lack, at any depth.
fn missing_keys(documented: &Value, results: &[&Value]) -> Vec<String> {
    let mut missing = Vec::new();
    for (name, docs) in entries(documented) {
        let values: Vec<_> = results.iter().filter_map(|result| result.get(name)).collect();
        if values.is_empty() {
            missing.push(name.clone());
        } else if values.iter().any(|value| value.is_object()) {
            missing.extend(missing_keys(&docs["contains"], &values).iter().map(|inner| format!("{name}.{inner}")));
        }
    }
    missing
}

#[test]
fn each_documented_return_value_is_given() {
    let mut folder = Folder::new();
    folder.set("RACKWRIGHT_PYTHON", "none");
    folder.write("play.yml", std::fs::read(project("tests/arguments/returns.yml")).unwrap());
    folder.write("server.py", std::fs::read(project("tests/conformance/cases/uri-replies/server.py")).unwrap());
    folder.rackwright(&["run", "play.yml"]).succeeds();
    let results: Value = serde_json::from_str(&folder.read("results.json")).unwrap();
    let mut missing = Vec::new();
    for (name, results) in entries(&results) {
        let documented = &DOCS[format!("ansible.builtin.{name}")]["return"];
        assert!(documented.is_object(), "{name} documents no return values");
        let results: Vec<_> = results.as_array().unwrap().iter().collect();
        missing.extend(missing_keys(documented, &results).iter().map(|key| format!("{name}: {key}")));
    }
    // That one needs SELinux, which `file_labels` sets up.
    assert_eq!(missing, ["get_url: secontext"]);
}
