//! Filters, order and pages, as AWX's lists have them.

use std::sync::Arc;

use axum::RequestPartsExt;
use axum::extract::{self, FromRequestParts, NestedPath};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use rackwright_core::value::json::Json;
use serde_json::json;

use super::answer::{Answer, Refused, blocking, ok};
use super::shapes;
use crate::queue::Queue;
use crate::store::{Job, Label, Query, Store, Table};

const NOT_FILTERS: [&str; 5] = ["page", "page_size", "order_by", "no_truncate", "format"];
const FLAGS: [&str; 3] = ["failed", "changed", "has_secrets"];
const FIELDS_OF_GIVEN: [&str; 4] = ["id", "name", "identifier", "next_run"];
const USUAL_PAGE: i64 = 25;
const LARGEST_PAGE: i64 = 200;
/// `awx --monitor` reads a single page once the job has ended.
const PAGE_FOR_MONITOR: i64 = 10_000;

/// A request for a list.
pub struct Listing {
    /// The whole path, for links to other pages.
    path: String,
    /// Any name may be a filter, and may come twice.
    parameters: Vec<(String, String)>,
}

/// `status__in=error,canceled`.
struct Filter<'a> {
    field: &'a str,
    lookup: &'a str,
    value: &'a str,
}

struct Order<'a> {
    field: &'a str,
    is_reversed: bool,
}

struct Page {
    /// From 1.
    number: i64,
    size: i64,
}

impl Page {
    fn offset(&self) -> i64 {
        (self.number - 1) * self.size
    }
}

impl<S: Sync> FromRequestParts<S> for Listing {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Response> {
        let base = parts.extract::<NestedPath>().await.map_err(IntoResponse::into_response)?;
        let extract::Query(parameters) =
            extract::Query::try_from_uri(&parts.uri).map_err(IntoResponse::into_response)?;
        Ok(Self { path: format!("{}{}/", base.as_str(), parts.uri.path()), parameters })
    }
}

impl Listing {
    pub async fn of_jobs(self, queue: Arc<Queue>, base: NestedPath, query: Query) -> Answer {
        blocking(move || {
            let shape = |job: &Job| Ok(shapes::job(base.as_str(), job, &queue.store)?);
            self.of_stored(&queue.store, query, shape)
        })
        .await
    }

    /// A page of the rows that `query` and the filters select.
    pub fn of_stored<T: Table>(&self, store: &Store, mut query: Query, shape: impl Fn(&T) -> Answer<Json>) -> Answer {
        for filter in self.filters() {
            if T::NAME == Job::NAME && filter.field == "labels" {
                query.require_label(&filter.on_related().sql_condition::<Label>()?, filter.value);
            } else if T::NAME == Job::NAME && (filter.field, filter.lookup) == ("approval", "exact") {
                query.require_review_state(filter.value);
            } else {
                query.require(filter.sql_condition::<T>()?, filter.sql_value());
            }
        }
        for Order { field, is_reversed } in self.order() {
            query.order_by(column::<T>(field)?, is_reversed);
        }
        let page = self.page()?;
        query.offset = page.offset();
        query.limit = Some(page.size);
        let count = store.count::<T>(&query)?;
        let results = store.select::<T>(&query)?.iter().map(shape).collect::<Answer<_>>()?;
        self.reply(&page, count, results)
    }

    /// A page of those of `objects` that the filters select.
    pub fn of_given(&self, mut objects: Vec<Json>) -> Answer {
        let check_field = |field: &str| if FIELDS_OF_GIVEN.contains(&field) { Ok(()) } else { Err(unknown(field)) };
        for Filter { field, lookup, value } in self.filters() {
            check_field(field)?;
            match lookup {
                "exact" => objects.retain(|object| is_written_as(&object[field], value)),
                "contains" | "icontains" => {
                    objects.retain(|object| sortable(&object[field]).to_lowercase().contains(&value.to_lowercase()));
                }
                _ => return Err(unknown(lookup)),
            }
        }
        // The sort is stable, so the field that counts most comes last.
        for Order { field, is_reversed } in self.order().rev() {
            check_field(field)?;
            objects.sort_by(|one, other| {
                let ordering = sortable(&one[field]).cmp(&sortable(&other[field]));
                if is_reversed { ordering.reverse() } else { ordering }
            });
        }
        let page = self.page()?;
        let count = objects.len() as i64;
        let results = objects.into_iter().skip(page.offset() as usize).take(page.size as usize).collect();
        self.reply(&page, count, results)
    }

    /// The last of that name.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    fn filters(&self) -> impl Iterator<Item = Filter<'_>> {
        let filters = self.parameters.iter().filter(|(name, _)| !NOT_FILTERS.contains(&&**name));
        filters.map(|(name, value)| Filter::new(name, value))
    }

    fn order(&self) -> impl DoubleEndedIterator<Item = Order<'_>> {
        let terms = self.parameter("order_by").into_iter().flat_map(|terms| terms.split(','));
        terms.map(|term| Order { field: term.trim_start_matches('-'), is_reversed: term.starts_with('-') })
    }

    fn page(&self) -> Answer<Page> {
        let Ok(number @ 1..) = self.parameter("page").unwrap_or("1").parse::<u32>() else {
            return Err(invalid_page());
        };
        let is_monitor = self.parameter("no_truncate").is_some() && self.parameter("order_by") == Some("start_line");
        let size = match self.parameter("page_size").map(str::parse::<i64>) {
            Some(Ok(size @ 1..)) => size.min(LARGEST_PAGE),
            _ if is_monitor => PAGE_FOR_MONITOR,
            _ => USUAL_PAGE,
        };
        Ok(Page { number: number.into(), size })
    }

    fn reply(&self, page: &Page, count: i64, results: Vec<Json>) -> Answer {
        if results.is_empty() && page.number > 1 {
            return Err(invalid_page());
        }
        let next = (page.offset() + page.size < count).then(|| self.link_to(page.number + 1));
        let previous = (page.number > 1).then(|| self.link_to(page.number - 1));
        ok(json!({"count": count, "next": next, "previous": previous, "results": results}))
    }

    fn link_to(&self, page: i64) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.parameters.iter().filter(|(name, _)| name != "page"));
        query.append_pair("page", &page.to_string());
        format!("{}?{}", self.path, query.finish())
    }
}

impl<'a> Filter<'a> {
    fn new(name: &'a str, value: &'a str) -> Self {
        // How `awx --monitor` asks for the jobs of a workflow.
        let name = name.strip_prefix("unified_job_node__").unwrap_or(name);
        let (field, lookup) = name.split_once("__").unwrap_or((name, "exact"));
        Self { field, lookup, value }
    }

    /// `labels__name__in` asks `name__in` of the labels. `labels` and `labels__in` ask about their ids.
    fn on_related(&self) -> Self {
        match self.lookup {
            "exact" | "in" => Self { field: "id", ..*self },
            name => Self::new(name, self.value),
        }
    }

    /// With a `?` for the value.
    fn sql_condition<T: Table>(&self) -> Answer<String> {
        let column = if T::NAME == Job::NAME && self.field == "failed" {
            "CAST(status IN ('failed', 'error', 'canceled') AS INTEGER)"
        } else {
            column::<T>(self.field)?
        };
        Ok(match self.lookup {
            "exact" => format!("{column} = ?"),
            "gt" => format!("{column} > ?"),
            "gte" => format!("{column} >= ?"),
            "lt" => format!("{column} < ?"),
            "lte" => format!("{column} <= ?"),
            "in" => format!("instr(',' || ? || ',', ',' || {column} || ',')"),
            "contains" | "icontains" => format!("instr(lower({column}), lower(?))"),
            other => return Err(unknown(other)),
        })
    }

    /// SQLite keeps a flag as a number.
    fn sql_value(&self) -> &str {
        let is_flag = FLAGS.contains(&self.field);
        match self.value.to_ascii_lowercase().as_str() {
            "false" if is_flag => "0",
            "true" if is_flag => "1",
            _ => self.value,
        }
    }
}

/// The table's own text for it, so that none of a client's gets into the SQL.
fn column<T: Table>(field: &str) -> Answer<&'static str> {
    T::COLUMNS.iter().copied().find(|own| *own == field).ok_or_else(|| unknown(field))
}

fn is_written_as(field: &Json, text: &str) -> bool {
    field == text || text.parse::<i64>().is_ok_and(|number| *field == number)
}

/// A number is padded, so that it sorts as text.
fn sortable(field: &Json) -> String {
    field.as_str().map_or_else(|| format!("{:0>12}", field.to_string()), str::to_owned)
}

fn unknown(field: &str) -> Refused {
    Refused::new(StatusCode::BAD_REQUEST, &format!("Invalid field name: {field}"))
}

fn invalid_page() -> Refused {
    Refused::new(StatusCode::NOT_FOUND, "Invalid page.")
}
