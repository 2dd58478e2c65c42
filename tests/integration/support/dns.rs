//! Knot DNS, and a query.

use std::io::{Read, Write};
use std::net::TcpStream;

use hickory_proto::op::{Message, Query};
use hickory_proto::rr::Name;

use super::folder::Folder;
use super::process::{Server, free_port, wait_until};

pub const ZONE: &str = "clusters.example.com";
pub const KEY_SECRET: &str = "dGVzdC1vbmx5LXRzaWcta2V5LWZvci1yYWNrd3JpZ2h0";

/// Serves [`ZONE`] with `records` in it, and points the folder's environment at it.
pub fn start_knot(folder: &mut Folder, records: &str) -> Server {
    start_knot_allowing("update, transfer", folder, records)
}

/// `actions` are what the key may do.
pub fn start_knot_allowing(actions: &str, folder: &mut Folder, records: &str) -> Server {
    let port = free_port();
    let dir = folder.path("knot").display().to_string();
    let zone = format!("$ORIGIN {ZONE}.\n$TTL 60\n@ SOA ns admin 1 60 60 60 1\n@ NS ns\nns A 127.0.0.1\n{records}\n");
    folder.write("knot/zone", zone);
    let configuration = textwrap::dedent(&format!(
        "
        server:
          rundir: {dir}
          listen: 127.0.0.1@{port}
          tcp-workers: 1
          udp-workers: 1
          background-workers: 1
        database:
          storage: {dir}
        key:
          - id: updater
            algorithm: hmac-sha256
            secret: {KEY_SECRET}
        acl:
          - id: updates
            key: updater
            action: [{actions}]
        zone:
          - domain: {ZONE}
            file: {dir}/zone
            acl: updates
        "
    ));
    let configuration = folder.write("knot/knot.conf", configuration.trim_start());
    let server = Server::start(&["knotd", "-c", &configuration], &folder.path("knot/log"));
    let address = format!("127.0.0.1:{port}");
    wait_until("Knot", || try_to_ask(&address, ZONE, "SOA").is_ok_and(|answers| !answers.is_empty()));
    folder.set("DNS_CLASS", "dns.rfc2136.dns");
    folder.set("DNS_SERVER", &address);
    folder.set("DNS_RESOLVER", &address);
    folder.set("DNS_TSIG_KEY_NAME", "updater");
    folder.set("DNS_TSIG_SECRET", KEY_SECRET);
    server
}

/// A server that does not answer fails the test, so that its silence is never taken for "no such record".
#[track_caller]
pub fn ask(server: &str, name: &str, kind: &str) -> Vec<String> {
    try_to_ask(server, name, kind).unwrap()
}

fn try_to_ask(server: &str, name: &str, kind: &str) -> std::io::Result<Vec<String>> {
    let mut question = Message::query();
    question.add_query(Query::query(Name::from_ascii(format!("{name}.")).unwrap(), kind.parse().unwrap()));
    let bytes = question.to_vec().unwrap();

    let mut stream = TcpStream::connect(server)?;
    stream.write_all(&[&(bytes.len() as u16).to_be_bytes()[..], &bytes].concat())?;
    let mut length = [0; 2];
    stream.read_exact(&mut length)?;
    let mut reply = vec![0; u16::from_be_bytes(length).into()];
    stream.read_exact(&mut reply)?;
    Ok(Message::from_vec(&reply).unwrap().answers.iter().map(|record| record.data.to_string()).collect())
}
