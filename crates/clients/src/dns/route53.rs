//! Amazon Route 53.

use std::time::SystemTime;

use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use http::Method;
use parking_lot::Mutex;
use quick_xml::escape::escape;
use rackwright_core::Environment;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::aws::Account;
use super::{Edit, RecordSet, Zone, canonical};
use crate::http::{Reply, Request};
use crate::{Error, Fault, Gate, Permit, Result, cache};

pub struct Route53 {
    endpoint: String,
    credentials: aws_credential_types::Credentials,
    verify: bool,
    gate: Gate,
    zone_id: String,
    /// The id of each change that Amazon's servers may not all have yet, and its record's name.
    pending: Mutex<Vec<(String, String)>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ZonePage {
    hosted_zones: Members<HostedZone>,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
struct Members<T> {
    #[serde(rename = "$value", default = "Vec::new")]
    members: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HostedZone {
    id: String,
    name: String,
    config: Option<ZoneConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ZoneConfig {
    private_zone: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RecordPage {
    resource_record_sets: Members<StoredSet>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct StoredSet {
    name: String,
    r#type: String,
    #[serde(rename = "TTL")]
    ttl: Option<u32>,
    set_identifier: Option<String>,
    resource_records: Option<Members<StoredValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct StoredValue {
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Changed {
    change_info: ChangeInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ChangeInfo {
    id: String,
    status: String,
}

#[derive(Clone, Copy)]
pub enum ZoneChoice<'a> {
    Id(&'a str),
    Named { name: &'a str, private: bool },
}

impl Route53 {
    pub fn open(account: &Account, zone: ZoneChoice<'_>, environment: &Environment, gate: &Gate) -> Result<Self> {
        let endpoint = account.endpoint_url.clone().or(environment.first(&[
            "AWS_ENDPOINT_URL_ROUTE_53",
            "AWS_ENDPOINT_URL",
            "AWS_URL",
        ]));
        let endpoint = endpoint.as_deref().unwrap_or("https://route53.amazonaws.com").trim_end_matches('/').to_owned();
        let credentials = account.credentials(environment, gate)?;
        let verify = account.validate_certs.unwrap_or(true);
        let mut route53 = Self {
            endpoint,
            credentials,
            verify,
            gate: gate.clone(),
            zone_id: String::new(),
            pending: Mutex::default(),
        };
        route53.zone_id = match zone {
            ZoneChoice::Id(id) => last_segment(id).to_owned(),
            ZoneChoice::Named { name, private } => {
                let key = format!("{} {} {name} {private}", route53.endpoint, route53.credentials.access_key_id());
                cache::client(&key, || route53.find_zone(&canonical(name), private))?.to_string()
            }
        };
        Ok(route53)
    }

    pub fn zone_id(&self) -> &str {
        &self.zone_id
    }

    fn find_zone(&self, name: &str, private: bool) -> Result<String> {
        let mut query = Some(Vec::new());
        while let Some(current) = query {
            let page: ZonePage = self.call(Method::GET, "hostedzone", &current, String::new())?;
            let is_private = |zone: &HostedZone| {
                zone.config
                    .as_ref()
                    .and_then(|config| config.private_zone.as_deref())
                    .is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
            };
            if let Some(zone) = page
                .hosted_zones
                .members
                .iter()
                .find(|zone| unescaped(&zone.name) == unescaped(name) && is_private(zone) == private)
            {
                return Ok(last_segment(&zone.id).to_owned());
            }
            query = page.next_marker.map(|marker| vec![("marker", marker)]);
        }
        Err(Error::permanent(format!("Zone {name} does not exist in Route53. Check DNS_ZONE")))
    }

    fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, String)],
        body: String,
    ) -> Result<T> {
        let mut url = url::Url::parse(&format!("{}/2013-04-01/{path}", self.endpoint))
            .map_err(|error| Error::permanent(format!("the Route53 endpoint: {error}")))?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let mut request = Request::new(method, &url.as_str().replace('*', "%2A"));
        (request.tls.verify, request.follow_redirects, request.body) = (self.verify, false, body.into());
        request.headers = vec![("content-type".into(), "application/xml".into())];
        self.sign(&mut request)?;
        let reply =
            request.send_judged(&self.gate, unless_throttled)?.success().map_err(|error| match error.fault {
                Fault::Status(403) => {
                    error.with_hint("Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_ROLE_ARN")
                }
                _ => error,
            })?;
        quick_xml::de::from_str(&reply.text())
            .map_err(|error| Error::permanent(format!("{}: cannot read the reply: {error}", reply.label)))
    }

    fn sign(&self, request: &mut Request) -> Result<()> {
        let identity = self.credentials.clone().into();
        // Route 53 is a global service, signed for one region in each partition.
        let partitions = [(".us-gov.amazonaws.com", "us-gov-west-1"), (".amazonaws.com.cn", "cn-northwest-1")];
        let region = partitions
            .iter()
            .find(|(domain, _)| self.endpoint.ends_with(domain))
            .map_or("us-east-1", |(_, region)| region);
        let builder = SigningParams::builder().identity(&identity).region(region).name("route53");
        let params = builder
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()
            .map_err(Error::permanent)?
            .into();
        let headers = request.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let signable =
            SignableRequest::new(request.method.as_str(), &request.url, headers, SignableBody::Bytes(&request.body));
        let (instructions, _) =
            sign(signable.map_err(Error::permanent)?, &params).map_err(Error::permanent)?.into_parts();
        request.headers.extend(instructions.headers().map(|(name, value)| (name.to_owned(), value.to_owned())));
        Ok(())
    }
}

impl Zone for Route53 {
    fn describe(&self) -> String {
        format!("Route53 zone {}", self.zone_id)
    }

    fn read(&self, name: &str, kind: &str) -> Result<Option<RecordSet>> {
        // The list starts at this name and type, or at what follows them.
        let query = [("name", format!("{name}.")), ("type", kind.to_owned()), ("maxitems", "10".to_owned())];
        let page: RecordPage =
            self.call(Method::GET, &format!("hostedzone/{}/rrset", self.zone_id), &query, String::new())?;
        let mut sets = page.resource_record_sets.members.into_iter();
        match sets.find(|set| unescaped(&set.name) == unescaped(name) && set.r#type == kind) {
            None => Ok(None),
            Some(StoredSet { ttl: Some(ttl), set_identifier: None, resource_records: Some(records), .. }) => {
                let mut values: Vec<_> = records.members.into_iter().map(|record| record.value).collect();
                values.sort();
                Ok(Some(RecordSet { name: name.to_owned(), kind: kind.to_owned(), ttl, values }))
            }
            Some(_) => Err(Error::permanent(format!(
                "{kind} {name} is an alias or has a routing policy, which is not supported"
            ))),
        }
    }

    fn edit(&self, _: &Permit, edit: &Edit) -> Result<()> {
        let Some((action, set)) =
            edit.after.as_ref().map(|set| ("UPSERT", set)).or(edit.before.as_ref().map(|set| ("DELETE", set)))
        else {
            return Ok(());
        };
        let values: String = set
            .values
            .iter()
            .map(|value| format!("<ResourceRecord><Value>{}</Value></ResourceRecord>", escape(value)))
            .collect();
        let body = format!(
            "<ChangeResourceRecordSetsRequest xmlns=\"https://route53.amazonaws.com/doc/2013-04-01/\"><ChangeBatch><Changes><Change>\
             <Action>{action}</Action><ResourceRecordSet><Name>{}.</Name><Type>{}</Type><TTL>{}</TTL><ResourceRecords>{values}</ResourceRecords>\
             </ResourceRecordSet></Change></Changes></ChangeBatch></ChangeResourceRecordSetsRequest>",
            escape(&set.name),
            escape(&set.kind),
            set.ttl
        );
        let path = format!("hostedzone/{}/rrset/", self.zone_id);
        let change = self.call::<Changed>(Method::POST, &path, &[], body)?.change_info;
        if change.status != "INSYNC" {
            self.pending.lock().push((last_segment(&change.id).to_owned(), set.name.clone()));
        }
        Ok(())
    }

    fn unsynced(&self) -> Result<Option<String>> {
        let mut pending = self.pending.lock();
        while let Some((id, name)) = pending.last() {
            let change = self.call::<Changed>(Method::GET, &format!("change/{id}"), &[], String::new())?.change_info;
            if change.status != "INSYNC" {
                return Ok(Some(format!("the change to {name} is still {}", change.status)));
            }
            pending.pop();
        }
        Ok(None)
    }
}

/// Route 53 says "slow down" with a 400.
fn unless_throttled(reply: Reply) -> Result<Reply> {
    let is_throttled = reply.status == 400
        && ["<Code>Throttling</Code>", "<Code>PriorRequestNotComplete</Code>"]
            .iter()
            .any(|code| reply.text().contains(code));
    if is_throttled {
        Err(Error { fault: Fault::Throttled(Default::default()), message: reply.summary() })
    } else {
        reply.unless_busy()
    }
}

/// Route 53 spells `*` and other special characters in octal, as `\052`.
fn unescaped(name: &str) -> String {
    let mut parts = name.split('\\');
    let first = parts.next().unwrap_or_default().to_owned();
    canonical(&parts.fold(first, |plain, part| match part.get(..3).and_then(|code| u8::from_str_radix(code, 8).ok()) {
        Some(byte) => format!("{plain}{}{}", char::from(byte), &part[3..]),
        None => plain + part,
    }))
}

fn last_segment(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}
