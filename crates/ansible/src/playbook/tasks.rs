//! Lists of tasks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Position, Text, Value, coerce, suggestion, words};

use super::keywords::entries_of;
use super::{Action, Block, Inherited, Keyword, Loader, Loop, Place, Problem, RoleRequest, Step, Task};
use crate::modules::control::is_variable_name;
use crate::modules::{self, FREE_FORM};
use crate::template;

const TASK_KEYWORDS: [&str; 12] = [
    "name",
    "args",
    "register",
    "until",
    "retries",
    "delay",
    "changed_when",
    "failed_when",
    "loop",
    "loop_control",
    "listen",
    "block",
];
const LOOP_CONTROL: [&str; 7] =
    ["loop_var", "index_var", "label", "pause", "extended", "extended_allitems", "break_when"];
const ROLE_ARGUMENTS: [&str; 10] = [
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
/// In these modules' text, only the names below are arguments.
const COMMANDS: [&str; 8] = [
    "command",
    "shell",
    "raw",
    "script",
    "win_command",
    "win_shell",
    "ansible.windows.win_command",
    "ansible.windows.win_shell",
];
const COMMAND_ARGUMENTS: [&str; 7] =
    ["creates", "removes", "chdir", "executable", "stdin", "stdin_add_newline", "strip_empty_ends"];

impl Loader<'_> {
    pub fn task_file(&mut self, path: &Path, place: &Place, wanted_at: Option<&Position>) -> Vec<Step> {
        let loaded =
            place.entering(path, wanted_at).and_then(|place| Ok((self.library.document(path, wanted_at)?, place)));
        self.noting(loaded).map(|(document, place)| self.steps(&document, &place)).unwrap_or_default()
    }

    pub(super) fn steps(&mut self, list: &Value, place: &Place) -> Vec<Step> {
        if !list.is_null() && list.as_list().is_none() {
            self.problems.push(Problem::invalid(
                format!("expected a list of tasks, not a {}", list.type_name()),
                list.position(),
            ));
            return Vec::new();
        }
        let steps = list.listed().into_iter().filter_map(|entry| {
            let step = self.step(&entry, place);
            self.noting(step)
        });
        steps.collect()
    }

    pub(super) fn step(&mut self, entry: &Value, place: &Place) -> Result<Step, Problem> {
        let mut entries = entries_of(entry, "task")?;
        let position = entry.position().cloned().ok_or_else(|| Problem::invalid("a task is empty", None))?;
        let mut inherited = self.inherited(&mut entries);
        let mut place = place.clone();
        place.collections.splice(0..0, inherited.collections.clone());
        place.variables.extend(inherited.vars.clone());
        let mut take = |name: &str| entries.shift_remove(name).filter(|value| !value.is_null());
        let name = take("name");
        if entry.get("block").is_some() {
            let [body, rescue, always] =
                ["block", "rescue", "always"].map(|part| self.steps(&take(part).into(), &place));
            self.refuse_rest(&entries, "block", &["rescue", "always"]);
            return Ok(Step::Block(Arc::new(Block {
                inherited: Arc::new(inherited),
                body,
                rescue,
                always,
                ..Block::default()
            })));
        }
        let [until, changed_when, failed_when, listen] =
            ["until", "changed_when", "failed_when", "listen"].map(|name| Value::from(take(name)).listed());
        let (register, retries, delay, more_arguments) =
            (take("register"), take("retries"), take("delay"), take("args"));
        if let Some(register) = register.as_ref().filter(|name| !is_variable_name(&name.to_string())) {
            return Err(Problem::invalid(format!("{register:?} is not a valid variable name"), register.position()));
        }
        let repeat = self.repeat(&mut entries)?;
        let (action_name, given) = self.action(entries, &mut inherited, &position)?;
        let mut arguments = more_arguments.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
        let mut templated_arguments = more_arguments.filter(|more| more.as_map().is_none());
        read_arguments(modules::short_name(&action_name), &given, &mut arguments, &mut templated_arguments)?;
        let action = match modules::short_name(&action_name) {
            "import_tasks" | "import_role" if repeat.is_some() => {
                return Err(Problem::invalid("an import cannot loop; use an include", Some(&position)));
            }
            "import_tasks" => return self.import_tasks(&arguments, inherited, &place, position),
            "import_role" => {
                self.check_arguments(&arguments, &action_name, &ROLE_ARGUMENTS[..9]);
                let request = RoleRequest::of_include(&self.render_now(&arguments.into(), &place)?, &position)?;
                return self.role(&request, inherited, &place);
            }
            "include_tasks" => {
                Action::IncludeTasks(self.applied(&mut arguments, &inherited, &position, &[FREE_FORM, "file"])?)
            }
            "include_role" => {
                Action::IncludeRole(self.applied(&mut arguments, &inherited, &position, &ROLE_ARGUMENTS)?)
            }
            "meta" => {
                let name = Value::from(arguments.get(FREE_FORM));
                let unsupported = |_| {
                    Problem::unsupported(
                        "keyword",
                        format!("meta: {name}"),
                        format!("`meta: {name}` is not supported"),
                        Some(&position),
                    )
                };
                Action::Meta(coerce::from_value(&name).map_err(unsupported)?)
            }
            _ => {
                let module = modules::find(&action_name, &place.collections)
                    .map_err(|why| Problem::unsupported("module", &*action_name, why, action_name.position()))?;
                let refusals = arguments.keys().filter_map(|name| {
                    let why = module.check_argument(&name.to_string()).err()?;
                    Some(Problem::unsupported(
                        "argument",
                        format!("{}: {name}", module.name()),
                        why,
                        name.position().or(Some(&position)),
                    ))
                });
                self.problems.extend(refusals);
                Action::Module(module)
            }
        };
        let (action_name, register, inherited) =
            (action_name.to_string(), register.map(|name| name.to_string()), Arc::new(inherited));
        let task = Task {
            name,
            position,
            action_name,
            action,
            arguments,
            templated_arguments,
            inherited,
            register,
            until,
            retries,
            delay,
            changed_when,
            failed_when,
            repeat,
            listen,
        };
        Ok(Step::Task(Arc::new(task)))
    }

    /// The one entry that is no keyword.
    fn action(
        &mut self,
        mut entries: Map,
        inherited: &mut Inherited,
        position: &Position,
    ) -> Result<(Text, Value), Problem> {
        if entries.len() > 1 {
            let is_action = |key: &Value| {
                let name = key.to_string();
                name.contains('.')
                    || name.ends_with("action")
                    || name.starts_with("include_")
                    || name.starts_with("import_")
                    || modules::find(&name, &[]).is_ok()
            };
            let at = entries.keys().position(is_action).unwrap_or(0);
            let action = entries.shift_remove_index(at);
            self.refuse_rest(&entries, "task that has an action already", &TASK_KEYWORDS);
            entries = action.into_iter().collect();
        }
        let Some((Value::Text(name), given)) = entries.pop() else {
            return Err(Problem::invalid("the task names no module", Some(position)));
        };
        if &*name == "local_action" {
            inherited.keywords.insert(Keyword::DelegateTo, "localhost".into());
        } else if &*name != "action" {
            return Ok((name, given));
        }
        let mut arguments = given.as_map().cloned().unwrap_or_default();
        let Value::Text(line) = arguments.shift_remove("module").unwrap_or(given) else {
            return Err(Problem::invalid("`action` names no module", Some(position)));
        };
        let (module, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        Ok((line.part(module), if rest.is_empty() { arguments.into() } else { line.part(rest).into() }))
    }

    fn repeat(&mut self, entries: &mut Map) -> Result<Option<Loop>, Problem> {
        let control = entries.shift_remove("loop_control").unwrap_or_default();
        self.check_arguments(&control.as_map().cloned().unwrap_or_default(), "loop_control", &LOOP_CONTROL);
        let keys: Vec<Value> = entries
            .keys()
            .filter(|key| key.as_str().is_some_and(|key| key == "loop" || key.starts_with("with_")))
            .cloned()
            .collect();
        let key = match &keys[..] {
            [] => return Ok(None),
            [key] => key,
            [_, second, ..] => return Err(Problem::invalid("a task can have only one loop", second.position())),
        };
        let lookup = key.to_string().strip_prefix("with_").map(str::to_owned);
        if let Some((name, Err(why))) = lookup.as_ref().map(|name| (name, template::has_lookup(name))) {
            self.problems.push(Problem::unsupported("lookup", name, why, key.position()));
        }
        Ok(entries.shift_remove(key).map(|items| Loop { lookup, items, control }))
    }

    fn check_arguments(&mut self, arguments: &Map, owner: &str, known: &[&str]) {
        for name in arguments.keys().filter(|name| !known.contains(&&*name.to_string())) {
            let message = format!("`{owner}` has no option `{name}`{}", suggestion(&name.to_string(), known));
            self.problems.push(Problem::invalid(message, name.position()));
        }
    }

    /// Takes `apply` out of an include's arguments.
    fn applied(
        &mut self,
        arguments: &mut Map,
        own: &Inherited,
        position: &Position,
        known: &[&str],
    ) -> Result<Arc<Inherited>, Problem> {
        use Keyword::{IgnoreErrors, NoLog, RunOnce, Timeout};
        let stray = own
            .keywords
            .keys()
            .find(|keyword| ![IgnoreErrors, NoLog, RunOnce, Timeout].contains(keyword))
            .map(|keyword| format!("{keyword:?}"));
        if let Some(stray) = stray.or(own.environment.first().map(|_| "Environment".into())) {
            return Err(Problem::invalid(
                format!("an include does not take the keyword {stray}; put it under `apply`"),
                Some(position),
            ));
        }
        let mut apply = arguments
            .shift_remove("apply")
            .map(|apply| entries_of(&apply, "value of `apply`"))
            .transpose()?
            .unwrap_or_default();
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
        self.check_arguments(arguments, "import_tasks", &[FREE_FORM, "file"]);
        let name = self.render_now(&arguments.get(FREE_FORM).or(arguments.get("file")).into(), place)?;
        let body = self.task_file(&place.find_task_file(&name, &position)?, place, Some(&position));
        Ok(Step::Block(Arc::new(Block {
            inherited: Arc::new(inherited),
            body,
            imported_at: Some(position),
            ..Block::default()
        })))
    }
}

impl Place {
    pub fn find_task_file(&self, name: &Value, position: &Position) -> Result<PathBuf, Problem> {
        let search_path: Vec<_> =
            self.role.iter().map(|role| role.path.clone()).chain([self.playbook_dir.clone()]).collect();
        let name = name
            .as_str()
            .map(str::trim)
            .ok_or_else(|| Problem::invalid("the name of the task file is missing", Some(position)))?;
        let next_to_includer =
            Some(files::parent(&position.source.path).join(name)).filter(|path| files::is_file(path));
        let found = next_to_includer.map_or_else(|| files::find_or_explain(&search_path, "tasks", name), Ok);
        found.map(|path| files::normalize(&path)).map_err(|why| Problem::missing(why, Some(position)))
    }
}

fn read_arguments(
    action: &str,
    source: &Value,
    arguments: &mut Map,
    templated: &mut Option<Value>,
) -> Result<(), Problem> {
    let line = match source {
        Value::Null => return Ok(()),
        Value::Map(given) => {
            arguments.extend((**given).clone());
            return Ok(());
        }
        Value::Text(line) => line,
        other if COMMANDS.contains(&action) && other.as_list().is_none() => &Text::new(other.to_string()),
        other => {
            return Err(Problem::invalid(
                format!("the arguments of `{action}` must be a map or text, not a {}", other.type_name()),
                other.position(),
            ));
        }
    };
    let is_command = COMMANDS.contains(&action);
    let (named, rest) = words::key_values(line, |name| !is_command || COMMAND_ARGUMENTS.contains(&name))
        .map_err(|why| Problem::invalid(why, line.position()))?;
    arguments.extend(named);
    let takes_text = is_command || ["include_tasks", "import_tasks", "include_vars", "meta"].contains(&action);
    match rest {
        Some(rest) if rest.trim_start().starts_with("{{") && !takes_text => *templated = Some(rest.into()),
        Some(rest) => arguments.set(FREE_FORM, rest),
        None => {}
    }
    Ok(())
}
