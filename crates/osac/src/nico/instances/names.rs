//! What instances are called. Nothing here sends a request.

use rackwright_clients::nico::is_leaving;
use rackwright_core::value::{Value, digest};

use crate::hub::NodeRequest;

/// Gives the same names on every run, so that NICo itself refuses a second copy.
pub struct Naming<'a> {
    pub prefix: &'a str,
    pub cluster: &'a str,
}

impl Naming<'_> {
    /// A name for each instance that the request lacks. One that is leaving does not count, but still has its name.
    pub fn of_missing(&self, request: &NodeRequest, instances: &[Value]) -> Vec<String> {
        let is_of_class = |instance: &Value| instance["labels"]["resource_class"].as_str() == Some(&request.class);
        let has = instances.iter().filter(|instance| is_of_class(instance) && !is_leaving(instance)).count();
        let is_free = |name: &String| instances.iter().all(|instance| instance["name"].as_str() != Some(name));
        let names = (0_u32..).map(|slot| self.of_slot(&request.class, slot));
        names.filter(is_free).take(request.count.saturating_sub(has)).collect()
    }

    fn of_slot(&self, class: &str, slot: u32) -> String {
        let Self { prefix, cluster } = self;
        let hash = digest("sha256", format!("{cluster}/{class}/{slot}").as_bytes()).unwrap_or_default();
        host_name(&format!("{prefix}-{cluster}-{class}-{hash:.8}"))
    }
}

/// An instance's name becomes its host's: one DNS label. A long one loses its middle, since its end tells it from
/// others.
pub fn host_name(name: &str) -> String {
    const LONGEST: usize = 63;
    const KEPT_END: usize = 9;
    let allowed = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let plain: String = name.chars().map(allowed).collect();
    let plain = plain.trim_matches('-');
    if plain.len() <= LONGEST {
        return plain.to_owned();
    }
    [&plain[..LONGEST - KEPT_END], &plain[plain.len() - KEPT_END..]].concat()
}

#[cfg(test)]
mod tests {
    use rackwright_core::value::map;

    use super::*;

    const FIRST: &str = "osac-web-gpu-b9f81105";
    const SECOND: &str = "osac-web-gpu-08c3700d";

    fn missing(cluster: &str, count: usize, instances: &[Value]) -> Vec<String> {
        Naming { prefix: "osac", cluster }.of_missing(&NodeRequest { class: "gpu".into(), count }, instances)
    }

    fn instance(name: &str, class: &str, status: &str) -> Value {
        map! { "name" => name, "status" => status, "labels" => map! { "resource_class" => class } }.into()
    }

    /// Were these to change, a job that was cut short before an upgrade could make its instances twice.
    #[test]
    fn the_names_are_fixed() {
        assert_eq!(missing("web", 2, &[]), [FIRST, SECOND]);
    }

    #[test]
    fn only_what_the_class_lacks_is_named_and_a_gap_is_filled() {
        let instances = [instance(SECOND, "gpu", "Ready"), instance("other", "cpu", "Ready")];
        assert_eq!(missing("web", 2, &instances), [FIRST]);
        assert!(missing("web", 1, &instances).is_empty());
        assert!(missing("web", 0, &instances).is_empty());
    }

    #[test]
    fn a_leaving_instance_is_replaced_under_another_name() {
        assert_eq!(missing("web", 1, &[instance(FIRST, "gpu", "Terminating")]), [SECOND]);
    }

    #[test]
    fn long_names_fit_a_dns_label_and_still_differ() {
        let names = missing(&"a".repeat(80), 2, &[]);
        assert!(names.iter().all(|name| name.len() == 63), "{names:?}");
        assert_ne!(names[0], names[1]);
    }

    #[test]
    fn a_host_name_has_only_what_a_dns_label_may() {
        assert_eq!(host_name("_Web.gpu_Größe-"), "web-gpu-gr--e");
    }
}
