//! Which hosts a play runs on, in what order, and how many at a time.

use std::collections::HashSet;

use rackwright_core::value::Value;
use rand::seq::SliceRandom;

use super::keywords;
use crate::engine::batch::{Batch, NO_HOST};
use crate::engine::run_state::RunState;
use crate::engine::vars_files::{Strictness, load_vars_files};
use crate::inventory;
use crate::playbook::{Play, Problem};

/// The play's name and hosts, after `--limit`.
pub fn name_and_hosts(run: &RunState<'_>, play: &Play) -> Result<(String, Vec<String>), Problem> {
    let unstarted = Batch::unstarted(run, play);
    load_vars_files(&unstarted, NO_HOST, Strictness::Lenient)?;
    Ok((name(&unstarted), in_order(&unstarted, hosts(&unstarted)?)?))
}

pub fn name(batch: &Batch<'_>) -> String {
    let rendered = |written: &Value| keywords::render(batch, written).unwrap_or(written.clone());
    if batch.play.name.truthy() {
        return rendered(&batch.play.name).to_string();
    }
    rendered(&batch.play.hosts).listed().iter().map(Value::to_string).collect::<Vec<_>>().join(",")
}

fn pattern(batch: &Batch<'_>) -> Result<String, Problem> {
    let entries = keywords::render(batch, &batch.play.hosts)?.listed();
    let texts: Vec<_> = entries.iter().map(Value::to_string).collect();
    if texts.iter().any(|text| text.trim().is_empty()) {
        return Err(Problem::invalid("`hosts` cannot have an empty value", Some(&batch.play.position)));
    }
    let terms: Vec<_> = texts.iter().flat_map(|text| inventory::terms_of(text)).collect();
    // The comma at the end keeps a lone term whole.
    Ok(terms.join(",") + ",")
}

/// Complains of each part of `hosts` and `--limit` that names nothing.
pub fn check_pattern(batch: &Batch<'_>) -> Result<(), Problem> {
    let run = batch.run;
    for pattern in run.options.limit.iter().chain([&pattern(batch)?]) {
        for term in run.inventory.read().unmatched(pattern) {
            let complaint = format!("Could not match supplied host pattern, ignoring: {term}");
            match run.library.settings.get("HOST_PATTERN_MISMATCH").as_str() {
                Some("ignore") => {}
                Some("error") => return Err(Problem::missing(complaint, batch.play.hosts.position())),
                _ => run.warn_once(&complaint),
            }
        }
    }
    Ok(())
}

/// After `--limit`, in the inventory's order.
pub fn hosts(batch: &Batch<'_>) -> Result<Vec<String>, Problem> {
    let select = |pattern: &str| {
        batch.run.inventory.read().select(pattern).map_err(|why| Problem::invalid(why, Some(&batch.play.position)))
    };
    let mut hosts = select(&pattern(batch)?)?;
    if let Some(limit) = &batch.run.options.limit {
        let allowed: HashSet<_> = select(limit)?.into_iter().collect();
        hosts.retain(|host| allowed.contains(host));
    }
    Ok(hosts)
}

pub fn in_order(batch: &Batch<'_>, mut hosts: Vec<String>) -> Result<Vec<String>, Problem> {
    match keywords::option(batch, "order")?.as_str().unwrap_or("inventory") {
        "inventory" => {}
        "reverse_inventory" => hosts.reverse(),
        "sorted" => hosts.sort(),
        "reverse_sorted" => hosts.sort_by(|a, b| b.cmp(a)),
        "shuffle" => hosts.shuffle(&mut rand::rng()),
        other => return Err(Problem::invalid(format!("there is no order `{other}`"), Some(&batch.play.position))),
    }
    Ok(hosts)
}

/// Cuts the hosts up as `serial` says. The last size is repeated until all hosts have had their turn.
pub fn batches<'a>(hosts: &'a [String], sizes: &[Value]) -> Result<Vec<&'a [String]>, String> {
    let mut batches = Vec::new();
    let mut waiting = hosts;
    while !waiting.is_empty() {
        let size = match sizes.get(batches.len()).or(sizes.last()) {
            Some(written) => batch_size(&written.to_string(), hosts.len())?,
            None => hosts.len(),
        };
        let (batch, rest) = waiting.split_at(size.min(waiting.len()));
        batches.push(batch);
        waiting = rest;
    }
    Ok(batches)
}

fn batch_size(written: &str, total: usize) -> Result<usize, String> {
    let Ok(number) = written.trim().trim_end_matches('%').parse::<f64>() else {
        return Err(format!("`serial` cannot be {written:?}"));
    };
    Ok(if written.contains('%') {
        ((total as f64 * number / 100.0) as usize).max(1)
    } else if number < 1.0 {
        total
    } else {
        number as usize
    })
}
