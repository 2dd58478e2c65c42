//! A DNS server for one zone, over TCP: address queries, wildcards, and updates and transfers signed with TSIG.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use hickory_proto::op::{Message, OpCode, Query, ResponseCode};
use hickory_proto::rr::rdata::SOA;
use hickory_proto::rr::rdata::tsig::TsigAlgorithm;
use hickory_proto::rr::{DNSClass, Name, RData, Record, RecordType, TSigResponseContext, TSigner};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::runtime::Runtime;
use crate::site;
use crate::tap::{Effect, Passed, Tap};

/// The name of the key that signs updates.
pub const KEY_NAME: &str = "rackwright-lab";
/// In seconds.
const ALLOWED_CLOCK_SKEW: u16 = 300;
const RECORDS_IN_A_MESSAGE: usize = 200;

pub struct Zone {
    origin: Name,
    signer: TSigner,
    records: Mutex<Vec<Record>>,
}

/// Also gives the server's address.
pub fn serve(runtime: &Runtime, tap: &Tap, site: &site::Dns, key: &[u8]) -> io::Result<(Arc<Zone>, String)> {
    let zone = Arc::new(Zone::new(site, key)?);
    let listener = runtime.listen()?;
    let address = listener.local_addr()?.to_string();
    let served = zone.clone();
    let tap = tap.clone();
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(converse(served.clone(), tap.clone(), stream));
        }
    });
    Ok((zone, address))
}

fn parse_name(name: &str) -> io::Result<Name> {
    let name = name.trim().trim_end_matches('.').to_lowercase();
    Name::from_ascii(format!("{name}."))
        .map_err(|error| io::Error::other(format!("{name:?} is not a DNS name: {error}")))
}

fn is_update(message: &Message) -> bool {
    message.metadata.op_code == OpCode::Update
}

/// For the log: the first name that it updates, or else asks for.
fn label_of(message: &Message) -> Option<String> {
    let updated = message.authorities.first().map(|record| &record.name);
    let name = updated.or(message.queries.first().map(Query::name))?;
    let verb = if is_update(message) { "UPDATE" } else { "QUERY" };
    Some(format!("{verb} {name}"))
}

async fn converse(zone: Arc<Zone>, tap: Tap, mut stream: TcpStream) -> io::Result<()> {
    loop {
        let mut request = vec![0; stream.read_u16().await?.into()];
        stream.read_exact(&mut request).await?;
        let message = Message::from_vec(&request).map_err(io::Error::other)?;
        let label = label_of(&message).ok_or(io::ErrorKind::InvalidData)?;
        let act = async {
            match zone.answer(&message, &request) {
                Some((replies, code)) => (Some(replies), format!("{code:?}")),
                None => (None, "FormErr".into()),
            }
        };
        let replies = match tap.pass("dns", &label, is_update(&message), act).await {
            Passed { answer: Some(Some(replies)), effect: None } => replies,
            Passed { effect: Some(Effect::Hang | Effect::HangAfter | Effect::Late(_)), .. } => {
                std::future::pending().await
            }
            // Any other fault closes the connection.
            _ => return Ok(()),
        };
        for reply in replies {
            let length = u16::try_from(reply.len()).map_err(io::Error::other)?;
            stream.write_all(&[&length.to_be_bytes()[..], &reply].concat()).await?;
        }
    }
}

impl Zone {
    fn new(site: &site::Dns, key: &[u8]) -> io::Result<Self> {
        let signer = TSigner::new(key.to_vec(), TsigAlgorithm::HmacSha256, parse_name(KEY_NAME)?, ALLOWED_CLOCK_SKEW)
            .map_err(io::Error::other)?;
        let origin = parse_name(&site.zone)?;
        let mut records = Vec::new();
        for record in &site.records {
            records.push(Record::from_rdata(parse_name(&record.name)?, record.ttl, RData::from(record.address)));
        }
        Ok(Self { origin, signer, records: Mutex::new(records) })
    }

    pub fn state(&self) -> Value {
        let sorted: BTreeSet<String> = self.records.lock().iter().map(ToString::to_string).collect();
        sorted.into_iter().collect()
    }

    /// `bytes` is the request as it came, which is what its signature covers.
    fn answer(&self, request: &Message, bytes: &[u8]) -> Option<(Vec<Vec<u8>>, ResponseCode)> {
        let question = request.queries.first()?;
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let request_mac = self.verified_mac(bytes, now);
        let mut reply = Message::response(request.metadata.id, request.metadata.op_code);
        reply.add_query(question.clone());
        reply.metadata.authoritative = true;
        let is_transfer = !is_update(request) && question.query_type() == RecordType::AXFR;
        let mut further_parts = Vec::new();
        reply.metadata.response_code = if !self.origin.zone_of(question.name()) {
            ResponseCode::Refused
        } else if (is_update(request) || is_transfer) && request_mac.is_none() {
            ResponseCode::NotAuth
        } else if is_update(request) {
            self.update(&request.authorities)
        } else if is_transfer {
            further_parts = self.whole().chunks(RECORDS_IN_A_MESSAGE).map(<[Record]>::to_vec).collect();
            reply.answers = further_parts.remove(0);
            ResponseCode::NoError
        } else if let Some(answers) = self.look_up(question) {
            reply.answers = answers;
            ResponseCode::NoError
        } else {
            ResponseCode::NXDomain
        };
        if let Some(request_mac) = request_mac {
            let context = TSigResponseContext::new(request.metadata.id, now, self.signer.clone(), request_mac, None);
            reply.set_signature(context.sign(&reply.to_vec().ok()?).ok()?);
        }
        let mut replies = vec![reply.to_vec().ok()?];
        // A real server signs the last of these too, which no client of the lab checks.
        for answers in further_parts {
            let mut next = Message::response(request.metadata.id, request.metadata.op_code);
            next.answers = answers;
            replies.push(next.to_vec().ok()?);
        }
        Some((replies, reply.metadata.response_code))
    }

    /// Every record, between two copies of the zone's SOA record.
    fn whole(&self) -> Vec<Record> {
        let authority = SOA::new(self.origin.clone(), self.origin.clone(), 1, 60, 60, 60, 1);
        let soa = [Record::from_rdata(self.origin.clone(), 60, RData::SOA(authority))];
        [&soa[..], &self.records.lock(), &soa[..]].concat()
    }

    fn verified_mac(&self, request: &[u8], now: u64) -> Option<Vec<u8>> {
        let (mac, _, valid_during) = self.signer.verify_message_byte(request, None, true).ok()?;
        valid_during.contains(&now).then_some(mac)
    }

    /// `None` if neither the name nor its wildcard has a record of any type.
    fn look_up(&self, question: &Query) -> Option<Vec<Record>> {
        let records = self.records.lock();
        let asked = question.name();
        let candidates = [asked.clone(), asked.clone().into_wildcard()];
        let owner = candidates.into_iter().find(|name| records.iter().any(|record| record.name == *name))?;
        let found =
            records.iter().filter(|record| record.name == owner && record.record_type() == question.query_type());
        Some(found.map(|record| Record::from_rdata(asked.clone(), record.ttl, record.data.clone())).collect())
    }

    fn update(&self, updates: &[Record]) -> ResponseCode {
        if updates.iter().any(|update| !self.origin.zone_of(&update.name)) {
            return ResponseCode::NotZone;
        }
        let mut records = self.records.lock();
        for update in updates {
            // The class ANY removes a whole set, NONE removes one record, and IN adds one.
            let is_replaced = |record: &Record| {
                let is_same_set = record.name == update.name && record.record_type() == update.record_type();
                is_same_set && (update.dns_class == DNSClass::ANY || record.data == update.data)
            };
            records.retain(|record| !is_replaced(record));
            if update.dns_class == DNSClass::IN {
                records.push(update.clone());
            }
        }
        ResponseCode::NoError
    }
}
