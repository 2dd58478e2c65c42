//! Lists of tasks.

use std::path::Path;
use std::sync::Arc;

use rackwright_core::value::{Map, Position, Text, Value, coerce, suggestion};

use super::Loader;
use super::arguments::Arguments;
use super::keywords::entries_of;
use super::role_request::RoleRequest;
use crate::bridge::Kind;
use crate::modules::control::is_variable_name;
use crate::modules::{self, FREE_FORM, Module, bridged};
use crate::playbook::place::Place;
use crate::playbook::problem::Problem;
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
        for entry in list.listed() {
            let step = self.step(&entry, place);
            steps.extend(self.noting(step));
        }
        steps
    }

    pub(super) fn step(&mut self, entry: &Value, place: &Place) -> Result<Step, Problem> {
        let mut entries = entries_of(entry, "task")?;
        let position = entry.position().cloned().ok_or_else(|| Problem::invalid("a task is empty", None))?;
        let inherited = self.inherited(&mut entries);
        let mut place = place.clone();
        place.collections.splice(0..0, inherited.collections.clone());
        place.variables.extend(inherited.vars.clone());
        if entries.contains_key("block") {
            return Ok(self.block(entries, inherited, &place));
        }
        self.task(entries, inherited, &place, position)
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
        self.refuse_rest(&entries, "block", &["rescue", "always"]);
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
        let mut take = |name: &str| entries.shift_remove(name).filter(|value| !value.is_null());
        let name = take("name");
        let until = Value::from(take("until")).listed();
        let changed_when = Value::from(take("changed_when")).listed();
        let failed_when = Value::from(take("failed_when")).listed();
        let listen = Value::from(take("listen")).listed();
        let retries = take("retries");
        let delay = take("delay");
        let job_limit = take("async").or(take("async_val"));
        let poll = take("poll");
        let args = take("args");
        let register = take("register").map(|name| variable_name(&name)).transpose()?;
        let repeat = self.take_loop(&mut entries)?;
        let (action_name, given) = self.action_entry(entries, &mut inherited, &position)?;
        let short_name = modules::short_name(&action_name);
        let Arguments { named: mut arguments, templated } = Arguments::read(short_name, &given, args)?;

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
                let request = RoleRequest::of_include(&self.render_now(&arguments.into(), place)?, &position)?;
                return self.role(&request, inherited, place);
            }
            "include_tasks" => {
                check_include_keywords(&inherited, &position)?;
                Action::IncludeTasks(self.take_apply(&mut arguments, &TASK_FILE_ARGUMENTS)?)
            }
            "include_role" => {
                check_include_keywords(&inherited, &position)?;
                Action::IncludeRole(self.take_apply(&mut arguments, &INCLUDE_ROLE_ARGUMENTS)?)
            }
            "meta" => Action::Meta(meta(&arguments, &position)?),
            _ => Action::Module(self.module(&action_name, &arguments, place, &position)?),
        };
        Ok(Step::Task(Arc::new(Task {
            name,
            position,
            action_name: action_name.to_string(),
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
                self.problems.push(Problem::unsupported("argument", full_name, why, Some(position)));
            }
        }
        Ok(module)
    }

    /// The one entry that is no keyword: the action's name, and what it is given.
    fn action_entry(
        &mut self,
        mut entries: Map,
        inherited: &mut Inherited,
        position: &Position,
    ) -> Result<(Text, Value), Problem> {
        let index = if entries.len() > 1 { entries.keys().position(looks_like_action).unwrap_or(0) } else { 0 };
        let action = entries.shift_remove_index(index);
        self.refuse_rest(&entries, "task that has an action already", &TASK_KEYWORDS);
        let Some((Value::Text(name), given)) = action else {
            return Err(Problem::invalid("the task names no module", Some(position)));
        };
        match &*name {
            "action" => split_action(given, position),
            "local_action" => {
                inherited.keywords.insert(Keyword::DelegateTo, "localhost".into());
                split_action(given, position)
            }
            _ => Ok((name, given)),
        }
    }

    fn take_loop(&mut self, entries: &mut Map) -> Result<Option<Loop>, Problem> {
        let control = entries.shift_remove("loop_control").unwrap_or_default();
        if let Some(options) = control.as_map() {
            self.check_arguments(options, "loop_control", &LOOP_CONTROL);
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
            self.problems.push(Problem::unsupported("lookup", name, format!("{why}. {lack}"), key.position()));
        }
        Ok(entries.shift_remove(key).map(|items| Loop { lookup, items, control }))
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
        self.refuse_rest(&apply, "block", &[]);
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

fn variable_name(written: &Value) -> Result<String, Problem> {
    let name = written.to_string();
    if !is_variable_name(&name) {
        return Err(Problem::invalid(format!("{written:?} is not a valid variable name"), written.position()));
    }
    Ok(name)
}

/// Tells the action from a misspelt keyword beside it.
fn looks_like_action(key: &Value) -> bool {
    let name = key.to_string();
    name.contains('.')
        || name.ends_with("action")
        || name.starts_with("include_")
        || name.starts_with("import_")
        || modules::find(&name, &[]).is_ok()
}

/// `action: copy src=a` or `action: {module: copy, src: a}`, as the module's name and what it is given.
fn split_action(given: Value, position: &Position) -> Result<(Text, Value), Problem> {
    let mut arguments = given.as_map().cloned().unwrap_or_default();
    let Value::Text(line) = arguments.shift_remove("module").unwrap_or(given) else {
        return Err(Problem::invalid("`action` names no module", Some(position)));
    };
    Ok(match line.trim().split_once(char::is_whitespace) {
        Some((module, rest)) => (line.part(module), line.part(rest).into()),
        None => (line.part(line.trim()), arguments.into()),
    })
}

fn meta(arguments: &Map, position: &Position) -> Result<Meta, Problem> {
    let name = Value::from(arguments.get(FREE_FORM));
    coerce::from_value(&name).map_err(|_| {
        let written = format!("meta: {name}");
        Problem::unsupported("keyword", &written, format!("`{written}` is not supported"), Some(position))
    })
}

fn check_include_keywords(own: &Inherited, position: &Position) -> Result<(), Problem> {
    let stray = match own.keywords.keys().find(|keyword| !INCLUDE_KEYWORDS.contains(keyword)) {
        Some(keyword) => format!("{keyword:?}"),
        None if !own.environment.is_empty() => "Environment".to_owned(),
        None => return Ok(()),
    };
    let message = format!("an include does not take the keyword {stray}; put it under `apply`");
    Err(Problem::invalid(message, Some(position)))
}
