//! How a task reaches its host, from variables, keywords, the command line and settings, in that order.

use std::sync::Arc;

use rackwright_core::value::secret::Secret;
use rackwright_core::value::{Gap, Value};

use super::task::Occasion;
use super::variables::Scope;
use crate::connection::ssh::{Login, Request, Ssh};
use crate::connection::{Connection, Elevated, Error, Local};
use crate::inventory::UNREACHABLE_BECAUSE;
use crate::modules::short_name;
use crate::playbook::Keyword;
use crate::template::Templar;

/// The connection variables of the host that a task acts on.
struct Settings<'a> {
    occasion: &'a Occasion<'a>,
    own: &'a Templar<'a>,
    of_target: Templar<'a>,
    target: &'a str,
}

impl Occasion<'_> {
    pub fn connect(&self, own: &Templar<'_>, target: &str) -> Result<Arc<dyn Connection>, Error> {
        let of_delegate = Scope { running: self.running, host: target.to_owned(), frame: Some(self.frame) };
        let settings = Settings {
            occasion: self,
            own,
            of_target: if target == self.host { own.clone() } else { own.with(&of_delegate) },
            target,
        };
        let connection: Arc<dyn Connection> =
            match short_name(&settings.text("connection", Some(Keyword::Connection))?.unwrap_or_default()) {
                "local" => Arc::new(Local { directory: Some(self.running.play.dir.clone()) }),
                "ssh" | "smart" | "paramiko" | "paramiko_ssh" => Arc::new(settings.ssh()?),
                other => {
                    return Err(Error::Failed(format!("the connection `{other}` is not supported; ssh and local are")));
                }
            };
        if Value::from(settings.text("become", Some(Keyword::Become))?).to_bool() != Some(true) {
            return Ok(connection);
        }
        let method =
            settings.text("become_method", Some(Keyword::BecomeMethod))?.filter(|method| short_name(method) != "sudo");
        if let Some(what) = method
            .map(|method| format!("become_method `{method}`"))
            .or(connection.is_windows().then(|| "`become` on Windows".into()))
        {
            return Err(Error::Failed(format!("{what} is not supported; sudo is")));
        }
        let user = settings.text("become_user", Some(Keyword::BecomeUser))?.unwrap_or("root".into());
        Ok(Arc::new(Elevated {
            inner: connection,
            user,
            password: settings.secret("become_password become_pass sudo_pass")?,
        }))
    }
}

impl Settings<'_> {
    /// `names` are a variable's names without `ansible_`, the usual one first.
    fn text(&self, names: &str, keyword: Option<Keyword>) -> Result<Option<String>, Error> {
        let engine = self.occasion.running.engine;
        let names: Vec<_> = names
            .split(' ')
            .map(|name| if name.starts_with("rackwright_") { name.to_owned() } else { format!("ansible_{name}") })
            .collect();
        let failed = |gap: Gap| Error::Failed(format!("{}: {gap}", names[0]));
        let default = engine.options.connection_defaults.get(names[0].as_str());
        // A scope also shows the command line's value, which other names and keywords outrank.
        let is_set = |value: &Value| !value.is_null() && value.as_gap().is_none() && value.as_str() != Some("");
        let is_default = |value: &Value| {
            Some(value) == default
                && ["ansible_connection", "ansible_user"].contains(&names[0].as_str())
                && !engine.inventory.read().is_implicit(self.target)
        };
        let mut found = Vec::new();
        for name in names.iter().rev() {
            found.extend(
                self.of_target.variable(name).map_err(failed)?.filter(|value| is_set(value) && !is_default(value)),
            );
        }
        found.extend(
            keyword.map(|keyword| self.occasion.setting(self.own, keyword)).transpose().map_err(failed)?.filter(is_set),
        );
        Ok(found.first().or(default).map(Value::to_string))
    }

    fn secret(&self, names: &str) -> Result<Option<Secret>, Error> {
        Ok(self.text(names, None)?.map(Secret::from))
    }

    fn ssh(&self) -> Result<Ssh, Error> {
        let engine = self.occasion.running.engine;
        if let Some(why) = self.text(UNREACHABLE_BECAUSE, None)? {
            return Err(Error::Unreachable(why));
        }
        let environment = &engine.library.surroundings.environment;
        let passphrase = self.secret("private_key_passphrase ssh_private_key_passphrase")?;
        let key = self
            .secret("private_key ssh_private_key")?
            .or(environment.first(&["ANSIBLE_PRIVATE_KEY"]).map(Secret::from));
        let mut request = Request {
            host: self.text("host ssh_host", None)?.unwrap_or(self.target.to_owned()),
            login: Login {
                password: self.secret("password ssh_pass ssh_password")?,
                key,
                passphrase: passphrase.clone(),
            },
            jump_login: Login {
                password: self.secret("rackwright_jump_password")?,
                key: self.secret("rackwright_jump_private_key")?,
                passphrase,
            },
            pinned_key: self.text("rackwright_host_key", None)?,
            ..Request::default()
        };
        let named = [
            ("port", self.text("port ssh_port", Some(Keyword::Port))?),
            ("user", self.text("user ssh_user", Some(Keyword::RemoteUser))?),
            ("identityfile", self.text("private_key_file ssh_private_key_file", None)?),
        ];
        named
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .for_each(|(name, value)| request.options.set(name, value));
        for name in ["ssh_args", "ssh_common_args", "ssh_extra_args"] {
            let words = shlex::split(&self.text(name, None)?.unwrap_or_default())
                .ok_or_else(|| format!("ansible_{name} has a quote that is never closed"));
            let rest = words.and_then(|words| request.options.read_arguments(&words)).map_err(Error::Failed)?;
            if let Some(word) = rest.first() {
                return Err(Error::Failed(format!("ansible_{name} has the word {word:?}, which is no option")));
            }
        }
        request.defaults.extend(self.text("ssh_timeout timeout", None)?.map(|seconds| ("connecttimeout", seconds)));
        if Value::from(self.text("host_key_checking ssh_host_key_checking", None)?).to_bool() == Some(false) {
            request.options.set("stricthostkeychecking", "no");
            request.defaults.push(("stricthostkeychecking", "no".into()));
        }
        let is_windows = matches!(self.text("shell_type", None)?.as_deref(), Some("powershell" | "cmd"));
        Ok(Ssh {
            sessions: engine.sessions.clone(),
            target: request.resolve(environment).map_err(Error::Failed)?,
            is_windows,
        })
    }
}
