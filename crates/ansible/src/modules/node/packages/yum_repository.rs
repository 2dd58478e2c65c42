//! `yum_repository`.

use std::collections::BTreeMap;
use std::ops::Range;

use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::transaction::note_new_sources;
use crate::modules::node::files::{Files, Writing, lines_of, text_of};
use crate::modules::node::object::to_value;
use crate::modules::node::program::check_word;
use crate::modules::resource::Presence;
use crate::modules::{Mode, ModuleCall, Result};

/// Keeps a repository's section in a file of /etc/yum.repos.d. The other arguments are dnf's options of those names.
#[derive(Deserialize, JsonSchema)]
pub struct YumRepository {
    /// The repository's id.
    name: String,
    /// dnf's option `name`.
    description: Option<String>,
    #[serde(default)]
    state: Presence,
    /// Without `.repo`. Default: `name`.
    file: Option<String>,
    /// Default /etc/yum.repos.d.
    reposdir: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RepositoryOptions {
    r#async: Option<bool>,
    bandwidth: Option<String>,
    baseurl: Option<Vec<String>>,
    cost: Option<String>,
    countme: Option<bool>,
    deltarpm_metadata_percentage: Option<String>,
    deltarpm_percentage: Option<String>,
    enabled: Option<bool>,
    enablegroups: Option<bool>,
    #[serde(alias = "excludepkgs")]
    exclude: Option<Vec<String>>,
    failovermethod: Option<Failover>,
    gpgcakey: Option<String>,
    gpgcheck: Option<bool>,
    gpgkey: Option<Vec<String>>,
    http_caching: Option<Caching>,
    include: Option<String>,
    includepkgs: Option<Vec<String>>,
    ip_resolve: Option<IpVersion>,
    keepalive: Option<bool>,
    keepcache: Option<Switch>,
    metadata_expire: Option<String>,
    metadata_expire_filter: Option<ExpiryFilter>,
    metalink: Option<String>,
    mirrorlist: Option<String>,
    mirrorlist_expire: Option<String>,
    module_hotfixes: Option<bool>,
    password: Option<String>,
    priority: Option<String>,
    protect: Option<bool>,
    proxy: Option<String>,
    proxy_password: Option<String>,
    proxy_username: Option<String>,
    repo_gpgcheck: Option<bool>,
    retries: Option<String>,
    s3_enabled: Option<bool>,
    skip_if_unavailable: Option<bool>,
    ssl_check_cert_permissions: Option<bool>,
    #[serde(alias = "ca_cert")]
    sslcacert: Option<String>,
    #[serde(alias = "client_cert")]
    sslclientcert: Option<String>,
    #[serde(alias = "client_key")]
    sslclientkey: Option<String>,
    #[serde(alias = "validate_certs")]
    sslverify: Option<bool>,
    throttle: Option<String>,
    timeout: Option<String>,
    ui_repoid_vars: Option<String>,
    username: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Failover {
    Roundrobin,
    Priority,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Caching {
    All,
    Packages,
    None,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum IpVersion {
    #[serde(rename = "4")]
    Four,
    #[serde(rename = "6")]
    Six,
    #[serde(rename = "IPv4")]
    V4,
    #[serde(rename = "IPv6")]
    V6,
    #[serde(rename = "whatever")]
    Whatever,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Switch {
    #[serde(rename = "0")]
    Off,
    #[serde(rename = "1")]
    On,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum ExpiryFilter {
    #[serde(rename = "never")]
    Never,
    #[serde(rename = "read-only:past")]
    Past,
    #[serde(rename = "read-only:present")]
    Present,
    #[serde(rename = "read-only:future")]
    Future,
}

/// A value may have several lines.
type Settings = BTreeMap<String, String>;

pub fn yum_repository(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: YumRepository = call.parse()?;
    check_word("name", &wanted.name)?;
    let is_present = wanted.state == Presence::Present;
    let settings = is_present.then(|| wanted.settings(&call.parse()?)).transpose()?;
    let files = Files::new(call);
    let folder = files.locate(wanted.reposdir.as_deref().unwrap_or("/etc/yum.repos.d"))?;
    // An earlier step of a plan may install dnf.
    if call.mode != Mode::Plan && !files.filesystem.is_folder(&folder)? {
        return Err(format!("Repo directory '{folder}' does not exist.").into());
    }
    let path = files.filesystem.resolve(&format!("{folder}/{}.repo", wanted.file.as_ref().unwrap_or(&wanted.name)))?;
    let old = files.read(&path)?;
    let new = edited(old.as_deref().unwrap_or_default(), &wanted.name, settings.as_ref());
    if new.is_some() {
        note_new_sources(call);
    }
    let is_secret = old.iter().chain(&new).any(|text| text.contains("password"));
    match (new, old) {
        (Some(new), _) if !new.lines().any(|line| line.starts_with('[')) => files.remove(&path)?,
        // Where the text stays, the mode and owner may still differ.
        (Some(text), _) | (_, Some(text)) => {
            files.write_as(&path, text, &Writing { attributes: call.parse()?, is_secret, backup: false })?;
        }
        (None, None) => {}
    }
    Ok(map! { "repo" => wanted.name, "state" => if is_present { "present" } else { "absent" } })
}

impl YumRepository {
    fn settings(&self, options: &RepositoryOptions) -> Result<Settings> {
        if options.baseurl.is_none() && options.mirrorlist.is_none() && options.metalink.is_none() {
            return Err("state is present but any of the following are missing: baseurl, mirrorlist, metalink".into());
        }
        let description = self.description.as_ref();
        let description = description.ok_or("state is present but all of the following are missing: description")?;
        let mut settings = Settings::from([("name".into(), description.trim().into())]);
        for (name, value) in to_value(options).as_map().into_iter().flatten() {
            let name = name.to_string();
            let separator = if matches!(name.as_str(), "baseurl" | "gpgkey") { "\n" } else { " " };
            let text = match value {
                Value::Null => continue,
                Value::Bool(flag) => u8::from(*flag).to_string(),
                _ => value.listed().iter().map(Value::to_string).collect::<Vec<_>>().join(separator),
            };
            settings.insert(name, text.trim().lines().map(str::trim).collect::<Vec<_>>().join("\n"));
        }
        Ok(settings)
    }
}

/// The file's new text, or `None` if the repository is as wanted. Other sections and their comments stay as they are.
fn edited(old: &str, id: &str, wanted: Option<&Settings>) -> Option<String> {
    let mut lines = lines_of(old.trim_start_matches('\u{feff}'));
    let span = section_of(&lines, id);
    if span.clone().map(|span| settings_in(&lines[span])).as_ref() == wanted {
        return None;
    }
    lines.drain(span.unwrap_or_default());
    if let Some(settings) = wanted {
        if lines.last().is_some_and(|line| !line.is_empty()) {
            lines.push(String::new());
        }
        lines.push(format!("[{id}]"));
        lines.extend(settings.iter().map(|(name, value)| format!("{name} = {}", value.replace('\n', "\n\t"))));
        lines.push(String::new());
    }
    Some(text_of(&lines))
}

/// With its heading, and without the comments that lead to the next section.
fn section_of(lines: &[String], id: &str) -> Option<Range<usize>> {
    let start = lines.iter().position(|line| line.starts_with(&format!("[{id}]")))?;
    let Some(next) = (start + 1..lines.len()).find(|at| lines[*at].starts_with('[')) else {
        return Some(start..lines.len());
    };
    let comments = lines[..next].iter().rev().take_while(|line| line.starts_with(['#', ';'])).count();
    Some(start..next - comments)
}

fn settings_in(section: &[String]) -> Settings {
    let mut settings: Vec<(String, String)> = Vec::new();
    for line in section.iter().skip(1).filter(|line| line.trim_start().starts_with(|c| c != '#' && c != ';')) {
        match settings.last_mut() {
            Some((_, value)) if line.starts_with([' ', '\t']) => value.extend(["\n", line.trim()]),
            _ => {
                let (name, value) = line.split_once(['=', ':']).unwrap_or((line, ""));
                settings.push((name.trim().to_lowercase(), value.trim().into()));
            }
        }
    }
    settings.into_iter().collect()
}
