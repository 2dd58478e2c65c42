//! Processors, memory and firmware.

use indexmap::IndexSet;
use rackwright_core::value::{Map, MapExt, Value, map};

use super::survey::Survey;
use super::{disks, mounts};

/// Facts that have the name of their file in the firmware's tables.
const FIRMWARE_FIELDS: [&str; 16] = [
    "bios_date",
    "bios_vendor",
    "bios_version",
    "board_asset_tag",
    "board_name",
    "board_serial",
    "board_vendor",
    "board_version",
    "chassis_asset_tag",
    "chassis_serial",
    "chassis_vendor",
    "chassis_version",
    "product_name",
    "product_serial",
    "product_uuid",
    "product_version",
];

/// SMBIOS's types of chassis, from number 1 on.
const FORM_FACTORS: &str = "Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,\
    Notebook,Hand Held,Docking Station,All In One,Sub Notebook,Space-saving,Lunch Box,Main Server Chassis,\
    Expansion Chassis,Sub Chassis,Bus Expansion Chassis,Peripheral Chassis,RAID Chassis,Rack Mount Chassis,\
    Sealed-case PC,Multi-system,CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,Convertible,Detachable,\
    IoT Gateway,Embedded PC,Mini PC,Stick PC";

pub fn hardware(survey: &Survey<'_>) -> Map {
    let uptime = survey.text("/proc/uptime").split('.').next().and_then(|seconds| seconds.parse::<u64>().ok());
    let mut facts = map! { "uptime_seconds" => uptime, "mounts" => mounts::mounts(survey) };
    for part in [processors, memory, firmware, disks::disks, disks::volumes] {
        facts.extend(part(survey));
    }
    facts
}

fn processors(survey: &Survey<'_>) -> Map {
    let fields = survey.pairs("/proc/cpuinfo", ':');
    let all = |names: &[&str]| -> Vec<&str> {
        fields.iter().filter(|(name, _)| names.contains(name)).map(|(_, value)| *value).collect()
    };
    let first = |name| all(&[name]).first().and_then(|number| number.parse::<usize>().ok()).filter(|it| *it > 0);
    // Where no sockets are named, as on ARM, each processor counts as one.
    let named_sockets = IndexSet::<&str>::from_iter(all(&["physical id"])).len();
    let sockets = if named_sockets > 0 { named_sockets } else { all(&["processor"]).len() };
    let cores = first("cpu cores").unwrap_or(1);
    let threads = (first("siblings").unwrap_or(1) as f64 / cores as f64).round_ties_even() as usize;
    let mut facts = map! {
        "processor" => all(&["processor", "vendor_id", "model name", "Processor", "Vendor", "cpu"]),
        "processor_count" => sockets,
        "processor_cores" => cores,
        "processor_threads_per_core" => threads,
        "processor_vcpus" => sockets * cores * threads,
        "processor_nproc" => survey.number("nproc").unwrap_or(all(&["processor"]).len() as i64),
    };
    if let Some(flags) = all(&["flags"]).last() {
        facts.set("flags", Value::from_iter(flags.split_whitespace()));
    }
    facts
}

fn memory(survey: &Survey<'_>) -> Map {
    let fields = survey.pairs("/proc/meminfo", ':');
    let megabytes = |wanted| {
        let size = fields.iter().find(|(name, _)| *name == wanted).map_or("", |(_, size)| size.trim_end_matches(" kB"));
        size.parse::<i64>().unwrap_or(0) / 1024
    };
    let [total, free, swap_total, swap_free] = ["MemTotal", "MemFree", "SwapTotal", "SwapFree"].map(megabytes);
    let free_with_caches = free + megabytes("Cached") + megabytes("Buffers");
    let swap = map! {
        "total" => swap_total,
        "free" => swap_free,
        "used" => swap_total - swap_free,
        "cached" => megabytes("SwapCached"),
    };
    map! {
        "memtotal_mb" => total,
        "memfree_mb" => free,
        "swaptotal_mb" => swap_total,
        "swapfree_mb" => swap_free,
        "memory_mb" => map! {
            "real" => map! { "total" => total, "used" => total - free, "free" => free },
            "nocache" => map! { "free" => free_with_caches, "used" => total - free_with_caches },
            "swap" => swap,
        },
    }
}

fn firmware(survey: &Survey<'_>) -> Map {
    let field = |name: &str| survey.get(&format!("/sys/devices/virtual/dmi/id/{name}"));
    let form_factor = field("chassis_type").map(|number| {
        let known = number.parse::<usize>().ok().and_then(|at| FORM_FACTORS.split(',').nth(at.checked_sub(1)?));
        known.map_or(format!("unknown ({number})"), str::to_owned)
    });
    let mut facts = map! {
        "form_factor" => form_factor.unwrap_or("NA".into()),
        "system_vendor" => field("sys_vendor").unwrap_or("NA"),
    };
    for name in FIRMWARE_FIELDS {
        facts.set(name, field(name).unwrap_or("NA"));
    }
    facts
}
