//! Loading what `include_tasks` and `include_role` bring in.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use rackwright_core::value::{Map, Value, map};

use super::batch::{Batch, NO_HOST};
use super::frame::{Frame, Part};
use super::variables::templating;
use crate::modules::{FREE_FORM, Failure};
use crate::playbook::{Action, Inherited, Loader, Problem, RoleRequest, Step, Task};
use crate::template::Templar;

const DEEPEST_INCLUDE: usize = 200;

/// What one host wants included. Hosts that want the same go through it together.
#[derive(Clone, PartialEq)]
pub struct Include {
    pub arguments: Value,
    pub loop_variables: Map,
    /// In a dry run: what it waits on whether this is included at all.
    pub depends_on: Option<String>,
}

pub struct Loaded<'a> {
    /// The role's name or the file's path.
    pub what: String,
    pub steps: Vec<Step>,
    pub frame: Arc<Frame>,
    /// Holds the roles and problems that came with the steps.
    pub loader: Loader<'a>,
}

impl Include {
    pub fn render(
        task: &Task,
        templar: &Templar<'_>,
        loop_variables: &Map,
        depends_on: Option<String>,
    ) -> Result<Self, Failure> {
        let mut arguments = Map::new();
        for written in task.templated_arguments.iter().chain([&task.arguments.clone().into()]) {
            let rendered = templar.render_known(written)?;
            arguments.extend(rendered.as_map().cloned().unwrap_or_default());
        }
        Ok(Self { arguments: arguments.into(), loop_variables: loop_variables.clone(), depends_on })
    }

    /// The same for equal ones, whatever the order of their keys.
    pub fn fingerprint(&self) -> u64 {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut sum = 0_u64;
        let own_to_item = self.loop_variables.iter().filter(|(name, _)| name.as_str() != Some("ansible_loop"));
        for value in own_to_item.map(|(_, value)| value).chain([&self.arguments]) {
            value.each_leaf(|leaf| sum = sum.wrapping_add(hasher.hash_one(leaf)));
        }
        sum
    }

    /// What the including task registers.
    pub fn result(&self) -> Map {
        let mut arguments = self.arguments.as_map().cloned().unwrap_or_default();
        let file = arguments.shift_remove(FREE_FORM).or_else(|| arguments.shift_remove("file"));
        let mut result = map! { "changed" => false, "include_args" => arguments };
        result.extend(file.map(|file| ("include".into(), file)));
        result
    }

    /// Of the include's own keywords only `vars` and `apply` reach what it brings in.
    pub fn load<'a>(&self, batch: &Batch<'a>, task: &Task, outer: &Arc<Frame>) -> Result<Loaded<'a>, Problem> {
        let position = &task.position;
        let (Action::IncludeTasks(applied) | Action::IncludeRole(applied)) = &task.action else {
            return Err(Problem::invalid("the task is no include", Some(position)));
        };
        if outer.trail(position).len() > DEEPEST_INCLUDE {
            return Err(Problem::missing(format!("includes nest deeper than {DEEPEST_INCLUDE}"), Some(position)));
        }
        let is_role = matches!(task.action, Action::IncludeRole(_));
        let mut params = task.inherited.vars.clone();
        params.extend(self.loop_variables.clone());
        let frame = Arc::new(Frame {
            inherited: applied.clone(),
            params,
            // A role's own block says where it was entered.
            entered_at: (!is_role).then(|| position.clone()),
            depends_on: self.depends_on.clone(),
            ..outer.inner()
        });
        let mut place = frame.place(&batch.play.dir);
        place.collections.splice(0..0, task.inherited.collections.clone());

        let mut loader = Loader::new(batch.run.library);
        if is_role {
            let mut request = RoleRequest::of_include(&self.arguments, position)?;
            request.vars = frame.params.clone();
            let steps = vec![loader.role(&request, Inherited::default(), &place)?];
            return Ok(Loaded { what: request.name, steps, frame, loader });
        }
        let name = self.arguments.get(FREE_FORM).unwrap_or(&self.arguments["file"]);
        let folder_of_role = if outer.is_in(Part::Handler) { "handlers" } else { "tasks" };
        let path = place.find_included_file(name, folder_of_role, position)?;
        let document = batch.run.library.document(&path, Some(position));
        if document.is_ok_and(|document| !document.is_null() && document.as_list().is_none()) {
            return Err(Problem::missing(format!("{} does not hold a list of tasks", path.display()), Some(position)));
        }
        let steps = loader.task_file(&path, &place, Some(position));
        // To find an import's folder, Ansible renders the name of a looped include again, on no host.
        if !self.loop_variables.is_empty() && imports_tasks(&steps) {
            let written = Value::from(task.arguments.get(FREE_FORM).or(task.arguments.get("file")));
            if let Err(gap) = templating(batch, NO_HOST, &frame, position, |templar| templar.render(&written)) {
                let message = format!("{gap}: the import in {} cannot use a host's variables", path.display());
                return Err(Problem::missing(message, Some(position)));
            }
        }
        Ok(Loaded { what: path.display().to_string(), steps, frame, loader })
    }
}

fn imports_tasks(steps: &[Step]) -> bool {
    steps.iter().any(|step| match step {
        Step::Block(block) if block.role.is_none() => {
            block.imported_at.is_some() || block.parts().into_iter().any(imports_tasks)
        }
        _ => false,
    })
}
