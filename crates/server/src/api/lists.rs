//! Filters, order and pages, as AWX's lists have them.

use axum::http::StatusCode;
use rackwright_core::value::json::Json;
use serde_json::json;

use super::{Answer, Refused, Request, ok, refused};
use crate::store::{Query, Store, Table};

const NOT_FILTERS: [&str; 5] = ["page", "page_size", "order_by", "no_truncate", "format"];

struct Page {
    number: i64,
    size: i64,
}

fn unknown(field: &str) -> Refused {
    refused(StatusCode::BAD_REQUEST, &format!("Invalid field name: {field}"))
}

/// Each as its field, its look-up and its value.
fn filters(request: &Request) -> impl Iterator<Item = (&str, &str, &str)> {
    request.query.iter().filter(|(name, _)| !NOT_FILTERS.contains(&&**name)).map(|(name, value)| {
        let (field, lookup) = name.split_once("__").unwrap_or((name, "exact"));
        (field, lookup, &**value)
    })
}

/// Each as its field, and whether it is reversed.
fn order(request: &Request) -> impl DoubleEndedIterator<Item = (&str, bool)> {
    request
        .parameter("order_by")
        .into_iter()
        .flat_map(|fields| fields.split(','))
        .map(|field| (field.trim_start_matches('-'), field.starts_with('-')))
}

impl Page {
    fn of(request: &Request) -> Answer<Self> {
        let number = request
            .parameter("page")
            .unwrap_or("1")
            .parse::<u32>()
            .ok()
            .filter(|number| *number > 0)
            .ok_or_else(Self::invalid)?;
        // `awx --monitor` reads a single page once the job has ended.
        let usual = if request.parameter("no_truncate").is_some() && request.parameter("order_by") == Some("start_line")
        {
            10_000
        } else {
            25
        };
        Ok(Self {
            number: number.into(),
            size: request
                .parameter("page_size")
                .and_then(|size| size.parse::<i64>().ok())
                .filter(|size| *size > 0)
                .map_or(usual, |size| size.min(200)),
        })
    }

    fn invalid() -> Refused {
        refused(StatusCode::NOT_FOUND, "Invalid page.")
    }

    fn offset(&self) -> i64 {
        (self.number - 1) * self.size
    }

    fn reply(&self, request: &Request, count: i64, results: Vec<Json>) -> Answer {
        if results.is_empty() && self.number > 1 {
            return Err(Self::invalid());
        }
        let link = |number: i64| {
            let others = request.query.iter().filter(|(name, _)| name != "page");
            format!(
                "{}{}/?{}",
                request.base,
                request.path,
                url::form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(others)
                    .append_pair("page", &number.to_string())
                    .finish()
            )
        };
        let (next, previous) = (
            (self.offset() + self.size < count).then(|| link(self.number + 1)),
            (self.number > 1).then(|| link(self.number - 1)),
        );
        ok(json!({"count": count, "next": next, "previous": previous, "results": results}))
    }
}

pub fn stored<T: Table>(store: &Store, request: &Request, mut query: Query, shape: impl Fn(&T) -> Json) -> Answer {
    let column = |field: &str| T::COLUMNS.iter().find(|own| **own == field).ok_or_else(|| unknown(field));
    for (field, lookup, value) in filters(request) {
        let column = if (T::NAME, field) == ("jobs", "failed") {
            "CAST(status IN ('failed', 'error', 'canceled') AS INTEGER)"
        } else {
            column(field)?
        };
        let condition = match lookup {
            "in" => format!("instr(',' || ? || ',', ',' || {column} || ',')"),
            "contains" | "icontains" => format!("instr(lower({column}), lower(?))"),
            _ => {
                let operators = [("exact", "="), ("gt", ">"), ("gte", ">="), ("lt", "<"), ("lte", "<=")];
                format!(
                    "{column} {} ?",
                    operators.iter().find(|(name, _)| *name == lookup).ok_or_else(|| unknown(lookup))?.1
                )
            }
        };
        let as_number = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(value));
        query.conditions.push((condition, as_number.map_or(value.to_owned(), |number| number.to_string())));
    }
    query.order = order(request)
        .map(|(field, is_reversed)| Ok(format!("{} {},", column(field)?, if is_reversed { "DESC" } else { "ASC" })))
        .collect::<Answer<_>>()?;
    let page = Page::of(request)?;
    (query.offset, query.limit) = (page.offset(), Some(page.size));
    page.reply(request, store.count::<T>(&query)?, store.select::<T>(&query)?.iter().map(shape).collect())
}

pub fn given(request: &Request, mut all: Vec<Json>) -> Answer {
    let text = |object: &Json, field: &str| {
        object[field].as_str().map_or_else(|| format!("{:0>12}", object[field].to_string()), str::to_owned)
    };
    let known = |field: &str| ["id", "name"].contains(&field).then_some(()).ok_or_else(|| unknown(field));
    for (field, lookup, value) in filters(request) {
        known(field)?;
        match lookup {
            "exact" => all.retain(|object| {
                object[field] == value || value.parse::<i64>().is_ok_and(|number| object[field] == number)
            }),
            "contains" | "icontains" => all.retain(|object| text(object, field).contains(&value.to_lowercase())),
            _ => return Err(unknown(lookup)),
        }
    }
    for (field, is_reversed) in order(request).rev() {
        known(field)?;
        all.sort_by(|one, other| {
            if is_reversed {
                text(other, field).cmp(&text(one, field))
            } else {
                text(one, field).cmp(&text(other, field))
            }
        });
    }
    let page = Page::of(request)?;
    page.reply(
        request,
        all.len() as i64,
        all.into_iter().skip(page.offset() as usize).take(page.size as usize).collect(),
    )
}
