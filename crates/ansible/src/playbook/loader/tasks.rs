//! Lists of tasks.

use std::path::Path;
use std::sync::Arc;

use rackwright_core::value::{Map, Position, Text, Value, coerce, suggestion};

use super::Loader;
use super::action::WrittenAction;
use super::arguments::Arguments;
use super::keywords::entries_of;
use super::role_request::RoleRequest;
use crate::bridge::{Kind, Lack};
use crate::modules::control::variable_name;
use crate::modules::{self, FREE_FORM, Module, bridged};
use crate::playbook::place::Place;
use crate::playbook::problem::{Problem, ProblemKind};
use crate::playbook::tree::{Action, Block, Inherited, Keyword, Loop, Meta, Step, Task};
use crate::template;

/// For suggestions.
const TASK_KEYWORDS: [&str; 14] = [
    "name",
    "args",
    "register",
    "until",
    "retries",
    "delay",
    "async",
    "poll",
    "changed_when",
    "failed_when",
    "loop",
    "loop_control",
    "listen",
    "block",
];
const LOOP_CONTROL: [&str; 7] =
    ["loop_var", "index_var", "label", "pause", "extended", "extended_allitems", "break_when"];
const INCLUDE_ROLE_ARGUMENTS: [&str; 10] = [
    "name",
    "role",
    "tasks_from",
    "vars_from",
    "defaults_from",
    "handlers_from",
    "allow_duplicates",
    "public",
    "rolespec_validate",
    "apply",
];
/// An import has no `apply`.
const IMPORT_ROLE_ARGUMENTS: &[&str] = INCLUDE_ROLE_ARGUMENTS.split_at(INCLUDE_ROLE_ARGUMENTS.len() - 1).0;
const TASK_FILE_ARGUMENTS: [&str; 2] = [FREE_FORM, "file"];
const INCLUDE_KEYWORDS: [Keyword; 4] = [Keyword::IgnoreErrors, Keyword::NoLog, Keyword::RunOnce, Keyword::Timeout];

impl Loader<'_> {
    pub fn task_file(&mut self, path: &Path, place: &Place, wanted_at: Option<&Position>) -> Vec<Step> {
        let Some(inside) = self.noting(place.entering(path, wanted_at)) else { return Vec::new() };
        let Some(document) = self.noting(self.library.document(path, wanted_at)) else { return Vec::new() };
        self.steps(&document, &inside)
    }

    pub(super) fn steps(&mut self, list: &Value, place: &Place) -> Vec<Step> {
        if !list.is_null() && list.as_list().is_none() {
            let message = format!("expected a list of tasks, not a {}", list.type_name());
            self.problems.push(Problem::invalid(message, list.position()));
            return Vec::new();
        }
        let mut steps = Vec::new();
        for entry in list.listed().into_iter().filter(|entry| !entry.is_null()) {
            let step = self.step(&entry, place);
            steps.extend(self.noting(step));
        }
        steps
    }

    pub(super) fn step(&mut self, entry: &Value, place: &Place) -> Result<Step, Problem> {
        let mut entries = entries_of(entry, "task")?;
        let position = entry.position().cloned().ok_or_else(|| Problem::invalid("a task is empty", None))?;
        let problems_before = self.problems.len();
        let inherited = self.inherited(&mut entries);
        let mut place = place.clone();
        place.collections.splice(0..0, inherited.collections.clone());
        place.variables.extend(inherited.vars.clone());
        if entries.contains_key("block") {
            let has_ending = ["rescue", "always"].iter().any(|part| entry[*part].truthy());
            if has_ending && !entry["block"].truthy() {
                return Err(Problem::invalid("`rescue` and `always` need a `block` with tasks", Some(&position)));
            }
            return Ok(self.block(entries, inherited, &place));
        }
        let mut step = self.task(entries, inherited, &place, position)?;
        if let Step::Task(task) = &mut step
            && let Some(task) = Arc::get_mut(task)
        {
            let is_lack = |problem: &mut Problem| {
                !matches!(problem.kind, ProblemKind::Invalid | ProblemKind::Missing | ProblemKind::MissingEntry)
            };
            task.lacks = self.problems.extract_if(problems_before.., is_lack).collect();
            // As in Ansible, no tag excuses it.
            if self.has_misspelt_module(task, &place) {
                self.problems.extend(task.lacks.clone());
            }
        }
        Ok(step)
    }

    fn has_misspelt_module(&self, task: &Task, place: &Place) -> bool {
        let bridge = self.library.surroundings.bridge();
        matches!(task.action, Action::Unresolved)
            && !task.action_name.is_template()
            && matches!(bridge.find(Kind::Module, &task.action_name, &place.collections), Err(Lack::Plugin))
    }

    pub(super) fn handler_file(&mut self, path: &Path, place: &Place, wanted_at: Option<&Position>) -> Vec<Step> {
        let handlers = self.task_file(path, place, wanted_at);
        self.check_handlers(&handlers);
        handlers
    }

    pub(super) fn check_handlers(&mut self, handlers: &[Step]) {
        for handler in handlers {
            let (what, position) = match handler {
                Step::Block(block) if block.role.is_some() => ("import_role", block.imported_at.as_ref()),
                Step::Block(block) => {
                    self.check_handlers(&block.body);
                    continue;
                }
                Step::Task(task) => match task.action {
                    Action::IncludeRole(_) => ("include_role", Some(&task.position)),
                    Action::Meta(Meta::EndRole) => ("meta: end_role", Some(&task.position)),
                    _ => continue,
                },
            };
            self.problems.push(Problem::invalid(format!("a handler cannot be `{what}`"), position));
        }
    }

    fn block(&mut self, mut entries: Map, inherited: Inherited, place: &Place) -> Step {
        entries.shift_remove("name");
        let mut part = |name: &str| self.steps(&entries.shift_remove(name).unwrap_or_default(), place);
        let block = Block {
            inherited: Arc::new(inherited),
            body: part("block"),
            rescue: part("rescue"),
            always: part("always"),
            ..Block::default()
        };
        self.refuse_rest(&entries, "Block", &["rescue", "always"]);
        Step::Block(Arc::new(block))
    }

    /// An import gives a block, and all else a task.
    fn task(
        &mut self,
        mut entries: Map,
        mut inherited: Inherited,
        place: &Place,
        position: Position,
    ) -> Result<Step, Problem> {
        let changed_when = take_verdict(&mut entries, "changed_when");
        let failed_when = take_verdict(&mut entries, "failed_when");
        let mut take = |name: &str| entries.shift_remove(name).filter(|value| !value.is_null());
        let name = take("name");
        let until = Value::from(take("until")).listed();
        let listen = Value::from(take("listen")).listed();
        let retries = take("retries");
        let delay = take("delay");
        let job_limit = take("async").or(take("async_val"));
        let poll = take("poll");
        let args = take("args");
        let register = take("register").map(|name| variable_name(&name)).transpose();
        let register = register.map_err(|why| Problem::invalid(format!("`register`: {why}"), Some(&position)))?;
        let repeat = self.take_loop(&mut entries)?;
        let written = WrittenAction::take(&mut entries, args, &position)?;
        self.refuse_rest(&entries, "Task that has an action already", &TASK_KEYWORDS);
        if written.is_local {
            inherited.keywords.insert(Keyword::DelegateTo, "localhost".into());
        }
        let action_name = written.name;
        let short_name = modules::short_name(&action_name);
        let Arguments { named: mut arguments, templated } = written.arguments;
        if matches!(short_name, "include_tasks" | "include_role") {
            let has_verdicts =
                retries.is_some() || [&until, &changed_when, &failed_when].iter().any(|all| !all.is_empty());
            check_include_keywords(&inherited, has_verdicts, &position)?;
        }

        let action = match short_name {
            "import_tasks" | "import_role" if repeat.is_some() => {
                return Err(Problem::invalid("an import cannot loop; use an include", Some(&position)));
            }
            "import_tasks" | "import_role" | "include_tasks" | "include_role" if job_limit.is_some() => {
                return Err(Problem::invalid("`async` is for a task that runs a module", Some(&position)));
            }
            "import_tasks" => return self.import_tasks(&arguments, inherited, place, position),
            "import_role" => {
                self.check_arguments(&arguments, &action_name, IMPORT_ROLE_ARGUMENTS);
                let request =
                    RoleRequest::of_import(&self.render_now(&arguments.into(), place)?, &inherited, &position)?;
                return self.role(&request, inherited, place);
            }
            "include_tasks" => Action::IncludeTasks(self.take_apply(&mut arguments, &TASK_FILE_ARGUMENTS)?),
            "include_role" => Action::IncludeRole(self.take_apply(&mut arguments, &INCLUDE_ROLE_ARGUMENTS)?),
            "meta" => Action::Meta(meta(&arguments, place, &position)?),
            _ if action_name.is_template() => Action::Unresolved,
            _ => {
                let module = self.module(&action_name, &arguments, place, &position);
                self.noting(module).map_or(Action::Unresolved, Action::Module)
            }
        };
        Ok(Step::Task(Arc::new(Task {
            name,
            position,
            action_name,
            action,
            arguments,
            templated_arguments: templated,
            inherited: Arc::new(inherited),
            register,
            until,
            retries,
            delay,
            job_limit,
            poll,
            changed_when,
            failed_when,
            repeat,
            listen,
            lacks: Vec::new(),
        })))
    }

    fn module(
        &mut self,
        name: &Text,
        arguments: &Map,
        place: &Place,
        position: &Position,
    ) -> Result<&'static Module, Problem> {
        let bridge = self.library.surroundings.bridge();
        let module = bridged::choose(bridge, name, &place.collections, modules::find(name, &place.collections))
            .map_err(|why| Problem::unsupported("module", &**name, why, name.position()))?;
        for argument in arguments.keys() {
            if let Err(why) = bridged::check_argument(bridge, module, &argument.to_string()) {
                let full_name = format!("{}: {argument}", module.name());
                let position = argument.position().unwrap_or(position);
                let mut problem = Problem::unsupported("argument", full_name, why, Some(position));
                if argument.as_str() == Some(FREE_FORM) {
                    problem.kind = ProblemKind::FailsIfReached;
                }
                self.problems.push(problem);
            }
        }
        Ok(module)
    }

    fn take_loop(&mut self, entries: &mut Map) -> Result<Option<Loop>, Problem> {
        let control = entries.shift_remove("loop_control").unwrap_or_default();
        if let Some(options) = control.as_map() {
            self.check_arguments(options, "loop_control", &LOOP_CONTROL);
        } else if !control.is_null() {
            return Err(Problem::invalid("`loop_control` must be a map", control.position()));
        }
        let is_loop = |key: &&Value| key.as_str().is_some_and(|key| key == "loop" || key.starts_with("with_"));
        let keys: Vec<Value> = entries.keys().filter(is_loop).cloned().collect();
        let key = match &keys[..] {
            [] => return Ok(None),
            [key] => key,
            [_, second, ..] => return Err(Problem::invalid("a task can have only one loop", second.position())),
        };
        let lookup = key.to_string().strip_prefix("with_").map(str::to_owned);
        if let Some(name) = &lookup
            && let Err(why) = template::has_lookup(name)
            && let Err(lack) = self.library.surroundings.bridge().find(Kind::Lookup, name, &[])
        {
            self.problems.push(Problem::unsupported("lookup", name, lack.after(why), key.position()));
        }
        match entries.shift_remove(key).unwrap_or_default() {
            Value::Null if lookup.is_some() => Err(Problem::missing(format!("`{key}` needs a value"), key.position())),
            Value::Null => Ok(None),
            items => Ok(Some(Loop { lookup, items, control })),
        }
    }

    fn check_arguments(&mut self, arguments: &Map, owner: &str, known: &[&str]) {
        for name in arguments.keys().filter(|name| !known.contains(&&*name.to_string())) {
            let message = format!("`{owner}` has no option `{name}`{}", suggestion(&name.to_string(), known));
            self.problems.push(Problem::invalid(message, name.position()));
        }
    }

    /// Takes `apply` out of an include's arguments, and checks that the rest are `known`.
    fn take_apply(&mut self, arguments: &mut Map, known: &[&str]) -> Result<Arc<Inherited>, Problem> {
        let mut apply = match arguments.shift_remove("apply") {
            Some(apply) => entries_of(&apply, "value of `apply`")?,
            None => Map::new(),
        };
        self.check_arguments(arguments, "include", known);
        let applied = self.inherited(&mut apply);
        apply.shift_remove("name");
        self.refuse_rest(&apply, "Block", &[]);
        Ok(Arc::new(applied))
    }

    fn import_tasks(
        &mut self,
        arguments: &Map,
        inherited: Inherited,
        place: &Place,
        position: Position,
    ) -> Result<Step, Problem> {
        self.check_arguments(arguments, "import_tasks", &TASK_FILE_ARGUMENTS);
        let name = self.render_now(&arguments.get(FREE_FORM).or(arguments.get("file")).into(), place)?;
        let path = place.find_task_file(&name, &position)?;
        let body = self.task_file(&path, place, Some(&position));
        let block = Block { inherited: Arc::new(inherited), body, imported_at: Some(position), ..Block::default() };
        Ok(Step::Block(Arc::new(block)))
    }
}

/// One that is left empty fails the task, as in Ansible.
fn take_verdict(entries: &mut Map, keyword: &str) -> Vec<Value> {
    match entries.shift_remove(keyword) {
        Some(Value::Null) => vec![Value::Null],
        conditions => Value::from(conditions).listed(),
    }
}

fn meta(arguments: &Map, place: &Place, position: &Position) -> Result<Meta, Problem> {
    let name = Value::from(arguments.get(FREE_FORM));
    match coerce::from_value(&name) {
        Ok(Meta::EndRole) if place.role.is_none() => {
            Err(Problem::invalid("`meta: end_role` stands outside of a role", Some(position)))
        }
        Ok(meta) => Ok(meta),
        Err(_) => {
            let written = format!("meta: {name}");
            Err(Problem::unsupported("keyword", &written, format!("`{written}` is not supported"), Some(position)))
        }
    }
}

fn check_include_keywords(own: &Inherited, has_verdicts: bool, position: &Position) -> Result<(), Problem> {
    if has_verdicts {
        let message = "an include does not take `until`, `retries`, `changed_when` or `failed_when`";
        return Err(Problem::invalid(message, Some(position)));
    }
    let stray = match own.keywords.keys().find(|keyword| !INCLUDE_KEYWORDS.contains(keyword)) {
        Some(keyword) => keyword.name(),
        None if !own.environment.is_empty() => "environment",
        None if !own.module_defaults.is_empty() => "module_defaults",
        None => return Ok(()),
    };
    let message = format!("an include does not take the keyword `{stray}`; put it under `apply`");
    Err(Problem::invalid(message, Some(position)))
}
