//! Labels, and the organizations that they belong to. The operator labels each launch, to find the job if the reply
//! is lost.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{NestedPath, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use rackwright_core::value::Value;

use super::answer::{Answer, Refused, blocking, ok};
use super::extract::{Id, NamedJob, json_object};
use super::lists::Listing;
use super::shapes;
use crate::queue::Queue;
use crate::store::{Label, Query, Store};

const LONGEST_NAME: usize = 512;
const MOST_ON_A_JOB: usize = 100;

pub async fn organizations(State(queue): State<Arc<Queue>>, base: NestedPath, listing: Listing) -> Answer {
    let all = queue.options.organizations.iter().map(|own| shapes::organization(base.as_str(), own));
    listing.of_given(all.collect())
}

pub async fn organization(State(queue): State<Arc<Queue>>, base: NestedPath, Id(id): Id) -> Answer {
    let organization = queue.organization(id).ok_or_else(Refused::not_found)?;
    ok(shapes::organization(base.as_str(), organization))
}

pub async fn list(State(queue): State<Arc<Queue>>, base: NestedPath, listing: Listing) -> Answer {
    page(queue, base, listing, Query::default()).await
}

pub async fn of_job(
    State(queue): State<Arc<Queue>>,
    base: NestedPath,
    NamedJob(job): NamedJob,
    listing: Listing,
) -> Answer {
    page(queue, base, listing, Query::labels_of_job(job.id)).await
}

async fn page(queue: Arc<Queue>, base: NestedPath, listing: Listing, query: Query) -> Answer {
    let shape = move |label: &Label| Ok(shapes::label(base.as_str(), label));
    blocking(move || listing.of_stored(&queue.store, query, shape)).await
}

pub async fn one(State(queue): State<Arc<Queue>>, base: NestedPath, Id(id): Id) -> Answer {
    let label = blocking(move || Ok(queue.store.label(id)?)).await?;
    ok(shapes::label(base.as_str(), &label.ok_or_else(Refused::not_found)?))
}

pub async fn create(State(queue): State<Arc<Queue>>, base: NestedPath, body: Bytes) -> Answer {
    blocking(move || {
        let body = Value::from(json_object(&body)?);
        let name = name(&body["name"])?;
        let organization = id_in("organization", &body["organization"])?;
        if queue.organization(organization).is_none() {
            return Err(no_such_object("organization", organization));
        }
        let Some(label) = queue.store.add_label(name, organization)? else {
            return Err(Refused::wrong_field("__all__", "Label with this Name and Organization already exists."));
        };
        let location = format!("{}/labels/{}/", base.as_str(), label.id);
        let shown = axum::Json(shapes::label(base.as_str(), &label));
        Ok((StatusCode::CREATED, [(LOCATION, location)], shown).into_response())
    })
    .await
}

/// The ids in a launch's field `labels`, each of which exists.
pub fn of_launch(given: &Value, store: &Store) -> Answer<BTreeSet<i64>> {
    if given.is_null() {
        return Ok(BTreeSet::new());
    }
    let Some(items) = given.as_list().filter(|items| items.len() <= MOST_ON_A_JOB) else {
        return Err(Refused::wrong_field("labels", &format!("Must be a list of at most {MOST_ON_A_JOB} ids.")));
    };
    let mut ids = BTreeSet::new();
    for item in items {
        let id = id_in("labels", item)?;
        store.label(id)?.ok_or_else(|| no_such_object("labels", id))?;
        ids.insert(id);
    }
    Ok(ids)
}

fn name(given: &Value) -> Answer<&str> {
    let wrong = |why: &str| Err(Refused::wrong_field("name", why));
    match given.as_str().map(str::trim) {
        None if given.is_null() => wrong("This field is required."),
        None => wrong("Not a valid string."),
        Some("") => wrong("This field may not be blank."),
        Some(name) if name.contains('\0') => wrong("Null characters are not allowed."),
        Some(name) if name.chars().count() > LONGEST_NAME => {
            wrong(&format!("Ensure this field has no more than {LONGEST_NAME} characters."))
        }
        Some(name) => Ok(name),
    }
}

/// As a number, or as text.
fn id_in(field: &str, given: &Value) -> Answer<i64> {
    if given.is_null() {
        return Err(Refused::wrong_field(field, "This field is required."));
    }
    given.to_string().parse().map_err(|_| Refused::wrong_field(field, "Incorrect type. Expected pk value."))
}

fn no_such_object(field: &str, id: i64) -> Refused {
    Refused::wrong_field(field, &format!("Invalid pk \"{id}\" - object does not exist."))
}
