//! Which rows, in which order.

use rusqlite::{Params, params_from_iter};

/// Its SQL is made only of a table's own column names. What a client gave is bound as a value.
#[derive(Default)]
pub struct Query {
    /// Each is SQL, and the value for its `?` if it has one.
    conditions: Vec<(String, Option<String>)>,
    order: Vec<String>,
    pub offset: i64,
    /// Default: all.
    pub limit: Option<i64>,
}

impl Query {
    pub fn of(column: &str, value: impl ToString) -> Self {
        let mut query = Self::default();
        query.require(format!("{column} = ?"), value);
        query
    }

    pub fn labels_of_job(job: i64) -> Self {
        let mut query = Self::default();
        query.require("id IN (SELECT label FROM job_labels WHERE job = ?)", job);
        query
    }

    /// For jobs. `condition` is on the columns of a label.
    pub fn require_label(&mut self, condition: &str, value: impl ToString) {
        let labelled = format!("SELECT job FROM job_labels JOIN labels ON labels.id = label WHERE {condition}");
        self.require(format!("id IN ({labelled})"), value);
    }

    /// For jobs, by their last review.
    pub fn require_review_state(&mut self, state: &str) {
        let is_last = "id = (SELECT max(id) FROM reviews AS all_of_it WHERE all_of_it.job = reviews.job)";
        self.require(format!("id IN (SELECT job FROM reviews WHERE state = ? AND {is_last})"), state);
    }

    /// `condition` has one `?`, which stands for `value`.
    pub fn require(&mut self, condition: impl Into<String>, value: impl ToString) {
        self.conditions.push((condition.into(), Some(value.to_string())));
    }

    pub fn require_that(&mut self, condition: &'static str) {
        self.conditions.push((condition.to_owned(), None));
    }

    /// Each call breaks the ties of the earlier ones, and the id breaks the last.
    pub fn order_by(&mut self, column: &str, is_reversed: bool) {
        let direction = if is_reversed { "DESC" } else { "ASC" };
        self.order.push(format!("{column} {direction}"));
    }

    pub(super) fn where_clause(&self) -> String {
        let conditions: String = self.conditions.iter().map(|(condition, _)| format!(" AND {condition}")).collect();
        format!("WHERE true{conditions}")
    }

    pub(super) fn order_and_limit_clauses(&self) -> String {
        let order: String = self.order.iter().map(|term| format!("{term}, ")).collect();
        format!("ORDER BY {order}id LIMIT {} OFFSET {}", self.limit.unwrap_or(-1), self.offset)
    }

    pub(super) fn values(&self) -> impl Params {
        params_from_iter(self.conditions.iter().filter_map(|(_, value)| value.as_ref()))
    }
}
