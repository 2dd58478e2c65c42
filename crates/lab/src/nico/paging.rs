//! One page of a list.

use axum::response::Response;
use serde_json::{Value, json};

use super::kind::Kind;
use super::refusal::{Result, bad};
use super::store::Store;
use crate::http::{Parameters, json_reply, with_header};
use crate::json::ValueExt;

const USUAL_PAGE_SIZE: usize = 20;
const LARGEST_PAGE_SIZE: usize = 100;
const LAST_PAGE: usize = 1 << 30;

pub fn page(store: &Store, kind: Kind, query: &Parameters) -> Result<Response> {
    let number = number_in(query, "pageNumber", 1, LAST_PAGE)?;
    let size = number_in(query, "pageSize", USUAL_PAGE_SIZE, LARGEST_PAGE_SIZE)?;
    if kind == Kind::Prefix
        && let Some(vpc_id) = query.get("vpcId")
    {
        store.get(Kind::Vpc, vpc_id)?;
    }
    let wanted: Vec<&Value> = store.all(kind).filter(|object| is_wanted(kind, query, object)).collect();
    let paging = json!({"pageNumber": number, "pageSize": size, "total": wanted.len(), "orderBy": null});
    let listed: Value = wanted.into_iter().skip((number - 1) * size).take(size).cloned().collect();
    Ok(with_header(json_reply(200, &listed), "x-pagination", &paging.to_string()))
}

fn number_in(query: &Parameters, key: &str, default: usize, most: usize) -> Result<usize> {
    let Some(given) = query.get(key) else { return Ok(default) };
    match given.parse() {
        Ok(number) if (1..=most).contains(&number) => Ok(number),
        _ => Err(bad("Failed to validate pagination request data")),
    }
}

fn is_wanted(kind: Kind, query: &Parameters, object: &Value) -> bool {
    let filters: &[&str] = match kind {
        Kind::Vpc | Kind::InstanceType => &["siteId", "status"],
        Kind::Prefix => &["siteId", "vpcId", "status"],
        Kind::Peering => &["siteId"],
        Kind::Instance => &["siteId", "vpcId", "name", "status", "instanceTypeId", "machineId"],
    };
    filters.iter().all(|key| query.get(*key).is_none_or(|wanted| object[key] == *wanted))
        && query.get("query").is_none_or(|words| object["name"].text().contains(words))
}
