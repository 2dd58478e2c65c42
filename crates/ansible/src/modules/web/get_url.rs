//! Downloads.

use rackwright_core::value::{Map, digest, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Endpoint, download_path, status_message};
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

pub fn get_url(call: &ModuleCall<'_>) -> Result<Map> {
    let (wanted, endpoint, filesystem): (GetUrl, Endpoint, _) = (call.parse()?, call.parse()?, Filesystem::new(call));
    let path = download_path(&filesystem, &wanted.dest, &endpoint.url)?;
    let download = |url: &str| -> Result<(Vec<u8>, Map)> {
        if let Some(path) = url.strip_prefix("file://") {
            return Ok((
                filesystem.read(path)?.ok_or_else(|| format!("Request failed: {path} does not exist"))?,
                Map::new(),
            ));
        }
        let reply = endpoint.send(
            call,
            rackwright_clients::http::Request {
                url: url.to_owned(),
                largest_reply: crate::connection::LARGEST_FILE,
                ..endpoint.request(http::Method::GET)
            },
        )?;
        let result = map! { "status_code" => reply.status.as_u16(), "msg" => status_message(&reply) };
        if reply.status.is_success() {
            Ok((reply.body.into(), result))
        } else {
            Err(Failure::with(reply.error(), map! { "status_code" => reply.status.as_u16() }))
        }
    };
    let expected = match wanted
        .checksum
        .as_deref()
        .filter(|checksum| !checksum.is_empty())
        .map(|checksum| checksum.split_once(':'))
    {
        None => None,
        Some(None) => return Err("The checksum parameter has to be in format <algorithm>:<checksum>".into()),
        Some(Some((algorithm, url))) if url.contains("://") => {
            Some((algorithm, listed_digest(&String::from_utf8_lossy(&download(url)?.0), &endpoint.url)?))
        }
        Some(Some((algorithm, digest))) => Some((algorithm, digest.trim().to_lowercase())),
    };
    let is_expected = |content: &[u8]| {
        expected
            .as_ref()
            .map(|(algorithm, wanted)| Ok::<_, Failure>(digest(algorithm, content)? == *wanted))
            .transpose()
    };
    let (bytes, mut result) = match filesystem.read(&path)? {
        Some(present) if !wanted.force && is_expected(&present)? == Some(true) => {
            (present, map! { "msg" => "file already exists" })
        }
        _ => download(&endpoint.url)?,
    };
    if is_expected(&bytes)? == Some(false) {
        return Err(format!("The checksum for {path} did not match {}", wanted.checksum.unwrap_or_default()).into());
    }
    result.extend(map! { "url" => &endpoint.url, "checksum_src" => digest("sha1", &bytes)? });
    result.extend(write_file(
        call,
        &filesystem,
        &path,
        Content { bytes, backup: wanted.backup, ..Content::default() },
        &call.parse()?,
    )?);
    Ok(result)
}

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
