//! A DNS server for one zone, over TCP: address queries, wildcards, and updates signed with TSIG.

use std::io;
use std::sync::Arc;

use hickory_proto::op::{Message, OpCode, ResponseCode};
use hickory_proto::rr::{DNSClass, Name, RData, Record, TSigResponseContext, TSigner};
use parking_lot::Mutex;
use rackwright_clients::dns::query::parse_name;
use rackwright_clients::dns::{canonical, rfc2136};
use rackwright_core::runtime;
use rackwright_core::value::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::site;
use super::tap::{Effect, Tap};

pub struct Zone {
    origin: Name,
    signer: TSigner,
    records: Mutex<Vec<Record>>,
    tap: Tap,
}

/// Also gives the server's address.
pub fn serve(zone: &site::Dns, key_name: &str, secret: &str, tap: &Tap) -> io::Result<(Arc<Zone>, String)> {
    let name = |name: &str| parse_name(&canonical(name)).map_err(io::Error::other);
    let records = zone
        .records
        .iter()
        .map(|record| Ok(Record::from_rdata(name(&record.name)?, record.ttl, RData::from(record.address))));
    let signer = rfc2136::signer(key_name, &secret.to_owned().into(), "hmac-sha256").map_err(io::Error::other)?;
    let zone = Arc::new(Zone {
        origin: name(&zone.zone)?,
        signer,
        records: Mutex::new(records.collect::<io::Result<_>>()?),
        tap: tap.clone(),
    });
    let listener = super::listen()?;
    let served = (zone.clone(), listener.local_addr()?.to_string());
    runtime::handle().spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(converse(zone.clone(), stream));
        }
    });
    Ok(served)
}

async fn converse(zone: Arc<Zone>, mut stream: tokio::net::TcpStream) -> io::Result<()> {
    loop {
        let mut request = vec![0; stream.read_u16().await?.into()];
        stream.read_exact(&mut request).await?;
        let message = Message::from_vec(&request).map_err(io::Error::other)?;
        let is_update = message.metadata.op_code == OpCode::Update;
        let subject = message
            .authorities
            .first()
            .map(|record| &record.name)
            .or(message.queries.first().map(|query| query.name()));
        let label =
            format!("{} {}", if is_update { "UPDATE" } else { "QUERY" }, subject.ok_or(io::ErrorKind::InvalidData)?);
        let reply = match zone.tap.pass("dns", &label, is_update, || {
            zone.answer(&message, &request)
                .map_or((None, "FormErr".into()), |(reply, code)| (Some(reply), format!("{code:?}")))
        }) {
            (Some(Some(reply)), None) => reply,
            (_, Some(Effect::Hang | Effect::HangAfter | Effect::Late(_))) => std::future::pending().await,
            _ => return Ok(()),
        };
        stream
            .write_all(&[&u16::try_from(reply.len()).map_err(io::Error::other)?.to_be_bytes()[..], &reply].concat())
            .await?;
    }
}

impl Zone {
    pub fn state(&self) -> Value {
        let sorted: std::collections::BTreeSet<_> = self.records.lock().iter().map(ToString::to_string).collect();
        sorted.into_iter().collect()
    }

    fn answer(&self, request: &Message, bytes: &[u8]) -> Option<(Vec<u8>, ResponseCode)> {
        let (question, is_update) = (request.queries.first()?, request.metadata.op_code == OpCode::Update);
        let mut reply = Message::response(request.metadata.id, request.metadata.op_code);
        reply.add_query(question.clone());
        reply.metadata.authoritative = true;
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let signature =
            self.signer.verify_message_byte(bytes, None, true).ok().filter(|(_, _, window)| window.contains(&now));
        reply.metadata.response_code = match (is_update, &signature) {
            _ if !self.origin.zone_of(question.name()) => ResponseCode::Refused,
            (true, None) => ResponseCode::NotAuth,
            (true, Some(_)) => self.update(&request.authorities),
            (false, _) => {
                let records = self.records.lock();
                let owner = [question.name().clone(), question.name().clone().into_wildcard()]
                    .into_iter()
                    .find(|name| records.iter().any(|record| record.name == *name));
                let found = records.iter().filter(|record| {
                    Some(&record.name) == owner.as_ref() && record.record_type() == question.query_type()
                });
                reply.answers = found
                    .map(|record| Record::from_rdata(question.name().clone(), record.ttl, record.data.clone()))
                    .collect();
                if owner.is_some() { ResponseCode::NoError } else { ResponseCode::NXDomain }
            }
        };
        if let Some((request_mac, ..)) = signature {
            let context = TSigResponseContext::new(request.metadata.id, now, self.signer.clone(), request_mac, None);
            reply.set_signature(context.sign(&reply.to_vec().ok()?).ok()?);
        }
        Some((reply.to_vec().ok()?, reply.metadata.response_code))
    }

    fn update(&self, updates: &[Record]) -> ResponseCode {
        if updates.iter().any(|update| !self.origin.zone_of(&update.name)) {
            return ResponseCode::NotZone;
        }
        let mut records = self.records.lock();
        for update in updates {
            let is_same_set =
                |record: &Record| record.name == update.name && record.record_type() == update.record_type();
            records.retain(|record| {
                !(is_same_set(record) && (update.dns_class == DNSClass::ANY || record.data == update.data))
            });
            records.extend((update.dns_class == DNSClass::IN).then(|| update.clone()));
        }
        ResponseCode::NoError
    }
}
