//! Putting a whole list together from its pages.

use http::Method;
use indexmap::IndexMap;
use rackwright_core::value::{Value, json};

use super::connection::Connection;
use super::objects::Kind;
use crate::http::Reply;
use crate::{Error, Result};

const LARGEST_PAGE: usize = 100;
const DEFAULT_PAGE: usize = 20;
const MOST_RELISTINGS: usize = 8;

pub struct Page {
    objects: Vec<Value>,
    /// Of all pages. A proxy may not pass it on.
    total: Option<usize>,
}

impl Page {
    /// Asks with no query at all.
    pub fn first(connection: &Connection, kind: Kind) -> Result<Self> {
        Self::of(connection.send(Method::GET, kind.route(), None)?)
    }

    fn of(reply: Reply) -> Result<Self> {
        if reply.status == 404 {
            let hint = "Check NVIDIA_BMM_API_URL, NVIDIA_BMM_ORG and NVIDIA_BMM_DEFAULT_API_PATH_PREFIX, \
                        and the ids in the query";
            return Err(Error::permanent(reply.error().with_hint(hint)));
        }
        let reply = reply.success()?;
        let body = reply.json()?;
        let objects =
            body.as_list().ok_or_else(|| Error::permanent(format!("{}: the reply is not a list", reply.label)))?;
        let paging = reply.headers.get("x-pagination").and_then(|header| json::parse(header.to_str().ok()?).ok());
        let total = paging.and_then(|paging| paging["total"].as_int()?.try_into().ok());
        Ok(Self { objects: objects.to_vec(), total })
    }
}

/// Pages go by offset, so a list that changed between two of them may have skipped an object, and is read again.
pub fn whole_list(connection: &Connection, kind: Kind, filters: &[(&str, Value)]) -> Result<Vec<Value>> {
    for _ in 0..MOST_RELISTINGS {
        if let Some(objects) = read_pages(connection, kind, filters)? {
            return Ok(objects);
        }
    }
    Err(failed(connection, kind, "the pages never added up to one whole list"))
}

/// `None` if the list changed meanwhile.
fn read_pages(connection: &Connection, kind: Kind, filters: &[(&str, Value)]) -> Result<Option<Vec<Value>>> {
    let mut by_id = IndexMap::new();
    let mut first_total = None;
    for number in 1.. {
        let path = format!("{}?{}", kind.route(), query_for_page(number, filters));
        let reply = connection.send(Method::GET, &path, None)?;
        if reply.status == 400 && connection.api.path_prefix == "forge" {
            return read_unpaged(connection, kind, filters).map(Some);
        }
        let Page { objects, total } = Page::of(reply)?;
        let size = objects.len();
        let known_before = by_id.len();
        by_id.extend(objects.into_iter().map(|object| (object["id"].clone(), object)));
        let has_repeats = by_id.len() != known_before + size;
        let has_new_total = *first_total.get_or_insert(total) != total;
        if has_repeats || has_new_total {
            return Ok(None);
        }
        let has_more = match total {
            Some(total) => by_id.len() < total,
            None => [DEFAULT_PAGE, LARGEST_PAGE].contains(&size),
        };
        if !has_more {
            break;
        }
        if size == 0 {
            return Ok(None);
        }
    }
    Ok(Some(by_id.into_values().collect()))
}

fn query_for_page(number: usize, filters: &[(&str, Value)]) -> String {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    for (key, value) in filters {
        let text = value.as_str().map_or_else(|| value.to_json().to_string(), str::to_owned);
        query.append_pair(key, &text);
    }
    query.append_pair("pageNumber", &number.to_string());
    query.append_pair("pageSize", &LARGEST_PAGE.to_string());
    query.finish()
}

/// For a `forge` proxy that refuses every query.
fn read_unpaged(connection: &Connection, kind: Kind, filters: &[(&str, Value)]) -> Result<Vec<Value>> {
    let Page { objects, total } = Page::first(connection, kind)?;
    let refusal = |why: String| failed(connection, kind, &format!("the server refuses queries, {why}"));
    let may_be_partial = total.map_or(objects.len() == DEFAULT_PAGE, |total| total > objects.len());
    if may_be_partial {
        return Err(refusal(format!("and gave only the first {}", objects.len())));
    }
    for (key, _) in filters {
        if objects.first().is_some_and(|object| object.get(key).is_none()) {
            return Err(refusal(format!("so `{key}` cannot be applied")));
        }
    }
    Ok(objects)
}

fn failed(connection: &Connection, kind: Kind, why: &str) -> Error {
    Error::permanent(format!("GET {}/{}: {why}", connection.base, kind.route()))
}
