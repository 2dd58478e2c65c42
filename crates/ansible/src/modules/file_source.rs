//! What is to be put in a file on any kind of host: text, a local file or a rendered template.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rackwright_core::files;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Gap, Value, json, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;
use sha1::{Digest, Sha1};

use super::{ModuleCall, Result};
use crate::template::Syntax;
use crate::text_encoding::{Codec, to_bytes, utf8};

/// Ansible's own limit for showing a file's difference.
pub const LARGEST_SHOWN: u64 = 104_448;

pub fn checksum(content: &[u8]) -> String {
    hex::encode(Sha1::digest(content))
}

/// Renders a Jinja template to a file on the host.
#[derive(Deserialize, JsonSchema)]
pub struct Template {
    src: String,
    #[serde(default = "utf8")]
    output_encoding: String,
}

#[derive(Default)]
pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
    pub is_secret: bool,
    pub mode: Option<u32>,
}

impl Source {
    pub fn of_content(content: &Value) -> Result<Self> {
        if let Some(why) = content.waits_on() {
            return Err(Gap::Unknown(why.to_owned()).into());
        }
        let text = if matches!(content, Value::Map(_) | Value::List(_)) {
            json::Style::default().write(content)
        } else {
            content.to_string()
        };
        Ok(Self { bytes: to_bytes(&text), is_secret: secret::defies_redaction(content), ..Self::default() })
    }

    pub fn of_file(call: &ModuleCall<'_>, path: &Path, decrypt: bool) -> Result<Self> {
        let stored = files::read(path)?;
        let is_secret = decrypt && Vault::is_encrypted(&stored);
        let bytes = if decrypt { call.templar.surroundings.vault.open(stored)? } else { stored };
        Ok(Self { name: files::file_name(path).to_owned(), bytes, is_secret, mode: local_mode(path) })
    }

    pub fn of_template(call: &ModuleCall<'_>, destination: &str, usual_newline: &str) -> Result<Self> {
        let template: Template = call.parse()?;
        let path = files::find_or_explain(call.templar.search_path, "templates", &template.src)?;
        let syntax = call.parse::<Syntax>()?.with_usual_newline(usual_newline);
        let about = map! { "template_path" => &template.src, "template_destpath" => destination };
        let rendered = call.templar.render_file(&path, &syntax, &about)?;
        // Unlike `content`, a list or dict is written as Python prints it.
        let text = if rendered.is_null() { String::new() } else { rendered.to_string() };
        let source =
            Self { bytes: Codec::named(&template.output_encoding)?.encode(&text)?, ..Self::of_content(&rendered)? };
        Ok(Self { name: files::file_name(&path).to_owned(), mode: local_mode(&path), ..source })
    }
}

fn local_mode(path: &Path) -> Option<u32> {
    path.metadata().ok().map(|metadata| metadata.permissions().mode() & 0o7777)
}
