//! OpenSSH's options, from its command line and from `~/.ssh/config`. As there, the first value of each wins.

use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::words::unquote;

const DEEPEST_INCLUDE: usize = 16;
/// Options that decide where and how to connect.
const USED: &str = "\
    hostname user port identityfile certificatefile identitiesonly identityagent proxyjump proxycommand \
    stricthostkeychecking userknownhostsfile globalknownhostsfile hostkeyalias connecttimeout serveraliveinterval \
    serveralivecountmax passwordauthentication pubkeyauthentication kbdinteractiveauthentication \
    preferredauthentications";
/// Options that tune the `ssh` program, and change nothing about who is reached or trusted.
const WITHOUT_EFFECT: &str = "\
    controlmaster controlpath controlpersist loglevel batchmode compression tcpkeepalive checkhostip hashknownhosts \
    updatehostkeys gssapiauthentication requesttty connectionattempts forwardx11 addkeystoagent usekeychain sendenv \
    numberofpasswordprompts challengeresponseauthentication visualhostkey";
const FLAGS_WITHOUT_EFFECT: &str = "CqTvtxa";
const FLAGS_WITH_VALUE: &str = "oipJlFW";

/// Lower-case names with their values, in the order of their rank.
#[derive(Clone, Default)]
pub struct Options {
    entries: Vec<(String, String)>,
    /// From `-F`.
    config_file: Option<PathBuf>,
}

impl Options {
    pub(crate) fn set(&mut self, name: &str, value: impl ToString) {
        self.entries.push((name.to_lowercase(), value.to_string()));
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(move |(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn is_off(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| ["no", "off", "false"].contains(&&*value.to_lowercase()))
    }

    /// `ProxyJump` and `ProxyCommand` exclude each other.
    pub(super) fn proxy(&self) -> Option<(&str, &str)> {
        let (name, value) = self.entries.iter().find(|(name, _)| name.starts_with("proxy"))?;
        (value != "none").then_some((name, value))
    }

    /// Options for a bastion: `ssh` hands it the configuration file and nothing else.
    pub(super) fn for_jump(&self) -> Self {
        Self { entries: Vec::new(), config_file: self.config_file.clone() }
    }

    /// Reads `ssh`'s flags, and gives the words that are none.
    pub fn read_arguments(&mut self, words: &[String]) -> Result<Vec<String>, String> {
        let mut words = words.iter();
        let mut rest = Vec::new();
        while let Some(word) = words.next() {
            let Some((flag, attached)) = word.strip_prefix('-').and_then(|flags| flags.split_at_checked(1)) else {
                rest.push(word.clone());
                continue;
            };
            if word[1..].chars().all(|flag| FLAGS_WITHOUT_EFFECT.contains(flag)) {
                continue;
            }
            let value = if attached.is_empty() && FLAGS_WITH_VALUE.contains(flag) {
                words.next().ok_or_else(|| format!("the SSH flag {word} has no value"))?
            } else {
                attached
            };
            match flag {
                "i" => self.set("identityfile", value),
                "p" => self.set("port", value),
                "J" => self.set("proxyjump", value),
                "l" => self.set("user", value),
                "W" => self.set("forward", value),
                "F" => self.config_file = Some(files::expand_home(value)),
                "o" => self.read_option(value)?,
                _ => return Err(format!("the SSH flag {word} is not supported")),
            }
        }
        Ok(rest)
    }

    /// What follows `-o`.
    fn read_option(&mut self, written: &str) -> Result<(), String> {
        let (name, value) = split_option(written);
        let is_harmless = is_listed(WITHOUT_EFFECT, &name) || (name == "forwardagent" && value == "no");
        if is_listed(USED, &name) {
            self.set_written(&name, value);
        } else if !is_harmless {
            return Err(format!("the SSH option `{written}` is not supported"));
        }
        Ok(())
    }

    /// `account` is the local user's name.
    pub fn read_config(&mut self, host: &str, account: &str, home: &Path) -> Result<(), String> {
        let paths = self.config_files(home);
        let mut pass = Pass { host, account, home, is_final: false, wants_final: false };
        self.read_files(&paths, &mut pass, 0)?;
        if pass.wants_final {
            pass.is_final = true;
            self.read_files(&paths, &mut pass, 0)?;
        }
        Ok(())
    }

    fn config_files(&self, home: &Path) -> Vec<PathBuf> {
        match &self.config_file {
            Some(path) if path == Path::new("none") => Vec::new(),
            Some(path) => vec![path.clone()],
            None => {
                let usual = [home.join(".ssh/config"), "/etc/ssh/ssh_config".into()];
                usual.into_iter().filter(|path| path.is_file()).collect()
            }
        }
    }

    fn read_files(&mut self, paths: &[PathBuf], pass: &mut Pass<'_>, depth: usize) -> Result<(), String> {
        paths.iter().try_for_each(|path| self.read_file(path, pass, depth))
    }

    fn read_file(&mut self, path: &Path, pass: &mut Pass<'_>, depth: usize) -> Result<(), String> {
        let mut applies = true;
        let text = files::read_text(path).map_err(|error| error.to_string())?;
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let (name, value) = split_option(line);
            match name.as_str() {
                "host" => applies = matches_list(words_of(value).iter().map(String::as_str), pass.host),
                "match" => {
                    let holds = self.match_holds(&words_of(&value.to_lowercase()), pass);
                    if holds.is_none() {
                        tracing::warn!(
                            "{}:{}: `Match` is supported with all, final, host, originalhost and user only; \
                             this block is not applied",
                            path.display(),
                            index + 1
                        );
                    }
                    applies = holds.unwrap_or(false);
                }
                "include" if applies && depth < DEEPEST_INCLUDE => {
                    self.read_files(&included_files(value, path, pass.home), pass, depth + 1)?;
                }
                _ if applies && is_listed(USED, &name) => self.set_written(&name, value),
                _ => {}
            }
        }
        Ok(())
    }

    /// Sets a value as it stands in a file or after `-o`: with quotes, and perhaps a comment.
    fn set_written(&mut self, name: &str, value: &str) {
        match name {
            "proxycommand" | "userknownhostsfile" | "globalknownhostsfile" => self.set(name, value),
            _ => self.set(name, words_of(value).join(" ")),
        }
    }

    /// `None` if a criterion is not supported, or lacks its patterns.
    fn match_holds(&self, criteria: &[String], pass: &mut Pass<'_>) -> Option<bool> {
        let mut words = criteria.iter();
        let mut holds = true;
        while let Some(word) = words.next() {
            let mut is_among = |subject: &str| Some(matches_list(words.next()?.split(','), subject));
            let is_met = match word.trim_start_matches('!') {
                "all" => true,
                criterion @ ("final" | "canonical") => {
                    pass.wants_final |= criterion == "final";
                    pass.is_final
                }
                "host" => is_among(&self.get("hostname").unwrap_or("%h").replace("%h", pass.host))?,
                "originalhost" => is_among(pass.host)?,
                "user" => is_among(self.get("user").unwrap_or(pass.account))?,
                _ => return None,
            };
            holds &= is_met != word.starts_with('!');
        }
        Some(holds)
    }
}

/// One reading of the files. `Match final` asks for a second.
struct Pass<'a> {
    host: &'a str,
    account: &'a str,
    home: &'a Path,
    is_final: bool,
    wants_final: bool,
}

fn included_files(patterns: &str, including: &Path, home: &Path) -> Vec<PathBuf> {
    let base = if including.starts_with("/etc/ssh") { "/etc/ssh".into() } else { home.join(".ssh") };
    let mut found = Vec::new();
    for pattern in words_of(patterns) {
        let pattern = base.join(pattern.replacen('~', &home.to_string_lossy(), 1));
        if let Ok(matches) = glob::glob(&pattern.to_string_lossy()) {
            found.extend(matches.flatten());
        }
    }
    found
}

/// Without quotes and a trailing comment. A backslash stays, as in `DOMAIN\user`.
pub fn words_of(value: &str) -> Vec<String> {
    shlex::split(&value.replace('\\', "\\\\")).unwrap_or_else(|| vec![value.to_owned()])
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|own| own == name)
}

fn split_option(text: &str) -> (String, &str) {
    let is_separator = |c: char| c == '=' || c.is_whitespace();
    let (name, value) = text.trim().split_once(is_separator).unwrap_or((text.trim(), ""));
    let value = value.trim_start_matches(is_separator);
    // A whole ProxyCommand may stand in quotes.
    let is_quoted_command = name.eq_ignore_ascii_case("proxycommand") && value.matches('"').count() == 2;
    (name.to_lowercase(), if is_quoted_command { unquote(value) } else { value })
}

/// Some pattern matches and no `!pattern` does. Only `*` and `?` are special.
pub fn matches_list<'a>(patterns: impl Iterator<Item = &'a str>, name: &str) -> bool {
    let matches = |pattern: &str| {
        let escaped = glob::Pattern::escape(&pattern.to_lowercase()).replace("[*]", "*").replace("[?]", "?");
        glob::Pattern::new(&escaped).is_ok_and(|pattern| pattern.matches(&name.to_lowercase()))
    };
    let (denied, allowed): (Vec<_>, Vec<_>) = patterns.partition(|pattern| pattern.starts_with('!'));
    allowed.into_iter().any(matches) && !denied.into_iter().any(|pattern| matches(&pattern[1..]))
}
