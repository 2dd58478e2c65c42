//! Amazon Route 53.

mod xml;

use std::time::{Duration, SystemTime};

use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use http::Method;
use parking_lot::Mutex;
use rackwright_core::Environment;
use serde::de::DeserializeOwned;
use xml::{Changed, HostedZone, RecordPage, StoredSet, ZonePage};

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

#[derive(Clone, Copy)]
pub enum ZoneChoice<'a> {
    Id(&'a str),
    Named { name: &'a str, private: bool },
}

impl Route53 {
    pub fn open(account: &Account, zone: ZoneChoice<'_>, environment: &Environment, gate: &Gate) -> Result<Self> {
        let variables = ["AWS_ENDPOINT_URL_ROUTE_53", "AWS_ENDPOINT_URL", "AWS_URL"];
        let endpoint = account.endpoint_url.clone().or(environment.first(&variables));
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

    /// Every A and AAAA set. An alias has no values.
    pub fn address_sets(&self) -> Result<Vec<RecordSet>> {
        let path = format!("hostedzone/{}/rrset", self.zone_id);
        let mut sets = Vec::new();
        let mut query = Vec::new();
        loop {
            let page: RecordPage = self.call(Method::GET, &path, &query, String::new())?;
            for stored in page.resource_record_sets.members {
                let records = stored.resource_records.into_iter().flat_map(|records| records.members);
                let mut values: Vec<_> = records.map(|record| record.value).collect();
                values.sort();
                let ttl = stored.ttl.unwrap_or_default();
                sets.push(RecordSet { name: unescaped(&stored.name), kind: stored.r#type, ttl, values });
            }
            let Some(name) = page.next_record_name else { break };
            query = vec![("name", name)];
            query.extend(page.next_record_type.map(|kind| ("type", kind)));
            query.extend(page.next_record_identifier.map(|identifier| ("identifier", identifier)));
        }
        sets.retain(|set| ["A", "AAAA"].contains(&set.kind.as_str()));
        Ok(sets)
    }

    fn find_zone(&self, name: &str, private: bool) -> Result<String> {
        let is_wanted = |zone: &&HostedZone| unescaped(&zone.name) == unescaped(name) && zone.is_private() == private;
        let mut query = Vec::new();
        loop {
            let page: ZonePage = self.call(Method::GET, "hostedzone", &query, String::new())?;
            if let Some(zone) = page.hosted_zones.members.iter().find(is_wanted) {
                return Ok(last_segment(&zone.id).to_owned());
            }
            let Some(marker) = page.next_marker else {
                return Err(Error::permanent(format!("Zone {name} does not exist in Route53. Check DNS_ZONE")));
            };
            query = vec![("marker", marker)];
        }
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
        request.tls.verify = self.verify;
        request.follow_redirects = false;
        request.body = body.into();
        request.headers = vec![("content-type".into(), "application/xml".into())];
        self.sign(&mut request)?;
        let reply = request.send_judged(&self.gate, unless_throttled)?;
        if reply.status == 403 {
            return Err(reply.error().with_hint("Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_ROLE_ARN"));
        }
        let reply = reply.success()?;
        quick_xml::de::from_str(&reply.text())
            .map_err(|error| Error::permanent(format!("{}: cannot read the reply: {error}", reply.label)))
    }

    /// Route 53 is a global service, signed for one region in each partition.
    fn signing_region(&self) -> &'static str {
        if self.endpoint.ends_with(".us-gov.amazonaws.com") {
            "us-gov-west-1"
        } else if self.endpoint.ends_with(".amazonaws.com.cn") {
            "cn-northwest-1"
        } else {
            "us-east-1"
        }
    }

    fn sign(&self, request: &mut Request) -> Result<()> {
        let identity = self.credentials.clone().into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(self.signing_region())
            .name("route53")
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()
            .map_err(Error::permanent)?;
        let headers = request.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let body = SignableBody::Bytes(&request.body);
        let signable =
            SignableRequest::new(request.method.as_str(), &request.url, headers, body).map_err(Error::permanent)?;
        let (instructions, _) = sign(signable, &params.into()).map_err(Error::permanent)?.into_parts();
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
        let (action, set) = match edit {
            Edit { after: Some(set), .. } => ("UPSERT", set),
            Edit { before: Some(set), .. } => ("DELETE", set),
            _ => return Ok(()),
        };
        let body = xml::change_request(action, set);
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
    let codes = ["<Code>Throttling</Code>", "<Code>PriorRequestNotComplete</Code>"];
    if reply.status == 400 && codes.iter().any(|code| reply.text().contains(code)) {
        return Err(Error { fault: Fault::Throttled(Duration::ZERO), message: reply.summary() });
    }
    reply.unless_busy()
}

/// Route 53 spells `*` and other special characters in octal, as `\052`.
fn unescaped(name: &str) -> String {
    let mut parts = name.split('\\');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.get(..3).and_then(|code| u8::from_str_radix(code, 8).ok()) {
            Some(byte) => {
                plain.push(byte.into());
                plain.push_str(&part[3..]);
            }
            None => plain.push_str(part),
        }
    }
    canonical(&plain)
}

fn last_segment(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}
