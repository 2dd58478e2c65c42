//! How `uri` and `get_url` read a reply.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use http::header::{CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderName, LOCATION};
use rackwright_clients::http::Reply;
use rackwright_core::files;
use url::Url;

use crate::modules::Result;
use crate::text_encoding::Codec;

fn header(reply: &Reply, name: HeaderName) -> Option<&str> {
    reply.headers.get(name)?.to_str().ok()
}

/// Such as the `charset` of `text/plain; charset=utf-8`.
fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut parameters = header.split(';').filter_map(|part| part.split_once('='));
    parameters.find(|(own, _)| own.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim().trim_matches('"'))
}

pub fn unpacked(reply: Reply, limit: usize) -> Result<Reply> {
    if reply.body.is_empty() || !header(&reply, CONTENT_ENCODING).is_some_and(|it| it.eq_ignore_ascii_case("gzip")) {
        return Ok(reply);
    }
    let mut body = Vec::new();
    let size = MultiGzDecoder::new(&reply.body[..]).take(limit as u64 + 1).read_to_end(&mut body);
    if size.map_err(|error| format!("{}: the reply is not gzip: {error}", reply.label))? > limit {
        return Err(
            format!("{}: unpacked, the reply is larger than {} MiB, the limit", reply.label, limit >> 20).into()
        );
    }
    Ok(Reply { body: body.into(), ..reply })
}

/// Made absolute.
pub fn location(reply: &Reply) -> Option<Url> {
    Url::parse(&reply.url).ok()?.join(header(reply, LOCATION)?).ok()
}

/// In the character set that the reply names.
pub fn text_of(reply: &Reply) -> String {
    let charset = header(reply, CONTENT_TYPE).and_then(|kind| parameter(kind, "charset")).unwrap_or("utf-8");
    Codec::named(charset).and_then(|codec| codec.decode(&reply.body)).unwrap_or_else(|_| reply.text())
}

pub fn is_json(reply: &Reply) -> bool {
    let kind = header(reply, CONTENT_TYPE).unwrap_or_default().split([';', ',']).next().unwrap_or_default();
    let format = kind.rsplit(['/', '+']).next().unwrap_or_default().trim().to_lowercase();
    ["json", "javascript"].contains(&format.as_str())
}

/// For a download into a folder. Only a last part counts, so a server cannot lead out of the folder.
pub fn file_name(reply: &Reply) -> &str {
    let offered = header(reply, CONTENT_DISPOSITION).and_then(|it| parameter(it, "filename"));
    let offered = offered.map(|name| files::file_name(name.as_ref())).filter(|name| !name.is_empty());
    offered.unwrap_or_else(|| name_in_url(&reply.url))
}

pub fn name_in_url(url: &str) -> &str {
    let without_query = url.split(['?', '#']).next().unwrap_or_default();
    match without_query.rsplit('/').next() {
        None | Some("" | "." | "..") => "index.html",
        Some(name) => name,
    }
}

pub fn status_message(reply: &Reply) -> String {
    let status = reply.status.as_u16();
    if status >= 300 {
        return format!("HTTP Error {status}: {}", reply.status.canonical_reason().unwrap_or_default());
    }
    format!("OK ({} bytes)", header(reply, CONTENT_LENGTH).unwrap_or("unknown"))
}
