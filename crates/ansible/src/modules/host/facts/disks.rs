//! Block devices, LVM, and the host's names on storage networks.

use rackwright_core::value::{Map, MapExt, Value, map};

use super::survey::{Survey, last_part};

/// sysfs counts sizes in these, whatever the disk's own sectors are.
const SECTOR_BYTES: i64 = 512;

/// Each kind of link to a device, and the folder that holds such links.
const LINK_FOLDERS: [(&str, &str); 3] =
    [("ids", "/dev/disk/by-id/"), ("uuids", "/dev/disk/by-uuid/"), ("labels", "/dev/disk/by-label/")];

pub fn uuid_of<'a>(survey: &Survey<'a>, device: &str) -> Option<&'a str> {
    let listed = survey.pairs("lsblk --list --noheadings --paths --output NAME,UUID", ' ');
    listed.into_iter().find(|(name, uuid)| *name == device && !uuid.is_empty()).map(|(_, uuid)| uuid)
}

pub fn disks(survey: &Survey<'_>) -> Map {
    let links = all_links(survey);
    let names = survey.under("/sys/block/").into_iter().map(|(name, _)| name).filter(|name| !name.contains('/'));
    let devices: Map = names.map(|name| (name.into(), Disk { survey, links: &links, name }.facts().into())).collect();
    map! { "devices" => devices, "device_links" => links }
}

/// By kind, then by device.
fn all_links(survey: &Survey<'_>) -> Map {
    let by_device = |pairs: Vec<(&str, &str)>| {
        let mut grouped = Map::new();
        for (device, link) in pairs {
            let earlier = grouped.get(device).map(Value::listed).unwrap_or_default();
            grouped.set(device, [earlier, vec![link.into()]].concat());
        }
        grouped
    };
    let mut links = Map::new();
    for (kind, folder) in LINK_FOLDERS {
        links.set(kind, by_device(survey.under(folder).iter().map(|(link, to)| (last_part(to), *link)).collect()));
    }
    let held = survey.under("/sys/block/").into_iter().filter_map(|(path, _)| path.split_once("/holders/"));
    links.set("masters", by_device(held.map(|(device, holder)| (last_part(device), holder)).collect()));
    links
}

struct Disk<'a> {
    survey: &'a Survey<'a>,
    links: &'a Map,
    name: &'a str,
}

impl Disk<'_> {
    fn field(&self, path: &str) -> Option<&str> {
        self.survey.get(&format!("/sys/block/{}/{path}", self.name))
    }

    fn facts(&self) -> Map {
        let scheduler = self.field("queue/scheduler").and_then(|all| Some(all.split_once('[')?.1.split_once(']')?.0));
        let mut facts = map! {
            "virtual" => 1,
            "vendor" => self.field("device/vendor"),
            "model" => self.field("device/model"),
            "sas_address" => self.field("device/sas_address"),
            "sas_device_handle" => self.field("device/sas_device_handle"),
            "removable" => self.field("removable"),
            "support_discard" => self.field("queue/discard_granularity"),
            "rotational" => self.field("queue/rotational"),
            "scheduler_mode" => scheduler.unwrap_or_default(),
            "sectorsize" => self.field("queue/logical_block_size").unwrap_or("512"),
            "host" => self.controller().unwrap_or_default(),
            "partitions" => self.partitions(),
        };
        facts.extend(self.extent(self.name, self.field("size")));
        if let Some(serial) = self.field("device/serial") {
            facts.set("serial", serial);
        }
        let ids = self.links_of("ids", self.name);
        if let Some(wwn) = ids.iter().find_map(|id| id.as_str()?.strip_prefix("wwn-")) {
            facts.set("wwn", wwn);
        }
        facts
    }

    fn partitions(&self) -> Map {
        let mut partitions = Map::new();
        for (path, start) in self.survey.under(&format!("/sys/block/{}/", self.name)) {
            let Some(name) = path.strip_suffix("/start") else { continue };
            let mut partition = self.extent(name, self.field(&format!("{name}/size")));
            let uuid = self.links_of("uuids", name).into_iter().next();
            partition.extend(map! { "start" => start, "sectorsize" => SECTOR_BYTES, "uuid" => uuid });
            partitions.set(name, partition);
        }
        partitions
    }

    /// What a disk and a partition both have.
    fn extent(&self, device: &str, size: Option<&str>) -> Map {
        let sectors = size.and_then(|size| size.parse::<i64>().ok()).unwrap_or(0);
        let mapped_name = |holder: &Value| self.survey.get(&format!("/sys/block/{holder}/dm/name")).map(Value::from);
        let holders = self.links_of("masters", device).into_iter().map(|holder| mapped_name(&holder).unwrap_or(holder));
        let links = self.links.keys().map(|kind| (kind.clone(), self.links_of(&kind.to_string(), device).into()));
        map! {
            "sectors" => sectors,
            "size" => readable_size(sectors as f64 * SECTOR_BYTES as f64),
            "holders" => Value::from_iter(holders),
            "links" => links.collect::<Map>(),
        }
    }

    fn links_of(&self, kind: &str, device: &str) -> Vec<Value> {
        self.links.get(kind).map(|links| links[device].listed()).unwrap_or_default()
    }

    /// lspci's words for the PCI device that the disk hangs on.
    fn controller(&self) -> Option<&str> {
        let devices = self.survey.pairs("lspci -D", ' ');
        let path = self.survey.text(&format!("/sys/block/{}", self.name));
        path.rsplit('/').find_map(|part| devices.iter().find(|(address, _)| *address == part)).map(|(_, words)| *words)
    }
}

fn readable_size(mut size: f64) -> String {
    for unit in ["Bytes", "KB", "MB", "GB", "TB"] {
        if size < 1024.0 {
            return format!("{size:.2} {unit}");
        }
        size /= 1024.0;
    }
    format!("{size:.2} PB")
}

/// Only root can list them.
pub fn volumes(survey: &Survey<'_>) -> Map {
    if !survey.has("vgs") {
        return map! { "lvm" => "N/A" };
    }
    let table = |section, columns: &[&str]| -> Map {
        let row = |(name, rest): (&str, &str)| {
            let fields = columns.iter().zip(rest.split(',')).map(|(column, field)| ((*column).into(), field.into()));
            (name.into(), fields.collect::<Map>().into())
        };
        survey.pairs(section, ',').into_iter().map(row).collect()
    };
    let lvm = map! {
        "vgs" => table("vgs", &["size_g", "free_g", "num_lvs", "num_pvs"]),
        "lvs" => table("lvs", &["vg", "size_g"]),
        "pvs" => table("pvs", &["vg", "size_g", "free_g"]),
    };
    map! { "lvm" => lvm }
}

pub fn iscsi(survey: &Survey<'_>) -> Map {
    map! { "iscsi_iqn" => survey.setting("/etc/iscsi/initiatorname.iscsi", "InitiatorName").unwrap_or_default() }
}

pub fn nvme(survey: &Survey<'_>) -> Map {
    map! { "hostnqn" => survey.text("/etc/nvme/hostnqn") }
}

pub fn fibre_channel(survey: &Survey<'_>) -> Map {
    let names = survey.under("/sys/class/fc_host/").into_iter().map(|(_, name)| name.trim_start_matches("0x"));
    map! { "fibre_channel_wwn" => Value::from_iter(names) }
}
