//! Dynamic updates (RFC 2136) signed with TSIG (RFC 8945).

use std::net::IpAddr;
use std::time::Duration;

use base64::Engine;
use hickory_proto::op::{Message, Query, ResponseCode, UpdateMessage, update_message};
use hickory_proto::rr::rdata::tsig::TsigAlgorithm;
use hickory_proto::rr::{RData, Record, RecordType, TSigner};
use rackwright_core::value::secret::Secret;
use schemars::JsonSchema;
use serde::Deserialize;

use super::query::{NameServer, address_sets_of, parse_name};
use super::{Edit, RecordSet, Zone};
use crate::{Access, Error, Gate, Permit, Result};

const ALLOWED_CLOCK_SKEW: u16 = 300;
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The zone's primary server, as `host` or `host:port`.
    pub server: String,
    pub key_name: String,
    /// In Base64.
    pub key_secret: Option<Secret>,
    /// hmac-sha256, hmac-sha384 or hmac-sha512.
    pub key_algorithm: String,
}

pub struct Rfc2136 {
    zone: String,
    server: NameServer,
    signer: TSigner,
}

pub fn signer(name: &str, secret: &Secret, algorithm: &str) -> Result<TSigner> {
    let algorithm = match algorithm.trim().to_lowercase().as_str() {
        "hmac-sha256" => TsigAlgorithm::HmacSha256,
        "hmac-sha384" => TsigAlgorithm::HmacSha384,
        "hmac-sha512" => TsigAlgorithm::HmacSha512,
        other => {
            return Err(Error::permanent(format!(
                "DNS_TSIG_ALGORITHM is {other:?}; hmac-sha256, hmac-sha384 and hmac-sha512 are supported"
            )));
        }
    };
    let key = base64::engine::general_purpose::STANDARD
        .decode(secret.expose().trim())
        .map_err(|_| Error::permanent("DNS_TSIG_SECRET is not Base64"))?;
    TSigner::new(key, algorithm, parse_name(&super::canonical(name))?, ALLOWED_CLOCK_SKEW).map_err(Error::permanent)
}

/// Every A and AAAA set of a zone, by a transfer (RFC 5936), which is signed if there is a key. `None` if the server
/// does not allow one.
pub fn transfer(zone: &str, settings: &Settings, gate: &Gate) -> Result<Option<Vec<RecordSet>>> {
    if settings.server.trim().is_empty() {
        return Err(Error::permanent("RFC 2136 needs DNS_SERVER"));
    }
    let mut question = Message::query();
    question.add_query(Query::query(parse_name(zone)?, RecordType::AXFR));
    if let Some(secret) = &settings.key_secret {
        let signer = signer(&settings.key_name, secret, &settings.key_algorithm)?;
        question.finalize(&signer, jiff::Timestamp::now().as_second().unsigned_abs()).map_err(Error::permanent)?;
    }
    let server = NameServer::new(&settings.server, gate);
    let label = format!("DNS transfer of {zone} from {}", server.address);
    let mut records = Vec::new();
    for bytes in server.converse(Access::Read, &label, &question, TRANSFER_TIMEOUT, ends_transfer)? {
        let reply = Message::from_vec(&bytes).map_err(|error| Error::permanent(format!("{label}: {error}")))?;
        match reply.metadata.response_code {
            ResponseCode::NoError => records.extend(reply.answers),
            ResponseCode::NotAuth | ResponseCode::Refused | ResponseCode::NotImp => return Ok(None),
            code => return Err(Error::permanent(format!("{label}: {code}"))),
        }
    }
    Ok(Some(address_sets_of(&records)))
}

/// A transfer starts and ends with the zone's SOA record. A refusal is one message.
fn ends_transfer(replies: &[Vec<u8>]) -> bool {
    let Some(Ok(last)) = replies.last().map(|bytes| Message::from_vec(bytes)) else { return true };
    let is_past_the_first = replies.len() > 1 || last.answers.len() > 1;
    let ends_in_soa = last.answers.last().is_some_and(|record| record.record_type() == RecordType::SOA);
    last.metadata.response_code != ResponseCode::NoError || (is_past_the_first && ends_in_soa)
}

impl Rfc2136 {
    pub fn new(zone: &str, settings: &Settings, gate: &Gate) -> Result<Self> {
        let is_complete = |secret: &Secret| ![secret.expose(), &settings.server, &settings.key_name].contains(&"");
        let Some(secret) = settings.key_secret.as_ref().filter(|secret| is_complete(secret)) else {
            return Err(Error::permanent("RFC 2136 needs DNS_SERVER, DNS_TSIG_KEY_NAME and DNS_TSIG_SECRET"));
        };
        let signer = signer(&settings.key_name, secret, &settings.key_algorithm)?;
        Ok(Self { zone: zone.to_owned(), server: NameServer::new(&settings.server, gate), signer })
    }

    fn answer(&self, name: &str, kind: &str) -> Result<Option<Answer>> {
        let records = self
            .server
            .ask_with_aliases(name, kind)
            .map_err(|error| error.with_hint("Check DNS_SERVER and DNS_ZONE"))?;
        let mut values: Vec<_> = records.iter().map(|record| record.data.to_string()).collect();
        values.sort();
        Ok(records.first().map(|record| match &record.data {
            RData::CNAME(target) => Answer::Alias(target.to_string()),
            _ => Answer::Addresses { ttl: record.ttl, values },
        }))
    }

    /// An answer that a made-up neighbour gets too comes from a wildcard above, not from a record of this name.
    fn is_from_wildcard(&self, answer: &Answer, name: &str, kind: &str) -> Result<bool> {
        let Some((_, parent)) = name.trim_start_matches("*.").split_once('.') else { return Ok(false) };
        if !parent.ends_with(&self.zone) {
            return Ok(false);
        }
        let of_neighbour = self.answer(&format!("rackwright-wildcard-probe.{parent}"), kind)?;
        Ok(of_neighbour.as_ref() == Some(answer))
    }
}

#[derive(PartialEq)]
enum Answer {
    Addresses { ttl: u32, values: Vec<String> },
    Alias(String),
}

impl Zone for Rfc2136 {
    fn describe(&self) -> String {
        format!("zone {} at {}", self.zone, self.server.address)
    }

    fn read(&self, name: &str, kind: &str) -> Result<Option<RecordSet>> {
        let Some(answer) = self.answer(name, kind)? else { return Ok(None) };
        if self.is_from_wildcard(&answer, name, kind)? {
            return Ok(None);
        }
        match answer {
            Answer::Addresses { ttl, values } => {
                Ok(Some(RecordSet { name: name.to_owned(), kind: kind.to_owned(), ttl, values }))
            }
            // The server would silently ignore an address beside it.
            Answer::Alias(target) => {
                Err(Error::permanent(format!("{name} is a CNAME for {target}. Remove that record first")))
            }
        }
    }

    fn edit(&self, _: &Permit, edit: &Edit) -> Result<()> {
        let Some(set) = edit.after.as_ref().or(edit.before.as_ref()) else { return Ok(()) };
        let name = parse_name(&set.name)?;
        let old = Record::update0(name.clone(), 0, set.kind.parse().map_err(Error::permanent)?);
        // One message deletes the old set and adds the new one, so the name never goes unanswered.
        let mut update = update_message::delete_rrset(old, parse_name(&self.zone)?, false);
        for value in edit.after.iter().flat_map(|after| &after.values) {
            let address: IpAddr = value.parse().map_err(Error::permanent)?;
            update.add_update(Record::from_rdata(name.clone(), set.ttl, RData::from(address)));
        }
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let verifier = update.finalize(&self.signer, now).map_err(Error::permanent)?;
        let label = format!("DNS update of {} {} in {}", set.kind, set.name, self.describe());
        let reply = self.server.exchange(Access::Write, &label, &update)?;
        let failed = |why: String| Error::permanent(format!("{label}: {why}"));
        match Message::from_vec(&reply).map_err(|error| failed(error.to_string()))?.metadata.response_code {
            ResponseCode::NoError => {}
            code @ (ResponseCode::NotAuth | ResponseCode::Refused) => {
                let hint = "Check DNS_TSIG_KEY_NAME, DNS_TSIG_SECRET and DNS_ZONE, and this machine's clock";
                return Err(failed(code.to_string()).with_hint(hint));
            }
            code => return Err(failed(code.to_string())),
        }
        if let Some(mut verifier) = verifier {
            verifier.verify(&reply).map_err(|error| failed(format!("the reply's signature is wrong: {error}")))?;
        }
        Ok(())
    }
}
