//! A task sees the connection in force under each of its names, whichever variable, keyword or flag has set it.

use rackwright_core::value::{Value, map};

use super::batch::{Batch, NO_HOST};
use super::frame::Frame;
use crate::playbook::Keyword;
use crate::template::{AllVariables, Templar, Variables};

/// The names of one setting, of which the first outranks the second, and its keyword.
const SETTINGS: [([&str; 2], Option<Keyword>); 9] = [
    (["ansible_connection"; 2], Some(Keyword::Connection)),
    (["ansible_ssh_host", "ansible_host"], None),
    (["ansible_ssh_user", "ansible_user"], Some(Keyword::RemoteUser)),
    (["ansible_ssh_port", "ansible_port"], None),
    (["ansible_ssh_pass", "ansible_password"], None),
    (["ansible_ssh_timeout", "ansible_timeout"], None),
    (["ansible_ssh_pipelining", "ansible_pipelining"], None),
    (["ansible_ssh_private_key_file", "ansible_private_key_file"], None),
    (["ansible_shell_executable"; 2], None),
];

pub struct WithConnection<'a> {
    /// The variables that are really set.
    pub written: &'a dyn Variables,
    pub batch: &'a Batch<'a>,
    pub frame: &'a Frame,
    pub host: &'a str,
    /// `host` is the one that the task is delegated to.
    pub is_delegate: bool,
}

impl WithConnection<'_> {
    fn in_force(&self, name: &str) -> Option<Value> {
        let (names, keyword) = SETTINGS.iter().find(|(names, _)| names.contains(&name) && self.host != NO_HOST)?;
        let delegate = if self.is_delegate { None } else { self.keyword(Keyword::DelegateTo) };
        let target = delegate.as_ref().map_or(self.host.to_owned(), Value::to_string);
        let target = self.batch.run.inventory.read().name_for(&target).to_owned();
        let of_variables =
            |variables: &dyn Variables| self.render(variables, &names.iter().find_map(|name| variables.get(name))?);
        let set = match delegate {
            Some(_) => self.written.of_host(&target).and_then(|variables| of_variables(&*variables)),
            None => of_variables(self.written),
        };
        let defaults = &self.batch.run.options.connection_defaults;
        set.or_else(|| self.keyword((*keyword)?))
            .or_else(|| names.iter().find_map(|name| defaults.get(*name).cloned()))
            .or_else(|| match names[1] {
                "ansible_host" if self.batch.run.inventory.read().is_implicit(&target) => Some("127.0.0.1".into()),
                "ansible_host" => Some(target.into()),
                "ansible_pipelining" => Some(false.into()),
                "ansible_shell_executable" => Some(self.batch.run.library.settings.get("DEFAULT_EXECUTABLE").clone()),
                _ => None,
            })
    }

    fn delegated_variables(&self) -> Option<Value> {
        let delegate = self.keyword(Keyword::DelegateTo)?.to_string();
        let variables = match self.written.of_host(&delegate) {
            Some(_) => Value::object(AllVariables(Some(delegate.clone()))),
            None => map! { "inventory_hostname" => &delegate }.into(),
        };
        Some(map! { delegate => variables }.into())
    }

    fn keyword(&self, keyword: Keyword) -> Option<Value> {
        self.render(self.written, self.frame.keyword(keyword).next()?)
    }

    /// Without the names that this type adds, so that `remote_user: "{{ ansible_user | default('x') }}"` ends.
    fn render(&self, variables: &dyn Variables, value: &Value) -> Option<Value> {
        let search_path = std::slice::from_ref(&self.batch.play.dir);
        let templar = Templar::new(variables, &self.batch.run.library.surroundings, search_path);
        templar.render_known(value).ok().filter(|value| !value.is_null() && value.as_str() != Some(""))
    }
}

impl Variables for WithConnection<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        if name == "ansible_delegated_vars" {
            return self.delegated_variables();
        }
        self.written.get(name).or_else(|| self.in_force(name))
    }

    fn names(&self) -> Vec<String> {
        self.written.names()
    }

    fn of_host(&self, host: &str) -> Option<Box<dyn Variables + '_>> {
        self.written.of_host(host)
    }

    fn hosts_matching(&self, pattern: &str) -> Vec<String> {
        self.written.hosts_matching(pattern)
    }

    fn before_task(&self) -> Option<&dyn Variables> {
        Some(self.written)
    }
}
