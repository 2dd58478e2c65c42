//! Bodies that are forms.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rackwright_core::files;
use rackwright_core::value::{Value, coerce};
use serde::Deserialize;

use crate::modules::{ModuleCall, Result};
use crate::text_encoding::to_bytes;

/// For a part without a `mime_type`, by the end of its file's name.
const MIME_TYPES: [(&str, &str); 10] = [
    (".txt", "text/plain"),
    (".html", "text/html"),
    (".csv", "text/csv"),
    (".json", "application/json"),
    (".xml", "application/xml"),
    (".pdf", "application/pdf"),
    (".zip", "application/zip"),
    (".tar", "application/x-tar"),
    (".png", "image/png"),
    (".jpg", "image/jpeg"),
];

/// MIME's longest line.
const BASE64_COLUMNS: usize = 76;

/// `body` is a map, or a list of pairs. A list as a value repeats its key.
pub fn form_encoded(body: &Value) -> String {
    let pairs: Vec<Vec<Value>> = match body.as_map() {
        Some(map) => map.iter().map(|(key, item)| vec![key.clone(), item.clone()]).collect(),
        None => body.listed().iter().map(Value::listed).collect(),
    };
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    for pair in &pairs {
        let [key, values, ..] = &pair[..] else { continue };
        for value in values.listed() {
            form.append_pair(&key.to_string(), &value.to_string());
        }
    }
    form.finish()
}

#[derive(Default, Deserialize)]
struct Part {
    content: Option<String>,
    filename: Option<String>,
    mime_type: Option<String>,
    #[serde(default)]
    multipart_encoding: TransferEncoding,
}

/// For a part that is read from a file.
#[derive(Default, Deserialize)]
enum TransferEncoding {
    #[default]
    #[serde(rename = "base64")]
    Base64,
    #[serde(rename = "7or8bit")]
    Plain,
}

/// The content type, which names the boundary, and the body.
pub fn multipart(call: &ModuleCall<'_>, body: &Value) -> Result<(String, Vec<u8>)> {
    let fields = body.as_map().ok_or_else(|| format!("body must be mapping, cannot be type {}", body.type_name()))?;
    let mut fields: Vec<_> = fields.iter().map(|(name, value)| (name.to_string(), value)).collect();
    fields.sort_by(|one, other| one.0.cmp(&other.0));
    let boundary = uuid::Uuid::new_v4().simple();
    let mut bytes = Vec::new();
    for (name, value) in fields {
        let part = match value {
            Value::Map(_) => coerce::from_value(value)?,
            Value::Text(text) => {
                Part { content: Some(text.to_string()), mime_type: Some("text/plain".into()), ..Part::default() }
            }
            other => return Err(format!("`{name}` must be text or a map, not a {}", other.type_name()).into()),
        };
        bytes.extend(format!("--{boundary}\r\n").bytes());
        bytes.extend(part.encoded(call, &name)?);
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    Ok((format!("multipart/form-data; boundary=\"{boundary}\""), bytes))
}

impl Part {
    fn encoded(&self, call: &ModuleCall<'_>, name: &str) -> Result<Vec<u8>> {
        let quoted = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace(['\r', '\n'], " ");
        let mut head = format!("Content-Disposition: form-data; name=\"{}\"", quoted(name));
        if let Some(path) = &self.filename {
            head += &format!("; filename=\"{}\"", quoted(files::file_name(path.as_ref())));
        }
        head += &format!("\r\nContent-Type: {}\r\n", self.kind().replace(['\r', '\n'], " "));
        let content = match (&self.content, &self.filename) {
            (Some(content), _) => to_bytes(content),
            (None, Some(path)) => {
                let content = files::read(&files::find_or_explain(call.templar.search_path, "files", path)?)?;
                if let TransferEncoding::Plain = self.multipart_encoding {
                    content
                } else {
                    head += "Content-Transfer-Encoding: base64\r\n";
                    BASE64.encode(content).as_bytes().chunks(BASE64_COLUMNS).collect::<Vec<_>>().join(&b"\r\n"[..])
                }
            }
            (None, None) => return Err(format!("`{name}` needs a `filename` or `content`").into()),
        };
        Ok([head.as_bytes(), b"\r\n", &content, b"\r\n"].concat())
    }

    fn kind(&self) -> &str {
        let name = self.filename.as_deref().unwrap_or_default();
        let guessed = MIME_TYPES.iter().find(|(end, _)| name.ends_with(end)).map(|(_, kind)| *kind);
        self.mime_type.as_deref().or(guessed).unwrap_or("application/octet-stream")
    }
}
