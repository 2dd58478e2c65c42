//! `include_tasks` and `include_role`.

use std::sync::Arc;

use rackwright_core::value::{Map, Value};

use super::play::Running;
use super::state::Stop;
use super::steps::Progress;
use super::task::{Done, Occasion, Outcome};
use super::{Event, Frame, Status, preflight};
use crate::modules::{FREE_FORM, Failure};
use crate::playbook::{Action, Inherited, Loader, Problem, ProblemKind, RoleRequest, Step, Task};
use crate::template::Templar;

const DEEPEST_INCLUDE: usize = 200;

/// What one host wants included. Hosts that want the same go through it together.
#[derive(Clone, PartialEq)]
pub struct Include {
    pub arguments: Value,
    pub loop_variables: Map,
    pub depends_on: Option<String>,
}

pub struct Loaded<'a> {
    pub what: String,
    pub steps: Vec<Step>,
    pub frame: Arc<Frame>,
    pub loader: Loader<'a>,
    is_public: bool,
}

impl Occasion<'_> {
    pub fn include(
        &self,
        templar: &Templar<'_>,
        loop_variables: &Map,
        depends_on: Option<String>,
    ) -> Result<Include, Failure> {
        let mut arguments =
            templar.render_known(&self.task.templated_arguments.clone().into())?.as_map().cloned().unwrap_or_default();
        arguments
            .extend(templar.render_known(&self.task.arguments.clone().into())?.as_map().cloned().unwrap_or_default());
        Ok(Include { arguments: arguments.into(), loop_variables: loop_variables.clone(), depends_on })
    }
}

impl Running<'_> {
    /// Of the include's own keywords only `vars` and `apply` reach what it brings in.
    pub fn load(&self, task: &Task, outer: &Arc<Frame>, include: &Include) -> Result<Loaded<'_>, Problem> {
        let (Action::IncludeTasks(applied) | Action::IncludeRole(applied)) = &task.action else {
            return Err(Problem::invalid("the task is no include", Some(&task.position)));
        };
        if outer.trail(&task.position).len() > DEEPEST_INCLUDE {
            return Err(Problem::missing(format!("includes nest deeper than {DEEPEST_INCLUDE}"), Some(&task.position)));
        }
        let params = task.inherited.vars.clone().into_iter().chain(include.loop_variables.clone()).collect();
        let is_role = matches!(task.action, Action::IncludeRole(_));
        let entered_at = (!is_role).then(|| task.position.clone());
        let frame = Arc::new(Frame {
            inherited: applied.clone(),
            params,
            entered_at,
            depends_on: include.depends_on.clone(),
            ..outer.inner()
        });
        let (mut loader, mut place) = (Loader::new(self.engine.library), frame.place(&self.play.dir));
        place.collections.splice(0..0, task.inherited.collections.clone());
        if is_role {
            let request = RoleRequest::of_include(&include.arguments, &task.position)?;
            let steps = vec![loader.role(&request, Inherited::default(), &place)?];
            return Ok(Loaded { what: request.name, steps, frame, loader, is_public: request.public });
        }
        let path = place
            .find_task_file(include.arguments.get(FREE_FORM).unwrap_or(&include.arguments["file"]), &task.position)?;
        let steps = loader.task_file(&path, &place, Some(&task.position));
        Ok(Loaded { what: path.display().to_string(), steps, frame, loader, is_public: false })
    }

    pub fn run_includes(&self, task: &Task, outer: &Arc<Frame>, done: Vec<Done>, mut progress: Progress) -> Progress {
        let mut groups: Vec<(&Include, Vec<&Done>)> = Vec::new();
        for done in &done {
            let mut next = 0;
            for include in &done.includes {
                // Each host keeps its own order, also when it includes the same thing twice.
                next += groups[next..].iter().position(|(known, _)| *known == include).unwrap_or(groups.len() - next);
                if next == groups.len() {
                    groups.push((include, Vec::new()));
                }
                groups[next].1.push(done);
                next += 1;
            }
        }
        for (include, mut members) in groups {
            members.retain(|done| progress.alive.contains(&done.report.host));
            let hosts: Vec<String> = members.iter().map(|done| done.report.host.clone()).collect();
            progress.alive.retain(|host| !hosts.contains(host));
            progress.join(match self.load_checked(task, outer, include) {
                _ if hosts.is_empty() => continue,
                Ok(loaded) => {
                    hosts.iter().for_each(|host| self.engine.with_host(host, |host| host.tally.ok += 1));
                    (self.engine.listener)(&Event::Included { what: &loaded.what, hosts: &hosts });
                    self.add_handlers(&loaded.loader.handlers, &loaded.frame);
                    self.batch
                        .lock()
                        .public_roles
                        .extend(loaded.loader.roles.iter().filter(|_| loaded.is_public).cloned());
                    self.run_steps(&loaded.steps, &loaded.frame, hosts)
                }
                Err(problem) if problem.kind == ProblemKind::Missing => {
                    for done in members {
                        let mut report =
                            super::Report { is_summary: false, status: Status::Failed, ..done.report.clone() };
                        report.fail(problem.message.as_str().into());
                        self.publish(&report);
                        self.fail_host(&report.host, outer, task, report.result.clone().into());
                    }
                    Progress { failed: hosts, ..Progress::default() }
                }
                // No `rescue` or `ignore_errors` may turn what cannot run here into a green job.
                Err(problem) => {
                    self.stop(Stop::Problem(problem));
                    Progress::default()
                }
            });
            progress.alive = self.in_order(progress.alive);
        }
        progress
    }

    fn load_checked(&self, task: &Task, outer: &Arc<Frame>, include: &Include) -> Result<Loaded<'_>, Problem> {
        let loaded = self.load(task, outer, include)?;
        let refusal = loaded
            .loader
            .problems
            .iter()
            .cloned()
            .chain(preflight::template_problems(&loaded.steps))
            .map(|problem| problem.given_plugins_in([&*self.play.dir]))
            .find(|problem| !problem.fails_only_if_reached());
        refusal.map_or(Ok(loaded), Err)
    }
}
