//! Filters over URLs.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rackwright_core::value::{Value, map};

use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::{Captures, Pattern};
use crate::template::{Result, error};

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

pub static FILTERS: &[Function] =
    &[strict("urlencode", "", urlencode), strict("urldecode", "", urldecode), strict("urlsplit", "query", urlsplit)];

fn urlencode(call: &FunctionCall<'_>) -> Result {
    let pairs: Vec<Vec<Value>> = match &call.input {
        Value::Map(map) => map.iter().map(|(key, item)| vec![key.clone(), item.clone()]).collect(),
        Value::List(pairs) => pairs.iter().map(|pair| call.items_of(pair)).collect::<Result<_>>()?,
        other => return Ok(utf8_percent_encode(&other.to_string(), IN_PATH).to_string().into()),
    };
    let encoded = |part: &Value| utf8_percent_encode(&part.to_string(), IN_QUERY).to_string().replace("%20", "+");
    let parameter = |pair: &Vec<Value>| match &pair[..] {
        [name, value] => Ok(format!("{}={}", encoded(name), encoded(value))),
        _ => Err(error("each item must be a pair")),
    };
    Ok(pairs.iter().map(parameter).collect::<Result<Vec<_>>>()?.join("&").into())
}

fn urldecode(call: &FunctionCall<'_>) -> Result {
    let encoded = call.input_str()?.replace('+', " ");
    Ok(percent_decode_str(&encoded).decode_utf8_lossy().as_ref().into())
}

/// Split without checking or normalising, as Python does it, which a URL library would not.
pub struct Url<'a>(Captures<'a>);

impl<'a> Url<'a> {
    pub fn split(text: &'a str) -> Result<Self> {
        const PARTS: &str = concat!(
            r"(?s)^[\x00- ]*(?:(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*):)?",
            r"(?://(?P<netloc>",
            r"(?:(?P<username>[^/?#:]*)(?::(?P<password>[^/?#]*))?@)?",
            r"(?P<host>\[[^\]]*\]|[^/?#:]*)(?::(?P<port>[^/?#]*))?",
            r"))?",
            r"(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?(?:#(?P<fragment>.*))?",
        );
        Pattern::new(PARTS)?.search(text)?.map(Self).ok_or_else(|| error("expected a URL"))
    }

    fn part(&self, name: &str) -> Option<&'a str> {
        self.0.name(name).map(|part| part.as_str())
    }

    pub fn text(&self, name: &str) -> &'a str {
        self.part(name).unwrap_or_default()
    }

    pub fn scheme(&self) -> String {
        self.text("scheme").to_lowercase()
    }
}

fn urlsplit(call: &FunctionCall<'_>) -> Result {
    let text = call.input_str()?.replace(['\t', '\r', '\n'], "");
    let url = Url::split(&text)?;
    let port = match url.text("port") {
        "" => None,
        port => Some(port.parse::<u16>().map_err(|_| error("the port is not a number"))?),
    };
    let host = url.part("host").filter(|host| !host.is_empty());
    let parts = map! {
        "fragment" => url.text("fragment"),
        "hostname" => host.map(|host| host.trim_matches(['[', ']']).to_lowercase()),
        "netloc" => url.text("netloc"),
        "password" => url.part("password"),
        "path" => url.text("path"),
        "port" => port,
        "query" => url.text("query"),
        "scheme" => url.scheme(),
        "username" => url.part("username"),
    };
    match call.get("query").filter(|query| query.truthy()) {
        Some(query) => parts.get(query).cloned().ok_or_else(|| error(format!("unknown URL component: {query}"))),
        None => Ok(parts.into()),
    }
}
