//! The site's settings, parsed once from the environment. The roles' defaults come from here, so a role variable still
//! outranks its environment variable.

mod setting;
mod table;

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rackwright_ansible::template::function::{Function, FunctionCall, lenient};
use rackwright_ansible::template::{self, error};
use rackwright_core::Environment;
use rackwright_core::context::RunContext;
use rackwright_core::value::{Value, secret};
use table::SETTINGS;

pub(crate) static LOOKUPS: &[Function] = &[lenient("rackwright.osac.setting", "name", look_up)];

/// A bad value fails only what uses it: a job on Netris minds neither NICo's settings nor an outranked one.
pub(crate) struct Site(HashMap<&'static str, Result<Value, String>>);

impl Site {
    pub fn of(environment: &Environment) -> Self {
        let given = |name| environment.raw(name).unwrap_or_default();
        Self(SETTINGS.iter().map(|setting| (setting.name, setting.parse(given(setting.name)))).collect())
    }

    fn value(&self, name: &str) -> Result<Value, String> {
        self.0.get(name).cloned().unwrap_or_else(|| Err(format!("there is no setting {name}")))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.value(name).ok().filter(Value::truthy).map(|value| value.to_string())
    }

    pub fn has_netris(&self) -> bool {
        self.text("NETRIS_CONTROLLER_URL").is_some()
    }

    pub fn remote_kubeconfig(&self) -> Option<String> {
        self.text("OSAC_REMOTE_CLUSTER_KUBECONFIG")
    }

    pub fn nico_registry_namespace(&self) -> Option<String> {
        self.text("NVIDIA_BMM_IP_REGISTRY_NAMESPACE")
    }
}

/// Whether the run has asked for a setting that is malformed. The template's error that follows is only text.
#[derive(Default)]
pub(crate) struct WrongSetting(AtomicBool);

impl WrongSetting {
    fn note() {
        RunContext::current().kept::<Self>().0.store(true, Ordering::Relaxed);
    }

    pub fn was_met() -> bool {
        RunContext::current().kept::<Self>().0.load(Ordering::Relaxed)
    }
}

fn look_up(call: &FunctionCall<'_>) -> template::Result {
    let name = call.text("name")?;
    let of_this_run = RunContext::current().kept::<OnceLock<Site>>();
    let site = of_this_run.get_or_init(|| Site::of(&call.templar.surroundings.environment));
    let value = site.value(&name).inspect_err(|_| WrongSetting::note()).map_err(error)?;
    Ok(vec![secret::mark_by_name(&name, &value)].into())
}

/// One line for each setting that a role's `defaults` name.
pub fn reference(defaults: &str) -> Vec<String> {
    let named = SETTINGS.iter().filter(|setting| defaults.contains(&format!("'{}'", setting.name)));
    named.map(|setting| setting.reference()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(name: &str, given: &str) -> Result<Value, String> {
        Site::of(&Environment([(name.to_owned(), given.to_owned())].into())).value(name)
    }

    #[test]
    fn every_default_has_its_settings_shape() {
        assert!(Site::of(&Environment::default()).0.values().all(Result::is_ok));
    }

    #[test]
    fn stray_space_and_letter_case_do_not_matter() {
        assert_eq!(value("NETRIS_SITE_ID", " 7\r\n"), Ok(7.into()));
        assert_eq!(value("NMSTATE_CONFIG_APPLY_LIVE", "False "), Ok(false.into()));
        assert_eq!(value("DNS_CLASS", " "), Ok("dns.route53.dns".into()));
        assert_eq!(value("SERVER_SSH_KEY", "key\n"), Ok("key\n".into()));
    }

    #[test]
    fn an_error_names_the_setting() {
        let wrong = [
            ("NETRIS_SITE_ID", "one"),
            ("NMSTATE_CONFIG_APPLY_LIVE", "flase"),
            ("NETRIS_RESOURCE_CLASS_MAP", "[]"),
            ("NVIDIA_BMM_CREATE_TIMEOUT", "5m"),
        ];
        for (name, given) in wrong {
            assert!(value(name, given).unwrap_err().starts_with(&format!("{name} is {given:?}, which is not")));
        }
    }
}
