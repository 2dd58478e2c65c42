//! `vars_files`. A file's name can depend on the host, and on its facts.

use std::sync::Arc;

use rackwright_core::value::Gap;

use super::batch::{Batch, NO_HOST};
use super::variables::{Scope, Viewer};
use crate::layers::Layers;
use crate::playbook::{Problem, find_vars_file};
use crate::template::Templar;

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// Before the facts are there: a file whose name may still change need not exist.
    Lenient,
    Strict,
}

pub fn load_vars_files(batch: &Batch<'_>, host: &str, strictness: Strictness) -> Result<(), Problem> {
    let Batch { run, play, .. } = batch;
    if play.vars_files.is_empty() {
        return Ok(());
    }
    let is_lenient = strictness == Strictness::Lenient;
    let scope = Scope::new(batch, host, Viewer::VarsFiles);
    let templar = Templar::new(&scope, &run.library.surroundings, std::slice::from_ref(&play.dir));
    let mut variables = Layers::default();
    let show =
        |variables: &Layers| batch.loaded.write().vars_files.insert(host.to_owned(), Arc::new(variables.clone()));
    show(&variables);
    for entry in &play.vars_files {
        let names = match templar.render_known(entry) {
            Ok(names) => names,
            Err(Gap::Undefined(_) | Gap::Unknown(_)) if is_lenient => continue,
            // A later task may still gather what it needs.
            Err(gap @ Gap::Undefined(_)) if !run.hosts.with(host, |host| host.has_setup_facts()) => {
                run.warn_once(&format!("the vars file {entry} is passed over for now: {gap}"));
                continue;
            }
            Err(gap) => return Err(Problem::missing(gap, entry.position())),
        };
        match find_vars_file(&names, &play.dir) {
            Some(path) => variables.add(run.library.listed_variables(&path, entry.position())?),
            None if is_lenient && (host == NO_HOST || names != *entry) => {}
            None => return Err(Problem::missing(format!("the vars file {names:?} was not found"), entry.position())),
        }
        // The next file's name may use what this one sets.
        show(&variables);
    }
    Ok(())
}
