//! Everything needed to reach one host, with all options resolved.

use std::path::PathBuf;
use std::time::Duration;

use rackwright_core::Environment;
use rackwright_core::value::secret::Secret;

use super::config::{Options, words_of};

const MOST_JUMPS: usize = 8;

/// What the playbook says, before OpenSSH's configuration fills in the rest.
#[derive(Clone, Default)]
pub struct Request {
    pub host: String,
    pub options: Options,
    pub login: Login,
    /// For the bastions.
    pub jump_login: Login,
    /// Options that rank below the configuration file, and hold for the bastions too.
    pub defaults: Vec<(&'static str, String)>,
    pub pinned_key: Option<String>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Login {
    pub password: Option<Secret>,
    /// A private key's text, which is never written to a file.
    pub key: Option<Secret>,
    pub passphrase: Option<Secret>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Target {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub login: Login,
    pub key_files: Vec<PathBuf>,
    pub agent: Option<PathBuf>,
    /// Of the agent's keys, only those of `key_files` are used.
    pub only_given_keys: bool,
    pub trust: Trust,
    pub route: Route,
    pub connect_timeout: Duration,
    pub keep_alive: (Duration, usize),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Route {
    Direct,
    Jump(Box<Target>),
    Command(String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Trust {
    /// The host as `known_hosts` names it.
    pub name: String,
    /// Counts where `name` has no entry.
    pub name_without_port: Option<String>,
    pub checking: Checking,
    /// New keys go into the first.
    pub files: Vec<PathBuf>,
    pub pinned_key: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Checking {
    Strict,
    AcceptNew,
    Off,
}

impl Request {
    pub fn resolve(self, environment: &Environment) -> Result<Target, String> {
        self.resolve_at(environment, 0)
    }

    fn resolve_at(mut self, environment: &Environment, depth: usize) -> Result<Target, String> {
        if depth > MOST_JUMPS {
            return Err(format!("the way to {} leads through more than {MOST_JUMPS} bastions", self.host));
        }
        let account = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten();
        let home = environment
            .raw("HOME")
            .map(PathBuf::from)
            .or(account.as_ref().map(|account| account.dir.clone()))
            .unwrap_or_default();
        let alias = self.host.trim().trim_matches(['[', ']']).to_owned();
        let account = account.map_or("root".into(), |account| account.name);
        self.options.read_config(&alias, &account, &home)?;
        self.defaults.iter().for_each(|(name, value)| self.options.set(name, value));
        let options = &self.options;
        let number = |name: &str, default: u16| {
            options.get(name).map_or(Ok(default), |text| {
                text.trim().parse().map_err(|_| format!("the SSH option {name} cannot be {text:?}"))
            })
        };
        let (host, port) =
            (options.get("hostname").map_or(alias.clone(), |name| name.replace("%h", &alias)), number("port", 22)?);
        let user = options.get("user").unwrap_or(&account).to_owned();
        let time = |name: &str, default: &str| {
            let text = options.get(name).unwrap_or(default);
            parse_time(text).ok_or_else(|| format!("the SSH option {name} cannot be {text:?}"))
        };
        // These go into a ProxyCommand's shell line.
        if let Some(name) = [&host, &alias, &user].iter().find(|name| {
            name.is_empty()
                || name.starts_with('-')
                || !name.chars().all(|c| c.is_alphanumeric() || ".-_:%@\\".contains(c))
        }) {
            return Err(format!("{name:?} is not a valid host or user name"));
        }
        let fill = |text: &str| {
            let tokens = [
                ("%h", host.as_str()),
                ("%n", &alias),
                ("%p", &port.to_string()),
                ("%r", &user),
                ("%u", &account),
                ("%k", options.get("hostkeyalias").unwrap_or(&alias)),
                ("%d", &home.to_string_lossy()),
            ];
            text.split("%%")
                .map(|part| tokens.iter().fold(part.to_owned(), |part, (token, value)| part.replace(token, value)))
                .collect::<Vec<_>>()
                .join("%")
        };
        let path = |text: &str| {
            let text = environment.0.iter().fold(fill(text), |text, (name, value)| {
                if text.contains("${") { text.replace(&format!("${{{name}}}"), value) } else { text }
            });
            text.strip_prefix("~/").map_or_else(|| PathBuf::from(&text), |inside| home.join(inside))
        };
        let paths = |name: &str, default: &str| {
            let words = words_of(options.get(name).unwrap_or(default));
            words.iter().map(|word| path(if word == "none" { "/dev/null" } else { word })).collect::<Vec<_>>()
        };
        let allows = |option: &str, method: &str| {
            !options.is_off(option)
                && options.get("preferredauthentications").is_none_or(|methods| methods.contains(method))
        };
        let (uses_keys, uses_password) = (
            allows("pubkeyauthentication", "publickey"),
            allows("passwordauthentication", "password") || allows("kbdinteractiveauthentication", "keyboard"),
        );

        let mut key_files: Vec<_> = options.all("identityfile").map(path).collect();
        let only_given =
            options.get("identitiesonly").is_some() && !options.is_off("identitiesonly") && !key_files.is_empty();
        if key_files.is_empty() && self.login.key.is_none() {
            key_files = paths("", "~/.ssh/id_ed25519 ~/.ssh/id_ecdsa ~/.ssh/id_rsa")
                .into_iter()
                .filter(|path| path.exists())
                .collect();
        }
        let agent =
            options.get("identityagent").filter(|agent| *agent != "SSH_AUTH_SOCK").or(environment.raw("SSH_AUTH_SOCK"));
        let checking = match options.get("stricthostkeychecking").unwrap_or("yes").to_lowercase().as_str() {
            "yes" | "ask" | "true" => Checking::Strict,
            "accept-new" => Checking::AcceptNew,
            "no" | "off" | "false" => Checking::Off,
            other => return Err(format!("StrictHostKeyChecking cannot be {other:?}")),
        };
        let trust = Trust {
            name_without_port: (port != 22 && options.get("hostkeyalias").is_none()).then(|| host.clone()),
            name: options
                .get("hostkeyalias")
                .map_or_else(|| if port == 22 { host.clone() } else { format!("[{host}]:{port}") }, str::to_owned),
            checking,
            files: [
                paths("userknownhostsfile", "~/.ssh/known_hosts ~/.ssh/known_hosts2"),
                paths("globalknownhostsfile", "/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2"),
            ]
            .concat(),
            pinned_key: self.pinned_key.clone(),
        };
        let route = match options.proxy() {
            None => Route::Direct,
            Some(("proxyjump", hops)) => {
                let (mut earlier, last) = (options.for_jump(), hops.rsplit(',').next().unwrap_or(hops));
                hops.rsplit_once(',').inspect(|(before, _)| earlier.set("proxyjump", before));
                self.through(&fill(last), earlier, environment, depth)?
            }
            Some((_, command)) => plain_forward(command)
                .map_or(Ok(Route::Command(fill(command))), |(bastion, own)| {
                    self.through(&bastion, own, environment, depth)
                })?,
        };
        Ok(Target {
            login: Login {
                password: self.login.password.clone().filter(|_| uses_password),
                key: self.login.key.clone().filter(|_| uses_keys),
                passphrase: self.login.passphrase.clone(),
            },
            key_files: if uses_keys { key_files } else { Vec::new() },
            agent: agent.filter(|agent| uses_keys && *agent != "none").map(path),
            only_given_keys: only_given,
            connect_timeout: Some(time("connecttimeout", "10")?)
                .filter(|limit| !limit.is_zero())
                .unwrap_or(Duration::MAX),
            keep_alive: (time("serveraliveinterval", "15")?, number("serveralivecountmax", 3)?.into()),
            host,
            port,
            user,
            trust,
            route,
        })
    }

    /// `bastion` is `[user@]host[:port]`.
    fn through(
        &self,
        bastion: &str,
        mut options: Options,
        environment: &Environment,
        depth: usize,
    ) -> Result<Route, String> {
        let bastion = bastion.trim().trim_start_matches("ssh://");
        let (user, place) = bastion.rsplit_once('@').map_or((None, bastion), |(user, place)| (Some(user), place));
        let with_port = place.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
        user.inspect(|user| options.set("user", user));
        with_port.inspect(|(_, port)| options.set("port", port));
        let host = with_port.map_or(place, |(host, _)| host).to_owned();
        let request = Self { host, options, login: self.jump_login.clone(), pinned_key: None, ..self.clone() };
        Ok(Route::Jump(Box::new(request.resolve_at(environment, depth + 1)?)))
    }
}

/// Seconds, or parts with units such as `1m30s`. `none` is zero.
fn parse_time(text: &str) -> Option<Duration> {
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let text = text.trim().to_lowercase().replace("none", "0");
    let seconds = text.split_inclusive(char::is_alphabetic).map(|part| {
        let (number, unit) =
            units.iter().find_map(|(letter, unit)| Some((part.strip_suffix(*letter)?, *unit))).unwrap_or((part, 1));
        Some(u64::from(number.parse::<u32>().ok()?) * unit)
    });
    seconds.sum::<Option<u64>>().map(Duration::from_secs)
}

/// `ssh -W %h:%p bastion` is a jump, so all hosts can share one connection to the bastion and no `ssh` is needed.
fn plain_forward(command: &str) -> Option<(String, Options)> {
    let words = shlex::split(command)?;
    let mut options = Options::default();
    let mut rest = options
        .read_arguments(words.split_first().filter(|(program, _)| program.rsplit('/').next() == Some("ssh"))?.1)
        .ok()?;
    let is_plain = rest.len() == 1
        && matches!(options.get("forward"), Some("%h:%p" | "[%h]:%p"))
        && words.iter().filter(|word| word.contains(['%', '$', '`'])).count() == 1;
    rest.pop().filter(|_| is_plain).map(|bastion| (bastion, options))
}
