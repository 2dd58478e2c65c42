//! The flags that say how to reach hosts.

use clap::Args;
use rackwright_ansible::modules::control::ask;
use rackwright_ansible::playbook::Settings;
use rackwright_core::value::{Map, Value, map, secret};

use super::passwords;
use super::stopped::Result;

#[derive(Args, Clone, Default)]
pub struct ConnectionFlags {
    /// ssh or local
    #[arg(short, long)]
    connection: Option<String>,
    /// The user to log in as
    #[arg(short, long)]
    user: Option<String>,
    #[arg(long, alias = "key-file", value_name = "FILE")]
    private_key: Option<String>,
    /// Ask for the login password
    #[arg(short = 'k', long)]
    ask_pass: bool,
    #[arg(long, alias = "conn-pass-file", value_name = "FILE")]
    connection_password_file: Option<String>,
    /// Seconds to wait for a connection
    #[arg(short = 'T', long)]
    timeout: Option<u32>,
    /// Options for SSH, such as "-o ProxyJump=bastion"
    #[arg(long, allow_hyphen_values = true, value_name = "OPTIONS")]
    ssh_common_args: Option<String>,
    #[arg(long, allow_hyphen_values = true, value_name = "OPTIONS")]
    ssh_extra_args: Option<String>,
    /// Without effect, since files travel through the shell.
    #[arg(long, alias = "scp-extra-args", allow_hyphen_values = true, hide = true)]
    sftp_extra_args: Option<String>,
    /// Run tasks as another user
    #[arg(short, long)]
    r#become: bool,
    #[arg(long, value_name = "USER")]
    become_user: Option<String>,
    #[arg(long, value_parser = ["sudo", "su"], value_name = "METHOD")]
    become_method: Option<String>,
    /// Ask for the password of sudo or su
    #[arg(short = 'K', long)]
    ask_become_pass: bool,
    #[arg(long, alias = "become-pass-file", value_name = "FILE")]
    become_password_file: Option<String>,
}

impl ConnectionFlags {
    /// As `ansible_*` variables. A flag outranks its setting.
    pub fn defaults(&self, settings: &Settings) -> Result<Map> {
        let configured = |setting: &str| Value::from(settings.get(setting).listed().pop());
        let given_or = |given: Value, setting: &str| if given.truthy() { given } else { configured(setting) };
        let login_password = password(
            self.ask_pass || settings.get("DEFAULT_ASK_PASS").truthy(),
            given_or(self.connection_password_file.clone().into(), "CONNECTION_PASSWORD_FILE").as_str(),
            "SSH password: ",
        )?;
        let become_password = password(
            self.ask_become_pass || settings.get("DEFAULT_BECOME_ASK_PASS").truthy(),
            given_or(self.become_password_file.clone().into(), "BECOME_PASSWORD_FILE").as_str(),
            "BECOME password: ",
        )?;
        let mut defaults = map! {
            "ansible_connection" => given_or(self.connection.clone().into(), "DEFAULT_TRANSPORT"),
            "ansible_user" => given_or(self.user.clone().into(), "DEFAULT_REMOTE_USER"),
            "ansible_port" => configured("DEFAULT_REMOTE_PORT"),
            "ansible_password" => login_password,
            "ansible_private_key_file" => given_or(self.private_key.clone().into(), "DEFAULT_PRIVATE_KEY_FILE"),
            "ansible_ssh_timeout" => given_or(self.timeout.into(), "DEFAULT_TIMEOUT"),
            "ansible_host_key_checking" => configured("HOST_KEY_CHECKING"),
            "ansible_ssh_args" => configured("SSH_ARGS"),
            "ansible_ssh_common_args" => given_or(self.ssh_common_args.clone().into(), "SSH_COMMON_ARGS"),
            "ansible_ssh_extra_args" => self.ssh_extra_args.clone(),
            "ansible_become" => given_or(self.r#become.into(), "DEFAULT_BECOME"),
            "ansible_become_user" => given_or(self.become_user.clone().into(), "DEFAULT_BECOME_USER"),
            "ansible_become_method" => given_or(self.become_method.clone().into(), "DEFAULT_BECOME_METHOD"),
            "ansible_become_exe" => configured("DEFAULT_BECOME_EXE"),
            "ansible_become_flags" => configured("DEFAULT_BECOME_FLAGS"),
            "ansible_become_password" => become_password,
        };
        defaults.retain(|_, value| !value.is_null());
        Ok(defaults)
    }
}

/// What is typed outranks the file. With neither, it is null.
fn password(is_asked: bool, file: Option<&str>, prompt: &str) -> Result<Value> {
    let mut password = None;
    if let Some(file) = file {
        password = Some(passwords::from_file(file, &[])?.expose().to_owned());
    }
    if is_asked {
        password = Some(ask(prompt, false)?);
    }
    Ok(secret::mark(&password.into()))
}
