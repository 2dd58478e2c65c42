//! What passes between the client and the simulator, held to the vendor's OpenAPI file.

use std::collections::BTreeSet;

use serde_json::Value;
use uuid::Uuid;

use super::site::{site_with, use_the_modules};
use crate::support::http::{Exchange, recording_proxy};

fn items_of(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn has_the_type(schema: &Value, value: &Value) -> bool {
    let is_of = |kind: &Value| match kind.as_str().unwrap() {
        "string" => value.as_str().is_some_and(|text| schema["format"] != "uuid" || Uuid::parse_str(text).is_ok()),
        "integer" => value.is_i64(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => value.is_null(),
    };
    match &schema["type"] {
        Value::Null => true,
        Value::Array(kinds) => kinds.iter().any(is_of),
        kind => is_of(kind),
    }
}

/// Where a value departs from an OpenAPI schema. Unlike the schema, it allows no field that is not described.
fn departures(spec: &Value, schema: &Value, value: &Value, at: &str) -> Vec<String> {
    let schema = schema["$ref"].as_str().map_or(schema, |reference| spec.pointer(&reference[1..]).unwrap());
    if !has_the_type(schema, value) || schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
        return vec![format!("{at} is {value}")];
    }
    let mut found = Vec::new();
    for key in items_of(&schema["required"]) {
        if value.get(key.as_str().unwrap()).is_none() {
            found.push(format!("{at} lacks {key}"));
        }
    }
    for item in items_of(value) {
        found.extend(departures(spec, &schema["items"], item, at));
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        match schema["properties"].get(key).or(schema.get("additionalProperties")) {
            Some(inner) => found.extend(departures(spec, inner, field, &format!("{at}.{key}"))),
            None => found.push(format!("{at}.{key} is not described")),
        }
    }
    found
}

fn is_on_route(path: &str, route: &str) -> bool {
    let is_id = |part: &str| Uuid::parse_str(part).is_ok() || part == "acme";
    let fits = |(own, part): (&str, &str)| own == part || (own.starts_with('{') && is_id(part));
    route.split('/').count() == path.split('/').count() && route.split('/').zip(path.split('/')).all(fits)
}

/// Gives the exchange's operation, and where the exchange departs from it.
fn judge(spec: &Value, (method, target, body, reply): &Exchange) -> (String, Vec<String>) {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut routes = spec["paths"].as_object().unwrap().iter();
    let (route, methods) =
        routes.find(|(route, _)| is_on_route(path, route)).unwrap_or_else(|| panic!("{path} is no route"));
    let operation = &methods[method.to_lowercase()];
    let label = format!("{method} {route}");
    assert!(operation.is_object(), "{label} is no operation");

    let mut found = Vec::new();
    for (name, _) in url::form_urlencoded::parse(query.as_bytes()) {
        if items_of(&operation["parameters"]).iter().all(|parameter| parameter["name"] != *name) {
            found.push(format!("{label} has no parameter {name}"));
        }
    }
    let mut check = |holder: &Value, text: &str| {
        let schema = &holder["content"]["application/json"]["schema"];
        found.extend(departures(spec, schema, &serde_json::from_str(text).unwrap(), &label));
    };
    if !body.is_empty() {
        check(&operation["requestBody"], body);
    }
    if [200, 201].contains(&reply.status) {
        check(&operation["responses"][reply.status.to_string()], &reply.text);
    }
    (label, found)
}

#[test]
#[ignore = "needs NVIDIA's OpenAPI file, named by RACKWRIGHT_TEST_NICO_OPENAPI"]
fn client_and_simulator_keep_to_the_openapi_file() {
    let file = std::env::var("RACKWRIGHT_TEST_NICO_OPENAPI").unwrap();
    let spec: Value = serde_yaml::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
    let mut site = site_with(|_| {});
    let (url, exchanges) = recording_proxy(site.folder.setting("NVIDIA_BMM_API_URL"));
    site.folder.set("NVIDIA_BMM_API_URL", url);
    site.run_all(&["cluster_infra", "-cluster_infra"]);
    use_the_modules(&site).succeeds();

    let mut found = Vec::new();
    let mut operations = BTreeSet::new();
    for exchange in exchanges.lock().unwrap().iter() {
        let (operation, departures) = judge(&spec, exchange);
        operations.insert(operation);
        found.extend(departures);
    }
    assert!(found.is_empty(), "{found:#?}");
    assert!(operations.len() >= 18, "{operations:#?}");
}
