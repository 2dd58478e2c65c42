//! The file of users and their tokens.

use std::path::Path;

use rackwright_core::files;
use serde::Deserialize;

use super::user::{Right, User, digest_of};
use crate::error::{Error, Result};

const VERSION: u32 = 1;
const SHORTEST_TOKEN: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    version: Option<u32>,
    users: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    token: Option<String>,
    token_sha256: Option<String>,
    rights: Vec<Right>,
}

/// Each user, after the digest of their token. No error quotes the file, which may hold tokens anywhere.
pub fn read(path: &Path) -> Result<Vec<(String, User)>> {
    let wrong = |why: String| Error::Setting(format!("{}: {why}", path.display()));
    let text = files::read_text(path)?;
    let listing: Listing = serde_yaml::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line());
        wrong(format!("line {line}: `users` must list each one's name, token and rights (view, launch, approve)"))
    })?;
    if let Some(version) = listing.version.filter(|version| *version != VERSION) {
        return Err(wrong(format!("the file has version {version}, and this release reads version {VERSION}")));
    }
    let mut users: Vec<(String, User)> = Vec::new();
    for entry in listing.users {
        let name = entry.name.trim().to_owned();
        let digest = entry.digest().map_err(|why| wrong(format!("the user {name:?} {why}")))?;
        if let Some((_, other)) = users.iter().find(|(own, _)| *own == digest) {
            return Err(wrong(format!("{name} and {} have the same token", other.name)));
        }
        users.push((digest, User { name, rights: entry.rights }));
    }
    Ok(users)
}

impl Entry {
    fn digest(&self) -> std::result::Result<String, String> {
        let is_digest = |text: &str| text.len() == 64 && text.chars().all(|digit| digit.is_ascii_hexdigit());
        match (self.token.as_deref().map(str::trim), self.token_sha256.as_deref().map(str::trim)) {
            _ if self.name.trim().is_empty() => Err("needs a name".into()),
            (Some(token), None) if token.len() >= SHORTEST_TOKEN => Ok(digest_of(token)),
            (None, Some(digest)) if is_digest(digest) => Ok(digest.to_lowercase()),
            _ => Err(format!("needs a token of {SHORTEST_TOKEN} characters or more, or else its token_sha256 in hex")),
        }
    }
}
