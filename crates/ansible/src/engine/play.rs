//! One play: its hosts, its batches and its sections.

use std::io::IsTerminal;
use std::sync::Arc;

use parking_lot::Mutex;
use rackwright_core::value::{Gap, Map, MapExt, Position, Value, coerce, secret};
use rackwright_core::{files, runtime};
use rand::seq::SliceRandom;

use super::state::{Batch, Stop};
use super::variables::Scope;
use super::{Engine, Event, Frame};
use crate::modules::control::ask;
use crate::playbook::{Play, Problem};
use crate::template::Templar;

/// One batch of a play while it runs.
pub struct Running<'a> {
    pub engine: &'a Engine<'a>,
    pub play: &'a Play,
    pub name: String,
    pub all_hosts: Vec<String>,
    pub hosts: Vec<String>,
    pub prompted: Map,
    pub frame: Arc<Frame>,
    pub max_fail_percentage: Option<f64>,
    pub batch: Mutex<Batch>,
}

impl Engine<'_> {
    /// A play that has not started, which is enough to render what belongs to no host.
    pub(super) fn idle<'a>(&'a self, play: &'a Play) -> Running<'a> {
        let public_roles = if self.library.settings.get("DEFAULT_PRIVATE_ROLE_VARS").truthy() {
            Vec::new()
        } else {
            play.roles.clone()
        };
        let (name, all_hosts, hosts, prompted) = Default::default();
        let batch = Mutex::new(Batch { public_roles, ..Batch::default() });
        Running {
            engine: self,
            play,
            name,
            all_hosts,
            hosts,
            prompted,
            frame: Frame::of_play(&play.inherited),
            max_fail_percentage: None,
            batch,
        }
    }

    /// The play's name and hosts, after `--limit`.
    pub fn name_and_hosts(&self, play: &Play) -> Result<(String, Vec<String>), Problem> {
        let idle = self.idle(play);
        idle.load_vars_files("", true)?;
        let pattern = idle.render_for_play(&play.hosts)?.listed().iter().map(Value::to_string).collect::<Vec<_>>();
        let select = |pattern: &str| {
            self.inventory.read().select(pattern).map_err(|why| Problem::invalid(why, Some(&play.position)))
        };
        let mut hosts = select(&pattern.join(","))?;
        if let Some(limit) = self.options.limit.as_deref().map(select).transpose()? {
            hosts.retain(|host| limit.contains(host));
        }
        match idle.option("order")?.as_str().unwrap_or("inventory") {
            "inventory" => {}
            "reverse_inventory" => hosts.reverse(),
            "sorted" => hosts.sort(),
            "reverse_sorted" => hosts.sort_by(|a, b| b.cmp(a)),
            "shuffle" => hosts.shuffle(&mut rand::rng()),
            other => return Err(Problem::invalid(format!("there is no order `{other}`"), Some(&play.position))),
        }
        Ok((idle.render_for_play(&play.name).unwrap_or(play.name.clone()).to_string(), hosts))
    }

    /// Says whether the next play should run.
    pub(super) fn run_play(&self, play: &Play) -> Result<bool, Problem> {
        let (name, all_hosts) = self.name_and_hosts(play)?;
        let idle = self.idle(play);
        let prompted = idle.prompt()?;
        if all_hosts.is_empty() {
            (self.listener)(&Event::PlayStarted(&name));
            (self.listener)(&Event::NoHostsMatched);
        }
        let max_fail_percentage =
            coerce::to_float(&idle.option("max_fail_percentage")?.to_string().trim_end_matches('%').into());
        for batch in batches(&all_hosts, &idle.option("serial")?.listed())
            .map_err(|why| Problem::invalid(why, Some(&play.position)))?
        {
            (self.listener)(&Event::PlayStarted(&name));
            let hosts: Vec<_> = batch.iter().filter(|host| idle.is_alive(host)).cloned().collect();
            let running = Running {
                name: name.clone(),
                all_hosts: all_hosts.clone(),
                hosts,
                prompted: prompted.clone(),
                max_fail_percentage,
                ..self.idle(play)
            };
            running.run_batch()?;
            let all_failed = !running.hosts.is_empty()
                && running.hosts.iter().all(|host| self.with_host(host, |host| host.has_failed || host.is_unreachable));
            match running.batch.into_inner().stop {
                Some(Stop::Problem(problem)) => return Err(problem),
                Some(Stop::Fatal) => return Ok(false),
                _ if all_failed || runtime::is_stopping() => return Ok(false),
                Some(Stop::EndPlay) => break,
                Some(Stop::EndBatch) | None => {}
            }
        }
        Ok(true)
    }
}

impl Running<'_> {
    pub fn is_alive(&self, host: &str) -> bool {
        self.engine.with_host(host, |host| !host.has_failed && !host.is_unreachable)
            && !self.batch.lock().ended_hosts.contains(host)
    }

    /// Calls `work` with the templar of something at `position`, on `host`.
    pub fn templating<T>(
        &self,
        host: &str,
        frame: &Frame,
        position: &Position,
        work: impl FnOnce(&Templar<'_>) -> T,
    ) -> T {
        let (scope, search_path) = (
            Scope { running: self, host: host.to_owned(), frame: Some(frame) },
            frame.search_path(position, &self.play.dir),
        );
        work(&Templar::new(&scope, &self.engine.library.surroundings, &search_path))
    }

    fn render_for_play(&self, value: &Value) -> Result<Value, Problem> {
        let rendered = self.templating("", &self.frame, &self.play.position, |templar| templar.render_known(value));
        rendered.map_err(|gap| Problem::invalid(gap, value.position()))
    }

    fn option(&self, name: &str) -> Result<Value, Problem> {
        self.render_for_play(&self.play.options.get(name).into())
    }

    /// A file's name can depend on the host. With `leniently`, one that cannot be told yet is passed over.
    pub fn load_vars_files(&self, host: &str, leniently: bool) -> Result<(), Problem> {
        let mut variables = Map::new();
        for entry in &self.play.vars_files {
            let names =
                match self.templating(host, &self.frame, &self.play.position, |templar| templar.render_known(entry)) {
                    Err(Gap::Undefined(_) | Gap::Unknown(_)) if leniently => continue,
                    names => names.map_err(|gap| Problem::invalid(gap, entry.position()))?,
                };
            match names
                .listed()
                .iter()
                .find_map(|name| files::find(std::slice::from_ref(&self.play.dir), "vars", &name.to_string()))
            {
                Some(path) => variables.extend(self.engine.library.variables(&path, entry.position())?),
                None if leniently && (host.is_empty() || names != *entry) => {}
                None => {
                    return Err(Problem::missing(format!("the vars file {names:?} was not found"), entry.position()));
                }
            }
            self.batch.lock().vars_files.insert(host.to_owned(), Arc::new(variables.clone()));
        }
        Ok(())
    }

    fn prompt(&self) -> Result<Map, Problem> {
        let mut answers = Map::new();
        for entry in
            self.play.prompts.iter().filter(|entry| !self.engine.library.extra_vars.contains_key(&entry["name"]))
        {
            if let Some(option) = ["encrypt", "confirm"].iter().find(|option| entry[**option].truthy()) {
                return Err(Problem::unsupported(
                    "keyword",
                    option,
                    format!("`{option}` in vars_prompt is not supported"),
                    entry.position(),
                ));
            }
            let (entry, name) = (self.render_for_play(entry)?, entry["name"].to_string());
            let is_private = entry["private"].to_bool().unwrap_or(true);
            let typed = std::io::stdin()
                .is_terminal()
                .then(|| ask(&format!("{}: ", entry.get("prompt").unwrap_or(&entry["name"])), !is_private));
            let typed = typed
                .transpose()
                .map_err(|error| Problem::invalid(error, None))?
                .filter(|typed| !typed.is_empty())
                .map(Value::from);
            let answer = typed
                .map(|typed| if is_private { secret::mark(&typed) } else { typed })
                .or(entry.get("default").cloned());
            answers.set(
                &name,
                answer.ok_or_else(|| {
                    Problem::missing(
                        format!("`{name}` was not typed and has no default: give it with -e"),
                        Some(&self.play.position),
                    )
                })?,
            );
        }
        Ok(answers)
    }

    fn run_batch(&self) -> Result<(), Problem> {
        let settings = &self.engine.library.settings;
        self.add_handlers(&self.play.handlers, &self.frame);
        ["".to_owned()].iter().chain(&self.hosts).try_for_each(|host| self.load_vars_files(host, true))?;
        let gathers = self
            .option("gather_facts")?
            .to_bool()
            .unwrap_or(settings.get("DEFAULT_GATHERING").as_str() != Some("explicit"));
        let is_smart = settings.get("DEFAULT_GATHERING").as_str() == Some("smart");
        let force_handlers = self.option("force_handlers")?.to_bool().unwrap_or(self.engine.options.force_handlers);
        let run = |hosts: &[String]| {
            let ungathered = hosts
                .iter()
                .filter(|host| gathers && !(is_smart && self.engine.with_host(host, |host| !host.facts.is_empty())));
            self.run_steps(std::slice::from_ref(&self.play.gather_facts), &self.frame, ungathered.cloned().collect());
            if let Err(problem) =
                hosts.iter().filter(|host| self.is_alive(host)).try_for_each(|host| self.load_vars_files(host, false))
            {
                self.stop(Stop::Problem(problem));
            }
            for section in &self.play.sections {
                let progress = self.run_steps(
                    section,
                    &self.frame,
                    hosts.iter().filter(|host| self.is_alive(host)).cloned().collect(),
                );
                self.flush_handlers(
                    false,
                    if force_handlers { [progress.alive, progress.failed].concat() } else { progress.alive },
                );
            }
        };
        let strategy =
            Some(self.option("strategy")?).filter(Value::truthy).unwrap_or(settings.get("DEFAULT_STRATEGY").clone());
        match crate::modules::short_name(&strategy.to_string()) {
            "linear" => run(&self.hosts),
            "free" | "host_pinned" => drop(runtime::in_parallel(&self.hosts, self.engine.options.forks, |host| {
                run(std::slice::from_ref(host))
            })),
            other => {
                return Err(Problem::unsupported(
                    "keyword",
                    other,
                    format!("the strategy `{other}` is not supported"),
                    Some(&self.play.position),
                ));
            }
        }
        Ok(())
    }

    pub fn stop(&self, stop: Stop) {
        self.batch.lock().stop.get_or_insert(stop);
    }
}

/// The last size is repeated until all hosts have had their turn.
fn batches<'a>(mut hosts: &'a [String], sizes: &[Value]) -> Result<Vec<&'a [String]>, String> {
    let total = hosts.len();
    let mut batches = Vec::new();
    while !hosts.is_empty() {
        let size = sizes.get(batches.len()).or(sizes.last()).map_or("0".into(), Value::to_string);
        let number =
            size.trim().trim_end_matches('%').parse::<f64>().map_err(|_| format!("`serial` cannot be {size:?}"))?;
        let size = if size.contains('%') {
            ((total as f64 * number / 100.0) as usize).max(1)
        } else if number < 1.0 {
            total
        } else {
            number as usize
        };
        batches.extend(hosts.split_off(..size.min(hosts.len())));
    }
    Ok(batches)
}
