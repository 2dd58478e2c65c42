//! `vault encrypt_string`.

use std::path::PathBuf;

use clap::Args;
use rackwright_ansible::modules::control::ask;
use rackwright_core::files;

use super::file::{self, Access, STREAM, seal};
use crate::cli::stopped::{Result, Stopped};
use crate::cli::vault_ids::Identity;

const INDENT: &str = "          ";

#[derive(Args)]
#[group(id = "strings")]
pub struct Flags {
    /// Default: the standard input, which keeps the text out of the shell's history
    texts: Vec<String>,
    /// The variable's name, once for each text
    #[arg(short, long)]
    name: Vec<String>,
    /// The name for the text on the standard input
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,
    /// Ask for the name and the text
    #[arg(short, long, conflicts_with = "stdin_name")]
    prompt: bool,
    /// Show the text while it is typed
    #[arg(long)]
    show_input: bool,
    #[arg(long, value_name = "FILE", default_value = STREAM)]
    output: PathBuf,
}

struct Variable {
    name: Option<String>,
    text: Vec<u8>,
}

impl Flags {
    pub fn encrypt(&self, identity: &Identity) -> Result<()> {
        let mut yaml = String::new();
        for Variable { name, text } in self.variables()? {
            if text.is_empty() {
                return Err(Stopped::because("the text to encrypt is empty"));
            }
            let key = name.map(|name| format!("{name}: ")).unwrap_or_default();
            yaml.push_str(&format!("{key}!vault |\n"));
            for line in String::from_utf8_lossy(&seal(&text, identity)?).lines() {
                yaml.push_str(&format!("{INDENT}{line}\n"));
            }
        }
        file::write(&self.output, yaml.as_bytes(), Access::OwnerOnly)
    }

    fn variables(&self) -> Result<Vec<Variable>> {
        let mut variables = Vec::new();
        let mut names = self.name.iter().cloned();
        let given: Vec<_> = self.texts.iter().filter(|text| *text != STREAM).collect();
        if self.prompt {
            let name = ask("Variable name (enter for no name): ", true)?;
            let text = ask("String to encrypt: ", self.show_input)?;
            variables.push(Variable { name: Some(name).filter(|name| !name.is_empty()), text: text.into() });
        } else if given.is_empty() || given.len() < self.texts.len() || self.stdin_name.is_some() {
            let name = self.stdin_name.clone().or_else(|| if given.is_empty() { names.next() } else { None });
            variables.push(Variable { name, text: files::read_parsed("/dev/stdin".as_ref())? });
        }
        for text in given {
            variables.push(Variable { name: names.next(), text: text.clone().into() });
        }
        Ok(variables)
    }
}
