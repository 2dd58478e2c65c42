//! A task's arguments, in all the ways that they can be written.

use rackwright_core::value::{Map, MapExt, Text, Value, words};

use crate::modules::FREE_FORM;
use crate::playbook::problem::Problem;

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
const COMMAND_ARGUMENTS: [&str; 8] =
    ["creates", "removes", "chdir", "executable", "stdin", "stdin_add_newline", "strip_empty_ends", "warn"];
const OTHERS_THAT_TAKE_TEXT: [&str; 4] = ["include_tasks", "import_tasks", "include_vars", "meta"];

pub struct Arguments {
    pub named: Map,
    /// Templates that give more arguments.
    pub templated: Vec<Value>,
}

impl Arguments {
    /// `given` stands after the action's name, and outranks the task's `args`.
    pub fn read(action: &str, given: &Value, args: Option<Value>) -> Result<Self, Problem> {
        let mut arguments = match args {
            Some(Value::Map(named)) => Self { named: Map::clone(&named), templated: Vec::new() },
            Some(Value::Text(text)) if text.is_template() => Self { named: Map::new(), templated: vec![text.into()] },
            Some(other) => {
                return Err(Problem::invalid("`args` must be a map, or a template that gives one", other.position()));
            }
            None => Self { named: Map::new(), templated: Vec::new() },
        };
        match given {
            Value::Null => {}
            Value::Map(named) => arguments.named.extend(Map::clone(named)),
            Value::Text(line) => arguments.read_line(action, line)?,
            scalar if COMMANDS.contains(&action) && scalar.as_list().is_none() => {
                arguments.read_line(action, &Text::new(scalar.to_string()))?;
            }
            other => {
                let message = format!("the arguments of `{action}` must be a map or text, not a {}", other.type_name());
                return Err(Problem::invalid(message, other.position()));
            }
        }
        if let Some(name) = arguments.named.keys().find(|name| name.to_string().starts_with("_ansible_")) {
            let message = format!("`{name}`: the prefix '_ansible_' is reserved for internal use only.");
            return Err(Problem::invalid(message, name.position()));
        }
        Ok(arguments)
    }

    /// `name=value` pairs, among free text.
    fn read_line(&mut self, action: &str, line: &Text) -> Result<(), Problem> {
        let is_command = COMMANDS.contains(&action);
        let is_argument = |name: &str| !is_command || COMMAND_ARGUMENTS.contains(&name);
        let (named, rest) =
            words::key_values(line, is_argument).map_err(|why| Problem::invalid(why, line.position()))?;
        self.named.extend(named);
        let takes_text = is_command || OTHERS_THAT_TAKE_TEXT.contains(&action);
        match rest {
            Some(rest) if rest.trim_start().starts_with("{{") && !takes_text => self.templated.push(rest.into()),
            Some(rest) => self.named.set(FREE_FORM, rest),
            None => {}
        }
        Ok(())
    }
}
