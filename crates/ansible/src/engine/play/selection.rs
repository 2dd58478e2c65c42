//! Which hosts a play runs on, in what order, and how many at a time.

use rackwright_core::value::Value;
use rand::seq::SliceRandom;

use super::keywords;
use super::vars_files::{Strictness, load_vars_files};
use crate::engine::batch::{Batch, NO_HOST};
use crate::engine::run_state::RunState;
use crate::playbook::{Play, Problem};

/// The play's name and hosts, after `--limit`.
pub fn name_and_hosts(run: &RunState<'_>, play: &Play) -> Result<(String, Vec<String>), Problem> {
    let invalid = |why: String| Problem::invalid(why, Some(&play.position));
    let select = |pattern: &str| run.inventory.read().select(pattern).map_err(invalid);
    let unstarted = Batch::unstarted(run, play);
    load_vars_files(&unstarted, NO_HOST, Strictness::Lenient)?;

    let terms: Vec<_> = keywords::render(&unstarted, &play.hosts)?.listed().iter().map(Value::to_string).collect();
    let mut hosts = select(&terms.join(","))?;
    if let Some(limit) = &run.options.limit {
        let allowed = select(limit)?;
        hosts.retain(|host| allowed.contains(host));
    }
    match keywords::option(&unstarted, "order")?.as_str().unwrap_or("inventory") {
        "inventory" => {}
        "reverse_inventory" => hosts.reverse(),
        "sorted" => hosts.sort(),
        "reverse_sorted" => hosts.sort_by(|a, b| b.cmp(a)),
        "shuffle" => hosts.shuffle(&mut rand::rng()),
        other => return Err(invalid(format!("there is no order `{other}`"))),
    }
    let name = keywords::render(&unstarted, &play.name).unwrap_or(play.name.clone());
    Ok((name.to_string(), hosts))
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
