//! Asks one name server, over TCP, with no cache in between.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use hickory_proto::op::{Message, Query, ResponseCode};
use hickory_proto::rr::{Name, Record, RecordType};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{RecordSet, canonical};
use crate::{Access, Error, Fault, Gate, Result};

const RESOLVERS: &str = "/etc/resolv.conf";
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct NameServer {
    /// `host:port`.
    pub address: String,
    pub gate: Gate,
}

pub fn parse_name(name: &str) -> Result<Name> {
    Name::from_ascii(format!("{name}."))
        .map_err(|error| Error::permanent(format!("{name:?} is not a DNS name: {error}")))
}

/// The A and AAAA records, by name and type.
pub(super) fn address_sets_of(records: &[Record]) -> Vec<RecordSet> {
    let mut sets = BTreeMap::new();
    for record in records.iter().filter(|record| record.data.ip_addr().is_some()) {
        let name = canonical(&record.name.to_ascii());
        let kind = record.record_type().to_string();
        let empty = RecordSet { name: name.clone(), kind: kind.clone(), ttl: record.ttl, values: Vec::new() };
        let set = sets.entry((name, kind)).or_insert(empty);
        set.values.push(record.data.to_string());
        set.values.sort();
    }
    sets.into_values().collect()
}

impl NameServer {
    /// `server` is a name or an address, with or without a port.
    pub fn new(server: &str, gate: &Gate) -> Self {
        let address = match server.trim().parse::<IpAddr>() {
            Ok(address) => SocketAddr::new(address, 53).to_string(),
            Err(_) if server.contains(':') => server.trim().to_owned(),
            Err(_) => format!("{}:53", server.trim()),
        };
        Self { address, gate: gate.clone() }
    }

    pub fn of_this_machine(gate: &Gate) -> Result<Vec<Self>> {
        let unreadable =
            |why: String| Error::permanent(format!("cannot read this machine's resolvers ({why}): set DNS_RESOLVER"));
        let text = std::fs::read(RESOLVERS).map_err(|error| unreadable(error.to_string()))?;
        let config = resolv_conf::Config::parse(text).map_err(|error| unreadable(error.to_string()))?;
        if config.nameservers.is_empty() {
            return Err(unreadable(format!("{RESOLVERS} names none")));
        }
        let addresses = config.nameservers.iter().map(IpAddr::from);
        Ok(addresses.map(|address| Self::new(&address.to_string(), gate)).collect())
    }

    pub fn ask(&self, name: &str, kind: &str) -> Result<Vec<Record>> {
        let records = self.ask_with_aliases(name, kind)?.into_iter();
        Ok(records.filter(|record| record.record_type() != RecordType::CNAME).collect())
    }

    /// A name's A records, or else its AAAA records.
    pub fn address_set(&self, name: &str) -> Result<Option<RecordSet>> {
        let mut records = self.ask(name, "A")?;
        if records.is_empty() {
            records = self.ask(name, "AAAA")?;
        }
        Ok(address_sets_of(&records).pop().map(|set| RecordSet { name: name.to_owned(), ..set }))
    }

    pub fn ask_with_aliases(&self, name: &str, kind: &str) -> Result<Vec<Record>> {
        let kind: RecordType = kind.parse().map_err(Error::permanent)?;
        let mut question = Message::query();
        question.metadata.recursion_desired = true;
        question.add_query(Query::query(parse_name(name)?, kind));
        let label = format!("DNS query for {kind} {name} at {}", self.address);
        let reply = self.exchange(Access::Read, &label, &question)?;
        let reply = Message::from_vec(&reply).map_err(|error| Error::permanent(format!("{label}: {error}")))?;
        let code = reply.metadata.response_code;
        if !matches!(code, ResponseCode::NoError | ResponseCode::NXDomain) {
            return Err(Error::permanent(format!("{label}: {code}")));
        }
        let mut records = reply.answers;
        records.retain(|record| [kind, RecordType::CNAME].contains(&record.record_type()));
        Ok(records)
    }

    pub fn exchange(&self, access: Access, label: &str, message: &Message) -> Result<Vec<u8>> {
        Ok(self.converse(access, label, message, TIMEOUT, |_| true)?.concat())
    }

    /// Gives the replies to one message, up to the one that `is_last` takes for the last.
    pub(super) fn converse(
        &self,
        access: Access,
        label: &str,
        message: &Message,
        timeout: Duration,
        is_last: impl Fn(&[Vec<u8>]) -> bool,
    ) -> Result<Vec<Vec<u8>>> {
        let bytes = message.to_vec().map_err(Error::permanent)?;
        let length = u16::try_from(bytes.len()).map_err(Error::permanent)?;
        self.gate.send(access, label, timeout, async || {
            let mut stream = tokio::net::TcpStream::connect(&self.address)
                .await
                .map_err(|error| Error::caused_by(Fault::NotDelivered, &error))?;
            let conversation = async {
                stream.write_all(&[&length.to_be_bytes()[..], &bytes].concat()).await?;
                let mut replies = Vec::new();
                while replies.is_empty() || !is_last(&replies) {
                    let mut reply = vec![0; stream.read_u16().await?.into()];
                    stream.read_exact(&mut reply).await?;
                    replies.push(reply);
                }
                std::io::Result::Ok(replies)
            };
            conversation.await.map_err(|error| Error::caused_by(Fault::ReplyLost, &error))
        })
    }
}
