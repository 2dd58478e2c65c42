//! How a task reaches its host, from variables, keywords, the command line and settings, in that order.

use std::sync::Arc;

use nix::unistd::{Uid, User};
use rackwright_core::value::secret::Secret;
use rackwright_core::value::{Gap, Value};

use super::host_task::HostTask;
use super::keywords::{Keywords, converted};
use crate::connection::ssh::{self, Login, Request, Ssh};
use crate::connection::{BecomeMethod, Connection, Elevated, Error, Local};
use crate::engine::connection_variables::WithConnection;
use crate::engine::run_state::RunState;
use crate::engine::variables::{Scope, Viewer};
use crate::inventory::UNREACHABLE_BECAUSE;
use crate::modules::short_name;
use crate::playbook::Keyword;
use crate::template::{Templar, Variables};

/// `target` is the task's own host, or the one that it is delegated to.
pub fn connect(host_task: &HostTask<'_>, templar: &Templar<'_>, target: &str) -> Result<Arc<dyn Connection>, Error> {
    let HostTask { batch, frame, host, .. } = *host_task;
    let written = Scope::new(batch, target, Viewer::Task(frame));
    let of_delegate = WithConnection { written: &written, batch, frame, host: target, is_delegate: true };
    let settings = ConnectionSettings {
        run: batch.run,
        keywords: Keywords::new(host_task, templar),
        of_target: if target == host { templar.clone() } else { templar.with(&of_delegate) },
        written: &written,
        target,
    };
    let kind = settings.text_or_keyword(&["ansible_connection"], Keyword::Connection)?.unwrap_or_default();
    let connection: Arc<dyn Connection> = match short_name(&kind) {
        "local" => Arc::new(Local { directory: Some(batch.play.dir.clone()) }),
        "ssh" | "smart" | "paramiko" | "paramiko_ssh" => Arc::new(settings.ssh()?),
        other => return Err(Error::Failed(format!("the connection `{other}` is not supported; ssh and local are"))),
    };
    let becomes = Value::from(settings.text_or_keyword(&["ansible_become"], Keyword::Become)?);
    let becomes =
        converted("become", &becomes, "bool", Value::to_bool).map_err(|gap| Error::Failed(gap.to_string()))?;
    if becomes != Some(true) {
        return Ok(connection);
    }
    let elevated = settings.elevated(connection)?;
    let allows_same_user = batch.run.library.settings.get("BECOME_ALLOW_SAME_USER").truthy();
    if !allows_same_user && settings.login_user(&*elevated.inner)?.as_ref() == Some(&elevated.user) {
        return Ok(elevated.inner);
    }
    batch.run.remark(4, &format!("<{target}> becomes {} through: {}", elevated.user, elevated.command_start()));
    Ok(Arc::new(elevated))
}

/// The connection variables of the host that a task acts on. A variable has several `names`, the usual one first.
struct ConnectionSettings<'a> {
    run: &'a RunState<'a>,
    keywords: Keywords<'a>,
    of_target: Templar<'a>,
    /// Without the names that a task sees filled in.
    written: &'a Scope<'a>,
    target: &'a str,
}

impl ConnectionSettings<'_> {
    fn text(&self, names: &[&str]) -> Result<Option<String>, Error> {
        self.look_up(names, None)
    }

    fn text_or_keyword(&self, names: &[&str], keyword: Keyword) -> Result<Option<String>, Error> {
        self.look_up(names, Some(keyword))
    }

    fn secret(&self, names: &[&str]) -> Result<Option<Secret>, Error> {
        Ok(self.text(names)?.map(Secret::from))
    }

    /// As in Ansible, a later name outranks an earlier one.
    fn look_up(&self, names: &[&str], keyword: Option<Keyword>) -> Result<Option<String>, Error> {
        let usual_name = names[0];
        let failed = |gap: Gap| Error::Failed(format!("{usual_name}: {gap}"));
        let default = self.run.options.connection_defaults.get(usual_name);
        let loop_variable = self.of_target.variables.get("ansible_loop_var").unwrap_or_default();
        let is_written = |name: &&&str| self.written.get(name).is_some() || loop_variable.as_str() == Some(name);
        let mut by_rank = Vec::new();
        for name in names.iter().rev().filter(is_written) {
            let value = self.of_target.variable(name).map_err(failed)?.unwrap_or_default();
            if is_set(&value) {
                by_rank.push(value);
            }
        }
        if let Some(keyword) = keyword {
            let value = self.keywords.value(keyword).map_err(failed)?;
            if is_set(&value) {
                by_rank.push(value);
            }
        }
        Ok(by_rank.first().or(default).map(Value::to_string))
    }

    /// As in Ansible, a user that only ssh's own configuration names is not known here.
    fn login_user(&self, connection: &dyn Connection) -> Result<Option<String>, Error> {
        if connection.is_local() {
            return Ok(User::from_uid(Uid::effective()).ok().flatten().map(|user| user.name));
        }
        self.text_or_keyword(&["ansible_user", "ansible_ssh_user"], Keyword::RemoteUser)
    }

    fn elevated(&self, inner: Arc<dyn Connection>) -> Result<Elevated, Error> {
        let method = self.text_or_keyword(&["ansible_become_method"], Keyword::BecomeMethod)?;
        let method = method.as_deref().map_or(Ok(BecomeMethod::Sudo), BecomeMethod::named).map_err(Error::Failed)?;
        if inner.is_windows() {
            return Err(Error::Failed("`become` on Windows is not supported".into()));
        }
        let of_method = |setting: &str| format!("ansible_{}_{setting}", method.name());
        let user = self.text_or_keyword(&["ansible_become_user", &of_method("user")], Keyword::BecomeUser)?;
        let user = user.unwrap_or("root".into());
        if user.starts_with('-') {
            return Err(Error::Failed(format!("become_user {user:?} is not a user's name")));
        }
        let program = self.words(&["ansible_become_exe", &of_method("exe")], Keyword::BecomeExe)?;
        let flags = self.words(&["ansible_become_flags", &of_method("flags")], Keyword::BecomeFlags)?;
        let password = self.secret(&["ansible_become_password", "ansible_become_pass", &of_method("pass")])?;
        Ok(Elevated { inner, method, program: program.unwrap_or(vec![method.name().into()]), flags, user, password })
    }

    fn words(&self, names: &[&str], keyword: Keyword) -> Result<Option<Vec<String>>, Error> {
        let unclosed = || Error::Failed(format!("{} has a quote that is never closed", names[0]));
        let text = self.text_or_keyword(names, keyword)?;
        text.map(|text| shlex::split(&text).ok_or_else(unclosed)).transpose()
    }

    fn ssh(&self) -> Result<Ssh, Error> {
        if let Some(why) = self.text(&[UNREACHABLE_BECAUSE])? {
            return Err(Error::Unreachable(why));
        }
        let request = self.ssh_request()?;
        let shell = self.text(&["ansible_shell_type"])?;
        let target = request.resolve(&self.run.library.surroundings.environment).map_err(Error::Failed)?;
        let is_windows = matches!(shell.as_deref(), Some("powershell" | "cmd"));
        Ok(Ssh::new(self.run.sessions.clone(), target, is_windows))
    }

    fn ssh_request(&self) -> Result<Request, Error> {
        let environment = &self.run.library.surroundings.environment;
        let passphrase = self.secret(&["ansible_private_key_passphrase", "ansible_ssh_private_key_passphrase"])?;
        let key = self
            .secret(&["ansible_private_key", "ansible_ssh_private_key"])?
            .or(environment.first(&["ANSIBLE_PRIVATE_KEY"]).map(Secret::from));
        let mut request = Request {
            host: self.text(&["ansible_host", "ansible_ssh_host"])?.unwrap_or(self.target.to_owned()),
            login: Login {
                password: self.secret(&["ansible_password", "ansible_ssh_pass", "ansible_ssh_password"])?,
                key,
                passphrase: passphrase.clone(),
            },
            jump_login: Login {
                password: self.secret(&["rackwright_jump_password"])?,
                key: self.secret(&["rackwright_jump_private_key"])?,
                passphrase,
            },
            pinned_key: self.text(&["rackwright_host_key"])?,
            options: self.ssh_options()?,
            defaults: Vec::new(),
        };
        if let Some(seconds) = self.text(&["ansible_ssh_timeout", "ansible_timeout"])? {
            request.defaults.push(("connecttimeout", seconds));
        }
        let checks_host_key = self.text(&["ansible_host_key_checking", "ansible_ssh_host_key_checking"])?;
        if Value::from(checks_host_key).to_bool() == Some(false) {
            request.options.set("stricthostkeychecking", "no");
            request.defaults.push(("stricthostkeychecking", "no".into()));
        }
        Ok(request)
    }

    fn ssh_options(&self) -> Result<ssh::Options, Error> {
        let mut options = ssh::Options::default();
        if let Some(port) = self.text_or_keyword(&["ansible_port", "ansible_ssh_port"], Keyword::Port)? {
            options.set("port", port);
        }
        if let Some(user) = self.text_or_keyword(&["ansible_user", "ansible_ssh_user"], Keyword::RemoteUser)? {
            options.set("user", user);
        }
        if let Some(file) = self.text(&["ansible_private_key_file", "ansible_ssh_private_key_file"])? {
            options.set("identityfile", file);
        }
        for name in ["ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"] {
            let Some(words) = shlex::split(&self.text(&[name])?.unwrap_or_default()) else {
                return Err(Error::Failed(format!("{name} has a quote that is never closed")));
            };
            let rest = options.read_arguments(&words).map_err(Error::Failed)?;
            if let Some(word) = rest.first() {
                return Err(Error::Failed(format!("{name} has the word {word:?}, which is no option")));
            }
        }
        Ok(options)
    }
}

fn is_set(value: &Value) -> bool {
    !value.is_null() && value.as_gap().is_none() && value.as_str() != Some("")
}
