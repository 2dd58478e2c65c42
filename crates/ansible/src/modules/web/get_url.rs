//! Downloads.

use rackwright_clients::http::Request;
use rackwright_core::value::{Map, digest, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::endpoint::{Endpoint, download_path, status_message};
use crate::connection::LARGEST_FILE;
use crate::modules::host::{Content, Filesystem, write_file};
use crate::modules::{Failure, ModuleCall, Result};

/// Downloads a file. The request is sent from the machine that runs the playbook, and the file is put on the host.
#[derive(Deserialize, JsonSchema)]
pub struct GetUrl {
    dest: String,
    /// `sha256:<digest>`, or `sha256:<URL of a list of digests>`.
    checksum: Option<String>,
    /// Download even if the file is there.
    #[serde(default)]
    force: bool,
    #[serde(default)]
    backup: bool,
}

struct Checksum<'a> {
    algorithm: &'a str,
    digest: String,
}

impl Checksum<'_> {
    fn fits(&self, content: &[u8]) -> Result<bool> {
        Ok(digest(self.algorithm, content)? == self.digest)
    }
}

struct Downloader<'a> {
    call: &'a ModuleCall<'a>,
    endpoint: &'a Endpoint,
    filesystem: &'a Filesystem<'a>,
}

pub fn get_url(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: GetUrl = call.parse()?;
    let endpoint: Endpoint = call.parse()?;
    let filesystem = Filesystem::new(call);
    let path = download_path(&filesystem, &wanted.dest, &endpoint.url)?;
    let downloader = Downloader { call, endpoint: &endpoint, filesystem: &filesystem };
    let given_checksum = wanted.checksum.unwrap_or_default();
    let expected = downloader.checksum_of(&given_checksum)?;
    let (bytes, mut result) = match (filesystem.read(&path)?, &expected) {
        (Some(present), Some(expected)) if !wanted.force && expected.fits(&present)? => {
            (present, map! { "msg" => "file already exists" })
        }
        _ => downloader.download(&endpoint.url)?,
    };
    if let Some(expected) = &expected
        && !expected.fits(&bytes)?
    {
        return Err(format!("The checksum for {path} did not match {given_checksum}").into());
    }
    result.extend(map! { "url" => &endpoint.url, "checksum_src" => digest("sha1", &bytes)? });
    let content = Content { bytes, backup: wanted.backup, ..Content::default() };
    result.extend(write_file(call, &filesystem, &path, content, &call.parse()?)?);
    Ok(result)
}

impl Downloader<'_> {
    /// The content, and what the task's result says of the request.
    fn download(&self, url: &str) -> Result<(Vec<u8>, Map)> {
        if let Some(path) = url.strip_prefix("file://") {
            let content =
                self.filesystem.read(path)?.ok_or_else(|| format!("Request failed: {path} does not exist"))?;
            return Ok((content, Map::new()));
        }
        let request =
            Request { url: url.to_owned(), largest_reply: LARGEST_FILE, ..self.endpoint.request(http::Method::GET) };
        let reply = self.endpoint.send(self.call, request)?;
        if !reply.status.is_success() {
            return Err(Failure::with(reply.error(), map! { "status_code" => reply.status.as_u16() }));
        }
        let result = map! { "status_code" => reply.status.as_u16(), "msg" => status_message(&reply) };
        Ok((reply.body.into(), result))
    }

    /// Reads the argument `checksum`.
    fn checksum_of<'a>(&self, given: &'a str) -> Result<Option<Checksum<'a>>> {
        if given.is_empty() {
            return Ok(None);
        }
        let (algorithm, digest_or_url) =
            given.split_once(':').ok_or("The checksum parameter has to be in format <algorithm>:<checksum>")?;
        let digest = if digest_or_url.contains("://") {
            let (list, _) = self.download(digest_or_url)?;
            listed_digest(&String::from_utf8_lossy(&list), &self.endpoint.url)?
        } else {
            digest_or_url.trim().to_lowercase()
        };
        Ok(Some(Checksum { algorithm, digest }))
    }
}

/// The digest that a list, as `sha256sum` writes one, has for the URL's file.
fn listed_digest(list: &str, url: &str) -> Result<String> {
    let rows: Vec<Vec<&str>> = list.lines().map(|line| line.split_whitespace().collect()).collect();
    let name = url.rsplit('/').next().unwrap_or(url);
    let found = rows.iter().find_map(|row| match row[..] {
        [digest] if rows.len() == 1 => Some(digest),
        [digest, file] if file.trim_start_matches('*').trim_start_matches("./") == name => Some(digest),
        _ => None,
    });
    Ok(found.ok_or_else(|| format!("Unable to find a checksum for file '{name}'"))?.to_lowercase())
}
