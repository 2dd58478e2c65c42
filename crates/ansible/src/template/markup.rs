//! Escaping for HTML. What has been escaped, or called `safe`, is not escaped again.

use rackwright_core::value::{Text, Value};

const HTML_ESCAPES: [(&str, &str); 5] = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&#34;"), ("'", "&#39;")];

pub fn escape_html(text: &str) -> String {
    HTML_ESCAPES.iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(plain, escaped))
}

pub fn as_html(value: &Value) -> String {
    if value.is_markup() { value.to_string() } else { escape_html(&value.to_string()) }
}

pub fn markup(html: String) -> Value {
    Text::markup(html).into()
}

/// `text`, which is markup if what it was made of is.
pub fn like(source: &Value, text: impl Into<String>) -> Value {
    if source.is_markup() { markup(text.into()) } else { text.into().into() }
}
