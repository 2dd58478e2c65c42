//! Downloads.

use std::time::Instant;

use rackwright_clients::http::Request;
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, MapExt, Value, digest, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::endpoint::Endpoint;
use super::replies::{file_name, name_in_url, status_message};
use crate::connection::LARGEST_FILE;
use crate::modules::host::{Content, Entry, Filesystem, write_file};
use crate::modules::resource::number;
use crate::modules::{Failure, ModuleCall, Result};

/// In seconds, for a server that keeps sending.
const LONGEST_DOWNLOAD: f64 = 6.0 * 3600.0;

/// Downloads a file. Unless Python can do that on a remote host, this machine sends the request.
#[derive(Deserialize, JsonSchema)]
pub struct GetUrl {
    dest: String,
    /// `sha256:<digest>`, or `sha256:<URL of a list of digests>`.
    #[serde(default)]
    checksum: String,
    #[serde(default)]
    backup: bool,
    /// Seconds to wait for the server to go on.
    #[serde(default = "number::<10>")]
    timeout: f64,
    /// A folder that must exist. The download waits beside `dest` all the same, so that it is put in place atomically.
    tmp_dest: Option<String>,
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
    timeout: f64,
}

struct Download {
    /// `None` if the server has nothing newer.
    bytes: Option<Vec<u8>>,
    /// For a `dest` that is a folder.
    name: String,
    /// What the task's result says of the request.
    told: Map,
}

pub fn get_url(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: GetUrl = call.parse()?;
    let endpoint: Endpoint = call.parse()?;
    let filesystem = Filesystem::new(call);
    if let Some(folder) = wanted.tmp_dest.as_ref().filter(|folder| !folder.is_empty())
        && !filesystem.is_folder(&filesystem.expand(folder)?)?
    {
        return Err(format!("{folder} directory does not exist.").into());
    }
    let started = Instant::now();
    let dest = filesystem.resolve(&filesystem.expand(&wanted.dest)?)?;
    let is_folder = filesystem.is_folder(&dest)?;
    let downloader = Downloader { call, endpoint: &endpoint, filesystem: &filesystem, timeout: wanted.timeout };
    let expected = downloader.checksum_of(&wanted.checksum)?;
    let download = downloader.download_unless_present(if is_folder { None } else { Some(&dest) }, expected.as_ref())?;

    let path = if is_folder { format!("{}/{}", dest.trim_end_matches('/'), download.name) } else { dest };
    let before = filesystem.look(&path)?;
    let mut result = download.told;
    result.extend(map! { "url" => &endpoint.url, "dest" => &path, "elapsed" => started.elapsed().as_secs() });
    let Some(bytes) = download.bytes else {
        result.extend(before.as_ref().map(Entry::summary).unwrap_or_default());
        return Ok(result);
    };
    result.set("checksum_dest", before.map(|entry| entry.checksum));
    result.extend(map! { "checksum_src" => digest("sha1", &bytes)?, "md5sum" => digest("md5", &bytes)? });
    if let Some(expected) = &expected
        && !expected.fits(&bytes)?
    {
        let was = digest(expected.algorithm, &bytes)?;
        return Err(format!("The checksum for {path} did not match {}; it was {was}.", expected.digest).into());
    }
    let content = Content { bytes, backup: wanted.backup, ..Content::default() };
    result.extend(write_file(call, &filesystem, &path, content, &call.parse()?)?);
    result.set("src", Value::from(path));
    Ok(result)
}

impl Downloader<'_> {
    /// With a checksum, that decides whether the file at `path` will do. Without one, the server does.
    fn download_unless_present(&self, path: Option<&str>, expected: Option<&Checksum<'_>>) -> Result<Download> {
        let url = &self.endpoint.url;
        let Some(path) = path.filter(|_| !self.endpoint.force) else { return self.download(url, None) };
        let Some(expected) = expected else { return self.download(url, self.filesystem.look(path)?) };
        match self.filesystem.read(path)? {
            Some(present) if expected.fits(&present)? => Ok(Download {
                bytes: Some(present),
                name: String::new(),
                told: map! { "msg" => "file already exists" },
            }),
            _ => self.download(url, None),
        }
    }

    fn download(&self, url: &str, present: Option<Entry>) -> Result<Download> {
        if let Some(path) = url.strip_prefix("file://") {
            let bytes = self.filesystem.read(path)?.ok_or_else(|| format!("Request failed: {path} does not exist"))?;
            let told = map! { "msg" => format!("OK ({} bytes)", bytes.len()), "status_code" => Value::Null };
            return Ok(Download { bytes: Some(bytes), name: name_in_url(url).to_owned(), told });
        }
        let usual = self.endpoint.request(http::Method::GET, self.timeout.max(LONGEST_DOWNLOAD));
        let mut request = Request { url: url.to_owned(), largest_reply: LARGEST_FILE, ..usual };
        request.longest_silence = Some(seconds(self.timeout));
        self.endpoint.ask_only_for_newer(&mut request, present);
        let reply = self.endpoint.send(self.call, request)?;
        let status = reply.status.as_u16();
        if status != 200 && status != 304 {
            let told = map! { "status_code" => status, "response" => status_message(&reply), "url" => url };
            return Err(Failure::with("Request failed", told));
        }
        Ok(Download {
            name: file_name(&reply).to_owned(),
            told: map! { "status_code" => status, "msg" => status_message(&reply) },
            bytes: (status == 200).then(|| reply.body.into()),
        })
    }

    /// Reads the argument `checksum`.
    fn checksum_of<'a>(&self, given: &'a str) -> Result<Option<Checksum<'a>>> {
        if given.is_empty() {
            return Ok(None);
        }
        let (algorithm, digest_or_url) =
            given.split_once(':').ok_or("The checksum parameter has to be in format <algorithm>:<checksum>")?;
        let digest = if digest_or_url.contains("://") {
            let list = self.download(digest_or_url, None)?.bytes.unwrap_or_default();
            listed_digest(&String::from_utf8_lossy(&list), &self.endpoint.url)?
        } else {
            digest_or_url.replace(|it: char| !it.is_alphanumeric(), "").to_lowercase()
        };
        Ok(Some(Checksum { algorithm, digest }))
    }
}

/// The digest that a list, as `sha256sum` writes one with or without `--tag`, has for the URL's file.
fn listed_digest(list: &str, url: &str) -> Result<String> {
    let rows: Vec<Vec<&str>> = list.lines().map(|line| line.split_whitespace().collect()).collect();
    let name = name_in_url(url);
    let found = rows.iter().find_map(|row| match row[..] {
        [digest] if rows.len() == 1 => Some(digest),
        [digest, file] if file.trim_start_matches('*').trim_start_matches("./") == name => Some(digest),
        [_, file, "=", digest] if file.trim_matches(['(', ')']) == name => Some(digest),
        _ => None,
    });
    Ok(found.ok_or_else(|| format!("Unable to find a checksum for file '{name}'"))?.to_lowercase())
}
