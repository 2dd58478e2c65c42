//! From what a playbook says about a host, through OpenSSH's options, to a [`Target`].

use std::path::PathBuf;
use std::time::Duration;

use nix::unistd::{User, getuid};
use rackwright_core::Environment;

use super::config::{Options, words_of};
use super::target::{Checking, Login, Route, Target, Trust};

const MOST_JUMPS: usize = 8;
const SSH_PORT: u16 = 22;
const USUAL_KEY_FILES: [&str; 3] = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];

/// What the playbook says, before OpenSSH's configuration fills in the rest.
#[derive(Clone)]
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

impl Request {
    pub fn resolve(self, environment: &Environment) -> Result<Target, String> {
        Resolver::new(self, environment, 0)?.target()
    }
}

/// The user who runs the playbook.
struct LocalAccount {
    name: String,
    home: PathBuf,
}

impl LocalAccount {
    fn current(environment: &Environment) -> Self {
        let user = User::from_uid(getuid()).ok().flatten();
        let home = environment.raw("HOME").map(PathBuf::from).or(user.as_ref().map(|user| user.dir.clone()));
        Self { name: user.map_or("root".into(), |user| user.name), home: home.unwrap_or_default() }
    }
}

/// A request with all its options read, and the names that their `%` tokens stand for.
struct Resolver<'a> {
    request: Request,
    environment: &'a Environment,
    /// How many bastions lie between this host and the one that the playbook wants.
    depth: usize,
    account: LocalAccount,
    /// The host as it was asked for.
    alias: String,
    host: String,
    port: u16,
    user: String,
}

impl<'a> Resolver<'a> {
    fn new(mut request: Request, environment: &'a Environment, depth: usize) -> Result<Self, String> {
        if depth > MOST_JUMPS {
            return Err(format!("the way to {} leads through more than {MOST_JUMPS} bastions", request.host));
        }
        let account = LocalAccount::current(environment);
        let alias = request.host.trim().trim_matches(['[', ']']).to_owned();
        let options = &mut request.options;
        options.read_config(&alias, &account.name, &account.home)?;
        for (name, value) in &request.defaults {
            options.set(name, value);
        }
        let host = options.get("hostname").map_or(alias.clone(), |name| name.replace("%h", &alias));
        let port = number(options, "port", SSH_PORT)?;
        let user = options.get("user").unwrap_or(&account.name).to_owned();
        // These go into a ProxyCommand's shell line.
        if let Some(name) = [&host, &alias, &user].into_iter().find(|name| !is_plain_name(name)) {
            return Err(format!("{name:?} is not a valid host or user name"));
        }
        Ok(Self { request, environment, depth, account, alias, host, port, user })
    }

    fn options(&self) -> &Options {
        &self.request.options
    }

    fn target(&self) -> Result<Target, String> {
        let options = self.options();
        let uses_keys = self.allows("pubkeyauthentication", "publickey");
        let uses_password = self.allows("passwordauthentication", "password")
            || self.allows("kbdinteractiveauthentication", "keyboard");
        let wants_only_given = options.get("identitiesonly").is_some() && !options.is_off("identitiesonly");
        let login = &self.request.login;
        Ok(Target {
            host: self.host.clone(),
            port: self.port,
            user: self.user.clone(),
            login: Login {
                password: login.password.clone().filter(|_| uses_password),
                key: login.key.clone().filter(|_| uses_keys),
                passphrase: login.passphrase.clone(),
            },
            key_files: if uses_keys { self.key_files() } else { Vec::new() },
            certificate_files: self.certificate_files(),
            agent: if uses_keys { self.agent() } else { None },
            only_given_keys: wants_only_given && options.get("identityfile").is_some(),
            trust: self.trust()?,
            route: self.route()?,
            connect_timeout: time(options, "connecttimeout", "10")?.unwrap_or(Duration::MAX),
            keep_alive_interval: time(options, "serveraliveinterval", "15")?,
            most_unanswered_keep_alives: number(options, "serveralivecountmax", 3)?.into(),
        })
    }

    /// Whether neither its own option nor `PreferredAuthentications` rules a way of logging in out.
    fn allows(&self, option: &str, method: &str) -> bool {
        let preferred = self.options().get("preferredauthentications");
        !self.options().is_off(option) && preferred.is_none_or(|methods| methods.contains(method))
    }

    fn key_files(&self) -> Vec<PathBuf> {
        let given: Vec<_> = self.options().all("identityfile").map(|written| self.path(written)).collect();
        if !given.is_empty() || self.request.login.key.is_some() {
            return given;
        }
        USUAL_KEY_FILES.iter().map(|written| self.path(written)).filter(|path| path.exists()).collect()
    }

    /// Those that are named, and those that lie beside a key.
    fn certificate_files(&self) -> Vec<PathBuf> {
        let named = self.options().all("certificatefile").map(|written| self.path(written));
        let beside_keys = self.key_files().into_iter().map(|key| PathBuf::from(format!("{}-cert.pub", key.display())));
        named.chain(beside_keys.filter(|path| path.exists())).collect()
    }

    fn agent(&self) -> Option<PathBuf> {
        let socket = match self.options().get("identityagent") {
            None | Some("SSH_AUTH_SOCK") => self.environment.raw("SSH_AUTH_SOCK")?,
            Some(socket) => socket,
        };
        (socket != "none").then(|| self.path(socket))
    }

    fn trust(&self) -> Result<Trust, String> {
        let checking = match self.options().get("stricthostkeychecking").unwrap_or("yes").to_lowercase().as_str() {
            "yes" | "ask" | "true" => Checking::Strict,
            "accept-new" => Checking::AcceptNew,
            "no" | "off" | "false" => Checking::Off,
            other => return Err(format!("StrictHostKeyChecking cannot be {other:?}")),
        };
        let (name, name_without_port) = match self.options().get("hostkeyalias") {
            Some(alias) => (alias.to_owned(), None),
            None if self.port == SSH_PORT => (self.host.clone(), None),
            None => (format!("[{}]:{}", self.host, self.port), Some(self.host.clone())),
        };
        let mut files = self.paths("userknownhostsfile", "~/.ssh/known_hosts ~/.ssh/known_hosts2");
        files.extend(self.paths("globalknownhostsfile", "/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2"));
        Ok(Trust { name, name_without_port, checking, files, pinned_key: self.request.pinned_key.clone() })
    }

    fn route(&self) -> Result<Route, String> {
        match self.options().proxy() {
            None => Ok(Route::Direct),
            Some(("proxyjump", hops)) => {
                let mut options = self.options().for_jump();
                let mut last_hop = hops;
                if let Some((earlier, last)) = hops.rsplit_once(',') {
                    options.set("proxyjump", earlier);
                    last_hop = last;
                }
                self.through(&self.fill_tokens(last_hop), options)
            }
            Some((_, command)) => match plain_forward(command) {
                Some((bastion, options)) => self.through(&bastion, options),
                None => Ok(Route::Command(self.fill_tokens(command))),
            },
        }
    }

    /// `bastion` is `[user@]host[:port]`.
    fn through(&self, bastion: &str, mut options: Options) -> Result<Route, String> {
        let mut host = bastion.trim().trim_start_matches("ssh://");
        if let Some((user, rest)) = host.rsplit_once('@') {
            options.set("user", user);
            host = rest;
        }
        // An IPv6 address can have a port only if it is in brackets.
        if let Some((rest, port)) = host.rsplit_once(':')
            && (!rest.contains(':') || rest.ends_with(']'))
        {
            options.set("port", port);
            host = rest;
        }
        let login = self.request.jump_login.clone();
        let request = Request { host: host.to_owned(), options, login, pinned_key: None, ..self.request.clone() };
        let target = Resolver::new(request, self.environment, self.depth + 1)?.target()?;
        Ok(Route::Jump(Box::new(target)))
    }

    fn fill_tokens(&self, text: &str) -> String {
        let tokens = [
            ("%h", self.host.as_str()),
            ("%n", &self.alias),
            ("%p", &self.port.to_string()),
            ("%r", &self.user),
            ("%u", &self.account.name),
            ("%k", self.options().get("hostkeyalias").unwrap_or(&self.alias)),
            ("%d", &self.account.home.to_string_lossy()),
        ];
        let fill = |part: &str| tokens.iter().fold(part.to_owned(), |part, (token, value)| part.replace(token, value));
        let parts: Vec<_> = text.split("%%").map(fill).collect();
        parts.join("%")
    }

    /// Fills in tokens, `${VARIABLES}` and `~`.
    fn path(&self, written: &str) -> PathBuf {
        let mut text = self.fill_tokens(written);
        if text.contains("${") {
            for (name, value) in &self.environment.0 {
                text = text.replace(&format!("${{{name}}}"), value);
            }
        }
        match text.strip_prefix("~/") {
            Some(inside) => self.account.home.join(inside),
            None => text.into(),
        }
    }

    fn paths(&self, option: &str, default: &str) -> Vec<PathBuf> {
        let words = words_of(self.options().get(option).unwrap_or(default));
        words.iter().map(|word| self.path(if word == "none" { "/dev/null" } else { word })).collect()
    }
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('-') && name.chars().all(|c| c.is_alphanumeric() || ".-_:%@\\".contains(c))
}

fn number(options: &Options, name: &str, default: u16) -> Result<u16, String> {
    let Some(text) = options.get(name) else { return Ok(default) };
    text.trim().parse().map_err(|_| format!("the SSH option {name} cannot be {text:?}"))
}

/// Zero turns the option off.
fn time(options: &Options, name: &str, default: &str) -> Result<Option<Duration>, String> {
    let text = options.get(name).unwrap_or(default);
    let time = parse_time(text).ok_or_else(|| format!("the SSH option {name} cannot be {text:?}"))?;
    Ok((!time.is_zero()).then_some(time))
}

/// Seconds, or parts with units such as `1m30s`. `none` is zero.
fn parse_time(text: &str) -> Option<Duration> {
    const UNITS: [(char, u64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let mut seconds = 0;
    for part in text.trim().to_lowercase().replace("none", "0").split_inclusive(char::is_alphabetic) {
        let with_unit = UNITS.iter().find_map(|(letter, unit)| Some((part.strip_suffix(*letter)?, *unit)));
        let (number, unit) = with_unit.unwrap_or((part, 1));
        seconds += u64::from(number.parse::<u32>().ok()?) * unit;
    }
    Some(Duration::from_secs(seconds))
}

/// `ssh -W %h:%p bastion` is a jump, so all hosts can share one connection to the bastion and no `ssh` is needed.
fn plain_forward(command: &str) -> Option<(String, Options)> {
    let words = shlex::split(command)?;
    let (program, arguments) = words.split_first()?;
    if program.rsplit('/').next() != Some("ssh") {
        return None;
    }
    let mut options = Options::default();
    let [bastion] = &options.read_arguments(arguments).ok()?[..] else { return None };
    let forwards_to_host = matches!(options.get("forward"), Some("%h:%p" | "[%h]:%p"));
    let expands_nothing_else = words.iter().filter(|word| word.contains(['%', '$', '`'])).count() == 1;
    (forwards_to_host && expands_nothing_else).then(|| (bastion.clone(), options))
}
