//! `vars_prompt`.

use std::io::IsTerminal;

use rackwright_core::value::{Map, MapExt, Value, secret};

use super::keywords;
use crate::engine::batch::Batch;
use crate::modules::control::ask;
use crate::playbook::Problem;

/// Asks for each variable that `-e` has not set.
pub fn ask_all(batch: &Batch<'_>) -> Result<Map, Problem> {
    let mut answers = Map::new();
    for written in &batch.play.prompts {
        if batch.run.library.extra_vars.contains_key(&written["name"]) {
            continue;
        }
        if let Some(option) = ["encrypt", "confirm"].into_iter().find(|option| written[*option].truthy()) {
            let message = format!("`{option}` in vars_prompt is not supported");
            return Err(Problem::unsupported("keyword", option, message, written.position()));
        }
        let prompt = keywords::render(batch, written)?;
        let name = written["name"].to_string();
        let Some(answer) = typed_answer(&prompt)?.or(prompt.get("default").cloned()) else {
            let message = format!("`{name}` was not typed and has no default: give it with -e");
            return Err(Problem::missing(message, Some(&batch.play.position)));
        };
        answers.set(&name, answer);
    }
    Ok(answers)
}

fn typed_answer(prompt: &Value) -> Result<Option<Value>, Problem> {
    if !std::io::stdin().is_terminal() {
        return Ok(None);
    }
    let is_private = prompt["private"].to_bool().unwrap_or(true);
    let question = format!("{}: ", prompt.get("prompt").unwrap_or(&prompt["name"]));
    let typed = ask(&question, !is_private).map_err(|error| Problem::invalid(error, None))?;
    if typed.is_empty() {
        return Ok(None);
    }
    let typed = Value::from(typed);
    Ok(Some(if is_private { secret::mark(&typed) } else { typed }))
}
