//! Route 53's messages.

use quick_xml::escape::escape;
use serde::Deserialize;

use crate::dns::RecordSet;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ZonePage {
    pub hosted_zones: Members<HostedZone>,
    pub next_marker: Option<String>,
}

#[derive(Deserialize)]
pub struct Members<T> {
    #[serde(rename = "$value", default = "Vec::new")]
    pub members: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct HostedZone {
    pub id: String,
    pub name: String,
    config: Option<ZoneConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ZoneConfig {
    private_zone: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct RecordPage {
    pub resource_record_sets: Members<StoredSet>,
    /// These say where the next page starts, if there is one.
    pub next_record_name: Option<String>,
    pub next_record_type: Option<String>,
    pub next_record_identifier: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct StoredSet {
    pub name: String,
    pub r#type: String,
    #[serde(rename = "TTL")]
    pub ttl: Option<u32>,
    pub set_identifier: Option<String>,
    pub resource_records: Option<Members<StoredValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct StoredValue {
    pub value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Changed {
    pub change_info: ChangeInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ChangeInfo {
    pub id: String,
    pub status: String,
}

impl HostedZone {
    pub fn is_private(&self) -> bool {
        let flag = self.config.as_ref().and_then(|config| config.private_zone.as_deref());
        flag.is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
    }
}

pub fn change_request(action: &str, set: &RecordSet) -> String {
    let name = escape(&set.name);
    let kind = escape(&set.kind);
    let ttl = set.ttl;
    let record = |value: &String| format!("<ResourceRecord><Value>{}</Value></ResourceRecord>", escape(value));
    let records: String = set.values.iter().map(record).collect();
    format!(
        "<ChangeResourceRecordSetsRequest xmlns=\"https://route53.amazonaws.com/doc/2013-04-01/\">\
         <ChangeBatch><Changes><Change><Action>{action}</Action>\
         <ResourceRecordSet><Name>{name}.</Name><Type>{kind}</Type><TTL>{ttl}</TTL>\
         <ResourceRecords>{records}</ResourceRecords></ResourceRecordSet>\
         </Change></Changes></ChangeBatch></ChangeResourceRecordSetsRequest>"
    )
}
