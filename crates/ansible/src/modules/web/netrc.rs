//! Logins from `~/.netrc`, or from the file that `NETRC` names.

use std::path::PathBuf;

use rackwright_core::value::secret;
use rackwright_core::{Environment, files};
use url::Url;

#[derive(Default)]
pub struct Login {
    pub user: String,
    pub password: String,
}

/// As in Ansible, a file that cannot be read has no logins. A URL that names a user needs none.
pub fn login_for(environment: &Environment, url: &str) -> Option<Login> {
    let url = Url::parse(url).ok().filter(|url| url.username().is_empty())?;
    let in_home = || Some(PathBuf::from(environment.raw("HOME")?).join(".netrc"));
    let path = environment.raw("NETRC").map(PathBuf::from).or_else(in_home)?;
    let mut entries = entries_of(&files::read_text(&path).ok()?);
    let position_of = |wanted: Option<&str>| entries.iter().position(|(machine, _)| machine.as_deref() == wanted);
    let at = position_of(url.host_str()).or_else(|| position_of(None))?;
    let (_, login) = entries.swap_remove(at);
    secret::remember(&login.password);
    (!login.user.is_empty() && !login.password.is_empty()).then_some(login)
}

/// The entry `default` has no machine.
fn entries_of(text: &str) -> Vec<(Option<String>, Login)> {
    let words_of = |line: &str| shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(Into::into).collect());
    let mut words = text.trim_start_matches('\u{feff}').lines().flat_map(words_of);
    let mut entries: Vec<(Option<String>, Login)> = Vec::new();
    while let Some(word) = words.next() {
        match (word.as_str(), entries.last_mut()) {
            ("machine", _) => entries.push((Some(words.next().unwrap_or_default()), Login::default())),
            ("default", _) => entries.push((None, Login::default())),
            ("login" | "user", Some((_, login))) => login.user = words.next().unwrap_or_default(),
            ("password", Some((_, login))) => login.password = words.next().unwrap_or_default(),
            _ => {}
        }
    }
    entries
}
