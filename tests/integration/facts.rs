//! Our facts and ansible-core's, gathered from the same host.

use serde_json::Value;

use crate::support::{BINARY, Folder, Ran};

/// A host in namespaces of its own that says it is RHEL, with a bridge, an alias, secondary addresses and a bind mount.
const HOST: &str = r#"set -e
mount -t sysfs none /sys; hostname node7.example.test
mkdir layers shared; mount --bind "$PWD" shared; mount -t tmpfs none layers; mkdir layers/upper layers/work
mount -t overlay -o "lowerdir=/etc,upperdir=$PWD/layers/upper,workdir=$PWD/layers/work" none /etc
rm -f /etc/os-release /etc/debian_version /etc/lsb-release
printf 'NAME="Red Hat Enterprise Linux"\nVERSION="9.4 (Plow)"\nID="rhel"\nID_LIKE="fedora"\nVERSION_ID="9.4"\n' \
    > /etc/os-release
echo 'Red Hat Enterprise Linux release 9.4 (Plow)' > /etc/redhat-release
rm -f /etc/hosts /etc/resolv.conf; echo '127.0.0.1 node7.example.test node7' > /etc/hosts
printf 'nameserver 127.0.0.1\nsearch a.test b.test\noptions ndots:2 rotate\n' > /etc/resolv.conf
ip link add br-lan type bridge; ip link add port0 type veth peer name port1; ip link set port0 master br-lan
for link in br-lan port0 port1; do ip link set $link addrgenmode none; done
for link in lo br-lan port0 port1; do ip link set $link up; done
ip addr add 10.9.0.2/24 brd + dev br-lan; ip addr add 10.9.0.3/24 dev br-lan
ip addr add 10.8.0.2/24 dev port1 label port1:a; ip addr add fd09::2/64 dev br-lan nodad
ip route add default via 10.9.0.1
ansible-playbook play.yml -e into=theirs.json
"$1" run play.yml -e into=ours.json"#;

const PLAY: &str = r#"
- hosts: localhost
  vars: {ansible_python_interpreter: /usr/bin/python3}
  tasks:
    - copy: {content: "{{ ansible_facts | to_json }}", dest: "{{ playbook_dir }}/{{ into }}"}
"#;

/// These change from one moment or process to the next, so only their presence is compared.
const FLEETING: [&str; 14] = [
    "date_time",
    "env",
    "loadavg",
    "uptime_seconds",
    "memfree_mb",
    "swapfree_mb",
    "memory_mb",
    "size_available",
    "block_available",
    "block_used",
    "inode_available",
    "inode_used",
    "inode_total",
    "active",
];

/// With lists sorted, since Ansible's order is often that of a set or a folder.
fn comparable(value: &Value) -> Value {
    match value {
        Value::Object(map) => {
            let mut map = map.clone();
            for (name, inner) in &mut map {
                *inner = if FLEETING.contains(&name.as_str()) { Value::Null } else { comparable(inner) };
            }
            map.sort_keys();
            map.into()
        }
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(comparable).collect();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        other => other.clone(),
    }
}

#[test]
fn every_fact_of_ansibles_is_ours_too() {
    let mut folder = Folder::new();
    folder.set("LC_ALL", "C.UTF-8");
    folder.write("play.yml", PLAY);
    let arguments = ["--mount", "--net", "--uts", "sh", "-c", HOST, "sh", BINARY];
    Ran::of(&mut folder.command("unshare", &arguments)).succeeds();
    let [theirs, ours] =
        ["theirs.json", "ours.json"].map(|name| comparable(&serde_json::from_str(&folder.read(name)).unwrap()));
    assert_eq!(theirs["distribution"], "RedHat");
    let mut differing = Vec::new();
    for (name, fact) in theirs.as_object().unwrap() {
        // These two are Ansible's own bookkeeping.
        let is_internal = ["distribution_file_search_string", "_ansible_facts_gathered"].contains(&name.as_str());
        if ours.get(name) != Some(fact) && !is_internal {
            differing.push(format!("{name}: {fact}, but ours is {}", ours[name]));
        }
    }
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}
